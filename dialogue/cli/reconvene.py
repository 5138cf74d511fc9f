"""`planmoot reconvene`: the agents of a result meet again over their running plan."""

from typing import TYPE_CHECKING, Any

import click

from dialogue.cli.news import GivenNews, news_options
from dialogue.cli.options import json_option, planner_options, starter_option, verbose_option
from dialogue.cli.outcomes import hold_dialogue
from dialogue.support.clock import showing

if TYPE_CHECKING:
    from dialogue.scenario.model import Scenario


@click.command("reconvene")
@click.argument("folder", metavar="RESULT")
@news_options(events=True, required=True)
@click.option(
    "--agent", metavar="NAME", help="Whose news it is. Steps are then those of its own agreed.plan."
)
@starter_option
@click.option("--out", metavar="DIR", help="Write the new result, as argue does.")
@planner_options
@verbose_option
@json_option
def command(folder: str, news: GivenNews, agent: str | None, **options: Any) -> None:
    """Let the agents agree again on a plan that is running. What has started stays, and as little as can be changes.

    RESULT is a folder that --out wrote. Across machines, give it to `planmoot join` with --now.
    """
    scenario = running_scenario(folder, agent, news, alone=False)
    hold_dialogue(scenario, scenario.rules, **options)


def running_scenario(folder: str, agent: str | None, news: GivenNews, alone: bool) -> "Scenario":
    from dialogue.results.result import read_result

    result = read_result(folder, agent)
    with showing(result.record.context.clock):
        return result.reconvening(**news.arguments(result.task, result.plan), alone=alone)
