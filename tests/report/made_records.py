"""Records made by hand, for the shapes and sizes that no small program gives."""

import msgspec

from holdover.contract.model import Settings
from holdover.outputs.report import Report
from holdover.records import Finding, Graph, ReplanCall, ResetRecord, RunRecord, Side

EPOCH = 1_790_000_000.0
GRAPH = Graph(("triage", "writer", "reviewer"), (("triage", "writer"), ("writer", "reviewer")))


def run(number, **changes):
    """Run `number` starts that many seconds after EPOCH."""
    started = EPOCH + number
    usual = {"run": f"r{number}", "task": f"t{number}", "started": started, "time": started + 0.5}
    return RunRecord(**{"workflow": "support", "outcome": "completed", "start": "clean", **usual, **changes})


def side(number, **changes):
    return Side(**{"run": f"r{number}", "task": f"t{number}", "time": EPOCH + number + 0.1, **changes})


def finding(writer, heir, **changes):
    usual = {
        "workflow": "support",
        "time": EPOCH + heir + 0.1,
        "kind": "carried-state",
        "severity": "warning",
        "path": "writer.seen",
        "detail": "2 items",
        "cause_id": "reused",
        "cause": "the workflow built at app.py:21 is used for more than one task",
        "fix": "build it for each task",
        "executor": "writer",
        "written": None if writer is None else side(writer, executor="writer"),
        "inherited": side(heir, site="app.py:48"),
    }
    return Finding(**{**usual, **changes})


def reset(**changes):
    return ResetRecord(
        **{"workflow": "support", "time": EPOCH, "run": "r0", "trigger": "replan", "held": False, **changes}
    )


def replans(estimated=False, **tokens_by_agent):
    return tuple(
        ReplanCall(agent, replan, count, estimated)
        for agent, tokens in tokens_by_agent.items()
        for replan, count in enumerate(tokens)
    )


def one_leak(**changes):
    return [run(0, graph=GRAPH), finding(0, 1, **changes), run(1, start="carried", graph=GRAPH)]


def report_of(records, settings=None):
    report = Report(settings or Settings())
    for record in records:
        report.add(record)
    return report


def write_journal(path, records):
    path.write_bytes(msgspec.json.Encoder().encode_lines(records))
    return path
