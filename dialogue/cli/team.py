"""`planmoot team`: a team with a leader forms a social plan."""

from typing import Any

import click

from dialogue.cli.options import json_option, planner_options
from dialogue.cli.outcomes import check_out_folder, dialogue_time_limit, finish_dialogue
from planning.limits import TimeLimit


@click.command("team")
@click.argument("scenario_file", metavar="SCENARIO")
@click.option("--out", metavar="DIR", help="Write the record, its report, and each member's model and plan.")
@planner_options
@json_option
def command(scenario_file: str, out: str | None, limit: TimeLimit, as_json: bool, **options: Any) -> None:
    """Let a led team vote its way to a social plan.

    The scenario's [team] table names the leader and the voting rule, and any member that leaves or step that fails.
    """
    from dialogue.referee.game import play
    from dialogue.scenario.reader import read_scenario

    scenario = read_scenario(scenario_file)
    check_out_folder(out, scenario.agents)
    outcome = play(scenario, "team", time_limit=dialogue_time_limit(limit, out, scenario.agents), **options)
    finish_dialogue(outcome, out, limit, as_json)
