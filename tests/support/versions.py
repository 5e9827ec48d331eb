from importlib.metadata import version


def release(package):
    return tuple(int(part) for part in version(package).split(".")[:3] if part.isdigit())


# https://github.com/microsoft/agent-framework/issues/9129
MAGENTIC_RESET_KEEPS_SESSIONS = release("agent-framework-orchestrations") < (1, 3, 2)
