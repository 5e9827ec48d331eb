"""Wires the hooks, the engine and the outputs together. There is one runtime in a process."""

import atexit
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from holdover import health
from holdover.contract.load import environment_settings, load_settings, unread_beside
from holdover.contract.model import Settings
from holdover.engine.core import Engine
from holdover.errors import ConfigError
from holdover.framework import claims, cures, patches
from holdover.framework.watching import Wiring
from holdover.outputs.dispatch import Outputs, open_journals
from holdover.records import Finding, Record

if TYPE_CHECKING:
    from holdover.store import SharedStore

Listener = Callable[[Record], object]


class Runtime:
    def __init__(self, settings: Settings, *, strict: bool, **providers: Any) -> None:
        self.settings = settings
        self.engine = Engine(settings, cures.cure)
        self.store = _open_store(self.engine, strict=strict) if settings.store else None
        self.outputs = Outputs(self.engine, open_journals(settings, strict=strict), **providers)
        self._wiring = Wiring(self.engine, self.outputs)
        self._callbacks: list[Callable[[Finding], object]] = []

    def listen(self, listener: Listener) -> None:
        """Calls `listener` with every record."""
        self.outputs.listeners.append(listener)

    def on_finding(self, callback: Callable[[Finding], object]) -> None:
        if callback not in self._callbacks:
            self._callbacks.append(callback)
            self.listen(lambda record: isinstance(record, Finding) and callback(record))

    def before_first_run(self, action: Callable[[], None]) -> None:
        self._wiring.before_first_run.append(action)

    def read_in_full(self) -> None:
        """For gates, which can afford it: from now on no state is put off until a later run."""
        if not self.engine.tables.unlimited:
            self.engine.tables.unlimited = True
            self.engine.forget_texts()

    def claim(self, data: object, tenant: object, user: object) -> None:
        claims.claim(self._wiring, data, tenant, user)

    def label_runs(self, label: str | None) -> None:
        """Names the test or the trial that the runs from now on belong to."""
        self.engine.label = label

    def forget_texts(self) -> None:
        """Forgets where texts and service ids came from, but not who wrote what state."""
        self.engine.forget_texts()

    def settle(self) -> None:
        """Records the runs whose streams have been dropped, and waits up to 2 s for the shared store's checks."""
        self._wiring.end_dropped()
        if self.store:
            self.store.settle()

    def _end_all(self) -> None:
        self._wiring.end_all()
        self.settle()

    def _start(self) -> None:
        patches.install(self._wiring)
        atexit.register(self._end_all)
        if self.store:
            self.store.start()

    def _stop(self) -> None:
        atexit.unregister(self._end_all)
        patches.uninstall()
        self._end_all()
        if self.store:
            self.store.close()
        self.outputs.close()
        self.engine.nodes.stop()


def _open_store(engine: Engine, *, strict: bool) -> "SharedStore":
    from holdover.store import SharedStore

    store = engine.store = SharedStore(engine, strict=strict)
    engine.forget_texts()  # the new index tells the store of each text
    _settle_at_exit()
    return store


@cache
def _settle_at_exit() -> None:
    """Before any exit handler shuts an exporter down, and in a multiprocessing child too, which runs none."""
    with suppress(RuntimeError):  # the interpreter is shutting down already
        threading._register_atexit(lambda: _active.settle() if _active else None)  # type: ignore[attr-defined]


_active: Runtime | None = None
_lock = threading.RLock()


def active() -> Runtime | None:
    return _active


def start(settings: Settings | None = None, *, strict: bool = True, **providers: Any) -> Runtime | None:
    """Starts watching, or returns the runtime that already is. None means that holdover is switched off.

    With `strict`, bad settings raise; without it they are logged and counted, and the defaults apply.
    """
    global _active
    with _lock:
        if _active is None:
            settings = settings or _settings(strict=strict)
            if not settings.disabled:
                _active = Runtime(settings, strict=strict, **providers)
                _active._start()
        elif any(providers.values()):
            _active.outputs.use_providers(**providers)
        return _active


def _settings(*, strict: bool) -> Settings:
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    if unread := script and unread_beside(Path(script)):
        health.warn_once(unread)
    try:
        return load_settings()
    except ConfigError as error:
        if strict:
            raise
        health.failed("config", f"watching without a contract, since {error}")
        return environment_settings()


def _renew_locks() -> None:
    """After a fork, the thread that held one may be gone."""
    global _lock
    _lock = threading.RLock()
    if _active:
        _active.engine.lock = threading.RLock()
        if _active.store:
            _active.store.forked()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)


def stop() -> None:
    global _active
    with _lock:
        runtime, _active = _active, None
        if runtime:
            runtime._stop()
