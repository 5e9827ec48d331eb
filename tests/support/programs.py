"""Finds the programs that some tests need beyond Python. `.ci/install-tools` installs them."""

import os
import shutil

import pytest


def require_program(*names: str) -> str:
    """The path of the first of these programs that is installed. Without one, a test skips, except in CI."""
    for name in names:
        if path := shutil.which(name):
            return path
    reason = f"needs {' or '.join(names)}, which .ci/install-tools installs"
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
