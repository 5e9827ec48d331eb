"""Times writing a journal, and the commands that read it: python benchmarks/journal.py [RECORDS]"""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from holdover.contract.model import Settings
from holdover.outputs.journal import Journal
from holdover.outputs.journal_reader import journal_files
from holdover.records import Finding, Record, ResetRecord, RunRecord, ServiceObject, Side

CONTRACT = """\
[workflow.support]
carries_forward = "nothing"
reset = "before-task"
retention = { days = 30, owner = "privacy-team" }
evidence = "holdover.jsonl"
allow = [{ path = "classifier.cache", reason = "holds product codes only" }]
"""


COMMANDS = (
    "contract audit",
    "exposure holdover.jsonl --format csv",
    "report holdover.jsonl",
    "report holdover.jsonl --format sarif",
    "baseline holdover.jsonl",
)


def leak(number: int, run: str, when: float) -> Finding:
    """The data of two of 10,000 tenants reaches a third, by one of 200 root causes."""
    tenants = random.sample(range(10_000), 3)
    owner, other, heir = (Side(run=run, task=run, time=when, tenant=f"{each:016x}", tokens=30) for each in tenants)
    cause = number // 20 % 200
    return Finding(
        time=when,
        workflow="support",
        kind="prompt-leak",
        severity="critical" if cause % 2 else "warning",
        evidence="flowed",
        path=f"writer{cause}.seen",
        cause_id=f"{cause:012x}",
        cause="the workflow built at app.py:21 is used for more than one task",
        fix="build it for each task",
        line=f"app.py:{cause + 1}",
        written=owner,
        also_written=(other,),
        inherited=heir,
    )


def records(count: int) -> Iterator[Record]:
    """Half are runs of new tasks, 25% resets, 20% responses past their retention, and 5% leaks."""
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
        elif number % 20 == 0:
            yield leak(number, name, 1e9 + number / 7)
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

        for command in COMMANDS:
            measure(command, folder)


def measure(command: str, folder: str) -> None:
    began = time.perf_counter()
    with tempfile.TemporaryFile() as out:
        child = subprocess.Popen([sys.executable, "-m", "holdover", *command.split()], cwd=folder, stdout=out)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        lines = sum(1 for _ in out)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"{command}: {time.perf_counter() - began:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU), "
        f"{peak / 1e6:.0f} MB at most, {lines:,} lines, exit status {child.returncode}"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
