"""failed-reset and token-growth: what a Magentic task's model calls still hold, and cost, after each replan."""

import time
from collections import Counter, defaultdict

from msgspec import Struct
from msgspec.structs import replace

from holdover.checks.earlier_plans import EarlierPlans
from holdover.checks.evidence import Cause, Evidence
from holdover.checks.token_growth import RISES, FirstCall, Trend
from holdover.events import PromptSent
from holdover.prompts import INPUT, Reply, estimated_tokens
from holdover.records import Kind, ReplanCall

_MOST_CALLS = 500


class Call(Struct):
    """What is kept between a model call and its reply."""

    participant: str
    first: FirstCall | None
    references: list[str]  # the instructions, documents and tool results that the reply may quote
    owed: tuple[str, int] | None = None  # a path, and its stale tokens that count unless the reply shows growth


class Plans:
    """The resets of one Magentic task. It lasts across pauses for review."""

    def __init__(self, participants: frozenset[str]) -> None:
        self.participants = participants
        self.number = 0
        self.began = 0.0
        self.calls: list[ReplanCall] = []
        self._earlier = EarlierPlans()
        self._trends: defaultdict[str, Trend] = defaultdict(Trend)
        self._failed: dict[str, str] = {}  # participant: the path that survived
        self._left: dict[str, list[str]] = {}  # of the latest reset
        self._resent: Counter[str] = Counter()  # path: tokens, over the whole task

    def replanned(self) -> None:
        self.number += 1
        self.began = time.time()
        self._earlier.replanned()

    def kept(self, participant: str, paths: list[str]) -> None:
        """These paths in the participant's state, if any, survived its reset."""
        self._left[participant] = list(paths)
        if paths:
            self._failed.setdefault(participant, paths[0])

    def counted(self, participant: str, path: str) -> None:
        """No exception covers the failed reset that `prompt` has just returned."""
        self._failed[participant] = path
        if self._left.get(participant) == []:
            self._left[participant].append(path)

    def results(self) -> dict[str, list[str]]:
        """Takes the paths that the latest reset left, by participant."""
        left, self._left = self._left, {}
        return left

    def prompt(
        self, participant: str, event: PromptSent, service: tuple[float, int] | None
    ) -> tuple[Call, list[Evidence]]:
        """`service` is when the service-side conversation that the call continues began, and its tokens."""
        prompt, trend, is_participant = event.prompt, self._trends[participant], participant in self.participants
        pieces = list(map(prompt.piece, range(len(prompt.texts))))
        references = [text for text, piece in zip(prompt.texts, pieces, strict=True) if piece.is_reference]
        call = Call(participant, trend.first_call(self.number, prompt), references)
        stale = self._earlier.found_in(prompt, pieces, is_participant=is_participant)
        if service and service[0] < self.began:
            route, tokens = "options.conversation_id", service[1]
        elif stale:
            source = pieces[stale[-1]].source
            # What a provider gives before a stale text is older still.
            resent = stale if source == INPUT else [at for at in range(stale[-1] + 1) if pieces[at].source == source]
            route = f"prompt.{event.shown(source)}"
            tokens = estimated_tokens(sum(len(prompt.texts[at]) for at in resent))
        else:
            return call, []
        path = self._failed.get(participant) or f"{participant}.{route}"
        self._resent[path] += tokens
        if call.first and trend.rises + 1 >= RISES:
            call.owed, tokens = (path, tokens), 0
        line = event.supplier(pieces[stale[-1]]).site if path.startswith(f"{participant}.prompt.") and stale else None
        return call, [replace(self._failed_reset(participant, path, tokens), line=line)]

    def reply(self, call: Call, reply: Reply) -> list[Evidence]:
        participant, first = call.participant, call.first
        self._earlier.replied(reply, call.references, is_participant=participant in self.participants)
        trend = self._trends[participant]
        if first and not (trend.last and trend.last.plan >= first.plan):  # calls may overlap
            estimated = not reply.input_tokens
            first.tokens = reply.input_tokens or estimated_tokens(first.characters)
            if len(self.calls) < _MOST_CALLS:
                self.calls.append(ReplanCall(participant, first.plan, first.tokens, estimated))
            trend.add(first, reset_failed=participant in self._failed)
            if trend.base and trend.rises >= RISES:
                detail = f"{trend.base.tokens:,} input tokens grew to {first.tokens:,} over "
                detail += _replans(first.plan - trend.base.plan) + ", estimated from the prompt's size" * estimated
                path = self._failed.get(participant) or f"{participant}.prompt"
                return [
                    _evidence("token-growth", participant, path, detail, first.tokens - trend.base.tokens, estimated)
                ]
        return [self._failed_reset(participant, *call.owed)] if call.owed else []

    def _failed_reset(self, participant: str, path: str, tokens: int) -> Evidence:
        detail = (
            f"about {self._resent[path]:,} tokens from before a reset reached the model, over {_replans(self.number)}"
        )
        return _evidence("failed-reset", participant, path, detail, tokens, True)


def _evidence(kind: Kind, participant: str, path: str, detail: str, tokens: int, estimated: bool) -> Evidence:
    return Evidence(kind, path, Cause("replan", participant), participant, detail, tokens=tokens, estimated=estimated)


def _replans(count: int) -> str:
    return f"{count:,} replan{'s' * (count != 1)}"
