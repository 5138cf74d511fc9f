"""One dialogue of an experiment, and its row of runs.csv."""

import csv
from collections.abc import Iterator
from io import StringIO
from pathlib import Path
from typing import NamedTuple

from dialogue.support.spreadsheet import as_text
from dialogue.support.wire import adapter
from planning.errors import InputError, Place


class RunSettings(NamedTuple):
    """The settings of one dialogue."""

    scenario: str
    rules: str
    strategy: str
    starter: str
    seed: int


class Row(NamedTuple):
    """The settings and the results of one dialogue.

    `status` is agreed, no-agreement, out-of-time or failed. A failed run has an `error` and no figures.
    `sequence` names the proposals in order, each with + if it was accepted and x if not.
    With money, `costs` and `payments` have each party's amount, as in `north=450 south=-20.5`.
    """

    scenario: str
    rules: str
    strategy: str
    starter: str
    seed: int
    status: str
    plan: str = ""
    makespan: float | None = None
    sequence: str = ""
    proposals: int | None = None
    questions: int | None = None
    floor: int | None = None
    moves: int | None = None
    revisions: int | None = None
    disagreements: int | None = None
    seconds: float | None = None
    error: str = ""
    costs: str = ""
    payments: str = ""

    @property
    def cell(self) -> RunSettings:
        return RunSettings(self.scenario, self.rules, self.strategy, self.starter, self.seed)

    @property
    def failed(self) -> bool:
        return self.status == "failed"


MEASURES = ("questions", "floor", "proposals", "moves", "seconds")
"""The columns that a summary averages. A game may leave out those that it does not count."""

HEADER = ",".join(Row._fields) + "\n"
FIRST_COLUMNS = Row._fields[: Row._fields.index("costs")]
"""The columns of format 1."""


def failed_row(cell: RunSettings, error: str) -> Row:
    return Row(*cell, status="failed", error=error[:1000])


def row_text(row: Row) -> str:
    line = StringIO()
    csv.writer(line).writerow(as_text(value) if isinstance(value, str) else value for value in row)
    return line.getvalue().removesuffix("\r\n") + "\n"


def read_rows(path: Path) -> Iterator[Row]:
    """The rows of a runs.csv. A last line with no line break was only partly written, and is left out."""
    csv.field_size_limit(10**7)
    with path.open(encoding="utf-8-sig", errors="replace", newline="\n") as file:
        reader = csv.reader(line for line in file if line.endswith("\n"))
        try:
            if (columns := tuple(next(reader, Row._fields))) not in (Row._fields, FIRST_COLUMNS):
                raise InputError(Place(str(path)), f"the first line must be {HEADER.strip()}.")
            for fields in filter(any, reader):
                texts = dict(zip(columns, (text.removeprefix("'") for text in fields), strict=True))
                # An empty field has its default, if there is one. pydantic converts the numbers.
                stated = {
                    name: text for name, text in texts.items() if text or name not in Row._field_defaults
                }
                row = adapter(Row).validate_python(stated)
                if not row.failed and None in (row.moves, row.seconds):  # A game need not count the rest.
                    raise ValueError
                yield row
        except (ValueError, csv.Error):
            cause = "this row is not as it was written. Delete it, and its run is repeated."
            raise InputError(Place(str(path), reader.line_num), cause) from None
