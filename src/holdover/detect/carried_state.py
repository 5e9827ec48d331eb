"""carried-state: a run can reach what another task wrote."""

from functools import cache, partial
from typing import Any

from holdover.detect import contract_breach
from holdover.detect.findings import report, where
from holdover.detect.marks import Mark
from holdover.detect.runs import Cause, Inherited, Instance, Run, View, Visit
from holdover.detect.tasks import Task, worst
from holdover.state import code, digest
from holdover.state.cells import Place
from holdover.state.contents import contents, describe

Held = tuple[str, Place, Mark, object]

_NAME_IT = "or name the conversation with holdover.scope(...)"
_ALLOW_IT = ', or, if it is shared on purpose, add [[allow]] with path = "{path}" to holdover.toml'
_ROUTES = {
    "class": ("a class attribute, of the class at {site}, is shared by all its instances", "set it in __init__"),
    "global": ("a module global, used at {site}, is shared by all runs", "keep it in ctx.set_state or on the executor"),
    "cached": ("what the cached function at {site} returns is shared by all runs", "make it for each task"),
    "closure": ("a variable captured by the function at {site} outlives the task", "create it for each task"),
    "default": ("a default argument, at {site}, is made once and shared by all calls", "default to None"),
}


def held(view: View) -> list[tuple[Place, Any, Mark, object]]:
    """The marked cells that the latest look found, with their values."""
    return [
        (place, name, mark, fields.get(name))
        for place, fields in view.snapshot.marked
        for name, mark in list((place.holder.marks or {}).items())
        if place.holder.certain or mark.digest not in digest.BLANKS
    ]


def foreign(run: Run, view: View, *, starting: bool) -> list[Held]:
    """What other tasks wrote in this view, outermost path first, each piece of state once."""
    found: dict[str, Held] = {}
    marked, named = held(view), cache(partial(_names_in_code, run))
    # What is filed under a session, conversation or tenant is out of the others' way, with all that is in it.
    filed = tuple(f"{place.path_to(name)}." for place, name, mark, _ in marked if mark.partition is not None)
    # A nested workflow that has a contract of its own is checked under that, when it runs.
    filed += tuple(f"{place.path}." for place in view.snapshot.places[1:] if _has_contract(run, place.holder.facts))
    for place, name, mark, value in marked:
        if filed and place.path_to(name).startswith(filed):
            continue
        others = [layer for layer in mark.layers if not run.task.includes(layer.writer.task)]
        if not others:
            run.continued |= starting and not run.task.resumed and run.parent is None
            continue
        view.foreign = True
        others = [
            layer
            for layer in others
            # A run that is still going may put things back before any handler of this one runs.
            if not (starting and layer.writer.state == "live")
            and (layer.partition is None or layer.partition in map(hash, run.keys))
        ]
        if others and (place.route == "own" or _is_used(view, place.path_to(name), named())):
            writer = worst([layer.writer for layer in others], run.task)
            path = place.path_to(name)
            found[path] = (path, place, next(layer for layer in others if layer.writer is writer), value)
    return outermost(found)


def _has_contract(run: Run, facts: object) -> bool:
    return isinstance(facts, Instance) and facts.form != "agent" and facts.name in run.settings.workflow


def _names_in_code(run: Run) -> set[str]:
    bodies = [body for each in run.views.values() for body in each.snapshot.code()]
    return set[str]().union(*(code.names(body).used for body in bodies), *map(code.constants, bodies))


def _is_used(view: View, path: str, named: set[str]) -> bool:
    """Whether the run's code names each attribute on the way. An application's object holds much that no run uses."""
    for place in _above(view, path):
        name = path[len(place.path) + 1 :].partition(".")[0]
        if (
            place.plain_object
            and place.route != "own"
            and name
            and name in (place.holder.cells or ())
            and name not in named
        ):
            return False
    return True


def outermost(found: dict[str, Held]) -> list[Held]:
    return [entry for path, entry in found.items() if not any(path.startswith(f"{other}.") for other in found)]


def check(run: Run, view: View, *, starting: bool) -> None:
    for path, place, mark, value in foreign(run, view, starting=starting):
        if run.permits(mark.writer.task):
            run.permitted[path] = None
        else:
            found(run, view, (path, place, mark, value), _cause(run, view, path, place, mark))


