"""A search through every order of starts and ends that the statements allow. It is for small jobs, and for proofs.

It is a multi-agent forward search (Nissim and Brafman) that one chair does for all. In place of a party's private
state it has that party's tallies, and the position that its dead ends have named. Where it knows neither, it takes the
party to be able to do anything that it has offered. So it finds every plan that there is, and some that are not.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from fractions import Fraction
from heapq import heappop, heappush
from math import inf
from typing import NamedTuple, TypeAlias

from dialogue.games.handover.chair.knowledge import Knowledge
from dialogue.games.handover.protocol.draft import Draft
from planning.limits import TimeLimit
from planning.model.expression import Variable
from planning.model.numbers import EPSILON
from planning.reachability.events import CannotFollow, Events, Situation
from planning.simulation.state import State
from planning.timing.projection import Lag, earliest_times
from planning.timing.trace import BEGIN, end, start

_Event: TypeAlias = tuple[int, bool]
_UNKNOWN = -1
"""The position of a party after a sequence of which it has said nothing."""
_COUNTED = 6
"""A tally that has grown by more than this is taken to be without limit, so that the search ends."""
_GOAL_WEIGHT = 3


class _Node(NamedTuple):
    """`met` has a bit for each due condition that has held."""

    situation: Situation
    counts: tuple[float, ...]
    positions: tuple[int, ...]
    met: int


class _Clock(NamedTuple):
    """Lower bounds: on the time of the last event, and on the end of each offer that is running."""

    now: Fraction = Fraction(0)
    ends: tuple[tuple[int, Fraction], ...] = ()

    def is_no_later_than(self, other: "_Clock") -> bool:
        return self.now <= other.now and all(a <= b for a, b in zip(self.ends, other.ends, strict=True))


class _Path(NamedTuple):
    before: "_Path | None"
    event: _Event
    time: Fraction


class Explored(NamedTuple):
    """A plan, or else whether the search has `proved` that there is none."""

    plan: Draft | None = None
    proved: bool = False


def explore(
    knowledge: Knowledge, in_time: bool, most: float, seconds: float, is_new: Callable[[Draft], bool]
) -> Explored:
    """A plan that `is_new`, found before `most` nodes have been made.

    Unless it must be `in_time`, windows and due times are ignored.
    """
    try:
        return _Search(knowledge, in_time).run(most, TimeLimit(seconds), is_new)
    except CannotFollow:
        return Explored()


class _Search:
    def __init__(self, knowledge: Knowledge, in_time: bool) -> None:
        self.knowledge, self.in_time, offered = knowledge, in_time, knowledge.offered

        def is_known(variable: Variable) -> bool:
            return variable not in offered.task.timelines

        dues = [condition for condition, _ in knowledge.dues]
        self.events = Events(State.initial(offered.task), offered.ground, is_known, [*knowledge.goals, *dues])
        self.goals = [self.events.test([goal]) for goal in knowledge.goals]
        self.dues = [self.events.test([condition]) for condition in dues]
        self.usable = set(knowledge.usable)

        # For each event, the tallies that it touches: which one, how much it needs, and how much it adds.
        self.tallies = knowledge.all_tallies
        self.touches: dict[_Event, list[tuple[int, int, int]]] = defaultdict(list)
        for number, tally in enumerate(self.tallies):
            takes, early, late = map(Counter, (tally.takes, tally.gives_early, tally.gives))
            for offer in tally.offers:
                is_instant = offered.offers[offer].work.duration is None
                change = early[offer] - takes[offer] + late[offer] * is_instant
                self.touches[offer, False].append((number, takes[offer] or offer in tally.needs, change))
                self.touches[offer, True].append((number, 0, late[offer]))

        self.places = {
            party: place for place, party in enumerate(sorted({p for p, _ in knowledge.dead_ends}))
        }
        self.following: dict[tuple[int, _Event], int] = {}
        self.refused: set[tuple[str, int, _Event | None]] = set()
        for party, dead_end in knowledge.dead_ends:
            positions = 0, *dead_end.positions
            self.following |= zip(
                zip(positions, dead_end.events, strict=False), dead_end.positions, strict=True
            )
            self.refused.add((party, positions[-1], dead_end.last))

    def run(self, most: float, limit: TimeLimit, is_new: Callable[[Draft], bool]) -> Explored:
        is_whole = self.events.covers_every_plan
        first = _Node(
            self.events.first, tuple(tally.start for tally in self.tallies), (0,) * len(self.places), 0
        )
        # Most plans need no two handovers at once, and there are far fewer such orders. So these are tried first.
        for may_overlap in (False, True):
            queue: list[tuple[int, int, int, _Node, _Clock, _Path | None]] = []
            queue.append((0, 0, 0, self._noting_dues(first), _Clock(), None))
            seen: dict[_Node, list[_Clock]] = defaultdict(list)
            count = 0
            while queue:
                *_, length, node, clock, path = heappop(queue)
                if count > most or not limit.left:
                    return Explored()
                if self._is_goal(node):
                    if (plan := self._plan(path)) and is_new(plan):
                        return Explored(plan)
                    is_whole = (
                        False  # The plan has been set aside, and nobody has shown that it is impossible.
                    )
                for event, after, later in self._successors(node, clock, may_overlap):
                    if not any(other.is_no_later_than(later) for other in seen[after]):
                        seen[after].append(later)
                        count, longer = count + 1, length + (not event[1])
                        cost = longer + _GOAL_WEIGHT * self._unmet(after)
                        heappush(queue, (cost, count, longer, after, later, _Path(path, event, later.now)))
        return Explored(proved=is_whole)

    def _successors(
        self, node: _Node, clock: _Clock, may_overlap: bool
    ) -> Iterator[tuple[_Event, _Node, _Clock]]:
        running = node.situation.running
        starts = self.events.startable(node.situation) if may_overlap or not running else ()
        for event in [
            *((n, True) for n in sorted(running)),
            *((n, False) for n in starts if n in self.usable),
        ]:
            if (counts := self._counts(node, event)) is None or (
                positions := self._positions(node, event)
            ) is None:
                continue
            for situation in self.events.after(node.situation, *event):
                later = self._clock(node, clock, event, situation) if self.in_time else clock
                if later:
                    yield event, self._noting_dues(_Node(situation, counts, positions, node.met)), later

    def _counts(self, node: _Node, event: _Event) -> tuple[float, ...] | None:
        counts = list(node.counts)
        for number, needed, change in self.touches[event]:
            if needed and counts[number] < needed:
                return None
            tally, count = self.tallies[number], counts[number] + change
            # With no takers, a count of 1 is as good as any more.
            counts[number] = count if count <= (max(tally.start, 0) + _COUNTED if tally.takes else 0) else inf
        return tuple(counts)

    def _positions(self, node: _Node, event: _Event) -> tuple[int, ...] | None:
        party = self.knowledge.offered.parties[event[0]]
        if (place := self.places.get(party)) is None:
            return node.positions
        if (party, position := node.positions[place], event) in self.refused:
            return None
        following = self.following.get((position, event), _UNKNOWN)
        return (*node.positions[:place], following, *node.positions[place + 1 :])

    def _clock(self, node: _Node, clock: _Clock, event: _Event, after: Situation) -> _Clock | None:
        """The clock after the event, if the event can be in time."""
        knowledge, (offer, is_end), ends = self.knowledge, event, dict(clock.ends)
        if is_end:
            now = max(clock.now, ends[offer])
        else:
            starts = (
                max(clock.now, Fraction(low)) for low, high in knowledge.starts(offer) if high >= clock.now
            )
            if (first := next(starts, None)) is None:
                return None
            now = first
            ends.setdefault(offer, now + Fraction(knowledge.offered.lengths(offer)[0]))
        unmet = (by for place, (_, by) in enumerate(knowledge.dues) if not node.met >> place & 1)
        if now > min([knowledge.deadline, *unmet]):
            return None
        return _Clock(now, tuple((number, max(ends[number], now)) for number in sorted(after.running)))

    def _noting_dues(self, node: _Node) -> _Node:
        held = sum(
            1 << place for place, test in enumerate(self.dues) if self.events.passes(node.situation, test)
        )
        return node._replace(met=node.met | held) if held else node

    def _unmet(self, node: _Node) -> int:
        goals = sum(not self.events.passes(node.situation, goal) for goal in self.goals)
        tallies = zip(self.tallies, node.counts, strict=True)
        counts = sum(1 - count for tally, count in tallies if tally.is_goal and count < 1)
        return goals + int(counts) + len(self.dues) - node.met.bit_count()

    def _is_goal(self, node: _Node) -> bool:
        is_stuck = any(
            (party, node.positions[place], None) in self.refused for party, place in self.places.items()
        )
        return not (node.situation.running or is_stuck or self._unmet(node))

    def _plan(self, path: _Path | None) -> Draft | None:
        """The events of the path, each just after the one before. None if their durations do not allow that order."""
        offered, events = self.knowledge.offered, list[_Path]()
        while path:
            events.append(path)
            path = path.before
        steps: list[int] = []
        running: dict[int, list[int]] = defaultdict(list)
        lags, last = [], BEGIN
        for _, (number, is_end), time in reversed(events):
            offer = offered.offers[number]
            if is_end and not running[number]:
                return None
            if is_end:
                point = end(running[number].pop(0))
            else:
                steps.append(number)
                point, ends = start(len(steps)), end(len(steps))
                running[number] += [len(steps)] * (offer.work.duration is not None)
                longest = offer.longest if offer.flexible else offer.work.length
                lags += [
                    Lag(point, ends, offer.work.length),
                    *([] if longest is None else [Lag(ends, point, -longest)]),
                ]
            lags += [Lag(last, point, EPSILON * (last != BEGIN)), Lag(BEGIN, point, time)]
            last = point
        if any(running.values()) or (times := earliest_times(lags)) is None:
            return None
        spans = ((number, times[start(n)], times[end(n)]) for n, number in enumerate(steps, 1))
        return offered.draft(
            (n, begins, offered.offers[n].work.duration and ends - begins) for n, begins, ends in spans
        )
