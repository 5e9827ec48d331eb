"""What is kept in the store: keyed digests, and entries that are sealed with the same key."""

from collections.abc import Iterable
from hashlib import blake2b, shake_128
from hmac import compare_digest
from os.path import basename
from typing import Literal

from msgspec import Struct, msgpack

from holdover import privacy
from holdover.owners import Site, Stamp, Task
from holdover.store.server import ENTRY, FOLLOWED, KEY_BYTES, NAME_BYTES
from holdover.text.origins import Kind

_TAG_BYTES = 12
_MASK = privacy.secret("masks of entries")
_tagged = blake2b(key=privacy.secret("tags of entries"), digest_size=_TAG_BYTES)


class Keys:
    """One family of keys. The same bytes give unrelated keys in two families."""

    def __init__(self, family: str) -> None:
        self._copy = blake2b(key=privacy.secret(family), digest_size=KEY_BYTES).copy

    def of(self, data: bytes) -> bytes:
        hasher = self._copy()
        hasher.update(data)
        return hasher.digest()

    def of_text(self, text: str) -> bytes:
        return self.of(text.encode(errors="surrogatepass"))


SEEDS, WHOLES, LINES = Keys("seeds"), Keys("whole texts"), Keys("public lines")
LEDGERS, SESSIONS, TURNS, SERVICE_IDS = Keys("ledgers"), Keys("sessions"), Keys("turns"), Keys("service ids")


class Entry(Struct, array_like=True, omit_defaults=True, gc=False):
    """One text, turn or service id, and whose it is. Its name is the key of what it is, and then of its ledger."""

    kind: Kind | Literal["turn", "issued", "chosen"]
    time: float  # by the store's clock
    run: str
    task: str
    names: tuple[str | None, str | None, str | None]  # digests of the tenant, the user and the conversation
    session: str | None
    site: Site | None
    speaker: str | None = None
    ids: bytes = b""  # of its words
    first: int = 0
    last: int = 0  # for a service id, the tokens that the service holds
    echoed_by: bytes | None = None
    within: str | None = None
    principal: str | None = None
    unverified: tuple[str, ...] = ()
    tenant_assumed: bool = False
    loose: bool = False
    label: str | None = None


_encode, _decode = msgpack.Encoder().encode, msgpack.Decoder(Entry).decode


def sealed(entry: Entry) -> bytes:
    """A keyed digest of the entry, and then the entry under a mask that is made from that digest and the key."""
    plain = _encode(entry)
    tag = _tag(plain)
    return ENTRY + tag + _masked(plain, tag)


def opened(value: bytes) -> Entry:
    """Raises ValueError if it was not sealed with this key."""
    tag = value[1 : 1 + _TAG_BYTES]
    plain = _masked(value[1 + _TAG_BYTES :], tag)
    if not compare_digest(tag, _tag(plain)):
        raise ValueError("damaged entry")
    return _decode(plain)


def _tag(plain: bytes) -> bytes:
    hasher = _tagged.copy()
    hasher.update(plain)
    return hasher.digest()


def _masked(data: bytes, tag: bytes) -> bytes:
    mask = shake_128(_MASK + tag).digest(len(data))
    return (int.from_bytes(data) ^ int.from_bytes(mask)).to_bytes(len(data))


def names_in(value: bytes) -> list[bytes]:
    """The entries that a pointer or a list names, oldest first."""
    return [value[at : at + NAME_BYTES] for at in range(1, len(value), NAME_BYTES)]


def latest_names(value: bytes) -> list[bytes]:
    return names_in(value[-FOLLOWED * NAME_BYTES - 1 :])


class Naming:
    """Owners as the store has them: with digests for names, also where this process shows names as they are."""

    def __init__(self, *, plain: bool) -> None:
        self._plain = plain

    def names(self, task: Task) -> tuple[str | None, str | None, str | None]:
        names = task.tenant, task.user, task.conversation
        if not self._plain:
            return names
        tenant, user, conversation = (name and privacy.digest(name) for name in names)
        return tenant, user, conversation

    def ledger(self, task: Task) -> bytes:
        """The key of the list of a task's texts, which is the same for all its turns."""
        tenant, user, conversation = self.names(task)
        link = (conversation if task.shares("conversation", task) else None) or task.session or task.id
        return LEDGERS.of_text(f"{tenant} {user} {task.principal} {link} {'conversation' in task.unverified}")

    def owner(self, task: Task, *, whole_tenant: bool = False) -> bytes:
        """The key of the list of what was claimed for a task's tenant and user."""
        tenant, user, _ = self.names(task)
        return LEDGERS.of_text(f"{tenant} {None if whole_tenant else user}")

    def claims(self, task: Task) -> Iterable[bytes]:
        if task.tenant or task.user:
            yield self.owner(task)
        if task.tenant and task.user:
            yield self.owner(task, whole_tenant=True)

    def recent(self, task: Task) -> list[bytes]:
        """The key of the list of what a task's tenant and user have said lately, if it names either."""
        return [LEDGERS.of(self.owner(task))] if task.tenant or task.user else []

    def entry(self, kind: Kind | Literal["turn", "issued", "chosen"], owner: Stamp, time: float) -> Entry:
        task, site = owner.task, owner.site and (basename(owner.site[0]), owner.site[1])
        return Entry(
            kind, time, owner.run, task.id, self.names(task), task.session, site,
            within=task.within, principal=task.principal, unverified=task.unverified,
            tenant_assumed=task.tenant_assumed, loose=task.loose, label=owner.label,
        )  # fmt: skip

    def stamp(self, entry: Entry, reader: Task, ahead: float) -> Stamp:
        """Its owner. A name that is also the reader's is given as the reader has it."""
        pairs = zip(entry.names, self.names(reader), (reader.tenant, reader.user, reader.conversation), strict=True)
        tenant, user, conversation = (shown if name == digest else name for name, digest, shown in pairs)
        task = Task(
            entry.task, tenant, user, conversation, entry.session, entry.within, entry.unverified,
            tenant_assumed=entry.tenant_assumed, principal=entry.principal, loose=entry.loose,
        )  # fmt: skip
        return Stamp(entry.run, task, entry.time - ahead, site=entry.site, label=entry.label)
