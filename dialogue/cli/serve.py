"""`planmoot serve`: the referee for dialogues across machines."""

import gc
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dialogue.cli.options import POSITIVE_SECONDS, starter_option
from planning.words import counted

if TYPE_CHECKING:
    from dialogue.scenario.model import Scenario
    from dialogue.scenario.negotiation import Negotiation

GC_THRESHOLD = 50_000
"""Records only grow. At Python's usual threshold, the garbage collector spends a fifth of the time scanning them."""


def read_for_agent(path: str, agent: str | None) -> "Scenario | Negotiation":
    """Read a scenario or a negotiation file. Only this agent's own files are opened, and with no agent none are."""
    from dialogue.scenario.negotiation import is_scenario, read_negotiation
    from dialogue.scenario.reader import NOBODY, read_scenario

    if is_scenario(path):
        return read_scenario(path, only=agent or NOBODY)
    return read_negotiation(path, partial=True)


@click.command("serve", context_settings={"show_default": True})
@click.option("--agents", metavar="A,B", help="Open a dialogue among these agents.")
@click.option("--scenario", metavar="FILE", help="Or among a scenario's. None of its PDDL files is opened.")
@click.option(
    "--name", default="main", metavar="NAME", help="The dialogue's name. One that exists is resumed."
)
@starter_option
@click.option("--rules", metavar="NAME", help="fair, handover, classic, team or deals.  [default: as argue]")
@click.option("--db", required=True, metavar="FILE", help="The SQLite file that keeps every record.")
@click.option("--tokens", required=True, metavar="DIR", help="Where to write AGENT.token and host.key.")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8765, metavar="N", help="0 takes any free one."
)
@click.option("--certificate", metavar="FILE", help="Serve https with this PEM certificate.")
@click.option("--key", metavar="FILE", help="The certificate's private key, if it is in another file.")
@click.option(
    "--timeout",
    type=POSITIVE_SECONDS,
    default=300,
    metavar="SECONDS",
    help="An agent that is silent for this long is taken to have left.",
)
@click.option("--max-move-size", type=click.IntRange(1), default=8_000_000, metavar="BYTES", help="Of JSON.")
@click.option(
    "--rate", type=click.IntRange(1), default=200, metavar="N", help="Requests a second for each token."
)
def command(agents: str | None, scenario: str | None, name: str, tokens: str, **options: Any) -> None:
    """Referee dialogues across machines, until Ctrl-C.

    Give each agent its token, and it takes part with `planmoot join`. The server never sees a PDDL file.
    """
    if agents is not None and scenario:
        raise click.UsageError("Give --agents or --scenario, not both.")
    if (options["starter"] or options["rules"]) and agents is None and not scenario:
        raise click.UsageError("--starter and --rules go with --agents or --scenario.")
    if options["key"] and not options["certificate"]:
        raise click.UsageError("--key goes with --certificate.")
    from dialogue.server.hosting import HOST_KEY, serve

    names = None if agents is None else [agent.strip() for agent in agents.split(",")]
    among = read_for_agent(scenario, None) if scenario else names

    def ready(url: str, moves: int) -> None:
        gc.set_threshold(GC_THRESHOLD)
        click.echo(f"Serving {url}")
        if among is None:
            click.echo(f"{Path(tokens, HOST_KEY)} opens new dialogues.")
        elif moves:
            click.echo(
                f"The dialogue {name} has {counted(moves, 'move')} already. To begin another, give --name."
            )
        else:
            click.echo(f"The dialogue {name} awaits its agents, whose tokens are in {tokens}.")
        if not options["certificate"] and options["host"] not in ("127.0.0.1", "localhost", "::1"):
            click.echo(
                "Without --certificate, the tokens and the moves cross the network in the clear.", err=True
            )

    logging.getLogger("dialogue.server").setLevel(logging.INFO)
    serve(tokens=tokens, among=among, name=name, ready=ready, **options)
