"""Guesses, from a run's code, at why state that another task wrote is no leak. None of them erases a finding."""

from types import CodeType

from holdover.records import Lowered
from holdover.state import code, digest, source
from holdover.state.contents import Contents
from holdover.trackers.authors import Author, Inspector
from holdover.trackers.views import View
from holdover.trackers.writes import Write, Written


class Guesses:
    def __init__(self, me: Author, inspector: Inspector) -> None:
        self._me, self._inspector = me, inspector

    def unused(self, view: View, state: Written) -> Lowered | None:
        """For state that holds another task's data: that this run makes no use of it."""
        if state.place.route == "global" and source.only_adds_to(self._bodies(), state.write.field):
            return "log"
        return None if state.private or self._is_named(view, state.path) else "not-named"

    def harmless(self, state: Written, found: Contents) -> Lowered | None:
        """For state in which no task's data was found."""
        write = state.write
        if found.store:
            return "store"
        if not state.place.program:
            return None
        is_data = write.with_loading or not issubclass(type(state.value), int | float)
        loaded = write.times == 1 and write.baseline in digest.BLANKS and is_data and not found.unreadable
        if not loaded and (write.witnessed or not state.private):
            return None
        lines = self._inspector.lines(write.authors[0], write.field)
        if loaded and not any(line.from_arguments for line in lines or ()):
            return "loaded-once"
        return "no-writer" if lines == [] and not write.witnessed else None

    def only_counts(self, write: Write, found: Contents) -> bool:
        """Whether the code writes only figures inside the value, so that its texts were there before any task asked."""
        figures = found.figures.difference(found.names, [write.field])
        if not (figures and found.texts):
            return False
        lines = self._inspector.lines(write.authors[0] if write.authors[0].code else self._me, write.field) or []
        return bool(lines) and all(line.name in figures and (line.adds_up or not line.from_arguments) for line in lines)

    def _is_named(self, view: View, path: str) -> bool:
        """Whether the run's code names each attribute on the way. A shared object holds much that no run uses."""
        unnamed = {
            name
            for place in view.snapshot.above(path)
            if place.plain_object
            and (name := path[len(place.path) + 1 :].partition(".")[0]) in (place.node.digests or ())
        } - {""}
        for body in self._bodies() if unnamed else ():
            unnamed -= code.names(body).used.union(code.constants(body))
        return not unnamed

    def _bodies(self) -> list[CodeType]:
        return [body for each in self._me.code for body in each.bodies()]
