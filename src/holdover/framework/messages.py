"""The framework's messages as plain texts, prompts and replies."""

import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

from holdover.prompts import INPUT, INSTRUCTIONS, Form, Piece, Prompt, Reply
from holdover.state import code
from holdover.state.contents import contents

SERVICE_ID_OPTIONS = ("conversation_id", "previous_response_id", "conversation")
_LOCAL_HISTORY = "agent_framework_local_history_persistence"  # stands in for an id; no service sees it
_ATTRIBUTION = "_attribution"  # which provider supplied a message
_MOST_ARGUMENTS = 100
_ASKED = Piece("user")
_UNATTRIBUTED: Mapping[str, Any] = {}
_FORMS: dict[str, Form] = {
    "text": "text",
    "text_reasoning": "text",
    "function_call": "call",
    "function_result": "result",
}


def texts_in(value: object) -> list[str]:
    texts = plain_texts(value)
    return contents(value).texts if texts is None else texts


def plain_texts(value: Any) -> list[str] | None:
    """The texts of a string, a message or a list of messages; None for anything else."""
    if type(value) is str:
        return [value]
    items = value if type(value) is list else [value]
    kinds = set(map(id, map(type, items)))
    return texts_of(items) if kinds == {id(sys.modules["agent_framework._types"].Message)} else None


def said_in(value: Any) -> list[str]:
    """What an output or a piece of a stream says. The calls that an agent made, and their results, are not that."""
    kind = code.class_name(type(value))
    if kind in ("AgentResponseUpdate", "ChatResponseUpdate"):
        return [content.text for content in value.contents if type(content.text) is str]
    if kind == "AgentResponse":
        return [content.text for message in value.messages for content in message.contents if type(content.text) is str]
    return texts_in(value)


def session_id(session: object) -> str:
    value = getattr(session, "_session_id", None)
    return value if type(value) is str else "".join(texts_in(value)) or str(id(session))


def text_of(content: Any) -> str:
    """What a part of a message says. Calls and results carry their id, so only a replay is the same text."""
    found = content.__dict__
    text = found.get("text")
    if text is not None:
        return text if type(text) is str else "".join(texts_in(text))
    said = [found.get(name) for name in ("call_id", "name", "arguments", "result", "uri", "message", "function_call")]
    return " ".join([part for value in said if value is not None for part in texts_in(value)])


def texts_of(messages: Sequence[Any]) -> list[str]:
    return [
        text if type(text := content.text) is str else text_of(content)
        for message in messages
        for content in message.contents
    ]


def prompt_of(
    messages: Sequence[Any],
    options: Mapping[str, Any],
    input_from: int | None,
    instructed: dict[str, str] | None = None,
) -> Prompt:
    """The messages from `input_from` on are the agent's input, whichever provider they name.

    `instructed` has the parts of the instructions that count as their providers'.
    """
    messages = list(messages)  # the framework adds to its own before the reply has been seen
    texts = texts_of(messages)
    count, given_from = len(texts), len(messages) if input_from is None else input_from
    backwards = ((at, content) for at in range(len(messages))[::-1] for content in messages[at].contents[::-1])
    latest: list[tuple[int, Any]] = []  # as far back as has been asked, which is seldom far
    tools: dict[str, str] = {}  # by the id of the call
    after = []  # the pieces that are no messages
    if instructions := options.get("instructions"):
        instructions = instructions if type(instructions) is str else "\n".join(texts_in(instructions))
        for text, source in instructed.copy().items() if instructed else ():
            if text and text in instructions:
                instructions = instructions.replace(text, "")
                texts.append(text)
                after.append(Piece("system", source))
        texts.append(instructions)
        after.append(INSTRUCTIONS)

    def piece(index: int) -> Piece:
        if index >= count:
            return after[index - count]
        latest.extend(islice(backwards, max(count - index - len(latest), 0)))
        at, content = latest[count - index - 1]
        if content.call_id and not tools:
            parts = (part for message in messages for part in message.contents)
            tools.update((part.call_id, part.name) for part in parts if part.type == "function_call")
        return _piece(messages[at], content, tools.get(content.call_id), given=at >= given_from)

    def sources() -> list[str]:
        named = [
            (message.additional_properties.get(_ATTRIBUTION) or _UNATTRIBUTED).get("source_id", INPUT)
            for message in messages[:given_from]
            for _ in message.contents
        ]
        return named + [INPUT] * (count - len(named))

    keys = list(map(hash, texts))
    service_id = next(filter(None, map(service_id_in, filter(None, map(options.get, SERVICE_ID_OPTIONS)))), None)
    return Prompt(texts, keys, piece, sources, service_id, keys[count - 1] if count else None)


