"""`planmoot learn`: agents learn how to argue."""

from pathlib import Path
from typing import Any

import click

from dialogue.cli.options import finish, json_option, seed_option


@click.command("learn")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--runs", type=click.IntRange(1, 10_000), metavar="N", help="Seeded runs.  [default: the file's]"
)
@click.option(
    "--jobs", type=click.IntRange(1, 1024), metavar="N", help="Processes.  [default: one for each core]"
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Write the results, a plot and some encounters.",
)
@seed_option
@json_option
def command(file: Path, out: Path | None, **options: Any) -> None:
    """Agents learn how to argue.

    FILE describes a link exchange. Its sites negotiate by proposals and by interests, with and without learning.
    """
    from dialogue.games.links.reader import read_link_exchange
    from dialogue.games.links.results import check_study_folder, write_study
    from dialogue.games.links.study import learn

    exchange = read_link_exchange(file)
    if out:
        check_study_folder(out)
    study = learn(exchange, **options)
    try:
        finish(study.as_json, study.summary)
    finally:  # The result is printed first, so that it is not lost if the folder cannot be written.
        if out:
            write_study(study, out)
