"""Relaxed reachability with times: whether the goal can be reached within the windows and deadlines."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from heapq import heappop, heappush
from math import inf
from typing import NamedTuple

from planning.model.domain import Moment
from planning.model.expression import Atom, reads
from planning.model.ground import GroundAction, ground, ground_goals
from planning.model.norm import Deadline
from planning.model.numbers import TOLERANCE
from planning.model.plan import Call
from planning.model.task import Task, per_task
from planning.reachability.exploration import Reachable, reachable
from planning.simulation.intervals import intervals_of, joined
from planning.simulation.state import Undefined

MAX_CALLS = 4000

_MARGIN = float(TOLERANCE)
"""Every comparison of times is this generous to the plan, so that a no is a proof."""


class _RelaxedStep(NamedTuple):
    """The start of a step, or the `whole` step. `needs` says how long before the effects each fact is needed."""

    call: Call
    needs: dict[Atom, float]
    length: float
    windows: list[tuple[Atom, Moment]]
    adds: frozenset[Atom]
    whole: bool = True


class Earliest:
    """The earliest time at which each fact could hold, if only timed literals ever deleted facts.

    Steps may be shorter than the model says by twice the `tolerance`.
    """

    def __init__(self, task: Task, found: Reachable, tolerance: float = _MARGIN) -> None:
        self.task, self.found, self._tolerance = task, found, tolerance
        self.deadline = min((float(n.time) for n in task.norms if isinstance(n, Deadline)), default=inf)
        self.goals = [goal for goal in ground_goals(task) if isinstance(goal, Atom)]
        self.nodes = [node for call in sorted(found.calls) for node in self._nodes(ground(task, call))]
        self.readers: dict[Atom | None, list[int]] = {}
        for number, node in enumerate(self.nodes):
            for fact in node.needs or [None]:
                self.readers.setdefault(fact, []).append(number)
        self.windows = {
            fact: [(float(low), float(high) + 4 * _MARGIN) for low, high in joined(intervals_of(task, fact))]
            for fact in task.timelines
            if isinstance(fact, Atom)
        }

    def times(
        self,
        banned: Collection[Call] = (),
        missed: set[Atom] | None = None,
        finished: set[Call] | None = None,
    ) -> dict[Atom, float]:
        """The earliest time of each fact that can hold without the banned calls.

        The facts whose windows close too soon are added to `missed`. The calls that can end in time are added to
        `finished`.
        """
        problem = self.task.problem
        queue = sorted(
            [(0.0, f) for f in problem.facts] + [(float(t.time), t.fact) for t in problem.timed if t.holds]
        )
        lacking = [len(node.needs) or 1 for node in self.nodes]
        times: dict[Atom, float] = {}

        def release(fact: Atom | None) -> None:
            for number in self.readers.get(fact, ()):
                lacking[number] -= 1
                if not lacking[number] and (node := self.nodes[number]).call not in banned:
                    time = max([node.length, *(times[need] + lead for need, lead in node.needs.items())])
                    time = self._fitted(node, time, missed)
                    if time == inf or time > self.deadline + _MARGIN:
                        continue
                    for added in node.adds:
                        heappush(queue, (time, added))
                    if node.whole and finished is not None:
                        finished.add(node.call)

        # This is Dijkstra's search. A step is released by the last of its needs, and one with no needs by None.
        release(None)
        while queue:
            time, fact = heappop(queue)
            if fact not in times:
                times[fact] = time
                release(fact)
        return times

    def possible(self, banned: Collection[Call] = ()) -> bool:
        """Whether every goal fact can hold in time without the banned calls."""
        times = self.times(banned)
        return all(goal in times for goal in self.goals)

    def _nodes(self, action: GroundAction) -> Iterator[_RelaxedStep]:
        length = self._shortest(action)
        snaps = zip(Moment, action.snaps, strict=False)
        needs = [(fact, moment) for moment, snap in snaps for fact in sorted(snap.needs)]
        windows = [(fact, moment) for fact, moment in needs if self.task.has_windows(fact)]
        # The start is a step of its own, since its effects may be what lets the end happen.
        if (started := action.start.possible_adds) or not action.end:
            at_start = [window for window in windows if window[1] is Moment.START]
            leads = dict.fromkeys(action.start.needs, 0.0)
            yield _RelaxedStep(action.call, leads, 0.0, at_start, started, whole=not action.end)
        if action.end:
            if not self._has_fixed_duration(action):  # The step may have started in any earlier window.
                windows = [window for window in windows if window[1] is not Moment.START]
            leads = {fact: 0.0 if moment is Moment.END else length for fact, moment in reversed(needs)}
            yield _RelaxedStep(action.call, leads, length, windows, action.end.possible_adds)

    def _has_fixed_duration(self, action: GroundAction) -> bool:
        changed = self.found.changed
        return any(b.operator == "=" and changed.isdisjoint(reads(b.limit)) for b in action.start.bounds)

    def _shortest(self, action: GroundAction) -> float:
        found, least = self.found, 0.0
        for bound in action.start.bounds:
            if bound.operator != "<=" and found.changed.isdisjoint(reads(bound.limit)):
                with suppress(Undefined):
                    least = max(least, float(found.initial.value(bound.limit)) - 2 * self._tolerance)
        return least

    def _fitted(self, node: _RelaxedStep, end: float, missed: set[Atom] | None) -> float:
        """The first time, from `end` on, at which the node can end with each of its conditions in a window."""
        # To wait for one window may mean missing another, so they are all tried again until none moves the end.
        while True:
            before = end
            for fact, moment in node.windows:
                first = 0.0 if moment is Moment.END else node.length
                last = node.length if moment is Moment.START else 0.0
                ends = ((max(end, opens + first), closes) for opens, closes in self.windows[fact])
                end = next((time for time, closes in ends if time - last <= closes), inf)
                if end == inf:
                    if missed is not None:
                        missed.add(fact)
                    return inf
            if end == before:
                return end


@per_task
def earliest(task: Task) -> Earliest | None:
    """The task's timed relaxation, or None if the task has too many calls for that to be fast."""
    found = reachable(task)
    return Earliest(task, found) if len(found.calls) <= MAX_CALLS else None
