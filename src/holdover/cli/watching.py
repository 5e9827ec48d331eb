"""What the commands that run programs share: holdover's own stderr, and the tally of findings."""

import logging
import os
import sys
from collections import Counter
from pathlib import Path

from holdover import health
from holdover.contract.model import Settings
from holdover.outputs.text import counted
from holdover.records import Finding, Record, RunRecord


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


class Tally:
    """Counts runs and findings, and gathers the HTML report if one is wanted."""

    def __init__(self, settings: Settings, html: Path | None) -> None:
        self.runs = 0
        self.severities: Counter[str] = Counter()
        self._causes: set[str] = set()
        self._process = os.getpid()
        self._html = html and html.absolute()
        if self._html:
            from holdover.outputs.report import Report, check_destination

            check_destination(self._html)
            self._report = Report(settings)

    def add(self, record: Record) -> None:
        if isinstance(record, Finding):
            self.severities[record.severity] += 1
            self._causes.add(record.cause_id)
        self.runs += isinstance(record, RunRecord)
        if self._html:
            self._report.add(record)

    @property
    def in_own_process(self) -> bool:
        return self._process == os.getpid()

    def summary(self) -> str:
        if not self.runs:
            return "holdover: no workflow or agent ran in this process, so nothing was checked"
        found = "no findings"
        if self.severities:
            critical = f" ({self.severities['critical']:,} critical)" if self.severities["critical"] else ""
            findings, causes = counted(self.severities.total(), "finding"), counted(len(self._causes), "root cause")
            found = f"{findings}{critical} with {causes}"
        errors = sum(health.errors.values())
        return f"holdover: {counted(self.runs, 'run')}, {found}" + (
            f"; {counted(errors, 'error')} of its own" if errors else ""
        )

    def write_html(self) -> None:
        if self._html:
            self._report.write_html(self._html)
            say(f"holdover: wrote {self._html}")
