"""uvicorn: a worker that has shut down raises the signal that stopped it again, so it runs no exit handler."""

from typing import Any

from holdover.framework.watching import Hook, Wiring, Wrapped
from holdover.health import guarded


async def _shutdown(wiring: Wiring, wrapped: Wrapped, server: object, args: Any, kwargs: Any) -> Any:
    result = await wrapped(*args, **kwargs)
    if getattr(server, "_captured_signals", None):
        _last_steps(wiring)  # not awaited, which would let the program's tasks run on
    return result


@guarded
def _last_steps(wiring: Wiring) -> None:
    wiring.end_dropped()
    if wiring.engine.store:
        wiring.engine.store.settle_among_workers()
    wiring.outputs.flush_before_exit()


HOOKS = (Hook("uvicorn.server", "Server.shutdown", _shutdown, "a worker's last findings"),)
