"""prompt-leak: text that another task brought in, or got from a model, is about to reach a model."""

from functools import lru_cache
from itertools import compress, filterfalse

from holdover.detect import contract_breach, pastes, words
from holdover.detect.findings import report, where
from holdover.detect.pastes import Match
from holdover.detect.prompts import INPUT, INSTRUCTIONS, ModelCall, Prompt, Reply, estimated_tokens
from holdover.detect.provenance import Provenance
from holdover.detect.runs import Cause, Inherited, Run
from holdover.detect.tasks import Stamp, worst
from holdover.state import code, reach

_LONG_HISTORY = 32
_ROUTES = {INPUT: "the program's code", INSTRUCTIONS.source: "whatever writes the instructions"}


def check(call: ModelCall, prompt: Prompt, provenance: Provenance) -> None:
    run = call.run
    first_call = (run.top or run).model_calls == 1
    cleared = run.cleared if len(prompt.keys) > _LONG_HISTORY else None
    new = set(filterfalse(cleared.__contains__, prompt.keys) if cleared else prompt.keys)
    unknown = provenance.program.without(new)
    if not first_call:
        unknown -= run.own_text
    matches: list[Match] = []
    wholes, task = provenance.wholes, run.task
    for index, key in compress(enumerate(prompt.keys), map(unknown.__contains__, prompt.keys)) if unknown else ():
        origin = wholes.get(key)
        if key in run.own_text:
            # The caller typed the very example that the program shows.
            if prompt.piece(index).is_reference and not (origin and origin.is_private_before((run.top or run).stamp)):
                provenance.is_programs([key, *words.windows(prompt.texts[index])])
            continue
        if origin is None or not origin.is_of(task):
            matches += pastes.read(run, prompt.texts[index], prompt.piece(index), provenance, first_call=first_call)
    if cleared is not None and not matches:
        if len(cleared) > 2 * len(prompt.keys):  # the history has been cut or compacted
            cleared.intersection_update(prompt.keys)
        cleared |= new
    if matches and _convincing(run, matches):
        matches = _convincing(run, _not_literal(run, matches, prompt.literals(), provenance))
        if matches:
            _report(call, matches)


def note_reply(call: ModelCall, reply: Reply, provenance: Provenance) -> None:
    run = call.run
    for text, piece in zip(reply.texts, reply.pieces, strict=True):
        if piece.call_id:
            run.said.call_ids.add(hash(piece.call_id))
        provenance.bring(
            text,
            run.stamp,
            run.own_text,
            speaker=call.executor,
            from_model=True,
            pasteable=piece.form in ("text", "call"),
            leaked=run.leaked_text,
        )


def _not_literal(run: Run, matches: list[Match], literals: set[int], provenance: Provenance) -> list[Match]:
    """Leaves out what the code spells out itself, though another task happened to say it first."""
    left = []
    for match in matches:
        rest = [each for each in match.hashes if each not in literals]
        explained = len(rest) < len(match.hashes) and (
            set(rest) <= {match.key} if match.whole else len(rest) < match.origin.needed
        )
        if match.piece.history or pastes.is_carried(run, match.origin.key):
            left.append(match)
        elif explained:
            provenance.is_programs(literals.intersection(match.hashes))
        elif not (match.whole or match.origin.from_model) and _written_nearby(run, match.hashes, provenance):
            provenance.is_programs(match.hashes)
        else:
            left.append(match)
    return left


def _written_nearby(run: Run, windows: list[int], provenance: Provenance) -> bool:
    """Whether the module that built or started the run spells all of it out, as instructions or a template.

    A literal that was a task's whole text does not count: that is how a script or a test writes its users' words.
    """
    rest = set(windows)
    for file in {site[0] for site in (run.instance.built, run.stamp.site) if site}:
        for key, written in _literals_in(file):
            if not rest.isdisjoint(written) and ((origin := provenance.wholes.get(key)) is None or origin.derived):
                rest -= written
    return not rest


