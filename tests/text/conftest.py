import pytest

from holdover.text import TextIndex


@pytest.fixture
def index():
    return TextIndex()
