"""The text that goes into and out of one run."""

import re
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import compress, count, filterfalse
from struct import pack

from msgspec.structs import replace

from holdover.owners import Stamp
from holdover.prompts import Piece, Prompt, Reply
from holdover.text import words
from holdover.text.origins import BLANK, Origin
from holdover.text.own import Own
from holdover.text.page import CALLER, Shown, content, sentences
from holdover.text.rarity import COUNTED_WORDS
from holdover.text.score import Clue, Match
from holdover.text.search import Literals, Search, Searched
from holdover.text.stream import Stream, openings
from holdover.text.tables import Tables

_OUTPUT = Piece(CALLER)
_JSON_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"?(\s*:)?')
_MOST_STRUCTURED = 8_000  # characters
_MANY_MESSAGES, _MOST_LEAKED_SEEDS, _QUOTED_WORDS = 64, 20_000, 500


class Reader:
    def __init__(self, tables: Tables, stamp: Stamp, parent: "Reader | None") -> None:
        self.cut = False  # some of its text was not read in full
        self.searched: Searched | None = None  # the latest search, until the shared store takes it
        self._tables, self._stamp = tables, stamp
        task = stamp.task
        self._name = task.conversation or task.session or task.id
        self._own: Own = parent._own if parent else Own(stamp, tables.ledger(task, self._name))
        self._nested = parent is not None
        self._stream: Stream | None = None
        self._documents: tuple[set[int], list[int]] = set(), []  # as the latest search scanned them
        if not parent:
            tables.keep(self._own.ledger, self._name)

    def received(self, texts: Iterable[str], *, indexed: bool = True) -> None:
        """Takes the run's input. What is not `indexed` is no leak to this run, but may be the program's."""
        tables, own, allowance = self._tables, self._own, self._tables.allowance()
        given = list(texts)
        brought: list[Origin] = []
        for text in reversed(given):
            key = hash(text)
            known = tables.said.whole.get(key)
            if known and text is not given[-1] and len(given) > 2:  # a transcript that is sent again is not said again
                own.add(key, known.ids)
                continue
            said = words.split(allowance.take(text, words.FILING_FEE), None)
            ids = words.ids(said)
            own.add(key, ids.tobytes())
            if indexed and said:
                if not brought:
                    own.asked = set(map(hash, words.seeds(said[:_QUOTED_WORDS])))
                brought.append(tables.bring(key, said, ids, "input", self._stamp, own.ledger))
        if brought:
            own.brought = brought[:_MANY_MESSAGES]
        self.cut |= allowance.cut

    def prompt(
        self,
        prompt: Prompt,
        literals: Literals,
        held: Collection[int],
        owned: Callable[[Piece], bool | None] | None = None,
        *,
        nearby: Literals = tuple,
    ) -> list[Match]:
        """The other tasks whose data is in a prompt.

        `literals` gives the constants of the functions that make it: handlers, providers, middleware and tools.
        `nearby` gives all those of the modules that built and started the run. Scripts keep their users' words and
        their models' replies there, so these excuse only the part of an input that quotes one of them.
        `held` has hash() of each text that the run has inherited. `owned` is True for a private source and False for
        a public one.
        """
        own = self._own
        mine, earlier, settled = own.texts, own.ledger.origins, self._tables.public.settled
        shown, references, results = [], set(), set()
        same, unchecked = self._unchecked(prompt)
        for at in unchecked:
            key, piece = prompt.keys[at], prompt.piece(at)
            private = owned(piece) if owned else None
            if piece.is_reference:
                references.add(key)
                if private is False or (key in earlier if piece.form == "result" else key in settled and not private):
                    continue
                if piece.form == "result" and hash(piece.call_id) in mine:
                    own.add(key)
                    results.add(at)
            elif private is False or key in mine or key in earlier:
                continue
            shown.append(Shown(at, prompt.texts[at], piece, bool(private)))
        found = self._search(shown, literals, nearby, held) if shown else []
        for each in shown:
            if not (each.leaked or each.is_past) and (each.private or each.at in results):
                self._fetched(each.text, each.piece, pasteable=each.private)
        if not found:
            references.update(hash(each.text) for each in shown if each.cut)
            rest = array("q", list(filterfalse(references.__contains__, prompt.keys[same:])))
            own.ledger.cleared = own.ledger.cleared[: 8 * same] + rest.tobytes()
        return found

    def _unchecked(self, prompt: Prompt) -> tuple[int, Iterable[int]]:
        """How many texts open the prompt as they did the task's last, and where the new texts and documents are."""
        keys, cleared = prompt.keys, self._own.ledger.cleared
        same = len(cleared) // 8
        if 0 <= len(keys) - same <= _MANY_MESSAGES and (not same or pack(f"{same}q", *keys[:same]) == cleared):
            return same, range(same, len(keys))
        new = set(keys).difference(memoryview(cleared).cast("q"))
        if len(new) > _MANY_MESSAGES:
            new.difference_update(self._own.texts)
        return 0, compress(count(), map(new.__contains__, keys))

    def _search(
        self,
        shown: list[Shown],
        literals: Literals,
        nearby: Literals,
        held: Collection[int] = (),
        *,
        publish: bool = True,
    ) -> list[Match]:
        left = shown if held or not self._tables.leaves_past else self._not_left_to_store(shown)
        if not left:
            self.searched = self.as_searched(shown, [], publish=publish)
            return []
        search = Search(self._tables, self._own, left, held)
        found = search.matches(literals, nearby)
        if publish:
            search.page.publish(search.striking)
        if self._tables.share:
            self.searched = self.as_searched(shown, search.leaked, publish=publish)
        self.cut |= search.page.cut
        self._documents = search.page.documents() or self._documents
        for clue in search.leaked:
            if len(self._own.leaked) < _MOST_LEAKED_SEEDS:
                self._own.leaked.update(map(hash, words.seeds(clue.words)))
        return found

    def _not_left_to_store(self, shown: list[Shown]) -> list[Shown]:
        """Most of a history that this process has not seen is the task's own, which the store can tell at a glance."""
        known = self._tables.said.whole
        if self._stamp.task.enforced or sentences([each.text for each in shown if hash(each.text) in known]):
            return shown
        return [each for each in shown if not each.is_past]

    def as_searched(self, shown: list[Shown], leaked: list[Clue], *, publish: bool) -> Searched:
        return Searched(shown, leaked, self._own, self._own.said(self._tables.claimed_for(self._stamp.task)), publish)

    def _fetched(self, text: str, piece: Piece, *, pasteable: bool) -> None:
        """A public tool's result is the task's only as a message, which its call's id makes unlike any other."""
        said = words.split(content(text, piece), words.MOST_CHARACTERS if pasteable else 8 * COUNTED_WORDS)
        if said:
            ledger = self._own.ledger
            self._tables.bring(hash(text), said, words.ids(said), "fetched", self._stamp, ledger, pasteable=pasteable)

    def replied(self, reply: Reply, prompt: Prompt | None, speaker: str, *, public: bool = False) -> None:
        """Takes a model's reply, but for its quotations: a document stays public, an input or a leak its owner's."""
        tables, own, allowance = self._tables, self._own, self._tables.allowance()
        for text, piece in _with_values(reply):
            key = hash(text)
            if piece.call_id:
                own.add(hash(piece.call_id))
            said = words.split(allowance.take(content(text, piece)), None) if piece.form != "other" else []
            ids = words.ids(said)
            seeds = list(map(hash, words.seeds(said)))
            _blank(ids, seeds, own.leaked)
            own.add(key, ids.tobytes())
            own.finish(text)
            if public:
                tables.public.add(list(map(hash, words.lines(text))))
            elif said:
                _blank(ids, seeds, self._quoted(set(seeds), prompt) if prompt and seeds else set())
                _blank(ids, seeds, own.asked)
                tables.bring(key, said, ids, "reply", self._stamp, own.ledger, speaker=speaker)
        self.cut |= allowance.cut

    def _quoted(self, seeds: set[int], prompt: Prompt) -> set[int]:
        """Which of a reply's seeds were in the instructions, documents and results of its prompt."""
        (scanned, theirs), allowance = self._documents, self._tables.allowance()
        found = seeds.intersection(theirs)
        for at in self._unchecked(prompt)[1]:
            if prompt.keys[at] not in scanned and prompt.piece(at).is_reference:
                found |= seeds & self._tables.documents.seeds(prompt.texts[at], allowance)
        return found

    def streamed(self, text: str) -> None:
        """Takes a piece of a reply whose stream may never end."""
        self._own.add_piece(text)

    def output(
        self,
        texts: Sequence[str],
        literals: Literals,
        *,
        partial: bool = False,
        nearby: Literals = tuple,
        publish: bool = True,
    ) -> list[Match]:
        """The other tasks whose data is in what the run hands over. A `partial` output is a piece of a stream."""
        whole = True
        if partial:
            stream = self._stream = self._stream or Stream(self._tables)
            piece = "".join(texts)
            if (own := self._own.just_said(piece)) and stream.add_own(piece):
                return []
            due = stream.add(piece, self._own.whose, own=own)
            texts = [stream.take(ended=False) if (whole := stream.is_full) else due]
        elif self._stream:
            texts, self._stream = [self._stream.take(ended=True), *texts], None
        mine, earlier = self._own.texts, self._own.ledger.origins
        new = (text for text in texts if text and hash(text) not in mine and hash(text) not in earlier)
        shown = [Shown(at, text, _OUTPUT) for at, text in enumerate(new)]
        if not shown:
            return []
        # An unfinished line is not yet anything, and an unfinished reply is not yet in the index.
        publish = publish and whole and not self._own.is_streaming
        found = self._search(shown, literals, nearby, publish=publish)
        for each in shown:
            if publish and not each.matched:
                self._tables.public.add(openings(each.text, ended=not partial))
        return [replace(match, at=0) for match in found]

    def close(self) -> None:
        if not self._nested:
            self._tables.keep(self._own.ledger, self._name)
        self._stream, self._documents, self._tables.latest = None, (set(), []), None


def _with_values(reply: Reply) -> Iterator[tuple[str, Piece]]:
    """A structured reply counts a second time without its keys, as a program that stores its values shows them."""
    for text, piece in zip(reply.texts, reply.pieces, strict=True):
        yield text, piece
        if piece.form == "text" and text.startswith(("{", "[", "```json")):
            values = [value for value, colon in _JSON_STRING.findall(text, 0, _MOST_STRUCTURED) if not colon]
            if len(values) > 1:
                yield "\n".join(values), piece


def _blank(ids: "array[int]", seeds: list[int], quoted: set[int]) -> None:
    if not quoted.isdisjoint(seeds):
        for at in compress(count(), map(quoted.__contains__, seeds)):
            ids[at : at + words.SEED] = array("I", [BLANK] * words.SEED)
