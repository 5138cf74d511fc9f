"""The folder of an experiment's results, which is whole at whatever moment the experiment is killed."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from dialogue.experiment.rows import HEADER, Cell, Row, read_rows, row_text
from planning.errors import InputError, Place, UsageError
from planning.files import read_text, write_text
from planning.outputs import OutputFolder, check_file, has_signature

FORMAT = 1

SUMMARIES = {
    "summary.json": r'\{\s*"format": 1,\s*"runs": \d+,\s*"failed"',
    "summary.txt": r"(.*\n)?rules +strategy +runs +failed +agreed",
    "questions.svg": ".*Matplotlib",
    "distribution.svg": ".*Matplotlib",
}
"""The files that are made anew from the rows, each with its signature."""

_RUNS = '"?' + '"?,"?'.join(Row._fields)
_INPUTS = r'\{\s*"format": \d+,\s*"inputs": \{'


def summary_folder(folder: Path) -> OutputFolder:
    return OutputFolder(folder, "experiment", _summary_files)


def _summary_files(folder: Path) -> list[str]:
    if not has_signature(folder / "inputs.json", _INPUTS):
        return []
    return [name for name, signature in SUMMARIES.items() if has_signature(folder / name, signature)]


class Journal:
    """The rows of runs.csv by their cell. Each new one is in the file before the next is taken."""

    def __init__(self, path: Path, rows: Iterable[Row]) -> None:
        self.path = path
        self.rows = {row.cell: row for row in rows}

    def extend(self, rows: Iterable[Row]) -> None:
        with self.path.open("a", encoding="utf-8", buffering=1) as file:
            for row in rows:
                file.write(row_text(row))
                self.rows[row.cell] = row

    def rewrite(self, order: Iterable[Cell] = ()) -> None:
        """Put the rows in this order. Those of cells that the grid no longer has are kept, at the end."""
        cells = dict.fromkeys([*order, *self.rows])
        write_text(self.path, HEADER + "".join(row_text(self.rows[cell]) for cell in cells))


@contextmanager
def journal_in(
    folder: Path, inputs: Mapping[str, str], *, resume: bool, overwrite: bool
) -> Iterator[Journal]:
    """The folder's journal, for this process alone. `inputs` has a fingerprint of all that a row depends on."""
    runs, manifest = folder / "runs.csv", folder / "inputs.json"
    check_file(runs, _RUNS)
    check_file(manifest, _INPUTS)
    summary_folder(folder).check(SUMMARIES)
    try:
        with FileLock(folder / ".lock", blocking=False):
            journal = Journal(runs, read_rows(runs) if runs.exists() and not overwrite else ())
            if journal.rows and not resume:
                raise UsageError(
                    f"{runs} holds {len(journal.rows)} runs already. Add --resume to keep them, "
                    "--overwrite to start again, or --out for another folder."
                )
            before = _inputs(manifest) if journal.rows else {}
            if changed := [name for name, mark in inputs.items() if before.get(name, mark) != mark]:
                raise UsageError(
                    f"The runs in {runs} were made before a change to {', '.join(changed[:5])}. "
                    "Use --overwrite to start again, or --out for another folder."
                )
            journal.rewrite()
            write_text(
                manifest, json.dumps({"format": FORMAT, "inputs": {**before, **inputs}}, indent=1) + "\n"
            )
            yield journal
    except Timeout:
        raise UsageError(f"Another experiment is writing to {folder}.") from None
    except OSError as error:
        raise InputError(
            Place(str(folder)), f"cannot keep results here: {error.strerror or error}."
        ) from None


def _inputs(manifest: Path) -> dict[str, str]:
    try:
        match json.loads(read_text(manifest)):
            case {"format": version, "inputs": dict(inputs)} if version == FORMAT:
                return inputs
    except ValueError:
        pass
    raise InputError(Place(str(manifest)), f"this is not a list of inputs in format {FORMAT}.")
