"""Action allocation: giving each step to a member who can perform it, so that nobody has two steps at once.

A greedy choice at the plan's own times is tried first. If that fails, the steps are spread out. Each then joins the
queue of a member, and the queues become gaps in the plan's temporal network. So what waits for a step moves with it,
and windows and deadlines hold.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise

from dialogue.games.plan.protocol.state import timing_key
from dialogue.games.team.state import Team
from dialogue.games.team.subgoals import Subgoals, points_in_order
from planning.model.numbers import EPSILON
from planning.model.plan import Call, Plan, Step
from planning.simulation.run import Run
from planning.timing import schedule
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.network import Gap, Network
from planning.timing.trace import end, start, trace_of

Performers = tuple[tuple[str, ...], ...]
"""For each step of a plan, the members that perform it."""
Choices = Sequence[Sequence[tuple[str, ...]]]
"""For each step of a plan, the choices of performers."""
Allocation = tuple[Run, Performers]


def allocations(team: Team, run: Run, subgoals: Subgoals) -> list[Allocation]:
    """Ways to allocate a run's plan that give no member two steps at once, and are no known dead ends.

    Steps are delayed only if the plan's own times do not do, and then the `subgoals` keep their order.
    """
    plan, choices = run.plan, _choices(team, run.plan)
    found = []
    # Longest step first spreads the work evenly. Earliest step first avoids giving a member two steps at once.
    for priority in ([step.start - step.end for step in plan.steps], [step.start for step in plan.steps]):
        performers = _greedy(plan.steps, choices, priority)
        if not double_booked(plan, performers, team.longest_durations):
            found.append((run, performers))
    return found or _spread_out(team, run, choices, subgoals)


def _choices(team: Team, plan: Plan) -> Choices:
    """A step of the committed plan keeps its performers, if it has started or they can still perform it."""
    lost = team.lost_steps()
    holders: defaultdict[Call, list[tuple[str, ...]]] = defaultdict(list)
    for number, step, names in team.committed_steps():
        if number not in lost and (step.start < team.now or names in team.possible_performers(step.action)):
            holders[step.action].append(names)
    calls = (step.action for step in plan.steps)
    return [[holders[call].pop(0)] if holders[call] else team.possible_performers(call) for call in calls]


def _greedy(steps: Sequence[Step], choices: Choices, priority: Sequence[Fraction]) -> Performers:
    """Give each step in turn to a member that is free at the time, and of those to the one with the least work."""
    steps_of: defaultdict[str, list[Step]] = defaultdict(list)
    loads: defaultdict[str, Fraction] = defaultdict(Fraction)
    chosen: dict[int, tuple[str, ...]] = {}

    def workload(name: str, step: Step) -> tuple[int, Fraction, int]:
        overlaps = sum(other.start < step.end and step.start < other.end for other in steps_of[name])
        return overlaps, loads[name], len(steps_of[name])

    # Steps with the fewest possible performers choose first.
    for index in sorted(range(len(steps)), key=lambda i: (len(choices[i]), priority[i])):
        step, options = steps[index], choices[index]
        chosen[index] = options[0] if len(options) == 1 else min(options, key=lambda o: workload(o[0], step))
        for name in chosen[index]:
            steps_of[name].append(step)
            loads[name] += step.end - step.start
    return tuple(chosen[index] for index in range(len(steps)))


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


def _spread_out(team: Team, run: Run, choices: Choices, subgoals: Subgoals) -> list[Allocation]:
    """The first allocation found with later times. Finding none does not prove that there is none.

    No step becomes earlier, those that have started stay, and the `subgoals` are reached in their order.
    """
    starts = {number: step.start for number, step in enumerate(run.plan.steps, 1)}
    started = {number: time for number, time in starts.items() if time < team.now}
    options = ScheduleOptions(not_before=starts, started=started, own_gaps=True, own_durations=True)
    encoding = Encoding(trace_of(run), options)
    network = encoding.network.plus(*(Gap(a, b, 0) for a, b in points_in_order(encoding.trace, subgoals)))
    if not network.consistent:
        return []
    earliest, latest, longest = network.earliest.times, network.latest, team.longest_durations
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
            fresh = moved.valid and timing_key(moved.plan) not in team.struck
            if fresh and not double_booked(moved.plan, performers, longest):
                return [(moved, performers)]
    return []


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


def unperformable(team: Team, plan: Plan) -> list[Call]:
    """Patterns for the future steps that no member can perform, each as general as is still true."""
    future = (step.action for step in plan.steps if step.start >= team.now)
    calls = (call for call in future if not team.possible_performers(call))
    patterns = {pattern for own in team.abilities.values() for pattern in own.calls}
    return list(dict.fromkeys(call.widest_outside(patterns) for call in calls))


def precedence(run: Run, performers: Performers) -> tuple[tuple[int, ...], ...]:
    """For each step, the steps that must end before it starts. Steps that follow by transitivity are left out.

    A step follows the steps that it waits for in the temporal network, and the steps that its performer has
    finished by then.
    """
    network, steps = schedule(run.task, run.plan), run.plan.steps
    awaited: dict[int, set[int]] = {}
    earlier: dict[int, set[int]] = {}
    own: dict[str, list[int]] = {}
    direct = []
    for number, (step, names) in enumerate(zip(steps, performers, strict=True), 1):
        waits = [n for n in network.waits_for(number) if n < number]
        awaited[number] = set(waits).union(*(awaited[n] for n in waits))
        before = awaited[number].union(*(own.setdefault(name, []) for name in names))
        # Going back from the latest step, one that a nearer step already follows needs no link of its own.
        earlier[number], nearest = set(), []
        for n in sorted(before, reverse=True):
            if n not in earlier[number] and steps[n - 1].end <= step.start:
                earlier[number] |= {n, *earlier[n]}
                nearest.append(n)
        direct.append(tuple(reversed(nearest)))
        for name in names:
            own[name].append(number)
    return tuple(direct)
