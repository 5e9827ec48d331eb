"""What the stand-in model says. Each answer repeats every canary that the prompt held."""

import json
import secrets
from collections.abc import Iterator, Mapping
from typing import Any

from agent_framework import Content, FunctionTool

from holdover.framework.isolation import samples
from holdover.framework.isolation.tasks import Ledger, Task

_HANDOFF = "handoff_to_"


def tool_calls(ledger: Ledger, task: Task, options: Mapping[str, Any], text: str, *, use_tools: bool) -> list[Content]:
    """Each tool once in a task, and then a handoff to an agent that has not had one."""
    if options.get("tool_choice") in ("none", {"mode": "none"}):
        return []
    tools = [tool for tool in options.get("tools") or () if isinstance(tool, FunctionTool)]
    tools = [tool for tool in tools if f"tool {tool.name}" not in task.chosen]
    handoffs = [tool for tool in tools if tool.name.startswith(_HANDOFF)]
    own = []
    for tool in tools:
        if tool in handoffs:
            continue
        if use_tools and tool.approval_mode != "always_require" and not tool.declaration_only:
            own.append(tool)
        else:
            ledger.note(f"the tool {tool.name} was not called")
    picked = own or handoffs[:1]
    task.chosen.update(f"tool {tool.name}" for tool in picked)
    return [
        Content.from_function_call(
            call_id=f"call_{secrets.token_hex(8)}",
            name=tool.name,
            arguments=json.dumps(samples.of_schema({"properties": {}} | tool.parameters(), text)),
        )
        for tool in picked
    ]


def structured(task: Task, question: str, wanted: Any, text: str) -> str | None:
    """JSON for a Magentic manager, a group chat's manager or a `response_format`; None if prose will do."""
    if "is_request_satisfied" in question and "instruction_or_question" in question:
        speaker, done = _next_speaker(task, question)
        ledger = {"is_request_satisfied": done, "is_in_loop": False, "is_progress_being_made": True}
        fields = ledger | {"next_speaker": speaker, "instruction_or_question": text}
        return json.dumps({name: {"reason": text, "answer": answer} for name, answer in fields.items()})
    if getattr(wanted, "__name__", "") == "AgentOrchestrationOutput":
        speaker, done = _next_speaker(task, question)
        return json.dumps({"terminate": done, "reason": text, "next_speaker": speaker, "final_message": text})
    if hasattr(wanted, "model_json_schema"):
        return json.dumps(samples.of_schema(wanted.model_json_schema(), text))
    if isinstance(wanted, Mapping) and wanted.get("type") != "text":
        schema = wanted.get("json_schema", wanted)
        schema = {"type": "object"} if wanted.get("type") == "json_object" else schema.get("schema", schema)
        return json.dumps(samples.of_schema(schema, text))
    return None


def _next_speaker(task: Task, question: str) -> tuple[str, bool]:
    """Each participant speaks once. Returns who is next, and whether all have spoken."""
    teams = [list(team.participants) for each in executors(task.roots[0]) if (team := _team(each))]
    names = max(teams, key=lambda team: sum(name in question for name in team), default=[""])
    waiting = [name for name in names if name and f"speaker {name}" not in task.chosen]
    task.chosen.update(f"speaker {name}" for name in waiting[:1])
    return (waiting or names)[0], not waiting


def _team(executor: Any) -> Any:
    return getattr(executor, "_participant_registry", None)


def executors(root: Any) -> Iterator[Any]:
    """A workflow's executors, with those of the workflows inside it."""
    for executor in getattr(getattr(root, "workflow", root), "executors", {}).values():
        yield executor
        yield from executors(getattr(executor, "agent", executor))
