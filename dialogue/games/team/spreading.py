"""Delaying steps until each member has one step at a time.

Steps are given out one by one. Each joins the queue of a member, and the queues become gaps in the plan's temporal
network. So what waits for a step moves with it, and windows and deadlines hold.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from dialogue.games.team.content import Performers
from dialogue.games.team.subgoals import Subgoals, points_in_order
from planning.model.numbers import EPSILON
from planning.model.plan import Call, Plan
from planning.simulation.run import Run
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.network import Gap, Network
from planning.timing.trace import end, start, trace_of

Choices = Sequence[Sequence[tuple[str, ...]]]
"""For each step of a plan, the choices of performers."""


class Allocation(NamedTuple):
    """A valid run, and who performs each of its steps."""

    run: Run
    performers: Performers


def double_booked(plan: Plan, performers: Performers, longest: Mapping[Call, Fraction]) -> str | None:
    """A member that has two steps at once, if each takes the `longest` that any member expects.

    A step that several do together is nobody's own work, and may overlap others.
    """
    busy_until: dict[str, Fraction] = {}
    for step, names in sorted(zip(plan.steps, performers, strict=True), key=lambda p: (p[0].start, p[0].end)):
        if len(names) == 1:
            if step.start < busy_until.get(names[0], 0):
                return names[0]
            busy_until[names[0]] = max(step.end, step.start + longest.get(step.action, 0))
    return None


def spread_out(
    run: Run, choices: Choices, now: Fraction, longest: Mapping[Call, Fraction], subgoals: Subgoals
) -> Iterator[Allocation]:
    """Allocations in which no member has two steps at once. Finding none does not prove that there is none.

    No step becomes earlier, those that started before `now` stay, and the `subgoals` are reached in their order.
    """
    starts = {number: step.start for number, step in enumerate(run.plan.steps, 1)}
    started = {number: time for number, time in starts.items() if time < now}
    options = ScheduleOptions(not_before=starts, started=started, own_gaps=True, own_durations=True)
    encoding = Encoding(trace_of(run), options)
    network = encoding.network.plus(*(Gap(a, b, 0) for a, b in points_in_order(encoding.trace, subgoals)))
    if not network.consistent:
        return
    earliest, latest = network.earliest.times, network.latest
    # The plan's own order moves least. With windows or deadlines, the most urgent steps may have to choose first.
    by_start = sorted(starts, key=lambda n: (earliest[start(n)], len(choices[n - 1]), -earliest[end(n)]))
    by_urgency = sorted(by_start, key=lambda n: (n not in started, latest[end(n)]))
    for pause in (EPSILON, Fraction(0)):  # A tight deadline may leave no time for a pause between steps.
        for order in dict.fromkeys([tuple(by_start), tuple(by_urgency)]):
            queues = _Queues(encoding, network, longest, pause)
            if not all(queues.give(number, choices[number - 1]) for number in order):
                continue
            moved, numbers = encoding.simulate(queues.network.earliest.times)
            performers = tuple(queues.performers[number] for number in numbers)
            if moved.valid and not double_booked(moved.plan, performers, longest):
                yield Allocation(moved, performers)


class _Queues:
    """The steps of each member in their order, and the `network` that keeps them apart."""

    def __init__(
        self, encoding: Encoding, network: Network, longest: Mapping[Call, Fraction], pause: Fraction
    ) -> None:
        self.network = network
        self.performers: dict[int, tuple[str, ...]] = {}
        self._encoding, self._longest, self._pause = encoding, longest, encoding.ticks(pause)
        self._queues: defaultdict[str, list[int]] = defaultdict(list)

    def give(self, number: int, choices: Sequence[tuple[str, ...]]) -> bool:
        """Give the step to the member that is free first. Return False if it fits in no member's queue."""
        if len(choices[0]) > 1:
            self.performers[number] = choices[0]
            return True
        times = self.network.earliest.times

        def readiness(name: str) -> tuple[object, int]:
            queue = self._queues[name]
            return max(times[start(number)], times[end(queue[-1])] if queue else 0), len(queue)

        names = sorted((name for (name,) in choices), key=readiness)
        # Try the end of every queue first. Only then let the step pass one step, two steps, and so on.
        for passed in range(max(len(self._queues[name]) for name in names) + 1):
            for name in names:
                queue = self._queues[name]
                if (place := len(queue) - passed) >= 0 and self._insert(number, queue, place):
                    self.performers[number] = (name,)
                    return True
        return False

    def _insert(self, number: int, queue: list[int], place: int) -> bool:
        neighbours = [*queue[max(place - 1, 0) : place], number, *queue[place : place + 1]]
        network = self.network.plus(*(gap for pair in pairwise(neighbours) for gap in self._apart(*pair)))
        if network.consistent:
            self.network = network
            queue.insert(place, number)
        return network.consistent

    def _apart(self, first: int, second: int) -> Iterator[Gap]:
        """The gaps that make the second step wait for the first."""
        encoding = self._encoding
        # Steps that already follow each other without a pause need not move.
        room = encoding.printed[start(second)] - encoding.printed[end(first)]
        pause = min(self._pause, room) if room >= 0 else self._pause
        yield Gap(end(first), start(second), pause)
        if expected := self._longest.get(encoding.trace.steps[first - 1].action):
            yield Gap(start(first), start(second), encoding.ticks(expected) + pause)
