"""The closing section of a pytest run, gathered from every test and every xdist worker."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from holdover.outputs import text
from holdover.outputs.causes import root_causes
from holdover.outputs.coverage import Coverage
from holdover.outputs.gate import Gate
from holdover.outputs.words import counted, printable
from holdover.records import Finding, RunRecord, Unchecked

_MOST_TESTS_NAMED = 3


class Observed(Struct, kw_only=True):
    """What was seen in one phase of a test, or outside all tests, in a form that xdist can send."""

    findings: list[Finding]  # that neither the test nor a marker has taken over
    wasteful: list[RunRecord]
    allowed: int
    runs: dict[str, int]  # by workflow
    unchecked_runs: int
    skipped: list[tuple[Unchecked, int]]
    gaps: list[str]

    @classmethod
    def of(cls, findings: list[Finding], wasteful: list[RunRecord], allowed: int, coverage: Coverage) -> "Observed":
        return cls(
            findings=findings,
            wasteful=wasteful,
            allowed=allowed,
            runs=dict(coverage.workflows),
            unchecked_runs=coverage.unchecked_runs,
            skipped=list(coverage.skipped.items()),
            gaps=list(coverage.gaps),
        )

    def coverage(self) -> Coverage:
        runs, skipped = Counter(self.runs), Counter(dict(self.skipped))
        return Coverage(runs.total(), self.unchecked_runs, runs, skipped, dict.fromkeys(self.gaps))


class Summary:
    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        self.outside: list[Finding] = []
        self._wasteful_outside: list[RunRecord] = []
        self._leaks: list[Finding] = []
        self._tests: dict[str, dict[str, None]] = {}  # by cause
        self._unchecked: dict[str, None] = {}
        self._allowed = 0

    def add_test(self, test: str, observed: Observed) -> None:
        for finding in self._count(observed):
            self._leaks.append(finding)
            self._tests.setdefault(finding.cause_id, {})[test] = None
        if observed.unchecked_runs or observed.skipped or observed.gaps:
            self._unchecked[test] = None

    def add_rest(self, observed: Observed) -> None:
        self.outside += self._count(observed)
        self._wasteful_outside += observed.wasteful

    def _count(self, observed: Observed) -> list[Finding]:
        self._allowed += observed.allowed
        self.gate.coverage.merge(observed.coverage())
        for finding in observed.findings:
            self.gate.add(finding)
        return self.leaks(observed)

    def leaks(self, observed: Observed) -> list[Finding]:
        return [finding for finding in observed.findings if self.gate.fails(finding)]

    def blocks(self, observed: Observed) -> str:
        return "\n\n".join(text.blocks([*self.leaks(observed), *observed.wasteful]))

    def lines(self) -> Iterator[str]:
        for cause in root_causes(self._leaks):
            yield f"{cause.worst.severity}: {printable(cause.worst.cause)}"
            yield f"  in {_named(self._tests[cause.worst.cause_id])}"
        if self.outside:
            yield "This run fails, because state leaked outside any test, such as on import:"
            yield from text.blocks([*self.outside, *self._wasteful_outside])
        yield from self.gate.remarks()
        yield from self.gate.coverage.lines()
        if self._unchecked:
            yield f"tests not fully checked: {_named(self._unchecked)}"
        yield f"holdover: {self._totals()}"

    def _totals(self) -> str:
        gate = self.gate
        if not (gate.coverage.runs or gate.leaks):
            return "no workflow or agent ran, so nothing was checked"
        found = ["no new leaks" if gate.known else "no leaks"]
        if gate.causes:
            found = [f"leaks with {counted(len(gate.causes), 'root cause')}"]
        if self._allowed:
            found.append(f"{counted(self._allowed, 'finding')} allowed by markers")
        return gate.totals(", ".join(found))


def _named(tests: dict[str, None]) -> str:
    more = len(tests) - _MOST_TESTS_NAMED
    return ", ".join(map(printable, list(tests)[:_MOST_TESTS_NAMED])) + (f" and {more:,} more" if more > 0 else "")
