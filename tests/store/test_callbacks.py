"""Late findings reach on_finding on the store's thread. Whatever it does there, no run goes missing."""

import sys
import threading

from support.stores import ask, until
from support.texts import OTHER, SECRET

import holdover
from holdover import health
from holdover.records import RunRecord


async def leaking_worker(worker, on_finding):
    worker()
    await ask("north", SECRET)
    watch = worker()
    watch.runtime.on_finding(on_finding)
    await ask("south", notes=SECRET)
    return watch


async def test_the_checks_go_on_after_a_callback_exits(worker):
    watch = await leaking_worker(worker, lambda _: sys.exit(1))
    assert watch.kinds == {"prompt-leak"}
    await ask("east", notes=OTHER)
    assert (watch.runs[-1].start, health.errors["callback"]) == ("clean", 1)


async def test_a_gate_waits_for_records_that_are_on_their_way_out(worker):
    called, settled = threading.Event(), threading.Event()

    def slow(_):
        called.set()
        settled.wait(0.3)  # in vain, unless the gate goes on too early

    watch = await leaking_worker(worker, slow)
    assert called.wait(20)
    runs = watch.runs
    settled.set()
    assert len(runs) == 1


async def test_a_callback_that_stops_holdover_leaves_the_queued_runs_unchecked(worker):
    called, queued = threading.Event(), threading.Event()

    def stop(_):
        called.set()
        queued.wait(20)
        holdover.uninstrument()

    watch = await leaking_worker(worker, stop)
    assert called.wait(20)
    await ask("east", notes=OTHER)
    queued.set()

    def starts():
        return sorted(record.start for record in watch.records if isinstance(record, RunRecord))

    until(lambda: len(starts()) == 2, seconds=5)
    assert starts() == ["clean", "unchecked"]
