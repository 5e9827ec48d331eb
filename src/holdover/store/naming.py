"""Owners as the store has them: with digests for names, also where this process shows names as they are."""

from functools import lru_cache
from os.path import basename
from typing import NamedTuple

from holdover import privacy
from holdover.owners import Stamp, Task
from holdover.store.entries import LEDGERS, Entry, EntryKind

_MOST_TASKS = 512


class Filing(NamedTuple):
    """A task's names, and the keys of the lists that its texts go in."""

    names: tuple[str | None, str | None, str | None]
    ledger: bytes  # its own, which is the same for all its turns
    owner: bytes  # what was claimed for its tenant and user
    claims: tuple[bytes, ...]  # that, and what was claimed for the whole tenant
    recent: tuple[bytes, ...]  # what its tenant and user have said lately, if it names either


class Naming:
    def __init__(self, *, plain: bool) -> None:
        self._plain = plain
        self.of = lru_cache(_MOST_TASKS)(self._filing)
        self._basename = lru_cache(_MOST_TASKS)(basename)

    def _filing(self, task: Task) -> Filing:
        tenant, user, conversation = task.tenant, task.user, task.conversation
        if self._plain:
            tenant, user, conversation = (name and privacy.digest(name) for name in (tenant, user, conversation))
        link = (conversation if task.shares("conversation", task) else None) or task.session or task.id
        ledger = LEDGERS.of_text(f"{tenant} {user} {task.principal} {link} {'conversation' in task.unverified}")
        owner = LEDGERS.of_text(f"{tenant} {user}")
        if not (tenant or user):
            return Filing((tenant, user, conversation), ledger, owner, (), ())
        claims = (owner, LEDGERS.of_text(f"{tenant} None")) if tenant and user else (owner,)
        return Filing((tenant, user, conversation), ledger, owner, claims, (LEDGERS.of(owner),))

    def entry(self, kind: EntryKind, owner: Stamp, time: float) -> Entry:
        task, site = owner.task, owner.site and (self._basename(owner.site[0]), owner.site[1])
        return Entry(
            kind, time, owner.run, task.id, self.of(task).names, task.session, site,
            within=task.within, principal=task.principal, unverified=task.unverified,
            tenant_assumed=task.tenant_assumed, loose=task.loose, label=owner.label,
        )  # fmt: skip

    def stamp(self, entry: Entry, reader: Task, ahead: float) -> Stamp:
        """Its owner. A name that is also the reader's is given as the reader has it."""
        pairs = zip(entry.names, self.of(reader).names, (reader.tenant, reader.user, reader.conversation), strict=True)
        tenant, user, conversation = (shown if name == digest else name for name, digest, shown in pairs)
        task = Task(
            entry.task, tenant, user, conversation, entry.session, entry.within, entry.unverified,
            tenant_assumed=entry.tenant_assumed, principal=entry.principal, loose=entry.loose,
        )  # fmt: skip
        return Stamp(entry.run, task, entry.time - ahead, site=entry.site, label=entry.label)
