"""Times writing a journal, and auditing it: python benchmarks/journal.py [RECORDS]"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from holdover.contract.model import Settings
from holdover.outputs.journal import Journal
from holdover.outputs.journal_reader import journal_files
from holdover.records import Record, ResetRecord, RunRecord, ServiceObject

CONTRACT = """\
[workflow.support]
carries_forward = "nothing"
reset = "before-task"
retention = { days = 30, owner = "privacy-team" }
evidence = "holdover.jsonl"
allow = [{ path = "classifier.cache", reason = "holds product codes only" }]
"""


def records(count: int) -> Iterator[Record]:
    """Half are runs, each of its own task; a quarter are resets; a quarter are responses past their retention."""
    for number in range(count):
        name = os.urandom(8).hex()
        common = {"time": 1e9 + number / 7, "workflow": "support", "run": name}
        if number % 2:
            yield RunRecord(
                **common,
                task=name,
                started=1e9,
                outcome="completed",
                start="clean",
                instance=name,
                reused=True,
                tenant=name,
                site="app.py:48",
                built="app.py:21",
                fingerprint=name,
                allowed=("classifier.cache",),
                trace_id=name * 2,
            )
        elif number % 4:
            yield ResetRecord(**common, trigger="before-task", held=True, executors=("classifier", "writer"))
        else:
            yield ServiceObject(**common, task=name, id=f"resp_{name * 3}", object="response")


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "holdover.toml").write_text(CONTRACT)
        journal = Journal(Path(folder, "holdover.jsonl"), Settings().journal_max_bytes)
        spent = 0.0
        for record in records(count):
            began = time.perf_counter()
            journal.write(record)
            spent += time.perf_counter() - began
        size = sum(file.stat().st_size for file in journal_files(journal.path))
        print(f"write: {spent / count * 1e6:.0f} µs a record; {count:,} records, {size / 1e6:.0f} MB")

        began = time.perf_counter()
        command = [Path(sys.executable).with_name("holdover"), "contract", "audit"]
        audit = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True)
        elapsed, usage = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        print(f"audit: {elapsed:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU), {peak / 1e6:.0f} MB at most")
        print(*audit.stdout.splitlines()[:2], sep="\n")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
