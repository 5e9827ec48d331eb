import array
import collections
import copy
import dataclasses
import datetime
import decimal
import enum
import functools
import pathlib
import queue
import threading
import types
import uuid

import numpy
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from holdover.state import fingerprint
from holdover.state.branches import Branches
from holdover.state.contents import contents
from holdover.state.nodes import Nodes
from holdover.state.pacing import Round, Tables
from holdover.state.roots import look_at

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


class Root:
    def __init__(self, value):
        self.value = value


@dataclasses.dataclass
class Box:
    content: object


@dataclasses.dataclass(slots=True)
class SlotBox:
    content: object


class Model(pydantic.BaseModel):
    content: list


class Colour(enum.Enum):
    RED, GREEN = 1, 2


class Reader:
    def __init__(self):
        self.nodes, self.tables = Nodes(lambda node: None), Tables()

    def look(self, root):
        return look_at(root, "root", self.nodes, Branches(), Round(self.tables, starting=True))


def reasons(look):
    return {each.reason for each in look.snapshot.unchecked}


def digest_of(value):
    root = Root(value)
    return Reader().look(root).snapshot.places[0].node.digests["value"]


atoms = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
keys = st.integers() | st.text(max_size=5)
values = st.recursive(
    atoms,
    lambda inner: st.one_of(
        st.lists(inner, max_size=20),
        st.lists(inner, max_size=3).map(tuple),
        st.lists(inner, max_size=3).map(collections.deque),
        st.dictionaries(keys, inner, max_size=20),
        st.sets(keys, max_size=20),
        inner.map(Box),
        inner.map(SlotBox),
    ),
    max_leaves=40,
)


def changed(value, data):
    """A copy of the value with one thing different, at any depth."""
    if isinstance(value, Box | SlotBox):
        return type(value)(changed(value.content, data))
    if isinstance(value, set):
        return value | {"something new"}
    if isinstance(value, dict) and value:
        key = data.draw(st.sampled_from(list(value)))
        return {**value, key: changed(value[key], data)}
    if isinstance(value, list | tuple | collections.deque) and value:
        at = data.draw(st.integers(0, len(value) - 1))
        return type(value)(changed(item, data) if index == at else item for index, item in enumerate(value))
    return "another value" if value != "another value" else "a third"


@seeded
@given(values)
def test_equal_state_gives_an_equal_digest(value):
    assert digest_of(value) == digest_of(copy.deepcopy(value))


@seeded
@given(values, st.data())
def test_any_change_gives_another_digest(value, data):
    assert digest_of(value) != digest_of(changed(value, data))


@seeded
@given(st.lists(keys, unique=True, max_size=600), st.randoms())
def test_the_order_of_a_set_does_not_matter(items, random):
    crowded = set(range(10**6, 10**6 + 2_000))
    crowded.update(random.sample(items, len(items)))
    for filler in set(range(10**6, 10**6 + 2_000)).difference(items):
        crowded.remove(filler)
    assert digest_of(crowded) == digest_of(set(items))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (-1, -2),  # equal hashes
        (1, True),
        (1, 1.0),
        ("a", b"a"),
        ([1, 2], [2, 1]),
        ([[1], [2, 3]], [[1, 2], [3]]),
        ({"a": 1, "b": 2}, {"a": 2, "b": 1}),
        ("x" * 100_000 + "a", "x" * 100_000 + "b"),
        ("\ud800", "\ud801"),
        (10**5_000, 10**5_000 + 1),
        (bytearray(b"ab"), bytearray(b"ac")),
        (array.array("d", [1, 2]), array.array("d", [1, 3])),
        (numpy.eye(300)[:, ::2], numpy.eye(300)[::-1, ::2]),
        (numpy.float32(1), numpy.float32(2)),
        (Model(content=[1]), Model(content=[2])),
        (Colour.RED, Colour.GREEN),
        (uuid.UUID(int=1), uuid.UUID(int=2)),
        (decimal.Decimal("1.5"), decimal.Decimal("1.6")),
        (datetime.date(2027, 1, 1), datetime.date(2027, 1, 2)),
        (datetime.datetime(2027, 1, 1, 1), datetime.datetime(2027, 1, 1, 2)),
        (pathlib.Path("a"), pathlib.Path("b")),
        (ValueError("a"), ValueError("b")),
        (types.SimpleNamespace(a=1), types.SimpleNamespace(a=2)),
        (collections.Counter("aab"), collections.Counter("abb")),
        (collections.UserDict(a=1), collections.UserDict(a=2)),
        (types.MappingProxyType({"a": 1}), types.MappingProxyType({"a": 2})),
    ],
    ids=lambda value: type(value).__name__,
)
def test_values_that_are_easy_to_confuse(one, other):
    assert digest_of(one) != digest_of(other)
    assert digest_of([[one]] * 40) != digest_of([[one]] * 39 + [[other]])


