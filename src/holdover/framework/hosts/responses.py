"""Foundry's Responses host: the platform names the user, and a conversation or a chain of responses is one task.

The hook is on the server's SDK, which every release of the framework's hosts is built on.
"""

import sys
from contextlib import suppress
from typing import Any

from holdover.framework.serving import Request, serve
from holdover.framework.watching import Hook, Wiring, Wrapped
from holdover.health import guarded
from holdover.scopes import Names, as_name

_SDK = "azure.ai.agentserver.responses"


def _dispatch(wiring: Wiring, wrapped: Wrapped, server: object, args: Any, kwargs: Any) -> Any:
    return serve(_request(*args[:2]), wrapped(*args, **kwargs))


@guarded
def _request(body: Any, context: Any) -> Request:
    conversation = context.conversation_id or _chain(body.get("previous_response_id") or context.response_id)
    return Request("responses", Names(None, as_name(context.platform_context.user_id_key), as_name(conversation)))


def _chain(response: str) -> object:
    """A response's id takes its partition key from the one before it, so every worker gives a chain the same name."""
    with suppress(ValueError):
        return sys.modules[f"{_SDK}._id_generator"].IdGenerator.extract_partition_key(response)
    return response


HOOKS = (
    Hook(
        f"{_SDK}.hosting._routing", "ResponsesAgentServerHost._dispatch_create", _dispatch, "who calls a Responses host"
    ),
)
