"""`planmoot example`: copy a bundled example to edit."""

import click

from dialogue.cli.options import finish, json_option
from dialogue.scenario.examples import copy_example, examples


@click.command("example")
@click.argument("name", required=False)
@click.argument("folder", metavar="[DIR]", required=False)
@json_option
def command(name: str | None, folder: str | None) -> None:
    """Copy a bundled example to edit, or list them.

    DIR defaults to the example's name. The main file is DIR/scenario.toml.
    """
    if name is None:
        known = examples()
        rows = (f"{name:{max(map(len, known))}}  {text}" for name, text in known.items())
        finish(lambda: {"examples": known}, lambda: "\n".join(rows))
    main = copy_example(name, folder or name)
    finish(lambda: {"scenario": str(main)}, lambda: f"Wrote {main}.")
