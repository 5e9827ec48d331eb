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
from holdover.cli.watching import Results, log_to_stderr, say
from holdover.contract.baseline import baseline_file, load_baseline
from holdover.contract.load import load_settings, settings_file, unread_beside
from holdover.errors import HoldoverError
from holdover.outputs.coverage import STOPPED
from holdover.outputs.words import printable
from holdover.records import EXIT_UNCHECKED


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.option("--journal", type=Path, metavar="FILE", help="Append every run and finding to this JSON Lines file.")
@click.option("--html", type=Path, metavar="FILE", help="Write a report to this file when the program ends.")
@click.option("--fail", is_flag=True, help="In place of 0, exit with 66 on a leak, or 67 if not all was checked.")
@click.option("-m", "is_module", is_flag=True, help="Run a module, as python -m does.")
@click.argument("target", metavar="SCRIPT")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(
    journal: Path | None, html: Path | None, fail: bool, is_module: bool, target: str, arguments: tuple[str, ...]
) -> Callable[[], int]:
    """Run a program and report its leaks on stderr."""
    script = program.check(target, is_module=is_module)
    settings = load_settings()
    if journal:
        settings = replace(settings, journal=os.path.abspath(journal))
    run_program = partial(program.run, target, list(arguments), is_module=is_module)
    if settings.disabled:
        return partial(_run, run_program, _switched_off if fail else None)
    log_to_stderr()
    if script and (unread := unread_beside(script)):
        say(f"holdover: {printable(unread)}")
    results = Results(settings, html, load_baseline(baseline_file(settings_file())) if fail else None)
    active = runtime.start(settings)
    assert active
    active.listen(results.add)
    active.before_first_run(export.configure)
    if fail:
        active.read_in_full()
    atexit.register(_finish, results, active)
    return partial(_run, run_program, partial(_status, results) if fail else None)


def _run(run_program: Callable[[], None], status: Callable[[], int] | None) -> int:
    process = os.getpid()
    try:
        run_program()
    except SystemExit as leaving:
        if leaving.code not in (None, 0) or status is None:
            raise
    return status() if status and process == os.getpid() else 0


def _switched_off() -> int:
    say("holdover: switched off, so nothing was checked")
    return EXIT_UNCHECKED


def _status(results: Results) -> int:
    # As the interpreter is about to: the program's threads and exit handlers may still run workflows.
    sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    return results.gate.status


def _finish(results: Results, started: runtime.Runtime) -> None:
    if runtime.active() is not started:
        results.gate.coverage.gap(STOPPED)
    runtime.stop()
    if results.in_own_process:
        results.gate.coverage.add_health()
        for line in results.closing_lines():
            say(f"holdover: {line}")
        try:
            results.write_html()
        except HoldoverError as error:
            say(f"holdover: {error}")
