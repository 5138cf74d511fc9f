"""Options that several commands share, and the functions with which all commands print a result."""

import json
import logging
from collections.abc import Callable, Mapping
from copy import copy
from fractions import Fraction
from functools import partial, wraps
from math import isnan
from typing import Any, NoReturn

import click

from planning.limits import COMMAND, TimeLimit, paused
from planning.model.numbers import EPSILON, TOLERANCE
from planning.pddl.syntax import number
from planning.words import printable


def time(value: str | Fraction) -> Fraction:
    """An option's type: an exact number of 0 or more."""
    found = value if isinstance(value, Fraction) else number(value.strip().lower())
    if found is None or found < 0:
        raise click.BadParameter(f"{value} is not a number of 0 or more, such as 12.5.")
    return found


class Seconds(click.FloatRange):
    """A range of seconds that also refuses nan, which `FloatRange` lets through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        seconds: float = super().convert(value, param, ctx)
        if isnan(seconds):
            self.fail(f"{value} is not a number of seconds.", param, ctx)
        return seconds


EXIT_STATUS = {"optimal": 0, "found": 0, "impossible": 1, "not-found": 3}
"""The command's exit status for each status of a search."""

POSITIVE_SECONDS = Seconds(0, 10**7, min_open=True)

starter_option = click.option("--starter", metavar="AGENT", help="Who opens.  [default: the first agent]")


def _note_json(context: click.Context, _parameter: click.Parameter, as_json: bool) -> None:
    context.meta["as_json"] = as_json


# A command gives its result to `finish` in both forms, so it need not know which is wanted.
json_option = click.option(
    "--json", is_flag=True, expose_value=False, callback=_note_json, help="Print one JSON object."
)


def _log_phases(context: click.Context, _parameter: click.Parameter, verbose: bool) -> bool:
    if verbose:
        logger = logging.getLogger("planning")
        context.call_on_close(partial(logger.setLevel, logger.level))
        logger.setLevel(logging.INFO)
    return verbose


_verbose = partial(click.option, "--verbose", is_flag=True, callback=_log_phases)
log_option = _verbose(expose_value=False, help="Log each phase of a search with its time.")
verbose_option = _verbose(help="Show every move, sum up none, and log each phase of a search with its time.")
tolerance_option = click.option(
    "--tolerance",
    type=time,
    default=TOLERANCE,
    help="How far a duration may be off, as VAL's -t.  [default: 0.001]",
)
epsilon_option = click.option(
    "--epsilon", type=time, default=EPSILON, help="The gap left between mutex happenings.  [default: 0.001]"
)
ANY_ORDER_HINT = "Add --any-order to search the other orders."
any_order_option = click.option(
    "--any-order", is_flag=True, help="Range over every order of the steps, not only the plan's own."
)
time_limit_option_with = partial(
    click.option, "--time-limit", type=POSITIVE_SECONDS, default=60, show_default=True, metavar="SECONDS"
)
time_limit_option = time_limit_option_with(help="For the whole command.")
seed_option = click.option(
    "--seed", type=int, default=0, show_default=True, help="Seeds every random choice."
)
engine_option = click.option(
    "--engine",
    "engines",
    multiple=True,
    help='A Unified Planning engine, or a command such as "popf {domain} {problem}". May be repeated.',
)


def _check_chart_suffix(_context: click.Context, _parameter: click.Parameter, path: str | None) -> str | None:
    if path is not None and not path.lower().endswith((".svg", ".html")):
        raise click.BadParameter(f"{path} must end in .svg or .html.")
    return path


chart_option = click.option(
    "--chart", metavar="FILE", callback=_check_chart_suffix, help="Write a Gantt chart, as .svg or .html."
)


def check_chart(path: str | None) -> None:
    """Raise `InputError` if the `--chart` file may not be written. Commands call this before they do any work."""
    if path:
        from dialogue.report.render import check_chart_file

        check_chart_file(path)


plugin_option = click.option(
    "--plugin",
    "plugins",
    multiple=True,
    metavar="FILE.py",
    help="Run this Python file, which adds questions, strategies or rules. May be repeated.",
)


def with_plugins(command: click.Command) -> click.Command:
    """A copy of the command that takes --plugin, and runs with those plug-ins loaded."""

    def callback(plugins: tuple[str, ...], **options: Any) -> Any:
        from dialogue.support.plugins import plugged_in

        assert command.callback is not None
        with plugged_in(*plugins):
            return command.callback(**options)

    extended = copy(command)
    extended.params, extended.callback = list(command.params), callback
    return plugin_option(extended)


def planner_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options of every command that plans. The command receives `seed`, `engines` and its running `limit`.

    Put this decorator above any decorator that reads files, so that reading counts toward the limit.
    """

    @wraps(command)
    def limited(time_limit: float, **options: Any) -> Any:
        with TimeLimit(time_limit, COMMAND) as limit:
            return command(limit=limit, **options)

    # A command that prints moves has its own --verbose, which logs too.
    has_verbose = any(option.name == "verbose" for option in getattr(command, "__click_params__", ()))
    return time_limit_option(seed_option(engine_option(limited if has_verbose else log_option(limited))))


def finish(data: Callable[[], Mapping[str, Any]], text: Callable[[], str], status: int = 0) -> NoReturn:
    """Print the result as JSON or as text, and exit with the status."""
    print_and_exit(result_text(data, text), status)


def result_text(data: Callable[[], Mapping[str, Any]], text: Callable[[], str]) -> str:
    """The result, safe to print on a terminal. Fractions become JSON numbers."""
    as_json = click.get_current_context().meta["as_json"]
    result = json.dumps(data(), default=_json_number) if as_json else text().rstrip("\n")
    return "\n".join(map(printable, result.split("\n")))


def print_and_exit(result: str, status: int) -> NoReturn:
    with paused():  # A slow reader, such as a pager, must get the whole result.
        click.echo(result)
    raise click.exceptions.Exit(status)


def _json_number(value: Fraction) -> float:
    return round(value) if value.denominator == 1 or abs(value) > 2**53 else float(value)
