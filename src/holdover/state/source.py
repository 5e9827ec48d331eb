"""Two questions for the program's source: which lines write a field, and do they write what came in as an argument?

They are asked only of state that a second task has met. The answers go by names, not by types.
"""

import ast
import linecache
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

from holdover.owners import Site
from holdover.state import code

_CHANGES = re.compile(
    r"(append|extend|insert|add|update|set|put|push|write|pop|remove|discard|clear|sort|reverse|fill|resize|rotate)"
    r"(_\w+|left|default|item|lines)?$"
)
_WRITES_ITS_ARGUMENT = frozenset(["setattr", "delattr", "setitem", "heappush", "heappop", "insort", "shuffle"])
_GIVES_A_PART = frozenset(["get", "setdefault", "values", "items", "vars", "getattr", "enumerate", "next", "iter"])
_CONTEXTS = {"context", "ctx"}  # the usual names for what a framework passes about the call
_EQUIPMENT = {"agent", "function", "client"}  # and for the parts of that which are the program's own
_CONTEXT = "<context>"  # what a context variable gives is the current request's
_LITERAL = re.compile(r"""(["'])((?:\\.|(?!\1).)*)(?:\1|$)""")
_PLAIN_NAME = re.compile("[a-z_]{0,24}")
_LONGEST_CODE = 160

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class Line(NamedTuple):
    site: Site
    name: str  # the innermost field or constant key that it writes
    from_arguments: bool
    rebinds: bool  # it replaces what the name holds, as opposed to changing that
    adds_up: bool  # what it writes is made from what was there, as a sum is


class _Store(NamedTuple):
    line: int
    target: list[str]  # the names that lead to what is written, outermost first
    made_from: set[str]
    rebinds: bool
    adds_up: bool


class _Call(NamedTuple):
    callees: set[str]  # what it calls, or passes on to be called
    passes: set[str]  # the names of its arguments
    made_from: set[str]


