"""What a search over orders looks for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import TypeAlias

from planning.model.norm import DueTime
from planning.ordering.requirements import ZERO
from planning.timing.encoding import Encoding
from planning.timing.findings import Finding, attained, possible
from planning.timing.network import Gap
from planning.timing.timed_constraints import due_points
from planning.timing.trace import FINISH, Trace, step_of

Progress: TypeAlias = Callable[[Fraction | None, Fraction], object]
"""Takes the best cost so far, if there is one, and a lower bound on the cost."""

_LATENESS_WEIGHT = Fraction(10_000)


def _value(finding: Finding) -> Fraction | None:
    assert finding.value is None or isinstance(finding.value, Fraction)
    return finding.value


@dataclass(frozen=True)
class OrderQuery:
    """A question about all orders, put in two ways.

    `answer` answers it for one order, with the temporal network. The other fields put it to the solver. A
    schedule must keep all the `gaps`, and one of `either` if there are any. Gaps are in units of time, not in
    ticks. `BEGIN` is the first start, and `FINISH` is the last end.

    The *measure* of a schedule is the least of the times from the first point to the second of each of the
    `pairs`, or 0 if that is negative. The search looks for the smallest measure, or else the `largest`.
    `measure` reads it from an answer. With no pairs, any schedule will do, but the solver tries to start steps at
    their `preferred` times. The step `overrun` may last longer than its action allows.

    Each of the `charges` is a due time for a point, and what it costs is added to the measure.
    """

    answer: Callable[[Encoding], Finding]
    pairs: Sequence[tuple[int, int]] = ()
    largest: bool = False
    measure: Callable[[Finding], Fraction | None] = _value
    gaps: Sequence[Gap] = ()
    either: Sequence[Gap] = ()
    overrun: int | None = None
    preferred: Mapping[int, Fraction] = field(default_factory=dict)
    charges: Sequence[tuple[DueTime, int]] = ()

    @property
    def is_makespan(self) -> bool:
        """Whether the search looks for the earliest end."""
        return list(self.pairs) == [(ZERO, FINISH)] and not self.largest and not self.charges

    @property
    def points(self) -> set[int]:
        """The points that the pairs and gaps name."""
        pairs = [*self.pairs, *((gap.before, gap.after) for gap in (*self.gaps, *self.either))]
        return {point for pair in pairs for point in pair} | {point for _, point in self.charges}

    @property
    def steps(self) -> set[int]:
        """The steps that the query names."""
        return {step_of(point) for point in self.points if point > FINISH} | set(self.preferred)


def keeping(
    gaps: Sequence[Gap] = (), either: Sequence[Gap] = (), preferred: Mapping[int, Fraction] | None = None
) -> OrderQuery:
    """The query for any schedule that keeps all the gaps between points of steps, and one of `either`."""

    def answer(encoding: Encoding) -> Finding:
        ways = ([*gaps, way] for way in either) if either else [gaps]
        networks = [encoding.network.plus(*in_ticks(encoding, way)) for way in ways]
        return possible(encoding, next((n for n in networks if n.consistent), networks[0]), "", "")

    return OrderQuery(answer, gaps=gaps, either=either, preferred=preferred or {})


def shortest_with(gaps: Sequence[Gap] = ()) -> OrderQuery:
    """The query for the schedule that ends first, among those that keep these gaps between points of steps."""

    def answer(encoding: Encoding) -> Finding:
        network = encoding.network.plus(*in_ticks(encoding, gaps))
        if not network.consistent:
            return Finding(False, ())
        return attained(encoding, network, encoding.time(network.earliest.times[FINISH]))

    return OrderQuery(answer, [(ZERO, FINISH)], gaps=gaps)


def least_late(trace: Trace) -> OrderQuery:
    """The query for the schedule with the lowest charges for lateness, and then for the one that ends first."""
    priced = [(due, point) for due, point in due_points(trace) if due.rate or due.once]
    # The charges are scaled so that they outweigh the time, whatever their unit is.
    span = trace.run.makespan or 1
    scale = _LATENESS_WEIGHT / max(
        ((d.rate or 0) + (d.once or Fraction(0)) / span for d, _ in priced), default=1
    )
    charges = [
        (replace(d, rate=(d.rate or 0) * scale, once=(d.once or 0) * scale), point) for d, point in priced
    ]

    def answer(encoding: Encoding) -> Finding:
        times = encoding.network.earliest.times
        late = sum(due.charge(encoding.time(times[point])) for due, point in charges)
        return attained(encoding, encoding.network, encoding.time(times[FINISH]) + late)

    return OrderQuery(answer, [(ZERO, FINISH)], charges=charges)


def in_ticks(encoding: Encoding, gaps: Sequence[Gap]) -> list[Gap]:
    """The gaps of a query as gaps of the encoding's network."""
    return [gap._replace(least=encoding.ticks(Fraction(gap.least))) for gap in gaps]
