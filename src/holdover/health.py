"""The guard around holdover's own code, and the tally of how holdover itself is doing."""

import logging
import os
import signal
import time
import traceback
from collections import Counter
from collections.abc import Callable
from functools import wraps
from types import FrameType
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

logger = logging.getLogger("holdover")

errors: Counter[str] = Counter()  # by reason: "internal", "config", "journal", "claim" or "callback"
last_error: dict[str, float] = {}
missing_hooks: set[str] = set()
_logged: set[str] = set()
_spent = 0.0


def guarded(function: Callable[P, R]) -> Callable[P, R | None]:
    """Times one step of holdover, and turns a fault in it into None."""

    @wraps(function)
    def guard(*args: P.args, **kwargs: P.kwargs) -> R | None:
        global _spent
        began, before = time.perf_counter(), _spent
        try:
            return function(*args, **kwargs)
        except Exception as error:
            raise_if_from_signal(error)
            failed("internal", f"internal error in {function.__name__}: {describe(error)}")
            return None
        finally:
            # A guard inside this one has counted part of the time already.
            _spent = max(_spent, before + time.perf_counter() - began)

    return guard


def raise_if_from_signal(error: Exception) -> None:
    """A signal handler runs wherever the main thread happens to be, and what it raises is the program's to catch.

    Its frame is known by its code, or, since it may have uninstalled itself, by the frame that it was passed.
    """
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    bodies = [getattr(getattr(each, "func", each), "__code__", None) for each in handlers]
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if not frame.f_globals.get("__name__", "").startswith("holdover."):
            values = list(frame.f_locals.values())
            values += [item for value in values if type(value) is tuple for item in value]
            if frame.f_code in bodies or any(type(value) is FrameType and value is frame.f_back for value in values):
                raise error


def failed(reason: str, message: str) -> None:
    """Counts a failure, and logs it the first time."""
    errors[reason] += 1
    last_error[reason] = time.time()
    warn_once(f"{message} (the program is not affected)")


def hook_missing(name: str, blind_to: str) -> None:
    missing_hooks.add(name)
    warn_once(f"this framework release has no {name}, so holdover is blind to {blind_to}")


def warn_once(message: str) -> None:
    if message not in _logged and len(_logged) < 1000:
        _logged.add(message)
        logger.warning("holdover: %s", message)


def describe(error: BaseException) -> str:
    """An exception's type and place. Its message is left out, since it may quote a user."""
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    places = " < ".join(f"{os.path.basename(file)}:{line}" for file, line in reversed(frames[-3:]))
    return f"{type(error).__name__} at {places}"


def seconds_spent() -> float:
    return _spent


def reset() -> None:
    """Starts afresh. After a fork the counts are the parent's."""
    global _spent
    _spent = 0.0
    for tally in (errors, last_error, _logged):
        tally.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=reset)
