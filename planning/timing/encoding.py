"""From a trace to its temporal network, and from a solution of the network back to a simulated plan."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import chain, pairwise
from math import inf, lcm
from operator import itemgetter

from planning.model.domain import Moment
from planning.model.expression import Condition
from planning.model.known_times import KnownTimes, by_number, step_numbers
from planning.model.norm import Deadline
from planning.model.numbers import EPSILON, TOLERANCE
from planning.model.plan import Plan, Step
from planning.simulation.intervals import Interval, intervals_of, joined
from planning.simulation.run import Fault, Span, other_faults
from planning.simulation.simulator import simulate
from planning.timing.network import Gap, Network, Origin, Ticks, TimeConstraint, Within, between, size
from planning.timing.order import Ordering, continuous_orderings, orderings
from planning.timing.timed_constraints import (
    before_norms_fail,
    constraint_bounds,
    constraint_times,
    party_lags,
    pinned_to_the_clock,
)
from planning.timing.trace import BEGIN, FINISH, Simulated, Trace, end, is_end, point_of, start, step_of

_SHORTEST, _LONGEST, _FRAME, _ZERO = map(Origin, ("shortest", "longest", "frame", "zero"))


@dataclass(frozen=True)
class ScheduleOptions:
    """What a schedule must meet besides the task. The keys of the mappings are step numbers.

    `not_before` and `end_after` are lower bounds on starts and ends. `end_after` applies only to steps whose
    durations can vary. `started` fixes starts. `took` has durations that overrule the model's.

    With `own_gaps`, epsilon shrinks to the plan's smallest gap between mutex happenings. With `own_durations`, a
    fixed duration stays as printed if that is within the tolerance. With `as_printed`, every constraint is
    loosened until it allows the plan's own times. Without `pins`, the gaps that continuous change depends on are free,
    so a solution of the network is only a candidate.
    """

    epsilon: Fraction = EPSILON
    tolerance: Fraction = TOLERANCE
    deadline: Fraction | None = None
    not_before: Mapping[int, Fraction] = field(default_factory=dict)
    end_after: Mapping[int, Fraction] = field(default_factory=dict)
    started: Mapping[int, Fraction] = field(default_factory=dict)
    took: Mapping[int, Fraction] = field(default_factory=dict)
    own_gaps: bool = False
    own_durations: bool = False
    as_printed: bool = False
    pins: bool = True

    def knowing(self, known: KnownTimes, steps: Sequence[Step]) -> ScheduleOptions:
        """The options with the progress that a task knows of these steps."""
        numbers = step_numbers(steps)
        started, took = by_number(known.started, numbers), by_number(known.took, numbers)
        waiting = {n: known.earliest_start(key) for key, n in numbers.items() if n not in started}
        unfinished = {n: known.now for n in started if n not in took}
        return replace(
            self,
            not_before=_later(self.not_before, waiting),
            end_after=_later(self.end_after, unfinished),
            started={**started, **self.started},
            took={**took, **self.took},
        )

    def faults(self, simulated: Simulated) -> list[Fault]:
        """The faults of the run, except for the durations that `took` overrules."""
        overruled = {place for place, number in enumerate(simulated.numbers, 1) if number in self.took}
        return other_faults(simulated.run, overruled)


def _later(one: Mapping[int, Fraction], other: Mapping[int, Fraction]) -> dict[int, Fraction]:
    return {**one, **{n: max(time, one.get(n, time)) for n, time in other.items() if time}}


class Encoding:
    """The temporal network of the schedules that keep a trace's order and meet the options.

    The network counts time in ticks. One unit of time has `scale` ticks.
    """

    def __init__(self, trace: Trace, options: ScheduleOptions) -> None:
        self.trace, known = trace, trace.task.problem.known
        self.options = options.knowing(known, trace.steps) if known else options
        self.numbers = range(1, len(trace.steps) + 1)
        self.orderings = orderings(trace)
        self.spans = [self._span(number) for number in self.numbers]
        if trace.flowing:
            self._add_continuous_orderings()
        # With this scale every time is a whole number of ticks. It is doubled, as an overlap may be half of a sum.
        self.scale = 2 * lcm(*{time.denominator for time in self._times()})
        self._windows: dict[tuple[Condition, bool], tuple[Interval, ...]] = {}

    def _add_continuous_orderings(self) -> None:
        for ordering in continuous_orderings(self.trace, tuple(self.spans)):
            if not ordering.pinned:
                self.orderings.append(ordering)
            elif self.options.pins and (rounded := self._rounded_durations(ordering)) is not None:
                self.orderings.append(ordering)
                for number, printed in rounded.items():
                    self.spans[number - 1] = Span(printed, printed)

    def _rounded_durations(self, pinned: Ordering) -> dict[int, Fraction] | None:
        """The printed durations that the pinned steps must keep, where the model's are slightly different.

        It is None if one of the steps cannot last as long as printed. The plan's gaps then mean nothing.
        """
        rounded = {}
        for number in {step_of(point) for point, _ in pinned.entries if point not in self.trace.literals}:
            printed = self.trace.steps[number - 1].duration or Fraction(0)
            if error := abs(self.spans[number - 1].nearest(printed) - printed):
                if error > self.options.tolerance or number in self.options.took:
                    return None
                rounded[number] = printed
        return rounded

    def ticks(self, time: Fraction | float) -> Ticks:
        """The time in ticks. A float is infinite, and a time that was asked for may fall between two ticks."""
        if isinstance(time, float):
            return time
        whole, rest = divmod(self.scale, time.denominator)
        return time * self.scale if rest else time.numerator * whole

    def time(self, ticks: Ticks) -> Fraction:
        assert not isinstance(ticks, float)
        return Fraction(ticks, self.scale)

    def bound(self, ticks: Ticks) -> Fraction | None:
        """The time of these ticks, or None if they are infinite."""
        return None if isinstance(ticks, float) else self.time(ticks)

    @cached_property
    def printed(self) -> list[Ticks]:
        """The time of each point in the trace itself."""
        times: list[Ticks] = []
        for step in self.trace.steps:
            begins = self.ticks(step.start)
            times += begins, begins + self.ticks(step.duration or Fraction(0))
        literals = [self.ticks(timed.time) for timed in self.trace.literals.values()]
        # The first two points are BEGIN and FINISH.
        return [min(times, default=0), max(times, default=0), *times, *literals]

    @cached_property
    def epsilon(self) -> Ticks:
        """The gap between mutex happenings. A gap too small for the simulator to see is raised to the tolerance."""
        asked, tolerance = self.options.epsilon, self.options.tolerance
        epsilon = self.ticks(asked if asked * 10 > tolerance else tolerance or EPSILON)
        if not self.options.own_gaps:
            return epsilon
        unseen = self.ticks(tolerance) // 10
        return min([epsilon, *(gap for gap in self._own_gaps() if gap > unseen)])

    @property
    def depends_on_flows(self) -> bool:
        """Whether a condition may fail, at some times, through continuous change."""
        return any(ordering.origin.kind == "continuous" for ordering in self.orderings)

    @cached_property
    def network(self) -> Network:
        return self.network_of(self.orderings)

    def network_of(self, order: Sequence[Ordering]) -> Network:
        """The network that keeps these orderings."""
        ranks = list(self._ranks)
        gaps: dict[tuple[int, int], Gap] = {}
        literals = self.trace.literals
        for ordering in (ordering for ordering in order if not ordering.pinned):
            least = self.epsilon if ordering.strict else 0
            blocks = ordering.blocks()
            # Tied points are simultaneous, which takes a gap of 0 each way.
            tied = pairwise(blocks[0]) if ordering.tied else ()
            pairs = [pair for a, b in tied for pair in ((a, b), (b, a))]
            for before, after in pairwise(blocks):
                if len(before) > 1 and len(after) > 1:
                    # Many points wait for many others. An extra point between them makes m + n gaps, not m * n.
                    extra_point = len(ranks)
                    ranks.append(max(ranks[point] for point in before) + 0.5)
                    gaps.update({(a, extra_point): Gap(a, extra_point, 0, ordering.origin) for a in before})
                    before = [extra_point]
                pairs += [(a, b) for a in before for b in after]
            # Two points get one gap, the strictest. Two timed literals need none, since neither can move.
            for a, b in pairs:
                if a != b and (a, b) not in gaps and not (a in literals and b in literals):
                    gaps[a, b] = Gap(a, b, least, ordering.origin)
                elif least and (a, b) in gaps:
                    gaps[a, b] = gaps[a, b]._replace(least=least)
        constraints = [*self.own_constraints, *gaps.values()]
        for pin in self.pins(order):
            constraints += pin, Gap(pin.after, pin.before, -pin.least, pin.origin)
        if self.trace.task.problem.known.shortest:
            constraints = list(self._for_shortest_estimates(constraints))
        return Network(ranks, self._loosened(constraints) if self.options.as_printed else constraints)

    def pins(self, order: Sequence[Ordering]) -> Iterator[Gap]:
        """The gaps that these orderings pin. An end is left out if its step's start and fixed duration decide it."""
        for ordering in (ordering for ordering in order if ordering.pinned and ordering.entries):
            (first, _), *others = ordering.entries
            points = {point for point, _ in ordering.entries}
            for point, _ in others:
                is_own_end = point not in self.trace.literals and is_end(point) and point - 1 in points
                if not (is_own_end and len(set(self.spans[step_of(point) - 1])) == 1):
                    yield Gap(first, point, self.printed[point] - self.printed[first], ordering.origin)

    def steps(self, times: Sequence[Ticks]) -> list[Step]:
        """The steps at these times, in the order of their numbers in the trace."""
        return [
            Step(
                self.time(times[start(number)]),
                action.call,
                self.time(times[end(number)] - times[start(number)]) if action.end else None,
            )
            for number, action in enumerate(self.trace.actions, 1)
        ]

    def simulate(self, times: Sequence[Ticks]) -> Simulated:
        """The simulation of the steps at these times."""
        earliest, points = self.network.earliest.times, slice(start(1), end(len(self.numbers)) + 1)
        return self.earliest if times[points] == earliest[points] else self._simulate(times)

    @cached_property
    def earliest(self) -> Simulated:
        """The simulation of the earliest schedule. It is cached, because it is the witness of many answers."""
        return self._simulate(self.network.earliest.times)

    def _simulate(self, times: Sequence[Ticks]) -> Simulated:
        steps, run = self.steps(times), self.trace.run
        numbers = sorted(self.numbers, key=lambda number: times[start(number)])
        plan = Plan(tuple(steps[number - 1] for number in numbers), run.plan.name)
        # The trace's own run will do for the same times, unless its faults name the steps by other numbers.
        if plan != run.plan or (run.faults and numbers != list(self.trace.numbers)):
            run = simulate(run.task, plan, self.options.tolerance, numbers)
        return Simulated(run, numbers)

    def _span(self, number: int) -> Span:
        """The durations that a schedule may give the step."""
        action, span = self.trace.actions[number - 1], self.trace.spans[number - 1]
        printed = self.trace.steps[number - 1].duration or Fraction(0)
        if action.end is None:
            return Span(Fraction(0), Fraction(0))
        if number in self.options.took:
            return Span(self.options.took[number], self.options.took[number])
        if action.call.name in self.trace.duration_readers or (
            self.options.own_durations and span.shortest == span.longest
        ):
            allowed = span.nearest(printed)
            kept = printed if abs(allowed - printed) <= self.options.tolerance else allowed
            return Span(kept, kept)
        return self.as_interval(span)

    def as_interval(self, span: Span) -> Span:
        """The span without the duration 0, if it has others. A step whose two ends coincide is not an interval."""
        if span.shortest:
            return span
        return Span(span.nearest(max(self.options.epsilon, self.options.tolerance)), span.longest)

    def _times(self) -> Iterator[Fraction]:
        """Every time and duration that must be a whole number of ticks."""
        options, task = self.options, self.trace.task
        yield from (options.epsilon, options.tolerance, EPSILON, options.deadline or EPSILON)
        for times in (options.not_before, options.end_after, options.started):
            yield from times.values()
        yield from constraint_times(task)
        yield from (timed.time for timed in self.trace.literals.values())
        yield from (*task.problem.known.shortest.values(), *(lag.least for lag in task.problem.known.lags))
        yield from (norm.time for norm in task.norms if isinstance(norm, Deadline))
        for step, (shortest, longest) in zip(self.trace.steps, self.spans, strict=True):
            yield from (step.start, step.duration or shortest, shortest, longest or shortest)

    def _own_gaps(self) -> Iterator[Ticks]:
        """The gaps that the trace leaves between mutex happenings, and between reads and the ends of windows."""
        time = self.printed.__getitem__
        for ordering in self.orderings:
            for before, after in pairwise(ordering.blocks() if ordering.strict else ()):
                yield min(map(time, after)) - max(map(time, before))
        for number, moment, condition in self._conditions_by_step():
            if moment is not Moment.THROUGHOUT:
                now, held = time(point_of(number, moment)), intervals_of(self.trace.task, condition)
                following = bisect_right(held, self.time(now), key=itemgetter(0))
                edges = chain.from_iterable(held[max(following - 1, 0) : following + 1])
                yield from (size(now - self.ticks(edge)) for edge in edges if size(edge) != inf)

    def _conditions_by_step(self) -> Iterator[tuple[int, Moment, Condition]]:
        for number, own in enumerate(self.trace.window_conditions, 1):
            yield from ((number, moment, condition) for moment, condition in own.conditions)

    @cached_property
    def _ranks(self) -> list[float]:
        """The place of each point in the trace's order."""
        ranks: list[float] = [-1, inf, *[0] * (len(self.printed) - 2)]
        for rank, (point, act) in enumerate(chain.from_iterable(self.trace.groups)):
            ranks[point] = rank
            if act.event.step and act.event.moment is Moment.START:
                # An instantaneous step has no happening at its end, so that point gets its rank here.
                ranks[point + 1] = rank + 0.25
        return ranks

    @cached_property
    def own_constraints(self) -> list[TimeConstraint]:
        """Every constraint except the order: durations, windows, deadlines and the options."""
        options, ticks = self.options, self.ticks
        found: list[TimeConstraint] = [between(BEGIN, 0, origin=_ZERO), Gap(BEGIN, FINISH, 0, _FRAME)]
        # Each step lies between BEGIN and FINISH, and lasts as its span allows.
        for number, (shortest, longest) in enumerate(self.spans, 1):
            first, last = start(number), end(number)
            found += Gap(BEGIN, first, 0, _FRAME), Gap(last, FINISH, 0, _FRAME)
            found.append(Gap(first, last, ticks(shortest), _SHORTEST))
            if longest is not None:
                found.append(Gap(last, first, -ticks(longest), self._longest_origin(number)))
        # Timed literals cannot move, and a condition on them holds only in its windows.
        for point, timed in self.trace.literals.items():
            found.append(between(point, ticks(timed.time), ticks(timed.time), Origin("literal", timed)))
        for number, moment, condition in self._conditions_by_step():
            first, last = point_of(number, moment), start(number) if moment is Moment.START else end(number)
            windows = self._windows_of(condition, moment is Moment.THROUGHOUT)
            found.append(Within(first, last, windows, Origin("window", condition)))
        # The limits on the plan's end.
        for norm in self.trace.task.norms:
            if isinstance(norm, Deadline):
                found.append(between(FINISH, high=ticks(norm.time), origin=Origin("deadline", norm)))
        if options.deadline is not None:
            found.append(between(FINISH, high=ticks(options.deadline), origin=Origin("deadline")))
        found += before_norms_fail(self.trace, ticks, self.epsilon)
        # What is known of a running plan.
        for n, time in options.not_before.items():
            found.append(between(start(n), ticks(time), origin=Origin("held")))
        for n, time in options.started.items():
            found.append(between(start(n), ticks(time), ticks(time), Origin("started")))
        for n, time in options.end_after.items():
            if self.spans[n - 1].shortest != self.spans[n - 1].longest:
                found.append(between(end(n), ticks(time), origin=Origin("held")))
        if options.pins:
            found += pinned_to_the_clock(self.trace, self.printed)
        return [*found, *constraint_bounds(self.trace, ticks, self.epsilon), *party_lags(self.trace, ticks)]

    def _longest_origin(self, number: int) -> Origin:
        """The origin of a step's longest duration. Its subject is what the step changes continuously, if anything."""
        flowing = self.trace.actions[number - 1].throughout.writes
        return Origin("longest", tuple(sorted(flowing))) if flowing else _LONGEST

    def _windows_of(self, condition: Condition, throughout: bool) -> tuple[Interval, ...]:
        """The windows in which a step can have the condition.

        A start or an end that reads a fact is mutex with its timed literals, so it stays epsilon inside a window.
        An invariant may use the whole window.
        """
        if (condition, throughout) not in self._windows:
            found, margin = intervals_of(self.trace.task, condition), 0 if throughout else self.epsilon
            # Infinite ends are left alone, since the margin may have too many digits for a float.
            windows = [
                (
                    low if low == -inf else self.ticks(low) + margin,
                    high if high == inf else self.ticks(high) - margin,
                )
                for low, high in (joined(found) if throughout else found)
            ]
            self._windows[condition, throughout] = tuple(w for w in windows if w[0] <= w[1])
        return self._windows[condition, throughout]

    def _for_shortest_estimates(self, constraints: list[TimeConstraint]) -> Iterator[TimeConstraint]:
        """The constraints, tightened so that they hold too if a step ends as soon as any agent expects."""
        estimates = by_number(self.trace.task.problem.known.shortest, step_numbers(self.trace.steps))
        sooner = {
            end(n): self.ticks(max(self.spans[n - 1].shortest - estimate, Fraction(0)))
            for n, estimate in estimates.items()
            if n not in self.options.took
        }
        # The network has each step at its longest. A lower bound on its end must hold for the sooner end as well.
        for c in constraints:
            if isinstance(c, Within):
                yield c.moved(sooner[c.first], 0) if c.first in sooner else c
            else:
                is_tightened = c.after in sooner and c.origin.kind != "shortest"
                yield c._replace(least=c.least + sooner[c.after]) if is_tightened else c

    def _loosened(self, constraints: list[TimeConstraint]) -> Iterator[TimeConstraint]:
        """The constraints, each loosened just enough to allow the trace's own times."""
        times = dict(enumerate(self.printed))
        for c in constraints:
            if c.origin.is_duration and step_of(c[0]) in self.options.took:
                # A reported duration is a fact, whatever the plan has printed.
                yield c
            elif isinstance(c, Gap):
                if c.after >= len(self.printed):
                    # An extra point has no printed time. It comes with the last point that it waits for.
                    times[c.after] = max(times.get(c.after, 0), times[c.before])
                yield c._replace(least=min(c.least, times[c.after] - times[c.before]))
            elif c.origin.kind in ("window", "lag"):
                own = (times[c.first], times[c.last])
                yield c._replace(windows=tuple(joined(sorted([*c.windows, own]))))
            else:
                yield c
