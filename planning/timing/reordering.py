"""Guessing the order that a plan means, when the order of its printed times does not work."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import chain, filterfalse

from planning.model.domain import Moment
from planning.model.expression import Atom, Condition, Variable, reads
from planning.simulation.happenings import Act
from planning.simulation.state import State, Undefined
from planning.timing.trace import Occurrence, Trace, step_of
from planning.timing.windows import window_conditions

_MAX_OVERDUE = 500
"""If more events than this are waiting at once, more than the times of the plan is wrong."""


def reordered(trace: Trace, reach: Fraction | float, early_step: int | None = None) -> Trace | None:
    """The trace with one point in each happening, in an order in which the conditions of each point hold.

    A point waits until its conditions hold and it breaks no invariant. Among points within `reach` of each other,
    ends go first, and a point that deletes what another needs goes last. The `early_step` goes as soon as it can,
    however late its printed time is. The result is only a guess, or None: the simulator judges the schedule that
    is made from it.
    """

    def is_early(occurrence: Occurrence) -> bool:
        return step_of(occurrence.point) == early_step

    reordering = _Reordering(trace)
    waiting = list(filter(is_early, chain.from_iterable(trace.groups)))
    for cluster in _clusters(trace, reach):
        waiting = reordering.take([*waiting, *filterfalse(is_early, cluster)])
        if len(waiting) > _MAX_OVERDUE:
            return None
    return None if waiting else replace(trace, groups=[[occurrence] for occurrence in reordering.order])


def _clusters(trace: Trace, reach: Fraction | float) -> Iterator[list[Occurrence]]:
    """The occurrences, in groups of neighbours within `reach`. In a group, literals come first and starts last."""
    clusters: list[list[Occurrence]] = []
    since = Fraction(0)
    for happening, group in zip(trace.run.happenings, trace.groups, strict=True):
        if not clusters or happening.time - since > reach:
            clusters.append([])
        clusters[-1] += group
        since = happening.time
    for cluster in clusters:
        yield sorted(cluster, key=lambda o: (bool(o.act.event.step), o.act.event.moment is Moment.START))


class _Reordering:
    """The order that has been chosen so far, and the state that it leads to."""

    def __init__(self, trace: Trace) -> None:
        self.trace, self.state = trace, State.initial(trace.task)
        self.windowed = [
            {condition for _, condition in window_conditions(trace, a).conditions} for a in trace.actions
        ]
        self.order: list[Occurrence] = []
        self.begun: set[int] = set()
        self.readers: dict[Variable, set[int]] = {}
        """For each variable, the running steps whose invariants read it."""

    def take(self, occurrences: list[Occurrence]) -> list[Occurrence]:
        """Add as many of the occurrences to the order as possible, and return the rest."""
        wanted = Counter(fact for occurrence in occurrences for fact in self._needs(occurrence))
        # A careful pass skips any occurrence that deletes what a waiting one needs. If that makes no progress, one
        # such occurrence is let through, and then the passes are careful again.
        careful = True
        while occurrences:
            left: list[Occurrence] = []
            for index, occurrence in enumerate(occurrences):
                own, act = self._needs(occurrence), occurrence.act
                harmful = any(wanted[fact] > (fact in own) for fact in act.deletes - act.adds)
                if (careful and harmful) or not self._try(occurrence):
                    left.append(occurrence)
                    continue
                wanted.subtract(own)
                if not careful:
                    left += occurrences[index + 1 :]
                    break
            if len(left) == len(occurrences) and not careful:
                break
            occurrences, careful = left, len(left) < len(occurrences)
        return occurrences

    def _needs(self, occurrence: Occurrence) -> frozenset[Atom]:
        event = occurrence.act.event
        if event.step and event.moment is Moment.START:
            return event.snap.needs | self.trace.action_at(occurrence.point).throughout.needs
        return event.snap.needs

    def _try(self, occurrence: Occurrence) -> bool:
        """Add the occurrence to the order, if it can happen now. Returns whether it was added."""
        point, act = occurrence
        event, step = act.event, step_of(point) if act.event.step else 0
        starts = event.moment is Moment.START
        if step and not ((starts or step in self.begun) and self._met(step, event.snap.conditions)):
            return False
        # Apply the effects, and undo them if they break the invariant of a running step.
        state, writes = self.state, act.writes
        held = state.facts.intersection(writes)
        values = {u.fluent: state.values[u.fluent] for u in act.updates if u.fluent in state.values}
        self._apply(act, self.trace.steps[step - 1].duration if step else None)
        affected = {n for variable in writes for n in self.readers.get(variable, ())} - {step}
        if step and starts:
            affected.add(step)
        if not all(self._met(n, self.trace.actions[n - 1].throughout.conditions) for n in affected):
            state.facts.difference_update(writes)
            state.facts |= held
            state.values.update(values)
            return False
        self.order.append(occurrence)
        self.begun.add(step)
        for variable in reads(*self.trace.actions[step - 1].throughout.conditions) if step else ():
            readers = self.readers.setdefault(variable, set())
            (readers.add if starts else readers.discard)(step)
        return True

    def _met(self, step: int, conditions: tuple[Condition, ...]) -> bool:
        duration = self.trace.steps[step - 1].duration
        return all(self.state.holds(c, duration) or c in self.windowed[step - 1] for c in conditions)

    def _apply(self, act: Act, duration: Fraction | None) -> None:
        state = self.state
        with suppress(Undefined):
            for update, amount in [(update, state.value(update.amount, duration)) for update in act.updates]:
                state.values[update.fluent] = state.updated(update, amount)
        state.facts -= act.deletes
        state.facts |= act.adds
