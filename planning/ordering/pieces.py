"""A piece of a plan: consecutive happenings that may change order, while the rest keep theirs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from planning.model.expression import Atom, Compare, Condition, Not, Number, TimeTerm, Variable, reads, walk
from planning.model.ground import ground_goals
from planning.simulation.state import State
from planning.simulation.trajectory import ground_constraints
from planning.timing.encoding import Encoding
from planning.timing.order import Ordering
from planning.timing.trace import end, start, step_of

_INSIDE = object()
"""The label that makes all the points of a piece one block of an `Ordering`."""


@dataclass(frozen=True)
class Piece:
    """The `happenings` of the encoding's trace, by their indexes. Only the whole may be of an invalid plan."""

    encoding: Encoding
    happenings: range

    @classmethod
    def whole(cls, encoding: Encoding) -> "Piece":
        return cls(encoding, range(len(encoding.trace.groups)))

    @property
    def is_whole(self) -> bool:
        return len(self.happenings) == len(self.encoding.trace.groups)

    @cached_property
    def points(self) -> dict[int, None]:
        """The points of the happenings, in order."""
        groups = self.encoding.trace.groups
        return dict.fromkeys(point for index in self.happenings for point, _ in groups[index])

    @cached_property
    def steps(self) -> dict[int, None]:
        """The steps that run during the piece, in order."""
        trace, running = self.encoding.trace, dict[int, None]()
        for index, group in enumerate(trace.groups[: self.happenings.stop]):
            for point in (point for point, _ in group if point not in trace.literals):
                running[step_of(point)] = None
                is_over = point == end(step_of(point)) or not trace.action_at(point).end
                if is_over and index < self.happenings.start:
                    del running[step_of(point)]
        return running

    def cuts(self, step: int) -> bool:
        """Whether the step starts or ends outside the piece."""
        durative = self.encoding.trace.actions[step - 1].end is not None
        return start(step) not in self.points or (durative and end(step) not in self.points)

    @cached_property
    def initial(self) -> State:
        """The state before the piece."""
        return self._state_after(self.happenings.start)

    def is_fixed(self, condition: Condition) -> bool:
        """Whether the condition has one truth value throughout the whole plan, in every order."""
        changing = self.encoding.trace.changing
        return changing.isdisjoint(reads(condition)) and TimeTerm.DURATION not in walk(condition)

    def goals(self, changing: Iterable[Variable]) -> Iterator[Condition]:
        """What must hold after the piece. The rest of the plan must find the values that it finds now."""
        trace = self.encoding.trace
        if self.is_whole:
            yield from ground_goals(trace.task)
            return
        rules = (c for constraint, _ in ground_constraints(trace.task) for c in constraint.conditions)
        later = (act.event for group in trace.groups[self.happenings.stop :] for _, act in group)
        read = reads(*ground_goals(trace.task), *rules).union(
            *(trace.action_at(start(trace.numbers[event.step - 1])).reads for event in later if event.step)
        )
        final = self._state_after(self.happenings.stop)
        for variable in sorted(read.intersection(changing), key=str):
            if isinstance(variable, Atom):
                yield variable if variable in final.facts else Not(variable)
            elif variable in final.values:
                yield Compare("=", variable, Number(final.values[variable]))

    def orderings(self, pinned: frozenset[Variable]) -> Sequence[Ordering]:
        """The order to keep: all of the plan's, except within the piece. Pinned variables keep that part too."""
        if self.is_whole:
            return [o for o in self.encoding.orderings if not pinned.isdisjoint(o.variables)]
        found = []
        for ordering in self.encoding.orderings:
            inside = {label for point, label in ordering.entries if point in self.points}
            if not inside or not pinned.isdisjoint(ordering.variables):
                found.append(ordering)
            elif not ordering.tied and not ordering.pinned:
                entries = [(p, _INSIDE if p in self.points else label) for p, label in ordering.entries]
                found.append(ordering._replace(entries=entries) if len(inside) > 1 else ordering)
        return found

    def _state_after(self, happenings: int) -> State:
        run = self.encoding.trace.run
        return next(run.walk(happenings - 1)).after if happenings else State.initial(run.task)
