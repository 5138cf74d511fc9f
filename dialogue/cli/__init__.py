"""The `planmoot` command. Each subcommand lives in the module of its name, loaded only when it is run."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, NoReturn

import click

from dialogue.cli.options import with_plugins
from planning.errors import OutOfTime, PlanmootError
from planning.files import protecting_inputs
from planning.limits import interrupt_waits_too
from planning.words import printable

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

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _exit_statuses():  # --help and --version print from here.
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _exit_statuses(), protecting_inputs():
            return super().invoke(ctx)


@contextmanager
def _exit_statuses() -> Iterator[None]:
    """Turn each way in which a command can be cut short into one line and its status. None of them is 1, a no."""
    try:
        yield
    except click.exceptions.NoArgsIsHelpError:
        raise
    except click.UsageError as error:
        raise click.UsageError(printable(error.format_message()), error.ctx) from None
    except PlanmootError as error:
        _stop(3 if isinstance(error, OutOfTime) else 2, str(error))
    except KeyboardInterrupt:
        _stop(130, "Interrupted.")
    except BrokenPipeError:
        _stop(141)  # As a shell reports a program whose reader has gone.
    except OSError as error:
        subject = f"{error.filename}: " if error.filename else ""
        _stop(2, f"Input or output failed: {subject}{str(error.strerror or error).lower()}.")


def _stop(status: int, message: str = "") -> NoReturn:
    if message:
        with suppress(OSError):
            click.echo(printable(message), err=True)
    raise click.exceptions.Exit(status)


class _Warnings(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(record.message)


@click.group(cls=_Planmoot, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="planmoot")
def planmoot() -> None:
    """Agents with their own PDDL models argue their way to one timed plan.

    Exit status: 0 yes, 1 no, 2 bad input, 3 no answer within the limits.
    """


def main() -> None:
    logging.basicConfig()
    logging.root.handlers[0].setFormatter(_Warnings())
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that planners are stopped, as on Ctrl-C.
    interrupt_waits_too()
    try:
        planmoot()
    finally:
        _drop_unwritten_output()
        gc.freeze()  # Searching a large model for garbage would only delay the exit.


def _drop_unwritten_output() -> None:
    """Python would try again at exit to write to a closed pipe or a full disk, and then change the status."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
