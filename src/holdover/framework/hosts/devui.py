"""DevUI: a request names its conversation. There is one user, the developer."""

from typing import Any

from holdover.framework.serving import Request, serve
from holdover.framework.watching import Hook, Wiring, Wrapped
from holdover.health import guarded
from holdover.scopes import Names, as_name


def _execute(wiring: Wiring, wrapped: Wrapped, executor: object, args: Any, kwargs: Any) -> Any:
    return serve(_request(args[1] if len(args) > 1 else kwargs.get("request")), wrapped(*args, **kwargs))


@guarded
def _request(request: Any) -> Request:
    named = request.conversation
    conversation = as_name(named.get("id") if type(named) is dict else named)
    return Request("devui", Names(conversation=conversation), authorises=False, single_user=True)


HOOKS = (
    Hook("agent_framework_devui._executor", "AgentFrameworkExecutor.execute_entity", _execute, "DevUI's conversations"),
)
