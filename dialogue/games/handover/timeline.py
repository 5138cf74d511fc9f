"""The handovers of a draft as one plan of anonymous steps, with its public temporal network."""

from collections import deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import product

from dialogue.games.handover.protocol.anonymous import action_of, with_anonymous
from dialogue.games.handover.protocol.common_ground import CommonGround
from dialogue.games.handover.protocol.draft import Draft
from planning.model.domain import Action
from planning.model.expression import Variable
from planning.model.known_times import PartyLag, StepInstant, StepKey
from planning.model.plan import Call, Plan, Step
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.network import TimeConstraint
from planning.timing.order import Ordering
from planning.timing.projection import Lag, as_lags, lags_of, latest_times, projected, without_points
from planning.timing.trace import BEGIN, FINISH, start, step_of, trace_of

_NO_ORDER = ("shortest", "longest", "frame")
"""The kinds of constraint that put no handover after another."""


@dataclass(frozen=True, eq=False)
class Timeline:
    """Step n of the plan is handover n of the draft. Every party, and a report, derives the same timeline."""

    common: CommonGround
    draft: Draft
    _event_orders: dict[frozenset[Variable], list[Lag]] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def actions(self) -> Sequence[Action]:
        vocabulary = self.common.vocabulary
        return [
            replace(action_of(vocabulary, placed.handover), name=f"handover-{number}")
            for number, placed in enumerate(self.draft.handovers, 1)
        ]

    @cached_property
    def plan(self) -> Plan:
        pairs = zip(self.draft.handovers, self.actions, strict=True)
        return Plan(tuple(Step(placed.start, Call(a.name), placed.handover.duration) for placed, a in pairs))

    @cached_property
    def run(self) -> Run:
        """The simulation of the handovers alone. Its faults are what the draft still lacks."""
        return check(with_anonymous(self.common.task, self.actions), self.plan)

    def party_of(self, number: int) -> str:
        return self.draft.handovers[number - 1].party

    def order(self, apart_from: Collection[Variable] = ()) -> list[Lag]:
        """The lags that keep the order in which handovers use each shared variable, apart from these variables."""
        numbers = self.encoding.numbers
        points = [BEGIN, FINISH, *map(start, numbers)]
        return projected(lags_of(self.encoding, self._orderings(apart_from), numbers), points)

    def event_order(self, apart_from: Collection[Variable] = ()) -> list[Lag]:
        """As `order`, among starts and ends, so that it holds for other durations too. Windows are left out."""
        if (key := frozenset(apart_from)) not in self._event_orders:
            constraints = self.encoding.network_of(self._orderings(key)).constraints
            lags = self.event_lags(c for c in constraints if c.origin.kind != "window")
            self._event_orders[key] = [lag for lag in lags if FINISH not in lag[:2] and max(lag[:2]) > FINISH]
        return list(self._event_orders[key])

    def _orderings(self, apart_from: Collection[Variable]) -> list[Ordering]:
        return [ordering for ordering in self.encoding.orderings if ordering.variables.isdisjoint(apart_from)]

    def event_lags(self, constraints: Iterable[TimeConstraint]) -> list[Lag]:
        """Those of the constraints that put a handover after something, as lags among starts and ends."""
        order = (c for c in constraints if c.origin.kind not in _NO_ORDER)
        lags = as_lags(self.encoding, order, ())
        return without_points(lags, lambda point: point >= len(self.encoding.printed))

    @property
    def own_lags(self) -> list[Lag]:
        """The lags that the parties have stated."""
        return [lag for lags in self.draft.lags.values() for lag in lags]

    def party_lags(self, parties: Iterable[str]) -> tuple[PartyLag, ...]:
        """The lags of these parties, for a task in which a handover may take longer than was said.

        A party does not say whether a lag is between the starts of two handovers, or between their ends. To be safe it
        is kept between all of them, unless it only holds a handover that has started in its place.
        """
        steps, now = dict(enumerate(self.plan.steps, 1)), self.common.now or 0

        def readings(point: int, is_fixed: bool) -> list[tuple[StepInstant, Fraction]]:
            """The instants that the point may stand for, each with its distance from the point."""
            if point in (BEGIN, FINISH):
                return [(StepInstant(None, is_end=point == FINISH), Fraction(0))]
            step = steps[step_of(point)]
            found = [(StepInstant(StepKey(step.action)), Fraction(0))]
            if step.duration and not is_fixed:
                found.append((StepInstant(StepKey(step.action), is_end=True), step.duration))
            return found

        found = []
        for party in parties:
            for before, after, least in self.draft.lags[party]:
                # A lag into a handover that has started, or a latest time for one, only holds it in its place.
                held = before if after == BEGIN else after
                is_fixed = held > FINISH and steps[step_of(held)].start < now
                pairs = product(readings(before, is_fixed), readings(after, is_fixed))
                found += [PartyLag(party, a, b, least - head + tail) for (a, head), (b, tail) in pairs]
        return tuple(found)

    @cached_property
    def waits_for(self) -> Mapping[int, Sequence[int]]:
        """For each handover, the handovers of other parties that it comes directly after."""
        found: dict[int, list[int]] = {number: [] for number in range(1, len(self.actions) + 1)}
        for lag in filter(self._joins_parties, self._order):
            found[step_of(lag.after)].append(step_of(lag.before))
        return found

    @cached_property
    def awaited_by(self) -> Mapping[int, Sequence[int]]:
        found: dict[int, list[int]] = {number: [] for number in self.waits_for}
        for later, earlier in self.waits_for.items():
            for number in earlier:
                found[number].append(later)
        return found

    def latest_starts(self, limits: Iterable[tuple[int, Fraction]] = ()) -> list[Fraction]:
        """The end of each handover's window, which opens at its start. The draft must keep its latest times.

        This is a temporal decoupling. Each lag between two parties is replaced by a latest time for the earlier
        handover, which leaves the later one free to start at any time in its window. So each party can place its own
        handovers, within its own lags, without talking to the others. The plan then still works, and ends no later.

        `limits` are the latest starts that parties have asked for, each with the number of its handover.
        """
        time_of = self.draft.time_of
        lags = [Lag(FINISH, BEGIN, -self.draft.latest_end), *self.own_lags]
        lags += [Lag(start(number), BEGIN, -time) for number, time in limits]
        for lag in self._order:
            if self._joins_parties(lag):
                lag = Lag(lag.before, BEGIN, lag.least - time_of(lag.after))
            lags.append(lag)
        latest = latest_times(lags)
        return [max(latest[start(n)], time_of(start(n))) for n in self.waits_for]

    def delayed_by(self, number: int) -> list[int]:
        """The chain of handovers that keeps this one from starting earlier, the nearest first."""
        time_of, chain = self.draft.time_of, [number]
        lags = [lag for lag in (*self._order, *self.own_lags) if min(lag.before, lag.after) > FINISH]
        tight = {b: a for a, b, least in reversed(lags) if least >= 0 and time_of(a) + least == time_of(b)}
        while (before := tight.get(start(chain[-1]))) and step_of(before) not in chain:
            chain.append(step_of(before))
        return chain[1:]

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding(trace_of(self.run), ScheduleOptions(own_gaps=self.run.valid))

    @cached_property
    def _order(self) -> list[Lag]:
        return self.order()

    def _joins_parties(self, lag: Lag) -> bool:
        are_handovers = min(lag.before, lag.after) > FINISH
        return are_handovers and self.party_of(step_of(lag.before)) != self.party_of(step_of(lag.after))


_RECENT: deque[Timeline] = deque(maxlen=8)


def timeline_of(common: CommonGround, draft: Draft) -> Timeline:
    """The last few are kept, since one takes long to simulate and to order, and all the parties need the same."""
    found = next((one for one in list(_RECENT) if one.draft is draft and one.common is common), None)
    if found is None:
        _RECENT.append(found := Timeline(common, draft))
    return found
