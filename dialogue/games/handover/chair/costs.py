"""What the chair takes a plan to cost. That only guides its search: the parties' verdicts have the last word.

With money, it has the prices and the stakes that the parties have stated. Without money nobody says a cost. The chair
then counts each due time that a party has wished for, and gives them all the same weight.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, cast

from dialogue.games.handover.chair.knowledge import Offered, Statement
from dialogue.games.handover.chair.plans import among_starts
from dialogue.games.handover.protocol.anonymous import condition_in
from dialogue.games.handover.protocol.content import Part
from dialogue.games.handover.protocol.draft import Draft
from dialogue.games.handover.protocol.requirements import Due, Tally
from dialogue.games.handover.protocol.stakes import Stake
from dialogue.games.handover.protocol.state import HandoverState
from dialogue.games.handover.timeline import Timeline
from planning.model.domain import Constraint, Effect, Moment, Preference, Update, violations
from planning.model.editing import declaring, with_actions
from planning.model.expression import (
    Arithmetic,
    Atom,
    Condition,
    Fluent,
    Number,
    Quantity,
    TimeTerm,
    conjunction,
    conjuncts,
)
from planning.model.norm import DueTime
from planning.model.problem import Metric
from planning.model.task import Task
from planning.simulation.trajectory import truth_histories
from planning.timing.projection import Lag, latest_times
from planning.timing.trace import BEGIN, FINISH, end, is_end, start, step_of

_ZERO, _FAR = Fraction(0), Fraction(10**15)
_PAID = Fluent("paid--")


class Event(NamedTuple):
    """What a party's stake is about, in one plan. It `waits` for some points, each by a delay, or else never comes."""

    party: str
    stake: Stake
    waits: Sequence[tuple[int, Fraction]] | None

    def time_in(self, draft: Draft) -> Fraction | None:
        if self.waits is None:
            return None
        return max((_time_of(point, draft) + delay for point, delay in self.waits), default=_ZERO)


def _time_of(point: int, draft: Draft) -> Fraction:
    if point <= FINISH:
        return draft.makespan if point == FINISH else _ZERO
    placed = draft.handovers[step_of(point) - 1]
    return placed.end if is_end(point) else placed.start


