"""`planmoot export`: a record for other argumentation tools, or its plan for a spreadsheet or a calendar."""

from datetime import datetime
from pathlib import Path
from typing import Any

import click

from dialogue.cli.report import record_argument
from dialogue.support.clock import Clock


def _date(_context: click.Context, _option: click.Parameter, text: str | None) -> datetime | None:
    try:
        return None if text is None else datetime.fromisoformat(text.strip())
    except ValueError:
        raise click.BadParameter(f"{text} is not a date and time, such as 2027-03-01T06:00:00Z.") from None


@click.command("export")
@record_argument
@click.option(
    "--format",
    type=click.Choice(["aif", "xaif", "apx", "i23", "dot", "aats", "csv", "ics"], case_sensitive=False),
    required=True,
    help="AIF JSON with locutions, the same as xAIF, ASPARTIX, ICCMA 2023, Graphviz, an AATS for Graphviz, "
    "or the agreed plan as a table or a calendar.",
)
@click.option("--agent", metavar="NAME", help="For csv and ics: only this agent's steps.")
@click.option(
    "--start", metavar="DATE", callback=_date, help="With --unit, in place of the scenario's [clock]."
)
@click.option("--zone", metavar="NAME", help="The time zone of --start, such as Europe/Berlin.")
@click.option("--unit", type=click.Choice(["second", "minute", "hour", "day"], case_sensitive=False))
@click.option(
    "--out", type=click.Path(path_type=Path), metavar="FILE", help="Write here instead of printing."
)
def command(
    file: Path,
    format: str,
    agent: str | None,
    out: Path | None,
    zone: str | None,
    start: datetime | None,
    unit: Any,
) -> None:
    """Print the argument graph of a dialogue, its proposals as a transition system, or its agreed plan.

    RECORD is a dialogue.json, or the folder that holds one. One that breaks its protocol is refused.
    If the agent's own folder is beside the record, --agent gives its private steps too.
    """
    from dialogue.referee.record import read_record
    from dialogue.report.export import SIGNATURE, export
    from dialogue.report.timetables import BYTE_ORDER_MARK
    from dialogue.results.files import RECORD
    from dialogue.results.result import read_result
    from planning.outputs import existing_text, write_file

    has_own_steps = bool(agent and file.name == RECORD and (file.parent / agent / "part.plan").is_file())
    source = read_result(file.parent, agent) if has_own_steps else read_record(file)
    replaces = existing_text(out) if out and format == "ics" else None
    text = export(source, format, agent=agent, start=_in_zone(start, zone), unit=unit, replaces=replaces)
    if out:
        write_file(out, (BYTE_ORDER_MARK if format == "csv" else "") + text, SIGNATURE, private=has_own_steps)
    else:
        click.echo(text.encode(), nl=False)  # As bytes, so that the line ends stay as the format has them.


def _in_zone(start: datetime | None, zone: str | None) -> datetime | None:
    if zone is None:
        return start
    if start is None:
        raise click.UsageError("--zone goes with --start.")
    try:
        return Clock(start, "minute", zone).start
    except (ValueError, OverflowError) as error:
        raise click.UsageError(str(error)) from None
