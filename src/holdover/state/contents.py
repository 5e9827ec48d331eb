"""The texts inside a value, for tracing where they came from and for sizing a leak."""

from dataclasses import dataclass, field
from itertools import chain, islice

from holdover.state import code
from holdover.state.shapes import ATOM_IDS, Form, shape_of

CHARACTERS_PER_TOKEN = 4


@dataclass(slots=True)
class Contents:
    texts: list[str] = field(default_factory=list)
    messages: int = 0
    sessions: int = 0
    cut: bool = False

    @property
    def tokens(self) -> int:
        return sum(map(len, self.texts)) // CHARACTERS_PER_TOKEN


def contents(value: object, most: int = 20_000) -> Contents:
    """Reads the data in a value, breadth first, up to `most` objects."""
    found, queue, seen = Contents(), [value], set()
    for item in queue:
        if type(item) is str:
            found.texts.append(item)
        if id(type(item)) in ATOM_IDS or id(item) in seen:
            continue
        seen.add(id(item))
        shape, room = shape_of(type(item)), max(most - len(queue), 0)
        try:
            if type(item) is list and (texts := _texts_of_messages(item)) is not None:
                found.messages += len(item)
                found.texts += texts
            elif shape.read_texts:
                found.messages += shape.read_messages is not None
                found.texts += shape.read_texts(item)
            elif shape.form == Form.VALUE:
                queue.append(shape.read(item))
            elif shape.form == Form.OBJECT:
                found.sessions += shape.session_id is not None
                queue += islice(shape.read(item).values(), room)
            elif shape.chunks and shape.form != Form.BUFFER:
                queue += islice(chain.from_iterable(shape.chunks(item, 0)), room)
        except RuntimeError:  # another thread is writing to it
            continue
    found.cut = len(queue) >= most
    return found


def _texts_of_messages(items: list[object]) -> list[str] | None:
    read = items and shape_of(type(items[0])).read_messages
    parts = read(items) if read else None
    return parts and parts[len(items) :]


def size_of(value: object) -> int | None:
    """The length of a collection; None for anything else."""
    if type(value) is list:
        return len(value)
    if id(type(value)) in ATOM_IDS:
        return None
    shape = shape_of(type(value))
    return shape.size(value) if shape.form >= Form.SEQUENCE else None


def describe(value: object, found: Contents) -> str:
    """Its type and size, never its content."""
    kind, size = code.class_name(type(value)), size_of(value)
    if found.messages:
        kind = f"{found.messages:,} message{'s' * (found.messages != 1)}"
    elif size is not None:
        kind = f"{kind} of {size:,} item{'s' * (size != 1)}"
    return f"{kind}, {'over' if found.cut else 'about'} {found.tokens:,} tokens" if found.tokens > 1 else kind
