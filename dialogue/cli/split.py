"""`planmoot split`: turn a task in MA-PDDL into a scenario of agents with private models."""

import shlex

import click

from dialogue.cli.options import finish, json_option
from dialogue.scenario.reader import NOBODY, read_scenario
from dialogue.scenario.splitting import split
from planning.words import listed


@click.command("split")
@click.argument("domain")
@click.argument("problem", required=False)
@click.option("--out", required=True, metavar="DIR", help="Where to write the scenario.")
@json_option
def command(domain: str, problem: str | None, out: str) -> None:
    """Turn MA-PDDL into a scenario for the handover rules.

    Give the domain and the problem of unfactored MA-PDDL, or one folder of factored files. Each agent gets a model with
    only what is public and what is its own. DIR/pooled has the whole task in plain PDDL.
    """
    main = split(domain, problem, out=out)
    agents = read_scenario(main, only=NOBODY).agents
    text = (
        f"Wrote {main}, with the agents {listed(agents, 12)}.\nNext: planmoot argue {shlex.quote(str(main))}"
    )
    finish(lambda: {"scenario": str(main), "agents": agents}, lambda: text)
