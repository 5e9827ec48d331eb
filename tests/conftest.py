import os

import pytest
from support.watching import Watch

import holdover
from holdover import health

for name in [name for name in os.environ if name.startswith(("HOLDOVER_", "OTEL_"))]:
    del os.environ[name]


@pytest.fixture(autouse=True)
def no_internal_errors():
    """holdover swallows its own faults, so each test fails on any. A test that causes one clears the count."""
    health.reset()
    yield
    assert not health.errors["internal"], "holdover swallowed an error; see the captured log"
    assert not health.missing_hooks


@pytest.fixture
def start_watching():
    """Starts holdover in this process, under the given contract text, and returns what it sees."""
    yield Watch
    holdover.uninstrument()


@pytest.fixture
def watch(start_watching):
    return start_watching()
