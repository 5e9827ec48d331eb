import pytest
from support.stores import KEY, Redis
from support.watching import Watch

import holdover
from holdover import privacy


@pytest.fixture
def server(tmp_path):
    with Redis(tmp_path) as server:
        yield server


@pytest.fixture
def worker(server, monkeypatch):
    """Stops holdover and starts it afresh, so that all it knows of the runs before is in the store."""
    monkeypatch.setattr(privacy, "KEY_LENGTH", len(KEY))  # this process has a random key of its own

    def start(contract="", url=server.url, **providers):
        holdover.uninstrument()
        return Watch(f'store = "{url}"\n{contract}', **providers)

    yield start
    holdover.uninstrument()
