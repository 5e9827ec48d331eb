"""What each dashboard shows."""

from panels import ALL_IS_GOOD, ANY_IS_BAD, ANY_IS_SUSPECT, NEUTRAL, bars, history, number, one_trace, rows, traces
from queries import LEAKS, PREFIX, PROCESS, WORKFLOW, count, or_zero, share_of_runs


def not_fully_checked(width: int):
    return number(
        "Runs not fully checked",
        "Runs that showed no carried state, but some of whose state was not read.",
        share_of_runs("unchecked"),
        ANY_IS_SUSPECT,
        width=width,
        unit="percentunit",
    )


def flow(title: str, kind: str, description: str):
    findings = or_zero(count("findings", f'{LEAKS}, kind="{kind}"'))
    return number(title, f"{description} Those that were blocked count too.", findings, ANY_IS_BAD, width=6)


def leaks() -> list:
    return [
        number(
            "Leaking workflows",
            "Workflows with a warning or a critical finding in the time range. See beside it what was not checked.",
            or_zero(f"count({count('findings', LEAKS, by='job, workflow')} > 0)"),
            ANY_IS_BAD,
            width=6,
            zero="None found",
        ),
        not_fully_checked(width=5),
        number(
            "Runs that started clean",
            "All of the run's state was read, and none came from another task.",
            share_of_runs("clean"),
            ALL_IS_GOOD,
            width=5,
            unit="percentunit",
        ),
        number(
            "Tenants crossed",
            "Findings whose state went from one tenant to another. Runs must name their tenant to count.",
            or_zero(count("tenant_crossings")),
            ANY_IS_BAD,
            width=4,
        ),
        number("Runs watched", "Runs that ended in the time range.", count("runs"), NEUTRAL, width=4),
        flow("Reached a model", "prompt-leak", "Another task's data in a prompt."),
        flow("Reached a caller", "output-leak", "Another task's data in what a run returns or streams."),
        flow("Credentials used", "credential-leak", "Another task's key, token or header on a call."),
        flow("Conversations continued", "service-carryover", "Another task's service-side conversation in a call."),
        rows(
            "Where it leaks",
            "Findings by workflow and kind. One root cause often shows as several kinds.",
            count("findings", LEAKS, by="job, workflow, kind, severity, evidence"),
            ["severity", "workflow", "kind", "evidence", "job", "findings"],
            width=14,
            empty="No finding",
        ),
        bars(
            "Clean starts by workflow",
            "The share of each workflow's runs that started clean, worst first.",
            share_of_runs("clean", by="workflow"),
            ALL_IS_GOOD,
            width=10,
            unit="percentunit",
        ).max(1),
        traces(
            "Latest leaking traces",
            "Runs with findings, of every job. Open a span to see the paths. A trace that was sampled out is missing.",
            "{ span.holdover.findings.count > 0 && span.holdover.workflow =~ `${workflow:regex}` }"
            # Strings and numbers only: an array attribute crashes Grafana's Tempo data source.
            " | select(span.holdover.run, span.holdover.carried.count, resource.service.name)"
            " with (most_recent=true)",
        ),
        history(
            "Findings by kind",
            "When the leaks happened. A dot opens the trace of one.",
            count("findings", LEAKS, by="kind", window="$__interval"),
            "kind",
            width=14,
            exemplars=True,
        ),
        rows(
            "Notes",
            "Seen, and not counted as leaks: counters, caches, a user's own memory. Each counts once an hour.",
            count("findings", f'{WORKFLOW}, severity="note"', by="workflow, kind, evidence"),
            ["workflow", "kind", "evidence", "notes"],
            width=10,
            empty="No note",
        ),
    ]


def replans() -> list:
    plans = "workflow, replan"
    mean_tokens = f"{count('replan_input_tokens', by=plans)} / ({count('replan_calls', by=plans)} > 0)"
    return [
        number(
            "Wasted tokens",
            "Input tokens spent on leaked or repeated state. Estimated where the service reports no usage.",
            or_zero(count("wasted_tokens")),
            ANY_IS_SUSPECT,
            width=5,
        ),
        number(
            "Resets that failed",
            "Resets after which a participant or an executor still had its old state.",
            or_zero(count("resets", f'{WORKFLOW}, outcome="failed"')),
            ANY_IS_BAD,
            width=5,
        ),
        number(
            "Resets unproven",
            "Resets that left nothing in what was read, but some state was not read.",
            or_zero(count("resets", f'{WORKFLOW}, outcome="unproven"')),
            ANY_IS_SUSPECT,
            width=5,
        ),
        number(
            "Resets that held",
            "Resets that left nothing behind.",
            or_zero(count("resets", f'{WORKFLOW}, outcome="held"')),
            NEUTRAL,
            width=5,
        ),
        number("Replans", "Magentic resets and replans.", or_zero(count("replans")), NEUTRAL, width=4),
        bars(
            "Input tokens after each replan",
            "Mean input tokens of an agent's first model call in each plan. Replan 0 is the first plan. "
            "A workflow's bars stay level when its resets hold.",
            f'sum by (plan) (label_join({mean_tokens}, "plan", ", replan ", "workflow", "replan"))',
            NEUTRAL,
            width=12,
            order="plan",
        ),
        rows(
            "Resets by workflow",
            "A replan resets each participant; a before-task contract resets the workflow.",
            count("resets", by="workflow, trigger, outcome"),
            ["outcome", "workflow", "trigger", "resets"],
            width=12,
            empty="No reset",
        ),
        rows(
            "Where tokens are wasted",
            "Wasted input tokens by workflow and kind of finding.",
            count("wasted_tokens", by="workflow, kind"),
            ["workflow", "kind", "tokens"],
            width=12,
            empty="No waste",
        ),
        history(
            "Wasted tokens by workflow",
            "When the tokens were wasted.",
            count("wasted_tokens", by="workflow", window="$__interval"),
            "workflow",
            width=12,
        ),
    ]


def health() -> list:
    return [
        number(
            "Time per run",
            "Time inside holdover, divided by the runs of all workflows.",
            f"{count('time_spent_seconds', PROCESS)} / ({count('runs', PROCESS)} > 0)",
            NEUTRAL,
            width=6,
            unit="s",
        ),
        not_fully_checked(width=6),
        number(
            "Internal errors",
            "Faults in holdover, its settings, its journal or an on_finding callback. They never reach the program.",
            or_zero(count("internal_errors", PROCESS), "missing_hooks", PROCESS),
            ANY_IS_BAD,
            width=6,
        ),
        number(
            "Missing hooks",
            "Places in the framework that holdover could not attach to, in the worst process.",
            f"max(max_over_time({PREFIX}missing_hooks{{{PROCESS}}}[$__range]))",
            ANY_IS_BAD,
            width=6,
        ),
        rows(
            "State left unchecked",
            "Paths that holdover did not read, and why. It counts them as unchecked, never as clean.",
            count("unchecked", by="workflow, reason"),
            ["workflow", "reason", "paths"],
            width=12,
            empty="Nothing unchecked",
        ),
        rows(
            "Errors by reason",
            'The program\'s log has the details, under the logger "holdover".',
            count("internal_errors", PROCESS, by="job, reason"),
            ["job", "reason", "errors"],
            width=12,
            empty="No error",
        ),
        history(
            "Time spent in holdover",
            "Summed over each job's processes.",
            count("time_spent_seconds", PROCESS, by="job", window="$__interval"),
            "job",
            width=24,
            unit="s",
        ),
    ]


def trace() -> list:
    return [one_trace("Trace", "A run's span has the carried paths among its attributes.", "${trace}")]
