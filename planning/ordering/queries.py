"""What a search over orders looks for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TypeAlias

from planning.ordering.requirements import ZERO
from planning.timing.encoding import Encoding
from planning.timing.findings import Finding, attained, possible
from planning.timing.network import Gap
from planning.timing.trace import FINISH, step_of

Progress: TypeAlias = Callable[[Fraction | None, Fraction], object]
"""Takes the best cost so far, if there is one, and a lower bound on the cost."""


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
    """

    answer: Callable[[Encoding], Finding]
    pairs: Sequence[tuple[int, int]] = ()
    largest: bool = False
    measure: Callable[[Finding], Fraction | None] = _value
    gaps: Sequence[Gap] = ()
    either: Sequence[Gap] = ()
    overrun: int | None = None
    preferred: Mapping[int, Fraction] = field(default_factory=dict)

    @property
    def is_makespan(self) -> bool:
        """Whether the search looks for the earliest end."""
        return list(self.pairs) == [(ZERO, FINISH)] and not self.largest

    @property
    def points(self) -> set[int]:
        """The points that the pairs and gaps name."""
        pairs = [*self.pairs, *((gap.before, gap.after) for gap in (*self.gaps, *self.either))]
        return {point for pair in pairs for point in pair}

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


def in_ticks(encoding: Encoding, gaps: Sequence[Gap]) -> list[Gap]:
    """The gaps of a query as gaps of the encoding's network."""
    return [gap._replace(least=encoding.ticks(Fraction(gap.least))) for gap in gaps]
