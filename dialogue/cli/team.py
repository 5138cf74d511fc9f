"""`planmoot team`: a team with a leader forms a social plan."""

from typing import Any

import click

from dialogue.cli.options import json_option, planner_options
from dialogue.cli.outcomes import hold_dialogue


@click.command("team")
@click.argument("scenario_file", metavar="SCENARIO")
@click.option("--out", metavar="DIR", help="Write the record, its report, and each member's model and plan.")
@planner_options
@json_option
def command(scenario_file: str, **options: Any) -> None:
    """Let a led team vote its way to a social plan.

    The scenario's [team] table names the leader and the voting rule, and any member that leaves or step that fails.
    """
    from dialogue.scenario.reader import read_scenario

    hold_dialogue(read_scenario(scenario_file), "team", **options)
