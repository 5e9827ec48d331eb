"""What the commands that run programs share: holdover's own stderr, and the results so far."""

import logging
import os
import sys
from pathlib import Path

from holdover import health
from holdover.contract.baseline import Baseline
from holdover.contract.model import Settings
from holdover.outputs.gate import Gate
from holdover.records import Record


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def say(text: str) -> None:
    """Writes to the real stderr, whatever the program has done with sys.stderr."""
    try:
        print(text, file=sys.__stderr__, flush=True)
    except (OSError, ValueError):
        return


def log_to_stderr() -> None:
    """Takes holdover's messages out of the program's logging set-up, which may drop them or send them to stdout."""
    health.logger = logging.Logger("holdover")
    health.logger.addHandler(_Stderr())


class Results:
    """Holds the records against the gate, and gathers the HTML report if one is wanted."""

    def __init__(self, settings: Settings, html: Path | None, baseline: Baseline | None = None) -> None:
        self.gate = Gate(settings, baseline)
        self._process = os.getpid()
        self._html = html and html.absolute()
        if self._html:
            from holdover.outputs.report import Report, check_destination

            check_destination(self._html)
            self._report = Report(settings)

    def add(self, record: Record) -> None:
        self.gate.add(record)
        if self._html:
            self._report.add(record)

    @property
    def in_own_process(self) -> bool:
        return self._process == os.getpid()

    def closing_lines(self) -> list[str]:
        gate = self.gate
        total = gate.totals()
        if not gate.coverage.runs:
            total = "no workflow or agent ran in this process, so nothing was checked"
        return [*gate.remarks(), *gate.coverage.lines(), total]

    def write_html(self) -> None:
        if self._html:
            for gap in self.gate.coverage.gaps:
                self._report.notice(gap)
            self._report.write_html(self._html)
            say(f"holdover: wrote {self._html}")
