"""What the chair has heard: the offers, and the statements that a plan must meet. It makes a planner's task of them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from math import inf
from typing import NamedTuple

from dialogue.games.handover.labels import leaves_a_change
from dialogue.games.handover.protocol.anonymous import condition_in, offered_action
from dialogue.games.handover.protocol.content import Handover
from dialogue.games.handover.protocol.draft import Draft, draft_of
from dialogue.games.handover.protocol.requirements import Closed, DeadEnd, Due, Requirement, Tally
from dialogue.games.handover.protocol.state import HandoverState
from dialogue.games.handover.timeline import Timeline
from dialogue.support.grouping import grouped
from planning.model.domain import IF_EVER_WITHIN, Action, Change, Constraint, Effect, Moment, Timed, Update
from planning.model.editing import declaring, with_actions
from planning.model.expression import (
    Atom,
    Compare,
    Condition,
    Fluent,
    Not,
    Number,
    Variable,
    conjunction,
    conjuncts,
    reads,
)
from planning.model.ground import GroundAction, ground
from planning.model.norm import Deadline, DueTime
from planning.model.numbers import EPSILON
from planning.model.plan import Call, Plan, Step
from planning.model.problem import TimedLiteral
from planning.model.task import Task
from planning.simulation.intervals import Interval, common, possible_starts
from planning.simulation.run import FaultKind, faults_of
from planning.simulation.simulator import check


class Statement(NamedTuple):
    """A requirement or a goal, with the chair's numbers for the offers. `window` is the shared cause of a `Closed`."""

    party: str
    said: Requirement
    window: str = ""


