"""failed-reset: after a reset, a participant still holds, or is sent, what it had before."""

import time
from collections import Counter
from operator import invert
from typing import Literal

from holdover.detect import carried_state, words
from holdover.detect.findings import report, where
from holdover.detect.prompts import INPUT, ModelCall, Piece, Prompt, Reply, estimated_tokens
from holdover.detect.runs import Cause, Plans, Run, View
from holdover.records import ResetRecord
from holdover.state import code
from holdover.state.contents import contents, describe

_FIX = (
    "pass the agent itself as the participant, use agent-framework-orchestrations 1.3.2 or later, and keep its "
    "history in its session; an executor of your own must clear its state on MagenticResetSignal"
)


def replanned(run: Run, plans: Plans) -> None:
    settle(run)
    run.replans += 1
    plans.number += 1
    plans.began = time.time()
    plans.earlier_replies.update(plans.replies)
    plans.replies.clear()


def check_participant(run: Run, plans: Plans, view: View) -> None:
    """Looks at what a participant holds once it has had its chance to reset."""
    found: dict[str, carried_state.Held] = {}
    for place, name, mark, value in carried_state.held(view):
        path = place.path_to(name)
        # Providers and tools may keep logs of their own; what they send is checked at the model.
        its_own = not place.program or path.count(".") == view.path.count(".") + 1
        if its_own and mark.partition is None and mark.time < plans.began and any(contents(value, 2_000).texts):
            found[path] = (path, place, mark, value)
    left = plans.unproven[view.path] = []
    for path, _, mark, value in carried_state.outermost(found):
        detail = f"{describe(value, contents(value, 2_000))} kept through a reset"
        cause = cause_for(run, view.path)
        counts = report(
            run,
            "failed-reset",
            path,
            cause,
            executor=view.path,
            detail=detail,
            writer=mark.writer,
            written_by=mark.executor,
            written_at=mark.time,
        )
        if counts:
            left.append(path)
            plans.failed.setdefault(view.path, path)


def check_prompt(call: ModelCall, prompt: Prompt, plans: Plans) -> None:
    is_participant = call.participant in plans.participants
    if is_participant and call.context:
        _note_input(prompt, plans)
    orders = _earlier_orders(call, prompt, plans) if is_participant else []
    if plans.number == 0 or not plans.earlier_replies:
        plans.given.update(key for key in prompt.keys if key not in plans.replies)
        return
    seen: Counter[int] = Counter()
    stale: list[int] = []
    for index, key in enumerate(prompt.keys):
        if key in plans.given:
            continue
        piece = prompt.piece(index)
        if key in plans.earlier_replies:
            seen[key] += piece.role == "assistant"
            # A manager may quote its old plan on purpose, but not by way of a session.
            if piece.role == "assistant" and seen[key] > plans.replies[key] and (is_participant or piece.history):
                stale.append(index)
        elif is_participant and _is_context(piece) and _quotes(call, prompt.texts[index], plans):
            stale.append(index)
    if stale := stale or orders:
        source = prompt.piece(stale[-1]).source
        resent = [i for i in range(stale[-1] + 1) if prompt.piece(i).source == source] if source != INPUT else stale
        _sent(
            call, f"prompt.{code.shown_id(source)}", estimated_tokens(sum(len(prompt.texts[index]) for index in resent))
        )


def _earlier_orders(call: ModelCall, prompt: Prompt, plans: Plans) -> list[int]:
    """Notes the instruction that a participant is given, and finds those of earlier plans in its prompt.

    They are counted among the replies, under the complement of their hashes.
    """
    keys, order, told = prompt.keys, prompt.last_key, plans.replies
    if order is not None:
        if ~order not in told and ~order not in plans.earlier_replies and keys.count(order) > 1:
            plans.given.add(~order)  # an example has the same words
        told[~order] += 1
    earlier = plans.earlier_replies.intersection(map(invert, keys)) - plans.given
    places = (
        [at for at, key in enumerate(keys) if ~key in earlier and prompt.piece(at).role == "user"] if earlier else []
    )
    unloaded = [at for at in places if not prompt.piece(at).history and keys[at] != order]
    # Outside a history, one alone may be a fixed text that once came last, and that has now been said again.
    unsaid = [at for at in unloaded if not told[~keys[at]] and not call.run.said.times(keys[at])]
    if len({keys[at] for at in unsaid if words.is_substantial(prompt.texts[at])}) > 1:
        return unsaid
    told.update(~keys[at] for at in unloaded)
    loaded = [at for at in places if prompt.piece(at).history]
    copies = Counter(keys[at] for at in loaded)
    return [at for at in loaded if copies[keys[at]] + (keys[at] == order) > told[~keys[at]] + told[keys[at]]]


