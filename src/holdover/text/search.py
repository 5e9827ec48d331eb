"""One search of a prompt or an output for other tasks' text: what explains a match, and what its place adds to it."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from holdover.text import score, words
from holdover.text.origins import Origin, Span
from holdover.text.own import Own
from holdover.text.page import Page, Shown, content
from holdover.text.score import Clue, Match
from holdover.text.tables import Tables

Literals = Callable[[], Iterable[str]]


class Searched(NamedTuple):
    """A search as it stood, so that it can be made again among the texts of other processes."""

    shown: list[Shown]
    leaked: list[Clue]
    own: Own
    said: bytes  # the ids of the task's own words at that time
    publish: bool


class Search:
    def __init__(self, tables: Tables, own: Own, shown: list[Shown], held: Collection[int] = ()) -> None:
        self._tables, self._own, self._held = tables, own, held
        self._shown = {each.at: each for each in shown}
        self._past = [each for each in shown if each.is_past]
        self._past_roles = {each.piece.role for each in self._past}
        self.page = Page(tables, shown)
        self.striking: Counter[int] = Counter()  # for each source, the matches that are enough but for its prior
        self.leaked: list[Clue] = []

    def matches(self, literals: Literals, nearby: Literals) -> list[Match]:
        found = list(self._pastes())
        found += self._replays({clue.span.origin for clue in found})
        if not found:
            return []
        rarity, mine = self._tables.rarity, self._own.said(self._tables.claimed_for(self._own.stamp.task))
        for clue in found:
            before = sum(clue.counted)
            clue.excuse(mine)
            if not clue.span.loose_ends:
                clue.prior += min(before - sum(clue.counted), score.FILLED_IN)
        found = score.weighed([clue for clue in found if self._judge(clue)], rarity)
        for clue in found:
            if clue.bits >= score.THRESHOLD and not clue.span.origin.met:
                clue.span.origin.met = True
                self.striking[self._shown[clue.at].source] += 1
        over = score.matches(found)
        found = [clue for _, theirs in over for clue in theirs]
        if doubted := list(filter(self._may_be_literal, found)):
            _excuse_literals(doubted, literals(), nearby())
            over = score.matches(score.weighed(found, rarity))
        self.leaked = [clue for _, theirs in over for clue in theirs]
        for clue in self.leaked:
            self._shown[clue.at].leaked = True
        return [match for match, _ in over]

    def _pastes(self) -> Iterator[Clue]:
        page, spans = self.page, []
        for span in page.spans:
            each = page.place(span)
            if span.origin.kind != "claim" and all(page.public_words(span)):
                continue
            if not (each.piece.is_reference and self._own.shown_at_once(span, each.source)):
                page.mark(span)
                spans.append(span)
        for clue in score.clues(spans, page.scan.words, self._own.whose) if spans else ():
            span = clue.span
            clue.at = page.place(span).at
            if span.origin.kind != "claim":
                clue.cost = score.RUNS_ON * (page.runs_on(span.start) + page.runs_on(span.end))
                clue.counted = [
                    one and not public for one, public in zip(clue.counted, page.public_words(span), strict=True)
                ]
            yield clue

    def _replays(self, seen: set[Origin]) -> Iterator[Clue]:
        """Whole messages of other tasks' that their seeds did not lead to."""
        allowance = self._tables.allowance()
        for each in self.page.shown:
            origin = self._tables.said.whole.get(hash(each.text))
            if origin and origin not in seen and (each.is_past or not origin.seeds) and self._own.whose(origin):
                said = words.split(allowance.take(content(each.text, each.piece)))[: len(origin.ids) // 4]
                for clue in score.clues([Span(origin, 0, len(said), 0)], said, self._own.whose):
                    clue.at, each.matched = each.at, True
                    yield clue

    def _judge(self, clue: Clue) -> bool:
        """Sets what the place of a clue adds to it or takes away. False if it is worth nothing there."""
        origin, each = clue.span.origin, self._shown[clue.at]
        if origin.key in self._held:
            clue.prior, clue.cost = score.HELD, 0
            return True
        if origin.kind == "claim":
            return True
        prior = self._tables.sources.prior(each.source)
        trust = min(prior, 0)
        clue.prior += prior + (trust if origin.kind == "reply" else 0)  # documents are written much as a model speaks
        clue.weight = 1 + trust * score.DOUBT
        if origin.echoed_by == each.source and (prior < score.TRUSTED or not self._recalls(each.source)):
            clue.weight *= score.ECHOED
        # A program that cuts a reply short keeps its opening. A stock passage comes anywhere in it.
        if origin.kind == "reply" and clue.span.offset > origin.first and prior < score.TRUSTED:
            clue.weight *= score.PASSAGE
        # The task may have put the same question to the model in another process.
        if each.is_past and origin.kind == "reply" and self._own.stamp.task.has_past and "user" in self._past_roles:
            clue.most = score.SAME_ANSWER
        if each.is_past and self._has_unseen_past(origin):
            clue.prior -= score.UNSEEN_PAST
            return not clue.span.loose_ends
        # Records from one source share their form, so only a whole one is the same record.
        return not (each.private and origin.kind == "fetched" and clue.span.loose_ends)

    def _has_unseen_past(self, origin: Origin) -> bool:
        """Whether the history has a turn from before this process met the task, or a message of unknown origin."""
        task, past = self._own.stamp.task, self._past
        earlier_turn = not self._own.met_before and "assistant" in self._past_roles
        unseen = earlier_turn or any(hash(each.text) not in origin.ledger.origins for each in past)
        return task.past_unknown or (task.has_past and unseen)

    def _recalls(self, source: int) -> bool:
        """Whether the source shows this run its own input too, as one does that saves before it recalls."""
        theirs = words.packed(words.split("\n".join(each.text for each in self.page.shown if each.source == source)))
        return any(origin.ids in theirs for origin in self._own.brought)

    def _may_be_literal(self, clue: Clue) -> bool:
        """No constant explains a claim, a history, inherited state, or a result that has another task's call id."""
        origin = clue.span.origin
        replayed = self._shown[clue.at].is_past or (origin.kind == "fetched" and not origin.seeds)
        return not (replayed or origin.kind == "claim" or origin.key in self._held)


def _excuse_literals(found: list[Clue], literals: Iterable[str], nearby: Iterable[str]) -> None:
    """What the code spells out is public, unless it is all of an input: that is how scripts play their users."""
    near, far = ({words.packed(words.split(text)) for text in texts} for texts in (literals, nearby))
    inputs = {clue.span.origin.ids for clue in found if clue.span.origin.kind == "input"}
    written, quotable = b"".join(near - inputs), b"".join((near | far) - inputs)
    for clue in found:
        clue.excuse(quotable if clue.span.origin.kind == "input" and clue.span.loose_ends else written)
