"""Who is calling, and what they passed."""

from collections.abc import Mapping
from typing import Any

from opentelemetry import baggage

from holdover import scopes
from holdover.contract.model import Settings
from holdover.events import Call, Caller
from holdover.framework import messages, sites
from holdover.framework.watching import Wiring
from holdover.state.contents import contents

_NOBODY = Caller()
_PASSED_ALONG = ("options", "function_invocation_kwargs", "client_kwargs")
_MOST_OPTIONS = 1_000  # objects


def caller(settings: Settings) -> Caller:
    """What the scope names, and for the rest what the baggage does."""
    named = scopes.current.get()
    entries = baggage.get_all()
    if not entries:
        return Caller(*named) if any(named) else _NOBODY
    keys = {"tenant": settings.tenant_key, "user": settings.user_key, "conversation": settings.conversation_key}
    sent = {name: entries.get(key) for name, key in keys.items()}
    sent["tenant"] = entries.get("microsoft.tenant.id") if sent["tenant"] is None else sent["tenant"]
    taken = {
        name: str(value) for name, value in sent.items() if getattr(named, name) is None and value not in (None, "")
    }
    return Caller(*named._replace(**taken), () if settings.trust_baggage else tuple(taken))


def call_of(wiring: Wiring, who: Caller, given: object, kwargs: Mapping[str, Any]) -> Call:
    while wiring.before_first_run:  # here, since an agent makes its span as soon as it is called
        wiring.before_first_run.pop()()
    call = Call(who, sites.caller())
    if (texts := messages.plain_texts(given)) is not None:
        call.texts = texts
    else:
        found = contents(given)
        call.texts, call.numbers, call.cut = found.texts, found.numbers, found.cut
    if passed := [value for name in _PASSED_ALONG if (value := kwargs.get(name))]:
        found = contents(passed, _MOST_OPTIONS)
        call.options, call.numbers = found.texts, call.numbers + found.numbers
    if (checkpoint := kwargs.get("checkpoint_id")) is not None:
        call.checkpoint, call.resumes = str(checkpoint), True
    return call