def check_stragglers(run: Run, visits: list[Visit]) -> None:
    """Older releases let a failed run's other handlers go on, and what they send lands in the next run."""
    for visit in visits:
        path = f"{visit.executor}.running_handler"
        if not run.task.includes(visit.run.task) and report(
            run,
            "failed-reset" if run.contract and run.contract.reset == "before-task" else "carried-state",
            path,
            _reused(run, run.instance, visit.run.task),
            executor=visit.executor,
            writer=visit.run.stamp,
            detail="a handler of the last task is still running",
        ):
            run.carried[path] = visit.executor


def found(run: Run, view: View, state: Held, cause: Cause, kind: Any = "carried-state") -> bool:
    """Reports one piece of state, unless another path to it has been reported already."""
    path, _, mark, value = state
    if mark in run.reported:
        if (mark, "counts") in run.reported:
            run.carried[path] = view.path
        return False
    run.reported.add(mark)
    inside = contents(value, 2_000)
    executor = None if view.unattended else view.path
    keys = frozenset(map(hash, inside.texts))
    run.inherited.append(Inherited(path, view.path, mark.writer, mark.executor, cause, keys))
    counts = report(
        run,
        kind,
        path,
        cause,
        executor=executor,
        writer=mark.writer,
        written_by=mark.executor,
        written_at=mark.time,
        detail=describe(value, inside),
    )
    if counts and not run.task.includes(mark.writer.task):
        run.reported.add((mark, "counts"))
        run.carried[path] = view.path
        contract_breach.carried(run, path, cause, mark.writer)
    return counts


def _cause(run: Run, view: View, path: str, place: Place, mark: Mark) -> Cause:
    name = run.instance.name
    # No exception covers text that reaches another tenant's prompt, so none is suggested across tenants.
    allow_it = "" if run.task.crosses(mark.writer.task) else _ALLOW_IT.format(path=path)
    if place.route in _ROUTES:
        cause, fix = _ROUTES[place.route]
        site = place.site or next((p.site for p in reversed(_above(view, path)) if p.site), None)
        key = (place.route, site, path.partition(".")[2])
        return Cause(_one_key(place, key), cause.format(site=where(site)), fix + allow_it)
    if run.instance.form != "agent" and (run.reused or mark.writer.instance == run.instance.id):
        return _reused(run, run.instance, mark.writer.task)
    above = _above(view, path)
    shared = next((each for each in above if each.holder.mixed), place)
    if run.instance.form == "agent" and shared is above[0] and len(above) > 1:
        shared = next((each for each in above[1:] if each.holder.mixed), place)  # an agent is meant to be shared
    site = shared.holder.site
    if isinstance(shared.holder.facts, Instance) and shared.holder.facts.form != "agent":
        return _reused(run, shared.holder.facts, mark.writer.task)
    if shared is above[0] and run.instance.form == "workflow":
        cause = f"the executor {view.path} built at {where(site)} serves more than one task"
        return Cause(
            ("executor", name, site), cause, "create it, and its builder, inside the function that builds each workflow"
        )
    if site:
        cause = f"the object at {shared.path}, built at {where(site)}, is shared by more than one task"
    else:
        site = next((each.holder.site for each in reversed(above) if each.holder.site), run.instance.built)
        cause = (
            f"the object at {shared.path}, given to what was built at {where(site)}, is shared by more than one task"
        )
    return Cause(_one_key(shared, ("object", name, shared.path)), cause, f"make a new one for each task{allow_it}")


def _one_key(place: Place, key: tuple[object, ...]) -> tuple[object, ...]:
    """One shared object is one root cause, by whichever path it is reached."""
    place.holder.cause = place.holder.cause or key
    return tuple(place.holder.cause)


def _reused(run: Run, instance: Instance, writer: Task) -> Cause:
    cause = f"the workflow built at {where(instance.built)} is used for more than one task"
    fix = 'or set reset = "before-task" in its contract' if run.task.crosses(writer) else _NAME_IT
    if run.contract and run.contract.reset == "before-task":
        fix = "since a reset cannot clear what a run that is still going, or resuming, may need"
    return Cause(("workflow", instance.name, instance.built), cause, f"build it for each task, {fix}")


def _above(view: View, path: str) -> list[Place]:
    return [place for place in view.snapshot.places if f"{path}.".startswith(f"{place.path}.")]
