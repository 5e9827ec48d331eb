"""prompt-leak: text that another task brought in, or got from a model, is about to reach a model."""

from typing import NamedTuple

from holdover.detect import contract_breach, words
from holdover.detect.findings import report, where
from holdover.detect.prompts import INPUT, ModelCall, Piece, Prompt, Reply, estimated_tokens
from holdover.detect.provenance import Origin, Provenance, origin_of
from holdover.detect.runs import Cause, Inherited, Run
from holdover.detect.tasks import Stamp, worst


class _Match(NamedTuple):
    origin: Origin
    piece: Piece
    key: int
    characters: int
    hashes: list[int]
    whole: bool


def check(call: ModelCall, prompt: Prompt, provenance: Provenance) -> None:
    run = call.run
    first_call = (run.top or run).model_calls == 1
    unknown = provenance.program.without(set(prompt.keys))
    if not first_call:
        unknown -= run.own_text
    matches: list[_Match] = []
    wholes, task = provenance.wholes, run.task
    for index, key in enumerate(prompt.keys) if unknown else ():
        if key not in unknown:
            continue
        if key in run.own_text:
            if prompt.piece(index).is_reference:  # the caller typed the very example that the program shows
                provenance.is_programs([key, *words.windows(prompt.texts[index])])
            continue
        origin = wholes.get(key)
        if origin is None or not (task.includes(origin.owners[-1].task) or origin.is_of(task)):
            matches += _read(run, prompt.texts[index], prompt.piece(index), origin, provenance, first_call)
    if matches := _convincing(run, matches):
        _report(call, matches)


def note_reply(call: ModelCall, reply: Reply, provenance: Provenance) -> None:
    run = call.run
    for text, piece in zip(reply.texts, reply.pieces, strict=True):
        if piece.call_id:
            run.said.call_ids.add(hash(piece.call_id))
        provenance.bring(
            *(text, run.stamp, run.own_text),
            speaker=call.executor,
            from_model=True,
            pasteable=piece.form == "text",
            leaked=run.leaked_text,
        )


def _read(
    run: Run, text: str, piece: Piece, whole: Origin | None, provenance: Provenance, first_call: bool
) -> list[_Match]:
    """Looks for other tasks' text in one part of a prompt, and remembers the rest as the program's."""
    key = hash(text)
    own_result = piece.form == "result" and hash(piece.call_id) in run.said.call_ids
    found = words.windows(text) if piece.form != "other" else []
    if whole and not whole.derived and not own_result:
        return [_Match(whole, piece, key, len(text), [key, *found], True)]
    if len(text) > words.MOST_CHARACTERS and found:
        run.unchecked["long-text"] = run.unchecked.get("long-text", 0) + 1
    candidates = provenance.program.without(set(found))
    owned = provenance.windows.among(candidates)
    mine = {w: origin for w, origin in owned.items() if w in run.own_text or origin.is_of(run.task)}
    matches = _pastes(found, owned, mine, piece, text) if len(mine) < len(owned) else []
    programs = [window for window in found if window not in owned] if owned else found
    if piece.is_reference:
        # A common question that turns up in a document or an example was there first.
        programs = programs + [window for window, origin in mine.items() if not origin.distinctive]
    if not matches and not own_result and (not mine or (first_call and piece.is_reference)):
        programs = [*programs, key]
    elif not matches:
        run.own_text.add(key)
        origin = origin_of(text, len(found), run.stamp, None, from_model=False)
        origin.derived = not own_result
        provenance.made_by(key, run.stamp, origin)
    provenance.is_programs(programs)
    return matches


