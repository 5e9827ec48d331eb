"""Each kind of server, and each way in which one fails."""

import signal
import subprocess
from contextlib import ExitStack

import pytest
from support.programs import require_program
from support.stores import Redis, ask, free_port, until
from support.texts import OTHER, SECRET, filler

import holdover
from holdover.store import courier

PASSWORD = "hunter2-hunter2"


async def leaks(worker, url, contract=""):
    worker(url=url)
    await ask("north", SECRET)
    second = worker(contract, url)
    await ask("south", notes=SECRET)
    return second


async def start_of_run(watch, **options):
    await ask("west", filler(8), **options)
    return watch.runs[-1].start


async def recovered(watch):
    until(lambda: not watch.runtime.store._courier.down)
    return await start_of_run(watch) == "clean"


@pytest.mark.parametrize("given", [PASSWORD, f"not-{PASSWORD}"])
async def test_a_password_is_used_and_never_shown(worker, tmp_path, caplog, given):
    caplog.set_level("DEBUG")
    with Redis(tmp_path, "--requirepass", PASSWORD) as server:
        watch = await leaks(worker, f"redis://:{given}@127.0.0.1:{server.port}/3")
        assert (len(watch.findings), watch.runs[0].start) == ((1, "clean") if given == PASSWORD else (0, "unchecked"))
        holdover.uninstrument()
    assert ("AuthenticationError" in caplog.text) == (given != PASSWORD)
    assert PASSWORD not in caplog.text + repr([watch.records, watch.runtime.settings])


async def test_the_commands_that_the_docs_name_are_enough(worker, server):
    rules = "on >secret ~holdover:* +hello +eval +get +set +hset +hsetnx +hget +hgetall +hdel +expire"
    server.client.execute_command("ACL", "SETUSER", "watcher", *rules.split(), "+time", "+info")
    assert (await leaks(worker, f"redis://watcher:secret@127.0.0.1:{server.port}")).findings


async def test_tls_is_verified(worker, tmp_path):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=store -addext"
    arguments = [*request.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([require_program("openssl"), *arguments], check=True, capture_output=True)
    tls = ["--tls-port", port, "--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    with Redis(tmp_path, *tls):
        assert (await leaks(worker, f"rediss://127.0.0.1:{port}?ssl_ca_certs={certificate}")).findings
        assert await start_of_run(worker(url=f"rediss://127.0.0.1:{port}")) == "unchecked"


async def test_a_cluster_of_three_shares_the_load(worker, tmp_path):
    with ExitStack() as stack:
        buses = [free_port() for _ in range(3)]
        options = ["--cluster-enabled", "yes", "--cluster-config-file"]
        nodes = [stack.enter_context(Redis(tmp_path, *options, f"{bus}.conf", "--cluster-port", bus)) for bus in buses]
        for node, slots in zip(nodes, [(0, 5_460), (5_461, 10_922), (10_923, 16_383)], strict=True):
            node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
            node.client.execute_command("CLUSTER", "MEET", "127.0.0.1", nodes[0].port, buses[0])
        until(lambda: all("'cluster_state': 'ok'" in str(n.client.execute_command("CLUSTER INFO")) for n in nodes))

        watch = await leaks(worker, nodes[1].url)
        assert (len(watch.findings), watch.runs[0].start) == (1, "clean")
        await ask("west", filler(2_000))  # the key is random, so a few keys may miss a node
        watch.runtime.settle()
        assert all(any(not key.endswith(b"about") for key in node.client.scan_iter()) for node in nodes)
        with pytest.raises(holdover.LeakError):
            await leaks(worker, nodes[2].url, 'store_wait_ms = 20_000\nworkflow."agent:desk".on_leak = "block"')
        holdover.uninstrument()


async def test_a_store_that_is_gone_raises_the_alert_and_is_used_again_when_it_is_back(worker, server):
    watch = worker()
    assert await start_of_run(watch) == "clean"
    server.kill()
    assert await start_of_run(watch) == "unchecked"
    assert watch.metric("last_blind", reason="store") > 0
    server.start()
    assert await recovered(watch)
    assert (await leaks(worker, server.url)).findings


async def test_a_restart_between_two_runs_is_noticed(worker, server, caplog):
    watch = worker()
    assert await start_of_run(watch) == "clean"
    server.kill()
    server.start()
    assert await start_of_run(watch) == "unchecked"
    assert await recovered(watch)


async def test_a_slow_store_costs_no_request(worker, server):
    watch = worker()
    assert await start_of_run(watch) == "clean"
    server.process.send_signal(signal.SIGSTOP)
    assert (await ask("north", notes=OTHER)).text == "Noted."
    assert len(watch.records) == 1  # its record waits for its checks
    assert watch.runs[-1].start == "unchecked"
    server.process.send_signal(signal.SIGCONT)
    assert await recovered(watch)


async def test_a_full_store_is_still_read(worker, server, caplog):
    worker()
    await ask("north", SECRET)
    watch = worker()
    server.client.config_set("maxmemory", 1)
    assert await start_of_run(watch, notes=SECRET) == "unchecked"
    assert watch.findings
    assert "refuses writes" in caplog.text
    server.client.config_set("maxmemory", 0)
    assert await recovered(watch)


async def test_a_store_that_evicts_is_not_trusted(worker, server, caplog):
    watch = worker()
    await ask("north", filler(20_000))
    assert watch.runs[-1].start == "clean"
    server.client.config_set("maxmemory-policy", "volatile-ttl")
    server.client.config_set("maxmemory", server.client.info("memory")["used_memory"] - 100_000)
    until(lambda: server.client.info("stats")["evicted_keys"])
    assert await start_of_run(watch) == "unchecked"
    assert "evicts" in caplog.text or "lost its data" in caplog.text


async def test_a_damaged_entry_is_not_passed_over(worker, server):
    watch = worker()
    await ask("north", SECRET)
    watch = worker()
    for key in server.client.scan_iter():
        if not key.endswith(b"about") and server.client.get(key).startswith(b"E"):
            server.client.append(key, b"?")
    assert await start_of_run(watch, notes=SECRET) == "unchecked"


@pytest.mark.parametrize(("limit", "value"), [("MOST_BYTES", 20_000), ("MOST_ITEMS", 2)])
async def test_a_full_queue_leaves_the_run_unchecked(worker, server, monkeypatch, limit, value):
    watch = worker()
    with monkeypatch.context() as patch, watch.runtime.engine.lock:  # which keeps the queue from being taken
        patch.setattr(courier, limit, value)
        await ask("north", notes=filler(10_000))
    assert [run.start for run in watch.runs] == ["unchecked"]
    assert await recovered(watch)
    assert watch.runtime.store._courier._bytes == 0
