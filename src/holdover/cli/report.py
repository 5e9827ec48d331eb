"""`holdover report`: reads journals."""

from collections.abc import Iterator
from pathlib import Path

import click

from holdover.cli.reading import notify, progress_bar
from holdover.contract.load import load_settings
from holdover.contract.results import AuditResult
from holdover.errors import HoldoverError
from holdover.outputs.journal_reader import read_journals
from holdover.outputs.report import Report, check_destination
from holdover.outputs.report.clock import period
from holdover.outputs.report.summary import Summary
from holdover.outputs.text import block, counted, printable
from holdover.records import EXIT_FINDINGS

_COLOURS = {"critical": "red", "warning": "yellow", "clean": "green"}


@click.command("report")
@click.argument("journals", metavar="JOURNAL...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--html", metavar="FILE", type=click.Path(path_type=Path), help="Also write a self-contained page.")
@click.option("--fail", is_flag=True, help=f"Exit with {EXIT_FINDINGS} if the journals hold a leak.")
def command(journals: tuple[Path, ...], html: Path | None, fail: bool) -> int:
    """Summarise journals: each root cause with its fix, worst first."""
    if html:
        check_destination(html)
    report = Report(load_settings())
    notices: list[str] = []
    with progress_bar() as show:
        for record in read_journals(journals, on_notice=notices.append, on_progress=show):
            report.add(record)
    notify(*notices)
    for paragraph in (*_summary_text(report.summary), *_audit_text(report.audit())):
        click.echo(paragraph)
    if html:
        report.write_html(html)
        notify(f"wrote {html}")
    if fail and report.summary.empty:
        raise HoldoverError("the journals hold no runs, so --fail has nothing to pass")
    return EXIT_FINDINGS if fail and report.summary.leaks else 0


def _summary_text(summary: Summary) -> Iterator[str]:
    for cause in summary.causes():
        title, _, rows = block(cause).partition("\n")
        title = click.style(title, fg=_COLOURS[cause.worst.severity], bold=True)
        yield f"{title}\n{rows}\n  {'count':<10} {counted(cause.count, 'finding')}\n"
    yield click.style(summary.verdict, fg=_COLOURS.get(summary.status), bold=True)
    if summary.empty:
        yield "  Nothing has been checked. Record some with: holdover run --journal FILE app.py"
        return
    runs, findings = summary.runs, summary.findings
    yield f"  period     {period(summary.first, summary.last)}"
    yield f"  runs       {summary.leaking_runs:,} leaked, {runs['clean']:,} clean, {runs['unchecked']:,} unchecked"
    if findings:
        yield f"  findings   {findings['critical']:,} critical, {counted(findings['warning'], 'warning')}"
    if summary.findings_left_out:
        yield f"  not listed {counted(summary.findings_left_out, 'finding')} with further root causes"
    if summary.resets:
        yield f"  resets     {summary.resets[True]:,} held, {summary.resets[False]:,} left state behind"


def _audit_text(audit: AuditResult | None) -> Iterator[str]:
    for workflow in audit.workflows if audit else ():
        yield f"  contract   {printable(workflow.name)}: {workflow.status.replace('-', ' ')}"
        for verdict in workflow.answers:
            if verdict.status == "broken":
                yield f"               {verdict.answer}: {printable(verdict.reason)}"
