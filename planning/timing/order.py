"""The order that every schedule of a plan keeps, between happenings that use the same fact or fluent."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from planning.model.domain import Moment
from planning.model.expression import Compare, Condition, Variable, conjuncts, is_literal, reads
from planning.simulation.trajectory import ground_constraints
from planning.timing.network import Origin
from planning.timing.trace import Occurrence, Trace, end, start, step_of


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
            strict = constraint.operator != "within"
            watch(constraint.conditions, Origin("watched", constraint), strict)
    for (variables, strict, comparison), origin in watched.items():
        occurrences = {(index, w.point): w for variable in variables for index, w in writes[variable]}
        entries: list[tuple[int, object]] = [(point, index) for index, point in sorted(occurrences)]
        yield Ordering(entries, variables, origin, strict)
        # Simultaneous writes skip the state between them, which may break the condition. So they stay together.
        for _, keys in groupby(sorted(occurrences), key=lambda key: key[0]):
            together = [occurrences[key] for key in keys]
            if len(together) > 1 and not (comparison and _one_way(together, variables)):
                yield Ordering(
                    [(occurrence.point, 0) for occurrence in together], variables, origin, tied=True
                )


def _one_way(occurrences: list[Occurrence], variables: frozenset[Variable]) -> bool:
    """Whether the occurrences all increase one fluent, or all decrease it.

    A bound that holds before and after them then also holds between them.
    """
    updates = [update for _, act in occurrences for update in act.updates if update.fluent in variables]
    return len({(update.operator, update.fluent) for update in updates}) == 1 and updates[0].additive
