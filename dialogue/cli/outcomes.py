"""What every command that holds a dialogue does with the outcome: write it, print it and exit."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from dialogue.cli.options import print_and_exit, result_text
from dialogue.support.clock import showing
from planning.errors import OutOfTime
from planning.limits import COMMAND, REPORT, TimeLimit
from planning.words import printable

if TYPE_CHECKING:
    from dialogue.referee.outcome import GameOutcome
    from dialogue.scenario.model import Scenario

_WRITING_SECONDS_PER_AGENT = 0.001


def hold_dialogue(
    scenario: "Scenario", rules: str, out: str | None, limit: TimeLimit, verbose: bool = False, **options: Any
) -> NoReturn:
    """Check `--out`, let all the agents talk under these rules, and finish the command. `play` gets the `options`."""
    from dialogue.referee.game import game_of, play

    check_out_folder(out, scenario.agents, with_parts=game_of(rules).discreet)
    seconds = dialogue_time_limit(limit, out, scenario.agents)
    finish_dialogue(play(scenario, rules, time_limit=seconds, **options), out, limit, verbose)


def check_out_folder(folder: str | None, agents: Iterable[str], with_parts: bool = False) -> None:
    """Raise `InputError` if these agents' results may not be written to `--out`. Commands call this before any work."""
    if folder:
        from dialogue.report.results import check_outcome_folder

        check_outcome_folder(folder, agents, with_parts)


def dialogue_time_limit(limit: TimeLimit, folder: str | None, agents: Sequence[str]) -> float:
    """The seconds left, less the time needed to write each agent's files. At most half is set aside for writing.

    The dialogue keeps to that time by itself. From here on the command's limit must not interrupt, since it could
    throw away a plan that all have accepted.
    """
    limit.hand_over()
    writing = _WRITING_SECONDS_PER_AGENT * len(agents) if folder else 0
    return max(limit.left - writing, limit.left / 2)


def finish_dialogue(
    outcome: "GameOutcome", folder: str | None, limit: TimeLimit, verbose: bool = False
) -> NoReturn:
    """Write and print the outcome, and exit with its status. An agreement is given whole, however late that is.

    The report is written last, and is left out if time runs out, because it can be made later from the record.
    """
    outcome = replace(outcome, folder=folder)
    status = 0 if outcome.agreed else 3 if outcome.undecided else 1
    report_limit = limit.with_grace(REPORT)  # Made now, so that the time spent on writing counts toward it.
    with (
        nullcontext() if outcome.agreed else limit.with_grace(COMMAND),
        showing(outcome.record.context.clock),
    ):
        if folder:
            from dialogue.report.results import write_record_and_models

            write_record_and_models(outcome, folder)
        result = result_text(lambda: _outcome_json(outcome), lambda: _outcome_text(outcome, verbose))
    if folder:
        _write_report(outcome, folder, report_limit)
    print_and_exit(result, status)


def _outcome_json(outcome: "GameOutcome") -> dict[str, Any]:
    """The JSON of the record, and what may be told to the user who runs the agents but not to all."""
    return outcome.as_json() | ({"own_slack": outcome.own_slack} if outcome.own_slack else {})


def _write_report(outcome: "GameOutcome", folder: str, limit: TimeLimit) -> None:
    from dialogue.report.results import write_folder_report
    from dialogue.results.files import RECORD

    try:
        write_folder_report(outcome, folder, limit)
    except OutOfTime:
        advice = f"`planmoot report` makes it from {Path(folder, RECORD)}."
        click.echo(printable(f"No time was left for the report. {advice}"), err=True)


def _outcome_text(outcome: "GameOutcome", verbose: bool) -> str:
    """The game's own transcript, or with `verbose` every move that has a text, and then the summary."""
    from dialogue.referee.game import game_of
    from dialogue.referee.transcript import transcript

    game = game_of(outcome.record.context.protocol)
    moves = (transcript if verbose else game.transcript)(outcome.record)
    return f"{moves}\n{game.summary(outcome).rstrip()}\n{outcome.record.context.clock or ''}"
