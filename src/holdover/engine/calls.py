"""The events at a run's edges: prompts, replies, outputs, and data that the program claims for an owner."""

import time
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import partial

from msgspec import Struct

from holdover import privacy
from holdover.checks import contract_breach, duplicate_history, flows, replans
from holdover.checks.carried_state import Inherited
from holdover.engine.core import Engine
from holdover.engine.runs import Run
from holdover.engine.sides import task_name
from holdover.events import Caller, OutputSent, PromptSent, ReplyReceived
from holdover.owners import Site, Stamp
from holdover.prompts import Piece, Prompt
from holdover.records import ServiceObject, Stored
from holdover.state import code, source
from holdover.state.pacing import Round
from holdover.text import Match
from holdover.trackers.instances import RunInfo
from holdover.trackers.service_ids import RESPONSE


class ModelCall(Struct):
    """What is kept between a prompt and its reply."""

    run: Run
    executor: str
    service: Callable[[], str | None]
    stored: Stored | None
    public: bool  # its agent is a public source
    session: str | None = None  # its session's id, if the program chose that and the caller is named
    planner: Run | None = None  # the run, this one or one around it, that replans
    planned: replans.Call | None = None


def share_literals(engine: Engine, run: Run) -> None:
    """The store's thread may not read the program. As a run starts, a look at it takes no write from a handler."""
    if engine.store and run.recorded:
        with engine.lock:
            engine.store.read_literals(run, partial(_literals, engine, run))


def prompt_sent(engine: Engine, run: Run, event: PromptSent) -> ModelCall:
    with engine.lock:
        public, task = _among(event.agent, engine.settings.public_sources), run.info.task
        call = ModelCall(run, event.executor, event.service, event.stored, public)
        if event.session and (task.tenant or task.user) and not engine.instances.is_generated(event.session):
            call.session = event.session
        service = _check_service(engine, call, event) if event.prompt.service_id else None
        if engine.credentials.any_brought:
            engine.report(run, flows.in_credentials(event, task, engine.credentials))
        matches = _check_texts(engine, call, event)
        inherited = bool(run.carried.inherited or run.verdict.permitted or matches)
        form = event.form or run.info.instance.form
        repeated = form != "remote" and duplicate_history.check(
            event.prompt, run.said, event.executor, form=form, inherited=inherited, shown=event.shown
        )
        if repeated:
            engine.report(run, [repeated])
        _count(engine, call, event, service)
        return call


def prompt_extended(engine: Engine, call: ModelCall, event: PromptSent) -> None:
    """More texts for a call that has been counted."""
    with engine.lock:
        _check_texts(engine, call, event)


def _check_texts(engine: Engine, call: ModelCall, event: PromptSent) -> list[Match]:
    run, matches = call.run, _others_texts(engine, call, event.prompt)
    found = list(flows.in_prompt(event, matches, partial(_candidates, engine, run, matches))) if matches else []
    if engine.store:
        found = engine.store.prompt(run, event, call.session, matches, found)
    if found:
        engine.report(run, found)
    return matches


def _check_service(engine: Engine, call: ModelCall, event: PromptSent) -> tuple[float, int] | None:
    """If the conversation that the call continues is the task's own, returns when it began, and its tokens."""
    run, service_id = call.run, event.prompt.service_id or ""
    known, task = engine.service_ids.get(service_id), run.info.task
    interrupted = known and known.speakers and not task.includes(known.speakers[-1][0].task)
    if known and not interrupted and any(task.includes(owner.task) for owner in known.owners):
        return known.since, known.tokens
    if leak := flows.through_service(event, task, known, run.carried.inherited, partial(_candidates, engine, run, [])):
        engine.report(run, [leak])
    if known is None:
        known = engine.service_ids.add(service_id, run.info.stamp, event.executor, issued=False)
        if engine.store:
            engine.store.service_id(run, service_id, known, event)
        _note_stored(engine, call, service_id, issued=False)
    return None


def _others_texts(engine: Engine, call: ModelCall, prompt: Prompt) -> list[Match]:
    run, settings = call.run, engine.settings
    held = {key for each in run.carried.inherited for key in each.keys}
    owned = partial(_owned, engine) if settings.private_sources or settings.public_sources else None
    matches = run.text.prompt(
        prompt, partial(_literals, engine, run), held, owned, nearby=partial(literals_nearby, run.info)
    )
    for owner, turn in engine.histories.others_in(call.session, run.info.stamp, prompt) if call.session else ():
        if not any(match.owner.task.includes(owner.task) for match in matches):
            matches.append(Match(owner, None, 0, turn.characters, frozenset(), turn.at))
    return matches


def _count(engine: Engine, call: ModelCall, event: PromptSent, service: tuple[float, int] | None) -> None:
    """Counts the call in its run and in those around it. The nearest that replans checks it against earlier plans."""
    run: Run | None = call.run
    executor = call.executor
    while run is not None:
        run.model_calls += 1
        if run.plans and call.planner is None:
            call.planner, (call.planned, found) = run, run.plans.prompt(executor, event, service)
            for evidence in engine.report(run, found):
                run.plans.counted(executor, evidence.path)
                call.run.verdict.blocked = call.run.verdict.blocked or run.verdict.blocked
        executor, run = run.via or executor, run.parent


