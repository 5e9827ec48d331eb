"""holdover's runtime, kept going from one test to the next."""

import pytest

from holdover import runtime
from holdover.contract.baseline import baseline_file, load_baseline
from holdover.contract.exceptions import Exceptions
from holdover.contract.load import DEFAULT_FILE, load_settings, settings_file
from holdover.errors import HoldoverError
from holdover.outputs.coverage import Coverage
from holdover.pytest_plugin.findings import Findings, allowing
from holdover.records import Finding, Record, ResetRecord, RunRecord


class Watch:
    def __init__(self, config: pytest.Config) -> None:
        self.findings = Findings(self._settle)
        self._coverage = Coverage()
        self._unchecked: list[Record] = []  # kept apart, since a marker may waive them
        self._wasteful: list[RunRecord] = []  # they have the whole run's figures for its findings
        self._closed = False
        self._label: str | None = None
        self._heard: runtime.Runtime | None = None
        self._own: runtime.Runtime | None = None
        beside_ini = config.rootpath / DEFAULT_FILE
        try:
            self.file = settings_file() or (beside_ini if beside_ini.exists() else None)
            self.settings = load_settings(self.file)
            here = baseline_file(self.file)
            self.baseline = load_baseline(here if self.file or here.exists() else baseline_file(beside_ini))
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
            active.read_in_full()
        if active:
            active.label_runs(self._label)

    @property
    def interrupted(self) -> bool:
        return not self.settings.disabled and runtime.active() is not self._heard

    def begin(self, test: str) -> None:
        self._label, self.findings = test, Findings(self._settle)
        self._start()  # the last test may have called uninstrument()
        if self._heard:
            # Tests reuse literal texts and made-up service ids, so meeting one again proves nothing.
            self._heard.forget_texts()

    def end(self) -> None:
        self._label = None
        self.follow()

    def close(self) -> None:
        self.end()
        self._closed = True
        if self._own and runtime.active() is self._own:
            runtime.stop()

    def take_coverage(self, allowed_paths: list[str]) -> Coverage:
        """What was checked since the last call."""
        coverage, self._coverage = self._coverage, Coverage()
        unchecked, self._unchecked = self._unchecked, []
        if unchecked:
            markers = Exceptions(allowing(allowed_paths), complete=False)
            for record in filter(None, map(markers.applied, unchecked)):
                coverage.add(record)
        return coverage

    def take_wasteful(self) -> list[RunRecord]:
        runs, self._wasteful = self._wasteful, []
        return runs

    def _hear(self, record: Record) -> None:
        if self._closed:  # the runtime is the program's own, and goes on
            return
        if isinstance(record, RunRecord) and record.wasted:
            self._wasteful.append(record)
        if isinstance(record, Finding):
            self.findings.add(record)
        elif isinstance(record, RunRecord | ResetRecord) and record.unchecked:
            self._unchecked.append(record)
        else:
            self._coverage.add(record)

    def _settle(self) -> None:
        if self._heard:
            self._heard.settle()
