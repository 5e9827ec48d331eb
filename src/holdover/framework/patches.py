"""The table of hooks, and putting them in and taking them out."""

import copy
import sys
import weakref
from collections.abc import Callable
from functools import partial
from importlib import import_module
from os.path import exists
from types import ModuleType
from typing import Any

import wrapt

from holdover import health
from holdover.framework import (
    agents,
    custom_agents,
    direct_calls,
    handlers,
    hosts,
    layout,
    models,
    parts,
    restores,
    schema,
    sites,
    workflows,
)
from holdover.framework.watching import Hook, Wiring, Wrapped, Wrapper, live_here
from holdover.health import guarded
from holdover.state import code, shapes


def _built(wiring: Wiring, wrapped: Wrapped, obj: object, args: Any, kwargs: Any) -> None:
    sites.note_built(wiring.engine, obj)
    wrapped(*args, **kwargs)


def _agent_built(wiring: Wiring, wrapped: Wrapped, agent: object, args: Any, kwargs: Any) -> None:
    if _installed and not _installed.watches(type(agent)):
        _installed.watch_agent(type(agent))
    _built(wiring, wrapped, agent, args, kwargs)


def _provider_built(wiring: Wiring, wrapped: Wrapped, obj: object, args: Any, kwargs: Any) -> None:
    if not schema.is_frameworks(code.module_of(type(obj))):  # the framework's own keep their state in the session
        sites.note_built(wiring.engine, obj)
    wiring.providers.built(wiring.engine, obj)
    sites.learn_source(type(obj), args[0] if args else kwargs.get("source_id"))
    wrapped(*args, **kwargs)


def _get_response(wiring: Wiring, wrapped: Wrapped, client: object, args: Any, kwargs: Any) -> Any:
    # Only a client's innermost method sees the prompt after compaction, and each class has its own.
    if _installed and not _installed.watches(type(client)):
        _installed.watch_client(client)
    return wrapped(*args, **kwargs) if live_here() else direct_calls.get_response(wiring, wrapped, client, args, kwargs)


_WORKFLOW, _FUNCTIONAL = "agent_framework._workflows._workflow", "agent_framework._workflows._functional"
_EXECUTOR, _MAGENTIC = "agent_framework._workflows._executor", "agent_framework_orchestrations._magentic"
_AGENTS, _SESSIONS = "agent_framework._agents", "agent_framework._sessions"
_WHERE_BUILT = "the lines that build things"

HOOKS = (
    Hook(_WORKFLOW, "Workflow._run_core", workflows.run_core, "workflow runs"),
    Hook(_WORKFLOW, "Workflow.cancel_pending_requests", workflows.cancel_requests, ""),
    Hook(_WORKFLOW, "start_workflow_span", workflows.run_span, ""),
    Hook(_FUNCTIONAL, "FunctionalWorkflow._run_core", workflows.run_core, "functional workflows"),
    Hook(_FUNCTIONAL, "FunctionalWorkflow._execute", workflows.functional_body, "functional workflows' writes"),
    Hook(_FUNCTIONAL, "start_workflow_span", workflows.run_span, ""),
    Hook("agent_framework._workflows._runner", "RunnerImpl.restore_from_checkpoint", restores.restore, "restores"),
    Hook(
        "agent_framework._workflows._checkpoint",
        "WorkflowCheckpoint.__init__",
        restores.checkpoint_made,
        "checkpoints",
    ),
    Hook(_EXECUTOR, "Executor._find_handler", handlers.find_handler, "handlers"),
    Hook(_MAGENTIC, "MagenticOrchestrator._reset_and_replan", handlers.reset_and_replan, "Magentic resets"),
    Hook("agent_framework._middleware", "AgentMiddlewareLayer.run", agents.run, "agents' middleware"),
    Hook(_AGENTS, "RawAgent.run", agents.run, "agents outside workflows"),
    Hook("agent_framework._workflows._agent", "WorkflowAgent.run", agents.run, "the sessions of as_agent()"),
    Hook(_AGENTS, "RawAgent._call_chat_client", models.call_chat_client, "agents' spans and custom clients"),
    Hook("agent_framework._clients", "BaseChatClient.get_response", _get_response, "model calls"),
    Hook(_SESSIONS, "SessionContext.get_messages", custom_agents.get_messages, "what providers give custom agents"),
    Hook(_SESSIONS, "SessionContext.extend_instructions", models.extend_instructions, "who adds to instructions"),
    Hook(_SESSIONS, "AgentSession.__init__", agents.session_made, "sessions that are made in a run"),
    Hook(_AGENTS, "RawAgent.__init__", agents.agent_made, "which credentials are the program's own"),
    Hook(_WORKFLOW, "Workflow.__init__", _built, _WHERE_BUILT),
    Hook(_FUNCTIONAL, "FunctionalWorkflow.__init__", _built, _WHERE_BUILT),
    Hook(_EXECUTOR, "Executor.__init__", _built, _WHERE_BUILT),
    Hook(_AGENTS, "BaseAgent.__init__", _agent_built, "remote and custom agents"),
    Hook(_SESSIONS, "ContextProvider.__init__", _provider_built, _WHERE_BUILT),
    Hook(_MAGENTIC, "MagenticManagerBase.__init__", _built, _WHERE_BUILT),
)


class _PublicMethod(wrapt.BoundFunctionWrapper):  # type: ignore[type-arg]
    """A program may copy or pickle something that holds a bound method, which wrapt's proxy refuses."""

    def __copy__(self) -> Any:
        return self

    def __deepcopy__(self, memo: Any) -> Any:
        return getattr(copy.deepcopy(self.__self__, memo), self.__name__)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return getattr, (self.__self__, self.__name__)


