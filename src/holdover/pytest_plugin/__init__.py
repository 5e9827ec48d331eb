"""`pytest --holdover`. Every pytest run loads this module, so it imports the rest only when asked."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from holdover.pytest_plugin.findings import Findings

ALLOW_MARKER = "holdover_allow"
_GATE = "holdover-gate"


def pytest_addoption(parser: pytest.Parser) -> None:
    purpose = "Fail the tests in which state outlives the task that wrote it."
    parser.getgroup("holdover").addoption("--holdover", action="store_true", help=purpose)
    parser.addini("holdover", purpose, type="bool", default=False)


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Starts before conftest.py is imported, since it may build workflows."""
    _open_gate(early_config, asked=early_config.known_args_namespace.holdover)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", f"{ALLOW_MARKER}(*paths, reason=''): findings at these paths (globs) do not fail the test."
    )
    _open_gate(config, asked=config.getoption("holdover"))  # when a conftest.py names this plugin


def _open_gate(config: pytest.Config, *, asked: bool) -> None:
    if config.pluginmanager.has_plugin(_GATE):
        return
    try:
        asked = asked or config.getini("holdover")
    except (TypeError, ValueError) as error:
        raise pytest.UsageError(f"holdover: the ini option must be true or false: {error}") from None
    if asked:
        from holdover.pytest_plugin.hooks import Hooks

        config.pluginmanager.register(Hooks(config), _GATE)


@pytest.fixture
def holdover_findings(request: pytest.FixtureRequest) -> Iterator[Findings]:
    """This test's findings so far, without the notes. Those that the test reads or expects do not fail it."""
    from holdover.pytest_plugin.watch import Watch

    gate = request.config.pluginmanager.get_plugin(_GATE)
    watch = gate.watch if gate else Watch(request.config)
    if watch.settings.disabled:
        pytest.skip("holdover is switched off")
    if gate:
        yield watch.findings
        return
    watch.begin(request.node.nodeid)
    yield watch.findings
    watch.close()
