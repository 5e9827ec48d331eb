"""The tests on other releases. `nox` runs the whole matrix; CI runs `nox -s oldest hosts`."""

import nox

nox.options.default_venv_backend = "uv"

TOOLS = [
    "pytest",
    "pytest-asyncio",
    "pytest-timeout",
    "pytest-xdist",
    "hypothesis",
    "jsonschema",
    "numpy",
    "fastapi",
    "httpx",
    "uvicorn",
]
# The tests that exercise the framework. The others do not depend on its release.
TESTS = [
    f"tests/{name}"
    for name in ("state", "runs", "hosts", "hooks", "enforcement", "model", "cases", "check", "plugin", "cli")
]
NEWEST = ["agent-framework-orchestrations", "agent-framework-openai", "agent-framework-declarative"]
RELEASES = {
    "core-1.20": [
        *("agent-framework-core==1.20.0", "agent-framework-orchestrations==1.3.0", "agent-framework-openai"),
        "opentelemetry-sdk==1.45.*",
    ],
    # Some of its parts are pre-releases; httpx's is not one that they work with.
    "full-package": ["--prerelease=allow", "agent-framework>=1.23", "httpx<1"],
}
# They hold OpenTelemetry and wrapt back, so they have an environment of their own.
HOSTS = [
    *(f"agent-framework-{name}" for name in ("a2a", "ag-ui", "devui", "durabletask", "hosting", "orchestrations")),
    *(f"agent-framework-{name}" for name in ("claude", "copilotstudio", "github-copilot", "redis")),
    # Later releases move the servers to packages that need an unreleased azure-ai-agentserver-core.
    "agent-framework-foundry-hosting>=1.0.0b261112,<1.0.0rc1",
    "ipython",
]


def run_tests(session, *packages):
    session.install("-e", ".", *TOOLS, *packages)
    session.run("pytest", "-q", "-n", "2", *(session.posargs or TESTS))


@nox.session(python="3.11")
def oldest(session):
    """Each dependency at its declared lower bound."""
    session.install("--resolution", "lowest-direct", "-e", ".[demo]")
    run_tests(session, "agent-framework-openai==1.13.0")


@nox.session(python="3.11")
def hosts(session):
    """Each host with its real package."""
    session.install("-e", ".", *TOOLS, *HOSTS)
    session.run("pytest", "-q", *(session.posargs or ["tests/hosts/servers"]))


@nox.session(python=["3.11", "3.12", "3.13", "3.14"])
def newest(session):
    run_tests(session, *NEWEST)


@nox.session(python="3.11")
@nox.parametrize("release", list(RELEASES), ids=list(RELEASES))
def beside(session, release):
    run_tests(session, *RELEASES[release])
