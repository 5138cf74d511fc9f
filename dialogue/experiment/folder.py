"""The folder of an experiment's results. It stays usable if the experiment is killed at any moment."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from dialogue.experiment.rows import FIRST_COLUMNS, HEADER, Row, RunSettings, read_rows, row_text
from planning.errors import InputError, Place, UsageError
from planning.files import read_json, write_text
from planning.outputs import check_file

FORMAT = 2
"""In format 1, runs.csv has no columns for money."""

SUMMARIES = {
    "summary.json": r'\{\s*"format": 1,\s*"runs": \d+,\s*"failed"',
    "summary.txt": r"(.*\n)?rules +strategy +runs +failed +agreed",
    "questions.svg": ".*Matplotlib",
    "distribution.svg": ".*Matplotlib",
}
"""The files that are made again from the rows each time, each with its signature.

Like a report or a chart, one that may have been edited is kept as a copy.
"""

_RUNS = '"?' + '"?,"?'.join(FIRST_COLUMNS)
_INPUTS = r'\{\s*"format": \d+,\s*"inputs": \{'


class RunsFile:
    """The rows of runs.csv by their cell. Each new row is written before the next is read."""

    def __init__(self, path: Path, rows: Iterable[Row]) -> None:
        self.path = path
        self.rows = {row.cell: row for row in rows}

    def extend(self, rows: Iterable[Row]) -> None:
        with self.path.open("a", encoding="utf-8", buffering=1) as file:
            for row in rows:
                file.write(row_text(row))
                self.rows[row.cell] = row

    def rewrite(self, order: Iterable[RunSettings] = ()) -> None:
        """Put the rows in this order. Rows that the grid no longer has are kept at the end."""
        cells = dict.fromkeys([*order, *self.rows])
        write_text(self.path, HEADER + "".join(row_text(self.rows[cell]) for cell in cells))


@contextmanager
def open_runs_file(
    folder: Path, inputs: Mapping[str, str], *, resume: bool, overwrite: bool
) -> Iterator[RunsFile]:
    """Lock the folder and open its runs.csv. `inputs` has a fingerprint of each thing that a row depends on.

    Raises `UsageError` if there are rows and neither flag is set, or if an input has changed since they were written.
    """
    runs, inputs_file = folder / "runs.csv", folder / "inputs.json"
    for name, signature in {runs.name: _RUNS, inputs_file.name: _INPUTS, **SUMMARIES}.items():
        check_file(folder / name, signature)
    try:
        with FileLock(folder / ".lock", blocking=False):
            runs_file = RunsFile(runs, read_rows(runs) if runs.exists() and not overwrite else ())
            if runs_file.rows and not resume:
                raise UsageError(
                    f"{runs} holds {len(runs_file.rows)} runs already. Add --resume to keep them, "
                    "--overwrite to start again, or --out for another folder."
                )
            before = _read_inputs(inputs_file) if runs_file.rows else {}
            if changed := [name for name in inputs if name in before and before[name] != inputs[name]]:
                raise UsageError(
                    f"The runs in {runs} were made before a change to {', '.join(changed[:5])}. "
                    "Use --overwrite to start again, or --out for another folder."
                )
            runs_file.rewrite()
            content = {"format": FORMAT, "inputs": {**before, **inputs}}
            write_text(inputs_file, json.dumps(content, indent=1) + "\n")
            yield runs_file
    except Timeout:
        raise UsageError(f"Another experiment is writing to {folder}.") from None
    except OSError as error:
        cause = f"cannot keep results here: {error.strerror or error}."
        raise InputError(Place(str(folder)), cause) from None


def _read_inputs(inputs_file: Path) -> dict[str, str]:
    match read_json(inputs_file):
        case {"format": version, "inputs": dict(inputs)} if version in (1, FORMAT):
            return inputs
    raise InputError(Place(str(inputs_file)), f"this is not a list of inputs in format 1 or {FORMAT}.")
