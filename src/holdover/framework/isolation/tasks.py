"""The experiment's tasks, and where each one's canary turned up."""

import re
import secrets
from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal

from holdover.records import Unchecked

_CANARY = re.compile("canary[0-9a-f]{8}")

Step = Literal["model call", "handler"]
Medium = Literal["prompt", "output", "state"]


class InjectedFailure(Exception):
    """The failure that the experiment causes on purpose."""


@dataclass(eq=False)
class Task:
    number: int
    trial: str
    fails_at: tuple[Step, int] | None = None
    canary: str = field(default_factory=lambda: f"canary{secrets.token_hex(4)}")
    question: str = ""  # if set, its input holds this in the place of its canary, as another task's does
    live: bool = True
    failed_on_purpose: bool = False
    echoed: bool = False  # its canary reached one of its own prompts or outputs
    steps: dict[Step, int] = field(default_factory=lambda: {"model call": 0, "handler": 0})
    chosen: set[str] = field(default_factory=set)  # the tools and speakers that the stand-in has picked
    roots: list[Any] = field(default_factory=list)  # its workflow, or its agent and session

    @property
    def tenant(self) -> str:
        # With no canary in the input, the tenant's name marks what is made for this task.
        return f"tenant-{self.number}-{self.canary}" if self.question else f"tenant-{self.number}"

    def fill(self, template: str) -> str:
        return template.replace("{canary}", self.question or self.canary).replace("{tenant}", self.tenant)

    def step(self, kind: Step) -> None:
        """Counts a step. From the chosen one on, each fails, so that a retry does not undo the failure."""
        self.steps[kind] += 1
        if self.fails_at and self.fails_at[0] == kind and self.steps[kind] >= self.fails_at[1]:
            self.failed_on_purpose = True
            raise InjectedFailure(f"holdover check failed this {kind} on purpose")


@dataclass(frozen=True)
class Sighting:
    owner: Task
    seen_by: Task
    medium: Medium
    place: str


current_task: ContextVar[Task | None] = ContextVar("holdover.check.task", default=None)


class Ledger:
    def __init__(self) -> None:
        self.tasks: dict[str, Task] = {}
        self.sightings: dict[Sighting, None] = {}
        self.notes: dict[str, None] = {}
        self.reached: set[str] = set()
        self.skipped: list[Unchecked] = []
        self.workflow = ""  # the name by which the contract knows what is checked

    def new_task(self, trial: str, fails_at: tuple[Step, int] | None = None, question: str = "") -> Task:
        task = Task(len(self.tasks) + 1, trial, fails_at, question=question)
        self.tasks[task.canary] = task
        return task

    def owners(self, texts: Iterable[str]) -> set[Task]:
        found = {canary for text in texts for canary in _CANARY.findall(text.lower())}
        return {self.tasks[canary] for canary in found if canary in self.tasks}

    def saw(self, task: Task, owners: set[Task], medium: Medium, place: str) -> None:
        task.echoed |= task in owners
        for owner in sorted(owners - {task}, key=lambda each: each.number):
            self.sightings[Sighting(owner, task, medium, place)] = None

    def note(self, text: str) -> None:
        self.notes[text] = None
