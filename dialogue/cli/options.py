"""Options that several commands share, and the way that all of them print a result."""

import json
from collections.abc import Callable, Mapping
from copy import copy
from fractions import Fraction
from typing import Any, NoReturn, TypeVar

import click

from planning.model.numbers import EPSILON, TOLERANCE
from planning.pddl.syntax import number

Command = TypeVar("Command", bound=Callable[..., Any])


class Time(click.ParamType[Fraction]):
    """An exact number of 0 or more."""

    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Fraction:
        time = value if isinstance(value, Fraction) else number(str(value).strip().lower())
        if time is None or time < 0:
            self.fail(f"{value} is not a number of 0 or more, such as 12.5.", param, ctx)
        return time


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
tolerance_option = click.option(
    "--tolerance",
    type=Time(),
    default=TOLERANCE,
    help="How far a duration may be off, as VAL's -t.  [default: 0.001]",
)
epsilon_option = click.option(
    "--epsilon", type=Time(), default=EPSILON, help="The gap left between mutex happenings.  [default: 0.001]"
)
time_limit_option = click.option(
    "--time-limit",
    type=click.FloatRange(0, 10**7, min_open=True),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="For the whole command.",
)
seed_option = click.option(
    "--seed", type=int, default=0, show_default=True, help="Seeds every random choice."
)
engine_option = click.option(
    "--engine",
    "engines",
    multiple=True,
    help='A Unified Planning engine, or a command such as "popf {domain} {problem}". May be repeated.',
)


def _chart_file(_context: click.Context, _parameter: click.Parameter, path: str | None) -> str | None:
    if path is not None and not path.lower().endswith((".svg", ".html")):
        raise click.BadParameter(f"{path} must end in .svg or .html.")
    return path


chart_option = click.option(
    "--chart", metavar="FILE", callback=_chart_file, help="Write a Gantt chart, as .svg or .html."
)
plugin_option = click.option(
    "--plugin",
    "plugins",
    multiple=True,
    metavar="FILE.py",
    help="Run this Python file, which adds questions, strategies or rules. May be repeated.",
)


def with_plugins(command: click.Command) -> click.Command:
    """A copy of the command that takes --plugin, and runs with those plug-ins in force."""

    def callback(plugins: tuple[str, ...], **options: Any) -> Any:
        from dialogue.plugins import plugged_in

        assert command.callback is not None
        with plugged_in(*plugins):
            return command.callback(**options)

    extended = copy(command)
    extended.params, extended.callback = list(command.params), callback
    return plugin_option(extended)


def planner_options(command: Command) -> Command:
    """`time_limit`, `seed` and `engines`, which every command that plans takes."""
    return time_limit_option(seed_option(engine_option(command)))


def finish(
    as_json: bool, data: Callable[[], Mapping[str, Any]], text: Callable[[], str], status: int = 0
) -> NoReturn:
    """Print the result for a script or for a person, and exit. Fractions become JSON numbers."""
    click.echo(json.dumps(data(), default=_plain) if as_json else text().rstrip("\n"))
    raise click.exceptions.Exit(status)


def _plain(value: Fraction) -> float:
    return round(value) if value.denominator == 1 or abs(value) > 2**53 else float(value)