class Offered:
    """All the offers, in an order that does not depend on who spoke first. Offer n is the action `offer-n`."""

    def __init__(self, state: HandoverState) -> None:
        self.common, self.lists = state.common, state.lists
        every = [(party, offer, n) for party, own in state.offers.items() for n, offer in enumerate(own)]
        every.sort(key=lambda one: (one[0], one[1].work.kind, one[1].work.length, one[1].work.twin))
        self.parties, self.offers = [one[0] for one in every], [one[1] for one in every]
        self.numbers = {(party, own): number for number, (party, _, own) in enumerate(every)}
        self._kinds = grouped((offer.work.kind, number) for number, offer in enumerate(self.offers))
        vocabulary = self.common.vocabulary
        self.actions = [
            offered_action(vocabulary, offer, f"offer-{n}") for n, offer in enumerate(self.offers)
        ]
        self.task = with_actions(self.common.task, self.actions)

    def has_windows(self, variable: Variable) -> bool:
        return variable in self.task.timelines and not self.common.is_contested(variable)

    @cached_property
    def ground(self) -> Sequence[GroundAction]:
        return [ground(self.task, Call(action.name)) for action in self.actions]

    def of_kind(self, handover: Handover) -> Sequence[int]:
        return self._kinds.get(handover.kind, ())

    def alternatives(self, handover: Handover) -> Sequence[int]:
        """The offers that could take its place."""
        return self.of_kind(handover) if leaves_a_change(handover) else ()

    def number_of(self, party: str, handover: Handover) -> int | None:
        """The offer that the party's handover is an instance of."""
        own = (n for n in self.of_kind(handover) if self.parties[n] == party)
        return next((n for n in own if self.offers[n].allows(handover)), None)

    def transferable(self, party: str, handovers: Iterable[Handover]) -> list[int]:
        """The offers of those of the party's handovers that another party has offered too."""
        own = (h for h in handovers if any(self.parties[n] != party for n in self.alternatives(h)))
        return [number for handover in own if (number := self.number_of(party, handover)) is not None]

    @cached_property
    def unavoidable(self) -> Sequence[int]:
        """The offers that are on every list of a party that has no planner."""
        common = ((party, set(lists[0]).intersection(*lists)) for party, lists in self.lists.items())
        return sorted(self.numbers[party, own] for party, some in common for own in some)

    def lengths(self, number: int) -> Interval:
        """The durations that the offer may have, for certain."""
        offer = self.offers[number]
        if offer.rough and offer.work.duration is not None:
            return Fraction(0), inf
        return offer.work.length, (offer.longest or inf) if offer.flexible else offer.work.length

    def draft(self, steps: Iterable[tuple[int, Fraction, Fraction | None]]) -> Draft:
        """The plan of these offers, each with its start and its duration."""
        placed = (
            (self.parties[n], time, replace(self.offers[n].work, duration=duration))
            for n, time, duration in steps
        )
        return draft_of(placed, self.common.entries)

    def draft_from(self, plan: Plan) -> Draft:
        """The plan of a planner. A duration that it has rounded is made exact again."""
        steps = []
        for step in plan.steps:
            offer = self.offers[number := int(step.action.name.removeprefix("offer-"))]
            steps.append((number, step.start, step.duration if offer.flexible else offer.work.duration))
        return self.draft(steps)

    def plan_from(self, draft: Draft) -> Plan:
        """The draft as a plan for a planner, less any handover that is no instance of an offer."""
        numbered = ((self.number_of(one.party, one.handover), one) for one in draft.handovers)
        steps = (
            Step(one.start, Call(f"offer-{n}"), one.handover.duration) for n, one in numbered if n is not None
        )
        return Plan(tuple(steps))

    def knowledge(
        self, state: HandoverState, wishes: Iterable[Statement] = (), option: int = 0
    ) -> "Knowledge":
        """`option` chooses one of its lists for each party that has no planner."""
        statements = [
            *self._from_the_start,
            *(Statement(p, self.renumbered(p, said)) for p, said, _ in wishes),
        ]
        for party, said in sorted(state.requires.items()):
            statements += (Statement(party, self.renumbered(party, one)) for one in said)
        chosen = {}
        for party, lists in sorted(self.lists.items()):
            option, place = divmod(option, len(lists))
            chosen[party] = tuple(self.numbers[party, own] for own in lists[place])
        return Knowledge(self, tuple(statements), chosen)

    @cached_property
    def _from_the_start(self) -> list[Statement]:
        """The shared goals, the deadlines, and the times at which shared windows shut an offer out."""
        found, goals = [], set[str]()
        for party, entry in sorted(self.common.entries.items()):
            found += [Statement(party, Due(goal)) for goal in entry.goals if goal not in goals]
            found += [Statement(party, Due(by=entry.deadline))] * (entry.deadline is not None)
            goals.update(entry.goals)
        for number, action in enumerate(self.ground if self.task.timelines else ()):
            cause = " and ".join(sorted(map(str, filter(self.has_windows, action.reads))))
            allowed = common(
                possible_starts(self.task, action, self.lengths(number), self.has_windows), [(0, inf)]
            )
            edges = [
                None,
                *(None if time == inf else Fraction(time) for pair in allowed for time in pair),
                None,
            ]
            for since, until in zip(edges[::2], edges[1::2], strict=True):
                if until or (until is None and (since is not None or not allowed)):
                    found.append(Statement(self.parties[number], Closed(number, since, until), cause))
        return found

    def renumbered(self, party: str, said: Requirement) -> Requirement:
        """The requirement with the chair's numbers for the offers, in place of the party's own."""

        def each(numbers: Iterable[int]) -> tuple[int, ...]:
            return tuple(self.numbers[party, number] for number in numbers)

        match said:
            case Tally():
                takes, needs, gives, early = map(each, (said.takes, said.needs, said.gives, said.gives_early))
                return replace(said, takes=takes, needs=needs, gives=gives, gives_early=early)
            case Closed():
                return replace(said, offer=self.numbers[party, said.offer])
            case DeadEnd(events, _, last):
                events = tuple((self.numbers[party, offer], is_end) for offer, is_end in events)
                return replace(said, events=events, last=last and (self.numbers[party, last[0]], last[1]))
        return said


