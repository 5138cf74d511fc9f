"""`planmoot experiment`: run a grid of dialogues."""

from typing import Any

import click

from dialogue.cli.options import POSITIVE_SECONDS, engine_option, finish, json_option, plugin_option


@click.command("experiment")
@click.argument("file")
@click.option(
    "--out", metavar="DIR", help="Where to write the results.  [default: NAME-results, beside FILE]"
)
@click.option("--resume", is_flag=True, help="Keep the runs that are there, and hold only the rest.")
@click.option("--overwrite", is_flag=True, help="Drop the runs that are there, and start again.")
@click.option("--jobs", type=click.IntRange(1, 1024), metavar="N", help="Processes.  [default: one a core]")
@click.option(
    "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, such as tcp://127.0.0.1:8786."
)
@click.option(
    "--time-limit",
    type=POSITIVE_SECONDS,
    metavar="SECONDS",
    help="For each dialogue.  [default: the grid's, else 60]",
)
@click.option("--seed", type=int, default=0, show_default=True, help="Added to each of the grid's seeds.")
@engine_option
@plugin_option
@json_option
def command(file: str, **options: Any) -> None:
    """Hold a grid of dialogues, and compare strategies and rules.

    Writes runs.csv, a summary with 95% intervals, and plots. A run that fails is a row, and makes the status 1.
    """
    from dialogue.experiment.running import run_experiment

    try:
        results = run_experiment(file, **options)
    except KeyboardInterrupt:
        click.echo("The finished runs are saved: go on with --resume.", err=True)
        raise
    finish(
        lambda: {**results.as_json(), "folder": str(results.folder)},
        lambda: f"{results}\n\nWrote runs.csv, the summary and plots in {results.folder}.",
        int(any(row.failed for row in results.rows)),
    )
