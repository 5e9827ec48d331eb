"""token-growth: an agent's first model call after each replan keeps costing more than after the last."""

from msgspec import Struct

from holdover.prompts import INPUT, Prompt

RISES = 2  # in a row, for a finding
_MOST_CONTEXT = 32


class FirstCall(Struct):
    """An agent's first model call in a plan."""

    plan: int
    characters: int
    context: list[tuple[int, int]]  # length and hash of the texts that providers and instructions gave
    context_characters: int
    accumulated: bool  # the context holds all that it held in the plan before, and more
    tokens: int = 0


class Trend:
    """One agent's first calls."""

    def __init__(self) -> None:
        self.last: FirstCall | None = None
        self.base: FirstCall | None = None  # the one before the rises began
        self.rises = 0

    def first_call(self, plan: int, prompt: Prompt) -> FirstCall | None:
        last = self.last
        if last and last.plan == plan:
            return None
        given = [text for at, text in enumerate(prompt.texts) if prompt.piece(at).source != INPUT]
        size = sum(map(len, given))
        accumulated = (
            last is not None
            and size > last.context_characters
            and all(
                any(key in (hash(text[:length]), hash(text[-length:])) for text in given)
                for length, key in last.context
            )
        )
        context = [(len(text), hash(text)) for text in given[-_MOST_CONTEXT:]]
        return FirstCall(plan, sum(map(len, prompt.texts)), context, size, accumulated)

    def add(self, call: FirstCall, *, reset_failed: bool) -> None:
        """A longer instruction, other documents, or a manager's prompt that quotes longer facts, is no rise."""
        last, self.last = self.last, call
        if last and call.tokens > last.tokens and (reset_failed or call.accumulated or _unexplained(call, last)):
            self.rises += 1
        else:
            self.base, self.rises = call, 0


def _unexplained(call: FirstCall, last: FirstCall) -> bool:
    """Whether the service counted more new tokens than the request has new characters."""
    return call.tokens - last.tokens - max(call.characters - last.characters, 0) > max(16, last.tokens // 10)
