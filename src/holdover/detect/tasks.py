"""Tasks: which runs may share state."""

import os
import random
from typing import Literal

from msgspec import Struct

from holdover.state.holders import Site

_random = random.Random()  # not the module's own, whose sequence belongs to the program
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_random.seed)


def new_id() -> str:
    return f"{_random.getrandbits(40):010x}"


class Task(Struct, eq=False, gc=False):
    """What links a run to others. Tenant, conversation and session are in the form that may be shown."""

    id: str
    tenant: str | None = None
    conversation: str | None = None
    session: str | None = None
    resumed: bool = False
    past_unknown: bool = False  # it resumes a checkpoint that this process did not see being saved
    first_turn: bool = False  # its session was made in this process, with a new id, and has not been used

    def crosses(self, other: "Task") -> bool:
        return self.tenant is not None and other.tenant is not None and self.tenant != other.tenant

    def same_tenant(self, other: "Task") -> bool:
        return self.tenant is not None and self.tenant == other.tenant

    def includes(self, other: "Task") -> bool:
        if self is other:
            return True
        return (
            self.id == other.id
            or (self.session is not None and self.session == other.session)
            or (self.conversation is not None and self.conversation == other.conversation)
        ) and not self.crosses(other)

    def continuing(self, earlier: "Task") -> "Task":
        """This task as part of an earlier one, unless their tenants differ."""
        if self.crosses(earlier):
            return self
        return Task(
            earlier.id,
            self.tenant or earlier.tenant,
            self.conversation or earlier.conversation,
            self.session or earlier.session,
            self.resumed or earlier.resumed,
            self.past_unknown or earlier.past_unknown,
            earlier.first_turn and not (self.resumed or self.conversation or self.session),
        )

    @property
    def has_past(self) -> bool:
        """Whether it may have earlier runs, perhaps in another process."""
        return self.resumed or self.session is not None or self.conversation is not None


class Stamp(Struct, eq=False, gc=False):
    """The little that is kept of a run for as long as something it wrote is remembered."""

    run: str
    task: Task
    time: float
    instance: str = ""
    site: Site | None = None
    label: str | None = None
    state: Literal["live", "waiting", "ended"] = "live"
    failed: bool = False
    cut_short: bool = False  # it failed or was given up, so its handlers may still be running


def one_of(stamps: list[Stamp], now: float) -> Stamp:
    """The writer, when it is one of these: a nameless run of a task of its own, unless they are all one task."""
    last = stamps[-1]
    if all(last.task.includes(stamp.task) for stamp in stamps):
        return last
    tenant = last.task.tenant if all(last.task.same_tenant(stamp.task) for stamp in stamps) else None
    return Stamp("", Task(new_id(), tenant), now, last.instance, state="ended")


def worst(stamps: "tuple[Stamp, ...] | list[Stamp]", task: Task) -> Stamp:
    """Of other tasks' runs, the one whose state it is worst for this task to meet; the latest among equals."""
    return max(reversed(stamps), key=lambda stamp: (task.crosses(stamp.task), not task.same_tenant(stamp.task)))
