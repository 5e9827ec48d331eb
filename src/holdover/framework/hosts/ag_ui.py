"""AG-UI: the thread is the conversation, and the endpoint's authorisation scope is the tenant."""

from typing import Any

from holdover.framework.serving import Request, serve
from holdover.framework.watching import Hook, Wiring, Wrapped
from holdover.health import guarded
from holdover.scopes import Names, as_name

_SCOPE = "__ag_ui_snapshot_scope"  # the endpoint puts it in the input
_SINGLE_USER = "ag-ui:single-user:"  # made up for each endpoint, so it names nobody


def _run(wiring: Wiring, wrapped: Wrapped, runner: object, args: Any, kwargs: Any) -> Any:
    return serve(_request(args[0] if args else kwargs.get("input_data")), wrapped(*args, **kwargs))


@guarded
def _request(given: Any) -> Request:
    scope, thread = as_name(given.get(_SCOPE)), as_name(given.get("thread_id") or given.get("threadId"))
    alone = scope is not None and scope.startswith(_SINGLE_USER)
    return Request("ag-ui", Names(None if alone else scope, None, thread), single_user=alone)


HOOKS = (
    Hook("agent_framework_ag_ui._agent", "AgentFrameworkAgent.run", _run, "who calls an AG-UI agent"),
    Hook("agent_framework_ag_ui._workflow", "AgentFrameworkWorkflow.run", _run, "who calls an AG-UI workflow"),
)
