"""`holdover baseline`: records today's leaks, so that gates fail only on new ones."""

from collections.abc import Iterable
from pathlib import Path

import click

from holdover.cli.reading import as_of_today, journal_arguments, read
from holdover.contract.baseline import Baseline, Known, baseline_file, load_baseline
from holdover.contract.exceptions import can_be_excused
from holdover.contract.load import load_settings, settings_file
from holdover.errors import HoldoverError
from holdover.outputs.gate import Gate
from holdover.outputs.words import counted, printable
from holdover.records import Finding, Record, RunRecord


@click.command("baseline")
@journal_arguments
def command(journals: tuple[Path, ...]) -> int:
    """Record the journals' leaks as known. Gates then fail only on others.

    Writes holdover-baseline.toml beside holdover.toml. A critical flow of data cannot be recorded.
    """
    settings, file = load_settings(), baseline_file(settings_file())
    before = load_baseline(file)
    gate = Gate(settings, before)
    found, refused = _leaks(as_of_today(read(journals, gate.coverage.gap), settings), gate)
    if not gate.coverage.runs:
        raise HoldoverError("the journals hold no runs, so there is nothing to record")
    cured = set() if gate.coverage.gaps else set(gate.cured())  # a damaged line may have been its finding
    after = Baseline((set(before.entries) - cured) | found)
    try:
        file.write_text(after.as_toml(), encoding="utf-8", newline="\n")
    except OSError as error:
        raise HoldoverError(f"cannot write {file}: {error.strerror}") from None
    for verb, entries in (("added", found), ("removed, as not seen", cured), ("critical, so it still fails", refused)):
        for entry in sorted(entries):
            click.echo(printable(f"{verb}: {entry}"))
    for line in gate.coverage.lines():
        click.echo(line)
    click.echo(printable(f"{file}: {counted(len(after.entries), 'known leak')}"))
    return 0


def _leaks(records: Iterable[Record], gate: Gate) -> tuple[set[Known], set[Known]]:
    """Those that the baseline lacks, and those that it may not hold."""
    found, refused, carried = set[Known](), set[Known](), set[Known]()
    for record in records:
        gate.add(record)
        if isinstance(record, Finding) and gate.fails(record):
            (found if can_be_excused(record) else refused).add(Known.of(record))
        elif isinstance(record, RunRecord) and record.carried:
            carried.update(Known(record.workflow, path, "carried-state") for path in record.carried)
    # A run's finding may be in a file that has been archived since.
    named = Baseline([*found, *gate.baseline.entries])
    return found | {entry for entry in carried if not named.at(entry.workflow, entry.path)}, refused
