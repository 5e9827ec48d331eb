"""A complete contract and records to hold against it, for the tests of the audit and the journal."""

import itertools
import time

from holdover.outputs.journal import Journal
from holdover.records import Finding, ResetRecord, RunRecord, ServiceObject, Side

DAY = 86400
COMPLETE = """\
[workflow.support]
creation = "shared"
shared_executors = ["classifier"]
carries_forward = "nothing"
reset = "before-task"
retention = { days = 30, owner = "privacy-team" }
review = { by = 2999-06-01, owner = "platform-team" }
evidence = "logs/holdover.jsonl"
on_leak = "report"

[[workflow.support.allow]]
path = "classifier.cache"
reason = "holds product codes only"
"""
_ids = (f"{number:08x}" for number in itertools.count())


def _record(kind, defaults, fields):
    return kind(**{"time": time.time(), "workflow": "support", **defaults, **fields})


def run(**fields):
    defaults = {"run": next(_ids), "task": next(_ids), "started": 0, "outcome": "completed", "start": "clean"}
    return _record(RunRecord, defaults, fields)


def reset(**fields):
    return _record(ResetRecord, {"run": next(_ids), "trigger": "before-task", "held": True}, fields)


def stored(id, **fields):
    kind = "conversation" if id.startswith("conv_") else "response"
    return _record(ServiceObject, {"run": next(_ids), "task": next(_ids), "id": id, "object": kind}, fields)


def finding(kind, **fields):
    side = Side(run=next(_ids), task=next(_ids), time=0)
    defaults = {
        "severity": "warning",
        "path": "writer.seen",
        "cause_id": "c",
        "cause": "",
        "fix": "",
        "inherited": side,
    }
    return _record(Finding, {"kind": kind, **defaults}, fields)


def healthy():
    """Records under which every answer of COMPLETE holds."""
    return [run(), reset(), run(reused=True, allowed=("classifier.cache",))]


def write_journal(path, records, max_bytes=2**26):
    journal = Journal(path, max_bytes)
    for record in records:
        journal.write(record)
    journal.close()
    return path
