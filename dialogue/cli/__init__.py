"""The `planmoot` command. Each subcommand lives in the module of its name, loaded only when it is run."""

import logging
import signal
from importlib import import_module
from typing import Any

import click

from dialogue.cli.options import with_plugins
from planning.errors import OutOfTime, PlanmootError

COMMANDS = (
    "argue",
    "example",
    "check",
    "plans",
    "timing",
    "ask",
    "questions",
    "why",
    "repair",
    "perturb",
    "experiment",
    "team",
    "negotiate",
    "learn",
    "serve",
    "join",
    "report",
    "export",
)
_PLUGGABLE = ("argue", "ask", "questions", "team", "serve", "join", "report", "export")
"""These take --plugin. So does `experiment`, which sends the files on to its workers."""


class _Planmoot(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return with_plugins(command) if cmd_name in _PLUGGABLE else command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PlanmootError as error:
            click.echo(error, err=True)
            ctx.exit(3 if isinstance(error, OutOfTime) else 2)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(130)


@click.group(cls=_Planmoot, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="planmoot")
def planmoot() -> None:
    """Agents with their own PDDL models argue their way to one timed plan.

    Exit status: 0 yes, 1 no, 2 bad input, 3 no answer within the limits.
    """


def main() -> None:
    logging.basicConfig(format="%(message)s")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that planners are stopped, as on Ctrl-C.
    planmoot()
