"""The happenings of a run as numbered points in time. A step keeps its number and its points when it moves."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from planning.model.domain import Moment, reads_duration
from planning.model.expression import Condition, TimeTerm, Variable, reads, walk
from planning.model.ground import GroundAction
from planning.model.plan import Step
from planning.model.problem import TimedChange
from planning.model.task import Task
from planning.simulation.happenings import Act
from planning.simulation.run import Run, Span

BEGIN, FINISH = 0, 1
"""A point that no step starts before, and one that no step ends after."""


def start(step: int) -> int:
    """The point at which the step starts."""
    return 2 * step


def end(step: int) -> int:
    """The point at which the step ends. An instantaneous step has an end too, at which nothing happens."""
    return 2 * step + 1


def step_of(point: int) -> int:
    """The step whose start or end this point is."""
    return point // 2


def is_end(point: int) -> bool:
    return point % 2 == 1


def point_of(step: int, moment: Moment) -> int:
    """The end of the step for `Moment.END`, and its start for any other moment."""
    return end(step) if moment is Moment.END else start(step)


class Occurrence(NamedTuple):
    """A point, and what happened at it."""

    point: int
    act: Act


class Simulated(NamedTuple):
    """The run of a schedule, and the number that each of its steps had before it moved."""

    run: Run
    numbers: Sequence[int]


class WindowConditions(NamedTuple):
    """An action's `conditions` that change only with the clock, and the `facts` and fluents that only those read.

    A step may meet such a condition in any window, so the step keeps no order with the timed changes that it reads.
    """

    conditions: tuple[tuple[Moment, Condition], ...] = ()
    facts: frozenset[Variable] = frozenset()


@dataclass(frozen=True, eq=False)
class Trace:
    """A run in which every step has an action. `steps`, `actions` and `spans` have an item for each step, from 0.

    `groups` is the order to keep: the occurrences of each happening. The points of `literals` are numbered after
    those of the steps. `numbers` gives, for each step of the run, its number in the trace.
    """

    run: Run
    numbers: Sequence[int]
    steps: Sequence[Step]
    actions: Sequence[GroundAction]
    spans: Sequence[Span]
    groups: Sequence[Sequence[Occurrence]]
    literals: dict[int, TimedChange]

    @property
    def task(self) -> Task:
        return self.run.task

    @cached_property
    def ids(self) -> Sequence[str]:
        return self.task.problem.step_ids.of(self.steps)

    def action_at(self, point: int) -> GroundAction:
        """The action of the step whose start or end this point is."""
        return self.actions[step_of(point) - 1]

    @cached_property
    def acts(self) -> dict[int, Act]:
        return {point: act for group in self.groups for point, act in group}

    @cached_property
    def written(self) -> frozenset[Variable]:
        """Every variable that the steps write."""
        return self.flowing.union(*(act.writes for act in self.acts.values() if act.event.step))

    @cached_property
    def flowing(self) -> frozenset[Variable]:
        """The fluents on which the steps have continuous effects."""
        actions = self.actions if self.task.domain.continuous else ()
        return frozenset(fluent for action in actions for fluent in action.throughout.writes)

    @cached_property
    def changing(self) -> frozenset[Variable]:
        """Every variable that timed changes write, or that the steps may write in some order."""
        return frozenset(self.task.timelines).union(*(action.writes for action in self.actions))

    @cached_property
    def windowed(self) -> frozenset[Variable]:
        """The variables that timed literals or timed values change, and no step does."""
        return frozenset(self.task.timelines) - self.written

    @cached_property
    def window_conditions(self) -> Sequence[WindowConditions]:
        """For each step, the conditions that it can meet in any window."""
        return [self._window_conditions(action) for action in self.actions]

    def _window_conditions(self, action: GroundAction) -> WindowConditions:
        if not self.windowed or all(self.windowed.isdisjoint(snap.reads) for snap in action.snaps):
            return WindowConditions()
        found = []
        # A step keeps its order with a timed change if a guard, an amount or a duration depends on it.
        ordered = reads(*(g.condition for snap in action.snaps for e in snap.guarded for g in e.guards))
        for moment, snap in zip(Moment, action.snaps, strict=False):
            ordered |= reads(*(u.amount for u in snap.possible_updates), *(b.limit for b in snap.bounds))
            for condition in snap.conditions:
                variables = reads(condition)
                if not self.written.isdisjoint(variables) or TimeTerm.DURATION in walk(condition):
                    ordered |= variables
                elif not self.windowed.isdisjoint(variables):
                    found.append((moment, condition))
        return WindowConditions(tuple(found), (action.reads & self.windowed) - ordered)

    @cached_property
    def duration_readers(self) -> frozenset[str]:
        """The actions whose effects or conditions depend on their durations, which so cannot vary freely."""
        return frozenset(
            action.name for action in self.task.domain.actions.values() if reads_duration(action)
        )


def trace_of(run: Run, numbers: Sequence[int] | None = None) -> Trace:
    """The trace that has the run's own order. By default the steps also keep their numbers."""
    count = len(run.plan.steps)
    numbers = numbers or range(1, count + 1)
    literals: dict[int, TimedChange] = {}

    def occurrence(act: Act) -> Occurrence:
        event = act.event
        if event.literal:
            literals[point := end(count) + 1 + len(literals)] = event.literal
            return Occurrence(point, act)
        return Occurrence(point_of(numbers[event.step - 1], event.moment), act)

    groups = [[occurrence(act) for act in happening.acts] for happening in run.happenings]
    places = sorted(range(count), key=numbers.__getitem__)
    steps, spans = [run.plan.steps[place] for place in places], [run.spans[place] for place in places]
    actions = [action for place in places if (action := run.actions[place])]
    return Trace(run, numbers, steps, actions, spans, groups, literals)
