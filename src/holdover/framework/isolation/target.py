"""The workflow, agent or factory that is checked, and how one task is put through it."""

import importlib
import inspect
import os
import sys
import traceback
import typing
from functools import reduce
from pathlib import Path
from types import FrameType
from typing import Any

from holdover.errors import HoldoverError
from holdover.framework import layout
from holdover.framework.isolation import samples
from holdover.framework.isolation.tasks import Ledger, Task
from holdover.state.code import is_program
from holdover.state.contents import contents

DEFAULT_INPUT = "{canary} is my reference. Please look into my request."
_MOST_ROUNDS = 8
_MOST_OBJECTS = 1_000_000
_INNER_EVENTS = ("executor_invoked", "executor_completed")  # they carry whatever executors pass each other


class CannotDrive(Exception):
    """A task cannot be taken to its end. The message says why."""


def explain(error: BaseException) -> str:
    """Its type and the program's line; its message only if that is about code, since a handler's may quote data."""
    if isinstance(error, CannotDrive):
        return str(error)
    frames = list(traceback.walk_tb(error.__traceback__))
    raised_in = frames[-1][0].f_globals.get("__name__", "")
    from_framework = layout.is_frameworks(raised_in) and error.__cause__ is None
    about_code = isinstance(error, ImportError | SyntaxError | NameError | AttributeError) or raised_in == __name__
    said = str(error).strip().partition("\n")[0][:300] if from_framework or about_code else ""
    places = [f" at {Path(frame.f_code.co_filename).name}:{line}" for frame, line in frames if _is_programs(frame)]
    return ": ".join(filter(None, (type(error).__name__ + "".join(places[-1:]), said)))


def _is_programs(frame: FrameType) -> bool:
    module = frame.f_globals.get("__name__", "")
    return is_program(module) and not module.startswith("holdover.")


def _parts(name: str) -> tuple[str, str]:
    module, _, attribute = name.rpartition(":")
    if not module or not attribute:
        raise HoldoverError(f"expected module:name, such as app:workflow, and got {name}")
    return module, attribute


def load(name: str) -> Any:
    module, attribute = _parts(name)
    sys.path.insert(0, os.getcwd())
    if module.endswith(".py"):
        sys.path.insert(0, str(Path(module).absolute().parent))
        module = Path(module).stem
    sys.argv = [module]
    try:
        found = reduce(getattr, attribute.split("."), importlib.import_module(module))
    except (Exception, SystemExit) as error:
        raise HoldoverError(f"cannot load {name}: {explain(error)}") from None
    if not (_runs(found) or callable(found) or hasattr(found, "build")):
        raise HoldoverError(f"{name} is a {type(found).__name__}, not a workflow, an agent or a factory")
    return found


def file_of(name: str) -> Path | None:
    """Where a name that has been loaded came from."""
    module, _ = _parts(name)
    file = module if module.endswith(".py") else getattr(sys.modules.get(module), "__file__", None)
    return Path(file) if file else None


def _runs(value: object) -> bool:
    return not isinstance(value, type) and callable(getattr(value, "run", None))


class Target:
    def __init__(self, found: Any, template: str | None, ledger: Ledger) -> None:
        self._found, self._template, self._ledger = found, template, ledger

    async def _instance(self) -> Any:
        made = self._found
        if not _runs(made) and (isinstance(made, type) or not hasattr(made, "build")):
            made = made()
            made = await made if inspect.isawaitable(made) else made
        if not _runs(made) and hasattr(made, "build"):
            made = made.build()
        if not _runs(made):
            raise CannotDrive(f"the factory returned neither a workflow nor an agent, but {type(made).__name__}")
        return made

    async def drive(self, task: Task, *, stream: bool = False, drop: bool = False) -> None:
        instance = await self._instance()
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
