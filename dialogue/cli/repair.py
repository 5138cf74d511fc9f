"""`planmoot repair`: repair a plan while it runs."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import click

from dialogue.cli.models import Model, models_and_plan
from dialogue.cli.options import epsilon_option, finish, json_option, planner_options, time, tolerance_option
from dialogue.cli.why import STATUS
from planning.limits import TimeLimit
from planning.model.numbers import decimal
from planning.pddl.plans import read_plan

if TYPE_CHECKING:
    from planning.repair import Repair


def _durations(context: click.Context, option: click.Parameter, texts: Sequence[str]) -> dict[int, Fraction]:
    durations: dict[int, Fraction] = {}
    for text in texts:
        step, equals, duration = text.partition("=")
        if not (equals and step.strip().isdecimal()):
            raise click.BadParameter(f"{text} is not a step's number and a duration, such as 2=47.5.")
        number = int(step)
        if number in durations:
            raise click.BadParameter(f"step {number} is given twice.")
        durations[number] = time(duration)
    return durations


@click.command("repair")
@planner_options
@models_and_plan()
@click.option("--now", type=time, required=True, help="The present time, on the plan's clock.")
@click.option(
    "--took",
    multiple=True,
    metavar="STEP=DURATION",
    callback=_durations,
    help="How long a step really took, or is now expected to. May be repeated.",
)
@tolerance_option
@epsilon_option
@json_option
def command(
    models: Sequence[Model], rest: Sequence[str], limit: TimeLimit, as_json: bool, **options: Any
) -> None:
    """Mend a running plan. What has started stays.

    The other steps are moved if that is enough, and replanned if not. With --scenario the result suits
    every agent. The status is 0 if it is mended, 1 if it cannot be, and 3 if no way was found.
    """
    from planning.repair import repair_plan

    if len(rest) > 1:
        raise click.UsageError(f"Give one plan, not {len(rest)}.")
    tasks, plan = [model.task for model in models], read_plan(rest[0])
    result = repair_plan(tasks, plan, values=models[0].prefers, time_limit=limit.left, **options)
    finish(as_json, result.as_json, lambda: "\n".join(_lines(result)), status=STATUS[result.outcome])


def _lines(result: "Repair") -> Iterator[str]:
    """The text of the result. If there is a plan, every other line is a comment, so the output is a plan file."""
    if result.plan is None:
        yield "\n  ".join(result.because)
        return
    notes = [*result.because, f"Started: {', '.join(map(str, result.started)) or 'no step'}."]
    for number, old, new in result.moved:
        changes = [f"from {decimal(old.start)} to {decimal(new.start)}"] * (old.start != new.start)
        if old.duration and new.duration and old.duration != new.duration:
            changes.append(f"now lasting {decimal(new.duration)}, not {decimal(old.duration)}")
        notes.append(f"  moved    step {number} {old.action} {', '.join(changes)}")
    notes += [f"  added    {call}" for call in result.added]
    notes += [f"  dropped  {call}" for call in result.dropped]
    notes.append(f"The plan now ends at {decimal(result.plan.makespan)}.")
    yield from (f"; {note}" for note in notes)
    yield str(result.plan)
