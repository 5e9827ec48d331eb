"""Hooks on saving and restoring a checkpoint."""

from typing import Any

from holdover.detect.runs import Run, Visit
from holdover.framework.observer import Observer, Wrapped, current, current_run
from holdover.health import guarded


async def restore(observer: Observer, wrapped: Wrapped, runner: Any, args: Any, kwargs: Any) -> Any:
    result = await wrapped(*args, **kwargs)
    run = current_run()
    if run and run.fingerprint is None and id(runner) in run.views:
        _restored(observer, run)
        observer.deliver(run)
    return result


@guarded
def _restored(observer: Observer, run: Run) -> None:
    observer.watcher.restored(run)
    observer.started(run)
    observer.outputs.annotate(run)


def checkpoint_made(observer: Observer, wrapped: Wrapped, checkpoint: Any, args: Any, kwargs: Any) -> None:
    wrapped(*args, **kwargs)
    if (run := current_run()) and run.fingerprint is not None:
        _note_checkpoint(observer, run, checkpoint)


@guarded
def _note_checkpoint(observer: Observer, run: Run, checkpoint: Any) -> None:
    visit = current.get()
    if isinstance(visit, Visit):  # a functional workflow saves from inside its function
        observer.sight.look(run, visit.views[0], visit)
        observer.sight.settle(run, visit.views[0], check=False)
    observer.watcher.checkpoints.note(run, str(checkpoint.checkpoint_id))
