"""What is kept in the store: keyed digests, and entries that are sealed with the same key."""

from hashlib import blake2b, shake_128
from hmac import compare_digest
from typing import Literal

from msgspec import Struct, msgpack

from holdover import privacy
from holdover.owners import Site
from holdover.store.server import ENTRY, FOLLOWED, KEY_BYTES, NAME_BYTES
from holdover.text.origins import Kind

EntryKind = Kind | Literal["turn", "issued", "chosen"]

_TAG_BYTES = 12
_MASK = privacy.secret("masks of entries")


class Keys:
    """One family of keys. The same bytes give unrelated keys in two families."""

    def __init__(self, family: str, size: int = KEY_BYTES) -> None:
        self._copy = blake2b(key=privacy.secret(family), digest_size=size).copy

    def of(self, data: bytes) -> bytes:
        hasher = self._copy()
        hasher.update(data)
        return hasher.digest()

    def of_text(self, text: str) -> bytes:
        return self.of(text.encode(errors="surrogatepass"))


SEEDS, WHOLES, LINES = Keys("seeds"), Keys("whole texts"), Keys("public lines")
LEDGERS, SESSIONS, TURNS, SERVICE_IDS = Keys("ledgers"), Keys("sessions"), Keys("turns"), Keys("service ids")
_TAGS = Keys("tags of entries", _TAG_BYTES)


class Entry(Struct, array_like=True, omit_defaults=True, gc=False):
    """One text, turn or service id, and whose it is. Its name is the key of what it is, and then of its ledger."""

    kind: EntryKind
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
    tag = _TAGS.of(plain)
    return ENTRY + tag + _masked(plain, tag)


def opened(value: bytes) -> Entry:
    """Raises ValueError if it was not sealed with this key."""
    tag = value[1 : 1 + _TAG_BYTES]
    plain = _masked(value[1 + _TAG_BYTES :], tag)
    if not compare_digest(tag, _TAGS.of(plain)):
        raise ValueError("damaged entry")
    return _decode(plain)


def _masked(data: bytes, tag: bytes) -> bytes:
    mask = shake_128(_MASK + tag).digest(len(data))
    return (int.from_bytes(data) ^ int.from_bytes(mask)).to_bytes(len(data))


def names_in(value: bytes) -> list[bytes]:
    """The entries that a pointer or a list names, oldest first."""
    return [value[at : at + NAME_BYTES] for at in range(1, len(value), NAME_BYTES)]


def latest_names(value: bytes) -> list[bytes]:
    return names_in(value[-FOLLOWED * NAME_BYTES - 1 :])
