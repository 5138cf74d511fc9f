"""`planmoot perturb`: make a scenario whose agents disagree about what a plan depends on."""

import click

from dialogue.cli.options import finish, json_option, planner_options
from planning.limits import TimeLimit


@click.command("perturb")
@click.argument("domain")
@click.argument("problem")
@click.option("--agents", type=int, default=2, show_default=True, metavar="N")
@click.option(
    "--errors", type=click.IntRange(1), default=3, show_default=True, metavar="N", help="For each agent."
)
@click.option(
    "--plan", "plan_file", metavar="FILE", help="The plan to plant them around.  [default: find one]"
)
@click.option("--out", required=True, metavar="DIR", help="Where to write the scenario.")
@planner_options
@json_option
def command(
    domain: str,
    problem: str,
    agents: int,
    errors: int,
    plan_file: str | None,
    out: str,
    limit: TimeLimit,
    seed: int,
    engines: tuple[str, ...],
) -> None:
    """Make a scenario of agents that are each wrong about a true model.

    Every error is in something that a known plan rests on. That plan is written as DIR/known.plan.
    """
    from dialogue.scenario.perturbation import check_scenario_folder, perturb, write_scenario
    from planning import OutOfTime, plan_library, read_plan, read_task

    task, given = read_task(domain, problem), read_plan(plan_file) if plan_file else None
    check_scenario_folder(out, agents)
    if given is not None:
        plan = given
    elif library := plan_library(task, 1, time_limit=limit.left, seed=seed, engines=engines, quick=True):
        plan = library[0]
    elif library.stopped == "time-limit":
        raise OutOfTime("No plan was found in time. Give one with --plan.")
    else:
        why = library.unsolvable or "No plan was found. Give one with --plan."
        finish(lambda: {"scenario": None, "planted": []}, lambda: why, 1)
    scenario = perturb(task, plan, agents, seed, errors)
    main = write_scenario(scenario, out, plan)
    planted = [
        {"agent": party.name, "about": str(entry.about)}
        for party in scenario.parties.values()
        for entry in party.beliefs
    ]
    lines = [*(f"{error['agent']} is wrong about {error['about']}." for error in planted), f"Wrote {main}."]
    finish(lambda: {"scenario": str(main), "planted": planted}, lambda: "\n".join(lines))