@lru_cache(maxsize=64)
def _literals_in(file: str) -> list[tuple[int, frozenset[int]]]:
    texts = (text for text in reach.literals_in(file) if not words.has_identifier(text))
    return [(hash(text), found) for text in texts if (found := frozenset(words.windows(text)))]


def _convincing(run: Run, matches: list[Match]) -> list[Match]:
    """Leaves out what may be chance: a common question in a document, or in a past that was not seen here."""
    task = run.task
    matches = [match for match in matches if not all(run.permits(owner.task) for owner in match.origin.owners)]
    if task.past_unknown:
        matches = [match for match in matches if all(task.crosses(owner.task) for owner in match.origin.owners)]
    answered = {match.origin.owners[-1] for match in matches if match.origin.from_model}
    proven = {owner for match in matches if _stands(run, match, answered) for owner in match.origin.owners}
    return [match for match in matches if not proven.isdisjoint(match.origin.owners)]


def _stands(run: Run, match: Match, answered: set[Stamp]) -> bool:
    """Whether a match is proof by itself. `answered` has the runs whose replies are in the prompt too."""
    origin, task = match.origin, run.task
    if pastes.is_carried(run, origin.key):
        return True
    if pastes.is_new(task):
        return origin.distinctive or not match.piece.is_reference or origin.owners[-1] in answered
    # This task may have said the same itself, in another process or beyond the horizon.
    if origin.common or not origin.distinctive:
        return False
    replayed = match.whole and not match.piece.is_reference
    return origin.identifier or not replayed or (not origin.from_model and origin.owners[-1] in answered)


def _report(call: ModelCall, matches: list[Match]) -> None:
    run = call.run
    for match in matches:
        run.leaked_text.update(match.hashes)
    writer = worst([match.origin.owners[-1] for match in matches], run.task)
    theirs = [match for match in matches if match.origin.owners[-1] is writer]
    state = _state_behind(run, call.executor, theirs, writer)
    path, cause = (state.path, state.cause) if state else _untraced(call, theirs[0])
    tokens = estimated_tokens(sum(match.characters for match in matches))
    counts = report(
        run,
        "prompt-leak",
        path,
        cause,
        executor=call.executor,
        writer=writer,
        written_by=state.written_by if state else theirs[0].origin.speaker,
        wasted=tokens,
        estimated=True,
        detail=f"about {tokens:,} tokens reached the model in {call.executor}",
    )
    if counts:
        contract_breach.carried(run, path, cause, writer)


def _state_behind(run: Run, executor: str, matches: list[Match], writer: Stamp) -> Inherited | None:
    """The carried state that the text most likely came out of."""

    def likelihood(state: Inherited) -> tuple[bool, bool, bool]:
        same_writer = state.writer.task.includes(writer.task)
        holds_it = any(match.origin.key in state.text_keys for match in matches)
        return holds_it or (same_writer and bool(state.text_keys)), state.executor == executor, holds_it

    best = max(run.inherited, key=likelihood, default=None)
    return best if best and likelihood(best)[0] else None


def _untraced(call: ModelCall, match: Match) -> tuple[str, Cause]:
    """The path and cause of a leak that left no trace in any state."""
    piece, built = match.piece, f"in what was built at {where(call.run.instance.built)}"
    piece = piece._replace(source=code.shown_id(piece.source))
    from_tool = piece.form == "result" and piece.source == INPUT
    if piece.history:
        cause = f"the history provider {piece.source}, {built}, loads another task's messages"
        fix = (
            "give each task a session id of its own and store history under it, "
            "or name the conversation with holdover.scope(...)"
        )
    else:
        route = "a tool" if from_tool else _ROUTES.get(piece.source, f"the provider {piece.source}")
        cause = f"{route}, {built}, reads another task's text from a store such as a file or a database"
        fix = "look it up by tenant and conversation, and name them with holdover.scope(...)"
    path = f"{call.executor}.prompt.{'tool_result' if from_tool else piece.source}"
    return path, Cause(("prompt", call.run.instance.name, piece.source), cause, fix)
