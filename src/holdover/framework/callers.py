"""Who is calling, and what they passed."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace
from opentelemetry import baggage

from holdover import scopes
from holdover.contract.model import Settings
from holdover.events import Call, Caller
from holdover.framework import messages, serving, sites
from holdover.framework.watching import Wiring
from holdover.state.contents import contents

_NOBODY, _NO_NAMES = Caller(), scopes.Names()
_PASSED_ALONG = ("options", "function_invocation_kwargs", "client_kwargs")
_MOST_OPTIONS = 1_000  # objects


def caller(settings: Settings, request: serving.Request | None = None) -> Caller:
    """What the scope names; for the rest, what the host knows; and for the rest of that, what the baggage says."""
    named, request, entries = scopes.current.get(), request or serving.current(), baggage.get_all()
    if request is None and not entries:
        return Caller(*named) if any(named) else _NOBODY
    names, unverified = named._asdict(), []
    for name, hosted, sent in zip(
        names, request.names if request else _NO_NAMES, _sent(settings, entries), strict=True
    ):
        if names[name] is None and (hosted or sent):
            names[name] = hosted or sent
            if not settings.trust_baggage and (not hosted or (request and name in request.unverified)):
                unverified.append(name)
    who = Caller(names["tenant"], names["user"], names["conversation"], tuple(unverified))
    if request is None:
        return who
    principal = repr(request.names[:2]) if request.authorises else None
    return replace(who, host=request.host, principal=principal, single_user=request.single_user)


def _sent(settings: Settings, entries: Mapping[str, object]) -> tuple[str | None, ...]:
    tenant = entries.get(settings.tenant_key, entries.get("microsoft.tenant.id"))
    return tuple(map(scopes.as_name, (tenant, entries.get(settings.user_key), entries.get(settings.conversation_key))))


def call_of(wiring: Wiring, who: Caller, given: object, kwargs: Mapping[str, Any]) -> Call:
    while wiring.before_first_run:  # here, since an agent makes its span as soon as it is called
        wiring.before_first_run.pop()()
    call = Call(who, sites.caller(hosted=who.host is not None))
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
