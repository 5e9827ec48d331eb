"""Checks whose turns a history holds, and whose conversation the service holds, across processes."""

from holdover.checks import flows
from holdover.store.context import Asking, Context
from holdover.store.entries import SERVICE_IDS, SESSIONS, TURNS, latest_names, names_in
from holdover.store.looks import Look
from holdover.store.server import KEY_BYTES
from holdover.text import Match
from holdover.trackers import histories
from holdover.trackers.service_ids import Conversation


def turns(look: Look, context: Context) -> Asking:
    stamp, naming = look.account.verdict.info.stamp, context.naming
    session, mine = SESSIONS.of_text(look.session or ""), naming.of(stamp.task).owner
    yield [session]
    names = names_in(context.answers[session])
    keys = {TURNS.of(turn.key.to_bytes(8)): turn.key for turn in look.turns}
    if not any(name[:KEY_BYTES] in keys for name in names if name[KEY_BYTES:] != mine):
        return
    latest = latest_names(context.answers[session])
    yield latest
    taken = [(name, entry) for name in latest if (entry := context.entry(name))]
    later = {name for name, entry in taken if entry.time > look.time + context.server.ahead}
    while taken and taken[-1][0] in later:  # taken since the prompt was sent
        later.remove(taken.pop()[0])
        names.pop()
    known = [
        (keys.get(name[:KEY_BYTES], 0), naming.stamp(entry, stamp.task, context.server.ahead))
        for name, entry in taken[-histories.TURNS :]
        if entry.label == stamp.label
    ]
    own = tuple(keys.get(name[:KEY_BYTES], 0) for name in names if name[KEY_BYTES:] == mine)
    look.matches += [
        Match(owner, None, 0, turn.characters, frozenset(), turn.at)
        for owner, turn in histories.others_turns(look.turns, known, own, stamp)
    ]


def service_id(look: Look, context: Context) -> Asking:
    assert look.prompt and look.service
    account, key = look.account, SERVICE_IDS.of_text(look.prompt.prompt.service_id or "")
    stamp, task = account.verdict.info.stamp, account.verdict.info.task
    yield [key]
    name = context.answers[key][1:]
    yield [name] if name else []
    entry = context.entry(name)
    if entry is None or entry.label != stamp.label:
        return
    owner, issued = context.naming.stamp(entry, task, context.server.ahead), entry.kind == "issued"
    # As within a process, a caller who hands back an id that the service gave out is going on with that task.
    goes_on = issued and account.names_service_id and not task.apart(owner.task)
    goes_on = goes_on and not (task.conversation and owner.task.conversation not in (None, task.conversation))
    own = goes_on or task.includes(owner.task) or (task.past_unknown and not task.apart(owner.task))
    with context.engine.lock:
        look.service.issued |= issued
        if not own:  # so that the next call is stopped too, and the owner's is not
            look.service.owners, look.service.tokens = (owner,), entry.last
    known = Conversation((owner,), entry.speaker or "", owner.time, issued, entry.last, estimated=True)
    if not own and (leak := flows.through_service(look.prompt, task, known, [], tuple)):
        look.evidence.append(leak)
