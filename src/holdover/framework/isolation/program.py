"""Loads what the user named, and calls it: the factory, and the set-up around each task."""

import importlib
import inspect
import os
import sys
import traceback
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager, asynccontextmanager
from functools import reduce
from pathlib import Path
from types import FrameType
from typing import Any

from holdover.errors import HoldoverError
from holdover.framework import schema
from holdover.state.code import is_program

_TENANT_PARAMETERS = ("tenant", "tenant_id", "tenant_name")


class CannotDrive(Exception):
    """A task cannot be taken to its end. The message says why."""


def explain(error: BaseException) -> str:
    """Its type and the program's line; its message only if that is about code, since a handler's may quote data."""
    if isinstance(error, CannotDrive):
        return str(error)
    frames = list(traceback.walk_tb(error.__traceback__))
    raised_in = frames[-1][0].f_globals.get("__name__", "")
    from_framework = schema.is_frameworks(raised_in) and error.__cause__ is None
    about_code = isinstance(error, ImportError | SyntaxError | NameError | AttributeError) or raised_in.startswith(
        __package__
    )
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


def _import(name: str) -> Any:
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
    return found


def load(name: str) -> Any:
    found = _import(name)
    if not (_runs(found) or callable(found) or hasattr(found, "build")):
        raise HoldoverError(f"{name} is a {type(found).__name__}, not a workflow, an agent or a factory")
    return found


def load_setup(name: str) -> Callable[..., object]:
    found: object = _import(name)
    if not callable(found):
        raise HoldoverError(f"{name} is a {type(found).__name__}, not a function that returns a context manager")
    return found


def file_of(name: str) -> Path | None:
    """Where a name that has been loaded came from."""
    module, _ = _parts(name)
    file = module if module.endswith(".py") else getattr(sys.modules.get(module), "__file__", None)
    return Path(file) if file else None


def _runs(value: object) -> bool:
    return not isinstance(value, type) and callable(getattr(value, "run", None))


@asynccontextmanager
async def instance_for(tenant: str, found: Any, setup: Callable[..., object] | None) -> AsyncIterator[Any]:
    """The workflow or agent for one task, inside that task's set-up."""
    manager = _call(setup, tenant) if setup else None
    if not setup:
        yield await _build(found, tenant, None)
    elif isinstance(manager, AbstractAsyncContextManager):
        async with manager as given:
            yield await _build(found, tenant, given)
    elif isinstance(manager, AbstractContextManager):
        with manager as given:
            yield await _build(found, tenant, given)
    else:
        raise CannotDrive(f"--setup returned a {type(manager).__name__}, not a context manager")


async def _build(made: Any, tenant: str, given: object) -> Any:
    if not _runs(made) and (isinstance(made, type) or not hasattr(made, "build")):
        made = _call(made, tenant, given)
        made = await made if inspect.isawaitable(made) else made
    if not _runs(made) and hasattr(made, "build"):
        made = made.build()
    if not _runs(made):
        raise CannotDrive(f"the factory returned neither a workflow nor an agent, but {type(made).__name__}")
    return made


def _call(function: Callable[..., Any], tenant: str, given: object = None) -> Any:
    """A parameter that is named for the tenant gets it. One other gets what the set-up gave, or else the tenant."""
    signature = inspect.signature(function)
    named = [each for each in signature.parameters.values() if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    values: dict[str, object] = {each.name: tenant for each in named if each.name in _TENANT_PARAMETERS}
    others = [each.name for each in named if each.default is each.empty and each.name not in values]
    spare = given if given is not None else None if values else tenant
    if len(others) > (spare is not None):
        raise CannotDrive(
            f"no value is known for {', '.join(others)}; a function may take the tenant, and what --setup yields"
        )
    bound = signature.bind_partial()
    bound.arguments.update(values | dict.fromkeys(others, spare))
    return function(*bound.args, **bound.kwargs)
