"""`holdover demo`: each example's leak, then its cure."""

import asyncio
import importlib
import logging
import sys
from importlib.util import find_spec
from pathlib import Path

import click
from rich.console import Console

from holdover import health, runtime
from holdover.cli.watching import Results, say
from holdover.contract.model import Settings
from holdover.errors import HoldoverError
from holdover.outputs import text
from holdover.outputs.causes import root_causes
from holdover.records import Record

EXAMPLES = (
    "reused_workflow",
    "shared_session",
    "cached_reply",
    "magentic_replans",
    "doubled_history",
    "service_conversation",
)


def _examples_folder() -> Path:
    """A wheel carries the examples inside the package; a checkout has them at its top."""
    package = Path(__file__).parents[1]
    return package / "examples" if (package / "examples").is_dir() else package.parents[1] / "examples"


@click.command("demo")
@click.option("--html", type=Path, metavar="FILE", help="Also write a report to this file.")
def command(html: Path | None) -> int:
    """Show each kind of leak and its cure, with no key and no network."""
    if find_spec("agent_framework_orchestrations") is None:
        raise HoldoverError("the demo needs the `demo` extra: pip install agent-framework-orchestrations")
    settings = Settings()  # not the user's: their contract would change the show
    results, records = Results(settings, html), list[Record]()
    health.logger.addFilter(lambda record: "\n" not in record.getMessage())  # the blocks are printed in order below
    logging.getLogger("agent_framework").setLevel(logging.ERROR)
    active = runtime.start(settings)
    assert active
    active.listen(results.add)
    active.listen(records.append)
    sys.path.insert(0, str(_examples_folder()))
    console = Console(highlight=False, markup=False, soft_wrap=True)
    as_shown = True
    for number, name in enumerate(EXAMPLES, 1):
        example = importlib.import_module(name)
        console.print(f"{number}. {example.__doc__}  (examples/{name}.py)", style="bold")
        for title, variant, leaks in (("Leak", example.leaking, True), ("Cure", example.cured, False)):
            console.print(f"\n{title}: {variant.__doc__}", style="cyan")
            records.clear()
            asyncio.run(variant())
            causes = [cause for cause in root_causes(records) if cause.worst.severity != "note"]
            for cause in causes:
                console.print(text.block(cause), style="red" if cause.worst.severity == "critical" else "yellow")
            if not causes:
                console.print("holdover: no findings", style="green")
            as_shown &= bool(causes) == leaks
        console.print()
    runtime.stop()
    console.print("Now watch a program of your own: holdover run app.py", style="bold")
    results.write_html()
    if not as_shown:
        say("holdover: an example did not go as described. Is agent-framework-orchestrations older than 1.3.2?")
    return 0 if as_shown else 1