def reply_received(engine: Engine, call: ModelCall, event: ReplyReceived) -> None:
    with engine.lock:
        run, reply, prompt = call.run, event.reply, event.prompt
        run.text.replied(reply, prompt, call.executor, public=call.public)
        run.said.replied(reply, call.executor, prompt)
        run.author.give((*event.arguments, *(() if call.public else reply.texts), reply.service_id))
        turn = engine.histories.note(call.session, run.info.stamp, prompt, reply) if call.session else None
        if engine.store and call.session and turn is not None:
            engine.store.turn_taken(run, call.session, turn)
        if engine.store and call.public:
            engine.store.published(reply.texts)
        if reply.service_id or prompt.service_id:
            for service_id in engine.service_ids.note_reply(prompt, reply, run.info.stamp, call.executor):
                _note_stored(engine, call, service_id, issued=True)
                if engine.store and (known := engine.service_ids.get(service_id)):
                    engine.store.service_id(run, service_id, known)
        elif call.stored == "completion" and reply.response_id:
            _note_stored(engine, call, reply.response_id, issued=True)
        if call.planner and call.planner.plans and call.planned:
            engine.report(call.planner, call.planner.plans.reply(call.planned, reply))


def output_sent(engine: Engine, run: Run, event: OutputSent) -> None:
    with engine.lock:
        literals = partial(_literals, engine, run)
        matches = run.text.output(event.texts, literals, partial=event.partial, publish=not event.relayed)
        found = []
        # A model may well say to one task what it said to another, but not what another said to it.
        if matches := [match for match in matches if not (event.relayed and match.speaker)]:
            executor, keys = event.executor or run.info.instance.name, list(map(hash, event.texts))
            found = [flows.in_output(executor, matches, keys, partial(_candidates, engine, run, matches))]
        if engine.store:
            found = engine.store.output(run, event, matches, found)
        if found:
            engine.report(run, found)


def claimed(engine: Engine, run: Run | None, texts: list[str], caller: Caller, site: Site | None) -> bool:
    """Returns False if the texts were cut off."""
    with engine.lock:
        if caller.tenant or caller.user or (caller.conversation and run is None):
            names = Caller(caller.tenant, caller.user) if caller.tenant or caller.user else caller
            owner = Stamp("", engine.instances.named(names), time.time(), site=site, label=engine.label)
            engine.credentials.claimed(owner, texts)
            return engine.inspector.index.claim(texts, owner)
        if run is not None:
            engine.credentials.claimed(run.info.stamp, texts)
            run.text.received(texts)
        return True


def _note_stored(engine: Engine, call: ModelCall, service_id: str, *, issued: bool) -> None:
    run, shown = call.run, issued or privacy.looks_service_issued(service_id)
    if call.stored == "remote-conversation":  # any agent may issue one, and make it from a user's name
        shown = issued and privacy.without_uuids(service_id) == "*"
    run.verdict.outbox.append(
        ServiceObject(
            time=time.time(),
            workflow=run.info.instance.name,
            key=privacy.KEY_ID,
            run=run.info.stamp.run,
            task=task_name(run.info.task),
            id=service_id if shown else privacy.digest(service_id),
            digested=not shown,
            object=call.stored or ("response" if service_id.startswith(RESPONSE) else "conversation"),
            service=call.service(),
            tenant=run.info.task.tenant,
            user=run.info.task.user,
        )
    )
    if run.info.contract:
        engine.report(run, contract_breach.service_object(run.info.contract))


def _candidates(engine: Engine, run: Run, matches: list[Match]) -> Iterator[Inherited]:
    yield from run.carried.inherited
    now, owners = Round(engine.tables), [match.owner for match in matches]
    for view in run.views.all:
        yield from filter(None, [run.carried.explain(view, state, owners) for state in run.views.look(view, now)])


def _literals(engine: Engine, run: Run) -> Iterator[str]:
    """The strings that the run's code spells out, and the upper-case constants that it names."""
    for view in run.views.all:
        yield from (text for body in view.snapshot.code.bodies() for text in code.constants(body))
    for view in run.views.all:
        yield from run.views.constants(view, Round(engine.tables))


def literals_nearby(info: RunInfo) -> Iterator[str]:
    """The strings in the modules that built and started the run."""
    for file in {site[0] for site in (info.instance.built, info.stamp.site) if site}:
        yield from source.literals_in(file)


def _owned(engine: Engine, piece: Piece) -> bool | None:
    return is_private(engine, piece.tool if piece.form == "result" and piece.tool else piece.source)


def is_private(engine: Engine, source: str) -> bool | None:
    """False for a public source, and None for one that is listed as neither."""
    if _among(source, engine.settings.private_sources):
        return True
    return False if _among(source, engine.settings.public_sources) else None


def _among(name: str, globs: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)