def prompt_of_input(items: Sequence[Any], service_id: str | None) -> Prompt:
    """An agent's input, in any of the forms that `run` takes."""
    texts, pieces = [], []
    for item in items:
        if code.class_name(type(item)) == "Message":
            texts += texts_of([item])
            pieces += [_piece(item, content, None, given=True) for content in item.contents]
        elif item is not None:
            texts += texts_in(item)
            pieces += [_ASKED] * (len(texts) - len(pieces))
    keys = list(map(hash, texts))
    return Prompt(texts, keys, pieces.__getitem__, lambda: [INPUT] * len(keys), service_id, keys[-1] if keys else None)


def any_attributed(messages: Sequence[Any]) -> bool:
    return any(_ATTRIBUTION in message.additional_properties for message in messages)


def _piece(message: Any, content: Any, tool: str | None, *, given: bool) -> Piece:
    form: Form = _FORMS.get(content.type) or "other"
    with_call = form != "text" or (
        len(message.contents) > 1 and any(part.type == "function_call" for part in message.contents)
    )
    attribution = message.additional_properties.get(_ATTRIBUTION) or _UNATTRIBUTED
    source = attribution.get("source_id")
    history = type(source) is str and _is_history_provider(attribution.get("source_type"))
    if given or type(source) is not str:
        return Piece(message.role, INPUT, False, form, content.call_id, with_call, history, tool)
    return Piece(message.role, source, history, form, content.call_id, with_call, False, tool)


@lru_cache(maxsize=256)
def _is_history_provider(class_name: str | None) -> bool:
    classes = [sys.modules["agent_framework._sessions"].HistoryProvider]
    for cls in classes:
        classes += type.__subclasses__(cls)
    return any(cls.__name__ == class_name for cls in classes)


def service_id_in(value: object) -> str | None:
    if type(value) is dict:
        value = value.get("id") or value.get("conversation_id") or value.get("context_id")
    return value if type(value) is str and value != _LOCAL_HISTORY and value else None


def reply_of(response: Any) -> Reply:
    usage = response.usage_details or {}
    parts = [(message, content) for message in response.messages for content in message.contents]
    return Reply(
        texts_of(response.messages),
        [_piece(message, content, content.name, given=True) for message, content in parts],
        service_id_in(response.conversation_id),
        service_id_in(response.response_id),
        usage.get("input_token_count"),
        usage.get("output_token_count"),
    )


def arguments_in(response: Any) -> list[object]:
    """The values that a model passed to tools."""
    values: list[object] = []
    for content in (each for message in response.messages for each in message.contents if each.type == "function_call"):
        with suppress(ValueError, RecursionError):
            found = contents(json.loads(given) if type(given := content.arguments) is str else given, _MOST_ARGUMENTS)
            values += found.texts + found.numbers
    return values


def answers_a_request(given: object) -> bool:
    """Whether an agent's input answers a request that a workflow is waiting on."""
    items = given if type(given) is list else [given]
    parts = [part for item in items for part in getattr(item, "contents", [item])]
    return any(getattr(part, "type", None) in ("function_result", "function_approval_response") for part in parts[-1:])
