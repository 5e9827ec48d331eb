"""The framework's messages as plain texts, prompts and replies."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal

from holdover.detect.prompts import INPUT, INSTRUCTIONS, Piece, Prompt, Reply
from holdover.detect.provenance import Origin
from holdover.state.contents import contents

SERVICE_ID_OPTIONS = ("conversation_id", "previous_response_id", "conversation")
_LOCAL_HISTORY = "agent_framework_local_history_persistence"  # stands in for an id; no service sees it
_ATTRIBUTION = "_attribution"  # which provider supplied a message
_UNATTRIBUTED: Mapping[str, Any] = {}
_FORMS: dict[str, Literal["text", "call", "result"]] = {
    "text": "text",
    "text_reasoning": "text",
    "function_call": "call",
    "function_result": "result",
}


def texts_in(value: object) -> list[str]:
    return [value] if type(value) is str else contents(value).texts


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
    origin: Callable[[int], Origin | None],
    literals: Callable[[], set[int]],
) -> Prompt:
    """The messages from `input_from` on are the agent's input, whichever provider they name."""
    texts = texts_of(messages)
    count, given_from = len(texts), len(messages) if input_from is None else input_from
    parts: list[tuple[int, Any]] = []
    if instructions := options.get("instructions"):
        texts.append(instructions if type(instructions) is str else "\n".join(texts_in(instructions)))

    def piece(index: int) -> Piece:
        if index >= count:
            return INSTRUCTIONS
        if not parts:
            if index == count - 1 and messages[-1].contents:  # on most calls the only one that is asked for
                return _piece(messages[-1], messages[-1].contents[-1], given=len(messages) > given_from)
            parts.extend([(at, content) for at, message in enumerate(messages) for content in message.contents])
        at, content = parts[index]
        return _piece(messages[at], content, given=at >= given_from)

    def sources() -> list[str]:
        named = [
            (message.additional_properties.get(_ATTRIBUTION) or _UNATTRIBUTED).get("source_id", INPUT)
            for message in messages[:given_from]
            for _ in message.contents
        ]
        return named + [INPUT] * (count - len(named))

    keys = list(map(hash, texts))
    service_id = next(filter(None, map(service_id_in, map(options.get, SERVICE_ID_OPTIONS))), None)
    return Prompt(texts, keys, piece, sources, origin, literals, service_id, keys[count - 1] if count else None)


def any_attributed(messages: Sequence[Any]) -> bool:
    return any(_ATTRIBUTION in message.additional_properties for message in messages)


def _piece(message: Any, content: Any, *, given: bool) -> Piece:
    form: Literal["text", "call", "result", "other"] = _FORMS.get(content.type) or "other"
    with_call = form != "text" or (
        len(message.contents) > 1 and any(part.type == "function_call" for part in message.contents)
    )
    attribution = message.additional_properties.get(_ATTRIBUTION) or _UNATTRIBUTED
    source = attribution.get("source_id")
    history = type(source) is str and _is_history_provider(attribution.get("source_type"))
    if given or type(source) is not str:
        return Piece(message.role, INPUT, False, form, content.call_id, with_call, relayed=history)
    return Piece(message.role, source, history, form, content.call_id, with_call)


@lru_cache(maxsize=256)
def _is_history_provider(class_name: str | None) -> bool:
    classes = [sys.modules["agent_framework._sessions"].HistoryProvider]
    for cls in classes:
        classes += type.__subclasses__(cls)
    return any(cls.__name__ == class_name for cls in classes)


def service_id_in(value: object) -> str | None:
    if type(value) is dict:
        value = value.get("id") or value.get("conversation_id")
    return value if type(value) is str and value != _LOCAL_HISTORY and value else None


def reply_of(response: Any) -> Reply:
    usage = response.usage_details or {}
    parts = [(message, content) for message in response.messages for content in message.contents]
    return Reply(
        texts_of(response.messages),
        [_piece(message, content, given=True) for message, content in parts],
        service_id_in(response.conversation_id),
        service_id_in(response.response_id),
        usage.get("input_token_count"),
        usage.get("output_token_count"),
    )


def answers_a_request(given: object) -> bool:
    """Whether an agent's input answers a request that a workflow is waiting on."""
    items = given if type(given) is list else [given]
    parts = [part for item in items for part in getattr(item, "contents", [item])]
    return any(getattr(part, "type", None) in ("function_result", "function_approval_response") for part in parts[-1:])
