"""What a look at one root gives: where each object is, and which fields changed since they were last read."""

import weakref
from collections.abc import Hashable
from itertools import chain
from types import CodeType, FunctionType, ModuleType
from typing import Literal

from msgspec import Struct

from holdover.owners import Site
from holdover.records import Reason, Unchecked
from holdover.state import code
from holdover.state.nodes import Node
from holdover.state.pacing import Table
from holdover.state.reach import ClassReach

Route = Literal["field", "class", "global", "closure", "default", "cached", "thread", "context"]


class Place(Struct, gc=False):
    """A node, and the way it was reached."""

    node: Node
    path: str
    route: Route
    private: bool  # it belongs to one task by nature, as opposed to being shared on purpose
    program: bool  # the program's code, and not only a library's, can write to it
    trusted_names: bool = False
    site: Site | None = None
    plain_object: bool = False  # one that only the program's code has any use for
    named: bool = False  # it is one global

    @property
    def is_variable(self) -> bool:
        """Whether it is a thread's or a task's own variable, as opposed to an object that such a variable holds."""
        return self.route in ("thread", "context") and not self.node.address

    def path_to(self, name: Hashable) -> str:
        if type(name) is tuple:  # a key of a dict that the framework keeps for the program
            return f"{self.path}.{name[0]}.{code.shown(name[1])}"
        if type(name) is not str or not (self.trusted_names or name in code.vocabulary or not name):
            return f"{self.path}.{code.UNKNOWN_NAME}"
        return f"{self.path}.{name}" if name else self.path


class Change(Struct, gc=False):
    place: Place
    name: Hashable
    before: int
    after: int
    value: object
    age: int  # see pacing.Age
    within: bool  # the same object is still there, and its own node tells what changed
    borrowed: bool  # the field now holds an object that was known to be shared
    library: bool  # a library may have made the change while it was only reading
    through: Node | None = None  # the top of the branch that it was folded into, which is what runs have met


class Code(Struct, eq=False, gc=False):
    """The program's code that a root leads to."""

    functions: list[CodeType] = []
    classes: list[ClassReach] = []

    def bodies(self) -> list[CodeType]:
        """What a call on the root may run: what libraries call, and the methods that this names in turn."""
        found = {id(body): body for body in chain(self.functions, *(each.entries for each in self.classes))}
        queue = list(found.values())
        for body in queue:
            for name in code.names(body).used:
                for method in chain.from_iterable(each.code.get(name, ()) for each in self.classes):
                    if found.setdefault(id(method), method) is method and len(found) > len(queue):
                        queue.append(method)
        return queue


class Named(Struct, frozen=True):
    """Globals that some code names."""

    holder: weakref.ref[FunctionType] | weakref.ref[ModuleType]
    variables: tuple[str, ...]
    leads: tuple[str, ...]


class Branch(Struct, eq=False):
    """What was last read below a folded place. Its paths start where that place's ends."""

    table: Table
    digest: int
    cut: int  # the length of that place's path, when `places` were read
    places: list[Place]
    folded: "list[tuple[Branch, str]]"
    code: Code
    unchecked: list[tuple[Reason, str]]
    messages: int
    key: int  # the same for as long as nothing in it changes
    named: list[Named] | None  # if there is nothing in it but globals that hold plain data
    whole: int | None  # and then, one digest of them all


class Snapshot(Struct, eq=False, gc=False):
    """It refers to none of the program's objects, so it may be kept."""

    places: list[Place]
    code: Code
    folded: list[tuple[Branch, str]] = []  # with the path of the place that stands for each
    sessions: list[str] = []
    unchecked: list[Unchecked] = []
    messages: int = 0
    unread: bool = False  # a large collection has yet to be read for the first time
    exposed: list[Node] = []  # those that code other than the root's own could change

    def above(self, path: str) -> list[Place]:
        return [place for place in self.places if f"{path}.".startswith(f"{place.path}.")]


class Look(Struct):
    """A snapshot with the values. Whoever takes a look drops it before the program goes on."""

    snapshot: Snapshot
    fields: list[dict[Hashable, object]]  # for each place
    changes: list[Change]
    loose: list[Node]
    named: list[Named] = []
    work: int = 0  # see pacing
    others: int = 0  # how much has been met besides those globals, or has been passed over
