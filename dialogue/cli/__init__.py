"""The `planmoot` command. Each subcommand is in the module of the same name, which is loaded only when needed."""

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
    "risk",
    "repair",
    "reconvene",
    "perturb",
    "split",
    "experiment",
    "team",
    "negotiate",
    "learn",
    "serve",
    "join",
    "report",
    "export",
)
_TAKE_PLUGINS = ("argue", "ask", "questions", "team", "serve", "join", "report", "export")
"""The commands that get --plugin here. `experiment` adds the option itself, and sends the files to its workers."""


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return with_plugins(command) if cmd_name in _TAKE_PLUGINS else command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _exit_statuses():  # --help and --version print from here.
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _exit_statuses(), protecting_inputs():
            return super().invoke(ctx)


@contextmanager
def _exit_statuses() -> Iterator[None]:
    """Turn an error or an interruption into one line and an exit status. The status is never 1, which means "no"."""
    try:
        yield
    except click.exceptions.NoArgsIsHelpError:
        raise
    except click.UsageError as error:
        raise click.UsageError(printable(error.format_message()), error.ctx) from None
    except PlanmootError as error:
        _exit(3 if isinstance(error, OutOfTime) else 2, str(error))
    except KeyboardInterrupt:
        _exit(130, "Interrupted.")
    except BrokenPipeError:
        _exit(141)  # The status that a shell reports for a program that SIGPIPE ended.
    except OSError as error:
        subject = f"{error.filename}: " if error.filename else ""
        _exit(2, f"Input or output failed: {subject}{str(error.strerror or error).lower()}.")


def _exit(status: int, message: str = "") -> NoReturn:
    if message:
        with suppress(OSError):
            click.echo(printable(message), err=True)
    raise click.exceptions.Exit(status)


class _WarningFormatter(logging.Formatter):
    """Formats a log record as its message alone, made safe for a terminal."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(record.message)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="planmoot")
def planmoot() -> None:
    """Agents with their own PDDL models argue their way to one timed plan.

    Exit status: 0 yes, 1 no, 2 bad input, 3 no answer within the limits.
    """


def main() -> None:
    logging.basicConfig()
    logging.root.handlers[0].setFormatter(_WarningFormatter())
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that planners are stopped, as on Ctrl-C.
    interrupt_waits_too()
    try:
        planmoot()
    finally:
        _drop_unwritten_output()
        gc.freeze()  # Searching a large model for garbage would only delay the exit.


def _drop_unwritten_output() -> None:
    """Discard output that a closed pipe or a full disk refuses. Python would retry at exit, and change the status."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
