"""The trials: tasks in a row, overlapping, with the same question, after a failure and after a dropped stream."""

import asyncio
import gc
import secrets
from collections.abc import Callable
from functools import partial

from opentelemetry import baggage, context

from holdover.contract.model import Settings
from holdover.errors import LeakError
from holdover.framework.isolation import answers, state_search
from holdover.framework.isolation.program import explain
from holdover.framework.isolation.target import Target
from holdover.framework.isolation.tasks import Ledger, Step, Task, current_task
from holdover.records import Unchecked


class Experiment:
    def __init__(
        self,
        target: Target,
        ledger: Ledger,
        settings: Settings,
        label_runs: Callable[[str], None],
        *,
        tasks: int,
        timeout: float,
    ) -> None:
        self._target, self._ledger, self._settings, self._label_runs = target, ledger, settings, label_runs
        self._count, self._timeout = tasks, timeout
        self.trials: list[str] = []
        self.undriven: dict[str, str] = {}  # trial: why
        self.refused: set[str] = set()
        self.timed_out = False

    async def run(self) -> None:
        self._begin("one after another")
        first = await self._task()
        if self.undriven:
            return
        for index in range(1, self._count):
            await self._task(stream=index % 2 == 0)
        self._begin("overlapping")
        await asyncio.gather(*(self._task(overlapping=True) for _ in range(self._count)))
        self._begin("the same question")
        question = f"question{secrets.token_hex(4)}"
        for index in range(self._count):
            await self._task(question=question, stream=index > 0 and index % 2 == 0)
        for name, point in _failure_points(first).items():
            self._begin(f"after a failed {name}")
            if not (await self._task(fails_at=point)).failed_on_purpose:
                self.undriven.setdefault(self.trials[-1], f"the task did not get as far as its {name}")
            await self._task()
        self._begin("after a dropped stream")
        await self._task(stream=True, drop=True)
        gc.collect()  # the framework frees a workflow when its stream is collected
        await asyncio.sleep(0.05)
        await self._task()
        self._conclude(first)

    def _begin(self, trial: str) -> None:
        self.trials.append(trial)
        self._label_runs(label(trial))

    async def _task(self, *, fails_at: tuple[Step, int] | None = None, question: str = "", **how: bool) -> Task:
        task = self._ledger.new_task(self.trials[-1], fails_at, question)
        await asyncio.create_task(self._drive(task, **how))  # in a context of its own, as a request would be
        return task

    async def _drive(self, task: Task, *, overlapping: bool = False, **how: bool) -> None:
        current_task.set(task)
        context.attach(baggage.set_baggage(self._settings.tenant_key, task.tenant))
        limit = asyncio.timeout(self._timeout)
        try:
            async with limit:
                await self._target.drive(task, **how)
        except Exception as error:
            self._target.look_at_output(task, str(error))
            self.timed_out |= limit.expired()
            if overlapping and "already running" in str(error):
                self.refused.add(task.trial)
            elif not (task.failed_on_purpose or isinstance(error, LeakError)):
                late = f"it took more than {self._timeout:g} s (see --timeout)"
                self.undriven.setdefault(
                    task.trial, f"task {task.number}: {late if limit.expired() else explain(error)}"
                )
        finally:
            task.live = False

    def _conclude(self, first: Task) -> None:
        ledger, root = self._ledger, first.roots[0]
        allowed = partial(self._settings.allowance, self._ledger.workflow)
        sightings, too_large = state_search.search(ledger)
        ledger.sightings |= {sighting: None for sighting in sightings if not allowed(sighting.place)}
        ledger.skipped += [Unchecked("too-large", path) for path in too_large if not allowed(path)]
        if missed := sorted({executor.id for executor in answers.executors(root)} - ledger.reached):
            ledger.note(f"no task reached {', '.join(missed)}; another --input may")
        if not first.echoed and not ledger.sightings:
            ledger.note("a task's canary reached none of its own prompts or outputs, so the verdict rests on state")
        if not _failure_points(first):
            ledger.note("no task was made to fail, since there is no model call or handler to fail")


def label(trial: str) -> str:
    return f'the trial "{trial}"'


def _failure_points(first: Task) -> dict[str, tuple[Step, int]]:
    """An early failure leaves input behind, and a late one skips the tidying up."""
    calls, handlers = first.steps["model call"], first.steps["handler"]
    points: dict[str, tuple[Step, int]] = {}
    if calls:
        points["model call"] = ("model call", 1)
    if calls > 1:
        points["last model call"] = ("model call", calls)
    if handlers > 1 or (handlers and not calls):
        points["handler"] = ("handler", handlers)
    return points
