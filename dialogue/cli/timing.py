"""`planmoot timing`: every step's window, the critical path and a Gantt chart."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from dialogue.cli.models import GivenModel, by_agent, models_and_plan, the_plan, under_headings, with_ids
from dialogue.cli.news import GivenNews, deadline_option, news_options
from dialogue.cli.options import (
    ANY_ORDER_HINT,
    any_order_option,
    chart_option,
    check_chart,
    epsilon_option,
    finish,
    json_option,
    log_option,
    seed_option,
    time_limit_option_with,
    tolerance_option,
)
from dialogue.display.costs import due_json, due_lines
from dialogue.support.clock import latest_moment, moment, window_text
from dialogue.support.tables import aligned
from planning.limits import COMMAND, TimeLimit
from planning.model.numbers import approximately
from planning.model.plan import Call, Plan, same_steps
from planning.simulation.known_times import end_of_all_work
from planning.simulation.run import UNUSABLE_STEP, Run, faults_of
from planning.simulation.simulator import check
from planning.timing.encoding import ScheduleOptions
from planning.timing.flexibility import NoSchedule, Schedule, Window, schedule_of
from planning.words import listed

if TYPE_CHECKING:
    from planning.ordering.best_order import BestOrder

_CHART_WIDTH, _MOST_GAPS = 50, 6


class _Timing(NamedTuple):
    """The timing of the plan in one model, in its own order or in the `best` one.

    If there is no `schedule`, `because` says why, and `proved` says whether none exists.
    """

    run: Run
    schedule: Schedule | None
    because: tuple[str, ...] = ()
    proved: bool = True
    best: "BestOrder | None" = None


@click.command("timing")
@models_and_plan()
@deadline_option
@news_options()
@any_order_option
@time_limit_option_with(help="With --any-order, when to stop and give the best order found.")
@seed_option
@chart_option
@tolerance_option
@epsilon_option
@log_option
@json_option
def command(
    models: Sequence[GivenModel],
    rest: Sequence[str],
    deadline: Fraction | None,
    news: GivenNews,
    any_order: bool,
    time_limit: float,
    seed: int,
    chart: str | None,
    tolerance: Fraction,
    epsilon: Fraction,
) -> None:
    """Show how far each step of a plan can move.

    A plan that is wrong only in its times is reported with the schedule that mends it.
    With --now the windows are those of what is left of a running plan.
    Any answer has the status 0. It is 1 if the plan is invalid and no other times were found to mend it.

    With --any-order, find the order of the steps that ends first, and show the windows in that order.
    Ctrl-C gives the best order so far. The status is 3 if there is neither a schedule nor a proof.
    """
    plan, options = the_plan(models, rest), ScheduleOptions(epsilon, tolerance, deadline)
    models = news.informing(models, plan)
    check_chart(chart)
    if any_order:
        with TimeLimit(time_limit, COMMAND) as limit:
            searched = list(_in_best_order(models, plan, options, limit, seed))
        # The windows are found after the time limit, so that a search that uses all of it still has an answer.
        results = [_with_windows(result, options) for result in searched]
    else:
        results = [_in_own_order(model, plan, options) for model in models]
    for model, result in zip(models, results, strict=True):
        model.confirm(result.schedule.earliest if result.schedule and model.finals else None)
    if chart:
        _draw(chart, plan, models, results)
    lines = _best_order_lines if any_order else _own_order_lines
    failed = [result for result in results if not result.schedule]
    is_open = any_order and not all(result.proved for result in failed)
    finish(
        lambda: by_agent(models, [_data(result, any_order) for result in results]),
        lambda: under_headings(models, map(lines, results)),
        status=3 if is_open else 0 if all(result.run.valid for result in failed) else 1,
    )


def _draw(path: str, plan: Plan, models: Sequence[GivenModel], results: Sequence[_Timing]) -> None:
    from dialogue.report.render import write_chart

    charts: dict[str, Schedule | Plan] = {}
    for model, (run, schedule, _, _, best) in zip(models, results, strict=True):
        title = (plan.name or "The plan") + (f" for {model.agent}" if model.agent else "")
        title += ", in the best order found" if best else ""
        charts[title if schedule else f"{title}, which has no valid schedule"] = schedule or run.plan
    write_chart(charts, path)


def _in_own_order(model: GivenModel, plan: Plan, options: ScheduleOptions) -> _Timing:
    run = check(model.task, plan, options.tolerance)
    try:
        return _Timing(run, schedule_of(run, options))
    except NoSchedule as error:
        return _Timing(run, None, error.because, error.proved)


def _in_best_order(
    models: Sequence[GivenModel], plan: Plan, options: ScheduleOptions, limit: TimeLimit, seed: int
) -> Iterator[_Timing]:
    """The best order in each model. After Ctrl-C the remaining models get no time for a search."""
    from tqdm import tqdm

    from planning.ordering.all_orders import AllOrders
    from planning.ordering.best_order import OrderInterrupted, best_order_of

    def show(shortest: Fraction | None, bound: Fraction) -> None:
        found = "no schedule yet" if shortest is None else f"ends at {moment(shortest)}"
        bar.set_description_str(f"{found}, none can end before {moment(bound)}")

    is_interrupted = False
    for done, model in enumerate(models):
        run = check(model.task, plan, options.tolerance)
        share = 0 if is_interrupted else 1 / (len(models) - done)
        with tqdm(
            desc="starting", bar_format="Ordering, {elapsed}: {desc}", disable=None, leave=False
        ) as bar:
            try:
                best = best_order_of(AllOrders(run, options, limit, seed), share, show)
            except OrderInterrupted as interruption:
                best, is_interrupted = interruption.best, True
            except NoSchedule as error:
                yield _Timing(run, None, error.because, error.proved)
                continue
        yield _Timing(run, None, best.because, best.proved, best)


def _with_windows(result: _Timing, options: ScheduleOptions) -> _Timing:
    if not result.best:
        return result
    # In the new order each step keeps its id. In a plain plan file, that is its number there.
    task, given = result.run.task, result.run.plan
    ids = replace(task.problem.step_ids, steps=given.steps, ids=task.step_ids(given))
    run = check(task.with_problem(step_ids=ids), result.best.witness, options.tolerance)
    return result._replace(schedule=schedule_of(run, options))


def _steps(schedule: Schedule) -> list[dict[str, Any]]:
    steps = [vars(w) | {"action": str(w.action), "gaps": schedule.gaps(w.step)} for w in schedule.windows]
    for number, time in schedule.free_until.items():
        steps[number - 1]["free_until"] = time
    return steps


def _data(result: _Timing, any_order: bool) -> dict[str, Any]:
    run, schedule, because, proved, best = result
    data = {
        "valid": run.valid,
        "makespan": run.makespan,
        "shortest": schedule.shortest if schedule else None,
        "critical_path": schedule.critical_path if schedule else [],
        "steps": _steps(schedule) if schedule else [],
        "faults": [fault.as_json() for fault in run.faults],
        "mended": schedule.earliest.as_json() if schedule and not run.valid else None,
        "because": schedule.pin_notes if schedule and not any_order else because,
        "scope": "any-order" if any_order else "this-order",
        **due_json(schedule.encoding.trace.run if schedule else run),
    }
    if any_order:
        data |= {
            "shortest": best.shortest if best else None,
            "witness": str(best.witness) if best else None,
            "given_steps": list(same_steps(best.witness, run.plan).values()) if best else (),
            "lower_bound": best.lower_bound if best else None,
            "proved": proved,
            "pinned": best.pinned if best else (),
        }
    return with_ids(data, run.task.step_ids(run.plan))


def _own_order_lines(result: _Timing) -> Iterator[str]:
    run, schedule, known = result.run, result.schedule, result.run.task.problem.known
    if schedule is None:
        yield from _faults(run)
        told = {fault.message for fault in run.faults}
        hint = () if faults_of(run, *UNUSABLE_STEP) else (ANY_ORDER_HINT,)
        yield "\n  ".join([*(sentence for sentence in result.because if sentence not in told), *hint])
        return
    shortest = f"can end at {moment(schedule.shortest)} at the earliest.\n"
    if known.now or known.took or known.not_before:
        started = (schedule.window(number).id for number in sorted(schedule.encoding.options.started))
        yield f"It is now {moment(known.now)}. Started: {listed(started, 12) or 'no step'}."
        yield f"In its own order the plan {shortest}"
        yield from _window_lines(schedule)
    elif not run.valid:
        yield from _faults(run)
        yield f"Only its times are wrong. This schedule mends them:\n\n{schedule.earliest}"
    elif not run.plan.steps:
        yield "The plan has no steps."
    else:
        yield f"The plan ends at {moment(end_of_all_work(run.task, run.plan))}. In its own order it {shortest}"
        yield from _window_lines(schedule)
    if schedule.pin_notes:
        yield from ("", *schedule.pin_notes)


def _best_order_lines(result: _Timing) -> Iterator[str]:
    run, schedule, because, best = result.run, result.schedule, result.because, result.best
    yield from _faults(run)
    if not schedule or not best:
        yield "\n  ".join(because)
    elif not run.plan.steps:
        yield "The plan has no steps."
    else:
        given = f"The plan ends at {moment(end_of_all_work(run.task, run.plan))}. " if run.valid else ""
        yield f"{given}Its steps can end at {moment(best.shortest)}, in this order:\n\n{best.witness}"
        yield from (*because, "")
        yield from _window_lines(schedule)


def _faults(run: Run) -> Iterator[str]:
    if not run.valid:
        yield "The plan is invalid."
        yield from (f"  {fault.question:9}{fault.message}" for fault in run.faults)


# The windows of a schedule as text: a table, the critical path and a chart.


def _window_lines(schedule: Schedule) -> Iterator[str]:
    trace = schedule.encoding.trace
    title = trace.task.problem.step_ids.title
    yield from _table(schedule.windows, title)
    yield from _gaps(schedule)
    yield from _due_lines(schedule)
    yield f"\nCritical path: {', '.join(trace.ids[number - 1] for number in schedule.critical_path) or 'none'}\n"
    yield from _chart(schedule, title)


def _table(windows: Sequence[Window], title: Callable[[Call], str]) -> list[str]:
    rows = [["step", "action", "start", "can start", "can end", "can last", "slack"]]
    for w in windows:
        starts, ends = _range(w.earliest_start, w.latest_start), _range(w.earliest_end, w.latest_end)
        lengths = _lengths(w.min_duration, w.max_duration)
        rows.append([w.id, title(w.action), moment(w.start), starts, ends, lengths, approximately(w.slack)])
    return aligned(rows, "><")


def _chart(schedule: Schedule, title: Callable[[Call], str]) -> Iterator[str]:
    """A text chart of the earliest schedule, with each step's slack drawn after the step."""
    span = schedule.shortest or Fraction(1)

    def column(time: Fraction) -> int:
        return round(min(time, span) / span * _CHART_WIDTH)  # A late start may shorten a flexible step.

    first = moment(Fraction(0))
    yield f"      {first}{moment(schedule.shortest):>{_CHART_WIDTH - len(first)}}"
    for w in schedule.windows:
        left = min(column(w.earliest_start), _CHART_WIDTH - 1)
        bar = (" " * left).ljust(max(column(w.earliest_end), left + 1), "=" if w.slack else "#")
        bar = bar.ljust(column(w.earliest_end + w.slack), ".")
        yield f"{w.id:>4} |{bar:{_CHART_WIDTH}}| {title(w.action)}"
    yield "      at the earliest: # a critical step, = another step, . its slack"


