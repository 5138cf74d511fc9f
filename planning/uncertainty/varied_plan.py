"""A plan's temporal network with some durations varied, and what its rules and conflicts mean for the steps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Literal, NamedTuple, cast

from planning.model.domain import Action, DurationBound
from planning.model.editing import with_domain
from planning.model.expression import Number
from planning.model.known_times import by_number, step_numbers
from planning.model.norm import Deadline
from planning.model.numbers import decimal
from planning.model.plan import Plan
from planning.model.uncertain import DurationRange, ranges_in
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.flexibility import NoSchedule, schedule_of
from planning.timing.network import Network, Within
from planning.timing.news import News, informed
from planning.timing.rescheduling import is_timing_fault
from planning.timing.trace import BEGIN, end, start, step_of, trace_of
from planning.timing.wording import sentences, start_or_end, step_name
from planning.uncertainty.dynamic import Bounds, Conflict, WaitBound
from planning.uncertainty.guarantee import Control, control_of
from planning.uncertainty.links import ContingentLink, UncertainNetwork
from planning.words import capital, listed

_MOST_SENTENCES = 12

Ranges = Mapping[int, DurationRange]


class Wait(NamedTuple):
    """Wait until `lag` after this `moment` of a `step`. With `or_its_end`, go on as soon as that step ends."""

    step: int
    moment: Literal["start", "end"]
    lag: Fraction
    or_its_end: bool = False


class StepRule(NamedTuple):
    """This `moment` of the step comes as soon as `not_before` and all the `waits` have passed."""

    step: int
    moment: Literal["start", "end"]
    not_before: Fraction
    waits: tuple[Wait, ...]


class VariedPlan:
    """`ranges` has the range of each varied step by its number. The plan keeps its order."""

    def __init__(
        self, run: Run, ranges: Ranges, options: ScheduleOptions, numbers: Sequence[int] = ()
    ) -> None:
        """A step whose real duration is known is not varied. Raises `NoSchedule` if more than the times is wrong.

        With `numbers`, the run's steps go by these numbers, in `ranges` and in every answer.
        """
        try:
            given = schedule_of(run, replace(options, deadline=None)).encoding
        except NoSchedule:
            if not all(map(is_timing_fault, run.faults)):
                raise
            given = Encoding(trace_of(run), replace(options, own_gaps=True))
        if numbers:
            trace = trace_of(given.trace.run, [numbers[n - 1] for n in given.trace.numbers])
            given = Encoding(trace, replace(options, own_gaps=True, as_printed=given.options.as_printed))
        self.ranges = {n: own for n, own in sorted(ranges.items()) if n not in given.options.took}
        # A varied step is encoded with a fixed duration, which `uncertain` then replaces by a link.
        took = {**given.options.took, **{n: own.shortest for n, own in self.ranges.items()}}
        options = replace(given.options, took=took, deadline=options.deadline, pins=False)
        self.encoding = Encoding(given.trace, options)

    def elapsed(self, step: int) -> Fraction:
        """For how long the step has been running."""
        now = self.encoding.trace.task.problem.known.now
        return now - self.encoding.options.started.get(step, now)

    @cached_property
    def uncertain(self) -> UncertainNetwork:
        network, links = self.encoding.network, []
        for n, own in self.ranges.items():
            # A running step cannot turn out shorter than it has been already.
            bounds = (self.encoding.ticks(max(time, self.elapsed(n))) for time in (own.shortest, own.longest))
            links.append(ContingentLink(start(n), end(n), *bounds))
        others = (
            c for c in network.constraints if not (c.origin.is_duration and step_of(c[0]) in self.ranges)
        )
        return UncertainNetwork(Network(network.ranks, others), links)

    @cached_property
    def control(self) -> Control:
        return control_of(self.uncertain)

    @property
    def fixed_lengths(self) -> list[ContingentLink]:
        """The steps whose durations are neither varied nor a choice."""
        ticks, spans = self.encoding.ticks, enumerate(self.encoding.spans, 1)
        fixed = ((n, ticks(low)) for n, (low, high) in spans if low == high and n not in self.ranges)
        return [ContingentLink(start(n), end(n), length, length) for n, length in fixed]

    @property
    def deadline(self) -> Fraction | None:
        """The earliest of the deadline that was asked for, and those of the norms."""
        times = [norm.time for norm in self.encoding.trace.task.norms if isinstance(norm, Deadline)]
        asked = self.encoding.options.deadline
        return min(times if asked is None else [*times, asked], default=None)

    @cached_property
    def used_durations(self) -> list[int]:
        """The varied steps whose conditions or effects depend on their durations. The network knows nothing of that."""
        trace = self.encoding.trace
        return [n for n in self.ranges if trace.steps[n - 1].action.name in trace.duration_readers]

    @cached_property
    def needs_simulation(self) -> bool:
        """Whether times that meet the network can still be invalid, through a duration or continuous change."""
        return bool(self.used_durations) or self.encoding.depends_on_flows

    def range_of(self, link: ContingentLink) -> DurationRange:
        return DurationRange(self.encoding.time(link.shortest), self.encoding.time(link.longest))

    def rules(self, bounds: Bounds) -> Iterator[StepRule]:
        """The rule for each start that is still to come, and for each end that is a choice."""
        for n, (shortest, longest) in enumerate(self.encoding.spans, 1):
            if n not in self.encoding.options.started:
                yield self._rule(start(n), bounds)
            if shortest != longest:
                yield self._rule(end(n), bounds)

    def _rule(self, point: int, bounds: Bounds) -> StepRule:
        encoding, waits = self.encoding, dict[tuple[int, bool], Fraction]()
        not_before = Fraction(0)
        for source, least, unless in self._on_steps(point, bounds):
            if source in (self.uncertain.zero, BEGIN) or source in encoding.trace.literals:
                since = encoding.trace.literals[source].time if source in encoding.trace.literals else 0
                not_before = max(not_before, since + encoding.time(least))
            else:
                key = source, bool(unless)
                waits[key] = max(encoding.time(least), waits.get(key, Fraction(0)))
        needed = (
            Wait(step_of(source), start_or_end(source), lag, or_its_end)
            for (source, or_its_end), lag in sorted(waits.items())
            if not (or_its_end and (source + 1, False) in waits)
        )
        return StepRule(step_of(point), start_or_end(point), not_before, tuple(needed))

    def _on_steps(self, point: int, bounds: Bounds) -> Iterator[WaitBound]:
        """The point's bounds. An extra point of the network only stands for the points that it waits for."""
        points = len(self.encoding.printed)
        for bound in bounds.get(point, ()):
            if points <= bound.source < self.uncertain.zero:
                inner = (b for b in bounds[bound.source] if b.source < points and not b.unless)
                yield from (b._replace(least=bound.least) for b in inner if not b.least)
            else:
                yield bound

    def explanation(self, conflict: Conflict) -> Iterator[str]:
        """The durations that break the plan, and the constraints that they run into."""
        encoding, excess = self.encoding, self.encoding.time(conflict.excess)
        cases = [
            f"{step_name(encoding, step)} takes {' or '.join(map(decimal, durations))}"
            for step, durations in self.breaking(conflict).items()
        ]
        if not cases:
            yield f"The plan is {decimal(excess)} short of time, whatever the varied steps take."
        elif not conflict.is_one_outcome:
            yield f"No start times suit every case: {listed(cases)}, and that is known too late."
        else:
            yield f"It breaks if {listed(cases)}."
        chain = (cast(Within, g.origin.subject) if g.origin.kind == "within" else g for g in conflict.gaps)
        said = sentences(encoding, sorted(chain, key=lambda c: encoding.network.ranks[c[0]]))
        yield from said if len(said) <= _MOST_SENTENCES else (*said[: _MOST_SENTENCES - 4], "...", *said[-3:])
        if cases and conflict.is_one_outcome:
            room = sum(link.width for link in conflict.links)
            times = max([*conflict.long.values(), *conflict.short.values()])
            those = "that range" if len(cases) == 1 else "those ranges together"
            if room * times < conflict.excess:
                yield f"It is short by {decimal(excess)}, which no narrowing of {those} can make up."
            else:
                yield capital(f"{those} would have to be narrower by {decimal(excess / times)}.")

    def breaking(self, conflict: Conflict) -> dict[int, Sequence[Fraction]]:
        """For each step of the conflict, its shortest duration, its longest, or both."""
        found: dict[int, Sequence[Fraction]] = {}
        for link in sorted(conflict.links):
            own = self.range_of(link)
            cases = ((own.shortest, conflict.short), (own.longest, conflict.long))
            found[step_of(link.start)] = tuple(duration for duration, links in cases if link in links)
        return found


