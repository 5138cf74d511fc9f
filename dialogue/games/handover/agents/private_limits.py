"""What a party's private model asks of the times of a plan, beyond what all can see in the handovers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from math import inf
from typing import cast

from dialogue.games.handover.protocol.content import Outline
from dialogue.games.handover.timeline import Timeline
from planning.model.expression import Condition, Variable, reads
from planning.model.renaming import Renaming
from planning.model.uncertain import ranges_in
from planning.simulation.run import Run
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.network import TimeConstraint, Within
from planning.timing.order import Ordering
from planning.timing.projection import Lag, as_lags, lags_of, without_points
from planning.timing.trace import BEGIN, FINISH, end, start, step_of, trace_of

_OF_ONE_STEP = ("frame", "held", "started")
"""The kinds of constraint that say nothing of a step but its own progress."""


@dataclass(frozen=True, eq=False)
class PrivateLimits:
    """`run` has the party's `own` steps among the others' handovers. Steps and points are numbered as in that run.

    `handovers` has the number in the `timeline` of each step that is a handover, whoever's it is. `names` leads from
    the names of the run to the common ones.
    """

    timeline: Timeline
    run: Run
    own: frozenset[int]
    handovers: Mapping[int, int]
    names: Renaming = field(default_factory=Renaming)

    @cached_property
    def own_lags(self) -> list[Lag]:
        """All the lags among the party's own steps."""
        encoding = self._rigid
        return [lag for lag in lags_of(encoding, encoding.orderings, self.own) if lag.before != FINISH]

    @cached_property
    def outer_lags(self) -> list[Lag]:
        """The private lags that reach another party's handover. A constraint such as `within` makes them."""
        encoding = self._rigid
        lags = as_lags(encoding, self._private(encoding), encoding.numbers)
        lags = without_points(lags, lambda point: point >= len(encoding.printed))
        return [lag for lag in lags if self.is_foreign(lag.before) or self.is_foreign(lag.after)]

    @cached_property
    def latest_times(self) -> dict[int, Fraction]:
        """The latest time of each point from which an outer lag runs.

        No party hears when another uses its window. So the earlier point must leave room for the later one at its
        planned time, which is its earliest.
        """
        encoding, found = self._rigid, dict[int, Fraction]()
        for before, after, least in self.outer_lags:
            if before != BEGIN:
                time = (Fraction(0) if after == BEGIN else encoding.time(encoding.printed[after])) - least
                found[before] = min(time, found.get(before, time))
        return found

    def is_foreign(self, point: int) -> bool:
        """Whether the point belongs to a handover of another party."""
        return step_of(point) in self.handovers and step_of(point) not in self.own

    @cached_property
    def outline(self) -> Outline:
        """The timing of the party's work, without the private steps that the lags alone can stand for."""
        encoding, steps, known = self._free, self.run.plan.steps, self._free.options.took
        uncertain = ranges_in(self.run.plan, self.run.task.problem.uncertain)
        uncertain = {n: own for n, own in uncertain.items() if n in self.own and n not in known}
        flexible = {n: span for n in sorted(self.own) if len(set(span := encoding.spans[n - 1])) > 1}
        certain = self.own - self.handovers.keys() - uncertain.keys() - flexible.keys()
        constraints = list(self._private(encoding, with_progress=True))
        lags = as_lags(encoding, constraints, certain)

        # A step that only waits for others can start as soon as they let it, whatever has overrun. One with an upper
        # bound may have to start before an overrun is known, and a lag around it would hide that.
        upper_bounds = (lag for lag in lags if lag.least < 0 and not lag.is_latest_time)
        bounded = {step_of(point) for lag in upper_bounds for point in lag[:2]}
        private = sorted(self.own - self.handovers.keys() - (certain - bounded))
        numbers = {**self.handovers, **{n: i for i, n in enumerate(private, len(self.timeline.actions) + 1)}}
        points = {at(n): at(i) for n, i in numbers.items() for at in (start, end)}
        points |= {BEGIN: BEGIN, FINISH: FINISH}
        lags = without_points(lags, lambda point: point not in points)

        # The lags do not tell what another duration does to continuous change, or to an action that reads it.
        unchecked = sorted(self.own & numbers.keys())
        if not encoding.depends_on_flows:
            unchecked = [n for n in unchecked if steps[n - 1].action.name in encoding.trace.duration_readers]
        return Outline(
            tuple((steps[n - 1].start, steps[n - 1].duration) for n in private),
            tuple(sorted({(points[before], points[after], least) for before, after, least in lags})),
            tuple((numbers[n], own.shortest, own.longest, own.likeliest) for n, own in uncertain.items()),
            tuple((numbers[n], span.shortest, span.longest) for n, span in flexible.items()),
            any(map(self._is_one_way_of_several, constraints)),
            tuple(numbers[n] for n in unchecked),
        )

    @cached_property
    def _free(self) -> Encoding:
        return Encoding(trace_of(self.run), ScheduleOptions(own_gaps=True, own_durations=True))

    @cached_property
    def _rigid(self) -> Encoding:
        """The network in which each handover lasts as long as was said."""
        lengths = ((n, self.run.plan.step(n).duration) for n in self.handovers)
        took = {n: length for n, length in lengths if length is not None}
        return Encoding(trace_of(self.run), ScheduleOptions(took=took, own_gaps=True, own_durations=True))

    def _private(self, encoding: Encoding, with_progress: bool = False) -> Iterator[TimeConstraint]:
        """The constraints that the handovers do not show, apart from durations."""
        order = [ordering for ordering in encoding.orderings if not self._is_shown(ordering)]
        for constraint in encoding.network_of(order).constraints:
            kind, subject = constraint.origin
            if kind in _OF_ONE_STEP:
                if with_progress and step_of(max(constraint[:2])) in self.own:
                    if isinstance(constraint, Within):  # What has started has no latest time left to keep.
                        constraint = constraint._replace(windows=((constraint.windows[0][0], inf),))
                    yield constraint
            elif not constraint.origin.is_duration and not (kind == "window" and self._is_said(subject)):
                yield constraint

    def _is_shown(self, ordering: Ordering) -> bool:
        kind, subject = ordering.origin
        if kind in ("mutex", "invariant"):
            return all(map(self._is_shared, ordering.variables))
        return kind == "watched" and self._is_said(subject)

    def _is_one_way_of_several(self, constraint: TimeConstraint) -> bool:
        """Whether the lags, or a need that stands for a private condition, allow less than this constraint does."""
        kind, subject = constraint.origin
        if isinstance(constraint, Within) and kind == "window":
            return len(constraint.windows) > 1 or any(map(self._is_shared, reads(cast(Condition, subject))))
        return kind == "pinned"

    def _is_shared(self, variable: Variable) -> bool:
        return self.timeline.common.is_shared(self.names(variable))

    def _is_said(self, condition: object) -> bool:
        return str(self.names(condition)) in self._needs

    @cached_property
    def _needs(self) -> frozenset[str]:
        return frozenset(need for one in self.timeline.draft.handovers for need in one.handover.needs)
