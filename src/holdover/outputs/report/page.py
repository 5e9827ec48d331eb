"""Renders a summary as HTML."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from holdover.contract.results import AuditResult
from holdover.contract.spelling import quoted
from holdover.outputs import text
from holdover.outputs.report import clock
from holdover.outputs.report.chart import draw_chart
from holdover.outputs.report.graph import lay_out
from holdover.outputs.report.summary import Summary
from holdover.records import Finding


def render(summary: Summary, audit: AuditResult | None) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_displayed,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(counted=text.counted, moment=clock.moment, number="{:,}".format, toml=quoted)
    environment.globals.update(
        draw_chart=draw_chart,
        duration=text.duration,
        evidence_of=text.evidence_of,
        inherited_by=text.inherited_by,
        lay_out=lay_out,
        paths_of=_paths_of,
        period=clock.period,
        unchecked_lines=text.unchecked_lines,
        why_a_note=text.why_a_note,
        written_by=text.written_by,
    )
    return environment.get_template("page.html").render(summary=summary, workflows=summary.workflows(), audit=audit)


def _paths_of(cause: text.RootCause) -> list[tuple[str, list[Finding]]]:
    """In the order found, as in the terminal, which puts the state before the answer that it contradicts."""
    paths: dict[str, list[Finding]] = {}
    for finding in cause.examples.values():
        paths.setdefault(finding.path, []).append(finding)
    return list(paths.items())


def _displayed(value: object) -> object:
    """Escaping leaves in control characters, direction overrides and lone surrogates. Macros return a subclass."""
    if type(value) is str:
        return text.printable(value)
    return round(value, 2) if isinstance(value, float) else value
