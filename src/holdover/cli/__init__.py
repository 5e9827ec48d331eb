"""The `holdover` command. Each subcommand is the `command` of the module with its name."""

import importlib
import sys

import click

from holdover.errors import HoldoverError

_COMMANDS = ("demo", "run", "check", "report", "exposure", "baseline", "contract")
EXIT_BAD_INPUT = 2


class _LazyGroup(click.Group):
    """Imports only the subcommand that is used, which keeps `holdover run` quick to start."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="holdover")
def group() -> None:
    """Find state that outlives its task in Microsoft Agent Framework programs."""


def main() -> None:
    """Runs a subcommand. What it returns is the exit status, or a function to call outside click."""
    try:
        result = group.main(prog_name="holdover", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(EXIT_BAD_INPUT)
    except (click.ClickException, HoldoverError) as error:
        from holdover.outputs.words import printable

        message = error.format_message() if isinstance(error, click.ClickException) else str(error)
        click.echo(f"holdover: {printable(message)}", err=True)
        sys.exit(EXIT_BAD_INPUT)
    except click.Abort:
        sys.exit(130)
    # click would turn a watched program's KeyboardInterrupt, EOFError and broken pipe into its own exits.
    sys.exit(result() if callable(result) else result)
