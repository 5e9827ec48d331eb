"""`holdover run`: an unchanged program, watched."""

import atexit
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
from msgspec.structs import replace

from holdover import runtime
from holdover.cli import export, program
from holdover.cli.watching import Tally, log_to_stderr, say
from holdover.contract.load import load_settings
from holdover.errors import HoldoverError
from holdover.records import EXIT_FINDINGS


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.option("--journal", type=Path, metavar="FILE", help="Append every run and finding to this JSON Lines file.")
@click.option("--html", type=Path, metavar="FILE", help="Write a report to this file when the program ends.")
@click.option("--fail", is_flag=True, help=f"Exit with {EXIT_FINDINGS} if a program that succeeds had findings.")
@click.option("-m", "is_module", is_flag=True, help="Run a module, as python -m does.")
@click.argument("target", metavar="SCRIPT")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(
    journal: Path | None, html: Path | None, fail: bool, is_module: bool, target: str, arguments: tuple[str, ...]
) -> Callable[[], int]:
    """Run a program and report its leaks on stderr."""
    program.check(target, is_module=is_module)
    settings = load_settings()
    if journal:
        settings = replace(settings, journal=os.path.abspath(journal))
    tally = None
    if not settings.disabled:
        log_to_stderr()
        tally = Tally(settings, html)
        active = runtime.start(settings)
        assert active
        active.listen(tally.add)
        active.before_first_run(export.configure)
        atexit.register(_finish, tally)
    return partial(_run, partial(program.run, target, list(arguments), is_module=is_module), tally if fail else None)


def _run(run_program: Callable[[], None], tally: Tally | None) -> int:
    try:
        run_program()
    except SystemExit as leaving:
        if leaving.code not in (None, 0) or tally is None:
            raise
    if tally is None or not tally.in_own_process:
        return 0
    sys.modules["threading"]._shutdown()  # as the interpreter is about to: the program's threads may still be running
    if active := runtime.active():
        active.settle()
    return EXIT_FINDINGS if tally.severities else 0


def _finish(tally: Tally) -> None:
    runtime.stop()
    if tally.in_own_process:
        say(tally.summary())
        try:
            tally.write_html()
        except HoldoverError as error:
            say(f"holdover: {error}")
