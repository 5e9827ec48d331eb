"""`holdover report`: reads journals."""

from collections.abc import Iterator
from pathlib import Path

import click

from holdover.cli.reading import as_of_today, journal_arguments, notify, read
from holdover.contract.baseline import baseline_file, load_baseline
from holdover.contract.load import load_settings, settings_file
from holdover.contract.results import AuditResult
from holdover.contract.spelling import as_typed
from holdover.outputs.annotations import as_github, as_sarif
from holdover.outputs.clock import period
from holdover.outputs.facts import why_a_note
from holdover.outputs.gate import Gate
from holdover.outputs.listing import Listing
from holdover.outputs.report import Report, check_destination
from holdover.outputs.report.summary import Summary
from holdover.outputs.text import block
from holdover.outputs.words import counted, printable

_FORMATS = ("text", "json", "sarif", "github")
_COLOURS = {"critical": "red", "warning": "yellow", "clean": "green", "unchecked": "yellow"}


@click.command("report")
@journal_arguments
@click.option("--format", "form", type=click.Choice(_FORMATS), default="text", show_default=True)
@click.option("--all-paths", is_flag=True, help="In text, list every root cause and every path.")
@click.option("--html", metavar="FILE", type=click.Path(path_type=Path), help="Also write a self-contained page.")
@click.option("--fail", is_flag=True, help="Exit with 66 on a leak, or 67 if not everything was checked.")
def command(journals: tuple[Path, ...], form: str, all_paths: bool, html: Path | None, fail: bool) -> int:
    """Summarise journals: each root cause with its fix, worst first."""
    if html:
        check_destination(html)
    settings = load_settings()
    report, gate = Report(settings), Gate(settings, load_baseline(baseline_file(settings_file())))
    listing = Listing(gate)
    readers = [gate.add]
    readers += [report.add] if html or form == "text" else []
    readers += [listing.add] if all_paths or form != "text" else []
    for record in as_of_today(read(journals, gate.coverage.gap), settings):
        for add in readers:
            add(record)
    for gap in gate.coverage.gaps:
        report.notice(gap)
    if form == "text":
        causes = _causes_text(report.summary, listing if all_paths else None)
        click.echo(
            "\n".join([*causes, *_summary_text(report.summary), *_audit_text(report.audit()), *_gate_text(gate)])
        )
    elif form == "github":
        click.echo("\n".join(as_github(listing)))
    else:
        click.echo(listing.as_json() if form == "json" else as_sarif(listing, as_typed(str(journals[0]))))
    if html:
        report.write_html(html)
        notify(f"wrote {html}")
    return gate.status if fail else 0


def _causes_text(summary: Summary, in_full: Listing | None) -> Iterator[str]:
    for cause in in_full.causes.leaks() if in_full else summary.causes():
        title, *rows = block(cause, every_path=bool(in_full)).split("\n")
        if in_full and cause.paths_left_out:
            shown = cause.paths
            others = dict.fromkeys(place.path for place in in_full.places(cause) if place.path not in shown)
            rows += [f"  {'' if index else 'others':<10} {printable(path)}" for index, path in enumerate(others)]
        yield click.style(title, fg=_COLOURS[cause.worst.severity], bold=True)
        yield from (*rows, f"  {'count':<10} {counted(cause.count, 'finding')}\n")
    for cause in in_full.causes.notes() if in_full else summary.noted():
        paths = dict.fromkeys(place.path for place in in_full.places(cause)) if in_full else [cause.worst.path]
        yield printable(f"note: {', '.join(paths)} in {cause.worst.workflow}, {why_a_note(cause.worst)}")
    if summary.findings_left_out and not in_full:
        yield f"{counted(summary.findings_left_out, 'finding')} with further root causes; --all-paths lists them"


def _summary_text(summary: Summary) -> Iterator[str]:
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
