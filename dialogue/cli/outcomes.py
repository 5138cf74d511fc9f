"""How every command that holds a dialogue keeps its outcome, prints it and exits."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from dialogue.cli.options import finish, print_and_exit, result_text
from planning.errors import OutOfTime
from planning.limits import REPORT, TimeLimit
from planning.words import printable

if TYPE_CHECKING:
    from dialogue.referee.outcome import GameOutcome

_SECONDS_TO_WRITE_AN_AGENT = 0.001


def check_out(folder: str | None, agents: Iterable[str]) -> None:
    """Refuse, before any work, an `--out` that may not take the results of a dialogue among these agents."""
    if folder:
        from dialogue.report.results import check_outcome_folder

        check_outcome_folder(folder, agents)


def time_to_talk(limit: TimeLimit, folder: str | None, agents: Sequence[str]) -> float:
    """What is left of the limit, less the time that it takes to write each agent's files. That is at most half."""
    writing = _SECONDS_TO_WRITE_AN_AGENT * len(agents) if folder else 0
    return max(limit.left - writing, limit.left / 2)


def conclude(outcome: "GameOutcome", folder: str | None, limit: TimeLimit, as_json: bool) -> NoReturn:
    """Write and print the outcome, and exit with its status.

    The report comes last. It can be made again from the record, so it is what we give up when time is short.
    """
    status = 0 if outcome.agreed else 3 if outcome.out_of_time else 1
    if not folder:
        finish(as_json, outcome.as_json, lambda: _account(outcome), status)

    from dialogue.report.results import RECORD, write_folder_report, write_record_and_models

    report_limit = limit.with_grace(REPORT)  # Made now, so that the time spent on writing counts toward it.
    write_record_and_models(outcome, folder)
    result = result_text(as_json, outcome.as_json, lambda: _account(outcome))
    try:
        with report_limit:
            write_folder_report(outcome.record, folder)
    except OutOfTime:
        advice = f"`planmoot report` makes it from {Path(folder, RECORD)}."
        click.echo(printable(f"No time was left for the report. {advice}"), err=True)
    print_and_exit(result, status)


def _account(outcome: "GameOutcome") -> str:
    """The transcript, and then the summary."""
    from dialogue.referee.game import game_of

    game = game_of(outcome.record.context.protocol)
    return f"{game.transcript(outcome.record)}\n{game.summary(outcome)}"
