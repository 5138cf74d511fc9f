"""The constraints that other parties put on a schedule: their lags, and their shorter estimates of durations."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from fractions import Fraction

from planning.model.known_times import StepInstant, by_number, step_numbers
from planning.simulation.run import Span
from planning.timing.network import Gap, Origin, Ticks, TimeConstraint, between
from planning.timing.trace import FINISH, Trace, end, start

_ZERO = StepInstant(None)


def party_lags(trace: Trace, ticks: Callable[[Fraction], Ticks]) -> Iterator[TimeConstraint]:
    """The known lags among the steps that the trace has."""
    lags = trace.task.problem.known.lags
    points = {StepInstant(None, is_end=True): FINISH}
    for key, number in step_numbers(trace.steps).items() if lags else ():
        points |= {StepInstant(key): start(number), StepInstant(key, is_end=True): end(number)}
    for party, before, after, least, _ in lags:
        origin = Origin("lag", party)
        if before in points and after in points:
            yield Gap(points[before], points[after], ticks(least), origin)
        elif before == _ZERO and after in points:
            yield between(points[after], ticks(least), origin=origin)
        elif after == _ZERO and before in points:
            yield between(points[before], high=-ticks(least), origin=origin)


def for_shortest_estimates(
    constraints: Iterable[TimeConstraint],
    trace: Trace,
    spans: Sequence[Span],
    took: Container[int],
    ticks: Callable[[Fraction], Ticks],
) -> Iterator[TimeConstraint]:
    """The constraints, tightened so that they hold too if a step ends as soon as any agent expects."""
    estimates = by_number(trace.task.problem.known.shortest, step_numbers(trace.steps))
    sooner = {
        end(n): ticks(max(spans[n - 1].shortest - d, Fraction(0)))
        for n, d in estimates.items()
        if n not in took
    }
    # The network has each step at its longest. A lower bound on its end must hold for the sooner end as well.
    for c in constraints:
        if isinstance(c, Gap):
            is_tightened = c.after in sooner and c.origin.kind != "shortest"
            yield c._replace(least=c.least + sooner[c.after]) if is_tightened else c
        else:
            windows = ((opens + sooner.get(c.first, 0), closes) for opens, closes in c.windows)
            yield c._replace(windows=tuple(w for w in windows if w[0] <= w[1])) if c.first in sooner else c
