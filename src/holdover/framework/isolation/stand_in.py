"""Sits where every chat client sends its request: reads each prompt and, unless live, answers it.

The hooks stay for the life of the process, so that no straggler of the program reaches a real model.
"""

import asyncio
import itertools
import os
import secrets
from collections.abc import AsyncIterator, Mapping, Sequence
from contextvars import ContextVar
from fnmatch import fnmatchcase
from typing import Any

import wrapt
from agent_framework import (
    BaseChatClient,
    ChatResponse,
    ChatResponseUpdate,
    Content,
    Executor,
    FunctionInvocationLayer,
    Message,
    RawAgent,
    ResponseStream,
)

from holdover.framework import messages, models
from holdover.framework.isolation import answers
from holdover.framework.isolation.tasks import Ledger, Task, current_task

_LATENCY = 0.005  # long enough for overlapping tasks to take turns
_executor: ContextVar[str] = ContextVar("holdover.check.executor", default="")
_agent: ContextVar[str] = ContextVar("holdover.check.agent", default="")


class StandIn:
    def __init__(
        self, ledger: Ledger, *, live: bool, use_tools: bool, reply: str | None, public: Sequence[str]
    ) -> None:
        self._public = public
        self._ledger, self._live, self._use_tools, self._reply = ledger, live, use_tools, reply
        self._hooked: set[type] = set()
        self._stored: dict[str, set[Task]] = {}  # whose canaries each service-side conversation holds
        self._numbers = itertools.count(1)

    def install(self) -> None:
        """Call it after holdover has started, so that holdover's own hook on a client goes on top of this one."""
        wrapt.wrap_function_wrapper(BaseChatClient, "get_response", self._meet_client)
        wrapt.wrap_function_wrapper(RawAgent, "_call_chat_client", self._meet_agent)
        wrapt.wrap_function_wrapper(Executor, "execute", self._execute)
        if not self._live:  # clients refuse to be built without these
            azure = "AZURE_OPENAI_ENDPOINT" in os.environ
            for name in ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_MODEL") if azure else ("OPENAI_API_KEY", "OPENAI_MODEL"):
                os.environ.setdefault(name, "holdover-stand-in")

    def _hook(self, client: object) -> None:
        owner = models.defining_class(client)
        cls, method = (owner, models.INNERMOST) if owner else (type(client), "get_response")
        if cls not in self._hooked:
            self._hooked.add(cls)
            wrapt.wrap_function_wrapper(cls, method, self._call)

    def _meet_client(self, wrapped: Any, client: Any, args: Any, kwargs: Any) -> Any:
        self._hook(client)
        return wrapped(*args, **kwargs)

    def _meet_agent(self, wrapped: Any, agent: Any, args: Any, kwargs: Any) -> Any:
        _agent.set(agent.name or "")
        return self._meet_client(wrapped, agent.client, args, kwargs)

    async def _execute(self, wrapped: Any, executor: Any, args: Any, kwargs: Any) -> Any:
        if task := current_task.get():
            task.step("handler")
        self._ledger.reached.add(executor.id)
        outer = _executor.get()
        _executor.set(executor.id)
        try:
            return await wrapped(*args, **kwargs)
        finally:
            _executor.set(outer)

    def _call(self, wrapped: Any, client: Any, args: Any, kwargs: Any) -> Any:
        sent, options = args[0] if args else kwargs["messages"], kwargs.get("options") or {}
        texts = [*messages.texts_of(sent), *messages.texts_in(options.get("instructions"))]
        continued = next(filter(None, map(messages.service_id_in, map(options.get, messages.SERVICE_ID_OPTIONS))), None)
        owners = self._ledger.owners(texts) | self._stored.get(continued or "", set())
        task = current_task.get()
        if task is None or not task.live:
            # A thread, or a worker that an earlier task started: the call is for the latest task that it names.
            task = max(owners, key=lambda owner: owner.number, default=None)
        if task:
            self._ledger.saw(task, owners, "prompt", _executor.get())
            task.step("model call")
            if task.question and not any(fnmatchcase(_agent.get(), glob) for glob in self._public):
                owners.add(task)  # what a model says to a task is that task's data
        if self._live:
            return wrapped(*args, **kwargs)
        parts = self._answer(client, task, sent, options, owners)
        conversation = self._store(client, continued, options, owners)
        wanted = options.get("response_format") if parts[0].type == "text" else None

        def finish(updates: Sequence[ChatResponseUpdate]) -> Any:
            return ChatResponse.from_updates(updates, output_format_type=wanted)

        async def updates() -> AsyncIterator[ChatResponseUpdate]:
            await asyncio.sleep(_LATENCY)
            yield ChatResponseUpdate(role="assistant", contents=parts, conversation_id=conversation)

        async def whole() -> Any:
            return finish([update async for update in updates()])

        return ResponseStream(updates(), finalizer=finish) if kwargs.get("stream") else whole()

    def _answer(
        self, client: Any, task: Task | None, sent: Sequence[Message], options: Mapping[str, Any], owners: set[Task]
    ) -> list[Content]:
        canaries = " ".join(owner.canary for owner in sorted(owners, key=lambda owner: -owner.number))
        text = f"{canaries} answer {next(self._numbers)}".strip()
        if task is None:
            return [Content.from_text(text)]
        if any(part.type == "function_result" and part.exception for message in sent for part in message.contents):
            self._ledger.note("a tool raised an error on its made-up arguments, so it was not fully exercised")
        if isinstance(client, FunctionInvocationLayer) and (
            calls := answers.tool_calls(self._ledger, task, options, text, use_tools=self._use_tools)
        ):
            return calls
        answer = answers.structured(task, sent[-1].text if sent else "", options.get("response_format"), text)
        return [Content.from_text(answer or (self._reply or "{canary}").replace("{canary}", text))]

    def _store(self, client: Any, continued: str | None, options: Mapping[str, Any], owners: set[Task]) -> str | None:
        """As the OpenAI Responses service: a conversation keeps its id, and each response has a new one."""
        if options.get("store") is False or not (continued or getattr(client, "STORES_BY_DEFAULT", False)):
            return None
        issued = continued if continued and not continued.startswith("resp_") else f"resp_{secrets.token_hex(16)}"
        self._stored[issued] = owners
        return issued
