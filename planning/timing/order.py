"""The order that every schedule of a plan keeps, between happenings that use the same fact or fluent.

`orderings` has the order that discrete change needs, and `continuous_orderings` has what continuous change adds.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import groupby
from typing import NamedTuple

from planning.model.domain import IF_EVER_WITHIN, Moment, Update
from planning.model.expression import (
    Compare,
    Condition,
    Expression,
    Fluent,
    Variable,
    conjuncts,
    degree,
    is_literal,
    reads,
)
from planning.model.graphs import components
from planning.simulation.run import Span
from planning.simulation.state import State, Undefined
from planning.simulation.trajectory import ground_constraints
from planning.timing.network import Origin
from planning.timing.trace import Occurrence, Trace, end, is_end, start, step_of


class Ordering(NamedTuple):
    """Points in the plan's order, each with a label. Neighbours with equal labels form a block with no inner order.

    Each block comes after the block before it, and at least epsilon after if the ordering is `strict`. In a
    `tied` ordering the points of a block are simultaneous. In a `pinned` one all points keep their gaps as in the plan.
    `variables` are those that the order protects.
    """

    entries: Sequence[tuple[int, object]]
    variables: frozenset[Variable]
    origin: Origin
    strict: bool = False
    tied: bool = False

    @property
    def pinned(self) -> bool:
        return self.origin.kind == "pinned"

    def blocks(self) -> list[list[int]]:
        blocks: list[list[int]] = []
        current: object = None
        for point, label in self.entries:
            if label != current:
                blocks.append([])
                current = label
            blocks[-1].append(point)
        return blocks

    def apart(self, one: int, other: int) -> list["Ordering"]:
        """Orderings that keep all of this one, except the order between the two steps."""
        if not {one, other} <= {step_of(point) for point, _ in self.entries}:
            return [self]
        return [self._replace(entries=[e for e in self.entries if step_of(e[0]) != n]) for n in (one, other)]


_ENDS, _WRITES, _STARTS = range(3)
"""The order within one happening, as an invariant sees it."""

Writes = dict[Variable, list[tuple[int, Occurrence]]]
"""For each variable, its writers in order, each with the index of its happening."""


def orderings(trace: Trace) -> list[Ordering]:
    """All the order to keep. Its size is linear in the plan's size, because only neighbouring blocks are related."""
    writes: Writes = defaultdict(list)
    for index, group in enumerate(trace.groups):
        for occurrence in group:
            for variable in set(occurrence.act.writes):
                writes[variable].append((index, occurrence))
    writes = dict(sorted(writes.items()))
    return [*_mutexes(trace, writes), *_invariants(trace, writes), *_watched(trace, writes)]


def _mutexes(trace: Trace, writes: Writes) -> Iterator[Ordering]:
    """For each variable, the order of its mutex uses.

    Uses of one kind commute. A point that sets a variable, or uses it in two ways, commutes with no other point.
    """
    users: dict[Variable, list[tuple[int, object]]] = {variable: [] for variable in writes}
    for group in trace.groups:
        for point, act in group:
            free = trace.window_conditions[step_of(point) - 1].facts if act.event.step else ()
            reading = (point, "reads")  # One object for all, since a quantifier may read thousands of facts.
            for variable, use in act.uses():
                entries = users.get(variable)
                if entries is None or variable in free:
                    continue
                # A label that is the point itself equals no other, so such a point is a block of its own.
                if not entries or entries[-1][0] != point:
                    entries.append(reading if use == "reads" else (point, point if use == "sets" else use))
                elif entries[-1][1] != use:
                    entries[-1] = (point, point)
    for variable, entries in users.items():
        if len(entries) > 1:
            yield Ordering(entries, frozenset([variable]), Origin("mutex", variable), strict=True)


def _invariants(trace: Trace, writes: Writes) -> Iterator[Ordering]:
    """For each variable, the order between its writes and the steps whose invariants read it.

    An invariant holds on an open interval, so in one happening ends come first, then writes, then starts.
    """
    events: dict[Variable, list[tuple[int, int, int]]] = defaultdict(list)
    place = {point: index for index, group in enumerate(trace.groups) for point, _ in group}
    for number, action in enumerate(trace.actions, 1):
        for variable in action.throughout.reads if action.end else ():
            if variable in writes and variable not in trace.window_conditions[number - 1].facts:
                events[variable].append((place[start(number)], _STARTS, start(number)))
                events[variable].append((place[end(number)], _ENDS, end(number)))
    for variable, own in sorted(events.items()):
        own += [(index, _WRITES, occurrence.point) for index, occurrence in writes[variable]]
        entries = [(point, phase == _WRITES) for _, phase, point in sorted(own)]
        yield Ordering(entries, frozenset([variable]), Origin("invariant", variable))


