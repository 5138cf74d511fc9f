"""Published results, and a table that compares an experiment's results with them."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import StringIO
from statistics import fmean
from typing import Any, NamedTuple

from dialogue.experiment.rows import Row
from dialogue.support.tables import aligned
from planning.errors import InputError, Place
from planning.files import PathLike, read_text

_NEEDED = ("scenario", "starter", "rules", "plan", "sequence")


class PublishedRow(NamedTuple):
    """A row as it was published, including any misprint. `questions` has a count for each strategy."""

    scenario: str
    starter: str
    rules: str
    plan: str
    sequence: str
    questions: Mapping[str, int]
    misprint: str


class Rerun(NamedTuple):
    """A published row, and the experiment's runs of it."""

    printed: PublishedRow
    rows: Sequence[Row]

    @property
    def plans(self) -> list[str]:
        """The agreed plans. There is only one, unless strategies or seeds differ in the outcome."""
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


def read_published(path: PathLike) -> list[PublishedRow]:
    """Read a CSV file of published rows. `misprint` is optional, and each further column is a strategy."""
    reader = csv.reader(StringIO(read_text(path)), skipinitialspace=True)
    printed = []
    try:
        lines = filter(any, ([field.strip() for field in fields] for fields in reader))
        known = (*_NEEDED, "misprint")
        header = [name.lower() if name.lower() in known else name for name in next(lines, [])]
        if missing := ", ".join(name for name in _NEEDED if name not in header):
            raise ValueError(f"the first line must name the columns, with commas, and lacks {missing}")
        for fields in lines:
            if any(fields[len(header) :]):
                raise ValueError("this row has more fields than the first line. Put a sequence in quotes")
            row = dict.fromkeys(header, "") | dict(zip(header, fields, strict=False))
            scenario, starter, rules, plan, sequence = map(row.pop, _NEEDED)
            misprint = row.pop("misprint", "")
            counts = {name: _count(name, text) for name, text in row.items() if name and text}
            printed.append(PublishedRow(scenario, starter, rules, plan, sequence, counts, misprint))
    except (ValueError, csv.Error) as error:
        raise InputError(Place(str(path), reader.line_num or 1), f"{error}.") from None
    return printed


def _count(column: str, text: str) -> int:
    if not text.isdecimal():
        raise ValueError(f"the column {column} is a strategy's number of questions, and {text[:40]} is none")
    return int(text)


def reruns(published: Sequence[PublishedRow], rows: Iterable[Row]) -> list[Rerun]:
    """Each published row with its runs. Failed runs are left out, and so is a row with no other run."""
    ours = defaultdict(list)
    for row in rows:
        if not row.failed:
            ours[row.scenario, row.starter, row.rules].append(row)
    return [Rerun(p, found) for p in published if (found := ours.get((p.scenario, p.starter, p.rules)))]


def comparison_lines(compared: Sequence[Rerun]) -> Iterator[str]:
    """The lines of the table, the misprints as its footnotes, and a count of the rows that agree."""
    strategies = list(dict.fromkeys(strategy for r in compared for strategy in r.questions))
    misprints = [r.printed.misprint for r in compared if r.printed.misprint]
    numbers = iter(range(1, len(misprints) + 1))
    table = [["scenario", "starter", "plan", "proposals", "as published", "floor", *strategies, ""]]
    for r in compared:
        table.append([*_table_row(r, strategies), f"*{next(numbers)}" if r.printed.misprint else ""])
    totals = [_questions(compared, strategy) for strategy in strategies]
    table.append(["total", "", "", "", "", str(sum(r.floor for r in compared)), *totals, ""])
    yield "Our rows, with the published figures in parentheses. Under each strategy is its number of questions."
    yield ""
    yield from aligned(table, "<<<<<>")
    yield ""
    yield from (f"*{number} Misprint. {note}" for number, note in enumerate(misprints, 1))
    plans = sum(r.plans == [r.printed.plan] for r in compared)
    # Commas separate the proposals of a sequence, so their number compares the lengths.
    counts = sum({s.count(",") for s in r.sequences} == {r.printed.sequence.count(",")} for r in compared)
    sequences = sum(r.sequences == [r.printed.sequence] for r in compared)
    yield (
        f"As published, of {len(compared)} rows: {plans} outcomes, {counts} numbers of proposals "
        f"and {sequences} sequences of proposals."
    )


def _table_row(rerun: Rerun, strategies: Sequence[str]) -> list[str]:
    printed = rerun.printed
    plans = f"{'/'.join(plan or '-' for plan in rerun.plans)} ({printed.plan or '-'})"
    texts = [printed.scenario, printed.starter, plans, " / ".join(rerun.sequences), printed.sequence]
    questions = [_questions([rerun], strategy) for strategy in strategies]
    return [*texts, str(rerun.floor), *questions]


def _questions(compared: Sequence[Rerun], strategy: str) -> str:
    """The strategy's total of questions in these rows, and the published total in parentheses.

    A total is shown only if every row has a count.
    """
    text = "-"
    if all(strategy in r.questions for r in compared):
        text = f"{sum(r.questions[strategy] for r in compared):.1f}".removesuffix(".0")
    if all(strategy in r.printed.questions for r in compared):
        text += f" ({sum(r.printed.questions[strategy] for r in compared)})"
    return text
