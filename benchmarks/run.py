"""Measures what holdover costs, beside the lightest tracing peer.

usage: python benchmarks/run.py [cpu] [shapes] [text] [streams] [pauses] [table] [scaling] [startup] [memory] [soak]

With no argument it runs all but the soak. Each configuration has its own process; they take turns
making a batch of runs, and a figure is the median of the ratios of batches that ran side by side.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent


class Worker:
    def __init__(self, configuration, *load, **environment):
        command = [sys.executable, HERE / "worker.py", configuration, *map(str, load)]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | environment
        )
        assert self._process.stdout.readline() == "ready\n"

    def run(self, count, *arguments):
        print(json.dumps([count, *arguments]), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def close(self):
        self._process.communicate()


def compare(configurations, load, batch, rounds, process_sets, **environment):
    """Seconds per run in each round, for each configuration. Processes differ a little, so several sets are used."""
    seconds = {name: [] for name in configurations}
    for _ in range(process_sets):
        loads = dict.fromkeys(configurations, load) | {"yardstick": ["yardstick"]}
        workers = {name: Worker(name, *loads[name], **environment) for name in configurations}
        for worker in workers.values():
            worker.run(max(3 * batch, 40 * (batch > 1)))
        for turn in range(rounds):
            first = turn % len(workers)
            for name in (*configurations[first:], *configurations[:first]):
                result = workers[name].run(batch)
                assert not result["findings"], "a benchmark load is meant to be clean"
                seconds[name].append(result["seconds"] / batch)
        for worker in workers.values():
            worker.close()
    return seconds


def added(seconds, name):
    return statistics.median(ours / base - 1 for ours, base in zip(seconds[name], seconds["baseline"], strict=True))


def cpu():
    print("| Load | Baseline | Peer adds | holdover adds |\n|---|---|---|---|")
    for load, batch in (("chain", 20), ("agents", 25), ("magentic", 10)):
        seconds = compare(("baseline", "peer", "holdover"), [load], batch, rounds=15, process_sets=3)
        base, peer, ours = statistics.median(seconds["baseline"]), added(seconds, "peer"), added(seconds, "holdover")
        print(f"| {load} | {base * 1000:.1f} ms | {peer:.0%} | {ours:.0%} |", flush=True)


def _share(load, batch, **environment):
    seconds = compare(("baseline", "holdover"), load, batch, rounds=12, process_sets=3, **environment)
    name, base = " ".join(map(str, [*load, *environment.values()])), statistics.median(seconds["baseline"])
    print(f"| {name} | {base * 1000:.1f} ms | {added(seconds, 'holdover'):.0%} |", flush=True)


def shapes():
    print("| Load | Baseline | holdover adds |\n|---|---|---|")
    for load in (["sessions"], ["many_globals"], ["caches"], ["caches", 300], ["models"], ["tools"]):
        _share(load, 20)
    for load in ("fan_out", "tool_result", "image", "long_stream"):
        _share([load], 3)
    _share(["chain"], 20, OTEL_TRACES_SAMPLER="always_off")


def _seconds_added(load, batch, rounds):
    seconds = compare(("baseline", "holdover"), load, batch, rounds, process_sets=3)
    return statistics.median(ours - base for ours, base in zip(seconds["holdover"], seconds["baseline"], strict=True))


def text():
    print("| 100 KB of new text | One split | Added | In splits |\n|---|---|---|---|")
    for load in ("retrieved", "long_input"):
        seconds = compare(("baseline", "holdover", "yardstick"), [load], 10, rounds=15, process_sets=3)
        rows = [
            (split, ours - base, (ours - base) / split) for base, ours, split in zip(*seconds.values(), strict=True)
        ]
        split, extra, times = map(statistics.median, zip(*rows, strict=True))
        print(f"| {load} | {split * 1000:.1f} ms | {extra * 1000:.1f} ms | {times:.1f} |", flush=True)


def streams():
    print("| Streams at once | Added to each |\n|---|---|")
    for at_once, batch in ((20, 10), (600, 1)):
        print(f"| {at_once} | {_seconds_added(['streams', at_once], batch, 6) / at_once * 1000:.2f} ms |", flush=True)


def pauses():
    print("| Load | Longest pause, baseline | With holdover | With the collector, baseline | With holdover |")
    print("|---|---|---|---|---|")
    for load in (["caches", 300], ["models"], ["embeddings"], ["strings_array"], ["many_globals"], ["sessions"]):
        workers = [Worker(name, *load, PAUSES="1") for name in ("baseline", "holdover")]
        results = [worker.run(300) for worker in workers]
        cells = [f"{result[kind] * 1000:.0f} ms" for kind in ("pause", "pause_in_all") for result in results]
        print(f"| {' '.join(map(str, load))} | {' | '.join(cells)} |", flush=True)
        for worker in workers:
            worker.close()


def table(runs=1_000):
    print("| Table | Added per run | Longest pause | Runs until one changed entry is found |\n|---|---|---|---|")
    for load, size in (("table", 100_000), ("nested_table", 100_000), ("table", 1_000_000)):
        base, watched = (Worker(name, load, size, PAUSES="1") for name in ("baseline", "holdover"))
        plain, result = base.run(runs), watched.run(runs)
        assert not result["findings"]
        watched.run(1, f"write item{size // 3}")
        delay = next((count for count in range(1, 20_000) if watched.run(1)["findings"]), "not found")
        extra = (result["seconds"] - plain["seconds"]) / runs * 1000
        print(f"| {load}, {size:,} | {extra:.2f} ms | {result['pause'] * 1000:.0f} ms | {delay} |", flush=True)
        base.close()
        watched.close()


def scaling():
    print("| Load, at ten times the size | Baseline | holdover adds |\n|---|---|---|")
    for load in (("chain", 100), ("agents", 30), ("agents", 3, 200), ("magentic", 30), ("sessions", 10_000, 2)):
        _share(load, 2)


def startup():
    with tempfile.TemporaryDirectory() as folder:
        app = Path(folder, "app.py")
        app.write_text("from agent_framework import Agent, WorkflowBuilder")
        scripts = Path(sys.executable).parent
        zero_code = [scripts / "opentelemetry-instrument", sys.executable, app]
        os.environ.update({f"OTEL_{signal}_EXPORTER": "none" for signal in ("TRACES", "METRICS", "LOGS")})
        pairs = {
            "import holdover": ([sys.executable, "-c", "pass"], [sys.executable, "-c", "import holdover"]),
            "holdover run": ([sys.executable, app], [scripts / "holdover", "run", app]),
            "opentelemetry-instrument": (
                ["env", "OTEL_PYTHON_DISABLED_INSTRUMENTATIONS=holdover", *zero_code],
                zero_code,
            ),
        }
        print("| Start | Wall time added |\n|---|---|")
        for name, (without, with_it) in pairs.items():
            extra = statistics.median(_wall_time(with_it) - _wall_time(without) for _ in range(15))
            print(f"| {name} | {extra * 1000:.0f} ms |", flush=True)


def _wall_time(command):
    began = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - began


def memory(marks=(2_000, 22_000)):
    """Each run brings 200 new words to one agent."""
    print("| Runs | Peak memory, baseline | With holdover | Added |\n|---|---|---|---|")
    workers, done = [Worker(name, "agents", 1, 200) for name in ("baseline", "holdover")], 0
    for mark in marks:
        base, watched = (worker.run(mark - done)["mib"] for worker in workers)
        print(f"| {mark:,} | {base:.0f} MiB | {watched:.0f} MiB | {watched - base:.0f} MiB |", flush=True)
        done = mark
    for worker in workers:
        worker.close()


def soak():
    memory((2_000, 22_000, 50_000, 100_000))


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (cpu, shapes, text, streams, pauses, table, scaling, startup, memory, soak)
    }
    for name in sys.argv[1:] or list(parts)[:-1]:
        if name not in parts:
            sys.exit(__doc__)
        parts[name]()
        print()
