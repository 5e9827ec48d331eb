"""Everything that is remembered about text, each part of it bounded."""

from array import array
from collections.abc import Callable
from itertools import islice

from holdover.owners import Stamp, Task
from holdover.recent import Recent
from holdover.text import words
from holdover.text.origins import BLANK, Kind, Ledger, Origin, Scan, Shelf, Span, seeds_of
from holdover.text.public import Documents, Lines, Sources
from holdover.text.rarity import COUNTED_WORDS, Rarity
from holdover.text.score import is_telling

SAID_BYTES, CLAIMED_BYTES, LEDGER_BYTES = 11 << 20, 2 << 20, 2 << 20
_TELLING_MESSAGE, _TELLING_CLAIM = 14, 20  # bits; a record has many short fields that say nothing
_LEDGER_BYTES, _MOST_OTHERS, _MOST_STOCK_PHRASES = 600, 4, 16
_WORTH_KEEPING = 2_000  # characters


class Tables:
    def __init__(self, *, unlimited: bool) -> None:
        self.unlimited = unlimited
        self.said, self.claimed = Shelf(SAID_BYTES), Shelf(CLAIMED_BYTES)
        self.claims = 0  # how many different texts have been claimed
        self.rarity = Rarity()
        self.public, self.sources, self.documents = Lines(), Sources(), Documents()
        self.share: Callable[[Origin, list[bytes], bool], None] | None = None  # tells other processes of each text
        # A document is often searched in state and then in a prompt. It is dropped at any filing or run's end.
        self.latest: tuple[str, Scan, list[Span]] | None = None
        self._ledgers: Recent[tuple[str | None, ...], Ledger] = Recent(LEDGER_BYTES)
        self.leaves_past = False  # a shared store is answering, and will search histories

    def allowance(self) -> words.Allowance:
        return words.Allowance(unlimited=self.unlimited)

    def scan(self, text: str) -> tuple[Scan, list[Span]]:
        """The words of a text, and the spans among them that could be worth something."""
        if self.latest and self.latest[0] == text:
            return self.latest[1:]
        scan = Scan(words.split(text, None), thorough=self.unlimited)
        spans = [*self.said.spans(scan), *self.claimed.spans(scan)] if self.claims else self.said.spans(scan)
        telling = [span for span in spans if is_telling(span, scan.words)]
        if len(text) > _WORTH_KEEPING:
            self.latest = text, scan, telling
        return scan, telling

    def has_seed(self, said: list[bytes]) -> bool:
        scan = Scan(said)
        return any(self.said.spans(scan)) or any(self.claimed.spans(scan))

    def ledger(self, task: Task, name: str) -> Ledger:
        """The ledger that is kept under this name for the task's tenant and user, or a new one."""
        kept = self._ledgers.get((task.tenant, task.user, name))
        return kept if kept and (not name or task.includes(kept.task)) else Ledger(task)

    def claimed_for(self, task: Task) -> list[Ledger]:
        kept = (self._ledgers.get((task.tenant, user, "")) for user in {None, task.user})
        return [each for each in kept if each]

    def keep(self, ledger: Ledger, name: str) -> None:
        """Keeps a ledger for its task's next run. Claims are kept under the empty name."""
        link, size = (ledger.task.tenant, ledger.task.user, name), _LEDGER_BYTES + len(ledger.cleared)
        for oldest in self._ledgers.put(link, ledger, size):
            oldest.cleared = b""

    def bring(
        self,
        key: int,
        said: list[bytes],
        ids: "array[int]",
        kind: Kind,
        owner: Stamp,
        ledger: Ledger,
        *,
        speaker: str | None = None,
        pasteable: bool = True,
    ) -> Origin:
        """Files a text as its owner's. One that is not `pasteable` is found only as the very same text."""
        self.latest = None
        shelf = self.claimed if kind == "claim" else self.said
        origin = Origin(key, ids.tobytes(), kind, owner, ledger, speaker, last=len(ids))
        if kind == "reply" and BLANK in ids:
            first = origin.first = len(ids) - (len(origin.ids.lstrip(b"\0")) + 3) // 4
            origin.last = (len(origin.ids.rstrip(b"\0")) + 3) // 4
            origin.seeds = seeds_of(said[first:], ids[first:])
        elif pasteable:
            origin.seeds = seeds_of(said, least=_TELLING_CLAIM if kind == "claim" else _TELLING_MESSAGE)
        twin = shelf.whole.get(key)
        origin.echoed_by = twin.echoed_by if twin else None
        if twin and twin.ledger is ledger:
            origin.others = twin.others
        elif twin:
            origin.others = (twin.owner, *twin.others[: _MOST_OTHERS - 1])
        elif kind == "claim":
            self.claims += 1
            self.public.settled.clear()
        if pasteable and not (twin and _is_retry(twin, origin)):
            self.rarity.count(ids)
            for at in words.identifiers(said, COUNTED_WORDS) if len(said) > COUNTED_WORDS else ():
                self.rarity.count(ids[at : at + 1])
        if kind == "reply" and len(said) > COUNTED_WORDS:  # a model's stock phrases come anywhere in a long reply
            for span in islice(shelf.spans(Scan(said[COUNTED_WORDS:])), _MOST_STOCK_PHRASES):
                if span.origin.ledger is not ledger:
                    self.rarity.count(ids[COUNTED_WORDS + span.start : COUNTED_WORDS + span.end])
        shelf.add(origin)
        if self.share:
            self.share(origin, said, pasteable)
        return origin


def _is_retry(earlier: Origin, origin: Origin) -> bool:
    """Whether the same text may come from the same person again, which does not make it any more common."""
    task, other = origin.owner.task, earlier.owner.task
    if earlier.ledger is origin.ledger or task.same_user(other):
        return True
    return not task.crosses(other) and len(origin.others) < _MOST_OTHERS
