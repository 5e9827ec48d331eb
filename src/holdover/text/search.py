"""One search of a prompt or an output for other tasks' text."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from itertools import accumulate

from msgspec import Struct

from holdover.prompts import Piece
from holdover.text import score, words
from holdover.text.origins import Origin, Scan, Span
from holdover.text.own import Own
from holdover.text.score import Clue, Match
from holdover.text.tables import Tables

Literals = Callable[[], Iterable[str]]


class Shown(Struct):
    """One text that is searched."""

    at: int
    text: str
    piece: Piece
    private: bool = False  # it comes from a private source
    matched: bool = False  # it holds some task's text, this one's included

    @property
    def source(self) -> int:
        piece = self.piece
        return hash((piece.source, piece.tool if piece.form == "result" else None))

    @property
    def is_past(self) -> bool:
        return self.piece.history or self.piece.relayed

    @property
    def may_be_public(self) -> bool:
        return not (self.is_past or self.private)


def content(text: str, piece: Piece) -> str:
    """The text without the id of its call and the name of its tool, which are nobody's words."""
    if piece.call_id:
        text = text.removeprefix(piece.call_id).lstrip()
    return text.removeprefix(piece.tool) if piece.tool and piece.form == "call" else text


class Search:
    def __init__(self, tables: Tables, own: Own, shown: list[Shown]) -> None:
        self._tables, self._own, self._shown = tables, own, shown
        self._lines: list[str] = []
        self._places: list[Shown] = []  # of each line
        self._public: set[int] = set()
        self._matched: set[int] = set()  # the numbers of the lines that hold some task's text
        self._striking: Counter[int] = Counter()  # for each source, the matches that are enough but for its prior
        self._ends: list[int] = []
        self.leaked: list[Clue] = []
        allowance = tables.allowance()
        for each in sorted(shown, key=lambda each: len(each.text)):  # if any is cut off, let it be the longest
            if each.piece.form != "other":
                lines = words.lines(allowance.take(content(each.text, each.piece)))
                if each.may_be_public and (public := tables.public.among(map(hash, lines))):
                    self._public |= public
                    lines = lines if tables.claims else [line for line in lines if hash(line) not in public]
                    each.text = "" if not tables.claims and not lines else each.text
                self._lines += lines
                self._places += [each] * len(lines)
        self.cut = allowance.cut
        self._scan = Scan(words.split("\n".join(self._lines), None))

    def matches(self, literals: Literals, held: Collection[int] = ()) -> list[Match]:
        tables, own, said = self._tables, self._own, self._scan.words
        spans = [*tables.said.spans(self._scan), *tables.claimed.spans(self._scan)]
        spans = [span for span in spans if score.is_telling(span, said) and self._place(span)]
        found = list(score.clues(spans, said, own.whose))
        for clue in found:
            clue.at = self._places[self._line(clue.span.start)].at
        found += self._replays({clue.span.origin for clue in found})
        if not found:
            return []
        shown, innocent = {each.at: each for each in self._shown}, own.said()
        for clue in found:
            clue.excuse(innocent)
        found = [clue for clue in found if True in clue.counted and self._judge(clue, shown[clue.at], held)]
        over = score.matches(score.weighed(found, tables.rarity))
        self._striking.update(shown[clue.at].source for clue in found if clue.bits >= score.THRESHOLD)
        if over:
            found = [clue for _, theirs in over for clue in theirs]
            doubted = [clue for clue in found if not (shown[clue.at].is_past or clue.span.origin.key in held)]
            if doubted:
                self._excuse_literals(doubted, literals())
                over = score.matches(score.weighed(found, tables.rarity))
        self.leaked = [clue for _, theirs in over for clue in theirs]
        return [match for match, _ in over]

    def learn(self) -> None:
        """Files the lines that no task had said as public, and what that says about their sources."""
        tables, new, first = self._tables, [], 0
        if len(self._shown) == 1 + sum(not each.text for each in self._shown) and self._places and not self._public:
            tables.documents.keep(hash(self._places[0].text), self._scan.keys)
        keys = list(map(hash, self._lines))
        while first < len(keys):
            each = self._places[first]
            last = bisect_right(self._places, False, first, key=lambda place: place is not each)
            fresh = keys[first:last]
            if each.matched:
                fresh = [key for at, key in enumerate(fresh, first) if at not in self._matched]
            if self._public:
                fresh = [key for key in fresh if key not in self._public]
            tables.sources.note(each.source, len(fresh), self._striking.pop(each.source, 0))
            if each.may_be_public:
                new += fresh
            first = last
        tables.public.add(new)

    def _line(self, word: int) -> int:
        if not self._ends:
            self._ends = list(accumulate(len(words.split(line, None)) for line in self._lines))
        return min(bisect_right(self._ends, word), len(self._ends) - 1)

    def _place(self, span: Span) -> bool:
        """Notes which lines a span is on. False if it is public there."""
        origin, lines = span.origin, range(self._line(span.start), self._line(span.end - 1) + 1)
        each = self._places[lines[0]]
        if origin.kind != "claim" and self._public and all(hash(self._lines[at]) in self._public for at in lines):
            return False
        if each.piece.is_reference and self._own.shown_at_once(span, each.source):
            return False
        self._matched.update(lines)
        for at in lines:
            self._places[at].matched = True
        return True

    def _replays(self, seen: set[Origin]) -> list[Clue]:
        """Whole messages of other tasks' that their seeds did not lead to."""
        found = []
        for each in self._shown:
            origin = self._tables.said.whole.get(hash(each.text))
            if origin and origin not in seen and (not origin.seeds or not each.matched or each.is_past):
                said = words.split(content(each.text, each.piece))[: len(origin.ids) // 4]
                if owner := self._own.whose(origin):
                    for clue in score.clues([Span(origin, 0, len(said), 0)], said, lambda _: owner):
                        clue.at, each.matched = each.at, True
                        found.append(clue)
        return found

    def _judge(self, clue: Clue, each: Shown, held: Collection[int]) -> bool:
        """Sets what the place of a clue adds to it or takes away. False if it is worth nothing there."""
        origin = clue.span.origin
        if origin.key in held:
            clue.prior = score.HELD
            return True
        if origin.kind == "claim":
            return True
        clue.prior = self._tables.sources.prior(each.source)
        if origin.echoed_by == each.source and (clue.prior < score.TRUSTED or not self._recalls(each.source)):
            clue.weight = score.ECHOED
        if each.is_past and self._has_unseen_past(origin):
            clue.prior -= score.UNSEEN_PAST
            return not clue.span.loose_ends
        # Records from one source share their form, so only a whole one is the same record.
        return not (each.private and origin.kind == "fetched" and clue.span.loose_ends)

    def _has_unseen_past(self, origin: Origin) -> bool:
        """Whether the history has messages that neither this task nor the origin's was seen to say."""
        task = self._own.stamp.task
        return task.past_unknown or (
            task.has_past and any(each.is_past and hash(each.text) not in origin.ledger.origins for each in self._shown)
        )

    def _recalls(self, source: int) -> bool:
        """Whether the source shows this run its own input too, as one does that saves before it recalls."""
        theirs = words.ids(words.split("\n".join(each.text for each in self._shown if each.source == source)))
        return any(brought and brought in theirs.tobytes() for brought in self._own.inputs())

    def _excuse_literals(self, found: list[Clue], literals: Iterable[str]) -> None:
        """What the code spells out is public, unless it is all of an input: that is how scripts play their users."""
        whole = self._tables.said.whole
        written = (text for text in literals if (origin := whole.get(hash(text))) is None or origin.kind != "input")
        innocent = words.ids(words.split(" \0 ".join(written))).tobytes()
        for clue in found:
            if clue.span.origin.kind != "claim":
                clue.excuse(innocent)