def _watched(trace: Trace, writes: Writes) -> Iterator[Ordering]:
    """The order of the writes to each compound condition that must hold over an interval.

    With that order kept, the condition passes through the same states as in the plan.
    """
    watched: dict[tuple[frozenset[Variable], bool, bool], Origin] = {}

    def watch(conditions: Iterable[Condition], origin: Origin, strict: bool = False) -> None:
        conditions = tuple(conditions)
        # The order of one literal's writes is kept already, since they are mutex.
        if len(conditions) > 1 or not is_literal(conditions[0]):
            variables = frozenset(variable for variable in reads(*conditions) if variable in writes)
            if not variables.isdisjoint(trace.written):
                watched.setdefault((variables, strict, isinstance(conditions[0], Compare)), origin)

    for action in dict.fromkeys(trace.actions):
        guards = (g for effect in (action.end.guarded if action.end else ()) for g in effect.guards)
        guard_tests = (guard.condition for guard in guards if guard.moment is Moment.THROUGHOUT)
        for test in (*action.throughout.tests, *guard_tests):
            watch([test], Origin("watched", test))
    for constraint, norm in ground_constraints(trace.task):
        if constraint.operator == "always":
            for part in conjuncts(constraint.conditions[0]):
                watch([part], Origin("watched", norm or constraint))
        elif constraint.operator != "at end":
            strict = constraint.operator not in ("within", IF_EVER_WITHIN)
            watch(constraint.conditions, Origin("watched", norm or constraint), strict)
    for (variables, strict, comparison), origin in watched.items():
        occurrences = {(index, w.point): w for variable in variables for index, w in writes[variable]}
        entries: list[tuple[int, object]] = [(point, index) for index, point in sorted(occurrences)]
        yield Ordering(entries, variables, origin, strict)
        # Simultaneous writes skip the state between them, which may break the condition. So they stay together.
        for _, keys in groupby(sorted(occurrences), key=lambda key: key[0]):
            together = [occurrences[key] for key in keys]
            if len(together) > 1 and not (comparison and _one_way(together, variables)):
                yield Ordering([(point, 0) for point, _ in together], variables, origin, tied=True)


def _one_way(occurrences: list[Occurrence], variables: frozenset[Variable]) -> bool:
    """Whether the occurrences all increase one fluent, or all decrease it.

    A bound that holds before and after them then also holds between them.
    """
    updates = [update for _, act in occurrences for update in act.updates if update.fluent in variables]
    return len({(update.operator, update.fluent) for update in updates}) == 1 and updates[0].additive


_READER_ENDS, _FLOW_ENDS, _OTHER, _FLOW_STARTS, _READER_STARTS = range(5)
"""The order within one happening. An invariant may hold only because it starts or ends together with a flow."""


class _FluentUse(NamedTuple):
    happening: int
    phase: int
    point: int


def continuous_orderings(trace: Trace, spans: Sequence[Span]) -> Iterator[Ordering]:
    """For each group of fluents that move, the order of its busy periods, and a `pinned` ordering for each period.

    The value of such a fluent depends on how much time passes, and a temporal network cannot express that. So the
    duration of a step with a continuous effect stays as it is. While the fluent moves, the happenings that use it also
    keep their gaps: they are *pinned*. At other times they keep only their order.
    """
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
        if constraint.operator == "always":
            together += map(reads, conjuncts(constraint.conditions[0]))
        else:
            together.append(reads(*constraint.conditions))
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

    for test, duration in tests:
        free -= {fluent for fluent in free & reads(test) if not holds_in_range(test, fluent, duration)}
    return {*free}


def _ranges(trace: Trace, spans: Sequence[Span]) -> dict[Fluent, list[Fraction]]:
    """The lowest and highest value of each flowing fluent to which the steps only add fixed amounts."""
    initial, untimed = State.initial(trace.task), trace.flowing.difference(trace.task.timelines)
    ranges = {fluent: [value, value] for fluent, value in initial.values.items() if fluent in untimed}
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
