"""A few runs of one workflow, in order, with a line from the run that wrote to the run that inherited."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from holdover.outputs.causes import badness
from holdover.outputs.report.labels import short_labels
from holdover.outputs.report.runs import Run, RunIndex, Status, worse
from holdover.records import Finding, RunRecord, Side

_USUAL_ROWS = 10
_USUAL_LEAKS = 5
_MOST_CAUSES = 16
_MOST_COLUMNS = 32
_MARGIN = 2.0


@dataclass
class Row:
    run: str
    started: float
    ended: float
    status: Status | None
    tenant: str | None
    user: str | None
    record: RunRecord | None  # None for a run that is known only from a finding
    left: float = 0.0
    width: float = 0.0


class Line(NamedTuple):
    finding: Finding
    from_row: int
    from_x: float
    to_row: int
    to_x: float


class Drawing(NamedTuple):
    """Horizontal positions are percentages of the plot."""

    rows: list[Row]
    lines: list[Line]

    def labels(self) -> dict[str, str]:
        """For the names in the rows."""
        named = ((row.tenant, row.user, row.record and row.record.workflow) for row in self.rows)
        return short_labels((name for names in named for name in names if name), _MOST_COLUMNS)


class Timeline:
    """Keeps the first few leaks, the one that each root cause's card names, and the latest runs."""

    def __init__(self, index: RunIndex) -> None:
        self._index = index
        self._first: dict[tuple[str, str], Finding] = {}
        self._worst: dict[str, Finding] = {}
        self._latest: deque[Run] = deque(maxlen=_USUAL_ROWS)

    def ended(self, run: Run) -> None:
        self._latest.append(run)

    def found(self, finding: Finding) -> None:
        pair = _pair(finding)
        if pair not in self._first and len(self._first) < _USUAL_LEAKS:
            self._first[pair] = self._kept(finding)
        rival = self._worst.get(finding.cause_id)
        if rival is None and len(self._worst) >= _MOST_CAUSES:
            rival = min(reversed(self._worst.values()), key=badness)
        if rival is None or badness(finding) > badness(rival):
            if rival:
                del self._worst[rival.cause_id]
            self._worst[finding.cause_id] = self._kept(finding)

    def _kept(self, finding: Finding) -> Finding:
        for run in _pair(finding):
            self._index.keep(run)
        return finding

    def draw(self) -> Drawing:
        leaks = {_pair(each): each for each in sorted([*self._first.values(), *self._worst.values()], key=badness)}
        rows = dict(sorted(self._rows(leaks).items(), key=lambda item: item[1].started))
        crossings = {pair: finding for pair, finding in leaks.items() if pair[0] != pair[1]}
        # Runs of milliseconds lie hours apart, so the axis keeps the order of starts and ends, not their distance.
        events = sorted(
            event
            for number, row in enumerate(rows.values())
            for event in ((row.started, number, 0), (row.ended, number, 1))
        )
        places, x = {}, 0.0
        for _, number, is_end in events:
            x += 2 if is_end else 1
            places[number, is_end] = x
        scale = (100 - 2 * _MARGIN) / max(x - 1, 1)
        for number, row in enumerate(rows.values()):
            row.left = _MARGIN + (places[number, 0] - 1) * scale
            row.width = (places[number, 1] - places[number, 0]) * scale
        numbers = {key: number for number, key in enumerate(rows)}
        lines = []
        for (writer, heir), finding in crossings.items():
            source, target = rows[writer], rows[heir]
            to_x = target.left + target.width / 2
            from_x = max(source.left, min(source.left + source.width, to_x))
            lines.append(Line(finding, numbers[writer], from_x, numbers[heir], to_x))
        return Drawing(list(rows.values()), lines)

    def _rows(self, leaks: dict[tuple[str, str], Finding]) -> dict[str, Row]:
        rows: dict[str, Row] = {}
        for (writer, heir), finding in leaks.items():
            rows[heir] = self._row(finding.inherited, worse(None, finding))
            if finding.written and writer not in rows:
                rows[writer] = self._row(finding.written, None)
        for run in reversed(self._latest):
            if len(rows) < _USUAL_ROWS:
                rows.setdefault(run.record.run, _row_of(run))
        return rows

    def _row(self, side: Side, status: Status | None) -> Row:
        run = self._index.kept[_row_key(side)]
        return _row_of(run) if run else Row(side.run, side.time, side.time, status, side.tenant, side.user, None)


def _row_of(run: Run) -> Row:
    record = run.record
    ended = max(record.started, record.time)
    return Row(record.run, record.started, ended, run.status, record.tenant, record.user, record)


def _pair(finding: Finding) -> tuple[str, str]:
    return _row_key(finding.written or finding.inherited), _row_key(finding.inherited)


def _row_key(side: Side) -> str:
    return side.run or f"one of several at {side.time}"
