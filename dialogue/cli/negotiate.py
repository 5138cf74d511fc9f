"""`planmoot negotiate`: self-interested agents trade and argue."""

from pathlib import Path
from typing import Any, NoReturn

import click

from dialogue.cli.options import finish, json_option, planner_options, starter_option
from dialogue.cli.outcomes import check_out_folder, dialogue_time_limit, finish_dialogue
from planning.limits import TimeLimit
from planning.words import printable


@click.command("negotiate")
@click.argument("file", type=click.Path(path_type=Path))
@starter_option
@click.option("--plain", is_flag=True, help="Only trade proposals: give no reasons for a refusal.")
@click.option("--claim", metavar="FORMULA", help="Hold no dialogue: give this claim's status for each agent.")
@click.option(
    "--out", metavar="DIR", help="Write the record, and for a scenario each agent's model and plan."
)
@planner_options
@json_option
def command(file: Path, claim: str | None, out: str | None, limit: TimeLimit, **options: Any) -> None:
    """Let two self-interested agents trade and argue.

    FILE gives each agent's stratified beliefs, resources and intentions. Or it is a scenario, as for argue, whose
    agents then bargain over steps and keep their goals to themselves.
    """
    from dialogue.games.negotiation.game import negotiate
    from dialogue.scenario.negotiation import is_scenario, read_negotiation

    if is_scenario(file):
        from dialogue.games.negotiation.deals.game import bargain
        from dialogue.scenario.reader import read_scenario

        if claim is not None:
            raise click.UsageError(
                "--claim is for a file of formulas, and this is a scenario of PDDL models."
            )
        scenario = read_scenario(file)
        check_out_folder(out, scenario.agents)
        seconds = dialogue_time_limit(limit, out, scenario.agents)
        deal = bargain(scenario, time_limit=seconds, **options)
        finish_dialogue(deal, out, limit)
    if claim is not None:
        _print_claim_status(file, claim, limit)
    negotiation = read_negotiation(file)
    check_out_folder(out, [])
    seconds = dialogue_time_limit(limit, out, [])
    outcome = negotiate(negotiation, starter=options["starter"], plain=options["plain"], time_limit=seconds)
    finish_dialogue(outcome, out, limit)


def _print_claim_status(file: Path, text: str, limit: TimeLimit) -> NoReturn:
    from dialogue.argumentation.formulas import parse_formula
    from dialogue.games.negotiation.assessment import assess_claim
    from dialogue.scenario.negotiation import read_negotiation

    claim, results, lines = parse_formula(text), {}, []
    assessments = assess_claim(read_negotiation(file), text, time_limit=limit.left)
    for name, (status, argument, objections) in assessments.items():
        support = sorted(map(str, argument.support)) if argument else None
        results[name] = {"status": status, "support": support, "level": argument and argument.level}
        lines += [f"{name}: {status}: {argument or claim}", *(f"  undercut by {o}" for o in objections)]
    finish(lambda: {"claim": str(claim), "agents": results}, lambda: "\n".join(map(printable, lines)))
