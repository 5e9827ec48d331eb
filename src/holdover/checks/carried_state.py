"""carried-state: a run can reach what another task wrote."""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from holdover.checks.causes import Causes
from holdover.checks.evidence import Cause, Evidence, Origin
from holdover.checks.guesses import Guesses
from holdover.owners import Site, Stamp
from holdover.prompts import estimated_tokens
from holdover.records import Grade, Lowered, Unchecked
from holdover.state.contents import Contents, contents, describe
from holdover.trackers.authors import Author, Holding, Inspector
from holdover.trackers.instances import RunInfo
from holdover.trackers.views import View
from holdover.trackers.writes import Write, Written

_STORE_SAMPLE, _LARGE = 600, 2_000  # objects
_RUNS_OF_REST = 6  # fewer than the authors that a write remembers


class Inherited(Struct):
    """Carried state that a run met, kept to explain what later reaches a model or a caller."""

    path: str
    cause: Cause
    origin: Origin
    keys: frozenset[int]  # the hashes of its texts
    texts: frozenset[int]  # the index's ids of the other tasks' texts in it
    line: Site | None = None


class CarriedState:
    """The check, for one run."""

    def __init__(self, info: RunInfo, me: Author, inspector: Inspector, causes: Causes, parent: "CarriedState | None"):
        self._info, self._me, self._inspector, self._causes = info, me, inspector, causes
        self.inherited: list[Inherited] = parent.inherited if parent else []
        self._guesses = Guesses(me, inspector)
        self.continued = False  # it began on what an earlier turn of its own task left
        self._judged: dict[Write, int] = {}  # its order then
        self._roots: dict[Write, int] = {}  # and how many roots' code had been seen
        self._loaded: dict[Write, Evidence] = {}

    def others(self, write: Write) -> list[Author]:
        return [author for author in write.authors if not self._info.task.includes(author.stamp.task)]

    def check(self, view: View, written: Iterable[Written], *, starting: bool) -> Iterator[Evidence]:
        """`starting` means that no handler has been called, so a run that is still going may yet put things back."""
        view.unsettled = False
        reported: tuple[str, ...] = ()
        for state in sorted(written, key=lambda each: len(each.path)):
            write, others = state.write, self.others(state.write)
            mine = not others or others[0] is not write.authors[0]
            if starting and not others:
                self.continued |= state.private and not (self._info.task.resumed or self._info.nested)
            elif starting and not mine and others[0].live and self._info.instance.form != "agent":
                view.unsettled = True
            elif others and self._is_news(write, mine):
                skip = state.path.startswith(reported) or self._is_put_off(view, state)
                evidence = None if skip else self._judge(view, state, others, mine)
                self._judged[write], self._roots[write] = write.order, len(self._me.code)
                if evidence:
                    if evidence.lowered is None and (evidence.private or evidence.grade == "kept"):
                        reported += (f"{state.path}.",)
                    yield evidence

    def _is_put_off(self, view: View, state: Written) -> bool:
        """A large shared value that held nobody's data is searched again if it changes, in one run of a few."""
        write = state.write
        if state.private or not write.searched:
            return False
        rests, write.rests = write.rests, max(write.rests - 1, 0)
        if rests and write.searched != write.order:
            view.unchecked = [*view.unchecked, Unchecked("deferred", state.path)]
        return rests > 0 or write.searched == write.order

    def _is_news(self, write: Write, mine: bool) -> bool:
        if write not in self._judged or (not mine and self._judged[write] != write.order):
            return True
        return write.unused and self._roots[write] < len(self._me.code)  # the code of a later root may use it

    def loaded_again(self) -> list[Evidence]:
        """What was taken for loaded once, and has now changed again: this run has built on another's write."""
        again = [write for write in self._loaded if write.times > 1]
        return [replace(self._loaded.pop(write), lowered=None) for write in again]

    def _judge(self, view: View, state: Written, others: list[Author], mine: bool) -> Evidence | None:
        write, private, latest = state.write, state.private, state.write.authors[0]
        if write.unused and self._guesses.unused(view, state):
            return None
        found = self._inspector.read(state.value, write.field, latest, private=private)
        counts = self._guesses.only_counts(write, found)
        holdings = [] if counts else self._inspector.holdings(found, others, write.field, latest, self._me.names)
        large = found.cut or len(found.texts) + len(found.numbers) > _LARGE
        # Another task, with other names or other runs to ask about, would find nothing either.
        nobodys = large and not (holdings or found.store) and len(others) == len(write.authors)
        nobodys = nobodys and self._me.names.isdisjoint(map(hash, found.texts))
        write.searched, write.rests = write.order * nobodys, _RUNS_OF_REST * found.cut
        if mine and not holdings:
            return None
        grade: Grade = "kept" if holdings or (found.store and self._stores_data(state, others)) else "changed"
        lowered = self._guesses.unused(view, state) if holdings else self._guesses.harmless(state, found)
        write.unused = bool(holdings and lowered)
        evidence = self.evidence(view, state, found, holdings or [Holding(latest)], grade, lowered)
        if lowered == "loaded-once":
            self._loaded[write] = evidence
        elif lowered is None and (private or holdings):
            self.inherited.append(_inherited(evidence, found, holdings))
        return evidence

    def evidence(
        self,
        view: View,
        state: Written,
        found: Contents,
        holdings: list[Holding],
        grade: Grade,
        lowered: Lowered | None,
    ) -> Evidence:
        write, latest = state.write, state.write.authors[0]
        origins = tuple(
            Origin(each.author.stamp, write.executor, write.time, estimated_tokens(each.characters))
            if each.author is latest
            else Origin(each.author.stamp, tokens=estimated_tokens(each.characters))
            for each in holdings
        )
        lines = self._inspector.lines(latest, write.field) if state.place.program or not view.unattended else None
        line = max(lines or (), key=lambda each: (each.from_arguments, not each.rebinds), default=None)
        return Evidence(
            "carried-state",
            state.path,
            self._causes.of(self._info, view, state, origins[0].stamp),
            None if view.unattended else view.path,
            describe(state.value, found),
            grade,
            origins,
            state.private,
            lowered,
            max((round(each.score) for each in holdings if each.score), default=None),
            line=line and line.site,
            subject=id(write),
        )

    def _stores_data(self, state: Written, others: list[Author]) -> bool:
        write = state.write
        if write.stores_data is None:
            sample = contents(state.value, _STORE_SAMPLE)
            write.stores_data = bool(self._inspector.holdings(sample, others, write.field, None))
        return write.stores_data

    def explain(self, view: View, state: Written, owners: list[Stamp]) -> Inherited | None:
        """State that was no finding, such as a store, as something that these runs' data may have come out of."""
        if not (others := self.others(state.write)):
            return None
        found = contents(state.value, tables=self._inspector.tables)
        holdings = self._inspector.holdings(found, list(map(Author, owners)), state.write.field, None)
        return _inherited(self.evidence(view, state, found, [Holding(others[0])], "kept", None), found, holdings)


def _inherited(evidence: Evidence, found: Contents, holdings: list[Holding]) -> Inherited:
    texts = frozenset[int]().union(*(each.texts for each in holdings))
    keys = frozenset(map(hash, found.texts))
    return Inherited(evidence.path, evidence.cause, evidence.origins[0], keys, texts, evidence.line)
