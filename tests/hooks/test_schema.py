"""The schema of the framework's private fields, held against the framework's source."""

import ast
import importlib
import inspect
from pathlib import Path

import agent_framework
import agent_framework_orchestrations
import pytest
from offline import OfflineModel
from support.flows import FIRST, serve, writer

from holdover.framework import schema
from holdover.state import shapes

CHANGERS = {
    "append",
    "extend",
    "insert",
    "add",
    "update",
    "setdefault",
    "pop",
    "clear",
    "remove",
    "discard",
    "put_nowait",
}
WATCHED = {*schema.SCHEMA, *schema.PRIVATE}


def framework_classes():
    folders = [Path(agent_framework.__file__).parent, Path(agent_framework_orchestrations.__file__).parent]
    files = [
        *folders[0].glob("_workflows/*.py"),
        *(folders[0] / f"_{name}.py" for name in ("agents", "tools", "sessions")),
    ]
    for file in [*files, *folders[1].glob("*.py")]:
        name = ".".join(file.relative_to(folders[0].parent).with_suffix("").parts)
        for node in ast.parse(file.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ClassDef) and inspect.isclass(
                cls := getattr(importlib.import_module(name), node.name, None)
            ):
                yield cls, node


def changed_fields(definition):
    for method in definition.body:
        for node in ast.walk(method) if getattr(method, "name", "__init__") != "__init__" else ():
            match node:
                case ast.Attribute(ast.Name("self"), name, ast.Store()) | ast.Subscript(
                    ast.Attribute(ast.Name("self"), name), _, ast.Store() | ast.Del()
                ):
                    yield name
                case ast.Call(ast.Attribute(ast.Attribute(ast.Name("self"), name), changer)) if changer in CHANGERS:
                    yield name


def test_each_field_that_changes_has_a_row():
    watched = [(cls, node) for cls, node in framework_classes() if WATCHED & schema.kinds_of(cls).keys()]
    unnamed = {
        f"{cls.__name__}.{name}"
        for cls, node in watched
        for name in changed_fields(node)
        if name not in {row.name for row in schema.rows_of(cls)}
    }
    assert len(watched) > 20
    assert unnamed == set()


@pytest.fixture
def renamed(monkeypatch):
    """The row looks for a name that the framework does not have, as after a release that renames the field."""

    def rename(kind, name):
        rows = [row._replace(name=f"{name}_gone") if row.name == name else row for row in schema.SCHEMA[kind]]
        monkeypatch.setitem(schema.SCHEMA, kind, rows)
        shapes._shapes.clear()

    yield rename
    shapes._shapes.clear()


@pytest.mark.parametrize(
    ("kind", "name", "path"),
    [
        ("AgentExecutor", "_session", "writer._session_gone"),
        ("RunnerImpl", "_edge_runners", "workflow._edge_runners_gone"),
        ("InProcRunnerContext", "_messages", "workflow._messages_gone"),
        ("State", "_committed", "workflow.state._committed_gone"),
    ],
)
async def test_an_absent_field_makes_runs_unchecked_and_resets_unproven(start_watching, renamed, kind, name, path):
    renamed(kind, name)
    watch = start_watching('workflow.flow.reset = "before-task"\nallow = [{ path = "*", reason = "all of it" }]')
    await serve(writer(OfflineModel()), FIRST, "hello")
    assert {(run.start, *((each.reason, each.path) for each in run.unchecked)) for run in watch.runs} == {
        ("unchecked", ("framework", path))
    }
    assert [(reset.held, reset.left) for reset in watch.resets] == [(False, ())]
