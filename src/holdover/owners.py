"""Whose run it is. These are plain values: they refer to nothing of the program, and can be stored or sent."""

import os
import random
from collections.abc import Sequence

from msgspec import Struct

Site = tuple[str, int]  # a file and a line

_random = random.Random()  # not the module's own, whose sequence belongs to the program
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_random.seed)


def new_id() -> str:
    return f"{_random.getrandbits(40):010x}"


class Task(Struct, frozen=True, gc=False):
    """What links a run to others. Names are in the form that may be shown."""

    id: str
    tenant: str | None = None
    user: str | None = None
    conversation: str | None = None
    session: str | None = None
    within: str | None = None  # the id of the task that started this one for another tenant or user
    unverified: tuple[str, ...] = ()  # which of tenant, user and conversation a client may have made up
    tenant_assumed: bool = False  # it may be the same for every caller by mistake, so it only tells tasks apart
    principal: str | None = None  # whom its host took the caller for
    loose: bool = False  # a bare call of a model, which belongs with any task of the same tenant and user
    enforced: bool = False  # a contract resets or blocks here, so baggage joins it to nothing
    resumed: bool = False
    past_unknown: bool = False  # it resumes a checkpoint that this process did not see being saved
    first_turn: bool = False  # its session was made in this process, with a new id, and has not been used

    def other_tenant(self, other: "Task") -> bool:
        return self.tenant is not None and other.tenant is not None and self.tenant != other.tenant

    def crosses(self, other: "Task") -> bool:
        """Whether the two are known to be for different tenants or users."""
        return self.other_tenant(other) or (self.user is not None and other.user not in (None, self.user))

    def apart(self, other: "Task") -> bool:
        """Whether the two have different callers, so that no id that both hand in can make them one task."""
        return self.crosses(other) or (self.principal is not None and other.principal not in (None, self.principal))

    def same_tenant(self, other: "Task") -> bool:
        assumed = self.tenant_assumed or other.tenant_assumed
        return self.tenant is not None and self.tenant == other.tenant and not assumed

    def same_user(self, other: "Task") -> bool:
        same_tenant = self.shares("tenant", other) or (not self._names_tenant and not other._names_tenant)
        return same_tenant and self.shares("user", other) and not self.other_tenant(other)

    @property
    def _names_tenant(self) -> bool:
        return self.tenant is not None and not self.tenant_assumed

    def shares(self, name: str, other: "Task") -> bool:
        """Whether both give this name alike, in a way that a client cannot forge to get at the other."""
        value = getattr(self, name)
        if value is None or value != getattr(other, name) or (name == "tenant" and not self.same_tenant(other)):
            return False
        mine, theirs = name in self.unverified, name in other.unverified
        return mine == theirs and not (mine and self.enforced)

    def includes(self, other: "Task") -> bool:
        """Whether the two are one task, whose runs may share anything."""
        if self is other:
            return True
        return (
            self.id in (other.id, other.within)
            or self.within == other.id
            or (self.session is not None and self.session == other.session)
            or (self.conversation is not None and self.shares("conversation", other))
            or ((self.loose or other.loose) and self._same_caller(other))
        ) and not self.apart(other)

    def _same_caller(self, other: "Task") -> bool:
        return self.same_user(other) or (self.user is None and other.user is None and self.shares("tenant", other))

    @property
    def has_past(self) -> bool:
        """Whether it may have earlier runs, perhaps in another process."""
        return not self.first_turn and (self.resumed or self.session is not None or self.conversation is not None)


class Stamp(Struct, frozen=True, gc=False):
    """The little that is kept of a run for as long as something of it is remembered."""

    run: str  # empty when it was one of several runs
    task: Task
    time: float
    instance: str = ""  # the workflow or agent object that ran it
    site: Site | None = None
    label: str | None = None  # the test that made it, under pytest


def one_of(stamps: Sequence[Stamp], *, nameless: bool = False) -> Stamp:
    """Stands for whichever of these runs it was: a nameless run of a task of its own, unless they are all one task."""
    last = stamps[-1]
    if not nameless and all(last.task.includes(stamp.task) for stamp in stamps):
        return last
    tenant = last.task.tenant if not nameless and all(last.task.same_tenant(stamp.task) for stamp in stamps) else None
    return Stamp("", Task(new_id(), tenant, unverified=last.task.unverified), last.time, last.instance)