def test_a_queue_is_read_without_being_drained():
    waiting = queue.Queue()
    empty = digest_of(waiting)
    waiting.put("job")
    assert digest_of(waiting) != empty
    assert waiting.qsize() == 1


def test_nan_equals_nan():
    assert digest_of({"score": [float("nan")]}) == digest_of({"score": [float("nan")]})


def test_a_small_dict_has_no_order():
    assert digest_of({"a": 1, "b": 2}) == digest_of({"b": 2, "a": 1})


def test_sharing_is_not_a_difference():
    part = [1, [2]]
    assert digest_of([part, part]) == digest_of([[1, [2]], [1, [2]]])


@pytest.mark.parametrize("width", [2, 40])
def test_cycles_and_heavy_sharing_end(width):
    def cycle(leaf):
        ring = [leaf]
        ring += [ring] * width
        return ring

    def shared(leaf):
        return functools.reduce(lambda inner, _: [inner] * width, range(50), [leaf])

    for make in (cycle, shared):
        assert digest_of(make(1)) == digest_of(make(1)) != digest_of(make(2))


def test_state_past_the_depth_limit_is_counted_as_unchecked():
    assert "too-deep" in reasons(Reader().look(Root(functools.reduce(lambda inner, _: [inner], range(100_000), []))))


def test_state_past_the_size_limit_is_counted_as_unchecked_and_never_as_changed():
    tree = functools.reduce(
        lambda inner, _: [copy.deepcopy(inner) for _ in range(3)], range(3), [[0] for _ in range(9)]
    )
    root = Root([[Box([copy.copy(row) for row in tree * 4]) for _ in range(16)] for _ in range(256)])
    reader = Reader()
    for _ in range(2):
        look = reader.look(root)
        assert reasons(look)
        assert not look.changes


def test_no_code_of_the_program_runs():
    calls = []

    def trap(*args, **kwargs):
        calls.append(1)
        raise RuntimeError

    names = [
        "getattribute",
        "getattr",
        "eq",
        "hash",
        "len",
        "iter",
        "bool",
        "repr",
        "str",
        "reduce_ex",
        "length_hint",
        "getitem",
        "buffer",
        "index",
    ]
    traps = {f"__{name}__": trap for name in names}
    meta = type("Meta", (type,), traps)
    hostile = [
        meta("Hostile", (base,), {**traps, "items": trap, "keys": trap})()
        for base in (object, list, dict, set, str, int)
    ]
    list.append(hostile[1], 1)
    dict.__setitem__(hostile[2], "a", 1)
    hostile.append(type("Masked", (), {"__dict__": property(trap), "__class__": property(trap)})())
    for value in (*hostile, hostile, hostile * 10, {"a": hostile}):
        fingerprint.of_snapshot(Reader().look(Root(value)).snapshot)
        contents(value)
    assert not calls


def test_another_thread_may_write_during_a_walk():
    root, done = Root({number: [number] for number in range(3_000)}), threading.Event()

    def churn():
        while not done.is_set():
            root.value[object()] = {1}
            root.value.pop(next(iter(root.value)))

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        found = [reasons(reader.look(root)) for reader in [Reader()] * 30]
    finally:
        done.set()
        thread.join()
    assert all(each <= {"changing", "deferred"} for each in found)
