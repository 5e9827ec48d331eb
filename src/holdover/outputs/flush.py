"""Exports soon after a finding, so that a process that is about to die still raises the alert."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from holdover.health import guarded

_SETTLE_SECONDS = 0.05  # for the run's span to end
_PAUSE_SECONDS = 5.0
_TIMEOUT_MILLISECONDS = 2_000
_EXIT_SECONDS = 2.0


class Flusher:
    """Flushes on a thread of its own, since a hung collector blocks a flush for longer than its timeout."""

    def __init__(self, providers: Callable[[], Iterable[object]]) -> None:
        self._providers = providers
        self._wanted = threading.Event()
        self._process: int | None = None
        self._closed = False

    def soon(self) -> None:
        if self._process != os.getpid():  # threads do not survive a fork
            if not any(hasattr(provider, "force_flush") for provider in self._providers()):
                return
            self._process, self._wanted = os.getpid(), threading.Event()
            with suppress(RuntimeError):  # the interpreter is shutting down, and the providers flush themselves
                threading.Thread(target=self._serve, name="holdover-flush", daemon=True).start()
            # A forked multiprocessing child skips atexit, and with it the providers' last export.
            if (multiprocessing := sys.modules.get("multiprocessing")) and multiprocessing.parent_process():
                sys.modules["multiprocessing.util"].Finalize(None, self.before_exit, exitpriority=0)
        self._wanted.set()

    def close(self) -> None:
        self._closed = True
        self._wanted.set()

    def _serve(self) -> None:
        while self._wanted.wait() and not self._closed:
            time.sleep(_SETTLE_SECONDS)
            self._wanted.clear()
            self._flush()
            time.sleep(_PAUSE_SECONDS)

    def before_exit(self) -> None:
        if self._process != os.getpid():  # it has found nothing
            return
        last = threading.Thread(target=self._flush, name="holdover-flush", daemon=True)
        with suppress(RuntimeError):
            last.start()
            last.join(_EXIT_SECONDS)

    def _flush(self) -> None:
        for provider in guarded(self._providers)() or ():
            with suppress(Exception):  # the exporters log their own failures
                provider.force_flush(_TIMEOUT_MILLISECONDS)  # type: ignore[attr-defined]
