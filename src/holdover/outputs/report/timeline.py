"""A few runs of one workflow, in order, with a line from the run that wrote to the run that inherited."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from holdover.outputs.report.runs import Run, RunIndex, Status, worse
from holdover.outputs.text import badness
from holdover.records import Finding, RunRecord, Side

_USUAL_ROWS = 10
_USUAL_LEAKS = 5
_MOST_LEAKS = {"warning": 10, "critical": 16}  # warnings leave room for what is critical
_MOST_SHOWN = 256
_MARGIN = 2.0


@dataclass
class Row:
    run: str
    started: float
    ended: float
    status: Status | None
    tenant: str | None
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


class Timeline:
    """Keeps the first few leaks, one more for each further root cause, and the latest runs."""

    def __init__(self, index: RunIndex) -> None:
        self._index = index
        self._leaks: dict[tuple[str, str], Finding] = {}
        self._shown: set[tuple[str, str]] = set()
        self._latest: deque[Run] = deque(maxlen=_USUAL_ROWS)

    def ended(self, run: Run) -> None:
        self._latest.append(run)

    def found(self, finding: Finding) -> None:
        pair = (_row_key(finding.written or finding.inherited), _row_key(finding.inherited))
        cause = (finding.cause_id, finding.severity)
        if pair in self._leaks:
            if badness(finding) > badness(self._leaks[pair]):
                self._leaks[pair] = finding
        elif len(self._leaks) < (_USUAL_LEAKS if cause in self._shown else _MOST_LEAKS[finding.severity]):
            self._leaks[pair] = finding
            for run in pair:
                self._index.keep(run)
        else:
            return
        if len(self._shown) < _MOST_SHOWN:
            self._shown.add(cause)

    def draw(self) -> Drawing:
        rows = dict(sorted(self._rows().items(), key=lambda item: item[1].started))
        crossings = {pair: finding for pair, finding in self._leaks.items() if pair[0] != pair[1]}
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

    def _rows(self) -> dict[str, Row]:
        rows: dict[str, Row] = {}
        for (writer, heir), finding in self._leaks.items():
            rows[heir] = self._row(finding.inherited, worse(None, finding))
            if finding.written and writer not in rows:
                rows[writer] = self._row(finding.written, None)
        for run in reversed(self._latest):
            if len(rows) < _USUAL_ROWS:
                rows.setdefault(run.record.run, _row_of(run))
        return rows

    def _row(self, side: Side, status: Status | None) -> Row:
        run = self._index.kept[_row_key(side)]
        return _row_of(run) if run else Row(side.run, side.time, side.time, status, side.tenant, None)


def _row_of(run: Run) -> Row:
    record = run.record
    return Row(record.run, record.started, max(record.started, record.time), run.status, record.tenant, record)


def _row_key(side: Side) -> str:
    return side.run or f"one of several at {side.time}"
