"""Published results, and a table that sets an experiment's own beside them."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import StringIO
from statistics import fmean
from typing import Any, NamedTuple

from dialogue.experiment.rows import Row
from dialogue.experiment.tables import aligned
from planning.errors import InputError, Place
from planning.files import PathLike, read_text

_NEEDED = ("scenario", "starter", "rules", "plan", "sequence")


class Printed(NamedTuple):
    """A row as it was published, misprints and all. `questions` has a count for each strategy."""

    scenario: str
    starter: str
    rules: str
    plan: str
    sequence: str
    questions: Mapping[str, int]
    misprint: str


class Rerun(NamedTuple):
    """A published row, and the experiment's runs of it."""

    printed: Printed
    rows: Sequence[Row]

    @property
    def plans(self) -> list[str]:
        """There is one, unless strategies or seeds differ in the outcome."""
        return sorted({row.plan for row in self.rows})

    @property
    def sequences(self) -> list[str]:
        return sorted({row.sequence for row in self.rows})

    @property
    def floor(self) -> int:
        return min(row.floor or 0 for row in self.rows)

    @property
    def questions(self) -> dict[str, float]:
        """For each strategy, the mean over the seeds."""
        strategies = dict.fromkeys(row.strategy for row in self.rows)
        return {s: fmean(row.questions or 0 for row in self.rows if row.strategy == s) for s in strategies}

    def as_json(self) -> dict[str, Any]:
        ours = {"plans": self.plans, "sequences": self.sequences, "questions": self.questions}
        return {"published": self.printed._asdict(), "ours": ours}


def read_published(path: PathLike) -> list[Printed]:
    """A CSV file with the columns that name a row and its outcome, `misprint`, and one for each strategy."""
    reader = csv.reader(StringIO(read_text(path)), skipinitialspace=True)
    printed = []
    try:
        lines = filter(any, ([field.strip() for field in fields] for fields in reader))
        header = [
            name.lower() if name.lower() in (*_NEEDED, "misprint") else name for name in next(lines, [])
        ]
        if missing := [name for name in _NEEDED if name not in header]:
            raise ValueError(
                f"the first line must name the columns, with commas, and lacks {', '.join(missing)}"
            )
        for fields in lines:
            if any(fields[len(header) :]):
                raise ValueError("this row has more fields than the first line. Put a sequence in quotes")
            row = dict.fromkeys(header, "") | dict(zip(header, fields, strict=False))
            scenario, starter, rules, plan, sequence = map(row.pop, _NEEDED)
            misprint = row.pop("misprint", "")
            counts = {name: _count(name, text) for name, text in row.items() if name and text}
            printed.append(Printed(scenario, starter, rules, plan, sequence, counts, misprint))
    except (ValueError, csv.Error) as error:
        raise InputError(Place(str(path), reader.line_num or 1), f"{error}.") from None
    return printed


def _count(column: str, text: str) -> int:
    if not text.isdecimal():
        raise ValueError(f"the column {column} is a strategy's number of questions, and {text[:40]} is none")
    return int(text)


def reruns(published: Sequence[Printed], rows: Iterable[Row]) -> list[Rerun]:
    """The published rows of which there is a run that did not fail."""
    ours = defaultdict(list)
    for row in rows:
        if not row.failed:
            ours[row.scenario, row.starter, row.rules].append(row)
    return [Rerun(p, found) for p in published if (found := ours.get((p.scenario, p.starter, p.rules)))]


def comparison(rerun: Sequence[Rerun]) -> Iterator[str]:
    """The lines of the table, the misprints as its footnotes, and a count of the rows that agree."""
    strategies = list(dict.fromkeys(strategy for r in rerun for strategy in r.questions))
    misprints = [r.printed.misprint for r in rerun if r.printed.misprint]
    numbers = iter(range(1, len(misprints) + 1))
    table = [["scenario", "starter", "plan", "proposals", "as published", "floor", *strategies, ""]]
    for r in rerun:
        printed = r.printed
        table.append(
            [
                *(printed.scenario, printed.starter),
                f"{'/'.join(plan or '-' for plan in r.plans)} ({printed.plan or '-'})",
                *(" / ".join(r.sequences), printed.sequence, str(r.floor)),
                *(_beside(r.questions.get(s), printed.questions.get(s)) for s in strategies),
                f"*{next(numbers)}" if printed.misprint else "",
            ]
        )
    totals = (
        _beside(_total(r.questions.get(s) for r in rerun), _total(r.printed.questions.get(s) for r in rerun))
        for s in strategies
    )
    table.append(["total", "", "", "", "", str(sum(r.floor for r in rerun)), *totals, ""])
    yield "Our rows, with the published figures in parentheses. Under each strategy is its number of questions."
    yield ""
    yield from aligned(table, text_columns=5)
    yield ""
    yield from (f"*{number} Misprint. {note}" for number, note in enumerate(misprints, 1))
    plans = sum(r.plans == [r.printed.plan] for r in rerun)
    counts = sum({s.count(",") for s in r.sequences} == {r.printed.sequence.count(",")} for r in rerun)
    sequences = sum(r.sequences == [r.printed.sequence] for r in rerun)
    yield (
        f"As published, of {len(rerun)} rows: {plans} outcomes, {counts} numbers of proposals "
        f"and {sequences} sequences of proposals."
    )


def _total(counts: Iterable[float | None]) -> float | None:
    listed = list(counts)
    return None if None in listed else sum(filter(None, listed))


def _beside(ours: float | None, printed: float | None) -> str:
    own = "-" if ours is None else f"{ours:.1f}".removesuffix(".0")
    return own if printed is None else f"{own} ({printed})"
