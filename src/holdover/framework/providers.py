"""The tenant and the user that an agent's providers were built for.

They stand in only where nothing else names one. Such an id may be the same for every caller by mistake, which is
itself a leak, so a tenant only ever tells tasks apart, and a user counts only if it looks like one caller's.
"""

from collections.abc import Iterable
from types import CodeType, FunctionType
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from msgspec import Struct
from msgspec.structs import replace

from holdover.engine.core import Engine
from holdover.events import Call
from holdover.framework import schema, sites
from holdover.health import guarded
from holdover.state import code
from holdover.state.classes import fields_of
from holdover.state.nodes import Node

_IDS = frozenset(["tenant_id", "user_id"])
_SEVERAL = object()


class _Provider(Struct):
    spelled: frozenset[int]  # hash() of each constant of the code that built it
    is_history: bool
    serves: object = None  # the hash of the task that it has served


class Providers:
    """Those that have an id. Most programs have none, and then nothing is looked for."""

    def __init__(self) -> None:
        self.known: WeakKeyDictionary[Node, _Provider] = WeakKeyDictionary()
        self._without_ids: WeakSet[Node] = WeakSet()  # classes, by identity: hashing one would call its metaclass

    @guarded
    def built(self, engine: Engine, provider: object) -> None:
        cls = type(provider)
        with engine.lock:
            node = engine.nodes.of(cls)
        if node in self._without_ids:  # the framework makes a history provider in each new agent's first run
            return
        makers = [
            made for base in code.class_mro(cls) if type(made := code.class_dict(base).get("__init__")) is FunctionType
        ]
        if all(_IDS.isdisjoint(code.names(each.__code__).stored_attributes) for each in makers):
            self._without_ids.add(node)
            return
        spelled = [
            value for each in makers for value in (*(each.__defaults__ or ()), *(each.__kwdefaults__ or {}).values())
        ]
        spelled += [value for each in makers for value in _constants(each.__code__, each.__globals__)]
        if frame := sites.program_frame(cls):
            spelled += _constants(frame.f_code, frame.f_globals)
        hashes = frozenset(hash(value) for value in spelled if type(value) in (str, int))
        with engine.lock:
            self.known[engine.nodes.of(provider)] = _Provider(hashes, "HistoryProvider" in schema.kinds_of(cls))

    @guarded
    def name_caller(self, engine: Engine, call: Call, subject: object) -> None:
        """Adds to the call's names, if all the providers of the agent, or of the workflow's agents, agree."""
        who, tenants, users = call.caller, set(), set()
        link = who.conversation or call.session
        with engine.lock:
            for provider in (
                each for agent in _agents_of(subject) for each in fields_of(agent).get("context_providers") or ()
            ):
                if (known := self.known.get(engine.nodes.of(provider))) is None:
                    continue
                tenant, user = (fields_of(provider).get(name) for name in ("tenant_id", "user_id"))
                if known.is_history and _is_name(tenant):
                    tenants.add(str(tenant))
                task = hash((who.tenant, link)) if link else object()
                known.serves = task if known.serves in (None, task) else _SEVERAL
                if _is_name(user) and hash(user) not in known.spelled and known.serves is not _SEVERAL:
                    users.add(str(user))
        if who.tenant is None and len(tenants) == 1:
            call.caller = replace(who, tenant=tenants.pop(), tenant_assumed=True)
        elif who.tenant is not None and who.user is None and len(users) == 1:
            call.caller = replace(who, user=users.pop(), unverified=(*who.unverified, "user"))


def _agents_of(subject: object) -> Iterable[object]:
    if "Workflow" not in schema.kinds_of(type(subject)):
        return [subject]
    return [fields_of(executor).get("_agent") for executor in fields_of(subject)["executors"].values()]


def _constants(body: CodeType, namespace: dict[str, Any]) -> list[object]:
    return [*body.co_consts, *(namespace.get(name) for name in body.co_names if name.isupper())]


def _is_name(value: object) -> bool:
    return type(value) is int or (type(value) is str and value != "")
