"""Hooks on the model call."""

import inspect
import sys
import types
import weakref
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, cast

from opentelemetry import trace

from holdover.engine import calls
from holdover.engine.calls import ModelCall
from holdover.events import PromptSent, ReplyReceived
from holdover.framework import credentials, graphs, messages, schema, sites, suppliers
from holdover.framework.awaiting import in_place_of
from holdover.framework.watching import Here, Watched, Wiring, Wrapped, current
from holdover.health import guarded
from holdover.prompts import Prompt
from holdover.state import code

INNERMOST = "_inner_get_response"
_PIECES_AHEAD = 256  # that a model may stream before the run passes them on
_MOST_INSTRUCTED = 16
_COMPLETIONS = "RawOpenAIChatCompletionClient"


def defining_class(client: object) -> type | None:
    for base in code.class_mro(type(client)):
        if INNERMOST in code.class_dict(base):
            return cast(type, base)
    return None


def call_chat_client(wiring: Wiring, wrapped: Wrapped, agent: Any, args: Any, kwargs: Any) -> Any:
    """The last place where the agent is known, and the only one for a client that is not the framework's kind."""
    here = current.get()
    if here is None or here.step is None or not args:
        return wrapped(*args, **kwargs)
    context = args[0]
    if _note_turn(here, agent, context):
        send = partial(wrapped, *args, **kwargs)
        return _watched(here, send, agent.client, context["session_messages"], context["chat_options"], kwargs)
    here.watched.deliver()
    return wrapped(*args, **kwargs)


@guarded
def _note_turn(here: Here, agent: Any, context: Any) -> bool:
    span, session, given = here.watched.span, context.get("session"), context.get("input_messages") or ()
    if span.span is None and span.outer is not None:
        span.attach(trace.get_current_span(), span.outer)
    here.session = None if session is None else messages.session_id(session)
    here.watched.run.author.name([here.session])
    here.agent = weakref.ref(agent)
    code.learn([agent.name])
    # Input that another agent loaded from its history still says so.
    here.input_from = len(context["session_messages"]) - len(given) if messages.any_attributed(given) else None
    return not hasattr(type(agent.client), INNERMOST)


def extend_instructions(wiring: Wiring, wrapped: Wrapped, context: Any, args: Any, kwargs: Any) -> Any:
    """The framework joins instructions into one text, which does not say who added what."""
    settings, before = wiring.engine.settings, len(getattr(context, "instructions", ()))
    result = wrapped(*args, **kwargs)
    if (settings.public_sources or settings.private_sources) and (here := current.get()):
        _note_instructions(here, args[0] if args else kwargs.get("source_id"), context, before)
    return result


@guarded
def _note_instructions(here: Here, source: str, context: Any, before: int) -> None:
    if calls.is_private(here.watched.wiring.engine, source) is not None:
        earlier = list((here.instructed or {}).items())[-_MOST_INSTRUCTED:]
        here.instructed = dict([*earlier, ("\n".join(context.instructions[before:]), source)])


def inner_get_response(
    owner: Callable[[], type | None], wiring: Wiring, wrapped: Wrapped, client: Any, args: Any, kwargs: Any
) -> Any:
    here = current.get()
    # A subclass that calls super() is one call, not two.
    if here is None or (type(client) is not owner() and defining_class(client) is not owner()):
        return wrapped(*args, **kwargs)
    send = partial(wrapped, *args, **kwargs)
    return _watched(here, send, client, kwargs.get("messages"), kwargs.get("options"), kwargs)


def _watched(here: Here, send: Callable[[], Any], client: object, sent: Any, options: Any, kwargs: Any) -> Any:
    watched = here.watched
    if watched.run.outcome is not None or not watched.run.recorded:
        return send()
    checked = _check(here, client, sent or (), options or {})
    if watched.waits and not watched.run.verdict.blocked:
        # Some clients send as soon as they are called, so the call itself is put off.
        if kwargs.get("stream"):
            later = _stream_later(here, send, checked)
            return sys.modules["agent_framework._types"].ResponseStream.from_awaitable(later)
        return _reply_later(here, send, checked)
    watched.enforce()
    return _sent(watched, send, checked)


async def _stream_later(here: Here, send: Callable[[], Any], checked: tuple[ModelCall, Prompt] | None) -> Any:
    await here.watched.enforce_with_store()
    token = current.set(here)
    try:
        stream = _sent(here.watched, send, checked)
    finally:
        current.reset(token)
    return stream if hasattr(stream, "__anext__") else await stream


async def _reply_later(here: Here, send: Callable[[], Any], checked: tuple[ModelCall, Prompt] | None) -> Any:
    await here.watched.enforce_with_store()
    return await _sent(here.watched, send, checked)


def _sent(watched: Watched, send: Callable[[], Any], checked: tuple[ModelCall, Prompt] | None) -> Any:
    result = send()
    if checked is None:
        return result
    if type(result) is types.CoroutineType:
        return in_place_of(result, partial(_await_reply, watched, *checked))
    _replied(watched, *checked, result)
    return result


@guarded
def _check(here: Here, client: object, sent: Any, options: Any) -> tuple[ModelCall, Prompt]:
    run, agent = here.watched.run, here.agent and here.agent()
    event = PromptSent(
        here.step.activity.executor if here.step else run.info.instance.name,
        messages.prompt_of(sent, options, here.input_from, here.instructed),
        partial(suppliers.supplier_of, agent),
        sites.shown_source,
        partial(credentials.of_call, client, agent, options),
        partial(credentials.service_of, client),
        getattr(agent, "name", None) or "",
        here.session,
        "declarative" if here.step and graphs.is_action(here.step.views[0].root()) else None,
        "completion" if options.get("store") is True and _COMPLETIONS in schema.kinds_of(type(client)) else None,
    )
    return calls.prompt_sent(here.watched.wiring.engine, run, event), event.prompt


async def _await_reply(watched: Watched, call: ModelCall, prompt: Prompt, work: Any) -> Any:
    result = await work
    _replied(watched, call, prompt, result)
    return result


def _replied(watched: Watched, call: ModelCall, prompt: Prompt, result: Any) -> None:
    _note_reply(watched, call, prompt, result)
    watched.deliver()


@guarded
def _note_reply(watched: Watched, call: ModelCall, prompt: Prompt, result: Any) -> None:
    engine = watched.wiring.engine
    if hasattr(result, "with_result_hook"):
        result.with_transform_hook(partial(_streamed, watched))
        result.with_result_hook(partial(_replied, watched, call, prompt))
    elif hasattr(result, "usage_details"):
        calls.reply_received(
            engine, call, ReplyReceived(messages.reply_of(result), prompt, messages.arguments_in(result))
        )
    elif inspect.isawaitable(result):
        engine.policy.could_not_check(watched.run.verdict, "reply")


@guarded
def _streamed(watched: Watched, update: object) -> None:
    """The stream may be dropped before its end, and its pieces reach the caller before that."""
    texts = messages.said_in(update)
    watched.said = watched.said or deque(maxlen=_PIECES_AHEAD)
    watched.said.append(texts)
    with watched.wiring.engine.lock:
        for text in texts:
            watched.run.text.streamed(text)