def _gaps(schedule: Schedule) -> Iterator[str]:
    """A line for each step that cannot start at every time of its window."""
    lines = []
    for window in schedule.windows:
        gaps = schedule.gaps(window.step, most=_MOST_GAPS + 1)
        texts = [
            f"between {latest_moment(window.earliest_start, low)} and {moment(high)}" for low, high in gaps
        ]
        if len(texts) > _MOST_GAPS:
            texts[_MOST_GAPS - 1 :] = ["in later gaps, which --json has"]
        if texts:
            lines.append(f"Step {window.id} cannot start {', or '.join(texts)}.")
    yield from ["", *lines] if lines else []


def _due_lines(schedule: Schedule) -> Iterator[str]:
    """A window shows what is possible. Where a due time has a price, the end of a window may cost more."""
    if lines := list(due_lines(schedule.encoding.trace.run)):
        yield from ("", *lines)
    for number, time in schedule.free_until.items():
        window = schedule.window(number)
        yield f"Step {window.id} costs more if it starts after {latest_moment(window.earliest_start, time)}."


def _range(low: Fraction, high: Fraction | None) -> str:
    return f"{moment(low)} or more" if high is None else window_text(low, high)


def _lengths(low: Fraction, high: Fraction | None) -> str:
    if high is None:
        return f"{approximately(low)} or more"
    return " to ".join(dict.fromkeys(map(approximately, (low, high))))
