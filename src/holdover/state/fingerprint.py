"""A snapshot in the form that may leave the process: paths and keyed digests."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

from msgspec.structs import replace

from holdover import privacy
from holdover.state import digest
from holdover.state.snapshots import Branch, Place, Snapshot

MOST_LISTED = 64  # the fingerprint itself covers every path
_MOST_CACHED = 4096


class Fingerprint(NamedTuple):
    digest: str
    hashes: tuple[str, ...]  # "path=digest"


# Fresh objects start in the same state run after run, and keyed hashing is the costly part.
_of_states: dict[int, Fingerprint] = {}
_of_fields: dict[int, str] = {}


def of_snapshot(snapshot: Snapshot) -> Fingerprint:
    key = 0
    for place in snapshot.places:
        key = hash((key, place.path, *(place.node.digests or {}).items()))
    for branch, path in snapshot.folded:
        key = hash((key, path, branch.key))
    found = _of_states.get(key)
    if found is None:
        if len(_of_states) + len(_of_fields) >= _MOST_CACHED:
            _of_states.clear()
            _of_fields.clear()
        hashes = _hashes(snapshot)
        found = _of_states[key] = Fingerprint(privacy.digest("\n".join(hashes)), tuple(hashes[:MOST_LISTED]))
    return found


def _hashes(snapshot: Snapshot) -> list[str]:
    listed = set()
    for place in chain(snapshot.places, _unfolded(snapshot.folded, "")):
        for name, field in (place.node.digests or {}).items():
            if field != digest.NOTHING and field != digest.RESOURCE and name not in place.node.links:
                key = hash((place.path, name, field))
                if key not in _of_fields:
                    _of_fields[key] = f"{place.path_to(name)}={privacy.digest(str(field))}"
                listed.add(_of_fields[key])
    return sorted(listed)


def _unfolded(folded: list[tuple[Branch, str]], above: str) -> Iterator[Place]:
    for branch, path in folded:
        yield from (replace(place, path=above + path + place.path[branch.cut :]) for place in branch.places)
        yield from _unfolded(branch.folded, above + path)


@lru_cache(maxsize=256)
def combined(parts: tuple[Fingerprint, ...]) -> Fingerprint:
    hashes = tuple(islice(chain.from_iterable(part.hashes for part in parts), MOST_LISTED))
    return Fingerprint(privacy.digest("".join(part.digest for part in parts)), hashes)
