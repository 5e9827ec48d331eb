"""Last steps for a uvicorn worker, which runs no exit handler.

Once it has shut down, it raises the signal that stopped it again, and dies of that.
"""

import sys
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

from holdover.health import guarded

_steps: list[Callable[[], None]] = []


def before_worker_dies(step: Callable[[], None]) -> None:
    """Steps are taken in the order in which they were first given, and each must bound its own wait."""
    if server := getattr(sys.modules.get("uvicorn.server"), "Server", None):
        _hook(server)
        if step not in _steps:
            _steps.append(step)


def forget(step: Callable[[], None]) -> None:
    _steps[:] = [each for each in _steps if each != step]


@cache
def _hook(server_class: Any) -> None:
    shutdown = server_class.shutdown

    @wraps(shutdown)
    async def shutdown_then_steps(server: object, *args: Any, **kwargs: Any) -> Any:
        result = await shutdown(server, *args, **kwargs)
        if getattr(server, "_captured_signals", None):
            # Not awaited, which would let the program's tasks run on. One step may add another.
            for step in _steps:
                guarded(step)()
        return result

    server_class.shutdown = shutdown_then_steps
