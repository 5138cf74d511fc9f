"""`planmoot repair`: repair a plan while it runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from dialogue.cli.models import Model, models_and_plan, the_plan
from dialogue.cli.news import Report, news_options
from dialogue.cli.options import epsilon_option, finish, json_option, planner_options, tolerance_option
from dialogue.cli.why import STATUS
from dialogue.referee.timetable import Assignment
from dialogue.scenario.performing import is_anonymous
from dialogue.support.clock import moment
from planning.limits import TimeLimit
from planning.model.numbers import approximately, decimal
from planning.model.plan import Plan
from planning.simulation.known_times import end_of_all_work
from planning.words import listed

if TYPE_CHECKING:
    from dialogue.results.result import Result
    from planning.repair import Repair

_RECONVENE = "`planmoot reconvene` lets all the parties look for a repair, each with its own steps."
_MOST_REASONS = 5


@click.command("repair")
@planner_options
@models_and_plan()
@news_options(events=True, required=True)
@tolerance_option
@epsilon_option
@json_option
def command(
    models: Sequence[Model],
    rest: Sequence[str],
    report: Report,
    limit: TimeLimit,
    as_json: bool,
    **options: Any,
) -> None:
    """Mend a running plan. What has started stays.

    The other steps are moved if that is enough, and replanned if not. With --scenario or --result the repair suits
    every agent. The status is 0 if it is mended, 1 if it cannot be, and 3 if no way was found.
    """
    from planning.repair import repair_plan

    plan, result = the_plan(models, rest), models[0].result
    tasks, news = models[0].finals or [model.task for model in models], report.arguments(models[0].task, plan)
    for number in news.get("fails", ()):
        if party := tasks[0].problem.known.handovers.get(plan.step(number).action):
            raise click.UsageError(f"Step {number} is a handover of {party}. {_RECONVENE}")
    repair = repair_plan(tasks, plan, values=models[0].prefers, time_limit=limit.left, **news, **options)
    if result and result.is_private and repair.plan is None:  # Other parties may have other steps.
        repair = replace(repair, outcome="not-found", because=(*repair.because, _RECONVENE))
    to_tell: Sequence[str] = ()
    if result and repair.plan is not None:
        to_tell = result.reasons_to_tell(repair.plan, now=news["now"], observe=news.get("observe", ()))
    finish(
        as_json,
        lambda: repair.as_json() | (_whose_steps(repair, result, to_tell) if result else {}),
        lambda: "\n".join(_lines(repair, result, to_tell, _how_to_ask(plan, repair.plan, news))),
        status=STATUS[repair.outcome],
    )


def _whose_steps(repair: "Repair", result: "Result", to_tell: Sequence[str]) -> dict[str, Any]:
    plan = repair.plan
    return {
        "changed_for": [] if plan is None else result.changed_for(plan),
        "within_windows": plan is not None and not to_tell,
        "tell_because": to_tell if result.is_private else (),
    }


def _lines(
    repair: "Repair", result: "Result | None", to_tell: Sequence[str], closing: Sequence[str]
) -> Iterator[str]:
    """The text of the repair. If there is a plan, every other line is a comment, so the output is a plan file."""
    if repair.plan is None:
        yield "\n  ".join(repair.because)
        return
    notes = [*repair.because, f"Started: {', '.join(map(str, repair.started)) or 'no step'}."]
    names = {one.step.action: _step_name(one) for one in result.timetable} if result else {}
    for number, old, new in repair.moved:
        changes = [f"from {moment(old.start)} to {moment(new.start)}"] * (
            moment(old.start) != moment(new.start)
        )
        if old.duration and new.duration and old.duration != new.duration:
            changes.append(f"now lasting {approximately(new.duration)}, not {approximately(old.duration)}")
        name = names.get(old.action, old.action)
        notes.append(f"  moved    step {number} {name} {', '.join(changes) or 'by a moment'}")
    notes += [f"  added    {call}" for call in repair.added]
    notes += [f"  dropped  {call}" for call in repair.dropped]
    end = end_of_all_work(result.task, repair.plan) if result else repair.plan.makespan
    notes.append(f"The plan now ends at {moment(end)}.")
    notes += _whom_it_concerns(repair.plan, result, to_tell) if result else ()
    yield from (f"; {note}" for note in (*notes, *closing))
    yield str(repair.plan)


def _step_name(assignment: Assignment) -> str:
    """The step's action, or for another party's handover what it does, followed by its performer."""
    step, title, by = assignment
    name = f"({title})" if is_anonymous(step.action.name) else str(step.action)
    return f"{name} of {by}" if by else name


def _whom_it_concerns(plan: Plan, result: "Result", to_tell: Sequence[str]) -> Iterator[str]:
    changed = result.changed_for(plan)
    if changed:
        yield f"Steps change for {listed(changed, 12)}."
    elif not (result.is_private and to_tell):
        yield "Nobody has to start a step at another time."
    if not to_tell:
        yield f"Every handover of {result.agent} stays in its window, so nobody else need be told."
    elif result.is_private:
        yield "That leaves what was agreed. `planmoot reconvene` puts it to all the parties."
        yield from (f"  {reason}" for reason in to_tell[:_MOST_REASONS])
        if len(to_tell) > _MOST_REASONS:
            yield f"  And {len(to_tell) - _MOST_REASONS} more, which --json has."


def _how_to_ask(old: Plan, new: Plan | None, arguments: dict[str, Any]) -> list[str]:
    """The options with which `check` and `timing` take the repaired plan, if it has a duration that no model has."""
    from planning.timing.news import News

    if new is None or not arguments["took"]:
        return []
    news = News.of(**arguments).carried(old, new)
    options = "".join(
        f" --took {number}={decimal(duration)}" for number, duration in sorted(news.took.items())
    )
    options += "".join(f" --starts {number}={decimal(time)}" for number, time in sorted(news.starts.items()))
    return [f"To ask about this plan, add --now {decimal(news.now)}{options}"]
