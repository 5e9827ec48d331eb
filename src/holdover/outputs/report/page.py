"""Renders a summary as HTML."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from holdover.contract.results import AuditResult
from holdover.contract.spelling import dotted, quoted
from holdover.outputs import clock, facts, text, words
from holdover.outputs.causes import RootCause
from holdover.outputs.report.chart import draw_chart
from holdover.outputs.report.graph import lay_out
from holdover.outputs.report.runs import Status
from holdover.outputs.report.summary import Summary
from holdover.records import RunRecord

MOST_DRAWN = 200  # workflows with a card; the index lists them all


def render(summary: Summary, audit: AuditResult | None) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_displayed,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=words.counted, dotted=dotted, moment=clock.moment, number="{:,}".format, toml=quoted
    )
    environment.globals.update(
        charted_run=_charted_run,
        details=facts.details,
        draw_chart=draw_chart,
        duration=words.duration,
        facts=facts.facts,
        headline=facts.headline,
        lay_out=lay_out,
        period=clock.period,
        source_lines=facts.source_lines,
        unchecked_lines=text.unchecked_lines,
    )
    workflows, causes = summary.workflows(), summary.causes()
    causes_of: dict[str, list[tuple[int, RootCause]]] = {}
    for number, cause in enumerate(causes, 1):
        for name in cause.workflows:
            causes_of.setdefault(name, []).append((number, cause))
    status, verdict = _verdict(summary, audit)
    return environment.get_template("page.html").render(
        audit=audit,
        causes=causes,
        causes_of=causes_of,
        drawn={workflow.name: number for number, workflow in enumerate(workflows[:MOST_DRAWN])},
        status=status,
        summary=summary,
        verdict=verdict,
        workflows=workflows,
    )


def _verdict(summary: Summary, audit: AuditResult | None) -> tuple[Status, str]:
    """The header speaks for the contract too."""
    if audit is None or not audit.workflows or audit.status == "held":
        return summary.status, summary.verdict
    if audit.status == "broken":
        return "critical", summary.verdict if summary.leaks else f"{summary.verdict}; the contract is broken"
    if summary.status == "clean":
        return "unchecked", f"{summary.verdict}; the contract is not proven"
    return summary.status, summary.verdict


def _charted_run(cause: RootCause) -> RunRecord | None:
    """The run that the card names, if the cause is about its replans."""
    replanned = cause.run is not None and any(call.replan for call in cause.run.replan_calls)
    return cause.run if replanned and {"token-growth", "failed-reset"}.intersection(cause.kinds) else None


def _displayed(value: object) -> object:
    """Escaping leaves in control characters, direction overrides and lone surrogates. Macros return a subclass."""
    if type(value) is str:
        return words.printable(value)
    return round(value, 2) if isinstance(value, float) else value
