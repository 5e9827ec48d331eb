"""The PromQL that the panels share."""

PREFIX = "agent_framework_holdover_"
PROCESS = 'job=~"$job"'
WORKFLOW = f'{PROCESS}, workflow=~"$workflow"'
LEAKS = f'{WORKFLOW}, severity!="note"'


def count(metric: str, where: str = WORKFLOW, *, by: str = "", window: str = "$__range") -> str:
    """How far a counter rose in the window.

    increase() extrapolates, and loses a new series' first sample, which is the first leak. So this subtracts, and
    leaves to increase() only a series that was reset: a restarted process that kept its `instance`.
    """
    series = f"{PREFIX}{metric}_total{{{where}}}"
    last = f"last_over_time({series}[{window}])"
    rise = f"{last} - ({series} offset {window} or {last} * 0)"
    return f"sum by ({by}) ({rise} >= 0 unless resets({series}[{window}]) > 0 or increase({series}[{window}]))"


def or_zero(query: str, reporting: str = "findings_total", where: str = WORKFLOW) -> str:
    """0 where holdover reports and the query finds nothing. Where holdover is silent, there is still no data."""
    return f"{query} or 0 * group(last_over_time({PREFIX}{reporting}{{{where}}}[$__range]))"


def share_of_runs(start: str, *, by: str = "") -> str:
    runs = count("runs", by=by)
    matching = count("runs", f'{WORKFLOW}, start="{start}"', by=by)
    return f"({matching} or 0 * {runs}) / ({runs} > 0)"
