"""What a handler's code could write, read from its bytecode.

This settles who changed state while nobody was looking: if the handler can only read it, the
application did. Every doubt counts as a possible write.
"""

import dis
import weakref
from collections.abc import Iterable
from types import CodeType
from typing import NamedTuple

from holdover.state import code

_ANYTHING = "*"
_READERS = frozenset([*dir(str), *dir(tuple), *dir(frozenset), "get", "items", "keys", "values", "search", "match"])
_MUTATORS = frozenset([*dir(list), *dir(dict), *dir(set), "put", "put_nowait", "appendleft"]) - _READERS
_LIBRARY_WRITERS = frozenset(["setattr", "delattr", "vars", "__dict__", "heappush", "heappop", "insort", "setitem"])
_OPERANDS = {"STORE_ATTR": 2, "DELETE_ATTR": 1, "STORE_SUBSCR": 3, "DELETE_SUBSCR": 2, "STORE_SLICE": 4}
_LASTING = ("STORE_ATTR", "DELETE_ATTR", "STORE_GLOBAL", "DELETE_GLOBAL", "STORE_DEREF", "DELETE_DEREF")
_NAMING = frozenset([*dis.hasname, *dis.haslocal, *dis.hasfree])
_NOT_STATE = frozenset(["self", "cls", "ctx"])


class _Writes(NamedTuple):
    possible: frozenset[str]
    plain: frozenset[str]  # assigned or changed outright, and not as in `loaded_once`
    loaded_once: frozenset[str]  # as in `if self.table is None: self.table = load()`, from none of the arguments


_known: dict[int, _Writes] = {}


def may_write(functions: Iterable[CodeType], path_names: Iterable[str]) -> bool:
    wanted = {_ANYTHING, *path_names}
    return any(not wanted.isdisjoint(_writes(function).possible) for function in functions)


def is_loaded_once(functions: list[CodeType], name: str) -> bool:
    """Whether the code only ever sets this name on first use, from nothing that a task gave it."""
    for function in functions:
        if name in (_known.get(id(function)) or _writes(function)).loaded_once:
            return not any(name in _writes(each).plain for each in functions)
    return False


def _writes(function: CodeType) -> _Writes:
    if id(function) not in _known:
        parts = [_Reading(part).writes() for part in code.nested_code(function)]
        _known[id(function)] = _Writes(*(frozenset[str]().union(*column) for column in zip(*parts, strict=True)))
        weakref.finalize(function, _known.pop, id(function), None).atexit = False
    return _known[id(function)]


class _Reading:
    def __init__(self, function: CodeType) -> None:
        self._function = function
        self._steps = list(dis.get_instructions(function))
        self._parameters = set(function.co_varnames[: function.co_argcount + function.co_kwonlyargcount])
        self._aliases: dict[str, set[str]] = {}
        for index, step in enumerate(self._steps):
            if step.opname.startswith(("STORE_FAST", "STORE_DEREF")):
                for name in _named(step):
                    self._aliases.setdefault(name, set()).update(self._statement_names(index))

    def writes(self) -> _Writes:
        changed: set[str] = set()
        called_on: set[str] = set()
        assigned: set[str] = set()
        loaded_once: set[str] = set()
        for index, step in enumerate(self._steps):
            if step.opname in _LASTING and self._loads_once(index):
                loaded_once.add(step.argval)
                continue
            if step.opname in _LASTING:
                assigned.add(step.argval)
            if step.opname in _OPERANDS:
                changed |= _names_in(self._operands(index, _OPERANDS[step.opname]))
            elif _loads_method(step) and step.argval not in _READERS:
                (changed if step.argval in _MUTATORS else called_on).update(_names_in(self._operands(index, 1)))
        touched = self._with_aliases(changed | called_on) - _NOT_STATE
        if not touched.isdisjoint(self._parameters) or not _LIBRARY_WRITERS.isdisjoint(self._function.co_names):
            touched.add(_ANYTHING)
        plain = self._with_aliases(changed) | assigned
        return _Writes(frozenset(touched | assigned | loaded_once), frozenset(plain), frozenset(loaded_once))

    def _loads_once(self, index: int) -> bool:
        store = self._steps[index]
        value = self._operands(index, 2 if store.opname == "STORE_ATTR" else 1)
        before = self._steps[: index - len(value)]
        tested = any(step.argval == store.argval for step in before) and any("JUMP_" in step.opname for step in before)
        given = (self._parameters | set(self._function.co_freevars) | {store.argval}) - {"self", "cls"}
        is_call = any(step.opname.startswith("CALL") for step in value)
        return tested and is_call and given.isdisjoint(self._with_aliases(_names_in(value)))

    def _with_aliases(self, names: set[str]) -> set[str]:
        while more := set().union(*(self._aliases.get(name, ()) for name in names)) - names:
            names = names | more
        return names

    def _operands(self, index: int, count: int) -> list[dis.Instruction]:
        """The instructions that put this one's operands on the stack."""
        start = index
        while count > 0 and start > 0:
            start -= 1
            step = self._steps[start]
            # An await leaves the stack as it found it, but its loop's instructions do not add up to that.
            if step.opname == "JUMP_BACKWARD_NO_INTERRUPT":
                count += self._steps[start + 1].opname != "END_SEND"
            count -= dis.stack_effect(step.opcode, step.arg, jump=False)
        return self._steps[start:index]

    def _statement_names(self, index: int) -> set[str]:
        """What a local may stand for: the names of its value, or of its line for a loop or an unpacking."""
        line = _line(self._steps[index])
        return _names_in([*self._operands(index, 1), *(step for step in self._steps[:index] if _line(step) == line)])


def _loads_method(step: dis.Instruction) -> bool:
    # A call on an imported name, or with *args, is compiled as a plain attribute load.
    plain = step.opname == "LOAD_ATTR"
    return step.opname == "LOAD_METHOD" or (plain and ("NULL|self" in step.argrepr or step.argval in _MUTATORS))


def _line(step: dis.Instruction) -> int | None:
    return step.positions.lineno if step.positions else None


def _named(step: dis.Instruction) -> tuple[str, ...]:
    if step.opcode not in _NAMING:
        return ()
    return step.argval if isinstance(step.argval, tuple) else (step.argval,)


def _names_in(steps: list[dis.Instruction]) -> set[str]:
    return {name for step in steps for name in _named(step)}
