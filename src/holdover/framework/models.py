"""Hooks on the model call."""

import inspect
import types
import weakref
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, cast

from opentelemetry import trace

from holdover.detect import words
from holdover.detect.prompts import ModelCall
from holdover.detect.runs import Run, View, Visit
from holdover.framework import layout, literals, messages
from holdover.framework.awaiting import in_place_of
from holdover.framework.observer import Observer, Wrapped, current
from holdover.health import guarded
from holdover.state import code

INNERMOST = "_inner_get_response"

# What each run's unfinished streams have given so far. The streams themselves must not be kept.
_unfinished: weakref.WeakKeyDictionary[Run, dict[int, Sequence[Any]]] = weakref.WeakKeyDictionary()


def defining_class(client: object) -> type | None:
    for base in code.class_mro(type(client)):
        if INNERMOST in code.class_dict(base):
            return cast(type, base)
    return None


def call_chat_client(observer: Observer, wrapped: Wrapped, agent: Any, args: Any, kwargs: Any) -> Any:
    """The last place where the session is known, and the only one for a client that is not the framework's kind."""
    visit = current.get()
    if type(visit) is not Visit or not args:
        return wrapped(*args, **kwargs)
    context = args[0]
    if _note_turn(observer, visit, agent, context):
        return _watched(
            observer, visit, partial(wrapped, *args, **kwargs), context["session_messages"], context["chat_options"]
        )
    if visit.run.outbox:
        observer.deliver(visit.run)
    return wrapped(*args, **kwargs)


@guarded
def _note_turn(observer: Observer, visit: Visit, agent: Any, context: Any) -> bool:
    run, session, given = visit.run, context.get("session"), context.get("input_messages") or ()
    if run.span is None and run.outer_span is not None:
        observer.outputs.attach(run, trace.get_current_span(), run.outer_span)
    if session is not None:
        run.keys.add(layout.session_id(session))
    # Input that another agent loaded from its history still says so.
    relayed = messages.any_attributed(given)
    visit.input_from = len(context["session_messages"]) - len(given) if relayed else None
    return not hasattr(type(agent.client), INNERMOST)


def inner_get_response(
    owner: Callable[[], type | None], observer: Observer, wrapped: Wrapped, client: Any, args: Any, kwargs: Any
) -> Any:
    where = current.get()
    # A subclass that calls super() is one call, not two.
    if where is None or (type(client) is not owner() and defining_class(client) is not owner()):
        return wrapped(*args, **kwargs)
    return _watched(observer, where, partial(wrapped, *args, **kwargs), kwargs.get("messages"), kwargs.get("options"))


def _watched(observer: Observer, where: Run | Visit, send: Callable[[], Any], sent: Any, options: Any) -> Any:
    run = where.run if isinstance(where, Visit) else where
    if run.outcome is not None or not run.recorded:
        return send()
    call = _check(observer, where, sent, options)
    for each in (run, call.planner if call else None):
        if each and (each.outbox or each.blocked):
            observer.deliver(each)
    result = send()
    if call is None:
        return result
    if type(result) is types.CoroutineType:
        return in_place_of(result, partial(_await_reply, observer, call))
    _replied(observer, call, result)
    return result


@guarded
def _check(observer: Observer, where: Run | Visit, sent: Any, options: Any) -> ModelCall:
    if isinstance(where, Visit):
        run, executor, input_from, views = where.run, where.executor, where.input_from, where.views
    else:
        run, executor, input_from, views = where, where.instance.name, None, ()
    origin, written = observer.watcher.provenance.wholes.get, partial(_not_from_others, run, views)
    prompt = messages.prompt_of(sent or (), options or {}, input_from, origin, written)
    return observer.watcher.model_call(run, executor, prompt)


def _not_from_others(run: Run, views: Iterable[View]) -> set[int]:
    """Hashes of what the code spells out, and of what the run has read from streams that have not ended."""
    found = literals.written_in(views)
    for updates in list(_unfinished.get(run, {}).values()):
        text = "".join(messages.texts_of(updates))
        found.update((hash(text), *words.windows(text)))
    return found


async def _await_reply(observer: Observer, call: ModelCall, work: Any) -> Any:
    result = await work
    _replied(observer, call, result)
    return result


def _replied(observer: Observer, call: ModelCall, result: Any) -> None:
    _note_reply(observer, call, result)
    for run in (call.run, call.planner):
        if run and run.outbox and run.span is not None:
            observer.outputs.deliver(run)


def _stream_ended(observer: Observer, call: ModelCall, streams: dict[int, Sequence[Any]], result: Any) -> None:
    streams.pop(id(call), None)
    _replied(observer, call, result)


@guarded
def _note_reply(observer: Observer, call: ModelCall, result: Any) -> None:
    if hasattr(result, "with_result_hook"):
        streams = _unfinished.setdefault(call.run, {})
        streams[id(call)] = getattr(result, "updates", ())
        result.with_result_hook(partial(_stream_ended, observer, call, streams))
    elif hasattr(result, "usage_details"):
        observer.watcher.model_reply(call, messages.reply_of(result))
    elif inspect.isawaitable(result):
        call.run.unchecked["reply"] = call.run.unchecked.get("reply", 0) + 1
