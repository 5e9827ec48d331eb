"""A chat client that the program calls itself, outside any run, for a caller who is named."""

from typing import Any

from holdover.events import Root, RunStarted
from holdover.framework import callers, parts
from holdover.framework.agent_runs import AgentRun
from holdover.framework.watching import Wiring, Wrapped
from holdover.health import guarded
from holdover.state import code


def get_response(wiring: Wiring, wrapped: Wrapped, client: object, args: Any, kwargs: Any) -> Any:
    watch = _watch(wiring, client, args[0] if args else kwargs.get("messages"), kwargs)
    if watch is None:
        return wrapped(*args, **kwargs)
    with watch:  # a client has its prompt as soon as it is called, so the run cannot wait to be awaited
        result = wrapped(*args, **kwargs)
    return watch.around(result)


@guarded
def _watch(wiring: Wiring, client: object, sent: Any, kwargs: Any) -> AgentRun | None:
    who = callers.caller(wiring.engine.settings)
    if not (who.tenant or who.user or who.conversation) or type(sent) not in (list, tuple):
        return None
    # The program keeps the history here, so only the latest question is sure to be this caller's.
    asked = [message for message in sent if getattr(message, "role", None) == "user"][-1:]
    call = callers.call_of(wiring, who, asked, kwargs)
    call.bare, name = True, code.shown_class(type(client))
    equipment = Root(parts.Extras(*parts.of_client(client).values()), name)  # the client itself is a connection
    return AgentRun(wiring, RunStarted(client, "agent", lambda: f"agent:{name}", call, [equipment]), name)