class _Function:
    """What one function writes and calls, and where its variables come from."""

    def __init__(self, definition: _Definition, body: CodeType) -> None:
        self.name, self.file = body.co_name, body.co_filename
        self.decorated = bool(getattr(definition, "decorator_list", ()))
        self.parameters = {each.arg for each in ast.walk(definition.args) if isinstance(each, ast.arg)} - {
            "self",
            "cls",
        }
        # A plain function may take the object that it works on first, as a method does.
        self._its_object = set(body.co_varnames[:1]) - _CONTEXTS
        self.aliases: dict[str, set[str]] = {}
        self.sources: dict[str, set[str]] = {}
        self.stores: list[_Store] = []
        self.calls: list[_Call] = []
        nodes = list(ast.walk(definition))
        self._outer = {name for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}
        logs = {_added_to(node) for node in nodes}
        named = (node for node in nodes if isinstance(node, ast.Name | ast.Attribute) and node not in logs)
        self.reads = {node.id if isinstance(node, ast.Name) else node.attr for node in named}
        for node in nodes:
            self._read(node)

    def _read(self, node: ast.AST) -> None:
        match node:
            case ast.Assign(targets, value):
                self._assign(targets, value)
            case ast.AnnAssign(target, _, value) | ast.NamedExpr(target, value) if value:
                self._assign([target], value)
            case ast.For(target, value) | ast.AsyncFor(target, value) | ast.comprehension(target, value):
                self._assign([target], value)
            case ast.withitem(value, target) if target:
                self._assign([target], value)
            case ast.AugAssign(target, _, value):
                self._assign([target], ast.BinOp(target, ast.Add(), value), rebinds=False)
            case ast.Delete(targets):
                self._assign(targets, ast.Constant(None), rebinds=False)
            case ast.Match(subject, cases):
                patterns = [each for case in cases for each in ast.walk(case.pattern)]
                self._assign([ast.Name(name) for each in patterns if (name := getattr(each, "name", None))], subject)
            case ast.Call(function, arguments, keywords):
                self._call(node, function, [*arguments, *(each.value for each in keywords)])

    def _assign(self, targets: Sequence[ast.expr], value: ast.expr, *, rebinds: bool = True) -> None:
        for target in targets:
            if isinstance(target, ast.Tuple | ast.List):
                pairs = isinstance(value, ast.Tuple) and len(value.elts) == len(target.elts)
                for at, part in enumerate(target.elts):
                    self._assign([part], value.elts[at] if pairs and isinstance(value, ast.Tuple) else value)
            elif isinstance(target, ast.Name) and target.id not in self._outer:
                self.aliases.setdefault(target.id, set()).update(_chain(value))
                self.sources.setdefault(target.id, set()).update(_variables(value))
            elif chain := _chain(target):
                filed = isinstance(target, ast.Subscript) and not isinstance(target.slice, ast.Constant)
                key = [target.slice] if isinstance(target, ast.Subscript) and filed else []
                self._store(target.lineno, chain, [value, *key], rebinds and not filed)

    def _call(self, call: ast.Call, function: ast.expr, arguments: list[ast.expr]) -> None:
        chains = [_chain(each) for each in arguments]
        name = function.attr if isinstance(function, ast.Attribute) else getattr(function, "id", "")
        passes = {chain[-1] for chain in chains if chain}
        self.calls.append(_Call({name, *(chain[-1] for chain in chains if chain)}, passes, _variables(*arguments)))
        if name in _WRITES_ITS_ARGUMENT and arguments:
            field = _constant(arguments[1]) if name == "setattr" and len(arguments) > 1 else []
            self._store(call.lineno, chains[0] + field, arguments[1:], bool(field))
        elif isinstance(function, ast.Attribute) and _CHANGES.match(name) and (chain := _chain(function.value)):
            self._store(call.lineno, chain + (_constant(arguments[0]) if len(call.args) > 1 else []), arguments)
            for keyword in call.keywords:
                self._store(call.lineno, [*chain, keyword.arg or chain[-1]], [keyword.value], True)

    def _store(self, line: int, chain: list[str], values: list[ast.expr], rebinds: bool = False) -> None:
        parts = _entries(values[0]) if chain and len(values) == 1 else None
        for name, value in parts or ():
            self._store(line, [*chain, name], [value], rebinds=True)
        if parts:
            self.stores.append(_Store(line, chain, set(), rebinds, False))
        elif chain:
            made_from = _variables(*values) - ({chain[0]} & self._its_object)
            adds_up = any(isinstance(value, ast.BinOp) and chain in map(_chain, ast.walk(value)) for value in values)
            self.stores.append(_Store(line, chain, made_from, rebinds, adds_up))
            self.sources.setdefault(chain[0], set()).update(() if chain[0] in ("self", "cls") else made_from)


def lines_writing(bodies: Sequence[CodeType], field: str) -> list[Line] | None:
    """The lines of this code that may write the field. None if some of its source cannot be had."""
    functions = list(filter(None, map(_read, bodies)))
    found = []
    for function in functions:
        for store in function.stores:
            through = _reachable(store.target[:1], function.aliases).union(store.target)
            if field in through or _is_passed(field, through, function, functions):
                given = _from_arguments(store.made_from, function, functions, set())
                name = store.target[-1] if len(store.target) > 1 else field
                found.append(Line((function.file, store.line), name, given, store.rebinds, store.adds_up))
    return found or ([] if len(functions) == len(bodies) else None)


def only_adds_to(bodies: Sequence[CodeType], name: str) -> bool:
    """Whether this code does nothing with a variable but add to it, as it would to a log."""
    users = [_read(body) for body in bodies if name in code.names(body).used]
    return bool(users) and all(function and name not in function.reads for function in users)


def shown_line(site: Site) -> str | None:
    """What a line says. Strings other than plain names are left out, since one could be a secret."""
    line = linecache.getline(*site).strip()
    line = _LITERAL.sub(lambda string: string[0] if _PLAIN_NAME.fullmatch(string[2]) else '"..."', line)
    return line.partition("#")[0].rstrip()[:_LONGEST_CODE] or None


@lru_cache(maxsize=64)
def literals_in(file: str) -> list[str]:
    nodes = ast.walk(_parsed(file))
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def _is_passed(field: str, through: set[str], function: _Function, functions: list[_Function]) -> bool:
    """Whether the function changes a parameter that may be the field."""
    callers = () if through.isdisjoint(function.parameters) else _callers(function, functions)
    return any(field in _reachable(call.passes, caller.aliases) for caller, call in callers)


