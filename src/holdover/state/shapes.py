"""How to read an object of each type, without calling any of the program's code."""

import weakref
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from types import NoneType
from typing import Any, Final

ATOMS = (NoneType, bool, int, float, complex, str, bytes)
ATOM_IDS = frozenset(map(id, ATOMS))
WHOLE = ""  # the name of a field that stands for its whole object
CHUNK = 256
BUFFER_CHUNK = 64 * 1024

Fields = Callable[[Any], dict[Hashable, Any]]


class Form:
    """In order, from what is never read to what is read in full. Plain numbers, as enum members are slow to get."""

    RESOURCE: Final = 0  # holds no task's data: a lock, a client, a logger
    CODE: Final = 1  # a function, class or module: it may lead to state
    EQUIPMENT: Final = 2  # has state of its own, but being there is not state: an agent, a tool
    OBJECT: Final = 3
    OPAQUE: Final = 4  # holds data that cannot be read
    VALUE: Final = 5  # stands for something simpler: a date, an enum member, a message
    SEQUENCE: Final = 6
    MAPPING: Final = 7
    SET: Final = 8
    BUFFER: Final = 9


@dataclass(slots=True, eq=False)
class Shape:
    form: int
    read: Callable[[Any], Any] = id  # the fields of an object; the stand-in of a value; the items of a collection
    size: Callable[[Any], int] = len
    # From this item on, so many at a time. A mapping's chunk has its keys, and then its values.
    chunks: Callable[[Any, int, int], Iterator[list[Any]]] | None = None
    first: Callable[[Any], object] | None = None
    instead: "tuple[Callable[[Any], bool], Shape] | None" = None  # the shape of the values that pass this test
    attributes: Fields | None = None  # of a collection whose class is the program's
    # For a message type, of a list of them: roles and texts, and annotations. None if they are not all messages.
    read_messages: Callable[[list[Any]], tuple[list[str], list[object]] | None] | None = None
    read_data: Callable[[Any], list[object]] | None = None  # what its texts are in, if `read` does not show that
    session_id: Callable[[Any], str] | None = None
    owner: Callable[[], object] | None = None  # for a variable of which each thread or task has its own: which
    mutable: bool = False  # for a collection or a value
    program: bool = False  # the program's code, and not only a library's, can write its fields
    private: bool | None = None  # it belongs to one task, or is shared on purpose, whoever holds it
    trusted_names: bool = False
    plain_object: bool = False  # only the program's code has any use for it
    library: bool = False  # its insides are a library's, which may change them as it is read
    runs_itself: bool = False  # a workflow
    weak: bool = False
    lacks: set[str] | None = None  # fields that it should have, and that some instance did not

    def for_value(self, value: object) -> "Shape":
        return self.instead[1] if self.instead and self.instead[0](value) else self


RESOURCE = Shape(Form.RESOURCE)

_shapes: dict[int, Shape] = {}
known_shape = _shapes.get
rules: list[Callable[[type], Shape | None]] = []  # the first that answers counts; state/__init__.py adds the last


def shape_of(cls: type) -> Shape:
    # By address: hashing a class would call its metaclass.
    shape = _shapes.get(id(cls))
    if shape is None:
        shape = _shapes[id(cls)] = next(filter(None, (rule(cls) for rule in rules)), RESOURCE)
        weakref.finalize(cls, _shapes.pop, id(cls), None).atexit = False
    return shape
