"""Joins findings to their runs. A finding arrives before the run that inherited, and long after the run that wrote."""

from collections import OrderedDict
from typing import Literal, NamedTuple, TypeVar

from holdover.records import Finding, RunRecord

Status = Literal["critical", "warning", "unchecked", "clean"]
STATUSES: tuple[Status, ...] = ("critical", "warning", "unchecked", "clean")

_STATUS_OF_START: dict[str, Status] = {"clean": "clean", "unchecked": "unchecked", "carried": "warning"}
_MOST_RECENT = 4096
_MOST_OPEN = 16384

V = TypeVar("V")


class Run(NamedTuple):
    record: RunRecord
    status: Status


def worse(status: Status | None, leak: Finding) -> Status:
    return "critical" if "critical" in (status, leak.severity) else "warning"


class RunIndex:
    """Remembers the latest runs, and for good the few that a timeline will draw."""

    def __init__(self) -> None:
        self._open: OrderedDict[str, Status] = OrderedDict()
        self._recent: OrderedDict[str, Run] = OrderedDict()
        self.kept: dict[str, Run | None] = {}

    def found(self, finding: Finding) -> None:
        run = finding.inherited.run
        _remember(self._open, run, worse(self._open.get(run), finding), _MOST_OPEN)

    def ended(self, record: RunRecord) -> Run:
        start = "unchecked" if record.start == "clean" and record.unchecked else record.start
        run = Run(record, self._open.pop(record.run, _STATUS_OF_START[start]))
        _remember(self._recent, record.run, run, _MOST_RECENT)
        if record.run in self.kept and self.kept[record.run] is None:
            self.kept[record.run] = run
        return run

    def keep(self, run: str) -> None:
        self.kept.setdefault(run, self._recent.get(run))


def _remember(table: OrderedDict[str, V], run: str, value: V, most: int) -> None:
    table[run] = value
    if len(table) > most:
        table.popitem(last=False)
