"""`planmoot join`: one agent takes part in a dialogue on a server."""

from typing import Any

import click

from dialogue.cli.console import Terminal, human_option
from dialogue.cli.news import GivenNews, news_options, read_deadline, windows_option
from dialogue.cli.options import Seconds, json_option, planner_options, verbose_option
from dialogue.cli.outcomes import check_out_folder, dialogue_time_limit, finish_dialogue
from dialogue.cli.reconvene import running_scenario
from dialogue.cli.serve import read_for_agent
from dialogue.support.clock import showing
from planning.limits import TimeLimit


@click.command("join")
@click.argument("url")
@click.argument("scenario_file", metavar="SCENARIO")
@click.option("--agent", metavar="NAME", help="Who you are. Only this agent's files are opened.")
@click.option(
    "--token-file", required=True, metavar="FILE", help="The token that serve wrote for this agent."
)
@human_option
@click.option("--strategy", metavar="NAME", help="How the agent chooses questions.  [default: decisive]")
@click.option("--ca", metavar="FILE", help="Trust this certificate, such as the server's own.")
@click.option(
    "--patience",
    type=Seconds(0),
    default=120,
    show_default=True,
    metavar="SECONDS",
    help="How long to keep trying a server that does not answer.",
)
@click.option(
    "--out", metavar="DIR", help="Write the record, its report, and this agent's final model and plan."
)
@windows_option
@news_options(events=True)
@planner_options
@verbose_option
@json_option
def command(
    url: str,
    scenario_file: str,
    agent: str | None,
    token_file: str,
    human: str | None,
    deadline: str | None,
    out: str | None,
    news: GivenNews,
    limit: TimeLimit,
    verbose: bool,
    **options: Any,
) -> None:
    """Take part in a dialogue that `planmoot serve` referees.

    The same command resumes after an interruption. Time spent waiting does not count toward --time-limit.
    With --now the agents reconvene, and SCENARIO is the folder that this agent's --out wrote.
    """
    from tqdm import tqdm

    from dialogue.scenario.model import Scenario
    from dialogue.server.joining import join
    from dialogue.server.tokens import read_token

    name = agent or human
    if name is None or human not in (None, name):
        raise click.UsageError("Name one agent, with --agent or --human.")
    if news and news.now is None:
        raise click.UsageError("News about a running plan needs --now.")
    scenario = (
        running_scenario(scenario_file, name, news, alone=True)
        if news
        else read_for_agent(scenario_file, name)
    )
    token = read_token(token_file)
    if isinstance(scenario, Scenario):  # A negotiation has no models to write.
        check_out_folder(out, [name], with_parts=bool(scenario.shared))
        with showing(scenario.clock):
            options["deadline"] = read_deadline(deadline)
    else:
        check_out_folder(out, [])
    with tqdm(bar_format="{n} moves so far", disable=True if human else None, leave=False) as bar:
        outcome = join(
            url,
            scenario,
            name,
            token,
            time_limit=dialogue_time_limit(limit, out, [name]),
            console=Terminal() if human else None,
            heard=lambda move: bar.update(),
            **options,
        )
    finish_dialogue(outcome, out, limit, verbose)
