"""A running plan for the improver: what is frozen, how the other steps get their times, and what a change costs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Self

from planning.improvement.edits import Edit, Editor, Kind, substituting
from planning.improvement.substitutions import Substitutions, lacking
from planning.model.norm import TIME, Forbid
from planning.model.plan import Call, Plan, continued_steps
from planning.repair.result import MovedStep, Repair
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.simulation.valuation import Score, depends_on_time, score
from planning.timing.delays import from_now, retimed
from planning.timing.encoding import ScheduleOptions
from planning.timing.progress import ProgressEntry, counted_faults, in_order, plan_of

_PRICE_OF_MOVING_ALL = 0.1
"""To move every step of the plan counts as much as to do this much worse than agreed, such as to end a tenth later."""


@dataclass(frozen=True, eq=False, kw_only=True)
class RunningPlan(Editor):
    """A candidate for the repair. `entries` has its steps, with what is known of each. Started steps are frozen.

    `agreed` has the old plan's run in each model, with the news. The candidate has to work in all those models, and
    may add no step that matches one of the `bans`. It is `timed` once it has times that do work.
    """

    entries: Sequence[ProgressEntry]
    agreed: Sequence[Run]
    now: Fraction
    precision: ScheduleOptions
    bans: frozenset[Call]
    timed: bool = False

    @property
    def works(self) -> bool:
        # The run cannot tell, since a duration that is known to differ from the model's is a fault there.
        return self.timed

    @cached_property
    def runs(self) -> list[Run]:
        return [
            self.run,
            *(check(run.task, self.run.plan, self.precision.tolerance) for run in self.agreed[1:]),
        ]

    @property
    def options(self) -> ScheduleOptions:
        return from_now(self.entries, self.now, self.precision)

    @cached_property
    def substitutions(self) -> Substitutions:
        task = self.run.task.with_norms(*(Forbid("avoided", pattern) for pattern in sorted(self.bans)))
        return Substitutions(replace(self.run, task=task), self.options.started)

    @cached_property
    def cost(self) -> Score:
        """Steps that are added or dropped count first. Then steps that move are weighed against the loss."""
        moving = _PRICE_OF_MOVING_ALL * len(self.moved) / (len(self.agreed[0].plan.steps) or 1)
        return self.changed, self.loss + moving, *score(self.run, self.values), self.run.makespan

    @property
    def changed(self) -> int:
        """The number of steps that are added or dropped."""
        old, new = self.agreed[0].plan, self.run.plan
        return len(lacking(new, old)) + len(lacking(old, new))

    @cached_property
    def loss(self) -> float:
        """How much worse than the old plan this one does, as a share, added up over the values.

        To do better than the old plan earns nothing, so a repair moves no step only to improve on what was agreed.
        """
        # People wait for the end of the plan, even if no value says so.
        values = self.values if any(map(depends_on_time, self.values)) else (*self.values, TIME)
        total = 0.0
        for value in values:
            old, new = (float(score(run, [value])[0]) for run in (self.agreed[0], self.run))
            if new > old:
                total += (new - old) / (abs(old) or 1)
        return total

    @cached_property
    def moved(self) -> tuple[MovedStep, ...]:
        found = []
        for entry in self.entries:
            old, new = entry.planned, entry.step
            # A duration that the user gave is news, and not a move.
            if (
                entry.number
                and old
                and (new.start != old.start or (entry.took is None and new.end != old.end))
            ):
                found.append(MovedStep(entry.number, old, new))
        return tuple(sorted(found))

    def as_repair(self, *because: str) -> Repair:
        old, new = self.agreed[0].plan, plan_of(self.entries)
        return Repair("found", because, new, self.started, self.moved, lacking(new, old), lacking(old, new))

    @property
    def started(self) -> tuple[int, ...]:
        """The steps that have started, by their numbers in the old plan."""
        return tuple(sorted(entry.number for entry in self.entries if entry.started and entry.number))

    def with_entries(self, entries: Sequence[ProgressEntry], *, timed: bool = False) -> Self:
        entries = in_order(entries)
        run = check(self.run.task, plan_of(entries), self.precision.tolerance)
        return replace(self, run=run, entries=entries, timed=timed)

    def retimed(self, entries: Sequence[ProgressEntry], deadline: Fraction | None = None) -> Self | None:
        """The entries in their order, at times that work in every model. Each keeps its planned time if it can."""
        tasks, options = [run.task for run in self.agreed], replace(self.precision, deadline=deadline)
        found = retimed(tasks, entries, self.now, options)
        return None if found is None else self.with_entries(found, timed=True)

    def entries_for(self, plan: Plan) -> list[ProgressEntry]:
        """The steps of another plan. Each takes over what is known of the step here that it stands for."""
        found = [ProgressEntry(step) for step in plan.steps]
        for old, new in continued_steps([entry.step for entry in self.entries], plan.steps).items():
            entry, step = self.entries[old - 1], plan.step(new)
            found[new - 1] = entry._replace(step=step._replace(duration=entry.took or step.duration))
        return found

    def _timed(self, plan: Plan, edit: Edit) -> Self | None:
        entries = self.entries_for(plan)
        if edit.kind is not Kind.REORDER:
            return self.retimed(entries)
        # Steps that wait for their planned times can waste all that the new order gains. A deadline makes them come
        # forward, but no further than is needed to end as agreed.
        deadline = max(plan.makespan, self.agreed[0].makespan)
        found = [self.retimed(entries), self.retimed(entries, deadline)]
        return min(
            (each._without_waiting() for each in found if each), key=lambda each: each.cost, default=None
        )

    def _without_waiting(self) -> Self:
        """Let each step that has to come forward start as soon as it can, so that the plan keeps its slack."""
        planned = {entry.number: entry.planned for entry in self.entries}
        freed = [
            e._replace(planned=None) if e.planned and e.step.start < e.planned.start else e
            for e in self.entries
        ]
        found = self.retimed(freed, self.run.makespan)
        if found is None:
            return self
        return replace(
            found, entries=[entry._replace(planned=planned[entry.number]) for entry in found.entries]
        )


def mending_swaps(plan: RunningPlan) -> Iterator[Edit]:
    """For a plan that fails, the edits that exchange two objects. The steps with a fault come first."""
    if not plan.works:
        failing = {fault.step for run in plan.runs for fault in counted_faults(run, plan.entries)}
        numbers = sorted(range(1, len(plan.entries) + 1), key=lambda number: number not in failing)
        yield from map(substituting, plan.substitutions.swaps(numbers))


def smaller_changes(plan: RunningPlan) -> Iterator[Edit]:
    """For a plan that works, the edits that may undo a part of its change: removals, shortcuts, and swaps."""
    frozen = plan.options.started
    for number in range(1, len(plan.entries) + 1):
        dropped = plan.replay.dropped_with({number: None})
        if dropped and dropped.isdisjoint(frozen):
            yield substituting(dict.fromkeys(dropped))
    yield from map(substituting, plan.substitutions.shortcuts())
    # A swap in one of the old steps would be one more change, so only the new steps are tried.
    added = [number for number, entry in enumerate(plan.entries, 1) if entry.number is None]
    yield from map(substituting, plan.substitutions.swaps(added))
