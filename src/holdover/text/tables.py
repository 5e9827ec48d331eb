"""Everything that is remembered about text, each part of it bounded."""

from array import array
from collections import OrderedDict

from holdover.owners import Stamp, Task
from holdover.text import words
from holdover.text.origins import BLANK, Kind, Ledger, Origin, Shelf, seeds_of
from holdover.text.public import Documents, Lines, Sources
from holdover.text.rarity import Rarity

SAID_BYTES, CLAIMED_BYTES, LEDGER_BYTES = 20 << 20, 4 << 20, 3 << 20
_LEDGER_BYTES, _MOST_OTHERS = 600, 4


class Tables:
    def __init__(self, *, unlimited: bool) -> None:
        self.unlimited = unlimited
        self.said, self.claimed = Shelf(SAID_BYTES), Shelf(CLAIMED_BYTES)
        self.claims = 0  # how many different texts have been claimed
        self.rarity = Rarity()
        self.public, self.sources, self.documents = Lines(), Sources(), Documents()
        self._ledgers: OrderedDict[tuple[str | None, ...], tuple[Ledger, int]] = OrderedDict()
        self._ledger_bytes = 0

    def allowance(self) -> words.Allowance:
        return words.Allowance(unlimited=self.unlimited)

    def ledger(self, task: Task, name: str | None) -> Ledger:
        """The ledger that is kept under this name for the task's tenant and user, or a new one."""
        kept = self._ledgers.get((task.tenant, task.user, name)) if name is not None else None
        return kept[0] if kept and (not name or task.includes(kept[0].task)) else Ledger(task)

    def keep(self, ledger: Ledger, name: str) -> None:
        """Keeps a ledger for its task's next run. Claims are kept under the empty name."""
        link, size = (ledger.task.tenant, ledger.task.user, name), _LEDGER_BYTES + len(ledger.cleared)
        self._ledger_bytes += size - self._ledgers.pop(link, (None, 0))[1]
        self._ledgers[link] = ledger, size
        while self._ledger_bytes > LEDGER_BYTES:
            _, (oldest, size) = self._ledgers.popitem(last=False)
            oldest.cleared = b""
            self._ledger_bytes -= size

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
        shelf = self.claimed if kind == "claim" else self.said
        seeds = seeds_of(said, ids if kind == "reply" and BLANK in ids else ()) if pasteable else ()
        origin = Origin(key, ids.tobytes(), kind, owner, ledger, speaker, seeds)
        twin = shelf.whole.get(key)
        origin.echoed_by = twin.echoed_by if twin else None
        if twin and twin.ledger is ledger:
            origin.others = twin.others
        elif twin:
            origin.others = (twin.owner, *twin.others[: _MOST_OTHERS - 1])
        elif kind == "claim":
            self.claims += 1
        if pasteable and not (twin and (twin.ledger is ledger or owner.task.same_user(twin.owner.task))):
            self.rarity.count(ids)
        shelf.add(origin)
        return origin
