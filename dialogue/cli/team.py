"""`planmoot team`: a led team forms a social plan."""

import click

from dialogue.cli.options import json_option, planner_options
from dialogue.cli.outcomes import check_out, conclude, time_to_talk
from planning.limits import TimeLimit


@click.command("team")
@click.argument("scenario_file", metavar="SCENARIO")
@click.option("--out", metavar="DIR", help="Write the record, its report, and each member's model and plan.")
@planner_options
@json_option
def command(
    scenario_file: str, out: str | None, limit: TimeLimit, seed: int, engines: tuple[str, ...], as_json: bool
) -> None:
    """Let a led team vote its way to a social plan.

    The scenario's [team] table names the leader and the voting rule, and any member that leaves or step that fails.
    """
    from dialogue.referee.game import play
    from dialogue.scenario.reader import read_scenario

    scenario = read_scenario(scenario_file)
    check_out(out, scenario.agents)
    outcome = play(
        scenario, "team", time_limit=time_to_talk(limit, out, scenario.agents), seed=seed, engines=engines
    )
    conclude(outcome, out, limit, as_json)
