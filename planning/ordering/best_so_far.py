"""The best order that a search has found. No order is kept until the simulator has accepted a schedule of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from math import inf
from time import monotonic
from typing import NamedTuple

from planning.errors import Undecided
from planning.model.plan import Plan, Step
from planning.ordering.queries import Query
from planning.phases import phase
from planning.simulation.simulator import simulate
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.findings import Finding
from planning.timing.rescheduling import earliest_valid
from planning.timing.trace import FINISH, Simulated, Trace, trace_of

Cost = Fraction | float


class FoundOrder(NamedTuple):
    """An order, its answer to the query, and the cost of that answer. A lower cost is better."""

    cost: Cost
    encoding: Encoding
    finding: Finding


@dataclass
class BestSoFar:
    """The best of the orders of the `given` steps that have been offered. `improved` is called for each better one."""

    given: Trace
    options: ScheduleOptions
    query: Query
    improved: Callable[[], object] = lambda: None
    found: FoundOrder | None = None
    checking: float = 0
    """The most seconds that it has taken to check a schedule."""

    @property
    def cost(self) -> Cost:
        return self.found.cost if self.found else inf

    @property
    def latest(self) -> Fraction | None:
        """The time after which no better schedule ends, if there is one."""
        return Fraction(self.cost) if self.found and self.query.is_makespan else None

    def offer_own_order(self) -> None:
        """Offer the order of the given steps, which must be valid."""
        own = Encoding(self.given, replace(self.options, own_gaps=True))
        self.offer(own)
        # The plan may be valid only within the tolerance, or may end sooner thanks to it.
        if not own.network.consistent or own.network.earliest.times[FINISH] > own.printed[FINISH]:
            self.offer(Encoding(self.given, replace(own.options, as_printed=True)))

    def offer(self, encoding: Encoding, *, or_equal: bool = False) -> bool:
        """Keep the order if it is the best so far. Returns whether it answers the query at all."""
        finding = self._answer(encoding)
        if finding is None and self.query.overrun is None:
            # Rarely the network allows times that the simulator rejects. The trace's own times are valid.
            finding = self._answer(_at_own_times(encoding))
        if finding is None or finding.value is False:
            return False
        measure = self._measure(finding)
        # No measure means that nothing limits it, which is the best answer of all.
        cost = -inf if measure is None else -measure if self.query.largest else measure
        if cost < self.cost or (or_equal and cost == self.cost):
            self.found = FoundOrder(cost, encoding, finding)
            self.improved()
        return True

    def _answer(self, encoding: Encoding) -> Finding | None:
        """The answer for one order, or None if it lacks the witness that it needs."""
        try:
            finding = self.query.answer(encoding) if encoding.network.consistent else Finding(False, ())
        except Undecided:
            return None
        if finding.value is False or finding.witness is not None or self.query.overrun:
            return finding
        return finding if self._measure(finding) is None else None

    def _measure(self, finding: Finding) -> Fraction | None:
        return self.query.measure(finding) if self.query.pairs else Fraction(0)

    @phase("check")
    def offer_steps(self, steps: list[Step], *, or_equal: bool = False) -> bool:
        """Simulate the solver's schedule, break its ties, and offer its order. Returns whether it was any use."""
        began, options = monotonic(), self.options
        if (overrun := self.query.overrun) and (duration := steps[overrun - 1].duration):
            options = replace(options, took={overrun: duration})
        numbers = sorted(range(1, len(steps) + 1), key=lambda number: steps[number - 1].start)
        plan = Plan(tuple(steps[number - 1] for number in numbers), self.given.run.plan.name)
        run = simulate(self.given.task, plan, options.tolerance, numbers)
        is_valid = not options.faults(Simulated(run, numbers))
        # A rough model lets mutex points coincide. `earliest_valid` looks for an order of them that works.
        trace = trace_of(run, numbers) if is_valid else earliest_valid(run, options, numbers)
        is_used = trace is not None and self.offer(Encoding(trace, options), or_equal=or_equal)
        self.checking = max(self.checking, monotonic() - began)
        return is_used


def _at_own_times(encoding: Encoding) -> Encoding:
    """The encoding whose only schedule is its trace."""
    steps = list(enumerate(encoding.trace.steps, 1))
    started = {number: step.start for number, step in steps}
    took = {number: step.duration for number, step in steps if step.duration is not None}
    return Encoding(encoding.trace, replace(encoding.options, started=started, took=took, own_gaps=True))