def _is_context(piece: Piece) -> bool:
    return piece.source != INPUT and not piece.history


def _note_input(prompt: Prompt, plans: Plans) -> None:
    """What a participant is told belongs to this plan, as its replies do, unless its context had it first."""
    fresh = [(prompt.piece(at), prompt.texts[at]) for at, key in enumerate(prompt.keys) if key not in plans.given]
    for text in (text for piece, text in fresh if _is_context(piece)):
        found = words.windows(text)
        plans.given.update(each for each in found if each not in plans.replies and each not in plans.earlier_replies)
    if prompt.last_key is not None:
        last = prompt.keys.index(prompt.last_key)
        if prompt.piece(last).form == "text":
            plans.replies.update(words.windows(prompt.texts[last]))


def _quotes(call: ModelCall, text: str, plans: Plans) -> bool:
    """Whether it holds words from an earlier plan. In a context that has grown twice running, one window is enough."""
    found = plans.earlier_replies.intersection(words.windows(text)).difference(plans.replies, plans.given)
    last = plans.first_calls.get(call.participant)
    return len(found) >= (1 if call.context_grew and last and last.rises else words.WINDOW)


def note_reply(call: ModelCall, reply: Reply, plans: Plans) -> None:
    plans.replies.update(map(hash, reply.texts))
    if call.participant in plans.participants:
        # Only what it said in its own words: not what it quotes from the program.
        for text in reply.texts if call.context else ():
            plans.replies.update(call.run.own_text.intersection(words.windows(text)))


def check_service(call: ModelCall, since: float, tokens: int) -> None:
    plans = call.planner and call.planner.plans
    if plans and plans.number and since < plans.began:
        _sent(call, "options.conversation_id", tokens)


def _sent(call: ModelCall, route: str, tokens: int) -> None:
    run = call.planner
    assert run and run.plans
    path = run.plans.failed.get(call.participant) or f"{call.participant}.{route}"
    detail = f"about {tokens:,} tokens from before a reset reached the model"
    cause = cause_for(run, call.participant)
    if report(
        run, "failed-reset", path, cause, executor=call.participant, wasted=tokens, estimated=True, detail=detail
    ):
        call.stale_tokens += tokens
        run.plans.failed[call.participant] = path
        if run.plans.unproven.get(call.participant) == []:
            run.plans.unproven[call.participant].append(path)
        call.run.blocked = call.run.blocked or run.blocked


def settle(run: Run) -> None:
    """Records how the latest reset went, now that the participants' calls after it have been seen."""
    if run.plans:
        for executor, left in run.plans.unproven.items():
            _record(run, "replan", (executor,), left)
        run.plans.unproven.clear()


def cause_for(run: Run, executor: str) -> Cause:
    cause = f"the Magentic workflow built at {where(run.instance.built)} replans without clearing {executor}"
    return Cause(("reset", run.instance.name, run.instance.built, executor), cause, _FIX)


def prove_before_task(run: Run, views: list[View], discarded: int, running: list[str]) -> None:
    """Names what other tasks wrote that is still there after the contract's reset."""
    left = [f"{executor}.running_handler" for executor in running]
    for view in views:
        for state in carried_state.foreign(run, view, starting=True):
            path, place, mark, _ = state
            fix = f"clear it in a reset() method of {view.path}"
            if place.program and "._agent." in path:  # the executor is the framework's
                fix = f"keep what {place.path} stores in the session's state"
            cause = Cause(
                ("before-task", run.instance.name, view.path),
                f"nothing clears {path} before a new task starts on the workflow built at {where(run.instance.built)}",
                f"{fix}, or allow the path in the contract",
            )
            if not run.permits(mark.writer.task) and carried_state.found(run, view, state, cause, "failed-reset"):
                left.append(path)
    _record(run, "before-task", tuple(view.path for view in views if not view.unattended), left, discarded)


def _record(
    run: Run, trigger: Literal["replan", "before-task"], executors: tuple[str, ...], left: list[str], discarded: int = 0
) -> None:
    run.outbox.append(
        ResetRecord(
            time=time.time(),
            workflow=run.instance.name,
            run=run.stamp.run,
            trigger=trigger,
            held=not left,
            executors=executors,
            left=tuple(left),
            discarded_requests=discarded,
        )
    )
