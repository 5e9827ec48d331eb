"""Groups findings by root cause, in bounded space."""

from collections import Counter, OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field

from holdover.contract.exceptions import can_be_excused
from holdover.records import FLOWS, SEVERITIES, Finding, Kind, Record, RunRecord, Severity

# The worst kind among a cause's findings gives it its headline.
_WORST_FIRST: tuple[Kind, ...] = (
    *FLOWS,
    "failed-reset",
    "carried-state",
    "duplicate-history",
    "token-growth",
    "contract-breach",
)
_RANKS = {kind: rank for rank, kind in enumerate(_WORST_FIRST)}
_MOST_EXAMPLES = 256
_MOST_WORKFLOWS = 1000
_MOST_OPEN_RUNS = 4096


def badness(finding: Finding) -> tuple[int, bool, bool, int]:
    """Data that got through is worse than data that was stopped."""
    got_through = finding.kind in FLOWS and not finding.blocked
    return SEVERITIES.index(finding.severity), finding.crossed_tenants, got_through, -_RANKS[finding.kind]


@dataclass
class RootCause:
    """The findings that share a cause. The two runs of `worst` are the ones that a reader is shown."""

    worst: Finding
    run: RunRecord | None = None  # the run that `worst` was found in, once it has ended
    examples: dict[tuple[Kind, str], Finding] = field(default_factory=dict)  # from that run, where it has one
    paths_left_out: bool = False
    workflows: Counter[str] = field(default_factory=Counter)
    count: int = 0
    blocked: int = 0
    got_through: int = 0
    wasted_tokens: int = 0
    _latest: dict[tuple[Kind, str], Finding] = field(default_factory=dict)
    _never_allowed: set[str] = field(default_factory=set)

    def add(self, finding: Finding) -> None:
        self.count += 1
        self.blocked += finding.blocked
        self.got_through += finding.kind in FLOWS and not finding.blocked
        if finding.workflow in self.workflows or len(self.workflows) < _MOST_WORKFLOWS:
            self.workflows[finding.workflow] += 1
        run, place = finding.inherited.run, (finding.kind, finding.path)
        if worse := badness(finding) > badness(self.worst):
            self.worst, self.run = finding, None
            self.examples.update((at, each) for at, each in self._latest.items() if each.inherited.run == run)
        if not worse and place not in self.examples and len(self.examples) >= _MOST_EXAMPLES:
            self.paths_left_out = True
            return
        self._latest[place] = finding
        shown = self.examples.setdefault(place, finding)
        if run == self.worst.inherited.run and (worse or shown is not self.worst):
            self.examples[place] = finding
        if finding.kind == "contract-breach" or not can_be_excused(finding):
            self._never_allowed.add(finding.path)

    @property
    def kinds(self) -> list[Kind]:
        return sorted({kind for kind, _ in self.examples}, key=_RANKS.__getitem__)

    @property
    def paths(self) -> dict[str, list[Finding]]:
        """In the order found, which puts the state before the answer that it contradicts."""
        paths: dict[str, list[Finding]] = {}
        for finding in self.examples.values():
            paths.setdefault(finding.path, []).append(finding)
        return paths

    @property
    def allowable(self) -> list[str]:
        """The paths whose findings an exception would cover."""
        return [path for path in self.paths if path not in self._never_allowed]


class Causes:
    """Takes records in the order they were made. With `most`, it keeps that many causes of each severity."""

    def __init__(self, most: int | None = None) -> None:
        self.wasted_tokens = 0
        self.left_out: Counter[Severity] = Counter()  # findings whose cause is not kept
        self._most = most
        self._opened: Counter[Severity] = Counter()
        self._leaks: dict[str, RootCause] = {}
        self._notes: dict[str, RootCause] = {}  # apart, so that they add nothing to the paths and figures of a leak
        self._wasted_so_far: OrderedDict[str, dict[str, int]] = OrderedDict()  # by open run, then by cause

    def leaks(self) -> list[RootCause]:
        return _worst_first(self._leaks.values())

    def notes(self) -> list[RootCause]:
        return _worst_first(self._notes.values())

    def found(self, finding: Finding) -> None:
        causes = self._notes if finding.severity == "note" else self._leaks
        if finding.cause_id not in causes and self._opened[finding.severity] != self._most:
            self._opened[finding.severity] += 1
            causes[finding.cause_id] = RootCause(finding)
        if cause := causes.get(finding.cause_id):
            cause.add(finding)
        else:
            self.left_out[finding.severity] += 1
        if causes is self._leaks:
            so_far = self._wasted_so_far.setdefault(finding.inherited.run, {})
            tokens = 0 if finding.blocked else finding.wasted_tokens  # a call that was stopped cost nothing
            if cause or tokens:
                so_far[finding.cause_id] = so_far.get(finding.cause_id, 0) + tokens
                self._waste(finding.cause_id, tokens)
            if len(self._wasted_so_far) > _MOST_OPEN_RUNS:
                self._wasted_so_far.popitem(last=False)

    def ended(self, run: RunRecord) -> None:
        """A finding has the waste up to when it was made. The whole run's takes its place."""
        so_far = self._wasted_so_far.pop(run.run, {})
        for cause in filter(None, map(self._leaks.get, so_far)):
            if cause.worst.inherited.run == run.run:
                cause.run = run
        for waste in run.wasted:
            if waste.cause_id in so_far or waste.cause_id in self._leaks:
                self._waste(waste.cause_id, waste.tokens - so_far.get(waste.cause_id, 0))
                so_far[waste.cause_id] = 0

    def _waste(self, cause_id: str, tokens: int) -> None:
        self.wasted_tokens += tokens
        if cause := self._leaks.get(cause_id):
            cause.wasted_tokens += tokens


def root_causes(records: Iterable[Record]) -> list[RootCause]:
    """Worst first, and notes last. Where the runs follow their findings, the figures are those of whole runs."""
    causes = Causes()
    for record in records:
        if isinstance(record, Finding):
            causes.found(record)
        elif isinstance(record, RunRecord):
            causes.ended(record)
    return [*causes.leaks(), *causes.notes()]


def _worst_first(causes: Iterable[RootCause]) -> list[RootCause]:
    return sorted(causes, key=lambda cause: (badness(cause.worst), cause.count), reverse=True)
