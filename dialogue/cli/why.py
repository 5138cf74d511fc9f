"""`planmoot why`: why this plan and not another."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from dialogue.cli.models import GivenModel, by_agent, models_and_plan, the_plan, under_headings
from dialogue.cli.options import EXIT_STATUS, finish, json_option, planner_options, tolerance_option
from planning.limits import TimeLimit
from planning.pddl.plans import read_plan

if TYPE_CHECKING:
    from planning.contrast import Contrast


@click.command("why")
@planner_options
@models_and_plan()
@click.option(
    "--require", multiple=True, metavar="PATTERN", help='A step to have, as "(drive ?t depot ?to)".'
)
@click.option("--forbid", multiple=True, metavar="PATTERN", help="Steps to do without.")
@click.option("--instead", metavar="PLAN", help="Your own alternative. Its times need not be right.")
@click.option(
    "--before",
    nargs=2,
    multiple=True,
    metavar="PATTERN PATTERN",
    help="Steps of the first end before those of the second start.",
)
@tolerance_option
@json_option
def command(
    models: Sequence[GivenModel], rest: Sequence[str], instead: str | None, limit: TimeLimit, **options: Any
) -> None:
    """Compare a plan with the best one that has a step, lacks a step, or has steps in a given order.

    --require, --forbid and --before may be repeated and combined. The status is 0 if there is such a plan,
    1 if there can be none, and 3 if none was found.
    """
    from planning.contrast import why

    plan, result = the_plan(models, rest, "Another goes after --instead."), models[0].result
    if result and result.is_private and not result.agent:
        raise click.UsageError(
            "The steps behind these handovers are private. Ask for one party, with --agent NAME."
        )
    if instead is not None and (options["require"] or options["forbid"]):
        raise click.UsageError("Give --require or --forbid, or else --instead.")
    if instead is None and not (options["require"] or options["forbid"] or options["before"]):
        raise click.UsageError("Give --require or --forbid, or else --instead, or an order with --before.")
    other = None if instead is None else read_plan(instead)
    results = []
    for done, model in enumerate(models):
        share = limit.left / (len(models) - done)
        results.append(
            why(model.task, plan, instead=other, values=model.prefers, time_limit=share, **options)
        )
        model.confirm(results[-1].plan)
    worst = min(results, key=lambda result: ("impossible", "not-found", "found").index(result.outcome))
    finish(
        lambda: by_agent(models, [result.as_json() for result in results]) | worst.as_json(),
        lambda: under_headings(models, map(_lines, results)),
        status=EXIT_STATUS[worst.outcome],
    )


def _lines(result: "Contrast") -> Iterator[str]:
    verdict, *reasons = result.because
    yield verdict
    if result.plan is None:
        yield from (f"  {reason}" for reason in reasons)
        return
    yield f"\n{result.plan}"
    yield from (f"  adds   {call}" for call in result.added)
    yield from (f"  drops  {call}" for call in result.dropped)
    yield "" if result.added or result.dropped else "It has the same steps as the given plan."
    yield from reasons
