"""Which names a handler's code could write to.

This settles who changed state while nobody was looking: if the handler can only read it, the
application did. Every doubt counts as a possible write.
"""

import dis
from collections.abc import Iterable
from functools import lru_cache
from types import CodeType

from holdover.state import code

_ANYTHING = "*"
_READERS = frozenset([*dir(str), *dir(tuple), *dir(frozenset), "get", "items", "keys", "values", "search", "match"])
_LIBRARY_WRITERS = frozenset(["setattr", "delattr", "vars", "__dict__", "heappush", "heappop", "insort", "setitem"])
_OPERANDS = {"STORE_ATTR": 2, "DELETE_ATTR": 1, "STORE_SUBSCR": 3, "DELETE_SUBSCR": 2, "STORE_SLICE": 4}
_NAMING = frozenset([*dis.hasname, *dis.haslocal, *dis.hasfree])
_NOT_STATE = frozenset(["self", "cls", "ctx"])


def may_write(functions: Iterable[CodeType], path_names: Iterable[str]) -> bool:
    wanted = {_ANYTHING, *path_names}
    return any(not wanted.isdisjoint(_written(part)) for each in functions for part in code.nested_code(each))


@lru_cache(maxsize=4096)
def _written(function: CodeType) -> frozenset[str]:
    steps = list(dis.get_instructions(function))
    mutated: set[str] = set()
    rebound: set[str] = set()
    aliases: dict[str, set[str]] = {}
    for index, step in enumerate(steps):
        if step.opname in _OPERANDS:
            mutated |= _operand_names(steps, index, _OPERANDS[step.opname])
        elif _loads_method(steps, index) and step.argval not in _READERS:
            mutated |= _operand_names(steps, index, 1)
        if step.opname.startswith(("STORE_", "DELETE_")):
            rebound.update(_named(step))
            for name in _named(step) if step.opcode not in dis.hasname else ():
                aliases.setdefault(name, set()).update(_statement_names(steps, index))
    while more := set().union(*(aliases.get(name, ()) for name in mutated)) - mutated:
        mutated |= more
    mutated -= _NOT_STATE
    parameters = function.co_varnames[: function.co_argcount + function.co_kwonlyargcount]
    if not mutated.isdisjoint(parameters) or not _LIBRARY_WRITERS.isdisjoint(function.co_names):
        mutated.add(_ANYTHING)
    return frozenset(mutated | rebound.difference(function.co_varnames) | _stored_attributes(steps))


def _stored_attributes(steps: list[dis.Instruction]) -> set[str]:
    return {step.argval for step in steps if step.opname in ("STORE_ATTR", "DELETE_ATTR")}


def _loads_method(steps: list[dis.Instruction], index: int) -> bool:
    step = steps[index]
    if step.opname == "LOAD_METHOD":
        return True
    # A call on an imported name, or with *args, is compiled as a plain attribute load.
    return step.opname == "LOAD_ATTR" and ("NULL|self" in step.argrepr or step.argval in ("append", "update", "add"))


def _named(step: dis.Instruction) -> tuple[str, ...]:
    if step.opcode not in _NAMING:
        return ()
    return step.argval if isinstance(step.argval, tuple) else (step.argval,)


def _operand_names(steps: list[dis.Instruction], index: int, operands: int) -> set[str]:
    """The names in the expressions that put this instruction's operands on the stack."""
    found: set[str] = set()
    for step in reversed(steps[:index]):
        found.update(_named(step))
        operands -= dis.stack_effect(step.opcode, step.arg, jump=False)
        if operands <= 0:
            break
    return found


def _statement_names(steps: list[dis.Instruction], index: int) -> set[str]:
    """What a local may stand for: the names of its value, or of its line for a loop or an unpacking."""
    line = steps[index].positions and steps[index].positions.lineno  # type: ignore[union-attr]
    on_line = [
        name for step in steps[:index] if step.positions and step.positions.lineno == line for name in _named(step)
    ]
    return _operand_names(steps, index, 1).union(on_line)
