"""`planmoot plans`: a library of different plans."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dialogue.cli.options import chart_option, check_chart, finish, json_option, planner_options
from planning import Task, check, read_task
from planning.limits import TimeLimit
from planning.model.norm import TIME
from planning.model.numbers import decimal
from planning.simulation.valuation import measure
from planning.words import counted

if TYPE_CHECKING:
    from planning.library import Library


@click.command("plans")
@click.argument("domain")
@click.argument("problem")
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
@chart_option
@planner_options
@json_option
def command(
    domain: str,
    problem: str,
    k: int,
    out: Path | None,
    no_cache: bool,
    chart: str | None,
    limit: TimeLimit,
    seed: int,
    engines: tuple[str, ...],
    as_json: bool,
) -> None:
    """Find several different plans, best first.

    They are ranked by the problem's metric, or else by time. Ctrl-C and the time limit keep what was found.
    """
    from tqdm import tqdm

    from planning.library import Interrupted, Planner, write_library
    from planning.library.storage import check_library_folder

    task = read_task(domain, problem)
    if out:
        check_library_folder(out, k)
    check_chart(chart)
    bar_format = "Planning {bar:20} {n} of {total} plans, {elapsed}"
    stop_reason = "the time limit passed"
    with (
        Planner(engines, seed, not no_cache) as planner,
        tqdm(total=k, bar_format=bar_format, disable=None, leave=False, miniters=0) as bar,
    ):
        try:
            library = planner.library(
                task, k, time_limit=limit.left, progress=lambda found: bar.update(found - bar.n)
            )
        except Interrupted as interruption:
            if not interruption.library:
                raise
            library, stop_reason = interruption.library, "the search was interrupted"
    if out and library:
        write_library(library, out)
    if chart and library:
        _draw(chart, task, library)
    status = 0 if library else 1 if library.unsolvable else 3
    finish(as_json, library.as_json, lambda: _text(task, library, k, stop_reason, out), status)


def _draw(path: str, task: Task, library: Library) -> None:
    from dialogue.report.render import write_chart
    from planning.timing import schedule

    write_chart({f"Plan {n}": schedule(task, plan) for n, plan in enumerate(library, 1)}, path)


def _text(task: Task, library: Library, k: int, stop_reason: str, out: Path | None) -> str:
    if library.unsolvable:
        return f"There is no plan. {library.unsolvable}"
    why = stop_reason if library.stopped == "time-limit" else "the engines had nothing more to try"
    if not library:
        return f"No plan was found before {why}. That does not prove that there is none."
    blocks = []
    for number, (plan, engine) in enumerate(zip(library, library.engines, strict=True), 1):
        facts = [counted(len(plan.steps), "step"), f"ends at {decimal(plan.makespan)}"]
        value = task.default_value
        if value != TIME and (amount := measure(check(task, plan), value)) is not None:
            facts.append(f"metric {decimal(amount)}")
        finder = f", found by {engine}" if plan.steps else ": the goal holds already"
        blocks.append(f"; Plan {number}: {', '.join(facts)}{finder}\n{plan}")
    shortfall = f" of the {k} asked for before {why}" if len(library) < k else ""
    summary = f"; Found {counted(len(library), 'plan')}{shortfall}."
    return "\n".join([*blocks, summary + (f" The library is in {out}." if out else "")])
