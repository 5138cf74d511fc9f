"""Finding the order that a plan means, where its printed times do not show one that works."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from planning.model.domain import Moment
from planning.model.expression import Atom, Condition, Variable, reads
from planning.simulation.state import State, Undefined
from planning.timing.trace import Mark, Trace, step_of
from planning.timing.windows import gates

_MAX_OVERDUE = 500
"""With more happenings than this held back at once, the plan is wrong in more than its times."""


def untangled(trace: Trace, reach: Fraction | float, hastened: int | None = None) -> Trace | None:
    """The trace with one point to a happening, in an order in which each finds what it needs.

    A point is held back until its conditions hold and it breaks no invariant. Among points within `reach` of
    each other ends go first, and one that deletes what another needs goes last. The `hastened` step goes at
    its first chance, however late it is printed. This is a guess at an order, not a verdict: the simulator
    judges the schedule that comes of it.
    """
    sorter = _Sorter(trace)
    waiting = [mark for group in trace.groups for mark in group if step_of(mark.point) == hastened]
    for cluster in _clusters(trace, reach):
        waiting = sorter.take(waiting + [mark for mark in cluster if step_of(mark.point) != hastened])
        if len(waiting) > _MAX_OVERDUE:
            return None
    return None if waiting else replace(trace, groups=[[mark] for mark in sorter.order])


def _clusters(trace: Trace, reach: Fraction | float) -> Iterator[list[Mark]]:
    clusters: list[list[Mark]] = []
    since = Fraction(0)
    for happening, group in zip(trace.run.happenings, trace.groups, strict=True):
        if not clusters or happening.time - since > reach:
            clusters.append([])
        clusters[-1] += group
        since = happening.time
    for cluster in clusters:
        yield sorted(cluster, key=lambda m: (bool(m.act.event.step), m.act.event.moment is Moment.START))


class _Sorter:
    def __init__(self, trace: Trace) -> None:
        self.trace, self.state = trace, State.initial(trace.task)
        self.gated = [{condition for _, condition in gates(trace, a).conditions} for a in trace.actions]
        self.order: list[Mark] = []
        self.begun: set[int] = set()
        self.watchers: dict[Variable, set[int]] = {}
        """For each variable, the running steps whose invariants read it."""

    def take(self, marks: list[Mark]) -> list[Mark]:
        """Put as many of the marks in order as can go, and return the rest."""
        wanted = Counter(fact for mark in marks for fact in self._needs(mark))
        polite = True
        while marks:
            left: list[Mark] = []
            for index, mark in enumerate(marks):
                own = self._needs(mark)
                harmful = any(wanted[fact] > (fact in own) for fact in mark.act.deletes - mark.act.adds)
                if (polite and harmful) or not self._go(mark):
                    left.append(mark)
                    continue
                wanted.subtract(own)
                if not polite:
                    left += marks[index + 1 :]
                    break
            if len(left) == len(marks) and not polite:
                break
            marks, polite = left, len(left) < len(marks)
        return marks

    def _needs(self, mark: Mark) -> frozenset[Atom]:
        event = mark.act.event
        if event.step and event.moment is Moment.START:
            return event.snap.needs | self.trace.action_at(mark.point).throughout.needs
        return event.snap.needs

    def _go(self, mark: Mark) -> bool:
        """Let the mark happen now, if it can."""
        event, step = mark.act.event, step_of(mark.point) if mark.act.event.step else 0
        starts = event.moment is Moment.START
        if step and not ((starts or step in self.begun) and self._met(step, event.snap.conditions)):
            return False
        state, writes = self.state, mark.act.writes
        held = state.facts.intersection(writes)
        values = {u.fluent: state.values[u.fluent] for u in mark.act.updates if u.fluent in state.values}
        self._apply(mark, self.trace.steps[step - 1].duration if step else None)
        exposed = {n for variable in writes for n in self.watchers.get(variable, ())} - {step}
        exposed |= {step} if step and starts else set()
        if not all(self._met(n, self.trace.actions[n - 1].throughout.conditions) for n in exposed):
            state.facts.difference_update(writes)
            state.facts |= held
            state.values.update(values)
            return False
        self.order.append(mark)
        self.begun.add(step)
        for variable in reads(*self.trace.actions[step - 1].throughout.conditions) if step else ():
            watchers = self.watchers.setdefault(variable, set())
            (watchers.add if starts else watchers.discard)(step)
        return True

    def _met(self, step: int, conditions: tuple[Condition, ...]) -> bool:
        duration = self.trace.steps[step - 1].duration
        return all(self.state.holds(c, duration) or c in self.gated[step - 1] for c in conditions)

    def _apply(self, mark: Mark, duration: Fraction | None) -> None:
        state, act = self.state, mark.act
        with suppress(Undefined):
            for update, amount in [(update, state.value(update.amount, duration)) for update in act.updates]:
                state.values[update.fluent] = state.updated(update, amount)
        state.facts -= act.deletes
        state.facts |= act.adds
