"""token-growth: an agent's first model call after each replan keeps costing more than after the last."""

from holdover.detect import failed_reset
from holdover.detect.findings import report
from holdover.detect.prompts import INPUT, ModelCall, Prompt, Reply, estimated_tokens
from holdover.detect.runs import FirstCall, Plans
from holdover.records import ReplanCall

_RISES = 2
_MOST_RECORDED = 500


def note_prompt(call: ModelCall, prompt: Prompt, plans: Plans) -> None:
    last = plans.first_calls.get(call.participant)
    call.first_in_plan = last is None or last.plan < plans.number
    if not call.first_in_plan:
        call.context = last.context if last else ()
        return
    given = [text for index, text in enumerate(prompt.texts) if prompt.piece(index).source != INPUT]
    call.context = tuple((len(text), hash(text)) for text in given)
    if last and sum(map(len, given)) > sum(length for length, _ in last.context):
        # Grown by accumulating, and not by retrieving other and longer documents.
        call.context_grew = all(
            any(hash(text[:length]) == key or hash(text[-length:]) == key for text in given)
            for length, key in last.context
        )


def check(call: ModelCall, reply: Reply, plans: Plans) -> None:
    run, last = call.planner, plans.first_calls.get(call.participant)
    if run is None or not call.first_in_plan or (last and last.plan == plans.number):
        return
    estimated = not reply.input_tokens
    tokens = reply.input_tokens or estimated_tokens(call.characters)
    if len(run.replan_calls) < _MOST_RECORDED:
        run.replan_calls.append(ReplanCall(call.participant, plans.number, tokens, estimated))
    rises = last.rises + 1 if last and tokens > last.tokens and _not_from_new_input(call, plans, last, tokens) else 0
    first_tokens = last.first_tokens if last and rises else tokens
    plans.first_calls[call.participant] = FirstCall(
        plans.number, tokens, call.characters, call.context, rises, first_tokens
    )
    if rises >= _RISES:
        if call.stale_tokens:  # the same tokens, which count once
            run.wasted["failed-reset"] -= call.stale_tokens
        basis = ", estimated from the prompt's size" if estimated else ""
        report(
            run,
            "token-growth",
            plans.failed.get(call.participant, f"{call.participant}.prompt"),
            failed_reset.cause_for(run, call.participant),
            executor=call.participant,
            wasted=tokens - first_tokens,
            estimated=estimated,
            detail=f"{first_tokens:,} input tokens grew to {tokens:,} over {rises} replans{basis}",
        )


def _not_from_new_input(call: ModelCall, plans: Plans, last: FirstCall, tokens: int) -> bool:
    """A longer instruction, or a manager's prompt that quotes longer facts, is no fault."""
    if call.participant in plans.failed or call.context_grew:
        return True
    unexplained = tokens - last.tokens - max(call.characters - last.characters, 0)
    return unexplained > max(16, last.tokens // 10)