def with_private_work(run: Run, ranges: Ranges, options: ScheduleOptions) -> VariedPlan:
    """The varied plan with the private steps of other parties that the task knows of. Such a step only takes time.

    The private steps are numbered after the plan's own, which keep their numbers.
    """
    task, plan = run.task, run.plan
    known = task.problem.known
    actions, steps = dict(task.domain.actions), list(plan.steps)
    for work in known.private_work:
        steps += work.steps
        for step in work.steps:
            lasts = None if step.duration is None else _bounds(step.duration, step.duration)
            actions[step.action.name] = Action(step.action.name, duration=lasts)
        for call, (shortest, longest) in work.spans.items():
            actions[call.name] = replace(actions[call.name], duration=_bounds(shortest, longest))
    seen = {work.party for work in known.private_work}
    lags = [lag for lag in known.lags if lag.party not in seen]
    lags += [lag for work in known.private_work for lag in work.lags]
    known = replace(known, lags=tuple(lags), private_work=())
    task = with_domain(task, actions=actions).with_problem(known=known)

    numbers = sorted(range(1, len(steps) + 1), key=lambda number: steps[number - 1].start)
    whole = Plan(tuple(steps[number - 1] for number in numbers), plan.name)
    if known.now:
        # Nobody reports on a private step. Like any step, it has run as planned unless a delay has held it up.
        started = by_number(known.started, step_numbers(whole.steps))
        late = {number: time for number, time in started.items() if time != whole.step(number).start}
        task = informed(task, whole, News(known.now, starts=late))
    stated = {numbers[n - 1]: own for n, own in ranges_in(whole, task.problem.uncertain).items()}
    return VariedPlan(check(task, whole, options.tolerance), {**stated, **ranges}, options, numbers)


def _bounds(shortest: Fraction, longest: Fraction | None) -> tuple[DurationBound, ...]:
    if shortest == longest:
        return (DurationBound("=", Number(shortest)),)
    at_most = () if longest is None else (DurationBound("<=", Number(longest)),)
    return (DurationBound(">=", Number(shortest)), *at_most)
