"""The exceptions that holdover raises on purpose."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from holdover.records import Finding


class HoldoverError(Exception):
    """Something that holdover was asked to do cannot be done. The message names the cause."""


class ConfigError(HoldoverError):
    """The settings or the reset contract are not valid."""


class LeakError(HoldoverError):
    """A run was stopped under `on_leak = "block"`, before a handler or a model saw leaked state."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding

    def __str__(self) -> str:
        found = self.finding
        return f"{found.kind} at {found.path} in workflow {found.workflow}: {found.cause}. Fix: {found.fix}"