@dataclass(frozen=True, eq=False)
class Knowledge:
    """`chosen` has the offers of each party that has no planner. It does these, and no others."""

    offered: Offered
    statements: tuple[Statement, ...]
    chosen: Mapping[str, tuple[int, ...]]

    @cached_property
    def tallies(self) -> Sequence[Tally]:
        return [one.said for one in self.statements if isinstance(one.said, Tally)]

    @cached_property
    def all_tallies(self) -> Sequence[Tally]:
        """The stated tallies, and two for each chosen offer: it is done no more often than listed, and no less."""
        found = list(self.tallies)
        for offer, count in Counter(offer for own in self.chosen.values() for offer in own).items():
            found += [Tally(start=count, takes=(offer,)), Tally(start=1 - count, gives=(offer,), at_end=True)]
        return found

    @cached_property
    def usable(self) -> Sequence[int]:
        parties = enumerate(self.offered.parties)
        return [
            n
            for n, party in parties
            if (party not in self.chosen or n in self.chosen[party]) and self.starts(n)
        ]

    @cached_property
    def goals(self) -> Sequence[Condition]:
        return [self._condition(due) for due in self._dues if due.what and due.by is None]

    @cached_property
    def dues(self) -> Sequence[tuple[Condition, Fraction]]:
        """The conditions that must come, each with its latest time."""
        wanted = {part for goal in self.goals for part in conjuncts(goal)}
        return [
            (what, by)
            for what, by, if_ever in self.limits
            if not if_ever or wanted.issuperset(conjuncts(what))
        ]

    @cached_property
    def limits(self) -> Sequence[tuple[Condition, Fraction, bool]]:
        """Each condition that has a latest time, with that time, and with whether it may also never come."""
        return [(self._condition(d), d.by, d.if_ever) for d in self._dues if d.what and d.by is not None]

    @cached_property
    def deadline(self) -> Fraction | float:
        return min((due.by for due in self._dues if not due.what and due.by is not None), default=inf)

    @cached_property
    def has_limits(self) -> bool:
        """Whether anything can be too late."""
        return any(limit_of(one.said) is not None for one in self.statements)

    @cached_property
    def dead_ends(self) -> Sequence[tuple[str, DeadEnd]]:
        return [(one.party, one.said) for one in self.statements if isinstance(one.said, DeadEnd)]

    def starts(self, offer: int) -> Sequence[Interval]:
        """The times at which the offer may start."""
        return self._starts.get(offer, [(Fraction(0), inf)])

    def is_in_time(self, timeline: Timeline) -> bool:
        if timeline.draft.latest_end > self.deadline or not self.limits:
            return timeline.draft.latest_end <= self.deadline
        rules = tuple(
            Constraint(IF_EVER_WITHIN if if_ever else "within", (by,), (what,))
            for what, by, if_ever in self.limits
        )
        task = timeline.run.task.with_problem(constraints=rules)
        return not faults_of(check(task, timeline.plan), FaultKind.DEADLINE)

    def latest_starts(self, draft: Draft) -> Iterator[tuple[int, Fraction]]:
        """For each handover that gives what is due in time, its number and the latest start at which it still does."""
        for condition, by, _ in self.limits:
            facts = set(map(str, conjuncts(condition)))
            for number, placed in enumerate(draft.handovers, 1):
                if placed.end <= by and not facts.isdisjoint(placed.handover.changes):
                    yield number, by - placed.handover.length

    @cached_property
    def _starts(self) -> Mapping[int, Sequence[Interval]]:
        found: dict[int, Sequence[Interval]] = {}
        for closed in (one.said for one in self.statements if isinstance(one.said, Closed)):
            before: list[Interval] = [] if closed.since is None else [(Fraction(0), closed.since)]
            after: list[Interval] = [] if closed.until is None else [(closed.until, inf)]
            found[closed.offer] = common(found.get(closed.offer, [(Fraction(0), inf)]), before + after)
        return found

    @property
    def _dues(self) -> list[Due]:
        return [one.said for one in self.statements if isinstance(one.said, Due)]

    def _condition(self, due: Due) -> Condition:
        return condition_in(self.offered.common.vocabulary, due.what)

    def task(self, in_time: bool) -> Task:
        """The task for a planner. Each tally is a fact or a number in it. Dead ends and delays are left out.

        Windows and due times slow a planner down, so they are there only if the plan must be `in_time`.
        """
        offered, task = self.offered, self.offered.task
        conditions: dict[int, list[Condition]] = defaultdict(list)
        effects: dict[int, list[tuple[bool, Change]]] = defaultdict(list)
        facts, values, goals = set(task.problem.facts), dict(task.problem.values), list(self.goals)
        declared: list[Variable] = []
        for number, tally in enumerate(self.all_tallies):
            count = _Count(tally, number)
            declared.append(count.variable)
            if isinstance(count.variable, Fluent):
                values[count.variable] = Fraction(tally.start)
            elif tally.start:
                facts.add(count.variable)
            for offer, amount in (Counter(tally.takes) | Counter(tally.needs)).items():
                conditions[offer].append(count.at_least(amount))
            for offer, is_late, change in count.changes():
                effects[offer].append((is_late, change))
            goals += [count.at_least(1)] * tally.is_goal
        timed = [t for t in task.problem.timed if not offered.has_windows(t.fact)]
        for offer in self._starts.keys() & self.usable if in_time else ():
            declared.append(is_open := Atom(f"open--{offer}"))
            conditions[offer].append(is_open)
            timed += _literals(is_open, self.starts(offer))

        actions = [self._action(offer, conditions[offer], effects[offer]) for offer in self.usable]
        within = tuple(
            Constraint("within" if in_time else "sometime", (by,) * in_time, (c,)) for c, by in self.dues
        )
        task = declaring(with_actions(task, actions), *declared).with_problem(
            facts=frozenset(facts),
            values=values,
            timed=tuple(sorted(timed)),
            goal=conjunction(goals),
            constraints=within,
        )
        task = task.with_norms(
            *(DueTime(what, by) for what, by, if_ever in self.limits if if_ever and in_time)
        )
        is_limited = in_time and self.deadline < inf
        return task.with_norms(Deadline("deadline", Fraction(self.deadline))) if is_limited else task

    def _action(
        self, offer: int, needs: Sequence[Condition], changes: Sequence[tuple[bool, Change]]
    ) -> Action:
        action, has_windows = self.offered.actions[offer], self.offered.has_windows
        kept = action.conditions
        if self.offered.task.timelines:
            kept = tuple(timed for timed in kept if not any(map(has_windows, reads(timed.condition))))
        if not needs and not changes and kept == action.conditions:
            return action
        last = Moment.END if action.durative else Moment.START
        effects = (Effect(last if is_late else Moment.START, change) for is_late, change in changes)
        return replace(
            action,
            conditions=(*kept, *(Timed(Moment.START, need) for need in needs)),
            effects=(*action.effects, *effects),
        )


