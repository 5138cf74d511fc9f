"""`planmoot perturb`: plant disagreements that matter, as a scenario."""

from pathlib import Path

import click

from dialogue.cli.options import finish, json_option, planner_options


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
    time_limit: float,
    seed: int,
    engines: tuple[str, ...],
    as_json: bool,
) -> None:
    """Make a scenario of agents that are each wrong about a true model.

    Every error is in something that a known plan rests on. That plan is written as DIR/known.plan.
    """
    from dialogue.perturbation import perturb, write_scenario
    from planning import OutOfTime, plan_library, read_plan, read_task
    from planning.files import write_text

    task = read_task(domain, problem)
    if plan_file:
        plan = read_plan(plan_file)
    elif library := plan_library(task, 1, time_limit=time_limit, seed=seed, engines=engines):
        plan = library[0]
    elif library.stopped == "time-limit":
        raise OutOfTime("No plan was found in time. Give one with --plan.")
    else:
        why = library.unsolvable or "No plan was found. Give one with --plan."
        finish(as_json, lambda: {"scenario": None, "planted": []}, lambda: why, 1)
    scenario = perturb(task, plan, agents, seed, errors)
    main = write_scenario(scenario, out)
    write_text(Path(out, "known.plan"), str(plan))
    planted = [
        {"agent": party.name, "about": str(entry.about)}
        for party in scenario.parties.values()
        for entry in party.beliefs
    ]
    lines = [*(f"{error['agent']} is wrong about {error['about']}." for error in planted), f"Wrote {main}."]
    finish(as_json, lambda: {"scenario": str(main), "planted": planted}, lambda: "\n".join(lines))
