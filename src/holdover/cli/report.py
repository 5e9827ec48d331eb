"""`holdover report`: reads journals."""

from collections.abc import Iterator
from pathlib import Path

import click

from holdover.cli.reading import as_of_today, notify, read
from holdover.contract.baseline import baseline_file, load_baseline
from holdover.contract.load import load_settings, settings_file
from holdover.contract.results import AuditResult
from holdover.outputs.gate import Gate
from holdover.outputs.report import Report, check_destination
from holdover.outputs.report.clock import period
from holdover.outputs.report.summary import Summary
from holdover.outputs.text import block, counted, printable, why_a_note

_COLOURS = {"critical": "red", "warning": "yellow", "clean": "green", "unchecked": "yellow"}


@click.command("report")
@click.argument("journals", metavar="JOURNAL...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--html", metavar="FILE", type=click.Path(path_type=Path), help="Also write a self-contained page.")
@click.option("--fail", is_flag=True, help="Exit with 66 on a leak, or 67 if not everything was checked.")
def command(journals: tuple[Path, ...], html: Path | None, fail: bool) -> int:
    """Summarise journals: each root cause with its fix, worst first."""
    if html:
        check_destination(html)
    settings = load_settings()
    report, gate = Report(settings), Gate(settings, load_baseline(baseline_file(settings_file())))
    for record in as_of_today(read(journals, gate.coverage.gap), settings):
        gate.add(record)
        report.add(record)
    for gap in gate.coverage.gaps:
        report.notice(gap)
    for paragraph in (*_summary_text(report.summary), *_audit_text(report.audit()), *_gate_text(gate)):
        click.echo(paragraph)
    if html:
        report.write_html(html)
        notify(f"wrote {html}")
    return gate.status if fail else 0


def _summary_text(summary: Summary) -> Iterator[str]:
    for cause in summary.causes():
        title, _, rows = block(cause).partition("\n")
        title = click.style(title, fg=_COLOURS[cause.worst.severity], bold=True)
        yield f"{title}\n{rows}\n  {'count':<10} {counted(cause.count, 'finding')}\n"
    for cause in summary.noted():
        yield printable(f"note: {cause.worst.path} in {cause.worst.workflow}, {why_a_note(cause.worst)}")
    yield click.style(summary.verdict, fg=_COLOURS.get(summary.status), bold=True)
    if summary.empty:
        yield "  Nothing has been checked. Record some with: holdover run --journal FILE app.py"
        return
    runs, findings = summary.runs, summary.findings
    yield f"  period     {period(summary.first, summary.last)}"
    yield f"  runs       {summary.leaking_runs:,} leaked, {runs['clean']:,} clean, {runs['unchecked']:,} unchecked"
    if findings:
        yield f"  findings   {findings['critical']:,} critical, {counted(findings['warning'], 'warning')}"
    if summary.notes:
        yield f"  notes      {summary.notes:,}"
    if summary.findings_left_out:
        yield f"  not listed {counted(summary.findings_left_out, 'finding')} with further root causes"
    if summary.resets or summary.resets_unproven:
        unproven = f", {summary.resets_unproven:,} unproven" if summary.resets_unproven else ""
        yield f"  resets     {summary.resets[True]:,} held, {summary.resets[False]:,} left state behind{unproven}"


def _gate_text(gate: Gate) -> Iterator[str]:
    if gate.known:
        yield f"  baseline   {counted(gate.known, 'finding')} known, {gate.leaks.total():,} new"
    yield from gate.remarks()
    yield from gate.coverage.lines()


def _audit_text(audit: AuditResult | None) -> Iterator[str]:
    for workflow in audit.workflows if audit else ():
        yield f"  contract   {printable(workflow.name)}: {workflow.status.replace('-', ' ')}"
        for verdict in workflow.answers:
            if verdict.status == "broken":
                yield f"               {verdict.answer}: {printable(verdict.reason)}"