class _Count:
    """A tally as a variable. Planners are much better with facts, so a count of single things is a fact.

    A fact cannot stand for two. That may lose a plan, which is harmless: a planner's failure proves nothing here.
    """

    def __init__(self, tally: Tally, number: int) -> None:
        self._takes, self._early, self._late = map(Counter, (tally.takes, tally.gives_early, tally.gives))
        is_single = tally.start in (0, 1) and max(self._takes.values(), default=1) == 1
        self.variable: Variable = (Atom if is_single else Fluent)(f"tally--{number}")

    def at_least(self, amount: int) -> Condition:
        if isinstance(self.variable, Atom):
            return self.variable
        return Compare(">=", self.variable, Number(Fraction(amount)))

    def changes(self) -> Iterator[tuple[int, bool, Change]]:
        """Each offer's changes, with whether they come at its end."""
        at_start = {offer: self._early[offer] - self._takes[offer] for offer in self._early | self._takes}
        for is_late, amounts in ((False, at_start), (True, self._late)):
            for offer, amount in amounts.items():
                if amount and isinstance(self.variable, Atom):
                    yield offer, is_late, self.variable if amount > 0 else Not(self.variable)
                elif amount and isinstance(self.variable, Fluent):
                    operator = "increase" if amount > 0 else "decrease"
                    yield offer, is_late, Update(operator, self.variable, Number(Fraction(abs(amount))))


def _literals(fact: Atom, windows: Sequence[Interval]) -> Iterator[TimedLiteral]:
    for opens, closes in windows:
        yield TimedLiteral(Fraction(opens), fact)
        if closes < inf:
            yield TimedLiteral(Fraction(closes) + 2 * EPSILON, fact, False)


def limit_of(said: Requirement) -> Fraction | None:
    """The time after which something is too late, if the requirement has one."""
    return said.since if isinstance(said, Closed) else None if isinstance(said, DeadEnd) else said.by
