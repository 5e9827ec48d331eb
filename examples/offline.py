"""Stand-ins that let the examples run with no key and no network: a model, and a Magentic manager."""

import asyncio
import uuid

from agent_framework import (
    BaseChatClient,
    ChatMiddlewareLayer,
    ChatResponse,
    ChatResponseUpdate,
    Content,
    FunctionInvocationLayer,
    Message,
)
from agent_framework.orchestrations import MagenticManagerBase, MagenticProgressLedger, MagenticProgressLedgerItem


class OfflineModel(FunctionInvocationLayer, ChatMiddlewareLayer, BaseChatClient):
    """Answers at once, and keeps each prompt as a list of texts in `prompts`.

    `reply` is given the prompt and returns a text or a Content, such as a tool call. With `stores`,
    the model keeps conversations itself, as the OpenAI Responses service does.
    """

    def __init__(self, reply=None, *, stores=False, reports_usage=True):
        super().__init__()
        self.prompts = []
        self.input_tokens = []
        self.STORES_BY_DEFAULT = stores
        self._reply = reply or (lambda prompt: f"Reply {len(self.prompts)}, about: {prompt[-1][:60]}")
        self._stored = {}
        self._reports_usage = reports_usage

    def _inner_get_response(self, *, messages, stream, options, **kwargs):
        history = self._stored.get(options.get("conversation_id"), [])
        history = [*history, *(_text(message.contents) for message in messages)]
        prompt = [options["instructions"], *history] if options.get("instructions") else history
        self.prompts.append(prompt)
        self.input_tokens.append(sum(map(len, prompt)) // 4)
        answer = self._reply(prompt)
        contents = [Content.from_text(answer) if isinstance(answer, str) else answer]
        response_id = f"resp_{uuid.uuid4().hex}" if self.STORES_BY_DEFAULT else None
        if response_id:
            self._stored[response_id] = [*history, _text(contents)]
        usage = {"input_token_count": self.input_tokens[-1], "output_token_count": len(_text(contents)) // 4}
        usage = usage if self._reports_usage else None

        async def whole():
            await asyncio.sleep(0)
            return ChatResponse(
                messages=Message("assistant", contents), usage_details=usage, conversation_id=response_id
            )

        async def updates():
            await asyncio.sleep(0)
            yield ChatResponseUpdate(role="assistant", contents=contents, conversation_id=response_id)
            if usage:
                yield ChatResponseUpdate(role="assistant", contents=[Content.from_usage(usage)])

        return self._build_response_stream(updates()) if stream else whole()


def _text(contents):
    return " ".join(str(part.text or part.result or part.arguments or "") for part in contents)


class StallingManager(MagenticManagerBase):
    """Gives `speaker` some work, stalls and replans, `replans` times over, and then finishes."""

    def __init__(self, speaker, replans, turns=1):
        super().__init__(max_stall_count=0)
        self._speaker = speaker
        self._moves = iter((["work"] * turns + ["stall"]) * replans + ["work"] * turns + ["finish"])
        self._step = 0

    async def plan(self, magentic_context):
        return Message("assistant", ["The plan."])

    async def replan(self, magentic_context):
        return Message("assistant", ["A new plan."])

    async def create_progress_ledger(self, magentic_context):
        move = next(self._moves)
        self._step += 1
        instruction = f"Step {self._step:02}: " + "go through the quarter's accounts once more. " * 10
        answers = {
            "is_request_satisfied": move == "finish",
            "is_in_loop": move == "stall",
            "is_progress_being_made": move != "stall",
            "next_speaker": self._speaker,
            "instruction_or_question": instruction,
        }
        return MagenticProgressLedger(
            **{name: MagenticProgressLedgerItem(reason="scripted", answer=answer) for name, answer in answers.items()}
        )

    async def prepare_final_answer(self, magentic_context):
        return Message("assistant", ["The accounts are in order."])
