"""Unchanged programs under `opentelemetry-instrument` and `holdover run`, against a real OTLP receiver."""

import signal
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from support.otlp import attributes, eventually

ZERO_CODE = ("opentelemetry-instrument", "python", "-m")
RUN = ("holdover", "run", "-m")


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
@pytest.mark.parametrize("launcher", [ZERO_CODE, RUN], ids=["zero-code", "run"])
def test_all_three_signals_lead_to_one_trace(receiver, launcher, protocol):
    stdout, _ = receiver.run(*launcher, "reused_workflow", protocol=protocol)

    assert stdout == "seen 1\nseen 2\n"
    [span], [event] = receiver.leaking_spans(), receiver.events()
    assert attributes(span)["holdover.workflow"] == "intake"
    assert attributes(span)["holdover.findings.kinds"] == ["carried-state"]
    assert attributes(span)["holdover.carried.paths"] == [attributes(event)["holdover.path"]] == ["history.seen"]
    assert receiver.counts("findings") == [1]
    assert receiver.counts("runs") == [2]
    exemplars = [exemplar.trace_id for _, point in receiver.points("findings") for exemplar in point.exemplars]
    assert exemplars == [event.trace_id] == [span.trace_id]
    assert "cancel my order" not in str(receiver.received)


def test_run_exports_only_the_signals_asked_for(receiver):
    receiver.run(*RUN, "reused_workflow", OTEL_TRACES_EXPORTER="none", OTEL_LOGS_EXPORTER="none")

    assert [name for name, requests in receiver.received.items() if requests] == ["metrics"]


def test_beside_the_programs_own_providers_and_openinference(receiver):
    _, stderr = receiver.run(*ZERO_CODE, "own_providers", OTEL_PYTHON_CONFIGURATOR="none")

    assert "Overriding" not in stderr
    [span] = receiver.leaking_spans()
    assert "openinference.span.kind" in attributes(span)
    assert receiver.counts("findings") == [1]


def test_bad_settings_are_logged_and_counted_and_the_watch_goes_on(receiver, tmp_path):
    (tmp_path / "holdover.toml").write_text("jurnal = 1")

    stdout, stderr = receiver.run(*ZERO_CODE, "reused_workflow", cwd=tmp_path)

    assert stdout == "seen 1\nseen 2\n"
    assert "jurnal" in stderr
    assert {attributes(point)["reason"] for _, point in receiver.points("internal_errors")} == {"config"}
    assert receiver.counts("findings") == [1]


@pytest.mark.parametrize(
    "server",
    ["uvicorn --workers 2 --fd {}", "gunicorn --workers 2 --preload -k uvicorn.workers.UvicornWorker --bind fd://{}"],
    ids=["uvicorn", "gunicorn"],
)
def test_each_worker_reports_its_own_leaks(receiver, tmp_path, server):
    requests = Counter()
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(4) as pool:
        url, fd = f"http://127.0.0.1:{listener.getsockname()[1]}/", listener.fileno()
        command = ("opentelemetry-instrument", *server.format(fd).split(), "web:app")

        def both_have_leaked():
            requests.update(pool.map(lambda _: httpx.get(url, timeout=60, trust_env=False).json(), range(4)))
            return sum(count > 1 for count in requests.values()) == 2

        with receiver.start(*command, pass_fds=[fd], cwd=tmp_path, HOME=str(tmp_path)):
            eventually(both_have_leaked)
            eventually(lambda: receiver.counts("findings") == sorted(count - 1 for count in requests.values()))


def leak(process):
    print(file=process.stdin, flush=True)
    return process.stdout.readline()


def test_a_leak_is_out_before_a_sigterm_that_skips_the_last_export(receiver):
    with receiver.start(*ZERO_CODE, "leak_on_request") as process:
        leak(process)
        eventually(lambda: receiver.counts("last_finding") and receiver.leaking_spans() and receiver.events())

    assert process.returncode == -signal.SIGTERM


def test_a_forked_child_reports_its_own_leaks_and_not_its_parents(receiver):
    receiver.run(*ZERO_CODE, "leak_and_fork")

    assert receiver.counts("findings") == [1, 2]


@pytest.mark.parametrize("collector", ["hung", "dead"])
def test_runs_never_wait_for_the_collector(receiver, collector):
    receiver.answering.clear()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        dead = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        variables = {"OTEL_EXPORTER_OTLP_TIMEOUT": "3600", **(dead if collector == "dead" else {})}
        with receiver.start(*ZERO_CODE, "leak_on_request", **variables) as process:
            leak(process)
            eventually(process.stderr.readline if collector == "dead" else lambda: any(receiver.received.values()))

            assert [leak(process) for _ in range(20)][-1] == "seen 22\n"
    assert len(receiver.received["metrics"]) <= 1
