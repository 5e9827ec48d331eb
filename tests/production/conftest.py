from contextlib import closing

import pytest
from support.otlp import Receiver


@pytest.fixture
def receiver():
    with closing(Receiver()) as receiver:
        yield receiver
