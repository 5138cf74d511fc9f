"""What every command that holds a dialogue does with the outcome: write it, print it and exit."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from dialogue.cli.options import finish, print_and_exit, result_text
from dialogue.support.clock import showing
from planning.errors import OutOfTime
from planning.limits import REPORT, TimeLimit
from planning.words import printable

if TYPE_CHECKING:
    from dialogue.referee.outcome import GameOutcome

_WRITING_SECONDS_PER_AGENT = 0.001


def check_out_folder(folder: str | None, agents: Iterable[str], with_parts: bool = False) -> None:
    """Raise `InputError` if these agents' results may not be written to `--out`. Commands call this before any work."""
    if folder:
        from dialogue.report.results import check_outcome_folder

        check_outcome_folder(folder, agents, with_parts)


def dialogue_time_limit(limit: TimeLimit, folder: str | None, agents: Sequence[str]) -> float:
    """The seconds left, less the time needed to write each agent's files. At most half is set aside for writing."""
    writing = _WRITING_SECONDS_PER_AGENT * len(agents) if folder else 0
    return max(limit.left - writing, limit.left / 2)


def finish_dialogue(
    outcome: "GameOutcome", folder: str | None, limit: TimeLimit, as_json: bool, verbose: bool = False
) -> NoReturn:
    """Write and print the outcome, and exit with its status.

    The report is written last, and is left out if time runs out, because it can be made later from the record.
    """
    status = 0 if outcome.agreed else 3 if outcome.out_of_time else 1
    if not folder:
        finish(as_json, outcome.as_json, lambda: _outcome_text(outcome, verbose), status)

    from dialogue.report.results import write_folder_report, write_record_and_models
    from dialogue.results.files import RECORD

    report_limit = limit.with_grace(REPORT)  # Made now, so that the time spent on writing counts toward it.
    write_record_and_models(outcome, folder)
    result = result_text(as_json, outcome.as_json, lambda: _outcome_text(outcome, verbose))
    try:
        with report_limit:
            write_folder_report(outcome.record, folder)
    except OutOfTime:
        advice = f"`planmoot report` makes it from {Path(folder, RECORD)}."
        click.echo(printable(f"No time was left for the report. {advice}"), err=True)
    print_and_exit(result, status)


def _outcome_text(outcome: "GameOutcome", verbose: bool) -> str:
    """The game's own transcript, or with `verbose` every move that has a text, and then the summary."""
    from dialogue.referee.game import game_of
    from dialogue.referee.transcript import transcript

    game = game_of(outcome.record.context.protocol)
    with showing(clock := outcome.record.context.clock):
        moves = (transcript if verbose else game.transcript)(outcome.record)
        return f"{moves}\n{game.summary(outcome).rstrip()}\n{clock or ''}"
