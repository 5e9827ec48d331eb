"""holdover's runtime, kept going from one test to the next."""

import pytest

from holdover import runtime
from holdover.contract.load import DEFAULT_FILE, load_settings, settings_file
from holdover.errors import HoldoverError
from holdover.pytest_plugin.findings import Findings
from holdover.records import Finding, Record, RunRecord


class Watch:
    def __init__(self, config: pytest.Config) -> None:
        self.findings = Findings(self._settle)
        self.runs = 0
        self._label: str | None = None
        self._heard: runtime.Runtime | None = None
        self._own: runtime.Runtime | None = None
        beside_ini = config.rootpath / DEFAULT_FILE
        try:
            self.file = settings_file() or (beside_ini if beside_ini.exists() else None)
            self.settings = load_settings(self.file)
            self._start()
        except HoldoverError as error:
            raise pytest.UsageError(f"holdover: {error}") from None

    def _start(self) -> None:
        if runtime.active() is None:
            self._own = runtime.start(self.settings)
        self.follow()

    def follow(self) -> None:
        """Listens to the runtime of the moment, which a fixture may have replaced with its own."""
        active = runtime.active()
        if active and active is not self._heard:
            self._heard = active
            active.listen(self._hear)
        if active:
            active.watcher.label = self._label

    @property
    def interrupted(self) -> bool:
        return not self.settings.disabled and runtime.active() is not self._heard

    def begin(self, test: str) -> None:
        self._label, self.findings = test, Findings(self._settle)
        self._start()  # the last test may have called uninstrument()
        if self._heard:
            # Tests reuse literal texts and made-up service ids, so meeting one again proves nothing.
            self._heard.watcher.forget_texts()

    def end(self) -> None:
        self._label = None
        self.follow()

    def close(self) -> None:
        self.end()
        if self._heard:
            self._heard.outputs.listeners.remove(self._hear)
        if self._own and runtime.active() is self._own:
            runtime.stop()

    def _hear(self, record: Record) -> None:
        self.runs += isinstance(record, RunRecord)
        if isinstance(record, Finding):
            self.findings.add(record)

    def _settle(self) -> None:
        if self._heard:
            self._heard.settle()
