"""State that outlasts a boundary within its own task: a checkpoint restore, or a reset for a new plan."""

from collections.abc import Iterator

from msgspec.structs import replace

from holdover.checks.carried_state import CarriedState
from holdover.checks.evidence import Cause, Evidence
from holdover.state.contents import contents
from holdover.trackers.authors import Holding
from holdover.trackers.checkpoints import Saved
from holdover.trackers.views import View
from holdover.trackers.writes import Written

_MOST_READ = 2_000


def after_restore(check: CarriedState, view: View, written: list[Written], saved: Saved) -> Iterator[Evidence]:
    """What the task wrote after the checkpoint was saved, and the restore did not undo."""
    left = [
        state
        for state in written
        if state.private
        and state.write.order > saved.order
        and not check.others(state.write)
        and not saved.had(state.place.node, state.name, state.write.digest)
    ]
    site = view.snapshot.places[0].node.site
    cause = Cause("restore-framework") if view.unattended else Cause("restore", view.path, site)
    return (replace(_evidence(check, view, state), cause=cause) for state in _outermost(left))


def after_replan(check: CarriedState, view: View, written: list[Written], since: float) -> Iterator[Evidence]:
    """The text that a participant still holds. Providers and tools may keep logs; what they send is checked."""
    left = [
        state
        for state in written
        if state.private and state.write.time < since and any(contents(state.value, _MOST_READ).texts)
    ]
    for state in _outermost(left):
        evidence = _evidence(check, view, state)
        detail = f"{evidence.detail} kept through a reset"
        yield replace(evidence, kind="failed-reset", cause=Cause("replan", view.path), detail=detail, subject=None)


def _evidence(check: CarriedState, view: View, state: Written) -> Evidence:
    found = contents(state.value, _MOST_READ)
    grade = "kept" if any(found.texts) else "changed"
    return check.evidence(view, state, found, [Holding(state.write.authors[0])], grade, None)  # type: ignore[arg-type]


def _outermost(found: list[Written]) -> list[Written]:
    return [state for state in found if not any(state.path.startswith(f"{other.path}.") for other in found)]
