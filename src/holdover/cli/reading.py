"""What the commands that read journals share: progress, notices, and today's exceptions."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

from holdover.contract.exceptions import Exceptions
from holdover.contract.load import settings_file
from holdover.contract.model import Settings
from holdover.outputs.journal_reader import read_journals
from holdover.outputs.words import printable
from holdover.records import Record

ShowProgress = Callable[[int, int], None]

_LONG_READ_BYTES = 8 * 1024 * 1024

journal_arguments = click.argument(
    "journals", metavar="JOURNAL...", nargs=-1, required=True, type=click.Path(path_type=Path)
)


@contextmanager
def progress_bar() -> Iterator[ShowProgress]:
    """It takes the bytes read and their total, and shows only on a terminal, for a long read."""
    columns = ("reading", BarColumn(), DownloadColumn(), TimeRemainingColumn())
    console = Console(stderr=True, quiet=not sys.stderr.isatty())
    with Progress(*columns, console=console, transient=True, disable=console.quiet) as progress:
        task = progress.add_task("", visible=False)
        yield lambda done, total: progress.update(task, completed=done, total=total, visible=total >= _LONG_READ_BYTES)


def read(journals: Iterable[Path], on_damage: Callable[[str], None]) -> Iterator[Record]:
    damage: list[str] = []
    with progress_bar() as show:
        yield from read_journals(journals, on_notice=damage.append, on_progress=show)
    notify(*damage)
    for message in damage:
        on_damage(message)


def as_of_today(records: Iterable[Record], settings: Settings) -> Iterator[Record]:
    """Where there is no holdover.toml, as beside a copied journal, no exception counts as withdrawn."""
    return filter(None, map(Exceptions(settings, complete=settings_file() is not None).applied, records))


def notify(*messages: str) -> None:
    for message in messages:
        click.echo(f"holdover: {printable(message)}", err=True)
