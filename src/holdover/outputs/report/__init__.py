"""The report: records in, one self-contained HTML file out."""

from datetime import date
from pathlib import Path

from holdover.contract.audit import Audit
from holdover.contract.model import Settings
from holdover.contract.results import AuditResult
from holdover.errors import HoldoverError
from holdover.outputs.report.summary import Summary
from holdover.records import Record

__all__ = ["Report", "check_destination"]

_PAGE_START = b"<!doctype html>"


class Report:
    """Takes records one at a time, in the order they were made. Its memory is bounded."""

    def __init__(self, settings: Settings) -> None:
        self.summary = Summary()
        self._audit = Audit(settings, date.today()) if settings.workflow or settings.allow else None

    def add(self, record: Record) -> None:
        self.summary.add(record)
        if self._audit:
            self._audit.add(record)

    def notice(self, message: str) -> None:
        """Says that records are missing, as with damaged lines. A report with a notice is not clean."""
        self.summary.notice(message)

    def audit(self) -> AuditResult | None:
        """None where there is no contract."""
        return self._audit.result() if self._audit else None

    def write_html(self, path: Path) -> None:
        from holdover.outputs.report.page import render  # loads Jinja2

        check_destination(path)
        page = render(self.summary, self.audit()).encode()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(page)
        except OSError as error:
            raise _unwritable(path, error) from None


def check_destination(path: Path) -> None:
    """Refuses a file that is not a page: `--html *.jsonl` must not cost a journal."""
    try:
        if path.is_dir():
            raise HoldoverError(f"cannot write the report to {path}: it is a folder")
        if path.is_file() and path.suffix.lower() not in (".html", ".htm"):
            with path.open("rb") as file:
                if file.read(len(_PAGE_START)) not in (b"", _PAGE_START):
                    raise HoldoverError(f"will not write the report over {path}, which is not an HTML file")
    except OSError as error:
        raise _unwritable(path, error) from None


def _unwritable(path: Path, error: OSError) -> HoldoverError:
    reason = f"{error.filename} is not a folder" if isinstance(error, FileExistsError) else error.strerror
    return HoldoverError(f"cannot write the report to {path}: {reason}")
