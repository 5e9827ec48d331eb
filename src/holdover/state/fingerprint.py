"""A snapshot in the form that may leave the process: paths and keyed digests."""

from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

from holdover import privacy
from holdover.state import digest
from holdover.state.snapshots import Branch, Place, Snapshot

MOST_LISTED = 64  # the fingerprint itself covers every path
_MOST_SHARED = 16  # fields of one shared object, or globals, that are listed one by one
_MOST_CACHED = 4096


Listing = dict[tuple[str, bool], set[str]]  # for the path of each place, and whether it is private


class Fingerprint(NamedTuple):
    digest: str
    hashes: tuple[str, ...]  # "path=digest"


# Fresh objects start in the same state run after run, and keyed hashing is the costly part.
_of_states: dict[int, Fingerprint] = {}
_of_branches: dict[tuple[str, int], Listing] = {}


def of_snapshot(snapshot: Snapshot) -> Fingerprint:
    key = 0
    for place in snapshot.places:
        key = hash((key, place.path, *(place.node.digests or {}).items()))
    for branch, path in snapshot.folded:
        key = hash((key, path, branch.key))
    found = _of_states.get(key)
    if found is None:
        if len(_of_states) + _MOST_SHARED * len(_of_branches) >= _MOST_CACHED:
            _of_states.clear()
            _of_branches.clear()
        hashes: set[str] = set()
        for (path, private), fields in _listing(snapshot.places, snapshot.folded, "", 0).items():
            as_one = not private and len(fields) > _MOST_SHARED
            hashes.update([f"{path}={_digest_of(fields)}"] if as_one else fields)
        found = _of_states[key] = Fingerprint(_digest_of(hashes), tuple(sorted(hashes)[:MOST_LISTED]))
    return found


def _digest_of(hashes: set[str]) -> str:
    return privacy.digest("\n".join(sorted(hashes)))


def _listing(places: list[Place], folded: list[tuple[Branch, str]], above: str, cut: int) -> Listing:
    """The first `cut` characters of each place's path give way to `above`."""
    listing: Listing = {}
    for place in places:
        path = above + place.path[cut:]
        listing.setdefault((path, place.private), set()).update(
            f"{above}{place.path_to(name)[cut:]}={_keyed(field)}"
            for name, field in (place.node.digests or {}).items()
            if field not in digest.ABSENT and name not in place.node.links
        )
    for branch, path in folded:
        key = above + path, branch.key
        if key not in _of_branches:
            _of_branches[key] = _listing(branch.places, branch.folded, above + path, branch.cut)
        for where, fields in _of_branches[key].items():
            listing.setdefault(where, set()).update(fields)
    return listing


@lru_cache(maxsize=_MOST_CACHED)
def _keyed(field: int) -> str:
    return privacy.digest(str(field))


@lru_cache(maxsize=256)
def combined(parts: tuple[Fingerprint, ...]) -> Fingerprint:
    hashes = tuple(islice(chain.from_iterable(part.hashes for part in parts), MOST_LISTED))
    return Fingerprint(privacy.digest("".join(part.digest for part in parts)), hashes)
