"""The JSON Schema of holdover.toml, for editors. docs/holdover.schema.json is its output."""

import json
from typing import Any

import msgspec

from holdover.contract.model import Settings

# Kept apart from the model, which every watched program loads.
_DESCRIPTIONS = {
    "Settings": {
        "disabled": "Switches holdover off.",
        "journal": "The file that every record is appended to, relative to this file.",
        "journal_max_bytes": "The size at which a journal is rotated.",
        "tenant_key": "The OpenTelemetry baggage entry that names the tenant.",
        "conversation_key": "The OpenTelemetry baggage entry that names the conversation.",
        "user_key": "The OpenTelemetry baggage entry that names the user.",
        "trust_baggage": "Lets baggage lift a reset or a block. Set it only where no client can send baggage.",
        "plain_scope": "Report tenants, users and conversations as they are, instead of as digests.",
        "private_sources": "Globs of tool names and provider ids. What they return belongs to the task that got it.",
        "public_sources": "Globs of tool names, provider ids and agent names. What they give belongs to nobody.",
        "store": "The redis:// or rediss:// address of a Redis or Valkey that processes share. It needs HOLDOVER_KEY.",
        "store_prefix": "What every key in the store begins with.",
        "store_expiry_seconds": "How long the store keeps what it is told.",
        "store_wait_ms": "How long a contract that blocks waits for the store, for each model call or output.",
        "allow": "Exceptions that apply to every workflow.",
        "workflow": "The reset contract of each workflow, by the workflow's name.",
    },
    "Contract": {
        "creation": "When an instance of the workflow is built.",
        "shared_executors": "The ids of the executors that may serve several workflow instances.",
        "carries_forward": "What may persist from one run to the next.",
        "reset": 'What gives a task clean state. With "before-task", holdover resets the workflow itself. '
        '"new-session" is for an agent to which the program gives a session for each task.',
        "retention": "How long service-side objects may be kept, and who deletes them.",
        "review": "When the exceptions are looked at again, and by whom.",
        "evidence": "The journal that this workflow's records go to, relative to this file.",
        "on_leak": 'With "block", LeakError is raised before a handler, a model or the caller gets leaked state.',
        "allow": "Exceptions for this workflow.",
    },
    "Retention": {
        "days": "Days from when an object is first seen.",
        "owner": "Who deletes the objects.",
    },
    "Review": {
        "by": "The last day on which the review is not overdue.",
        "owner": "Who does the review.",
    },
    "Allow": {
        "path": "A glob for the state's path. It also covers what lies within, and waives its being unreadable.",
        "reason": "Why this state may be carried from one task to another.",
        "review": "When this exception is looked at again. Without it, the workflow's review date applies.",
    },
}


def json_schema() -> str:
    _, tables = msgspec.json.schema_components([Settings], ref_template="#/definitions/{name}")
    for name, table in tables.items():
        table["properties"] = {
            key: {**_without_null(shape), "description": _DESCRIPTIONS[name][key]}
            for key, shape in table["properties"].items()
        }
    schema = {
        **tables.pop("Settings"),
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "holdover.toml",
        "definitions": tables,
    }
    return json.dumps(schema, indent=2, sort_keys=True)


def _without_null(shape: dict[str, Any]) -> dict[str, Any]:
    """TOML has no null: an optional key is left out."""
    options: list[dict[str, Any]] = shape.get("anyOf", [shape])
    return next(option for option in options if option.get("type") != "null")
