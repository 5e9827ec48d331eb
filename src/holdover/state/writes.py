"""What a handler's code could write, read from its bytecode.

This settles who changed state while nobody was looking: if the handler can only read it, the
application did. It also tells setting up on first use from keeping a task's data.
"""

import dis
import weakref
from collections.abc import Iterable, Sequence
from itertools import pairwise
from types import CodeType
from typing import NamedTuple

from holdover.state import code

_ANYTHING = "*"
_READERS = frozenset([*dir(str), *dir(tuple), *dir(frozenset), "get", "items", "keys", "values", "search", "match"])
_MUTATORS = frozenset([*dir(list), *dir(dict), *dir(set), "put", "put_nowait", "appendleft"]) - _READERS
_FILLERS = ("update", "extend")
_LIBRARY_WRITERS = frozenset(["setattr", "delattr", "vars", "__dict__", "heappush", "heappop", "insort", "setitem"])
_OPERANDS = {"STORE_ATTR": 2, "DELETE_ATTR": 1, "STORE_SUBSCR": 3, "DELETE_SUBSCR": 2, "STORE_SLICE": 4}
_LASTING = ("STORE_ATTR", "DELETE_ATTR", "STORE_GLOBAL", "DELETE_GLOBAL", "STORE_DEREF", "DELETE_DEREF")
_NAMING = frozenset([*dis.hasname, *dis.haslocal, *dis.hasfree])
_NOT_STATE = frozenset(["self", "cls", "ctx"])


class _Writes(NamedTuple):
    changed: frozenset[str]  # assigned or changed outright, other than in setting up
    called_on: frozenset[str]  # a method that is not known is called on it
    loaded: frozenset[str]  # as in `if self.table is None: self.table = load()`, from none of the arguments
    flags: frozenset[str]  # set to say that this has been done


_known: dict[int, _Writes] = {}


def may_write(functions: Iterable[CodeType], path: Sequence[str]) -> bool:
    """Whether the code could change what this path of names leads to. The methods it calls are among `functions`."""
    for writes in map(_writes, functions):
        if not writes.changed.isdisjoint((_ANYTHING, *path)):
            return True
        if any(path[-1] in names for names in (writes.called_on, writes.loaded, writes.flags)):
            return True
    return False


def set_up_as(functions: list[CodeType], name: str) -> str | None:
    """Returns "data" or "flag" if the code sets this name only on first use, from nothing that a task gave it."""
    for function in functions:
        writes = _known.get(id(function)) or _writes(function)
        if name in writes.loaded or name in writes.flags:
            if any(name in _writes(each).changed for each in functions):
                return None
            return "flag" if name in writes.flags else "data"
    return None


def _writes(function: CodeType) -> _Writes:
    if id(function) not in _known:
        parts = [_Reading(part).writes() for part in code.nested_code(function)]
        _known[id(function)] = _Writes(*(frozenset[str]().union(*column) for column in zip(*parts, strict=True)))
        weakref.finalize(function, _known.pop, id(function), None).atexit = False
    return _known[id(function)]


class _Write(NamedTuple):
    """One instruction that changes something."""

    at: int
    name: str | None  # what it assigns, if it is an assignment
    through: set[str]  # the names that lead to the object that it changes
    value: list[dis.Instruction]
    fills: bool  # it could be the way that something is loaded


