"""`holdover check`: is this workflow, agent or factory isolated? Found out by experiment."""

import asyncio
import logging
import os
import sys
from contextlib import redirect_stdout

import click
from msgspec.structs import replace

from holdover import runtime
from holdover.cli.verdict import Verdict
from holdover.contract.load import load_settings, unread_beside
from holdover.contract.model import Settings
from holdover.errors import HoldoverError
from holdover.outputs.coverage import STOPPED

# They would report each failure that the experiment causes on purpose, and each finding a second time.
_QUIETED = ("agent_framework", "agent_framework_orchestrations", "opentelemetry.context", "asyncio", "holdover")


@click.command("check")
@click.option("--input", "template", metavar="TEMPLATE", help="Each task's input, text or JSON, with {canary} in it.")
@click.option("--reply", metavar="TEMPLATE", help="What the stand-in model says in prose, with {canary} in it.")
@click.option("--setup", metavar="MODULE:NAME", help="A function whose context manager goes around each task.")
@click.option("--live", is_flag=True, help="Call the real model instead of the offline stand-in.")
@click.option("--no-tools", is_flag=True, help="Do not have the stand-in call the agents' tools.")
@click.option("--tasks", type=click.IntRange(2), default=3, show_default=True, help="Tasks in a row, and at once.")
@click.option("--timeout", type=click.FloatRange(0, min_open=True), default=60, help="Seconds for a task (60).")
@click.argument("name", metavar="MODULE:NAME")
def command(
    template: str | None,
    reply: str | None,
    setup: str | None,
    live: bool,
    no_tools: bool,
    tasks: int,
    timeout: float,
    name: str,
) -> int:
    """Run tasks as different tenants, and see whether anything crosses between them.

    MODULE:NAME is a workflow, an agent, or a function that builds one and may take the tenant.
    Its handlers and tools do run.
    Exits with 0 if it is isolated, 66 if it leaks, 3 if it could not be driven, and 67 if not all was checked.
    """
    for option, given in (("--input", template), ("--reply", reply)):
        if given is not None and "{canary}" not in given:
            raise HoldoverError(f"{option} must hold {{canary}}, where each task's canary goes")
    if live and (reply or no_tools):
        raise HoldoverError("--reply and --no-tools steer the stand-in, so they do not go with --live")
    active = runtime.start(_settings())
    assert active
    active.read_in_full()
    # Imported here, since the framework takes long to load and --help does not need it.
    from holdover.framework.isolation import experiment, program, stand_in, target
    from holdover.framework.isolation.tasks import Ledger

    ledger = Ledger()
    verdict = Verdict(ledger, active.settings)
    active.listen(verdict.add)
    stand_in.StandIn(
        ledger, live=live, use_tools=not no_tools, reply=reply, public=active.settings.public_sources
    ).install()
    for logger in _QUIETED:
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    with redirect_stdout(sys.stderr):
        found = target.Target(program.load(name), program.load_setup(setup) if setup else None, template, ledger)
    if (script := program.file_of(name)) and (unread := unread_beside(script)):
        ledger.note(unread)
    model = "the real model" if live else "an offline stand-in"
    click.echo(f"Checking {name}. Chat calls go to {model}; the program's own handlers and tools do run.\n")
    trials = experiment.Experiment(found, ledger, active.settings, active.label_runs, tasks=tasks, timeout=timeout)
    with redirect_stdout(sys.stderr):
        runner = asyncio.Runner()
        try:
            runner.run(trials.run())
        except (SystemExit, asyncio.CancelledError) as error:
            trials.undriven[trials.trials[-1]] = f"the program ended the check with {type(error).__name__}"
        if not trials.timed_out:
            runner.close()
    active.settle()
    if runtime.active() is not active:
        verdict.gate.coverage.gap(STOPPED)
    verdict.gate.coverage.add_health()
    lines, status = verdict.of(trials)
    click.echo("\n".join(lines))
    if trials.timed_out:  # a handler may be stuck in a thread, which the loop and the interpreter would wait for
        sys.stderr.flush()
        os._exit(status)
    return status


def _settings() -> Settings:
    """The contract applies, but made-up tasks stay out of the journals that audits read, and of the store."""
    settings = load_settings()
    contracts = {name: replace(contract, evidence=None) for name, contract in settings.workflow.items()}
    return replace(settings, disabled=False, journal=None, store=None, workflow=contracts)
