"""What the commands that read journals say on stderr: progress and notices."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

from holdover.outputs.text import printable

ShowProgress = Callable[[int, int], None]

_LONG_READ_BYTES = 8 * 1024 * 1024


@contextmanager
def progress_bar() -> Iterator[ShowProgress]:
    """It takes the bytes read and their total, and shows only on a terminal, for a long read."""
    columns = ("reading", BarColumn(), DownloadColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        task = progress.add_task("", visible=False)
        yield lambda done, total: progress.update(task, completed=done, total=total, visible=total >= _LONG_READ_BYTES)


def notify(*messages: str) -> None:
    for message in messages:
        click.echo(f"holdover: {printable(message)}", err=True)