class _Reading:
    def __init__(self, function: CodeType) -> None:
        self._function = function
        self._steps = list(dis.get_instructions(function))
        self._parameters = set(function.co_varnames[: function.co_argcount + function.co_kwonlyargcount])
        if "." in function.co_qualname.rpartition("<locals>.")[2]:  # a method, whose first parameter is its object
            self._parameters -= set(function.co_varnames[:1])
        self._aliases: dict[str, set[str]] = {}
        for index, step in enumerate(self._steps):
            if step.opname.startswith(("STORE_FAST", "STORE_DEREF")):
                line = self._line(index)
                sources = _names_in([*self._operands(index, 1), *line])
                if any(each.opname.startswith("MATCH_") for each in line):  # its subject is on another line
                    sources |= self._parameters
                for name in _named(step):
                    self._aliases.setdefault(name, set()).update(sources)

    def writes(self) -> _Writes:
        found: list[_Write] = []
        called_on: set[str] = set()
        for at, step in enumerate(self._steps):
            if step.opname in _LASTING or step.opname in _OPERANDS:
                value = self._operands(at, _OPERANDS.get(step.opname, 1))
                through = _names_in(self._operands(at, 1) if step.opname.endswith("ATTR") else value)
                name = step.argval if step.opname in _LASTING else None
                found.append(_Write(at, name, through if step.opname in _OPERANDS else set(), value, True))
            elif _loads_method(step) and step.argval in _MUTATORS:
                line = [each for each in self._steps[at + 1 :] if _line_of(each) == _line_of(step)]
                found.append(_Write(at, None, _names_in(self._operands(at, 1)), line[:-2], step.argval in _FILLERS))
            elif _loads_method(step) and step.argval not in _READERS:
                called_on |= _names_in(self._operands(at, 1))
        loaded, flags = self._setting_up(found)
        rest = [write for write in found if write.at not in loaded and write.at not in flags]
        changed = self._with_aliases(set().union(*(write.through for write in rest))) - _NOT_STATE
        if not changed.isdisjoint(self._parameters) or not _LIBRARY_WRITERS.isdisjoint(self._function.co_names):
            changed.add(_ANYTHING)
        changed.update(write.name for write in rest if write.name)
        names = (changed, self._with_aliases(called_on), loaded.values(), flags.values())
        return _Writes(*map(frozenset, names))

    def _setting_up(self, writes: list[_Write]) -> tuple[dict[int, str], dict[int, str]]:
        """The writes under a test of something that they themselves set, if none of it comes from an argument."""
        loaded: dict[int, str] = {}
        flags: dict[int, str] = {}
        for at, step in enumerate(self._steps):
            test = self._operands(at, 1) if step.opname.startswith("POP_JUMP") else []
            if not test or self._is_given(test):
                continue
            tested = _names_in(test) - _NOT_STATE
            later = [write for write in writes if write.at > at and write.fills and not self._is_given(write.value)]
            inside = [write for write in later if self._steps[write.at].offset < step.argval]
            for block in (inside, later):  # the body of the `if`, or what follows an early return
                targets = {write.at: write.name or min(write.through & tested, default="") for write in block}
                calls = {write.at for write in block if _is_loading(write, targets[write.at])}
                if calls and not tested.isdisjoint(targets.values()):
                    loaded |= {index: targets[index] for index in calls}
                    flags |= {
                        write.at: targets[write.at] for write in block if _is_flag(write) and write.name in tested
                    }
                    break
        return loaded, flags

    def _is_given(self, steps: list[dis.Instruction]) -> bool:
        # `x.get()`, with no key, is how a context variable gives the current request's data.
        if any(step.argval == "get" and after.opname in ("PRECALL", "CALL") for step, after in pairwise(steps)):
            return True
        return not self._parameters.isdisjoint(self._with_aliases(_names_in(steps)))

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

    def _line(self, index: int) -> list[dis.Instruction]:
        """The instructions before this one on its line: what a loop variable or an unpacked name stands for."""
        return [step for step in self._steps[:index] if _line_of(step) == _line_of(self._steps[index])]


def _is_loading(write: _Write, target: str) -> bool:
    calls = any(step.opname.startswith("CALL") for step in write.value)
    return bool(target) and (calls or _is_table(write)) and write.name not in _names_in(write.value)


def _is_table(write: _Write) -> bool:
    """Whether it assigns a list, dict or set that is written out in constants."""
    builds = any(step.opname.startswith("BUILD_") for step in write.value)
    return builds and write.name is not None and _names_in(write.value) <= _NOT_STATE


def _is_flag(write: _Write) -> bool:
    return bool(write.value) and type(write.value[0].argval) is bool


def _loads_method(step: dis.Instruction) -> bool:
    # A call on an imported name, or with *args, is compiled as a plain attribute load.
    plain = step.opname == "LOAD_ATTR"
    return step.opname == "LOAD_METHOD" or (plain and ("NULL|self" in step.argrepr or step.argval in _MUTATORS))


def _line_of(step: dis.Instruction) -> int | None:
    return step.positions.lineno if step.positions else None


def _named(step: dis.Instruction) -> tuple[str, ...]:
    if step.opcode not in _NAMING:
        return ()
    return step.argval if isinstance(step.argval, tuple) else (step.argval,)


def _names_in(steps: list[dis.Instruction]) -> set[str]:
    return {name for step in steps for name in _named(step)}
