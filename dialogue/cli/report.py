"""`planmoot report`: write a record as an HTML page."""

from pathlib import Path

import click

from dialogue.cli.options import finish, json_option

record_argument = click.argument(
    "file",
    metavar="RECORD",
    type=click.Path(path_type=Path),
    callback=lambda _context, _parameter, path: path / "dialogue.json" if path.is_dir() else path,
)


@click.command("report")
@record_argument
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Where to write the page.  [default: beside the record]",
)
@json_option
def command(file: Path, out: Path | None) -> None:
    """Write the record of a dialogue as one HTML page.

    RECORD is a dialogue.json, or the folder that holds one. One that breaks its protocol is refused.
    """
    from dialogue.referee.record import read_record
    from dialogue.report.page import write_report
    from dialogue.report.render import PAGE_SIGNATURE
    from planning.outputs import check_file

    record = read_record(file)
    page = out or file.with_name("report.html" if file.stem == "dialogue" else f"{file.stem}.html")
    check_file(page, PAGE_SIGNATURE)
    write_report(record, page)
    finish(lambda: {"report": str(page)}, lambda: f"The report is in {page}.")
