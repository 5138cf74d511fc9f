"""`planmoot export`: a record for other argumentation tools."""

from pathlib import Path

import click

from dialogue.cli.report import record_argument


@click.command("export")
@record_argument
@click.option(
    "--format",
    type=click.Choice(["aif", "xaif", "apx", "i23", "dot", "aats"], case_sensitive=False),
    required=True,
    help="AIF JSON with locutions, the same as xAIF, ASPARTIX, ICCMA 2023, Graphviz, or an AATS for Graphviz.",
)
@click.option(
    "--out", type=click.Path(path_type=Path), metavar="FILE", help="Write here instead of printing."
)
def command(file: Path, format: str, out: Path | None) -> None:
    """Print the argument graph of a dialogue, or its proposals as a transition system.

    RECORD is a dialogue.json, or the folder that holds one. One that breaks its protocol is refused.
    """
    from dialogue.referee.record import read_record
    from dialogue.report.export import SIGNATURE, export
    from planning.outputs import write_file

    text = export(read_record(file), format)
    if out:
        write_file(out, text, SIGNATURE)
    else:
        click.echo(text, nl=False)
