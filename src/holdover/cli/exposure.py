"""`holdover exposure`: whose data went to whom."""

import os
import sys
from pathlib import Path

import click

from holdover.cli.reading import journal_arguments, notify, read
from holdover.contract.load import read_text
from holdover.errors import HoldoverError
from holdover.outputs.exposure import Exposure
from holdover.outputs.exposure_formats import scope_lines, write_csv, write_json, write_table

_WRITERS = {"table": write_table, "csv": write_csv, "json": write_json}


@click.command("exposure")
@journal_arguments
@click.option(
    "--names",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Tenants and users, one a line. With HOLDOVER_KEY, their digests are shown as names.",
)
@click.option("--format", "form", type=click.Choice(list(_WRITERS)), default="table", show_default=True)
def command(journals: tuple[Path, ...], names: Path | None, form: str) -> int:
    """List whose data went to whom."""
    exposure = Exposure(_names(names) if names else ())
    for record in read(journals, exposure.coverage.gap):
        exposure.add(record)
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    _WRITERS[form](exposure, sys.stdout)
    if form == "csv":
        notify(*scope_lines(exposure))
    if names and not os.environ.get("HOLDOVER_KEY"):
        notify("HOLDOVER_KEY is not set, so no digest can be matched to a name")
    return 0


def _names(file: Path) -> list[str]:
    names = list(filter(None, map(str.strip, read_text(file, "names").split("\n"))))
    if not names:
        raise HoldoverError(f"{file} holds no names; expected one tenant or user on each line")
    return names
