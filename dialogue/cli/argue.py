"""`planmoot argue`: agents argue until they agree on a plan."""

from typing import TYPE_CHECKING, Any

import click

from dialogue.cli.console import Terminal, human_option
from dialogue.cli.news import read_deadline, windows_option
from dialogue.cli.options import json_option, planner_options, starter_option, verbose_option
from dialogue.cli.outcomes import check_out_folder, dialogue_time_limit, finish_dialogue
from dialogue.support.clock import showing
from planning.limits import TimeLimit, paused
from planning.words import printable

if TYPE_CHECKING:
    from dialogue.scenario.model import Scenario


@click.command("argue")
@click.argument("scenario_file", metavar="[SCENARIO]", required=False)
@click.option("--domain", metavar="FILE", help="Argue from PDDL files alone, in this domain.")
@click.option(
    "--problem", "problems", multiple=True, metavar="NAME=FILE", help="An agent and its problem. Repeat it."
)
@starter_option
@click.option("--strategy", metavar="NAME", help="How all agents choose questions.  [default: decisive]")
@click.option(
    "--memory", metavar="FILE", help="What --strategy learned knows of its partners. It is updated."
)
@click.option(
    "--rules",
    metavar="NAME",
    help="fair, handover, classic, or a plug-in's.  [default: handover with [shared], else fair]",
)
@click.option("--out", metavar="DIR", help="Write the record, and each agent's final model and plan.")
@windows_option
@human_option
@planner_options
@verbose_option
@json_option
def command(
    scenario_file: str | None,
    domain: str | None,
    problems: tuple[str, ...],
    strategy: str | None,
    memory: str | None,
    rules: str | None,
    out: str | None,
    human: str | None,
    deadline: str | None,
    limit: TimeLimit,
    verbose: bool,
    **options: Any,
) -> None:
    """Let agents argue until they agree on a plan.

    Give a scenario file, or a domain and a problem for each agent.
    """
    from dialogue.games.plan.learning.memory import read_memory, write_memory
    from dialogue.referee.game import argued_game, play

    scenario = _read_scenario(scenario_file, domain, problems)
    rules = rules or scenario.rules
    _check_memory(scenario, strategy, rules, memory)
    learned = read_memory(memory) if memory else None
    is_discreet = argued_game(rules).discreet
    check_out_folder(out, scenario.agents, with_parts=is_discreet)
    if not is_discreet:
        _warn_of_failing_plans(scenario)
        _warn_of_separate_models(scenario, rules)
    with showing(scenario.clock):
        options["deadline"] = read_deadline(deadline)
    humans = {human: Terminal()} if human else None
    seconds = dialogue_time_limit(limit, out, scenario.agents)
    outcome = play(
        scenario, rules, strategy=strategy, time_limit=seconds, humans=humans, memory=learned, **options
    )
    try:
        finish_dialogue(outcome, out, limit, verbose)
    finally:  # The result is printed first, so that it is not lost if the memory cannot be written.
        if memory and learned:
            with paused():
                write_memory(memory, learned)


def _read_scenario(path: str | None, domain: str | None, problems: tuple[str, ...]) -> "Scenario":
    from dialogue.scenario.reader import read_scenario, scenario_of
    from planning.pddl.reader import read_task

    if path and not domain and not problems:
        return read_scenario(path)
    if path or not domain:
        raise click.UsageError(
            "Give either SCENARIO, or --domain FILE with a --problem NAME=FILE for each agent."
        )
    tasks = {}
    for item in problems:
        name, _, file = item.partition("=")
        if not file or name in tasks:
            raise click.UsageError(f"--problem takes NAME=FILE, with another name each time, not {item}.")
        tasks[name] = read_task(domain, file)
    return scenario_of(tasks)


def _check_memory(scenario: "Scenario", strategy: str | None, rules: str, memory: str | None) -> None:
    from dialogue.games.plan.agents.strategies import LEARNED

    learning = any((strategy or party.strategy) == LEARNED for party in scenario.parties.values())
    if memory and (not learning or rules in ("classic", "handover")):
        raise click.UsageError("--memory is for --strategy learned, under the fair rules.")
    if learning and not memory:
        click.echo(
            "With no --memory FILE, learned knows nothing of its partners and acts as decisive.", err=True
        )


def _warn_of_failing_plans(scenario: "Scenario") -> None:
    from dialogue.games.plan.agents.disputes import workable
    from planning.simulation.simulator import check

    for party in scenario.parties.values():
        for plan in party.plans:
            if not workable(party.task, plan):
                fault = check(party.task, plan).faults[0]
                warning = f"{party.name}'s plan {plan.name} fails in its own model. {fault.message}"
                click.echo(printable(warning), err=True)


def _warn_of_separate_models(scenario: "Scenario", rules: str) -> None:
    from dialogue.scenario.stand_ins import stand_ins

    if scenario.shared:
        click.echo(
            f"The {rules} rules ignore [shared]. Agents will say their private actions and facts.", err=True
        )
    for warning in stand_ins(scenario):
        click.echo(printable(warning), err=True)
