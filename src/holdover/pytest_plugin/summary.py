"""The closing section of a pytest run, gathered from every test and every xdist worker."""

from collections.abc import Iterator

from msgspec import Struct

from holdover.outputs import text
from holdover.outputs.text import counted, printable
from holdover.records import Finding

_MOST_TESTS_NAMED = 3


class Verdict(Struct, kw_only=True):
    """What was seen in one phase of a test, or outside all tests."""

    runs: int
    leaks: list[Finding]
    allowed: int = 0
    unwatched: bool = False
    errors: int = 0


class Summary:
    def __init__(self) -> None:
        self.outside: list[Finding] = []
        self._leaks: list[Finding] = []
        self._tests: dict[str, dict[str, None]] = {}  # by cause
        self._unwatched: dict[str, None] = {}
        self._runs = self._allowed = self._errors = 0

    def add_test(self, test: str, verdict: Verdict) -> None:
        self._count(verdict)
        self._leaks += verdict.leaks
        for finding in verdict.leaks:
            self._tests.setdefault(finding.cause_id, {})[test] = None
        if verdict.unwatched:
            self._unwatched[test] = None

    def add_rest(self, verdict: Verdict) -> None:
        self._count(verdict)
        self.outside += verdict.leaks

    def _count(self, verdict: Verdict) -> None:
        self._runs += verdict.runs
        self._allowed += verdict.allowed
        self._errors += verdict.errors

    def lines(self) -> Iterator[str]:
        for cause in text.root_causes(self._leaks):
            yield f"{cause.worst.severity}: {printable(cause.worst.cause)}"
            yield f"  in {_named(self._tests[cause.worst.cause_id])}"
        if self.outside:
            yield "This run fails, because state leaked outside any test, such as on import:"
            yield from map(text.block, text.root_causes(self.outside))
        if self._unwatched:
            yield f"not fully checked, because holdover was stopped: {_named(self._unwatched)}"
        yield self._totals()

    def _totals(self) -> str:
        if not self._runs:
            return "holdover: no workflow or agent ran, so nothing was checked"
        causes = {finding.cause_id for finding in self._leaks + self.outside}
        parts = [
            counted(self._runs, "run"),
            f"leaks with {counted(len(causes), 'root cause')}" if causes else "no leaks",
        ]
        if self._allowed:
            parts.append(f"{counted(self._allowed, 'finding')} allowed by markers")
        if self._errors:
            parts.append(f"{counted(self._errors, 'error')} of its own")
        return f"holdover: {', '.join(parts)}"


def _named(tests: dict[str, None]) -> str:
    more = len(tests) - _MOST_TESTS_NAMED
    return ", ".join(map(printable, list(tests)[:_MOST_TESTS_NAMED])) + (f" and {more:,} more" if more > 0 else "")
