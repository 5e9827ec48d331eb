"""A workflow's name and shape."""

import weakref
from typing import Any

from xxhash import xxh3_64_hexdigest

from holdover import privacy
from holdover.health import guarded
from holdover.records import Graph
from holdover.state import code

RUNNER = "workflow"  # where the paths of workflow state, join buffers and unread events start


def name_of(workflow: Any) -> str:
    """The workflow's own name; else one made from its executors, which is the same on every build."""
    name = workflow.name
    if name and not (name.startswith("WorkflowBuilder-") and hasattr(workflow, "executors")):
        return privacy.without_uuids(name)
    executors = "\n".join(sorted(map(privacy.without_uuids, workflow.executors)))
    start = privacy.without_uuids(workflow.start_executor_id).replace("*", "agent")
    return f"{start}-{xxh3_64_hexdigest(executors.encode(errors='replace'))[:4]}"


@guarded
def is_declarative(workflow: Any) -> bool:
    """Whether the framework's engine for YAML built it."""
    executors = getattr(workflow, "executors", None)
    return executors is not None and is_action(executors[workflow.start_executor_id])


def is_action(executor: object) -> bool:
    return code.module_of(type(executor)).startswith("agent_framework_declarative")


def draw(ref: weakref.ref[Any]) -> Graph | None:
    workflow = ref()
    if workflow is None:
        return None
    executors = workflow.executors
    edges = {(edge.source_id, edge.target_id): None for group in workflow.edge_groups for edge in group.edges}
    return Graph(tuple(executors), tuple(edge for edge in edges if edge[0] in executors and edge[1] in executors))