class _PublicWrapper(wrapt.FunctionWrapper):  # type: ignore[type-arg]
    __bound_function_wrapper__ = _PublicMethod


class Patches:
    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        self._handles: dict[int, tuple[weakref.ref[Any], str, weakref.ref[Any]]] = {}
        self._enabled = [True]  # emptied at the end, so that a wrapper that cannot be taken out passes calls through
        self._modules: set[ModuleType] = set()
        # For each class of client or agent, the wrapper that it goes through; or itself, if it needs none of its own.
        self._classes: dict[int, weakref.ref[Any]] = {}

    @guarded
    def patch_module(self, module: ModuleType) -> None:
        if module in self._modules:
            return
        self._modules.add(module)
        _ever_loaded.add(module)
        for hook in HOOKS:
            if hook.module == module.__name__ and not self._put(module, hook) and hook.sees:
                health.hook_missing(hook.target, hook.sees)
        if module.__name__ == _AGENTS:  # for the agents that were built before holdover started
            classes = [module.BaseAgent]
            for cls in classes:
                classes += type.__subclasses__(cls)
                self.watch_agent(cls)
        if host := hosts.MODULES.get(module.__name__):
            for hook in import_module(f"{hosts.__name__}.{host}").HOOKS:
                # Runs are still checked without it, so this is no reason to call them all unchecked.
                if not self._put(sys.modules.get(hook.module), hook) and hook.sees:
                    health.warn_once(f"this release has no {hook.target}, so holdover is blind to {hook.sees}")

    def _put(self, module: ModuleType | None, hook: Hook) -> bool:
        try:
            parent, name, _ = wrapt.resolve_path(module, hook.target)
        except AttributeError:
            return False
        self._wrap(parent, name, hook.wrapper)
        return True

    def watches(self, cls: type) -> bool:
        """A wrapper can vanish, as when a mock that it was put over is undone."""
        wrapper = self._classes.get(id(cls))
        return wrapper is not None and wrapper() is not None

    @guarded
    def watch_client(self, client: object) -> None:
        owner = models.defining_class(client)
        if owner is None:
            health.hook_missing(models.INNERMOST, "model calls")
            return
        self._watch_method(type(client), owner, models.INNERMOST, models.inner_get_response)

    @guarded
    def watch_agent(self, cls: type) -> None:
        if owner := custom_agents.defining_class(cls):
            self._watch_method(cls, owner, "run", custom_agents.run)
        else:
            self._remember(cls, weakref.ref(cls))

    def _watch_method(self, cls: type, owner: type, name: str, wrapper: Callable[..., Any]) -> None:
        if not self.watches(owner):
            self._remember(owner, self._wrap(owner, name, partial(wrapper, weakref.ref(owner))))
        self._remember(cls, self._classes[id(owner)])

    def _remember(self, cls: type, wrapper: weakref.ref[Any]) -> None:
        if id(cls) not in self._classes:
            weakref.finalize(cls, self._classes.pop, id(cls), None).atexit = False
        self._classes[id(cls)] = wrapper

    def _wrap(self, parent: Any, name: str, wrapper: Wrapper) -> weakref.ref[Any]:
        factory = wrapt.FunctionWrapper if name.startswith("_") else _PublicWrapper
        handle = weakref.ref(wrapt.wrap_object(parent, name, factory, (partial(wrapper, self._wiring), self._enabled)))
        key, handles = id(handle), self._handles
        handles[key] = (weakref.ref(parent, lambda _: handles.pop(key, None)), name, handle)
        return handle

    def remove(self) -> None:
        """Puts back what was wrapped, unless something else has been wrapped around it since."""
        self._enabled.clear()
        for parent_ref, name, handle_ref in reversed(list(self._handles.values())):
            parent, handle = parent_ref(), handle_ref()
            if parent is not None and handle is not None and vars(parent).get(name) is handle:
                setattr(parent, name, handle.__wrapped__)
        self._handles.clear()


_installed: Patches | None = None
_awaited: set[str] = set()
# A test runner may take a module out of sys.modules while the framework goes on handing out its classes.
_ever_loaded: set[ModuleType] = set()


def install(wiring: Wiring) -> None:
    """Hooks each of the framework's modules, now or when the program imports it."""
    global _installed
    _installed = Patches(wiring)
    if layout.shape_for not in shapes.rules:
        shapes.rules.insert(0, layout.shape_for)
        code.learn(parts.WORDS)
    for module in list(_ever_loaded):
        _installed.patch_module(module)
    for name in dict.fromkeys([*(hook.module for hook in HOOKS), *hosts.MODULES]):
        if name in sys.modules:
            _installed.patch_module(sys.modules[name])
        elif name not in _awaited:
            _awaited.add(name)
            wrapt.register_post_import_hook(_imported, name)
    for package in ("agent_framework", "agent_framework_orchestrations"):
        wrapt.register_post_import_hook(_check_modules, package)


def _imported(module: ModuleType) -> None:
    _awaited.discard(module.__name__)
    if _installed:
        _installed.patch_module(module)


@guarded
def _check_modules(package: ModuleType) -> None:
    """A module that has moved is never imported, so its hooks would be missed in silence."""
    for hook in HOOKS:
        top, *inner = hook.module.split(".")
        if top == package.__name__ and hook.sees and hook.module not in sys.modules:
            place = "/".join(inner)
            if not any(
                exists(f"{folder}/{place}{ending}") for folder in package.__path__ for ending in (".py", ".pyc", "")
            ):
                health.hook_missing(hook.target, hook.sees)


def uninstall() -> None:
    global _installed
    patches, _installed = _installed, None
    if patches:
        patches.remove()
