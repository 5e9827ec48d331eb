"""holdover finds state that outlives its task in programs built on Microsoft Agent Framework.

PYTEST_DONT_REWRITE: `holdover run -m pytest` imports this before pytest would.
"""

from __future__ import annotations

import sys
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from holdover.errors import ConfigError, HoldoverError, LeakError
from holdover.scopes import scope

if TYPE_CHECKING:
    from holdover.records import Finding

__all__ = [
    "ConfigError",
    "Finding",
    "HoldoverError",
    "LeakError",
    "Resettable",
    "claim",
    "instrument",
    "scope",
    "uninstrument",
]


@runtime_checkable
class Resettable(Protocol):
    """An executor that can clear what a task left in it. Under `reset = "before-task"`, holdover calls it."""

    def reset(self) -> Awaitable[None] | None: ...


def instrument(
    *,
    tracer_provider: Any = None,
    meter_provider: Any = None,
    logger_provider: Any = None,
    on_finding: Callable[[Finding], object] | None = None,
) -> None:
    """Starts watching, before or after the framework is imported.

    Providers default to the global ones. `on_finding` is called with each finding, in the run that
    made it, or on the shared store's thread. Calling this again adds its callback and its providers;
    nothing is hooked twice.
    Raises `ConfigError` if holdover.toml is not valid.
    """
    from holdover import runtime

    active = runtime.start(
        tracer_provider=tracer_provider, meter_provider=meter_provider, logger_provider=logger_provider
    )
    if active and on_finding:
        active.on_finding(on_finding)


def claim(data: object, tenant: object = None, user: object = None) -> None:
    """Says that the texts in `data` belong to this tenant or user; by default, to the current scope's.

    Call it where a record is loaded, and the record's first trip to anyone else is a leak. It never raises,
    and does nothing while holdover is off.
    """
    runtime = sys.modules.get("holdover.runtime")
    if runtime and (active := runtime.active()):
        active.claim(data, tenant, user)


def uninstrument() -> None:
    """Stops watching, removes the hooks and forgets what was seen."""
    from holdover import runtime

    runtime.stop()


def __getattr__(name: str) -> object:
    if name == "Finding":
        from holdover.records import Finding

        return Finding
    raise AttributeError(f"module 'holdover' has no attribute {name!r}")