class Costs:
    def __init__(self, offered: Offered, state: HandoverState) -> None:
        self._offered, self._state = offered, state
        self.stakes = [(party, one) for party, said in sorted(state.stakes.items()) for one in said.stakes]
        if not state.common.money:
            self.stakes = list(dict.fromkeys(_wished_times(state)))

    def __bool__(self) -> bool:
        """Whether there is more to a plan than when it ends."""
        return bool(self.stakes or self._state.common.money)

    # Prices.

    @cached_property
    def _listed(self) -> Mapping[int, Fraction]:
        stated = self._state.list_prices.items()
        return defaultdict(Fraction, {self._offered.numbers[offer]: price for offer, price in stated})

    @cached_property
    def _extras(self) -> Mapping[str, Mapping[int, Fraction]]:
        """For each party, how much more than its list price each offer cost in the last part that had it."""
        found: dict[str, dict[int, Fraction]] = defaultdict(dict)
        for party, part in self._state.parts.values():
            for handover, price in zip(part.handovers, part.prices, strict=False):
                if (number := self._offered.number_of(party, handover)) is not None:
                    found[party][number] = price - self._listed[number]
        return found

    @property
    def roundabout(self) -> list[str]:
        """The parties whose cost is no sum of list prices, as with a carrier's routes."""
        return sorted(party for party, extras in self._extras.items() if any(extras.values()))

    def price(self, offer: int) -> Fraction:
        """An offer that no part has had yet is taken to bring as much extra cost as its party's others."""
        extras = self._extras.get(self._offered.parties[offer]) or {offer: _ZERO}
        return self._listed[offer] + extras.get(offer, round(sum(extras.values(), _ZERO) / len(extras), 2))

    # The cost of a plan.

    def events(self, timeline: Timeline, more: Sequence[tuple[str, Stake]] = ()) -> list[Event]:
        """The event of each stake, and of these `more`."""
        offered, placed, stakes = self._offered, timeline.draft.handovers, [*self.stakes, *more]
        first_uses: dict[int | None, int] = {}
        for number, one in enumerate(placed if stakes else (), 1):
            first_uses.setdefault(offered.number_of(one.party, one.handover), number)
        parts = [
            list(conjuncts(conjunction(self._shared(stake)))) if stake.what else [] for _, stake in stakes
        ]
        watched: list[tuple[Condition, ...]] = [(part,) for own in parts for part in own]
        histories = iter(truth_histories(timeline.run, watched) if watched else ())

        found = []
        for (party, stake), own in zip(stakes, parts, strict=True):
            waits: list[tuple[int, Fraction]] = [] if stake.what or stake.after else [(FINISH, _ZERO)]
            comes = True
            for history in [next(histories) for _ in own]:
                change = next((change for change in history if change.first), None)
                comes &= change is not None
                if change and change.step:
                    point = start if change.time == placed[change.step - 1].start else end
                    waits.append((point(change.step), _ZERO))
                elif change:
                    waits.append((BEGIN, change.time))
            for tally in self._after(party, stake):
                points = [start(first_uses[n]) for n in tally.gives_early if n in first_uses]
                points += [end(first_uses[n]) for n in tally.gives if n in first_uses]
                comes &= bool(points)
                waits += [(point, tally.delay) for point in sorted(points)[:1]]
            found.append(Event(party, stake, waits if comes else None))
        return found

    def _shared(self, stake: Stake) -> list[Condition]:
        return [condition_in(self._offered.common.vocabulary, stake.what)] if stake.what else []

    def _after(self, party: str, stake: Stake) -> list[Tally]:
        return [cast(Tally, self._offered.renumbered(party, tally)) for tally in stake.after]

    def of_plan(self, timeline: Timeline, by_parts: bool = True) -> Fraction:
        """The cost of the parties' parts, or else the prices of the handovers, with what is lost on the stakes."""
        draft = timeline.draft
        if by_parts:
            work = sum(part.cost for part in draft.parts.values())
        else:
            offers = (self._offered.number_of(one.party, one.handover) for one in draft.handovers)
            work = sum(self.price(offer) for offer in offers if offer is not None)
        return work + sum((event.stake.loss(event.time_in(draft)) for event in self.events(timeline)), _ZERO)

    # What is passed on to the parties and to a planner.

    def charged(
        self, timeline: Timeline, shares: Mapping[str, Part], lags: Collection[Lag]
    ) -> dict[str, Part]:
        """The shares, each with what the others lose if its handovers are late. `lags` are among starts and ends."""
        draft = timeline.draft
        charges: dict[str, dict[tuple[int, Fraction], list[Fraction]]] = {party: {} for party in shares}
        lengths = [one.handover.length for one in draft.handovers]
        kept = (lag for party in draft.parts.keys() - shares.keys() for lag in draft.lags[party])
        order = [lag for lag in (*among_starts(lags, lengths), *kept) if not lag.is_latest_time]
        for owner, stake, waits in self.events(timeline):
            if not waits or stake.by is None:
                continue
            # Hold the event far off. Each handover's latest start then shows how long the way from it to the event is.
            latest = latest_times(
                [*order, *among_starts((Lag(p, BEGIN, d - _FAR) for p, d in waits), lengths)]
            )
            for party in shares:
                ways = [
                    (one.start - latest[start(n)], one)
                    for n, one in enumerate(draft.handovers, 1)
                    if one.party == party and start(n) in latest
                ]
                if ways and (party != owner or stake.what):  # A party knows its private due times itself.
                    slack, last = max(ways, key=lambda way: way[0])
                    by = max(round(stake.by - _FAR - slack + last.end, 2), _ZERO)
                    terms = charges[party].setdefault((last.index_in_part, by), [_ZERO, _ZERO])
                    terms[:] = terms[0] + stake.rate, terms[1] + stake.once
        return {
            party: replace(
                share, charges=tuple((*key, rate, once) for key, (rate, once) in charges[party].items())
            )
            for party, share in shares.items()
        }

    def priced(self, task: Task) -> Task:
        """A planner's task over the offers, with the prices as its metric and the stakes as its due times."""
        effects: dict[str, list[tuple[bool, Atom | Update]]] = defaultdict(list)
        for offer in range(len(self._offered.offers)):
            if price := self.price(offer):
                effects[f"offer-{offer}"].append((False, Update("increase", _PAID, Number(price))))
        terms: list[Quantity] = [_PAID, Number(_ZERO)]
        jobs, dues, marks = [], [], []
        for number, (party, stake) in enumerate(self.stakes):
            # A private event is stood in for by one new fact for each group of handovers that it waits for.
            facts, after = [], self._after(party, stake)
            for place, tally in enumerate(after):
                facts.append(fact := Atom(f"stake--{number}-{place}"))
                for offer in tally.givers:
                    effects[f"offer-{offer}"].append((offer in tally.gives, fact))
            marks += facts
            shared = self._shared(stake)
            event, delay = (
                conjunction([*shared, *facts]),
                max((tally.delay for tally in after), default=_ZERO),
            )
            if not shared and not facts:
                terms.append(Arithmetic("*", (Number(stake.rate), TimeTerm.TOTAL_TIME)))
            elif stake.by is not None:
                dues.append(DueTime(event, stake.by - delay, stake.rate, stake.once))
            if stake.worth:
                jobs.append(Preference(f"stake-{number}", (Constraint("at end", (), (event,)),)))
                terms.append(Arithmetic("*", (Number(stake.worth), violations(jobs[-1].name))))
        actions = []
        for action in task.domain.actions.values():
            moments = Moment.START, Moment.END if action.durative else Moment.START
            more = tuple(Effect(moments[is_late], change) for is_late, change in effects[action.name])
            actions.append(replace(action, effects=action.effects + more))
        task = declaring(with_actions(task, actions), _PAID, *marks).with_norms(*dues)
        metric = Metric("minimize", Arithmetic("+", tuple(terms)))
        return task.with_problem(
            values={**task.problem.values, _PAID: _ZERO}, preferences=tuple(jobs), metric=metric
        )


def wishes_for(event: Event) -> list[Statement]:
    """The requirements under which a plan has the event, at any time."""
    wishes: list[Due | Tally] = [Due(event.stake.what)] if event.stake.what else []
    wishes += (replace(tally, at_end=True) for tally in event.stake.after)
    return [Statement(event.party, said) for said in wishes]


def _wished_times(state: HandoverState) -> Iterator[tuple[str, Stake]]:
    """To miss a time at all counts as much as to miss it by the whole length of the first plan."""
    for plan in state.table:
        for party, said in sorted(plan.acceptances.items()):
            terms = Fraction(1), Fraction(round(state.table[0].draft.makespan))
            yield from (
                (party, Stake(due.what, (), due.by, *terms)) for due in said.wishes.dues if due.by is not None
            )
            for tally in (tally for tally in said.wishes.tallies if tally.by is not None):
                yield party, Stake("", (replace(tally, number=0, by=None),), tally.by, *terms)
