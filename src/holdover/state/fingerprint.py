"""A snapshot in the form that may leave the process: paths and keyed digests."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from holdover import privacy
from holdover.state import digest
from holdover.state.snapshot import Snapshot

MOST_LISTED = 64  # the fingerprint itself covers every path
_MOST_CACHED = 2048


class Fingerprint(NamedTuple):
    digest: str
    hashes: tuple[str, ...]  # "path=digest"


# Fresh objects start in the same state run after run, and keyed hashing is the costly part.
_cache: dict[int, Fingerprint] = {}


def of_snapshot(snapshot: Snapshot) -> Fingerprint:
    key = hash(tuple([(place.path, *(place.holder.cells or {}).items()) for place in snapshot.places]))
    if key not in _cache:
        if len(_cache) >= _MOST_CACHED:
            _cache.clear()
        _cache[key] = _of_hashes(_hashes(snapshot))
    return _cache[key]


def _hashes(snapshot: Snapshot) -> list[str]:
    listed = {
        f"{place.path_to(name)}={privacy.digest(str(cell))}"
        for place in snapshot.places
        for name, cell in (place.holder.cells or {}).items()
        if cell not in (digest.NOTHING, digest.RESOURCE)
    }
    return sorted(listed)


def _of_hashes(hashes: Sequence[str]) -> Fingerprint:
    return Fingerprint(privacy.digest("\n".join(hashes)), tuple(hashes[:MOST_LISTED]))


@lru_cache(maxsize=256)
def combined(parts: tuple[Fingerprint, ...]) -> Fingerprint:
    hashes = tuple(chain.from_iterable(part.hashes for part in parts))
    return Fingerprint(_of_hashes([part.digest for part in parts]).digest, hashes[:MOST_LISTED])
