from importlib.metadata import distributions, version

import pytest


def release(package):
    return tuple(int(part) for part in version(package).split(".")[:3] if part.isdigit())


def require(package, oldest):
    """Skips the test unless the package is installed, at that release or a later one."""
    if not list(distributions(name=package)) or release(package) < tuple(map(int, oldest.split("."))):
        pytest.skip(f"needs {package} {oldest} or later")


# https://github.com/microsoft/agent-framework/issues/9129
MAGENTIC_RESET_KEEPS_SESSIONS = release("agent-framework-orchestrations") < (1, 3, 2)
