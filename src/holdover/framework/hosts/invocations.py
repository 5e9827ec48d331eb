"""Foundry's Invocations host: the platform names the user and the session, and the SDK keeps them in the context."""

import sys

from holdover.framework import serving
from holdover.framework.watching import Hook
from holdover.scopes import Names, as_name

HOOKS: tuple[Hook, ...] = ()


def _request() -> serving.Request | None:
    known = sys.modules["azure.ai.agentserver.core"].get_request_context()
    names = Names(None, as_name(known.user_id), as_name(known.session_id))
    return serving.Request("invocations", names) if any(names) else None


serving.askers.append(_request)
