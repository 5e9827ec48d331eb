"""Says what is wrong with a settings file in the file's own terms.

msgspec decides what is valid, but its messages leave out the workflow's name and the values allowed.
"""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any

import msgspec
from msgspec import inspect

from holdover.contract.model import Contract, Settings
from holdover.contract.spelling import dotted, quoted, suggestion
from holdover.privacy import without_passwords

_DATE = "a date such as 2027-06-01"
_LONGEST_QUOTE = 100


def first_mistake(document: dict[str, Any]) -> str | None:
    return next(_mistakes(document, inspect.type_info(Settings), ""), None)


def expected_of(setting: str) -> str:
    return _expected(_fields(inspect.type_info(Settings))[setting].type)


def syntax_mistake(text: str, error: ValueError) -> str:
    """tomllib's complaint, with the line itself, which shows the key."""
    place = re.search(r"at line (\d+), column (\d+)", str(error))
    if not place:
        return f"not valid TOML: {error}"
    line = text.split("\n")[int(place[1]) - 1]
    dated = re.search(r"(\w+)\s*=\s*\d+[-/.]\d+[-/.]\d+", line)
    hint = f"; {dated[1]}: expected {_DATE}" if dated and dated.start() < int(place[2]) <= dated.end() + 1 else ""
    return f"not valid TOML: {error} in {without_passwords(line.strip())[:_LONGEST_QUOTE]!r}{hint}"


def _mistakes(value: Any, shape: inspect.Type, key: str) -> Iterator[str]:
    shape = _plain(shape)
    if isinstance(shape, inspect.StructType) and isinstance(value, dict):
        yield from _table_mistakes(value, shape, key)
    elif isinstance(shape, inspect.DictType) and isinstance(value, dict):
        for name, item in value.items():
            if name in Contract.__struct_fields__ and not isinstance(item, dict):
                yield f"{key}.{name}: expected under a workflow's name, as in [workflow.NAME]"
            yield from _mistakes(item, shape.value_type, f"{key}.{dotted(name)}")
    elif isinstance(shape, inspect.VarTupleType) and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _mistakes(item, shape.item_type, f"{key}[{index}]")
    elif not _fits(value, shape):
        hint = ""
        if isinstance(shape, inspect.LiteralType) and isinstance(value, str):
            hint = suggestion(value, map(str, shape.values))
        yield f"{key}: expected {_expected(shape)}, got {_shown(value)}{hint}"


def _table_mistakes(table: dict[str, Any], shape: inspect.StructType, key: str) -> Iterator[str]:
    fields = _fields(shape)
    prefix = key and f"{key}."
    for name, item in table.items():
        if name in fields:
            yield from _mistakes(item, fields[name].type, prefix + dotted(name))
        else:
            yield f"{prefix}{dotted(name)}: unknown key{_hint(name, item, shape)}"
    for name, field in fields.items():
        if field.required and name not in table:
            yield f"{prefix}{name}: missing; expected {_expected(field.type)}"


def _hint(name: str, value: Any, table: inspect.StructType) -> str:
    if name in Settings.__struct_fields__:
        return "; it belongs at the top of the file, above every table"
    if name in Contract.__struct_fields__:
        return "; it belongs directly under [workflow.NAME]"
    fields = _fields(table)
    hint = suggestion(name, fields) or f"; expected one of {', '.join(fields)}"
    if table.cls is Contract and isinstance(value, dict) and value.keys() & fields.keys():
        return '; a name with a dot needs quotes, as in [workflow."a.b"]'
    return hint


def _fields(shape: inspect.Type) -> dict[str, inspect.Field]:
    assert isinstance(shape, inspect.StructType)
    return {field.name: field for field in shape.fields}


def _plain(shape: inspect.Type) -> inspect.Type:
    """The type without its description, and without None, which TOML cannot say."""
    if isinstance(shape, inspect.Metadata):
        return _plain(shape.type)
    if isinstance(shape, inspect.UnionType):
        return _plain(next(member for member in shape.types if not isinstance(member, inspect.NoneType)))
    return shape


def _fits(value: Any, shape: inspect.Type) -> bool:
    match shape:
        case inspect.BoolType():
            return isinstance(value, bool)
        case inspect.IntType():
            return type(value) is int and value >= (shape.ge or 0)
        case inspect.StrType():
            return isinstance(value, str) and len(value) >= (shape.min_length or 0)
        case inspect.LiteralType():
            return value in shape.values
        case inspect.DateType():
            try:
                msgspec.convert(value, date)
            except msgspec.ValidationError:
                return False
            return True
    return False


def _expected(shape: inspect.Type) -> str:
    match shape := _plain(shape):
        case inspect.BoolType():
            return "true or false"
        case inspect.IntType():
            return f"a whole number, {shape.ge} or more"
        case inspect.StrType():
            return "a string that is not empty" if shape.min_length else "a string"
        case inspect.LiteralType():
            return "one of " + ", ".join(quoted(str(value)) for value in shape.values)
        case inspect.DateType():
            return _DATE
        case inspect.StructType():
            return f"a table with the keys {', '.join(_fields(shape))}"
        case inspect.VarTupleType() if isinstance(_plain(shape.item_type), inspect.StructType):
            return "a list of tables, each under a heading in [[double brackets]]"
        case inspect.VarTupleType():
            return 'a list of strings such as ["a", "b"]'
    return "a table for each name, as in [workflow.NAME]"


def _shown(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a table" if isinstance(value, dict) else "a list"
    return quoted(without_passwords(value)[:_LONGEST_QUOTE]) if isinstance(value, str) else str(value).lower()
