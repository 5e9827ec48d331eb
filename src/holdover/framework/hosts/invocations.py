"""Foundry's Invocations host: the platform names the user and the session, and the SDK keeps them in the context."""

import sys

from holdover import health
from holdover.framework import serving
from holdover.framework.watching import Hook
from holdover.scopes import Names, as_name

HOOKS: tuple[Hook, ...] = ()
_SDK = sys.modules.get("azure.ai.agentserver.core")


def _request() -> serving.Request | None:
    if not (ask := getattr(_SDK, "get_request_context", None)):
        health.warn_once("this release has no get_request_context, so holdover is blind to who calls a Foundry host")
        return None
    known = ask()
    names = Names(None, as_name(known.user_id), as_name(known.session_id))
    return serving.Request("invocations", names) if any(names) else None


serving.askers.append(_request)
