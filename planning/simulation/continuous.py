"""Linear continuous change: the rates of the running steps, and the states between two happenings."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from planning.errors import UsageError
from planning.model.domain import Moment, Update
from planning.model.expression import Compare, Condition, Fluent, Variable, degree, reads, walk
from planning.model.ground import Snap
from planning.simulation.happenings import Event
from planning.simulation.state import State, Undefined


class Flow(NamedTuple):
    """One continuous effect of a running step. The `event` names the step.

    A planner may have rounded the step's duration in print. The effect then lasts as long as printed, but does the work
    of the model's exact `duration`: its rate is multiplied by `stretch`.
    """

    event: Event
    update: Update
    duration: Fraction
    stretch: Fraction

    def rate(self, state: State) -> Fraction:
        """The signed change in a unit of time. Raises `Undefined` if the fluent or the rate has no value."""
        state.value(self.update.fluent)
        rate = state.value(self.update.amount, self.duration) * self.stretch
        return rate if self.update.operator == "increase" else -rate


class Sample(NamedTuple):
    """A `state` at `time`. If it is not `exact`, it stands for all the states just after that time."""

    time: Fraction
    exact: bool
    state: State


class Segment(NamedTuple):
    """The time between two happenings, in which some fluents move in straight lines from `began` to `reached`.

    `state` is the state at the end of the segment, just before the second happening.
    """

    since: Fraction
    until: Fraction
    state: State
    began: Mapping[Fluent, Fraction]
    reached: Mapping[Fluent, Fraction]

    def rate(self, fluent: Fluent) -> Fraction:
        return (self.reached[fluent] - self.began[fluent]) / (self.until - self.since)

    def samples(self, conditions: Iterable[Condition], clock: Fraction | None = None) -> Iterator[Sample]:
        """Enough states to show every change in the truth of the conditions, in order. The last is at `until`.

        A linear comparison changes its truth only where its two sides meet. So those times are tried, and one time
        between each two of them. The states share their facts with `state`, and have only the values that are read.
        """
        comparisons = [part for part in walk(*conditions) if isinstance(part, Compare)]
        read = reads(*comparisons)
        meetings = (self._meeting(comparison, read, clock) for comparison in comparisons)
        inside = {time for time in meetings if time is not None and self.since < time < self.until}
        for earlier, later in pairwise([self.since, *sorted(inside), self.until]):
            yield Sample(earlier, False, self.state_at((earlier + later) / 2, read))
            yield Sample(later, True, self.state_at(later, read))

    def moves(self, condition: Condition) -> bool:
        """Whether the condition reads a fluent that moves."""
        return not self.reached.keys().isdisjoint(reads(condition))

    def first_failure(
        self, condition: Condition, clock: Fraction | None, margin: Fraction | None
    ) -> Sample | None:
        """The first sample in which an invariant that `moves` does not hold.

        Give a `margin` if the step ends with the segment. That end, and the margin before it, then do not count.
        """
        for sample in self.samples([condition], clock) if self.moves(condition) else ():
            if margin is not None and sample.time >= self.until - margin:
                break
            if not sample.state.holds(condition, clock):
                return sample
        return None

    def state_at(self, time: Fraction, variables: Iterable[Variable]) -> State:
        """The state at this time. It has all the facts, but the values of only these variables."""
        last = self.state.values
        values = {v: last[v] for v in variables if isinstance(v, Fluent) and v in last}
        for fluent in values.keys() & self.reached.keys():
            values[fluent] -= self.rate(fluent) * (self.until - time)
        return State(self.state.facts, values)

    def _meeting(
        self, comparison: Compare, read: Collection[Variable], clock: Fraction | None
    ) -> Fraction | None:
        """The time at which the two sides would be equal, if there is exactly one."""
        if degree(comparison, {fluent.name for fluent in read if fluent in self.reached}) > 1:
            cause = f"{comparison} multiplies or divides numbers that change continuously"
            raise UsageError(f"Non-linear continuous change is not supported: {cause}.")
        states = self.state_at(self.since, read), self.state
        try:
            first, last = (s.value(comparison.left, clock) - s.value(comparison.right, clock) for s in states)
        except Undefined:
            return None
        return None if first == last else self.since + (self.until - self.since) * first / (first - last)


def flows_of(step: int, snap: Snap, state: State, printed: Fraction, exact: Fraction) -> Sequence[Flow]:
    """The continuous effects of a step that starts in this state. `snap` is the `throughout` of its action."""
    event, stretch = Event(step, Moment.THROUGHOUT, snap), exact / printed if printed else Fraction(1)
    fired = (
        e.change for e in snap.guarded if all(state.holds(guard.condition, printed) for guard in e.guards)
    )
    updates = (*snap.updates, *(change for change in fired if isinstance(change, Update)))
    return [Flow(event, update, exact, stretch) for update in updates]
