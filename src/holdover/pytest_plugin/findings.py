"""One test's findings, as the `holdover_findings` fixture shows them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import overload

import pytest

from holdover.contract.model import Allow, Settings
from holdover.outputs.words import printable
from holdover.records import KINDS, Finding, Kind


class Findings(Sequence[Finding]):
    """A live list. A finding that the test has read or expected is the test's to judge."""

    def __init__(self, settle: Callable[[], None]) -> None:
        self._settle = settle
        self._all: list[Finding] = []
        self._judged: set[int] = set()
        self._notes: list[Finding] = []
        self._notes_taken = 0

    def add(self, finding: Finding) -> None:
        (self._notes if finding.severity == "note" else self._all).append(finding)

    @property
    def notes(self) -> list[Finding]:
        """They fail no test, so the list itself leaves them out."""
        self._settle()
        return self._notes.copy()

    def expect(self, kind: Kind | None = None, *, path: str = "*") -> Finding:
        """The first finding of this kind at this path (a glob). Fails the test if there is none.

        The findings so far with the same root cause are expected too. Any other still fails the test.
        A note will do only if its path is asked for.
        """
        __tracebackhide__ = True
        if kind is not None and kind not in KINDS:
            raise ValueError(f"no finding is of kind {kind!r}; the kinds are {', '.join(KINDS)}")
        self._settle()
        candidates = self._all if path == "*" else self._all + self._notes
        matches = [finding for finding in at_paths(candidates, [path]) if kind in (None, finding.kind)]
        if not matches:
            notes = f", and the notes {_listed(self._notes)}" if self._notes else ""
            pytest.fail(f"holdover: expected {kind or 'a finding'} at {path}, and found {self!r}{notes}")
        causes = {finding.cause_id for finding in matches if finding.severity != "note"}
        self._judged.update(id(finding) for finding in self._all if finding.cause_id in causes)
        return matches[0]

    def take_unjudged(self) -> list[Finding]:
        judged = set(self._judged)
        return [finding for finding in self._read() if id(finding) not in judged]

    def take_notes(self) -> list[Finding]:
        notes = self._notes[self._notes_taken :]
        self._notes_taken += len(notes)
        return notes

    def _read(self) -> list[Finding]:
        self._settle()
        findings = self._all.copy()
        self._judged.update(map(id, findings))
        return findings

    @overload
    def __getitem__(self, index: int) -> Finding: ...
    @overload
    def __getitem__(self, index: slice) -> list[Finding]: ...
    def __getitem__(self, index: int | slice) -> Finding | list[Finding]:
        return self._read()[index]

    def __iter__(self) -> Iterator[Finding]:
        return iter(self._read())

    def __len__(self) -> int:
        return len(self._read())

    def __eq__(self, other: object) -> bool:
        return self._read() == other

    def __repr__(self) -> str:
        return _listed(self._all)


def _listed(findings: list[Finding]) -> str:
    found = dict.fromkeys(f"{finding.kind} at {printable(finding.path)}" for finding in findings)
    return f"[{', '.join(found)}]"


def allowing(globs: Iterable[str]) -> Settings:
    return Settings(allow=tuple(Allow(path=glob, reason="named by a test") for glob in globs))


def at_paths(findings: Iterable[Finding], globs: Iterable[str]) -> list[Finding]:
    """The findings at or within these paths, by the rule of the contract's exceptions."""
    rules = allowing(globs)
    return [finding for finding in findings if rules.allowance(finding.workflow, finding.path)]
