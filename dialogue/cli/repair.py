"""`planmoot repair`: repair a plan while it runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from dialogue.cli.models import GivenModel, models_and_plan, plan_lines, the_plan, with_ids
from dialogue.cli.news import GivenNews, news_options
from dialogue.cli.options import (
    EXIT_STATUS,
    epsilon_option,
    finish,
    json_option,
    planner_options,
    tolerance_option,
)
from dialogue.display.costs import due_json, due_lines
from dialogue.support.clock import moment
from planning.limits import TimeLimit
from planning.model.numbers import approximately, decimal
from planning.model.plan import Plan, Step
from planning.model.task import Task
from planning.simulation.known_times import end_of_all_work
from planning.simulation.simulator import check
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
    models: Sequence[GivenModel], rest: Sequence[str], news: GivenNews, limit: TimeLimit, **options: Any
) -> None:
    """Mend a running plan. What has started stays.

    The other steps are moved if that is enough, and replanned if not. With --scenario or --result the repair suits
    every agent. The status is 0 if it is mended, 1 if it cannot be, and 3 if no way was found.
    """
    from planning.repair import repair_plan

    plan, result = the_plan(models, rest), models[0].result
    tasks, known = models[0].finals or [model.task for model in models], news.arguments(models[0].task, plan)
    for number in known.get("fails", ()):
        if party := tasks[0].problem.known.handovers.get(plan.step(number).action):
            raise click.UsageError(
                f"Step {tasks[0].step_ids(plan)[number - 1]} is a handover of {party}. {_RECONVENE}"
            )
    repair = repair_plan(tasks, plan, values=models[0].prefers, time_limit=limit.left, **known, **options)
    if result and result.is_private and repair.plan is None:  # Other parties may have other steps.
        repair = replace(repair, outcome="not-found", because=(*repair.because, _RECONVENE))
    to_tell: Sequence[str] = ()
    if result and repair.plan is not None:
        to_tell = result.reasons_to_tell(repair.plan, now=known["now"], observe=known.get("observe", ()))
    finish(
        lambda: (
            _data(models[0].task, plan, repair) | (_whose_steps(repair, result, to_tell) if result else {})
        ),
        lambda: "\n".join(_lines(models[0], plan, repair, to_tell, known)),
        status=EXIT_STATUS[repair.outcome],
    )


def _data(task: Task, old: Plan, repair: "Repair") -> dict[str, Any]:
    data = with_ids(repair.as_json(), task.step_ids(old))
    if repair.plan and task.due_times:
        data |= due_json(check(task, repair.plan))
    # In a plain plan file the number is the id, so the new plan's steps have no other.
    if repair.plan and task.problem.step_ids.ids:
        for step, step_id in zip(data["plan"]["steps"], task.step_ids(repair.plan), strict=True):
            step["id"] = step_id
    return data


def _whose_steps(repair: "Repair", result: "Result", to_tell: Sequence[str]) -> dict[str, Any]:
    plan = repair.plan
    return {
        "changed_for": [] if plan is None else result.changed_for(plan),
        "within_windows": plan is not None and not to_tell,
        "tell_because": to_tell if result.is_private else (),
    }


def _lines(
    model: GivenModel, old: Plan, repair: "Repair", to_tell: Sequence[str], known: dict[str, Any]
) -> Iterator[str]:
    """The text of the repair. If there is a plan, every other line is a comment, so the output is a plan file."""
    task, result = model.task, model.result
    if repair.plan is None:
        yield "\n  ".join(repair.because)
        return
    ids = task.step_ids(old)
    # The title of a handover says whose it is. Other steps have their performer added.
    steps = result.timetable.steps if result else ()
    whose = {one.id: f" of {one.by}" for one in steps if one.by and one.title == str(one.step.action)}
    notes = [*repair.because, f"Started: {', '.join(ids[n - 1] for n in repair.started) or 'no step'}."]
    for number, before, after in repair.moved:
        name = task.problem.step_ids.name(ids[number - 1], before.action) + whose.get(ids[number - 1], "")
        notes.append(f"  moved    {name} {_how_moved(before, after)}")
    notes += [f"  added    {call}" for call in repair.added]
    notes += [f"  dropped  {call}" for call in repair.dropped]
    notes.append(f"The plan now ends at {moment(end_of_all_work(task, repair.plan))}.")
    if task.due_times:
        notes += due_lines(check(task, repair.plan), model.money)
    if result:
        notes += _whom_it_concerns(repair.plan, result, to_tell)
    if known["took"]:
        notes.append(_how_to_ask(task, old, repair.plan, known))
    yield from (f"; {note}" for note in notes)
    yield from plan_lines(task, repair.plan)


def _how_moved(old: Step, new: Step) -> str:
    changes = []
    if moment(old.start) != moment(new.start):
        changes.append(f"from {moment(old.start)} to {moment(new.start)}")
    if old.duration and new.duration and old.duration != new.duration:
        changes.append(f"now lasting {approximately(new.duration)}, not {approximately(old.duration)}")
    return ", ".join(changes) or "by a moment"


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


def _how_to_ask(task: Task, old: Plan, new: Plan, arguments: dict[str, Any]) -> str:
    """The options with which `check` and `timing` take a repaired plan that has a duration which no model has."""
    from planning.timing.news import News

    news, ids = News.about(task, old, **arguments).carried(old, new), task.step_ids(new)
    options = [f"--now {decimal(news.now)}"]
    for option, times in (("--took", news.took), ("--starts", news.starts)):
        options += [f"{option} {ids[number - 1]}={decimal(time)}" for number, time in sorted(times.items())]
    return f"To ask about this plan, add {' '.join(options)}"
