"""Saves reading a costly shared object again and again within one run.

It is read once as the run starts and once as it ends, however many executors reach it. Around the
handlers it is read too, until a few runs in a row have left it alone.
"""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from holdover.state import holders
from holdover.state.holders import Holder

Moment = Literal["start", "handler", "end"]

COSTLY = 200  # in the units of work of tables.py
_QUIET_RUNS = 3


class Part(Struct):
    """What the reading of one object added to a snapshot."""

    holder: Holder
    digest: int
    plain: bool
    moment: Moment
    path: str
    lists: tuple[list[Any], ...]  # the places first
    messages: int

    def at(self, path: str) -> tuple[list[Any], ...]:
        places, *others = self.lists
        if path != self.path:
            places = [replace(place, path=path + place.path[len(self.path) :]) for place in places]
        return places, *others


class Parts(Struct):
    moment: Moment = "start"
    known: dict[tuple[int, str], Part] = {}

    def reusable(self, value: object, route: str) -> Part | None:
        part = self.known.get((id(value), route))
        if part is None or part.holder is not holders.known(value):
            return None
        if self.moment != "handler":
            return part if part.moment == self.moment else None
        if part.holder.quiet < _QUIET_RUNS:
            return None
        part.holder.rested = True
        return part

    def keep(self, value: object, route: str, part: Part) -> None:
        """Called when a reading found no change, and nothing that a run had written."""
        self.known[id(value), route] = part
        part.holder.quiet += self.moment == "end"