def _pastes(
    found: list[int], owned: dict[int, Origin], mine: dict[int, Origin], piece: Piece, text: str
) -> list[_Match]:
    """Unbroken stretches of tasks' text that hold enough of another task's."""
    matches, stretch = [], []
    for window in (*found, None):
        if window in owned:
            stretch.append(window)
            continue
        theirs = [each for each in stretch if each not in mine and (owned[each].identifier or not owned[each].common)]
        if theirs:
            origin = min((owned[each] for each in theirs), key=lambda each: (not each.distinctive, each.needed))
            enough = len(theirs) >= origin.needed or (
                # Two tasks that fill in one template differ only in a few windows.
                len(stretch) >= origin.needed
                and origin.identifier
                and len(theirs) >= min(words.WINDOW - 2, len(stretch) // 8 + 1)
            )
            if enough:
                characters = len(text) * (len(theirs) + words.WINDOW - 1) // (len(found) + words.WINDOW - 1)
                matches.append(_Match(origin, piece, hash(text), characters, theirs, False))
        stretch = []
    return matches


def _convincing(run: Run, matches: list[_Match]) -> list[_Match]:
    """Leaves out what may be chance: a common question in a document, or in a past that was not seen here."""
    task = run.task
    matches = [match for match in matches if not all(run.permits(owner.task) for owner in match.origin.owners)]
    if task.past_unknown:
        matches = [match for match in matches if all(task.crosses(owner.task) for owner in match.origin.owners)]
    answered = {match.origin.owners[-1] for match in matches if match.origin.from_model}

    def stands(match: _Match) -> bool:
        origin = match.origin
        if match.whole and any(match.key in state.text_keys for state in run.inherited):
            return True
        if not task.has_past:
            return origin.distinctive or not match.piece.is_reference or origin.owners[-1] in answered
        if origin.common or not origin.distinctive:
            return False
        replayed = match.whole and not match.piece.is_reference
        return origin.identifier or not replayed or (not origin.from_model and origin.owners[-1] in answered)

    proven = {owner for match in matches if stands(match) for owner in match.origin.owners}
    return [match for match in matches if not proven.isdisjoint(match.origin.owners)]


def _report(call: ModelCall, matches: list[_Match]) -> None:
    run = call.run
    for match in matches:
        run.leaked_text.update(match.hashes)
    writer = worst([match.origin.owners[-1] for match in matches], run.task)
    theirs = [match for match in matches if match.origin.owners[-1] is writer]
    state = _state_behind(run, call.executor, theirs, writer)
    path, cause = (state.path, state.cause) if state else _untraced(call, theirs[0])
    tokens = estimated_tokens(sum(match.characters for match in matches))
    counts = report(
        *(run, "prompt-leak", path, cause),
        executor=call.executor,
        writer=writer,
        written_by=state.written_by if state else theirs[0].origin.speaker,
        wasted=tokens,
        estimated=True,
        detail=f"about {tokens:,} tokens reached the model in {call.executor}",
    )
    if counts:
        contract_breach.carried(run, path, cause, writer)


def _state_behind(run: Run, executor: str, matches: list[_Match], writer: Stamp) -> Inherited | None:
    """The carried state that the text most likely came out of."""

    def likelihood(state: Inherited) -> tuple[bool, bool, bool]:
        same_writer = state.writer.task.includes(writer.task)
        holds_it = any(match.key in state.text_keys for match in matches)
        return holds_it or (same_writer and bool(state.text_keys)), state.executor == executor, holds_it

    best = max(run.inherited, key=likelihood, default=None)
    return best if best and likelihood(best)[0] else None


def _untraced(call: ModelCall, match: _Match) -> tuple[str, Cause]:
    piece, built = match.piece, where(call.run.instance.built)
    path = (
        f"{call.executor}.prompt.{'tool_result' if piece.form == 'result' and piece.source == INPUT else piece.source}"
    )
    if piece.history:
        cause = f"the history provider {piece.source}, in what was built at {built}, loads another task's messages"
        fix = "give each task a session id of its own and store history under it, or name the conversation with holdover.scope(...)"
    else:
        route = {INPUT: "the program's code", "instructions": "whatever writes the instructions"}.get(piece.source)
        route = "a tool" if piece.form == "result" else route or f"the provider {piece.source}"
        cause = f"{route}, in what was built at {built}, reads another task's text from a store such as a file or a database"
        fix = "look it up by tenant and conversation, and name them with holdover.scope(...)"
    return path, Cause(("prompt", call.run.instance.name, piece.source), cause, fix)
