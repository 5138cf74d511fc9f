"""`planmoot timing`: every step's window, the critical path and a Gantt chart."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import click

from dialogue.cli.models import Model, by_agent, models_and_plan
from dialogue.cli.options import (
    chart_option,
    check_chart,
    epsilon_option,
    finish,
    json_option,
    time,
    tolerance_option,
)
from planning.model.numbers import decimal
from planning.model.plan import Plan
from planning.pddl.plans import read_plan
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.timing.encoding import ScheduleOptions
from planning.timing.flexibility import NoSchedule, Schedule, Window, schedule_of

_CHART_WIDTH = 50
_PLACES = 4


class _Result(NamedTuple):
    """The timing of the plan in one model. If there is no `schedule`, `because` says why."""

    run: Run
    schedule: Schedule | None
    because: tuple[str, ...] = ()


@click.command("timing")
@models_and_plan()
@click.option("--deadline", type=time, help="The time by which the plan must end.")
@chart_option
@tolerance_option
@epsilon_option
@json_option
def command(
    models: Sequence[Model],
    rest: Sequence[str],
    deadline: Fraction | None,
    chart: str | None,
    tolerance: Fraction,
    epsilon: Fraction,
    as_json: bool,
) -> None:
    """Show how far each step of a plan can move.

    A plan that is wrong only in its times is reported with the schedule that mends it.
    Any answer has the status 0. It is 1 if the plan is invalid and no other times were found to mend it.
    """
    if len(rest) > 1:
        raise click.UsageError(f"Give one plan, not {len(rest)}.")
    plan, options = read_plan(rest[0]), ScheduleOptions(epsilon, tolerance, deadline)
    check_chart(chart)
    results = [_timed(model, plan, options) for model in models]
    if chart:
        _draw(chart, plan, models, results)
    headings = [f"{model.agent}:\n" if model.agent else "" for model in models]
    finish(
        as_json,
        lambda: by_agent(models, list(map(_data, results))),
        lambda: "\n\n".join(head + "\n".join(_lines(r)) for head, r in zip(headings, results, strict=True)),
        status=0 if all(result.schedule or result.run.valid for result in results) else 1,
    )


def _draw(path: str, plan: Plan, models: Sequence[Model], results: Sequence[_Result]) -> None:
    from dialogue.report.render import write_chart

    charts: dict[str, Schedule | Plan] = {}
    for model, (run, schedule, _) in zip(models, results, strict=True):
        title = (plan.name or "The plan") + (f" for {model.agent}" if model.agent else "")
        charts[title if schedule else f"{title}, which has no valid schedule"] = schedule or run.plan
    write_chart(charts, path)


def _timed(model: Model, plan: Plan, options: ScheduleOptions) -> _Result:
    run = check(model.task, plan, options.tolerance)
    try:
        return _Result(run, schedule_of(run, options))
    except NoSchedule as error:
        return _Result(run, None, error.because)


def _data(result: _Result) -> dict[str, Any]:
    run, schedule, because = result
    windows = schedule.windows if schedule else ()
    return {
        "valid": run.valid,
        "makespan": run.makespan,
        "shortest": schedule.shortest if schedule else None,
        "critical_path": schedule.critical_path if schedule else [],
        "steps": [vars(window) | {"action": str(window.action)} for window in windows],
        "faults": [fault.as_json() for fault in run.faults],
        "mended": schedule.earliest.as_json() if schedule and not run.valid else None,
        "because": because,
        "scope": "this-order",
    }


def _lines(result: _Result) -> Iterator[str]:
    run, schedule, because = result
    if not run.valid:
        yield "The plan is invalid."
        yield from (f"  {fault.question:9}{fault.message}" for fault in run.faults)
    if schedule is None:
        told = {fault.message for fault in run.faults}
        verdict, *chain = (sentence for sentence in because if sentence not in told)
        yield "\n  ".join([verdict, *chain])
    elif not run.valid:
        yield f"Only its times are wrong. This schedule mends them:\n\n{schedule.earliest}"
    elif not run.plan.steps:
        yield "The plan has no steps."
    else:
        shortest = f"In its own order it can end at {_number(schedule.shortest)} at the earliest."
        yield f"The plan ends at {_number(run.makespan)}. {shortest}\n"
        yield from _table(schedule.windows)
        yield f"\nCritical path: {', '.join(map(str, schedule.critical_path)) or 'none'}\n"
        yield from _chart(schedule)


def _table(windows: Sequence[Window]) -> Iterator[str]:
    rows = [("step", "action", "start", "can start", "can end", "can last", "slack")]
    rows += [
        (
            str(w.step),
            str(w.action),
            _number(w.start),
            _range(w.earliest_start, w.latest_start),
            _range(w.earliest_end, w.latest_end),
            _range(w.min_duration, w.max_duration),
            _number(w.slack),
        )
        for w in windows
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for step, *cells in rows:
        yield "  ".join([step.rjust(widths[0]), *map(str.ljust, cells, widths[1:])]).rstrip()


def _chart(schedule: Schedule) -> Iterator[str]:
    """A text chart of the earliest schedule, with each step's slack drawn after the step."""
    span = schedule.shortest or Fraction(1)

    def column(time: Fraction) -> int:
        return round(min(time, span) / span * _CHART_WIDTH)  # A late start may shorten a flexible step.

    yield f"      0{_number(schedule.shortest):>{_CHART_WIDTH - 1}}"
    for w in schedule.windows:
        left = min(column(w.earliest_start), _CHART_WIDTH - 1)
        bar = (" " * left).ljust(max(column(w.earliest_end), left + 1), "=" if w.slack else "#")
        yield f"{w.step:4} |{bar.ljust(column(w.earliest_end + w.slack), '.'):{_CHART_WIDTH}}| {w.action}"
    yield "      at the earliest: # a critical step, = another step, . its slack"


def _range(low: Fraction, high: Fraction | None) -> str:
    if high is None:
        return f"{_number(low)} or more"
    return _number(low) if low == high else f"{_number(low)} to {_number(high)}"


def _number(time: Fraction) -> str:
    return decimal(time, _PLACES)
