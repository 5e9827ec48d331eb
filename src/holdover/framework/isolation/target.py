"""The workflow, agent or factory that is checked, and how one task is put through it."""

import inspect
import typing
from collections.abc import Callable
from typing import Any

from holdover.framework.isolation import samples
from holdover.framework.isolation.program import CannotDrive, instance_for
from holdover.framework.isolation.tasks import Ledger, Task
from holdover.state.contents import contents

DEFAULT_INPUT = "{canary} is my reference. Please look into my request."
_MOST_ROUNDS = 8
_MOST_OBJECTS = 1_000_000
_INNER_EVENTS = ("executor_invoked", "executor_completed")  # they carry whatever executors pass each other


class Target:
    def __init__(self, found: Any, setup: Callable[..., object] | None, template: str | None, ledger: Ledger) -> None:
        self._found, self._setup, self._template, self._ledger = found, setup, template, ledger

    async def drive(self, task: Task, *, stream: bool = False, drop: bool = False) -> None:
        failure = None
        async with instance_for(task.tenant, self._found, self._setup) as instance:
            try:
                await self._drive(task, instance, stream=stream, drop=drop)
            except Exception as error:
                failure = error
                raise
        if failure:  # the set-up swallowed it, and the task has still not been driven
            raise failure

    async def _drive(self, task: Task, instance: Any, *, stream: bool, drop: bool) -> None:
        task.roots.append(instance)
        text = task.fill(self._template or DEFAULT_INPUT)
        if hasattr(instance, "create_session"):
            await self._drive_agent(task, instance, text, stream=stream, drop=drop)
            return
        try:
            message = samples.of_types(_input_types(instance), text, invent=self._template is None)
        except ValueError as error:
            raise CannotDrive(f"{error}. Give --input a JSON template that fits") from None
        arguments: dict[str, Any] = {"message": message}
        for round_ in range(_MOST_ROUNDS):
            events = await self._read(task, instance.run(**arguments, stream=stream), drop=drop)
            requests = [event for event in events if event.type == "request_info"]
            if drop or not requests:
                return
            arguments = {"responses": {each.request_id: _response(each, task, round_) for each in requests}}
        self._ledger.note(f"tasks were left waiting, since the workflow still asked after {_MOST_ROUNDS} rounds")

    async def _drive_agent(self, task: Task, agent: Any, text: str, *, stream: bool, drop: bool) -> None:
        task.roots.append(session := agent.create_session())
        for response in await self._read(task, agent.run(text, session=session, stream=stream), drop=drop):
            if hasattr(agent, "workflow") and not drop and _asks(response):
                raise CannotDrive("the agent's workflow stopped to ask for input. Check the workflow itself")

    async def _read(self, task: Task, running: Any, *, drop: bool) -> list[Any]:
        if not hasattr(running, "__aiter__"):
            result = await running
            items = list(result) if isinstance(result, list) else [result]
            for item in items:
                self.look_at_output(task, item)
            return items
        items = []
        first = next(iter(self._ledger.tasks.values()))
        async for item in running:
            items.append(item)
            self.look_at_output(task, item)
            handled = getattr(item, "type", "") == "executor_completed"
            if drop and (task.steps["model call"] if first.steps["model call"] else handled):
                break
        return items

    def look_at_output(self, task: Task, item: Any) -> None:
        if getattr(item, "type", "") not in _INNER_EVENTS:
            texts = [*contents(item, _MOST_OBJECTS).texts, str(getattr(item, "data", item))]
            self._ledger.saw(task, self._ledger.owners(texts), "output", getattr(item, "executor_id", None) or "")


def _asks(response: Any) -> bool:
    parts = [part for message in getattr(response, "messages", [response]) for part in message.contents]
    return any(part.type == "function_approval_request" or part.name == "request_info" for part in parts)


def _input_types(workflow: Any) -> list[Any]:
    if hasattr(workflow, "input_types"):
        return list(workflow.input_types)
    function = getattr(workflow, "_func", None)
    if function is None:
        raise CannotDrive(f"a {type(workflow).__name__} is not a workflow or an agent")
    return [typing.get_type_hints(function).get(next(iter(inspect.signature(function).parameters), ""), Any)]


def _response(request: Any, task: Task, round_: int) -> Any:
    """Plays the person in the loop, who approves, and in a handoff says one thing more and leaves."""
    for source in (request.data, request.response_type):
        if callable(getattr(source, "approve", None)):
            return source.approve()
    if round_ and hasattr(request.data, "terminate"):
        return request.data.terminate()
    try:
        return samples.of_types([request.response_type], f"{task.canary} reply {round_ + 1}", invent=True)
    except ValueError as error:
        raise CannotDrive(f"{error} to answer the request of {request.source_executor_id}") from None
