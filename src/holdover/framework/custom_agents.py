"""Agents that reach no chat client: A2A, Claude, Copilot Studio, GitHub Copilot, and the program's own.

Whatever answers for such an agent is out of sight, so its input is taken for a prompt and its response for a reply.
"""

import types
import weakref
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from msgspec.structs import replace

from holdover.engine import calls
from holdover.engine.calls import ModelCall
from holdover.events import OutputSent, PromptSent, ReplyReceived
from holdover.framework import agents, credentials, messages, schema, sites, suppliers
from holdover.framework.agent_runs import is_stream
from holdover.framework.awaiting import in_place_of
from holdover.framework.generators import Pulled
from holdover.framework.watching import Here, Watched, Wiring, Wrapped, current
from holdover.health import guarded
from holdover.prompts import Piece, Reply
from holdover.state import code
from holdover.state.classes import fields_of

_HOOKED = {"RawAgent", "WorkflowAgent"}
_IN_SIGHT = {"BaseAgent", "BaseChatClient", "Workflow", "FunctionalWorkflow"}
_ASSISTANT = Piece("assistant")


def defining_class(cls: type) -> type | None:
    """The class whose `run` needs a hook of its own, if any does."""
    bases = code.class_mro(cls)
    if any(code.class_name(base) in _HOOKED and schema.is_frameworks(code.module_of(base)) for base in bases):
        return None
    owner = next((base for base in bases if "run" in code.class_dict(base) and not _is_layer(base)), None)
    member = owner and code.class_dict(owner)["run"]
    return owner if type(getattr(member, "__wrapped__", member)) is types.FunctionType else None


def run(owner: Callable[[], type | None], wiring: Wiring, wrapped: Wrapped, agent: Any, args: Any, kwargs: Any) -> Any:
    # A subclass that calls super() is one call, not two; and a mixin may serve classes that are not agents.
    if (type(agent) is not owner() and defining_class(type(agent)) is not owner()) or not _is_agent(type(agent)):
        return wrapped(*args, **kwargs)
    if _delegates(agent):
        return agents.run(wiring, wrapped, agent, args, kwargs)
    exchange = _Exchange(agent, args[0] if args else kwargs.get("messages"), kwargs.get("session"))
    return agents.run(wiring, partial(exchange.ask, wrapped), agent, args, kwargs, exchange.send)


def get_messages(wiring: Wiring, wrapped: Wrapped, context: Any, args: Any, kwargs: Any) -> Any:
    """An agent that runs its own providers takes what they have added from the context, just before it asks."""
    found = wrapped(*args, **kwargs)
    if (here := current.get()) and here.gathers and (gather := here.gathers()):
        gather(context, found)
    return found


def _is_agent(cls: type) -> bool:
    return "BaseAgent" in map(code.class_name, code.class_mro(cls))


def _is_layer(cls: type) -> bool:
    """The framework's mixins pass the call on, and `Agent` goes through them too."""
    return schema.is_frameworks(code.module_of(cls)) and not _is_agent(cls)


@guarded
def _delegates(agent: object) -> bool:
    """Whether it holds an agent, a client or a workflow, whose own calls of a model are seen."""
    held = {type(value) for value in fields_of(agent).values()}
    return any(not _IN_SIGHT.isdisjoint(schema.kinds_of(cls)) for cls in held)


class _Exchange:
    """One question and its answer."""

    def __init__(self, agent: object, given: Any, session: Any) -> None:
        self._agent, self._given, self._session = agent, given, session
        self._sent: tuple[Watched, ModelCall, PromptSent] | None = None
        self._pieces: list[str] = []

    @guarded
    def send(self, here: Here) -> None:
        watched, agent, given = here.watched, self._agent, self._given
        fields = fields_of(agent)
        items = given if type(given) in (list, tuple) else [given]
        if "A2AAgent" in schema.kinds_of(type(agent)):
            items = items[-1:]  # all that it sends
        elif fields.get("context_providers"):
            here.gathers = weakref.WeakMethod(self._gathered)
        prompt = messages.prompt_of_input(items, self._service_id())
        event = PromptSent(
            here.step.activity.executor if here.step else watched.run.info.instance.name,
            prompt,
            partial(suppliers.supplier_of, agent),
            sites.shown_source,
            partial(credentials.of_call, fields.get("_http_client", fields.get("client")), None, {}),
            lambda: None,
            fields.get("name") or "",
            form="remote",
            stored="remote-conversation",
        )
        watched.relays = True
        self._sent = watched, calls.prompt_sent(watched.wiring.engine, watched.run, event), event

    def _gathered(self, context: Any, found: Any) -> None:
        if self._sent:
            self._check_context(*self._sent, context, found)
            self._sent[0].enforce()

    @guarded
    def _check_context(self, watched: Watched, call: ModelCall, event: PromptSent, context: Any, found: Any) -> None:
        here = current.get()
        prompt = messages.prompt_of(
            found, {"instructions": context.instructions}, None, here.instructed if here else None
        )
        calls.prompt_extended(watched.wiring.engine, call, replace(event, prompt=prompt))

    def _service_id(self) -> str | None:
        return messages.service_id_in(getattr(self._session, "service_session_id", None))

    def ask(self, wrapped: Wrapped, /, *args: Any, **kwargs: Any) -> Any:
        result = wrapped(*args, **kwargs)
        if type(result) is types.CoroutineType:
            return in_place_of(result, self._awaiting)
        if type(result) is types.AsyncGeneratorType:
            return Pulled(result, self._pull, lambda: None)
        self._hook(result)
        return result

    @guarded
    def _hook(self, stream: Any) -> None:
        if hasattr(type(stream), "with_result_hook"):
            stream.with_result_hook(self._answered)
        elif self._sent:
            watched = self._sent[0]
            watched.wiring.engine.policy.could_not_check(watched.run.verdict, "reply")

    async def _awaiting(self, work: Any) -> Any:
        result = await work
        if is_stream(result):  # it comes later, out of sight
            self._hook(None)
        else:
            self._answered(result)
        return result

    async def _pull(self, pull: Callable[[], Awaitable[Any]]) -> Any:
        try:
            update = await pull()
        except StopAsyncIteration:
            self._answered("".join(self._pieces))
            raise
        self._pieces += guarded(messages.said_in)(update) or ()
        return update

    def _answered(self, response: object) -> None:
        sent, self._sent = self._sent, None
        if sent and sent[0].run.outcome is None:
            self._note_reply(*sent, response)
            sent[0].enforce()

    @guarded
    def _note_reply(self, watched: Watched, call: ModelCall, event: PromptSent, response: object) -> None:
        texts = messages.said_in(response)
        if not call.public:
            watched.output(OutputSent(call.executor, texts, relayed=True))
        reply = Reply(texts, [_ASSISTANT] * len(texts), self._service_id(), None, None, None)
        calls.reply_received(watched.wiring.engine, call, ReplyReceived(reply, event.prompt))
