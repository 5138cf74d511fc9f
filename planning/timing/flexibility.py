"""How far each step of a plan can move."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, cached_property
from itertools import islice, pairwise
from math import inf

from planning.errors import UsageError
from planning.garbage_collection import collector_paused
from planning.model.graphs import closure
from planning.model.norm import has_price
from planning.model.numbers import EPSILON, TOLERANCE, decimal, exact
from planning.model.plan import Call, Plan, StepReference
from planning.model.task import Task
from planning.simulation.preferences import charge_limits
from planning.simulation.run import UNUSABLE_STEP, Fault, Run, faults_of
from planning.simulation.simulator import check
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.extremes import Subnetwork, narrowed, parts, stretches, widths
from planning.timing.findings import has_clear_order, has_pins, lasting_faults
from planning.timing.network import Gap, Ticks, between
from planning.timing.references import step_number
from planning.timing.rescheduling import earliest_valid, is_timing_fault
from planning.timing.trace import FINISH, end, start, step_of, trace_of
from planning.timing.wording import pin_notes, sentences

_SHORT_PLAN = 200
"""Up to this many steps, it is quicker to find parts one by one than to import networkx."""


class NoSchedule(UsageError):
    """No valid times were found for the plan's steps. `because` has the sentences that say why.

    `proved` is true if no valid times exist. For `schedule` that ranges over the plan's own order, and for
    `best_order` over every order.
    """

    def __init__(self, because: tuple[str, ...], proved: bool = False) -> None:
        super().__init__(because, proved)
        self.because, self.proved = because, proved

    def __str__(self) -> str:
        return " ".join(self.because)


@dataclass(frozen=True)
class Window:
    """One step as the plan has it, and its bounds over all schedules. A bound of None means unbounded.

    `slack` is how much later than its earliest start the step can start, without delaying the earliest end of the
    plan.
    """

    step: int
    action: Call
    start: Fraction
    duration: Fraction | None
    earliest_start: Fraction
    latest_start: Fraction | None
    earliest_end: Fraction
    latest_end: Fraction | None
    min_duration: Fraction
    max_duration: Fraction | None
    slack: Fraction
    id: str


class Schedule:
    """All valid schedules of a plan's steps that keep the plan's order where the order matters.

    Steps keep the numbers that they have in `plan`. If the times of `plan` are wrong, `faults` says how, and the
    answers are about the plan as rescheduled.
    """

    def __init__(self, run: Run, encoding: Encoding) -> None:
        self.plan: Plan = run.plan
        self.faults: tuple[Fault, ...] = run.faults
        self.encoding = encoding

    @property
    def shortest(self) -> Fraction:
        """The earliest time at which the plan can end."""
        return self.encoding.time(self.encoding.network.earliest.times[FINISH])

    @cached_property
    def earliest(self) -> Plan:
        """The schedule in which everything happens as early as it can, as the simulator accepted it."""
        run = self.encoding.earliest.run
        return (run if run.valid else self.encoding.trace.run).plan

    @cached_property
    def pin_notes(self) -> tuple[str, ...]:
        """Sentences that name the durations and gaps that every schedule keeps, because of continuous change."""
        return pin_notes(self.encoding)

    @cached_property
    def critical_path(self) -> list[int]:
        """The steps with no slack."""
        return [number for number, slack in enumerate(self._slacks, 1) if not slack]

    @cached_property
    @collector_paused()
    def windows(self) -> tuple[Window, ...]:
        """The window of each step, in order."""
        encoding, time, bound = self.encoding, self.encoding.time, self.encoding.bound
        early, late = encoding.network.earliest.times, encoding.network.latest
        flexible = dict(self._flexible_durations())
        return tuple(
            Window(
                n,
                step.action,
                step.start,
                step.duration,
                time(early[start(n)]),
                bound(late[start(n)]),
                time(early[end(n)]),
                bound(late[end(n)]),
                *flexible.get(n, encoding.spans[n - 1]),
                time(self._slacks[n - 1]),
                encoding.trace.ids[n - 1],
            )
            for n, step in enumerate(self.plan.steps, 1)
        )

    @cached_property
    def free_until(self) -> dict[int, Fraction]:
        """For each step that can add to the charges for lateness in its window, its latest start that adds nothing."""
        run = self.encoding.trace.run
        if not any(map(has_price, run.task.norms)):
            return {}
        task = run.task.with_norms(*charge_limits(run))
        trace = trace_of(check(task, run.plan, self.encoding.options.tolerance), self.encoding.trace.numbers)
        limited = Encoding(trace, self.encoding.options)
        if not limited.network.consistent:
            return {}
        latest = ((w, limited.bound(limited.network.latest[start(w.step)])) for w in self.windows)
        return {w.step: time for w, time in latest if time is not None and time != w.latest_start}

    def window(self, step: StepReference) -> Window:
        """The window of the step with this number or id."""
        return self.windows[self._number(step) - 1]

    def _number(self, step: StepReference) -> int:
        return step_number(self.encoding.trace.task, self.plan, step)

    def gaps(self, step: StepReference, most: int | None = None) -> list[tuple[Fraction, Fraction]]:
        """The times inside the step's window at which it cannot start, as open intervals.

        There are such times if it, or a step that is tied to it, needs a fact that comes and goes. Each gap
        costs a pass over the network, so give `most` if the first few are enough.
        """
        point = start(self._number(step))
        network, time = self.encoding.network, self.encoding.time
        if not network.choices or network.earliest.times[point] == network.latest[point]:
            return []
        part, points = self._parts.get(point) or narrowed(network, point, [])
        neighbours = pairwise(stretches(part, points[point]))
        gaps = ((time(one.high), time(later.low)) for one, later in neighbours if later.low > one.high + 1)
        return list(islice(gaps, most))

    @cached_property
    def _parts(self) -> dict[int, Subnetwork]:
        """For a long plan, the part of the network for each start. One by one, they take quadratic time."""
        if len(self.plan.steps) <= _SHORT_PLAN:
            return {}
        starts = [(start(number), start(number)) for number in self.encoding.numbers]
        return {point: part for part, pairs in parts(self.encoding.network, starts) for point, _ in pairs}

    def latest_starts(self, until: Fraction) -> list[Fraction]:
        """For each step, the latest start that moves no other step, and lets all work end by `until`.

        The schedule is the plan's own, or the earliest one if the plan's times are wrong. A step keeps its duration and
        stays in the window that it is in, so every start up to the latest is valid. Several steps may start late at
        once: a gap only grows when its later end moves.
        """
        encoding, network = self.encoding, self.encoding.network
        times = network.earliest.times if self.faults else encoding.printed

        def latest(point: int, moving: Collection[int] = ()) -> Ticks:
            bounds: list[Ticks] = [inf]
            for constraint in network.watching[point]:
                if not isinstance(constraint, Gap):
                    window = constraint.window_for(times[point])
                    bounds.append(window[1] if window else times[point])
                elif constraint.after not in moving:
                    bounds.append(limit(constraint.after) - constraint.least)
            return min(bounds)

        @cache
        def limit(point: int) -> Ticks:
            """A point of a step stays where it is. The end of the plan and the points between groups can give way."""
            if point == FINISH:
                return min(encoding.ticks(until), latest(point))
            return times[point] if point < len(encoding.printed) else latest(point)

        starts = []
        for own in ((start(number), end(number)) for number in encoding.numbers):
            room = min(latest(point, own) - times[point] for point in own)
            starts.append(encoding.time(times[own[0]] + max(room, 0)))
        return starts

    def waits_for(self, step: StepReference) -> list[int]:
        """The numbers of the steps that must start or end before this step starts.

        A step is left out if another step of the result already waits for it.
        """
        ranks, points = self.encoding.network.ranks, range(start(1), end(len(self.plan.steps)) + 1)
        direct = self._before(start(self._number(step)))
        for point in direct:
            # An extra point of the network only stands for the points before it.
            if point >= len(self.encoding.printed):
                direct.extend(self._before(point))
        awaited = {point for point in direct if point in points}
        floor = min((ranks[point] for point in awaited), default=0)

        def earlier(point: int) -> list[int]:
            return [before for before in self._before(point) if ranks[before] >= floor]

        implied = closure((before for point in awaited for before in earlier(point)), earlier)
        return sorted({step_of(point) for point in awaited - implied})

    def _before(self, point: int) -> list[int]:
        """The points that a gap puts directly before this point."""
        network = self.encoding.network
        gaps = (c for c in network.mirror.watching[point] if isinstance(c, Gap) and c.least >= 0)
        return [gap.after for gap in gaps if network.ranks[gap.after] < network.ranks[point]]

    @cached_property
    def _slacks(self) -> list[Ticks]:
        network = self.encoding.network
        early = network.earliest.times
        late = network.plus(between(FINISH, high=early[FINISH])).latest
        return [late[start(number)] - early[start(number)] for number in self.encoding.numbers]

    def _flexible_durations(self) -> Iterator[tuple[int, tuple[Fraction, Fraction | None]]]:
        """For each step whose duration can vary, its number and its shortest and longest durations."""
        encoding = self.encoding
        flexible = {n: span for n, span in enumerate(encoding.spans, 1) if span.shortest != span.longest}
        targets: list[Gap] = []
        for n, (shortest, longest) in flexible.items():
            targets.append(Gap(end(n), start(n), -encoding.ticks(shortest)))
            targets.append(Gap(start(n), end(n), inf if longest is None else encoding.ticks(longest)))
        found = widths(encoding.network, targets) if targets else []
        for n, low, high in zip(flexible, found[::2], found[1::2], strict=True):
            yield n, (encoding.time(-low), encoding.bound(high))


def schedule(
    task: Task,
    plan: Plan,
    *,
    deadline: Fraction | float | None = None,
    epsilon: Fraction | float = EPSILON,
    tolerance: Fraction | float = TOLERANCE,
) -> Schedule:
    """The plan's temporal network. Raises `NoSchedule` if it finds no valid times that meet the deadline.

    >>> from planning import parse_plan, parse_task
    >>> task = parse_task(
    ...     '''(define (domain kiln) (:predicates (hot) (fired))
    ...          (:durative-action fire :duration (= ?duration 8)
    ...            :condition (over all (hot)) :effect (at end (fired))))''',
    ...     "(define (problem pot) (:init (at 2 (hot)) (at 15 (not (hot)))) (:goal (fired)))",
    ... )
    >>> window = schedule(task, parse_plan("3: (fire) [8]")).window(step=1)
    >>> print(window.earliest_start, window.latest_start)
    2 7
    """
    options = ScheduleOptions(exact(epsilon), exact(tolerance), None if deadline is None else exact(deadline))
    return schedule_of(check(task, plan, options.tolerance), options)


@collector_paused()
def schedule_of(run: Run, options: ScheduleOptions) -> Schedule:
    """`schedule` for a plan that has been simulated already."""
    options = replace(options, own_gaps=True)
    rescheduling = replace(options, deadline=None, own_gaps=False)
    trace = trace_of(run) if run.valid else earliest_valid(run, rescheduling)
    if trace is None:
        raise _no_schedule(run, options)
    encoding = Encoding(trace, options)
    if not encoding.network.consistent:
        # The plan is valid, so unless the deadline is the cause, it only relies on the simulator's tolerance.
        free = replace(options, deadline=None)
        if options.deadline is None or not Encoding(trace, free).network.consistent:
            encoding = Encoding(trace, replace(options, as_printed=True))
    if conflict := encoding.network.earliest.conflict:
        assert options.deadline is not None
        verdict = f"In its own order the plan cannot end by {decimal(options.deadline)}."
        notes = pin_notes(encoding)
        raise NoSchedule((verdict, *sentences(encoding, conflict), *notes), proved=not has_pins(conflict))
    return Schedule(run, encoding)


def _no_schedule(run: Run, options: ScheduleOptions) -> NoSchedule:
    """The error for an invalid plan that could not be rescheduled, with a proof if there is one."""
    because = (*(f.message for f in run.faults), "No other times for these steps were found to mend it.")
    if faults_of(run, *UNUSABLE_STEP):
        return NoSchedule(because, proved=True)
    trace = trace_of(run)
    if all(map(is_timing_fault, run.faults)):
        encoding = Encoding(trace, options)
        conflict = encoding.network.earliest.conflict
        proved = bool(conflict) and has_clear_order(run) and not has_pins(conflict)
        return NoSchedule(because + sentences(encoding, conflict), proved)
    return NoSchedule(because, has_clear_order(run) and bool(lasting_faults(trace, run)))
