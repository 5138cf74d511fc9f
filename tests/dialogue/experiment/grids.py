"""Small experiments on a copy of the study, for the tests of every way to run one."""

import csv
import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from dialogue import copy_example

BIN = Path(sys.executable).parent
COUNTING = """
import os, time
from dialogue import strategy
from dialogue.games.plan.agents.strategies import STRATEGIES

with open(os.environ["STARTED"], "a+") as log:
    log.write(f"{os.getpid()}\\n")
    log.seek(0)
    mine = log.read().split().count(str(os.getpid()))
if "STALLED" in os.environ and mine == 5:
    with open(os.environ["STALLED"], "w") as note:
        note.write(f"{os.getpid()}\\n")
    time.sleep(600)

strategy("counted")(STRATEGIES["shuffled"])
"""
"""A plug-in that notes in $STARTED each time that it is run. With $STALLED, a process hangs in its fifth run."""


def grid(folder, tail="", **keys):
    """The path of a grid with these keys. By default it is study run B1 under the classic rules."""
    if not (folder / "B1.toml").exists():
        copy_example("study", folder)
    keys = {"format": 1, "scenarios": ["B1.toml"], "rules": ["classic"], **keys}
    (folder / "grid.toml").write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in keys.items()) + tail)
    return folder / "grid.toml"


def untimed(folder):
    """The rows of a folder's runs.csv, as any other program would read them, without `seconds`."""
    with (folder / "runs.csv").open(newline="") as file:
        return [{k: v for k, v in row.items() if k != "seconds"} for row in csv.DictReader(file)]


def lines(file):
    return file.read_text().count("\n") if file.exists() else 0


@contextmanager
def started(program, *arguments, cwd, **variables):
    """A process of this environment, which is killed when the block ends."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    with subprocess.Popen([BIN / program, *map(str, arguments)], cwd=cwd, env=environment) as process:
        try:
            yield process
        finally:
            process.kill()
