"""What a schedule must keep of a plan's times, so that continuous change has the same results.

The value of a fluent that changes continuously depends on how much time passes, and a temporal network cannot express
that. So the duration of a step with a continuous effect stays as it is. While such a fluent moves, the happenings that
use it also keep their gaps: they are *pinned*. At other times they keep only their order.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import groupby
from typing import NamedTuple

from planning.model.domain import Moment, Update
from planning.model.expression import (
    Compare,
    Condition,
    Expression,
    Fluent,
    Variable,
    conjuncts,
    degree,
    reads,
)
from planning.model.graphs import components
from planning.simulation.run import Span
from planning.simulation.state import State, Undefined
from planning.simulation.trajectory import ground_constraints
from planning.timing.network import Origin
from planning.timing.order import Ordering
from planning.timing.trace import Occurrence, Trace, is_end

_READER_ENDS, _FLOW_ENDS, _OTHER, _FLOW_STARTS, _READER_STARTS = range(5)
"""The order within one happening. An invariant may hold only because it starts or ends together with a flow."""


class _FluentUse(NamedTuple):
    happening: int
    phase: int
    point: int


def continuous_orderings(trace: Trace, spans: Sequence[Span]) -> Iterator[Ordering]:
    """For each group of fluents that move, the order of its busy periods, and a `pinned` ordering for each period."""
    moving = trace.flowing - _in_range_at_any_time(trace, spans)
    for variables, uses in _uses(trace, moving).items():
        fluents = tuple(sorted(variables & moving))
        entries: list[tuple[int, object]] = []
        for number, (is_busy, points) in enumerate(_periods(uses)):
            if not is_busy:
                entries += ((point, number) for point in points)
                continue
            entries += (points[0], (number, "first")), (points[-1], (number, "last"))
            yield Ordering([(point, point) for point in points], variables, Origin("pinned", fluents))
        yield Ordering(entries, variables, Origin("continuous", fluents))


def _periods(uses: list[_FluentUse]) -> Iterator[tuple[bool, list[int]]]:
    """The points of each period in which some flow runs, with True, and of each period between those, with False."""
    flows, periods, labelled = 0, 0, []
    for use in sorted(uses):
        periods += use.phase == _FLOW_STARTS and not flows
        flows += use.phase == _FLOW_STARTS
        labelled.append(((flows > 0, periods), use.point))
        flows -= use.phase == _FLOW_ENDS
    for (is_busy, _), members in groupby(labelled, key=lambda pair: pair[0]):
        yield is_busy, [point for _, point in members]


def _uses(trace: Trace, moving: frozenset[Variable]) -> dict[frozenset[Variable], list[_FluentUse]]:
    """The points that bear on each group of variables."""
    group_of = _groups(trace, moving)
    found: dict[frozenset[Variable], list[_FluentUse]] = defaultdict(list)
    for index, happening in enumerate(trace.groups if moving else ()):
        for occurrence in happening:
            phases = {group_of[v]: phase for v, phase in _phases(trace, occurrence, moving) if v in group_of}
            for group, phase in phases.items():
                found[group].append(_FluentUse(index, phase, occurrence.point))
    return dict(sorted(found.items(), key=lambda item: sorted(item[0])))


def _phases(
    trace: Trace, occurrence: Occurrence, moving: frozenset[Variable]
) -> Iterator[tuple[Variable, int]]:
    """Each variable that the point uses, with the phase of that use. A later use overrules an earlier one."""
    point, act = occurrence
    yield from ((variable, _OTHER) for variable in act.writes | (act.reads & moving))
    if act.event.step and (action := trace.action_at(point)).end:
        reader, flow = (_READER_ENDS, _FLOW_ENDS) if is_end(point) else (_READER_STARTS, _FLOW_STARTS)
        yield from ((variable, reader) for variable in action.throughout.reads & moving)
        yield from ((variable, flow) for variable in action.throughout.writes & moving)


def _groups(trace: Trace, moving: frozenset[Variable]) -> dict[Variable, frozenset[Variable]]:
    """Each moving fluent belongs with what its rates read, and with what shares a lasting condition with it."""
    snaps = [action.throughout for action in dict.fromkeys(trace.actions)]
    together = [reads(update.fluent, update.amount) for snap in snaps for update in snap.possible_updates]
    together += [reads(test) for snap in snaps for test in snap.tests]
    together += [reads(guard) for guard in _guards(trace, Moment.THROUGHOUT)]
    for constraint, _ in ground_constraints(trace.task):
        is_always = constraint.operator == "always"
        together += (
            map(reads, conjuncts(constraint.conditions[0])) if is_always else [reads(*constraint.conditions)]
        )
    changing = trace.changing | moving
    links = [variables & changing for variables in together if not moving.isdisjoint(variables)]
    return components([*links, *({fluent} for fluent in moving)])


def _guards(trace: Trace, *moments: Moment) -> list[Condition]:
    effects = (effect for action in trace.actions for snap in action.snaps for effect in snap.guarded)
    return [guard.condition for effect in effects for guard in effect.guards if guard.moment in moments]


def _in_range_at_any_time(trace: Trace, spans: Sequence[Span]) -> set[Variable]:
    """The fluents that need no pins: every condition on them holds, whichever of their changes have come so far.

    A battery that is only drained, and ends with some charge left, is such a fluent.
    """
    initial, ranges = State.initial(trace.task), _ranges(trace, spans)
    snaps = [(snap, span.shortest) for a, span in zip(trace.actions, spans, strict=True) for snap in a.snaps]
    others: list[Expression] = [*_guards(trace, *Moment)]
    others += (update.amount for snap, _ in snaps for update in snap.possible_updates)
    others += (bound.limit for snap, _ in snaps for bound in snap.bounds)
    tests = [(test, duration) for snap, duration in snaps for test in snap.tests]
    for constraint, _ in ground_constraints(trace.task):
        if constraint.operator == "always":
            tests += ((part, Fraction(0)) for part in conjuncts(constraint.conditions[0]))
        elif constraint.operator != "at end":
            others += constraint.conditions
    free = ranges.keys() - reads(*others)

    def holds_in_range(test: Condition, fluent: Fluent, duration: Fraction) -> bool:
        # A handover says `(= f f)` for a read whose condition is private.
        if not isinstance(test, Compare) or test.operator == "=":
            return False
        if degree(test, {fluent.name}) > 1 or len(reads(test) & trace.changing) > 1:
            return False
        known = {v: initial.values[v] for v in reads(test) if isinstance(v, Fluent) and v in initial.values}
        return all(State(set(), known | {fluent: level}).holds(test, duration) for level in ranges[fluent])

    failing = {
        f for test, duration in tests for f in free & reads(test) if not holds_in_range(test, f, duration)
    }
    return {*free - failing}


def _ranges(trace: Trace, spans: Sequence[Span]) -> dict[Fluent, list[Fraction]]:
    """The lowest and highest value of each flowing fluent to which the steps only add fixed amounts."""
    initial = State.initial(trace.task)
    values = initial.values.items()
    ranges = {
        f: [value, value] for f, value in values if f in trace.flowing and f not in trace.task.timelines
    }
    for action, span, model_span in zip(trace.actions, spans, trace.spans, strict=True):
        durations = {span.shortest, model_span.nearest(span.shortest)}  # Two, if the duration is rounded.
        for snap in action.snaps:
            for update in (update for update in snap.possible_updates if update.fluent in ranges):
                amounts = _amounts(trace, initial, update, durations, snap is action.throughout)
                if not amounts:
                    del ranges[update.fluent]
                    continue
                ranges[update.fluent][0] += min([Fraction(0), *amounts])
                ranges[update.fluent][1] += max([Fraction(0), *amounts])
    return ranges


def _amounts(
    trace: Trace, initial: State, update: Update, durations: set[Fraction], is_rate: bool
) -> list[Fraction]:
    """What the update adds for each of these durations. It is empty if that depends on the state."""
    sign = 1 if update.operator == "increase" else -1
    with suppress(Undefined):
        if update.additive and trace.changing.isdisjoint(reads(update.amount)):
            return [sign * initial.value(update.amount, d) * (d if is_rate else 1) for d in durations]
    return []
