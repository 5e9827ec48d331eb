"""The one score: how many bits of evidence there are that some words came from another task."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress, islice
from math import inf

from msgspec import Struct

from holdover.owners import Stamp
from holdover.text import words
from holdover.text.origins import BLANK, Ledger, Origin, Span
from holdover.text.rarity import Rarity, first_guess
from holdover.text.words import SEED

THRESHOLD = 25.0
REPLY = 0.5  # models repeat themselves
PART = 0.6  # for a small part of a text, rising to 1 for all of it
LOOSE_END = 7.0  # for each end at which the owner's text goes on and the match does not
RUNS_ON = 5.0  # for each end at which the match is in the middle of a sentence
ECHOED = 0.25  # the source showed it to its owner as soon as it was said, so it may have had it all along
DOUBT = 0.025  # for each bit of its prior, a source of documents also takes this share off a match
TRUSTED = -4.0  # the prior of a source that has shown itself to be no memory
PASSAGE = 0.7  # for words from inside a reply, if such a source shows them
UNSEEN_PAST = 30.0  # the task may have said the same itself, where this process could not see
FILLED_IN = 12.0  # at most, a bit a word, for the template around what another task filled in
SAME_ANSWER = 18.0  # at most, for the replies in such a past: a model gives one question one answer
HELD = 15.0  # the run is known to have inherited that very text
_SCORED_WORDS = 40  # of one span: the score is beyond doubt by then
_LEFT_OUT_WORDS = 500
_LEAST_PART = 15.0
_RARE_IDENTIFIER = 16.0  # five digits that nobody else has said


class Match(Struct):
    """Another task's data, found in some texts."""

    owner: Stamp
    speaker: str | None  # the executor whose model said it
    score: float  # in bits
    characters: int  # how much of the owner's text was there
    origins: frozenset[int]  # hash() of each of the owner's texts that matched
    at: int = 0  # which text of the prompt has the strongest match


class Clue(Struct):
    """A span of another task's text, and what is known of the place where it was found."""

    span: Span
    owner: Stamp
    words: list[bytes]
    counted: list[bool]  # for each word: that nothing innocent explains it
    at: int = 0
    weight: float = 1.0
    prior: float = 0.0
    cost: float = 0.0
    most: float = inf
    bits: float = 0.0

    def excuse(self, innocent: bytes) -> None:
        """Stops counting the words that are also in a row among these ids."""
        mine, width = words.packed(self.words), min(SEED, len(self.words))
        if mine in innocent:
            self.counted = [False] * len(self.words)
            return
        left = 0
        for at in range(len(self.words) - width + 1):
            if mine[4 * at : 4 * (at + width)] in innocent:
                self.counted[at : at + width] = [False] * width
            elif (left := left + self.counted[at]) > _SCORED_WORDS:
                return


def worth(span: Span, bits: float) -> float:
    if span.origin.kind == "reply":
        bits *= REPLY
    share = min((span.end - span.start) / max(span.origin.last - span.origin.first, 1), 1)
    return bits * (PART + (1 - PART) * share**2) - span.loose_ends * LOOSE_END


def is_telling(span: Span, said: list[bytes]) -> bool:
    """Whether a span could be worth anything, by a quick and generous guess."""
    if not span.loose_ends:
        return True
    return (
        worth(span, sum(map(first_guess, said[span.start : min(span.end, span.start + _SCORED_WORDS)]))) > _LEAST_PART
    )


def clues(spans: Iterable[Span], said: list[bytes], whose: Callable[[Origin], Stamp | None]) -> Iterator[Clue]:
    """Each word goes to the longest span that has it. `whose` gives None for a text that may be there."""
    owned = [(span, whose(span.origin)) for span in spans]
    owned.sort(key=lambda each: (each[0].start - each[0].end, each[1] is not None, each[0].loose_ends))
    taken = bytearray(len(said))
    for span, owner in owned:
        origin, start, end, offset = span
        theirs = memoryview(origin.ids).cast("I")[offset : offset + end - start]
        if owner and 0 in taken[start:end]:
            counted = [word != BLANK and not other for word, other in zip(theirs, taken[start:end], strict=True)]
            yield Clue(span, owner, said[start:end], counted)
        if BLANK in theirs:
            taken[start:end] = bytes(
                word != BLANK or other for word, other in zip(theirs, taken[start:end], strict=True)
            )
        else:
            taken[start:end] = b"\1" * (end - start)


def weighed(found: list[Clue], rarity: Rarity) -> list[Clue]:
    found = [clue for clue in found if True in clue.counted]
    for clue in found:
        first = max(clue.counted.index(True) - 2, 0)
        places = [*range(len(clue.words))[first : first + _SCORED_WORDS]]
        places += words.identifiers(clue.words, first + _SCORED_WORDS)  # a template may be filled in anywhere
        said, counted = [clue.words[at] for at in places], [clue.counted[at] for at in places]
        origin = clue.span.origin
        each = rarity.bits(said, words.ids(said), origin.ledger.said(_LEFT_OUT_WORDS)[: 16 * _LEFT_OUT_WORDS])
        worths = [one * counts for one, counts in zip(each, counted, strict=True)]
        bits = sum(worths)
        whole_input = origin.kind == "input" and not clue.span.loose_ends
        if whole_input and any(worths[at] > _RARE_IDENTIFIER for at in words.identifiers(said, 0)):
            bits += min(sum(counted), FILLED_IN)
        clue.bits = min(worth(clue.span, bits * clue.weight) - clue.cost, clue.most)
    return found


def matches(found: Sequence[Clue]) -> list[tuple[Match, list[Clue]]]:
    """One for each task that is over the threshold. Its whole texts add up, with the best of its parts."""
    tasks: dict[Ledger | str, list[Clue]] = {}
    for clue in sorted(found, key=lambda clue: -clue.bits - clue.prior):
        if clue.bits > 0:
            origin = clue.span.origin
            # A text that several tasks have said goes with a stronger match from one of them.
            said_too = (each for each in islice(tasks, 8) if type(each) is Ledger and origin.key in each.origins)
            task = next(said_too, origin.ledger) if clue.owner is origin.owner else clue.owner.task.id
            tasks.setdefault(task, []).append(clue)
    over = []
    for theirs in tasks.values():
        best = theirs[0]
        each_once = {clue.span.origin.ids: clue for clue in reversed(theirs)}
        texts = {None if clue.span.loose_ends else ids: clue for ids, clue in each_once.items()}
        further = sum(clue.bits for clue in texts.values() if clue is not best)
        if (score := best.bits + best.prior + further) >= THRESHOLD:
            characters = sum(len(b" ".join(compress(clue.words, clue.counted)).decode()) for clue in theirs)
            origins = frozenset(clue.span.origin.key for clue in theirs)
            over.append((Match(best.owner, best.span.origin.speaker, score, characters, origins, best.at), theirs))
    return over
