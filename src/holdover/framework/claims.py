"""`holdover.claim`: data that the program says is one owner's."""

from holdover import health
from holdover.engine import calls
from holdover.events import Caller
from holdover.framework import callers, sites
from holdover.framework.watching import Wiring, live_here
from holdover.scopes import as_name
from holdover.state.contents import contents
from holdover.state.shapes import ATOM_IDS, Form, shape_of

_MOST_OBJECTS = 20_000
_SMALLEST_NUMBER = 10_000  # that may be an account's or a card's


@health.guarded
def claim(wiring: Wiring, data: object, tenant: object, user: object) -> None:
    engine, here, around = wiring.engine, live_here(), callers.caller(wiring.engine.settings)
    if tenant is not None:
        around = Caller(as_name(tenant), as_name(user))
    elif user is not None:
        around = Caller(around.tenant, as_name(user))
    found = contents(data, _MOST_OBJECTS)
    numbers = [str(each) for each in found.numbers if type(each) is int and _SMALLEST_NUMBER <= each < 10**30]
    run = here.watched.run if here else None
    whole = calls.claimed(engine, run, found.texts + numbers, around, sites.caller()) and not found.cut
    unreadable = found.unreadable or (id(type(data)) not in ATOM_IDS and shape_of(type(data)).form <= Form.CODE)
    if whole and not unreadable:
        return
    if run:
        engine.policy.could_not_check(run.verdict, "opaque" if unreadable else "long-text", "claim")
    else:
        health.failed("claim", f"holdover.claim was given {'what cannot be read' if unreadable else 'too much'}")
