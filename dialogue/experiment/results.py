"""The summary of an experiment's rows, for each strategy under each set of rules."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from statistics import fmean
from typing import Any

from dialogue.experiment.published import PublishedRow, Rerun, comparison_lines, reruns
from dialogue.experiment.rows import MEASURES, Row
from dialogue.support.intervals import Interval, interval, proportion
from dialogue.support.tables import aligned

FORMAT = 1


@dataclass(frozen=True)
class RunGroup:
    """The runs of one strategy under one set of rules. `rows` are those that did not fail.

    `means` has the interval of each measure. Its key `extra` says how many more questions were asked than by the
    grid's first strategy in the same dialogues.
    """

    rules: str
    strategy: str
    rows: Sequence[Row] = field(repr=False)
    failed: int
    means: Mapping[str, Interval]

    @property
    def over_floor(self) -> float | None:
        """The total number of questions, divided by the total of the floors."""
        floor = sum(row.floor or 0 for row in self.rows)
        return sum(row.questions or 0 for row in self.rows) / floor if floor else None

    def as_json(self) -> dict[str, Any]:
        return {
            "rules": self.rules,
            "strategy": self.strategy,
            "runs": len(self.rows) + self.failed,
            "failed": self.failed,
            "over_floor": self.over_floor,
            **dict.fromkeys(("agreed", *MEASURES, "extra")),
            **{measure: mean.as_json() for measure, mean in self.means.items()},
        }


@dataclass(frozen=True, eq=False)
class ExperimentResults:
    """The `rows` of runs.csv in the grid's order, and their summary as `groups`. `str` gives the tables."""

    folder: Path
    rows: Sequence[Row] = field(repr=False)
    perturbed: frozenset[str] = frozenset()
    published: Sequence[PublishedRow] = field(default=(), repr=False)

    @cached_property
    def groups(self) -> list[RunGroup]:
        members: dict[tuple[str, str], list[Row]] = defaultdict(list)
        for row in self.rows:
            members[row.rules, row.strategy].append(row)
        groups = []
        for (rules, strategy), rows in members.items():
            finished = [row for row in rows if not row.failed]
            means = self._means(finished) if finished else {}
            if strategy != self._baseline and (extra := list(self._extra_questions(finished))):
                means["extra"] = interval(self._samples(extra))
            groups.append(RunGroup(rules, strategy, finished, len(rows) - len(finished), means))
        return groups

    @property
    def _baseline(self) -> str:
        """The grid's first strategy, with which the others are compared."""
        return self.rows[0].strategy

    def _extra_questions(self, rows: Iterable[Row]) -> Iterator[tuple[Row, float]]:
        """Each row with how many more questions it has than the baseline's run of the same dialogue."""
        asked = {row.cell: row.questions for row in self.rows if row.strategy == self._baseline}
        for row in rows:
            if (baseline := asked.get(row.cell._replace(strategy=self._baseline))) is not None:
                yield row, (row.questions or 0) - baseline

    def _means(self, rows: Sequence[Row]) -> dict[str, Interval]:
        means = {"agreed": proportion(self._samples((row, row.status == "agreed") for row in rows))}
        for measure in (m for m in MEASURES if getattr(rows[0], m) is not None):  # A game may not count it.
            mean = interval(self._samples((row, getattr(row, measure)) for row in rows))
            # No measure is negative, so the interval is cut off at 0.
            means[measure] = replace(mean, low=max(mean.low, 0)) if mean.runs > 1 else mean
        return means

    def _samples(self, measured: Iterable[tuple[Row, float]]) -> list[float]:
        """One mean for each unit. Runs of one scenario are not independent, so they count as one sample."""
        units, (_, unit_of) = defaultdict(list), self._unit
        for row, value in measured:
            units[unit_of(row)].append(value)
        return list(map(fmean, units.values()))

    @cached_property
    def _unit(self) -> tuple[str, Callable[[Row], Hashable]]:
        """The independent units of the intervals: their description, and a function from a row to its unit.

        The units are the scenarios, or the seeds if there is only one scenario. Each seed of a perturbed problem
        counts as a scenario.
        """

        def scenario(row: Row) -> Hashable:
            return row.scenario, row.seed if row.scenario in self.perturbed else None

        count = len(set(map(scenario, self.rows)))
        if count > 1:
            return f"{count} scenarios", scenario
        count = len({row.seed for row in self.rows})
        return f"{count} seeds" if count > 1 else "", attrgetter("seed")

    @cached_property
    def reruns(self) -> list[Rerun]:
        return reruns(self.published, self.rows)

    def as_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "runs": len(self.rows),
            "failed": sum(group.failed for group in self.groups),
            "summary": [group.as_json() for group in self.groups],
            "comparison": [rerun.as_json() for rerun in self.reruns],
        }

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        if self.reruns:
            yield from (*comparison_lines(self.reruns), "")
        elif self.published:
            yield from ("No published row has the scenario, starter and rules of a run.", "")
        header = ["rules", "strategy", "runs", "failed", "agreed", "proposals", "questions", "x floor"]
        table = [[*header, f"more than {self._baseline}"], *map(_table_row, self.groups)]
        if not any("extra" in group.means for group in self.groups):
            table = [line[:-1] for line in table]
        yield from aligned(table, "<<>")
        if self._unit[0]:
            yield f"Means for a dialogue, with 95% intervals over the {self._unit[0]}."
        errors = Counter(row.error for row in self.rows if row.failed)
        yield from (f"{count} failed: {error}" for error, count in errors.most_common(5))


def _table_row(group: RunGroup) -> list[str]:
    def shown(measure: str, spec: str) -> str:
        return format(group.means[measure], spec) if measure in group.means else "-"

    return [
        *(group.rules, group.strategy, str(len(group.rows) + group.failed), str(group.failed)),
        *(shown("agreed", ".0%"), shown("proposals", ".1f"), shown("questions", ".1f")),
        "-" if group.over_floor is None else f"{group.over_floor:.2f}",
        shown("extra", ".1f"),
    ]
