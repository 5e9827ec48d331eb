"""`holdover contract`: drafts, validates and audits the reset contract."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from datetime import date
from functools import partial
from pathlib import Path

import click
from msgspec.structs import replace

from holdover.cli.reading import journal_arguments, progress_bar, read
from holdover.contract import gaps
from holdover.contract.audit import Audit, Verifier
from holdover.contract.draft import draft
from holdover.contract.load import DEFAULT_FILE, settings_file, valid_settings
from holdover.contract.model import Settings
from holdover.contract.results import AuditResult, worst
from holdover.contract.schema import json_schema
from holdover.contract.spelling import as_typed, dotted
from holdover.contract.verify import openai_verifier
from holdover.errors import ConfigError, HoldoverError
from holdover.outputs.audit import as_json, as_markdown, as_table
from holdover.outputs.gate import exit_status
from holdover.outputs.journal_reader import journal_files, read_journals
from holdover.outputs.words import counted, printable
from holdover.records import EXIT_FINDINGS, Record

_PATH = click.Path(path_type=Path)
_journals = click.argument("journals", metavar="[JOURNAL]...", nargs=-1, type=_PATH)
_config = click.option("--config", type=_PATH, help="The contract. Default: $HOLDOVER_CONFIG, else holdover.toml.")


@click.group()
def command() -> None:
    """Write, validate and audit the reset contract."""


@command.command()
@journal_arguments
@click.option(
    "-o", "--output", type=_PATH, default=DEFAULT_FILE, show_default=True, help="A new file, or - for stdout."
)
def init(journals: tuple[Path, ...], output: Path) -> int:
    """Draft a contract from what the journals show. Never overwrites a file."""
    to_stdout = str(output) == "-"
    if not to_stdout and os.path.lexists(output):
        raise HoldoverError(f"{output} exists and is left as it is; name a new file with --output, or - for stdout")
    evidence = Path(os.path.relpath(journals[0], output.parent)).as_posix()
    text = draft(read(journals, lambda damage: None), evidence, date.today())
    if to_stdout:
        click.echo(text, nl=False)
        return 0
    try:
        with output.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise HoldoverError(f"cannot write {output}: {error.strerror}") from None
    click.echo(printable(f"Wrote {output}. Read each answer, fill in the owners, then run `holdover contract check`."))
    if any(contract.reset == "before-task" for contract in valid_settings(output).workflow.values()):
        click.echo(
            'It has reset = "before-task": with this file in force, holdover resets state as well as watching it.'
        )
    return 0


@command.command()
@_journals
@_config
def check(journals: tuple[Path, ...], config: Path | None) -> int:
    """Check that the contract is valid and complete.

    Also points out entries and exceptions that match nothing in the journals.

    \b
    Exit status: 0 complete, 66 incomplete or overdue, 2 not valid.
    """
    file, settings, journals = _inputs(config, journals)
    result = _audit(settings, journals, {})
    problems = list(gaps.problems(settings, result))
    notes = list(result.notices)
    if any(workflow.runs for workflow in (*result.workflows, *result.without_contract)):
        notes += [f"{file}: {remark}" for remark in gaps.remarks(result)]
    else:
        notes.append("no run is on record, so the workflows' names and the exceptions' use are not checked")
    for line in [*(f"error: {file}: {problem}" for problem in problems), *(f"note: {note}" for note in notes)]:
        click.echo(printable(line))
    if problems:
        click.echo(printable(f"{file}: {counted(len(problems), 'problem')}"))
        return EXIT_FINDINGS
    said = f"complete, with all seven answers for {counted(len(settings.workflow), 'workflow')}"
    if not settings.workflow:
        said = f"valid, with {counted(len(settings.allow), 'exception')} and no workflow's contract"
    click.echo(printable(f"{file}: {said}"))
    return 0


@command.command()
@_journals
@_config
@click.option("--format", "form", type=click.Choice(["table", "json", "markdown"]), default="table", show_default=True)
@click.option("--verify", is_flag=True, help="Ask the model service about objects past their retention. Only reads.")
def audit(journals: tuple[Path, ...], config: Path | None, form: str, verify: bool) -> int:
    """Say of each answer: held, broken, or no evidence.

    With no JOURNAL, reads each workflow's `evidence`, or else `journal`.

    \b
    Exit status: 0 all held, 66 something broken, 67 no evidence or a damaged journal, 2 bad input.
    """
    file, settings, journals = _inputs(config, journals)
    if not settings.workflow:
        raise ConfigError(f"{file} has no [workflow.NAME] table to audit; `holdover contract init` drafts one")
    notices: dict[str, None] = {}
    with openai_verifier(notices.setdefault) if verify else nullcontext() as verifier:
        result = _audit(settings, journals, notices, verifier)
    if form == "table":
        width = shutil.get_terminal_size((160, 24)).columns
        click.echo(as_table(result, width), color=False if os.environ.get("NO_COLOR") else None)
    else:
        click.echo(as_json(result) if form == "json" else as_markdown(result))
    return exit_status(leaked=result.status == "broken", checked=result.status == "held")


@command.command()
def schema() -> int:
    """Print the JSON Schema of holdover.toml, for editors."""
    click.echo(json_schema())
    return 0


def _inputs(config: Path | None, journals: tuple[Path, ...]) -> tuple[Path, Settings, tuple[Path, ...]]:
    if config is None and journals and journals[0].suffix == ".toml":
        config, journals = journals[0], journals[1:]
    file = settings_file(config)
    if file is None:
        raise ConfigError(f"no {DEFAULT_FILE} here; name one with --config, or draft one with `holdover contract init`")
    return file, valid_settings(file), journals


def _audit(
    settings: Settings, journals: Sequence[Path], notices: dict[str, None], verifier: Verifier | None = None
) -> AuditResult:
    auditor = Audit(settings, date.today(), verifier)
    damage: list[str] = []
    with progress_bar() as show:
        records = partial(read_journals, on_notice=damage.append, on_progress=show)
        for record in records(journals) if journals else _evidence(settings, records, notices.setdefault):
            auditor.add(record)
    result = auditor.result()
    status = worst([result.status, "no-evidence"]) if damage else result.status
    return replace(result, status=status, damaged=bool(damage), notices=(*damage, *notices))


def _evidence(
    settings: Settings, read: Callable[[list[Path]], Iterator[Record]], on_notice: Callable[[str], None]
) -> Iterator[Record]:
    """Each workflow's records from the journal that its contract names, and from no other."""
    sources = {name: contract.evidence or settings.journal for name, contract in settings.workflow.items()}
    for name, source in sources.items():
        if source is None:
            on_notice(f"{dotted('workflow', name)} has no journal: set its `evidence`, or name one on the command line")
    for source in dict.fromkeys(filter(None, sources.values() or [settings.journal])):
        if journal_files(Path(source)):
            yield from (record for record in read([Path(source)]) if sources.get(record.workflow, source) == source)
        else:
            on_notice(f"{as_typed(source)}: no such journal yet")
