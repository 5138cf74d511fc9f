"""A running plan for the improver: what is frozen, how the other steps get their times, and what a change costs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, Self

from planning.improvement.edits import Edit, Editor, Kind, substituting
from planning.improvement.substitutions import Substitutions, lacking
from planning.model.norm import TIME, Forbid
from planning.model.plan import Call, Plan, Step, continued_steps
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.simulation.valuation import Score, depends_on_time, score
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.progress import ProgressEntry, counted_faults, in_order, plan_of
from planning.timing.rescheduling import earliest_valid
from planning.timing.trace import Trace, end, start

_PRICE_OF_MOVING_ALL = 0.1
"""To move every step of the plan counts as much as to do this much worse than agreed, such as to end a tenth later."""
_ROUNDS = 200
"""If the models still push each other's steps later after this many rounds, they share no schedule."""


class MovedStep(NamedTuple):
    """A step whose start or duration has changed. `step` is its number in the old plan."""

    step: int
    old: Step
    new: Step


@dataclass(frozen=True, eq=False, kw_only=True)
class RunningPlan(Editor):
    """A candidate for the repair. `entries` has its steps, with what is known of each. Started steps are frozen.

    `agreed` has the old plan's run in each model, with the news. The candidate has to work in all those models, and
    may add no step that matches one of the `bans`. It is `timed` once it has times that do work.
    """

    entries: Sequence[ProgressEntry] = ()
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
        others = (check(run.task, self.run.plan, self.precision.tolerance) for run in self.agreed[1:])
        return [self.run, *others]

    @property
    def options(self) -> ScheduleOptions:
        return self.options_for(self.entries)

    def options_for(self, entries: Sequence[ProgressEntry]) -> ScheduleOptions:
        """The options that fix the started steps, and allow nothing else before now."""
        numbered = list(enumerate(entries, 1))
        return replace(
            self.precision,
            started={n: entry.step.start for n, entry in numbered if entry.started},
            took={n: entry.took for n, entry in numbered if entry.took is not None},
            not_before={n: max(self.now, entry.not_before) for n, entry in numbered if not entry.started},
            end_after={n: self.now for n, entry in numbered if entry.took is None},
        )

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
            number, old, new = entry.number, entry.planned, entry.step
            # A duration that the user gave is news, and not a move.
            if number and old and (new.start != old.start or (entry.took is None and new.end != old.end)):
                found.append(MovedStep(number, old, new))
        return tuple(sorted(found))

    @property
    def started(self) -> tuple[int, ...]:
        """The steps that have started, by their numbers in the old plan."""
        return tuple(sorted(entry.number for entry in self.entries if entry.started and entry.number))

    def with_entries(self, entries: Sequence[ProgressEntry], *, timed: bool = False) -> Self:
        entries = in_order(entries)
        run = check(self.run.task, plan_of(entries), self.precision.tolerance)
        return replace(self, run=run, entries=entries, timed=timed)

    def retimed(self, entries: Sequence[ProgressEntry], deadline: Fraction | None = None) -> Self | None:
        """The entries at times that are valid in every model, or None. Their present times only give the order.

        A step that has started does not move, and no other step starts before now. A step keeps its planned time
        unless it has to be later or earlier. If the models fix different durations for a step, the longest is used.
        """
        entries = in_order(entries)
        runs = [check(run.task, plan_of(entries), self.precision.tolerance) for run in self.agreed]
        soonest = replace(self.options_for(entries), deadline=deadline)
        # First try with no step earlier than planned, so that only what has to wait is moved.
        planned = {number: entry.planned for number, entry in enumerate(entries, 1) if entry.planned}
        starts = {n: max(time, planned[n].start) for n, time in soonest.not_before.items() if n in planned}
        ends = {n: max(self.now, planned[n].end) for n in soonest.end_after if n in planned}
        preferred = replace(
            soonest, not_before={**soonest.not_before, **starts}, end_after={**soonest.end_after, **ends}
        )
        traces = _common_schedule(runs, preferred)
        if traces is None and (traces := _common_schedule(runs, soonest)):
            # Some step has to come sooner than planned. Bring each forward only as far as it must.
            encodings = [Encoding(trace, soonest) for trace in traces]
            traces = _common_schedule(runs, _brought_forward(preferred, encodings)) or traces
        if traces is None:
            return None
        for index, entry in enumerate(entries):
            versions = (trace.steps[index] for trace in traces)
            entries[index] = entry._replace(step=max(versions, key=lambda step: step.end))
        return self.with_entries(entries, timed=True)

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
        found = filter(None, [self.retimed(entries), self.retimed(entries, deadline), self._at_once(entries)])
        return min((each._without_waiting() for each in found), key=lambda each: each.cost, default=None)

    def _at_once(self, entries: Sequence[ProgressEntry]) -> Self | None:
        """If lateness has a price, a step may have to start before its planned time so that a later one is not late."""
        if not self.run.task.due_times or not (
            found := self.retimed([e._replace(planned=None) for e in entries])
        ):
            return None
        planned = {entry.number: entry.planned for entry in entries}
        return replace(found, entries=[e._replace(planned=planned[e.number]) for e in found.entries])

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
        return replace(found, entries=[e._replace(planned=planned[e.number]) for e in found.entries])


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


def _brought_forward(preferred: ScheduleOptions, encodings: Sequence[Encoding]) -> ScheduleOptions:
    """The preferred times, each lowered to the latest time that every encoding allows."""

    def at_most(point: int, time: Fraction) -> Fraction:
        limits = (each.bound(each.network.latest[point]) for each in encodings if each.network.consistent)
        return min([time, *(limit for limit in limits if limit is not None)])

    return replace(
        preferred,
        not_before={n: at_most(start(n), time) for n, time in preferred.not_before.items()},
        end_after={n: at_most(end(n), time) for n, time in preferred.end_after.items()},
    )


def _common_schedule(runs: Sequence[Run], options: ScheduleOptions) -> list[Trace] | None:
    """One trace for each run, all with the same times, or None.

    Each model in turn finds its earliest times that are no earlier than the previous answer, until all agree.
    """
    answers: list[Trace] = []
    for attempt in range(_ROUNDS * len(runs)):
        trace = earliest_valid(runs[attempt % len(runs)], options)
        if trace is None:
            return None
        raised = replace(
            options,
            not_before={n: trace.steps[n - 1].start for n in options.not_before},
            end_after={n: max(time, trace.steps[n - 1].end) for n, time in options.end_after.items()},
        )
        # If this model has moved a step, the other models' answers no longer count.
        answers = [*answers, trace] if raised == options else [trace]
        options = raised
        if len(answers) == len(runs):
            return answers
    return None
