"""`planmoot plans`: a library of different plans."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from dialogue.cli.models import GivenModel, models_and_plan
from dialogue.cli.options import (
    EXIT_STATUS,
    chart_option,
    check_chart,
    finish,
    json_option,
    planner_options,
    time,
)
from dialogue.display.costs import due_text
from planning import Task, check
from planning.limits import TimeLimit
from planning.model.norm import Deadline, Value, has_price
from planning.model.numbers import approximately, decimal
from planning.simulation.run import Run
from planning.simulation.valuation import (
    STATUS_WORDS,
    counts_steps,
    is_makespan,
    measure,
    measures_time,
    threshold_status,
)
from planning.words import counted

if TYPE_CHECKING:
    from tqdm import tqdm

    from planning.library import Library
    from planning.library.library import Headway


@click.command("plans")
@click.option(
    "-k", type=click.IntRange(1, 1000), default=5, show_default=True, help="How many plans to look for."
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write the plans and an index here.",
)
@click.option("--no-cache", is_flag=True, help="Search even if this library is known, and do not keep it.")
@click.option("--deadline", type=time, help="The time by which every plan must end.")
@chart_option
@planner_options
@models_and_plan(required=False, allowed=False)
@json_option
def command(
    models: list[GivenModel],
    rest: tuple[str, ...],
    k: int,
    deadline: Fraction | None,
    out: Path | None,
    no_cache: bool,
    chart: str | None,
    limit: TimeLimit,
    seed: int,
    engines: tuple[str, ...],
) -> None:
    """Find several different plans, best first.

    They are ranked by the agent's values, or else by the problem's metric, or else by time. Ctrl-C and the time limit
    keep what was found. A given --time-limit is used while a better plan may exist. With -k 1 and no --time-limit, the
    search ends a moment after its first plan, unless a due time has a price.
    """
    from tqdm import tqdm

    from planning.library import Budget, Interrupted, Planner, write_library
    from planning.library.budget import QUICK, thorough
    from planning.library.storage import check_library_folder

    if len(models) > 1:
        raise click.UsageError(
            f"Give --agent, to say whose library: {', '.join(str(m.agent) for m in models)}."
        )
    task, values = models[0].task, models[0].prefers
    if deadline is not None:
        task = task.with_norms(Deadline("deadline", deadline))
    source = click.get_current_context().get_parameter_source("time_limit")
    has_limit = source is not click.core.ParameterSource.DEFAULT
    quick = k == 1 and not has_limit and not any(map(has_price, task.norms))
    if out:
        check_library_folder(out, k)
    check_chart(chart)
    budget = Budget(limit.left, k, QUICK if quick else thorough(limit.left, uses_limit=has_limit))
    bar_format = "Planning {bar:20} {n} of {total} plans{postfix}, {elapsed}"
    stop_reason = "the time limit passed"
    with (
        Planner(engines, seed, not no_cache) as planner,
        tqdm(total=k, bar_format=bar_format, disable=None, leave=False, miniters=0) as bar,
    ):
        try:
            library = planner.solve(task, budget, values=values, progress=partial(_show, bar))
        except Interrupted as interruption:
            if not interruption.library:
                raise
            library, stop_reason = interruption.library, "the search was interrupted"
    if out and library:
        write_library(library, out)
    if chart and library:
        from dialogue.report.render import write_chart
        from planning.timing import schedule

        write_chart({f"Plan {n}": schedule(task, plan) for n, plan in enumerate(library, 1)}, chart)
    status = EXIT_STATUS[library.status]
    finish(library.as_json, lambda: _text(task, values, library, k, stop_reason, out, quick), status)


def _show(bar: tqdm[NoReturn], headway: Headway) -> None:
    figures = {"best": headway.best, "bound": headway.bound}
    words = (f"{name} {approximately(amount)}" for name, amount in figures.items() if amount is not None)
    bar.set_postfix_str(", ".join(words), refresh=False)
    bar.update(headway.plans - bar.n)


def _text(
    task: Task,
    values: Sequence[Value],
    library: Library,
    k: int,
    stop_reason: str,
    out: Path | None,
    quick: bool,
) -> str:
    if library.unsolvable:
        return f"There is no plan. {library.unsolvable}"
    why = stop_reason if library.cut_short else "the engines had nothing more to try"
    if not library:
        return f"No plan was found before {why}. That does not prove that there is none."
    blocks = []
    for number, (plan, engine) in enumerate(zip(library, library.engines, strict=True), 1):
        facts = [counted(len(plan.steps), "step"), f"ends at {decimal(plan.makespan)}"]
        facts += _results(run := check(task, plan), values)
        finder = f", found by {engine}" if plan.steps else ": the goal holds already"
        late = (due_text(due, time) for due, time in run.first_held.items() if due.charge(time))
        blocks.append("\n; ".join([f"; Plan {number}: {', '.join(facts)}{finder}", *late]) + f"\n{plan}")
    shortfall = f" of the {k} asked for before {why}" if len(library) < k else ""
    notes = list(_quality(task, library, values[0]))
    if quick and not library.optimal:
        notes.append("To search for a better plan, give --time-limit.")
    elif library.cut_short and not shortfall and not library.optimal:
        notes.append(f"The search had not ended when {stop_reason}, so more time may give better plans.")
    notes.append(
        f"Found {counted(len(library), 'plan')}{shortfall}." + (f" The library is in {out}." if out else "")
    )
    return "\n".join([*blocks, *(f"; {note}" for note in notes)])


def _results(run: Run, values: Sequence[Value]) -> Iterator[str]:
    """How the plan does on each value, apart from its makespan."""
    for value in values:
        amount = None if is_makespan(run.task, value) else measure(run, value)
        status = threshold_status(run, value)
        words = [] if amount is None else [decimal(amount)]
        if status:
            words.append(STATUS_WORDS[status])
        if words:
            yield " ".join([value.name, *words])


def _quality(task: Task, library: Library, value: Value) -> Iterator[str]:
    """A sentence on how far the best plan can be from the optimum, if anything is known."""
    on_time, bound = is_makespan(task, value), library.lower_bound
    if library.proved_by:
        yield f"The best plan is optimal for {value.name}. That is proved by the engine {library.proved_by}."
    elif bound is not None:
        limit = f"ends before {decimal(bound)}" if on_time else f"has {value.name} below {decimal(bound)}"
        gaps = (
            ", apart from its gaps of epsilon"
            if measures_time(value) and not counts_steps(task, value)
            else ""
        )
        yield f"The best plan is optimal{gaps}: no plan {limit}." if library.optimal else f"No plan {limit}."
