"""Judges records by today's exceptions, whichever were in force when they were written."""

from collections.abc import Iterable
from functools import lru_cache

from msgspec.structs import replace

from holdover.contract.model import Allow, Settings
from holdover.contract.recent import Recent
from holdover.records import FLOWS, Finding, Record, ResetRecord, RunRecord, Start, Unchecked

_NOT_ABOUT_A_PATH = ("framework", "error", "store")


def can_be_excused(finding: Finding) -> bool:
    """Neither an exception nor a baseline covers data that reached the wrong person."""
    return finding.severity != "critical" or not (finding.kind in FLOWS or finding.evidence == "flowed")


def can_be_waived(skipped: Unchecked) -> bool:
    return bool(skipped.path) and skipped.reason not in _NOT_ABOUT_A_PATH


class Exceptions:
    """With `complete`, these are all the exceptions there are, so a hit on any other is carried state."""

    def __init__(self, settings: Settings, *, complete: bool = True) -> None:
        self._settings = settings
        self._complete = complete
        self._allowance = lru_cache(maxsize=4096)(settings.allowance)
        self.entry = lru_cache(maxsize=4096)(self._entry)
        self._withdrawn = lru_cache(maxsize=4096)(self._not_in_force)
        self._excused = Recent[bool]()  # by run and cause, and by run, cause and kind

    def applied(self, record: Record) -> Record | None:
        """The record as it would be written today. None for a finding that would not be."""
        if isinstance(record, RunRecord):
            return self._run(record)
        if isinstance(record, Finding):
            return None if self._excuses(record) else record
        if isinstance(record, ResetRecord) and (record.left or record.unchecked):
            left, unchecked = self._uncovered(record.workflow, record.left, []), self._unwaived(record, [])
            return replace(record, left=left, unchecked=unchecked, held=not left and not unchecked)
        return record

    def _entry(self, workflow: str, glob: str) -> Allow | None:
        """Today's exception for a hit on `glob`: the same one, or else a wider one."""
        same = (entry for entry in self._settings.exceptions(workflow) if entry.path == glob)
        return next(same, None) or self._allowance(workflow, glob)

    def _not_in_force(self, workflow: str, globs: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(glob for glob in globs if self._complete and not self.entry(workflow, glob))

    def _excuses(self, finding: Finding) -> bool:
        cause = (finding.inherited.run, finding.cause_id)
        if finding.kind == "contract-breach":  # a breach of carries_forward follows the finding that names the path
            return finding.answer == "carries_forward" and bool(self._excused.get(hash(cause)))
        if not (can_be_excused(finding) and self._allowance(finding.workflow, finding.path)):
            return False
        self._excused.put(hash(cause), True)
        self._excused.put(hash((*cause, finding.kind)), True)
        return True

    def _run(self, run: RunRecord) -> RunRecord:
        withdrawn = self._withdrawn(run.workflow, run.allowed)
        if not (withdrawn or run.carried or run.permitted or run.unchecked or run.wasted):
            return run
        hits = [glob for glob in run.allowed if glob not in withdrawn]
        carried = (*self._uncovered(run.workflow, run.carried, hits), *withdrawn)
        permitted = self._uncovered(run.workflow, run.permitted, hits)
        unchecked = self._unwaived(run, hits)
        # A start that came with no paths has nothing that an exception could answer.
        start: Start = "clean"
        if carried or (run.start == "carried" and not run.carried):
            start = "carried"
        elif unchecked or (run.start == "unchecked" and not run.unchecked):
            start = "unchecked"
        wasted = tuple(each for each in run.wasted if not self._excused.get(hash((run.run, each.cause_id, each.kind))))
        return replace(
            run,
            start=start,
            carried=carried,
            permitted=permitted,
            unchecked=unchecked,
            allowed=tuple(hits),
            wasted=wasted,
        )

    def _uncovered(self, workflow: str, paths: Iterable[str], hits: list[str]) -> tuple[str, ...]:
        return tuple(path for path in paths if not self._hit(workflow, path, hits))

    def _unwaived(self, record: RunRecord | ResetRecord, hits: list[str]) -> tuple[Unchecked, ...]:
        return tuple(
            each
            for each in record.unchecked
            if not (can_be_waived(each) and self._hit(record.workflow, each.path, hits))
        )

    def _hit(self, workflow: str, path: str, hits: list[str]) -> bool:
        if entry := self._allowance(workflow, path):
            hits.append(entry.path)
        return entry is not None
