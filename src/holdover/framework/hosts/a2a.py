"""The A2A server: the context is the conversation, and the request has the tenant and the authenticated user."""

from typing import Any

from holdover.framework.serving import Request, serve
from holdover.framework.watching import Hook, Wiring, Wrapped
from holdover.health import guarded
from holdover.scopes import Names, as_name


def _execute(wiring: Wiring, wrapped: Wrapped, executor: object, args: Any, kwargs: Any) -> Any:
    return serve(_request(args[0] if args else kwargs.get("context")), wrapped(*args, **kwargs))


@guarded
def _request(context: Any) -> Request:
    call = context.call_context
    user = call.user.user_name if call and call.user.is_authenticated else None
    names = Names(as_name(getattr(call, "tenant", None)), as_name(user), as_name(context.context_id))
    # The client chooses the tenant unless the server's context builder does, and the request does not say which.
    return Request("a2a", names, unverified=("tenant",))


HOOKS = (Hook("agent_framework_a2a._a2a_executor", "A2AExecutor.execute", _execute, "who calls an A2A server"),)
