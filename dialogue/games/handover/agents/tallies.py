"""Why a share cannot work, as tallies: counts of private facts that no private step can raise.

Take a set of private facts, and count how many of them hold. If no private step raises that count, only handovers do.
So whatever the party does in between, a handover that needs one of the facts can start only if the count is above 0.
The tally says just that, and does not say what is counted. In a Petri net this is a place invariant.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from heapq import heapify, heappop, heappush
from math import floor
from typing import NamedTuple, TypeAlias

from dialogue.games.handover.agents.abilities import Deed, OwnAbilities
from dialogue.games.handover.protocol.requirements import Tally
from dialogue.support.grouping import grouped
from planning.model.expression import Atom, Condition, conjuncts
from planning.model.graphs import closure
from planning.model.numbers import TOLERANCE
from planning.simulation.trajectory import ground_constraints

Facts: TypeAlias = frozenset[Atom]

_FAR = Fraction(10**15)


class Slot(NamedTuple):
    """One handover of a share."""

    offer: int
    start: Fraction
    end: Fraction


def breaks(tally: Tally, share: Iterable[Slot], plan_end: Fraction | None = None) -> bool:
    """Whether the share breaks the tally at its present times, in a plan that ends then."""
    # At one instant, what ends comes first. A step that takes no time gives only after it has taken.
    events: list[tuple[Fraction, int, int, int]] = []
    takes, gives, early = Counter(tally.takes), Counter(tally.gives), Counter(tally.gives_early)
    for offer, begins, ends in share:
        if takes[offer] or offer in tally.needs:
            events.append((begins, 1, max(takes[offer], 1), -takes[offer]))
        for time, amount in ((begins, early[offer]), (ends, gives[offer])):
            if amount:
                events.append((time + tally.delay, 0 if time + tally.delay > begins else 2, 0, amount))
    if tally.by is not None:
        events.append((tally.by, 3, 1, 0))
    if tally.at_end and plan_end is not None:
        events.append((plan_end, 3, 1, 0))
    count = tally.start
    for *_, needed, change in sorted(events):
        if needed and count < needed:
            return True
        count += change
    return tally.at_end and count < 1


class Tallies:
    """`silent` are the deeds that are never offered. `offered` has the deeds behind each offer."""

    def __init__(self, abilities: OwnAbilities) -> None:
        self._abilities, self._task = abilities, abilities.model.task
        self.offered = [[abilities.deed(action) for action in own] for own in abilities.behind]
        self._conserved: dict[Facts, Tally | None] = {}
        self._cuts: dict[Facts, Tally] = {}
        self._touching: dict[Atom, set[int]] = defaultdict(set)
        for offer, deeds in enumerate(self.offered):
            for fact in (fact for deed in deeds for fact in deed.needs | deed.early | deed.late):
                self._touching[fact].add(offer)

    def broken_by(self, share: Sequence[Slot], plan_end: Fraction) -> Iterator[Tally]:
        """The tallies that the share breaks. Each is whole: it has every offer that it is true of."""
        if not any(deed.takes or deed.early or deed.late for deeds in self.offered for deed in deeds):
            return  # Handovers change no private fact, so none can help or hinder another.
        found: list[Tally | None] = [*self._unsupported(share)]
        for offer in dict.fromkeys(slot.offer for slot in share):
            for seed in _seeds(self.offered[offer], ()):
                found.append(self._counting(seed))
                if seed.isdisjoint(self._alone) and (cut := self._timed_cut(seed)).delay:
                    found.append(cut)
        found += self._ladders
        for fact, by in self._goals:
            if by is None:
                found.append(self._for_goal(self._counting(frozenset([fact])), None))
            if fact not in self._alone:
                found.append(self._for_goal(self._timed_cut(frozenset([fact])), by))
        yield from (tally for tally in dict.fromkeys(found) if tally and breaks(tally, share, plan_end))

    def entailed(self, broken: Iterable[Tally], share: Sequence[Slot]) -> dict[int, list[Tally]]:
        """If only one offer can mend a tally, the plan needs that one, and whatever it needs in turn.

        So a chain of private needs is told at once, and not one link for each plan. The result is by offer.
        """
        found: dict[int, list[Tally]] = {}
        pending, present = list(broken), {slot.offer for slot in share}
        for tally in pending:
            givers = set(tally.givers)
            if tally.start <= 0 and len(givers) == 1 and givers.isdisjoint({*present, *found}):
                seeds = _seeds(self.offered[offer := min(givers)], self._alone)
                found[offer] = [*map(self._timed_cut, seeds)]
                pending += found[offer]
        return found

    # What a handover needs, and nothing before it gives.

    def _unsupported(self, share: Sequence[Slot]) -> Iterator[Tally | None]:
        """Walk through the share with deletes ignored. Say what could give each need or goal that is missing."""
        reached = set(self._alone)
        pending = sorted(share, key=lambda slot: slot.end)
        for slot in sorted(share, key=lambda slot: slot.start):
            while pending and pending[0].end <= slot.start and pending[0] is not slot:
                self._spread(
                    reached, (fact for deed in self.offered[pending.pop(0).offer] for fact in deed.late)
                )
            for seed in _seeds(self.offered[slot.offer], reached):
                counted = self._counting(seed)
                yield counted if counted and breaks(counted, share) else self._cut(seed, reached)
            self._spread(reached, (fact for deed in self.offered[slot.offer] for fact in deed.early))
        self._spread(
            reached, (fact for slot in pending for deed in self.offered[slot.offer] for fact in deed.late)
        )
        for fact, by in self._goals:
            if fact not in reached:
                yield self._for_goal(self._cut(frozenset([fact]), reached), by)

    def _timed_cut(self, seed: Facts) -> Tally:
        if seed not in self._cuts:
            self._cuts[seed] = self._cut(seed, self._alone)
        return self._cuts[seed]

    def _cut(self, seed: Facts, reached: Collection[Atom]) -> Tally:
        """No fact of the seed is reached. Go back through private steps to the offers that could lead to one."""
        facts, pending = set(seed), sorted(seed)
        for fact in pending:
            for deed in self._adders[fact]:
                if facts.isdisjoint(deed.needs):
                    facts.add(missing := min(need for need in deed.needs if need not in reached))
                    pending.append(missing)
        tally, given = self._giving(frozenset(facts))
        inside = [replace(deed, needs=deed.needs & facts) for fact in facts for deed in self._adders[fact]]
        times = earliest_facts(inside, dict.fromkeys(given, Fraction(0)))
        delay = min((times[fact] for fact in seed if fact in times), default=Fraction(0))
        needs = [n for n in self._offers_on(seed) if all(deed.needs & seed for deed in self.offered[n])]
        return replace(tally, needs=tuple(needs), delay=rounded_down(delay))

    def _giving(self, facts: Facts) -> tuple[Tally, list[Atom]]:
        """The tally that the offers which add one of the facts raise, and the facts that they add."""
        gives, early, given = list[int](), list[int](), list[Atom]()
        for offer in self._offers_on(facts):
            deeds = self.offered[offer]
            if added := [fact for deed in deeds for fact in (deed.early | deed.late) & facts]:
                (early if any(deed.early & facts for deed in deeds) else gives).append(offer)
                given += added
        return Tally(gives=tuple(gives), gives_early=tuple(early)), given

    def _for_goal(self, tally: Tally | None, by: Fraction | None) -> Tally | None:
        return tally and replace(tally, needs=(), at_end=by is None, by=by)

    def leading_to(self, condition: Condition) -> Iterator[Tally]:
        """The handovers that the private facts of the condition wait for. Each tally `gives` some, and one will do.

        A handover may also lead there through private steps. Their least time is the tally's `delay`.
        """
        wanted = [fact for fact, _ in self._private_facts([(condition, None)]) if fact not in self._alone]
        before = closure(wanted, lambda fact: (need for deed in self._adders[fact] for need in deed.needs))
        given = {fact for deeds in self.offered for deed in deeds for fact in deed.early | deed.late}
        deeds = list({deed for fact in before for deed in self._adders[fact]})
        found = []
        for fact in sorted(before & given - self._alone):
            # Put this fact far off, and see whether what is wanted moves with it.
            times = earliest_facts(
                deeds, dict.fromkeys(before & (given | self._alone), Fraction(0)) | {fact: _FAR}
            )
            if (time := max(times.get(one, Fraction(0)) for one in wanted)) >= _FAR:
                found.append(replace(self._giving(frozenset([fact]))[0], delay=rounded_down(time - _FAR)))
        # If there are several ways, no one fact is needed. Then one of the handovers that begin a way is.
        for tally in dict.fromkeys(found or [self._timed_cut(frozenset([fact])) for fact in wanted]):
            yield from [replace(tally, needs=())] * bool(tally.givers)

    @cached_property
    def _goals(self) -> Sequence[tuple[Atom, Fraction | None]]:
        """The private facts that must hold at the end, or by a time."""
        rules = (rule for rule, _ in ground_constraints(self._task) if rule.operator == "within")
        goals = ((goal, None) for goal in self._abilities.model.private_goals)
        return self._private_facts([*goals, *((rule.conditions[0], rule.times[0]) for rule in rules)])

    def _private_facts(
        self, wanted: Iterable[tuple[Condition, Fraction | None]]
    ) -> list[tuple[Atom, Fraction | None]]:
        abilities = self._abilities
        parts = ((part, by) for goal, by in wanted for part in conjuncts(abilities.maker.simplified(goal)))
        followed = (
            (fact, by) for fact, by in parts if isinstance(fact, Atom) and fact.name in abilities.followed
        )
        return [(fact, by) for fact, by in followed if not abilities.model.is_shared(fact)]

    @cached_property
    def _alone(self) -> Facts:
        """The facts that the party can have without any handover, if deletes are ignored."""
        reached: set[Atom] = set()
        free = (fact for deed in self.silent if not deed.needs for fact in deed.early | deed.late)
        self._spread(reached, [*self._sources, *free])
        return frozenset(reached)

    def _spread(self, reached: set[Atom], new: Iterable[Atom]) -> None:
        pending = list(new)
        for fact in pending:
            if fact not in reached:
                reached.add(fact)
                for deed in self._readers[fact]:
                    pending += deed.early | deed.late if deed.needs <= reached else ()

    # What handovers use up.

    def _counting(self, seed: Facts) -> Tally | None:
        if seed not in self._conserved:
            facts = self._closed(seed)
            self._conserved[seed] = self._tally_of(facts) if facts else None
        return self._conserved[seed]

    def _closed(self, seed: Facts) -> Facts | None:
        """The seed, and as many more facts as it takes for no private step to raise their count."""
        facts, pending = set(seed), sorted(seed)
        for fact in pending:
            for deed in self._adders[fact]:
                while len((deed.early | deed.late) & facts) > len(deed.takes & facts):
                    if not (others := deed.takes - facts):
                        return None
                    # The likeliest source of a fact is one that says much the same, as in a move from place to place.
                    source = max(
                        others, key=lambda f: (len(set(f.args) & set(fact.args)), f.name == fact.name, f)
                    )
                    facts.add(source)
                    pending.append(source)
        return frozenset(facts)

    def _tally_of(self, facts: Facts) -> Tally:
        takes, needs, gives, gives_early = [], [], [], []
        for offer in self._offers_on(facts):
            # Others do not know which deed is behind a handover, so the tally allows for the most generous one.
            counts = [
                (len(d.takes & facts), len(d.early & facts), len(d.late & facts)) for d in self.offered[offer]
            ]
            least = min(taken for taken, _, _ in counts)
            first = max(0, *(early - taken + least for taken, early, _ in counts))
            whole = max(first, *(early + late - taken + least for taken, early, late in counts))
            takes += [offer] * least
            gives_early += [offer] * first
            gives += [offer] * (whole - first)
            needs += [offer] * (not least and all(deed.needs & facts for deed in self.offered[offer]))
        start = sum(fact in facts for fact in self._sources)
        return Tally(0, start, tuple(takes), tuple(needs), tuple(gives), tuple(gives_early))

    @cached_property
    def _ladders(self) -> Sequence[Tally]:
        """A level may be written as facts, one for each rung, of which one holds. The tally counts the rungs left."""
        every = [*self.silent, *(deed for deeds in self.offered for deed in deeds)]
        varying = {
            f.name for deeds in self.offered for f in deeds[0].takes if any(f not in d.takes for d in deeds)
        }
        moves = {
            deed: [
                (old, new)
                for old in deed.takes
                for new in deed.early | deed.late
                if old.name == new.name in varying
            ]
            for deed in every
        }
        following: dict[Atom, set[Atom]] = defaultdict(set)
        for old, new in (move for own in moves.values() for move in own):
            following[old].add(new)
        found = []
        for first in sorted(following.keys() & self._task.problem.facts):
            rungs, pending = {first: 0}, [first]
            for fact in pending:
                pending += (higher := sorted(following[fact] - rungs.keys()))
                rungs |= dict.fromkeys(higher, rungs[fact] + 1)
            climbs = {deed: _climb(deed, rungs) for deed in every}
            is_single = sum(fact in rungs for fact in self._sources) == 1 and None not in climbs.values()
            if is_single and all((climbs[deed] or 0) >= 0 for deed in self.silent):
                least = [min(climbs[deed] or 0 for deed in deeds) for deeds in self.offered]
                takes, gives = (
                    [n for n, up in enumerate(least) for _ in range(sign * up)] for sign in (1, -1)
                )
                found.append(Tally(start=max(rungs.values()), takes=tuple(takes), gives_early=tuple(gives)))
        return found

    # Indexes.

    @cached_property
    def silent(self) -> Sequence[Deed]:
        return [*map(self._abilities.deed, self._abilities.silent_actions)]

    @cached_property
    def _sources(self) -> Sequence[Atom]:
        """Each fact that holds at first, and again each time that a timed literal adds it."""
        problem = self._task.problem
        return [*problem.facts, *(timed.fact for timed in problem.timed if timed.holds)]

    @cached_property
    def _adders(self) -> Mapping[Atom, Sequence[Deed]]:
        return grouped((fact, deed) for deed in self.silent for fact in deed.early | deed.late)

    @cached_property
    def _readers(self) -> Mapping[Atom, Sequence[Deed]]:
        return grouped((fact, deed) for deed in self.silent for fact in deed.needs)

    def _offers_on(self, facts: Iterable[Atom]) -> list[int]:
        return sorted({offer for fact in facts for offer in self._touching[fact]})


def _climb(deed: Deed, rungs: Mapping[Atom, int]) -> int | None:
    """How many rungs the deed goes up. None if it could make two of them hold."""
    old, new = (
        [rungs[fact] for fact in facts if fact in rungs] for facts in (deed.takes, deed.early | deed.late)
    )
    return 0 if not new else new[0] - old[0] if len(old) == len(new) == 1 else None


def _seeds(deeds: Sequence[Deed], met: Collection[Atom]) -> list[Facts]:
    """Small sets of facts that are not `met`, such that each of the deeds needs one of a set."""
    missing = [{need for need in deed.needs if need not in met} for deed in deeds]
    if not all(missing):
        return []
    by_all = set.intersection(*missing)
    seeds = [frozenset([fact]) for fact in sorted(by_all)]
    # Deeds that differ in a private object, such as a crew, need different facts of one predicate.
    for name in sorted(set.intersection(*({fact.name for fact in own - by_all} for own in missing))):
        seeds.append(frozenset(min(fact for fact in own - by_all if fact.name == name) for own in missing))
    return seeds or [frozenset(map(min, missing))]


def earliest_facts(
    deeds: Sequence[Deed], given: Mapping[Atom, Fraction], opens: Mapping[Deed, Fraction] = {}
) -> dict[Atom, Fraction]:
    """The earliest time of each fact, with deletes ignored, by Dijkstra's search. No deed starts before it `opens`."""
    times: dict[Atom, Fraction] = {}
    queue = [(time, fact) for fact, time in given.items()]
    heapify(queue)
    readers = grouped((fact, deed) for deed in deeds for fact in deed.needs)

    def start(deed: Deed, time: Fraction) -> None:
        time = max(time, opens.get(deed, time))
        for added, when in ((deed.early, time), (deed.late, time + deed.shortest)):
            for fact in added.difference(times):
                heappush(queue, (when, fact))

    for deed in (deed for deed in deeds if not deed.needs):
        start(deed, Fraction(0))
    while queue:
        time, fact = heappop(queue)
        if fact not in times:
            times[fact] = time
            for deed in readers[fact]:
                if all(need in times for need in deed.needs):
                    start(deed, time)
    return times


def rounded_down(time: Fraction) -> Fraction:
    """An exact sum of quotients could show the private numbers behind it."""
    return floor(time / TOLERANCE) * TOLERANCE
