"""Small changes to the rest of a running plan, which must work in several models at once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain
from typing import Any, TypeAlias

from planning.improvement.replay import Replay
from planning.improvement.substitutions import Substitution, Substitutions, substituted
from planning.limits import TimeLimit
from planning.model.norm import Forbid
from planning.model.plan import Call
from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.timing.delays import retimed
from planning.timing.encoding import ScheduleOptions
from planning.timing.progress import ProgressEntry, counted_faults, in_order, plan_of

Entries: TypeAlias = list[ProgressEntry]


@dataclass(frozen=True)
class RunningPlanChanges:
    """Changes to the steps that have not started. No new step matches one of `avoiding`. Lower `cost` is better."""

    tasks: Sequence[Task]
    now: Fraction
    options: ScheduleOptions
    cost: Callable[[Entries], Any]
    avoiding: Sequence[Call] = ()

    def with_swap(self, entries: Sequence[ProgressEntry], limit: TimeLimit) -> Entries | None:
        """The best way found to make a failing plan work by swapping two objects. Failing steps are tried first."""
        entries = in_order(entries)
        runs = [self._run(task, entries) for task in self.tasks]
        failing = {fault.step for run in runs for fault in counted_faults(run, entries)}
        numbers = sorted(range(1, len(entries) + 1), key=lambda number: number not in failing)
        swaps = self._substitutions(runs[0], entries).swaps(numbers)
        return min(self._working(entries, swaps, limit), key=self.cost, default=None)

    def improved(self, entries: Sequence[ProgressEntry], limit: TimeLimit) -> Entries:
        """A working plan after each removal, shortcut and swap that lowers its cost."""
        best = in_order(entries)
        while True:
            run, cost = self._run(self.tasks[0], best), self.cost(best)
            substitutions = self._substitutions(run, best)
            added = [number for number, entry in enumerate(best, 1) if entry.number is None]
            changes = chain(_removals(run, best), substitutions.shortcuts(), substitutions.swaps(added))
            better = (found for found in self._working(best, changes, limit) if self.cost(found) < cost)
            if (found := next(better, None)) is None:
                return best
            best = found

    def _run(self, task: Task, entries: Entries) -> Run:
        return check(task, plan_of(entries), self.options.tolerance)

    def _substitutions(self, run: Run, entries: Entries) -> Substitutions:
        task = run.task.with_norms(*(Forbid("avoided", pattern) for pattern in self.avoiding))
        started = [number for number, entry in enumerate(entries, 1) if entry.started]
        return Substitutions(replace(run, task=task), started)

    def _working(
        self, entries: Entries, changes: Iterator[Substitution], limit: TimeLimit
    ) -> Iterator[Entries]:
        """The changed plans for which times are found that work in every task."""
        for change in changes:
            if not limit.left:
                return
            steps = substituted([entry.step for entry in entries], change)
            changed = [ProgressEntry(step) if n in change else entries[n - 1] for n, step in steps.items()]
            if (found := retimed(self.tasks, changed, self.now, self.options)) is not None:
                yield found


def _removals(run: Run, entries: Entries) -> Iterator[Substitution]:
    """Each step with those that depend on it, if none of them has started."""
    replay = Replay(run)
    for number in range(1, len(entries) + 1):
        dropped = replay.dropped_with({number: None})
        if dropped and not any(entries[n - 1].started for n in dropped):
            yield dict.fromkeys(dropped)
