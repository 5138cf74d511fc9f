"""`planmoot negotiate`: self-interested agents trade and argue."""

from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, NoReturn

import click

from dialogue.cli.options import finish, json_option, planner_options

if TYPE_CHECKING:
    from dialogue.negotiation.deals.outcome import Deal
    from dialogue.negotiation.outcome import NegotiationOutcome


@click.command("negotiate")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--starter", metavar="AGENT", help="Who opens.  [default: the first agent]")
@click.option("--plain", is_flag=True, help="Only trade proposals: give no reasons for a refusal.")
@click.option("--claim", metavar="FORMULA", help="Hold no dialogue: give this claim's status for each agent.")
@click.option(
    "--out", metavar="DIR", help="Write the record, and for a scenario each agent's model and plan."
)
@planner_options
@json_option
def command(
    file: Path,
    starter: str | None,
    plain: bool,
    claim: str | None,
    out: str | None,
    time_limit: float,
    seed: int,
    engines: tuple[str, ...],
    as_json: bool,
) -> None:
    """Let two self-interested agents trade and argue.

    FILE gives each agent's stratified beliefs, resources and intentions. Or it is a scenario, as for argue, whose
    agents then bargain over steps and keep their goals to themselves.
    """
    from dialogue.negotiation.outcome import negotiate
    from dialogue.negotiation.reader import is_scenario, read_negotiation
    from dialogue.results import write_outcome

    if is_scenario(file):
        from dialogue.negotiation.deals.outcome import bargain
        from dialogue.scenario.reader import read_scenario

        if claim is not None:
            raise click.UsageError(
                "--claim is for a file of formulas, and this is a scenario of PDDL models."
            )
        deal = bargain(
            read_scenario(file),
            starter=starter,
            plain=plain,
            time_limit=time_limit,
            seed=seed,
            engines=engines,
        )
        if out:
            write_outcome(deal, out)
        _conclude(deal, as_json, out_of_time=deal.out_of_time)
    if claim is not None:
        _judge(file, claim, time_limit, as_json)
    outcome = negotiate(read_negotiation(file), starter=starter, plain=plain, time_limit=time_limit)
    if out:
        write_outcome(outcome, out)
    _conclude(outcome, as_json)


def _conclude(outcome: "NegotiationOutcome | Deal", as_json: bool, *, out_of_time: bool = False) -> NoReturn:
    from dialogue.protocol.transcript import printable, transcript

    def text() -> str:
        return "\n".join([transcript(outcome.record), *map(printable, outcome.summary().split("\n"))])

    finish(as_json, outcome.as_json, text, 0 if outcome.agreed else 3 if out_of_time else 1)


def _judge(file: Path, text: str, time_limit: float, as_json: bool) -> NoReturn:
    from dialogue.negotiation.attitudes import Reasoner
    from dialogue.negotiation.formulas import parse_formula
    from dialogue.negotiation.reader import read_negotiation
    from dialogue.protocol.transcript import printable

    claim, deadline = parse_formula(text), monotonic() + time_limit
    results, lines = {}, []
    for name, agent in read_negotiation(file).agents.items():
        base = Reasoner(agent, holds=agent.holds, deadline=deadline).base
        status, argument = base.status(claim), base.best(claim)
        objections = list(map(str, base.objections(argument))) if argument else []
        support = sorted(map(str, argument.support)) if argument else None
        results[name] = {"status": status, "support": support, "level": argument and argument.level}
        lines += [f"{name}: {status}: {argument or claim}", *(f"  undercut by {o}" for o in objections)]
    finish(
        as_json, lambda: {"claim": str(claim), "agents": results}, lambda: "\n".join(map(printable, lines))
    )
