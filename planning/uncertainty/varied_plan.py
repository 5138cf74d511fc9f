"""A plan's temporal network with some durations varied, and what its rules and conflicts mean for the steps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Literal, NamedTuple, cast

from planning.model.norm import Deadline
from planning.model.numbers import decimal
from planning.model.uncertain import DurationRange
from planning.simulation.run import Run
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.flexibility import NoSchedule, schedule_of
from planning.timing.network import Gap, Network, TimeConstraint, Within
from planning.timing.rescheduling import is_timing_fault
from planning.timing.trace import BEGIN, end, start, step_of, trace_of
from planning.timing.wording import sentences, start_or_end, step_name
from planning.uncertainty.dynamic import Bounds, Conflict, WaitBound
from planning.uncertainty.guarantee import Control, control_of
from planning.uncertainty.links import ContingentLink, UncertainNetwork
from planning.words import capital, listed

_MOST_SENTENCES = 12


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


@dataclass(frozen=True, eq=False)
class VariedPlan:
    """`ranges` has the range of each varied step by its number. The plan keeps its order."""

    encoding: Encoding
    ranges: Mapping[int, DurationRange]

    @classmethod
    def of(
        cls,
        run: Run,
        ranges: Mapping[int, DurationRange],
        options: ScheduleOptions,
        numbers: Sequence[int] = (),
    ) -> "VariedPlan":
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
        ranges = {n: own for n, own in sorted(ranges.items()) if n not in given.options.took}
        # A varied step is encoded with a fixed duration, which `uncertain` then replaces by a link.
        took = {**given.options.took, **{n: own.shortest for n, own in ranges.items()}}
        return cls(
            Encoding(given.trace, replace(given.options, took=took, deadline=options.deadline, pins=False)),
            ranges,
        )

    def elapsed(self, step: int) -> Fraction:
        """For how long the step has been running."""
        now = self.encoding.trace.task.problem.known.now
        return now - self.encoding.options.started.get(step, now)

    @cached_property
    def uncertain(self) -> UncertainNetwork:
        network, ticks = self.encoding.network, self.encoding.ticks
        links = [
            ContingentLink(
                start(n),
                end(n),
                *(ticks(max(bound, self.elapsed(n))) for bound in (own.shortest, own.longest)),
            )
            for n, own in self.ranges.items()
        ]
        varied = (c for c in network.constraints if not (_is_duration(c) and step_of(c[0]) in self.ranges))
        return UncertainNetwork(Network(network.ranks, varied), links)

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
        norms = (norm.time for norm in self.encoding.trace.task.norms if isinstance(norm, Deadline))
        return min(
            (time for time in (*norms, self.encoding.options.deadline) if time is not None), default=None
        )

    @cached_property
    def used_durations(self) -> list[int]:
        """The varied steps whose conditions or effects depend on their durations. The network knows nothing of that."""
        trace = self.encoding.trace
        return [n for n in self.ranges if trace.steps[n - 1].action.name in trace.duration_readers]

    @cached_property
    def needs_simulation(self) -> bool:
        """Whether times that meet the network can still be invalid, through a duration or continuous change."""
        return bool(self.used_durations) or any(
            o.origin.kind == "continuous" for o in self.encoding.orderings
        )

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
        for bound in bounds.get(point, ()):
            if len(self.encoding.printed) <= bound.source < self.uncertain.zero:
                inner = (
                    b for b in bounds[bound.source] if b.source < len(self.encoding.printed) and not b.unless
                )
                yield from (b._replace(least=b.least + bound.least) for b in inner if not b.least)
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
        ranks = encoding.network.ranks
        links = (
            cast(Within, gap.origin.subject) if gap.origin.kind == "within" else gap for gap in conflict.gaps
        )
        said = sentences(encoding, sorted(links, key=lambda c: ranks[c[0]]))
        yield from said if len(said) <= _MOST_SENTENCES else (*said[: _MOST_SENTENCES - 4], "...", *said[-3:])
        if cases and conflict.is_one_outcome:
            room = sum(link.width for link in {*conflict.long, *conflict.short})
            times = max([*conflict.long.values(), *conflict.short.values()])
            those = "that range" if len(cases) == 1 else "those ranges together"
            if room * times < conflict.excess:
                yield f"It is short by {decimal(excess)}, which no narrowing of {those} can make up."
            else:
                yield capital(f"{those} would have to be narrower by {decimal(excess / times)}.")

    def breaking(self, conflict: Conflict) -> dict[int, Sequence[Fraction]]:
        """For each step of the conflict, its shortest duration, its longest, or both."""
        found: dict[int, Sequence[Fraction]] = {}
        for link in sorted({*conflict.long, *conflict.short}):
            ends = ((link.shortest, conflict.short), (link.longest, conflict.long))
            found[step_of(link.start)] = tuple(
                self.encoding.time(end) for end, links in ends if link in links
            )
        return found


def _is_duration(constraint: TimeConstraint) -> bool:
    return isinstance(constraint, Gap) and constraint.origin.kind in ("shortest", "longest")
