"""Hooks on saving and restoring a checkpoint."""

from typing import Any

from holdover.engine import resets
from holdover.events import Restored
from holdover.framework.watching import Watched, Wiring, Wrapped, current
from holdover.health import guarded


async def restore(wiring: Wiring, wrapped: Wrapped, runner: Any, args: Any, kwargs: Any) -> Any:
    result = await wrapped(*args, **kwargs)
    here = current.get()
    if here and here.watched.run.start is None and id(runner) in here.watched.run.views.by_root:
        _restored(here.watched, runner)
        here.watched.enforce()
    return result


@guarded
def _restored(watched: Watched, runner: object) -> None:
    # Early releases leave join buffers out of checkpoints: https://github.com/microsoft/agent-framework/issues/7371
    saves_joins = hasattr(runner, "_edge_runner_state_keys")
    resets.restored(watched.wiring.engine, watched.run, Restored(() if saves_joins else ("joins",)))
    watched.span.annotate()


def checkpoint_made(wiring: Wiring, wrapped: Wrapped, checkpoint: Any, args: Any, kwargs: Any) -> None:
    wrapped(*args, **kwargs)
    if (here := current.get()) and here.watched.run.start is not None:
        _saved(here.watched, checkpoint)


@guarded
def _saved(watched: Watched, checkpoint: Any) -> None:
    resets.checkpoint_saved(watched.wiring.engine, watched.run, str(checkpoint.checkpoint_id))
