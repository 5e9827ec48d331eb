"""Puts the entries that a look-up has fetched in a text index of their own, and searches that as any other."""

from collections import Counter
from functools import partial

from msgspec import Struct

from holdover.engine.calls import literals_nearby
from holdover.store import samples
from holdover.store.context import Context
from holdover.store.entries import Entry
from holdover.store.looks import Look
from holdover.store.server import KEY_BYTES
from holdover.text.origins import Ledger, Origin
from holdover.text.own import Own
from holdover.text.page import Shown
from holdover.text.public import Sources
from holdover.text.search import Search, Searched
from holdover.text.tables import Tables

_LINES_AT_ONCE = 1_000


class Text(Struct, eq=False):
    """One text of a prompt or an output."""

    shown: Shown
    lines: list[str]  # those that are not known to be public
    known: set[int]  # hash() of the others
    said: list[bytes]
    ids: bytes
    whole: bytes
    seeds: dict[bytes, int] = {}  # see samples.asked
    public: dict[bytes, str] = {}  # its lines, by the keys that they would have


class Fetched(Struct):
    entries: dict[bytes, Entry]  # by name
    seeds: dict[bytes, list[int]]  # that lead to each name
    mine: dict[bytes, bytes]  # the ids of the task's own texts, by the key of the whole
    public: list[str]  # lines that another process knew to be
    knows_past: bool  # the store has earlier texts of the task


class _Priors(Sources):
    """The engine's, as they were at one moment."""

    def __init__(self, priors: dict[int, float]) -> None:
        self._priors = priors

    def note(self, source: int, new: int, matched: int) -> None:
        """The engine has counted these lines already."""

    def prior(self, source: int) -> float:
        return self._priors[source]


def scored(look: Look, searched: Searched, texts: list[Text], fetched: Fetched, context: Context) -> set[int]:
    """Adds what it finds to the look's matches. Returns hash() of the lines that hold no task's words."""
    stamp, tables = look.account.verdict.info.stamp, Tables(unlimited=look.tables.unlimited)
    own = Own(stamp, Ledger(stamp.task))
    own.add(0, searched.said + b"".join(fetched.mine.values()))
    own.brought, own.met_before = searched.own.brought, searched.own.met_before or fetched.knows_past
    origins = _shelved(look, tables, own, texts, fetched, context)
    shown = [Shown(text.shown.at, text.shown.text, text.shown.piece, text.shown.private) for text in texts]
    new = [origin for name, origin in origins.items() if context.first_met(name[:KEY_BYTES], origin.owner.task)]
    with context.engine.lock:
        tables.sources = _Priors({each.source: look.tables.sources.prior(each.source) for each in shown})
        for origin in new:  # the score leaves an owner's own words out of the counts, so they must be in them
            look.tables.rarity.count(memoryview(origin.ids).cast("I"))
    tables.rarity = look.tables.rarity
    public = [*map(hash, fetched.public), *(key for text in texts for key in text.known)]
    for at in range(0, len(public), _LINES_AT_ONCE):
        tables.public.add(public[at : at + _LINES_AT_ONCE])

    search = Search(tables, own, shown)
    nearby = partial(literals_nearby, look.account.verdict.info) if look.prompt else tuple
    found = search.matches(partial(iter, look.account.literals), nearby)
    look.matches += [match for match in found if not (look.relayed and match.speaker)]
    if search.striking:
        context.struck.update(name for name, origin in origins.items() if origin.met)
        with context.engine.lock:
            for each, count in search.striking.items():
                look.tables.sources.note(each, 0, count)
    search.page.publish(Counter())
    return tables.public.among([hash(line) for text in texts if text.shown.may_be_public for line in text.lines])


def _shelved(
    look: Look, tables: Tables, own: Own, texts: list[Text], fetched: Fetched, context: Context
) -> dict[bytes, Origin]:
    task, ahead = own.stamp.task, context.server.ahead
    keys = {text.whole: hash(text.shown.text) for text in texts}
    ledgers: dict[bytes, Ledger] = {}
    origins: dict[bytes, Origin] = {}
    for name, seeds in fetched.seeds.items():
        entry, whole = fetched.entries.get(name), name[:KEY_BYTES]
        if entry is None or entry.kind in ("turn", "issued", "chosen"):
            continue
        owner = context.naming.stamp(entry, task, ahead)
        is_own = whole in fetched.mine or (entry.kind != "claim" and look.account.may_be(owner.task))
        ledger = own.ledger if is_own else ledgers.setdefault(name[KEY_BYTES:], Ledger(owner.task))
        origin = origins[name] = Origin(
            keys.get(whole) or hash(name), entry.ids, entry.kind, owner, ledger, entry.speaker, seeds,
            entry.first, entry.last, met=name in context.struck,
        )  # fmt: skip
        origin.others = tuple(
            [
                context.naming.stamp(other, task, ahead)
                for its, other in fetched.entries.items()
                if its.startswith(whole) and its != name
            ]
        )
        if entry.echoed_by:
            shown = (text.shown for text in texts)
            origin.echoed_by = next(
                (each.source for each in shown if samples.source(each.piece) == entry.echoed_by), None
            )
        tables.claims += entry.kind == "claim"
        (tables.claimed if entry.kind == "claim" else tables.said).add(origin)
    # A short message leads to whoever said it last, which need not be the owner of the history that it is in.
    replayed = {origin.key: origin for name, origin in origins.items() if name[:KEY_BYTES] in keys}
    for ledger in ledgers.values():
        ledger.origins = replayed | ledger.origins
    return origins