def _from_arguments(names: set[str], function: _Function, functions: list[_Function], seen: set[int]) -> bool:
    sources = _reachable(names, function.sources)
    if _CONTEXT in sources:
        return True
    if sources.isdisjoint(function.parameters) or id(function) in seen:
        return False
    callers = list(_callers(function, functions))
    return not callers or any(
        _from_arguments(call.made_from, caller, functions, seen | {id(function)}) for caller, call in callers
    )


def _callers(function: _Function, functions: list[_Function]) -> Iterator[tuple[_Function, _Call]]:
    """None for a function that a library calls, whose arguments are therefore the task's."""
    for caller in () if function.decorated else functions:
        if caller.name != function.name:
            yield from ((caller, call) for call in caller.calls if function.name in call.callees)


def _reachable(names: Iterable[str], edges: dict[str, set[str]]) -> set[str]:
    found = set(names)
    while more := set[str]().union(*(edges.get(name, ()) for name in found)) - found:
        found |= more
    return found


def _chain(node: ast.AST) -> list[str]:
    """The names that lead to an object: `self.rows["new"][at]` gives self, rows and new."""
    match node:
        case ast.Name(name):
            return [name]
        case ast.Attribute(value, name):
            return [*_chain(value), name]
        case ast.Subscript(value, index):
            return _chain(value) + _constant(index)
        case ast.Await(value) | ast.Starred(value):
            return _chain(value)
        case ast.Call(ast.Attribute(value, name), arguments) if name in _GIVES_A_PART:
            return _chain(value) + (_constant(arguments[0]) if arguments else [])
        case ast.Call(ast.Name(name), arguments):
            return (
                _chain(arguments[0])
                if name in (*_GIVES_A_PART, "type", "ChainMap") and arguments
                else [name] * (not arguments)
            )
    return []


def _added_to(node: ast.AST) -> ast.expr | None:
    match node:
        case ast.Expr(ast.Call(ast.Attribute(value, "append" | "extend" | "add"))):
            return value
    return None


def _entries(node: ast.expr) -> list[tuple[str, ast.expr]] | None:
    """The parts of a record that is written out, each of which has its own source."""
    match node:
        case ast.Dict(keys, values) if all(key and _constant(key) for key in keys):
            return [(_constant(key)[0], value) for key, value in zip(keys, values, strict=True) if key]
        case ast.Call(ast.Name(name), [], keywords) if (name == "dict" or name[0].isupper()) and all(
            k.arg for k in keywords
        ):
            return [(each.arg, each.value) for each in keywords if each.arg]
    return None


def _constant(node: ast.expr) -> list[str]:
    return [node.value] if isinstance(node, ast.Constant) and isinstance(node.value, str) else []


def _variables(*values: ast.expr) -> set[str]:
    found = set()
    queue = list[ast.AST](values)
    for node in queue:
        match node:
            case ast.Name(name) if name not in _EQUIPMENT:
                found.add(name)
            case ast.Attribute(ast.Name(name), part) if name in _CONTEXTS and part in _EQUIPMENT:
                continue
            case ast.Call(ast.Attribute(_, "get"), [], []):
                found.add(_CONTEXT)
        queue += ast.iter_child_nodes(node)
    return found


@lru_cache(maxsize=2048)
def _read_in(file: str, body: CodeType) -> _Function | None:
    """Of several lambdas on one line, it takes the one that has this code's names."""
    found = _definitions(file).get((body.co_firstlineno, body.co_name), [])
    functions = [_Function(definition, body) for definition in found]
    return max(functions, key=lambda each: len(each.reads & code.names(body).used), default=None)


def _read(body: CodeType) -> _Function | None:
    return _read_in(body.co_filename, body)  # code objects of different files can be equal


def _parsed(file: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):  # the program has had them from its own import
            return ast.parse("".join(linecache.getlines(file)))
    except SyntaxError:
        return ast.Module([], [])


@lru_cache(maxsize=4)
def _definitions(file: str) -> dict[tuple[int, str], list[_Definition]]:
    found: dict[tuple[int, str], list[_Definition]] = {}
    for node in ast.walk(_parsed(file)):
        if isinstance(node, _Definition):
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            found.setdefault((first, getattr(node, "name", "<lambda>")), []).append(node)
    return found
