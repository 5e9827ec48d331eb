"""Which run saved each checkpoint, and what runs had written by then."""

from array import array
from collections.abc import Hashable, Iterable
from itertools import islice
from typing import NamedTuple

from holdover.owners import Stamp
from holdover.recent import Recent
from holdover.state.nodes import Node
from holdover.trackers.views import View

_MOST_CHECKPOINTS = 2_000
_MOST_FIELDS = 64  # kept for each, to tell a value that was changed and put back from one that was not


class Saved(NamedTuple):
    stamp: Stamp
    order: int
    fields: "array[int]"

    def had(self, node: Node, name: Hashable, digest: int) -> bool:
        return hash((id(node), name, digest)) in self.fields


class Checkpoints:
    def __init__(self) -> None:
        self._saved: Recent[int, Saved] = Recent(_MOST_CHECKPOINTS)

    def get(self, checkpoint: str) -> Saved | None:
        return self._saved.get(hash(checkpoint))

    def note(self, checkpoint: str, stamp: Stamp, order: int, views: Iterable[View]) -> None:
        fields = (
            hash((id(place.node), name, write.digest))
            for view in views
            for place, history in zip(view.snapshot.places, view.histories, strict=True)
            for name, write in (history.writes or {}).items()
        )
        self._saved.put(hash(checkpoint), Saved(stamp, order, array("q", islice(fields, _MOST_FIELDS))))
