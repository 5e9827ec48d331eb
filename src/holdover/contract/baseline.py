"""The baseline: leaks that a team knows of and has yet to cure. Gates fail only on others."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Final

import msgspec
from msgspec import Struct

from holdover.contract.exceptions import can_be_excused
from holdover.contract.load import DEFAULT_FILE, read_toml
from holdover.contract.spelling import quoted
from holdover.errors import ConfigError
from holdover.records import Finding, Kind

VERSION: Final = 1
_NAME = "holdover-baseline.toml"
_HEADING = """\
# Leaks that are known and not yet cured. holdover's gates fail only on others.
# `holdover baseline JOURNAL...` writes this file. To have a leak fail again, delete its entry."""


class Known(Struct, frozen=True, order=True, forbid_unknown_fields=True):
    """One leak, in terms that stay the same when lines move."""

    workflow: str
    path: str
    kind: Kind
    cause: str = ""  # a finding's cause_code; format 1 has none, and none matches any

    @classmethod
    def of(cls, finding: Finding) -> "Known":
        return cls(finding.workflow, finding.path, finding.kind, finding.cause_code)

    def __str__(self) -> str:
        return f"{self.kind} at {self.path} in {self.workflow}"


class _File(Struct, forbid_unknown_fields=True):
    version: int
    known: tuple[Known, ...] = ()


class Baseline:
    def __init__(self, entries: Iterable[Known] = ()) -> None:
        self.entries = sorted(set(entries))
        self._by_place: dict[tuple[str, str], list[Known]] = {}
        for entry in self.entries:
            self._by_place.setdefault((entry.workflow, entry.path), []).append(entry)

    def matches(self, finding: Finding) -> list[Known]:
        return [
            entry
            for entry in self.at(finding.workflow, finding.path)
            if entry.kind == finding.kind and (entry.cause in ("", finding.cause_code) or not finding.cause_code)
        ]

    def covers(self, finding: Finding) -> bool:
        return can_be_excused(finding) and bool(self.matches(finding))

    def at(self, workflow: str, path: str) -> list[Known]:
        return self._by_place.get((workflow, path), [])

    def as_toml(self) -> str:
        """Sorted, and with no counts or dates, so that it changes only when the leaks do."""
        tables = [
            "\n".join(["[[known]]", *(f"{key} = {quoted(value)}" for key, value in fields.items())])
            for fields in map(msgspec.structs.asdict, self.entries)
        ]
        return "\n\n".join([f"{_HEADING}\nversion = {VERSION}", *tables]) + "\n"


def baseline_file(settings_file: Path | None) -> Path:
    return (settings_file or DEFAULT_FILE).with_name(_NAME)


def load_baseline(file: Path) -> Baseline:
    """An empty one if there is no such file. Raises ConfigError."""
    if not os.path.lexists(file):
        return Baseline()
    document = read_toml(file, "baseline")
    if isinstance(version := document.get("version"), int) and version > VERSION:
        raise ConfigError(f"{file} is of version {version}, and this holdover reads up to {VERSION}: upgrade holdover")
    try:
        return Baseline(msgspec.convert(document, _File).known)
    except msgspec.ValidationError as error:
        raise ConfigError(f"{file}: not a valid baseline: {error}") from None
