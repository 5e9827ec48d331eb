"""Whose data went to whom, summed up from the findings in which data flowed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from holdover import privacy
from holdover.contract.recent import Seen
from holdover.outputs.coverage import Coverage
from holdover.outputs.words import counted
from holdover.records import Finding, Kind, Record, Side


class Party(NamedTuple):
    name: str  # the tenant and the user; where neither is known, the conversation or the task
    tenant: str = ""
    user: str = ""


class Route(NamedTuple):
    blocked: bool  # first, so that sorting keeps what was stopped apart
    owner: Party
    recipient: Party
    kind: Kind
    workflow: str
    path: str


@dataclass(slots=True)
class Total:
    first: float
    last: float
    runs: int = 0
    tokens: int = 0


class Exposure:
    """It has a row for each route, however many there are: a breach notice must leave nobody out."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.coverage = Coverage()
        self.routes: dict[Route, Total] = {}
        self._names = {privacy.digest(name): name for name in names}
        self._known = set(self._names.values())
        self._parties: dict[Party, Party] = {}
        self._counted = Seen()  # each route's runs, and the owner's tasks in each
        self._keys: set[str] = set()
        self._older = self._in_state = 0

    def add(self, record: Record) -> None:
        self.coverage.add(record)
        self._keys.add(record.key)
        if not isinstance(record, Finding) or record.severity == "note":
            return
        if record.evidence == "flowed":
            self._flowed(record)
        elif record.kind == "carried-state":
            self._in_state += 1

    def _flowed(self, finding: Finding) -> None:
        self._older += finding.v == 1
        recipient = self._party(finding.inherited)
        for side in (finding.written, *finding.also_written):
            owner = self._party(side) if side else Party("unknown")
            if owner.user and owner == recipient:  # memory at work, beside someone else's data
                continue
            route = Route(finding.blocked, owner, recipient, finding.kind, finding.workflow, finding.path)
            total = self.routes.setdefault(route, Total(finding.time, finding.time))
            total.first, total.last = min(total.first, finding.time), max(total.last, finding.time)
            run = hash((route, finding.inherited.run))
            total.runs += self._counted.is_new(run)
            # A run's finding is made again when it meets a further owner, and names the earlier ones too.
            if side and self._counted.is_new(hash((run, side.run))):
                total.tokens += side.tokens

    def _party(self, side: Side) -> Party:
        tenant, user = self._name(side.tenant), self._name(side.user)
        if tenant or user:
            party = Party(f"{tenant} / {user}" if tenant and user else tenant or user, tenant, user)
        elif side.conversation:
            party = Party(f"conversation {self._name(side.conversation)}")
        else:
            party = Party(f"task {side.task}" if side.run else "one of several tasks")
        return self._parties.setdefault(party, party)

    def _name(self, recorded: str | None) -> str:
        return self._names.get(recorded, recorded) if recorded else ""

    def caveats(self) -> Iterator[str]:
        """What whoever writes a notice from the rows has to know of them."""
        shown = {name for party in self._parties for name in (party.tenant, party.user) if name}
        unnamed = len(shown - self._known)
        keys = self._keys - {""}
        if len(keys) > 1 and unnamed:
            yield (
                f"the journals were written under {len(keys):,} different keys, so one owner may have several digests; "
                "give every process the same HOLDOVER_KEY"
            )
        if self._names and unnamed:
            other_key = "; HOLDOVER_KEY is not the key of every record" if keys - {privacy.KEY_ID} else ""
            yield f"tenants and users that match no line of the names file: {unnamed:,}{other_key}"
        if self._older:
            yield f"{counted(self._older, 'finding')} of format 1 recorded one owner only; there may have been others"
        if self._in_state:
            yield f"not listed: {counted(self._in_state, 'finding')} of carried state, which `holdover report` shows"
