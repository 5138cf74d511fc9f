"""Who does each handover, and when: the statements as `Jobs`, for a constraint solver.

There are two models. One has the handovers of a plan, and looks for a better plan. The other has the first use of
every offer, with deletes ignored. Every plan has a schedule in it, so it gives a lower bound, or a proof that there
is no plan.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from math import inf
from typing import TypeAlias

from dialogue.games.handover.chair.costs import Costs
from dialogue.games.handover.chair.knowledge import Knowledge
from dialogue.games.handover.chair.plans import rearranged, with_gaps
from dialogue.games.handover.protocol.content import Handover
from dialogue.games.handover.protocol.draft import Draft
from dialogue.games.handover.protocol.requirements import Closed, Tally
from dialogue.games.handover.protocol.stakes import Stake
from dialogue.games.handover.timeline import Timeline
from dialogue.support.grouping import grouped
from planning.model.domain import Action, Effect, Moment, Timed, Update, target
from planning.model.expression import (
    Atom,
    Compare,
    Condition,
    Fluent,
    Not,
    Number,
    Variable,
    conjuncts,
    reads,
)
from planning.model.numbers import EPSILON
from planning.ordering.job_plans import plan_jobs
from planning.ordering.jobs import (
    LAST_END,
    ZERO,
    Charge,
    Choice,
    Instant,
    Job,
    Jobs,
    Link,
    Pool,
    Stock,
    Support,
    Way,
)
from planning.timing.projection import Lag
from planning.timing.trace import BEGIN, FINISH, end, is_end, start, step_of

_Ways: TypeAlias = Mapping[int, Sequence[Choice]]
"""The ways that stand for each offer."""

MOST_OFFERS = 1500
"""With more offers than this, no bound is worked out."""


def lower_bound(knowledge: Knowledge, seconds: float, only_if_none: bool = False) -> Fraction | float:
    """No plan that meets the statements ends before this time. It is infinite if there is no such plan."""
    offered = knowledge.offered
    if len(offered.offers) > MOST_OFFERS or offered.common.is_untimed:
        return Fraction(0)
    numbers = range(len(offered.offers))
    jobs = Jobs(
        [Job([Way(Fraction(offered.lengths(n)[0]), knowledge.starts(n))], optional=True) for n in numbers]
    )
    ways = {number: [(number, 0)] for number in numbers}
    giving = _Giving(knowledge, ways)
    for number, action in enumerate(offered.ground):
        for need in action.start.needs | action.throughout.needs:
            jobs.supports += giving.supports(need, Instant(number), when=((number, 0),))
    for goal in knowledge.goals:
        jobs.supports += giving.supports(goal, LAST_END)
    for number in offered.unavoidable:
        jobs.jobs[number] = jobs.jobs[number]._replace(optional=False)
    _add_statements(jobs, knowledge, ways, every_use=False)
    for capacity, amounts in resources(offered.actions, knowledge).values():
        jobs.pools.append(Pool(capacity, {(number, 0): amount for number, amount in amounts.items()}))
    return plan_jobs(jobs, seconds, any_schedule=only_if_none).bound


def rescheduled(
    knowledge: Knowledge, costs: Costs, timeline: Timeline, fixed: Collection[str], seconds: float, seed: int
) -> tuple[Draft | None, bool]:
    """The plan's handovers with the parties and the times that cost least and end soonest, as far as has been said.

    A `fixed` party keeps its part. Any other party whose part no longer fits gets bare handovers.
    The second result says whether the solver has proved that there are no better times.
    """
    offered, draft = knowledge.offered, timeline.draft
    offers = [offered.number_of(placed.party, placed.handover) for placed in draft.handovers]
    fixed = {*fixed, *(one.party for one, n in zip(draft.handovers, offers, strict=True) if n is None)}
    unable = {*fixed, *offered.lists, *costs.roundabout}

    # One job for each handover. Its first way is the present one, and the others are offers of the same kind.
    jobs, doers, ways = Jobs(), list[list[tuple[str, Handover]]](), defaultdict[int, list[Choice]](list)
    for job, (placed, own) in enumerate(zip(draft.handovers, offers, strict=True)):
        others = [] if placed.party in unable else offered.alternatives(placed.handover)
        others = [
            n for n in others if n != own and offered.parties[n] not in unable and _is_exact(knowledge, n)
        ]
        doers.append(
            [(placed.party, placed.handover), *((offered.parties[n], offered.offers[n].work) for n in others)]
        )
        each = (
            Way(work.length) if n is None else Way(work.length, knowledge.starts(n), costs.price(n))
            for n, (_, work) in zip((own, *others), doers[-1], strict=True)
        )
        jobs.jobs.append(Job(list(each), hint=placed.start))
        for way, offer in enumerate((own, *others)):
            if offer is not None:
                ways[offer].append((job, way))

    # Handovers keep their order on each shared variable, unless it is a resource that they take turns with.
    shared = resources(timeline.actions, knowledge)
    order = timeline.event_order(apart_from=shared)
    jobs.links += map(_link, [*order, *(lag for party in fixed for lag in draft.lags[party])])
    for capacity, amounts in shared.values():
        holds = {(job, way): amount for job, amount in amounts.items() for way in range(len(doers[job]))}
        jobs.pools.append(Pool(capacity, holds))
    _add_statements(jobs, knowledge, ways, every_use=True, rests=_rests(knowledge, draft, offers))
    # If a late party has required no latest time, its part is all that shows how late its handovers may be.
    explained = (
        party
        for party, said, _ in knowledge.statements
        if isinstance(said, Closed) and said.since is not None
    )
    late = {one.party for one in draft.late}.difference(explained)
    jobs.links += [_link(lag) for party in late for lag in draft.lags[party] if lag.after == BEGIN]

    jobs.charges += _charges(knowledge, costs, timeline)
    # On the grid, what ends makes room at once. So a start that a part has just before an end goes a tick before it.
    strict = []
    for lag in (lag for party in fixed if shared for lag in draft.lags[party] if min(lag[:2]) > FINISH):
        if (link := _link(lag)).least == -draft.handovers[link.after.job].handover.length < lag.least:
            strict.append(link)
    tick = jobs.tick
    jobs.links += [link._replace(least=link.least + tick) for link in strict]

    taken, _, is_best = plan_jobs(jobs, seconds, seed)
    if taken is None:
        return None, False
    chosen = [doers[job][taken[job][0]] for job in range(len(doers))]
    starts = with_gaps([taken[job][1] for job in range(len(doers))])
    changed = {
        p
        for (way, _), own in zip(taken.values(), doers, strict=True)
        if way
        for p in (own[0][0], own[way][0])
    }
    times = {BEGIN: Fraction(0)} | {start(number): time for number, time in enumerate(starts, 1)}
    for party in draft.parts.keys() - changed - fixed:
        lags = (lag for lag in draft.lags[party] if lag.after != FINISH)
        if any(times[before] + _without_gaps(least) > times[after] for before, after, least in lags):
            changed.add(party)
    settled = draft.parts.keys() - changed
    spans = [(taken[job][1], work.length) for job, (_, work) in enumerate(chosen)]
    turns = (lag for _, users in shared.values() for lag in _turns({job: spans[job] for job in users}))
    return rearranged(timeline, chosen, starts, [*order, *turns], settled), is_best


def _turns(spans: Mapping[int, tuple[Fraction, Fraction]]) -> Iterator[Lag]:
    """A job that starts just as another ends must stay after it, whatever gaps of epsilon come in before them."""
    ending = grouped((begins + length, job) for job, (begins, length) in spans.items())
    for job, (begins, _) in spans.items():
        yield from (Lag(end(other + 1), start(job + 1), EPSILON) for other in ending[begins])


def _charges(knowledge: Knowledge, costs: Costs, timeline: Timeline) -> Iterator[Charge]:
    """The stakes on time, and the hard limits on what need not come at all."""
    limits = [("", Stake(str(what), by=by)) for what, by, if_ever in knowledge.limits if if_ever]
    for party, stake, waits in costs.events(timeline, limits):
        if waits and stake.by is not None:
            instants = [(_instant(point), delay) for point, delay in waits]
            yield Charge(instants, stake.by, stake.rate, stake.once if party else inf)


def _is_exact(knowledge: Knowledge, number: int) -> bool:
    offer = knowledge.offered.offers[number]
    return not offer.rough and not offer.flexible


def _link(lag: Lag) -> Link:
    """The lag without its gaps of epsilon, which would make the grid too fine."""
    return Link(_instant(lag.before), _instant(lag.after), _without_gaps(lag.least))


def _instant(point: int) -> Instant:
    return {BEGIN: ZERO, FINISH: LAST_END}.get(point) or Instant(step_of(point) - 1, is_end(point))


def _without_gaps(time: Fraction) -> Fraction:
    return rounded if abs(time - (rounded := round(time, 1))) <= 20 * EPSILON else time


def _rests(knowledge: Knowledge, draft: Draft, offers: Sequence[int | None]) -> dict[Tally, Fraction]:
    """For each lock, the shortest pause that its party's part has between two holders. It guesses at a set-up time."""
    found = {}
    for party, tally, _ in knowledge.statements:
        if isinstance(tally, Tally) and tally.is_lock and tally.start == 1:
            holders = {number for number, offer in enumerate(offers, 1) if offer in tally.takes}
            among = (lag for lag in draft.lags[party] if {step_of(lag.before), step_of(lag.after)} <= holders)
            pauses = (
                least - draft.handovers[step_of(before) - 1].handover.length for before, _, least in among
            )
            found[tally] = _without_gaps(min((pause for pause in pauses if pause >= 0), default=Fraction(0)))
    return found


def _add_statements(
    jobs: Jobs, knowledge: Knowledge, ways: _Ways, every_use: bool, rests: Mapping[Tally, Fraction] = {}
) -> None:
    """Add the tallies and the due times. Without `every_use`, an offer may be used again after its one job."""
    giving = _Giving(knowledge, ways)
    for condition, by in knowledge.dues:
        jobs.supports += giving.supports(condition, ZERO, -by)
    if knowledge.deadline < inf:
        jobs.links.append(Link(LAST_END, ZERO, -Fraction(knowledge.deadline)))

    def choices(offers: Iterable[int]) -> list[Choice]:
        return [choice for offer in offers for choice in ways.get(offer, ())]

    for tally in knowledge.tallies:
        takers = Counter(choices(tally.takes))
        givers = [(choice, False) for choice in choices(tally.gives_early)]
        givers += [(choice, True) for choice in choices(tally.gives)]
        if tally.is_lock:
            amounts = {choice: Fraction(amount) for choice, amount in takers.items()}
            jobs.pools.append(Pool(Fraction(tally.start), amounts, rests.get(tally, Fraction(0))))
            continue
        if tally.start <= 0:
            users: list[tuple[Instant, Fraction, tuple[Choice, ...]]]
            users = [
                (Instant(job), tally.delay, ((job, way),)) for job, way in {*takers, *choices(tally.needs)}
            ]
            users += [(LAST_END, tally.delay, ())] * tally.at_end
            users += [(ZERO, tally.delay - tally.by, ())] if tally.by is not None else []
            for instant, least, when in sorted(users):
                others = ((c, late) for c, late in dict.fromkeys(givers) if c[0] != instant.job)
                jobs.supports.append(
                    Support([Link(Instant(c[0], late), instant, least, (c,)) for c, late in others], when)
                )
        only_gives_back = not Counter(tally.givers) - Counter(tally.takes)
        if takers.total() > max(tally.start, 1) and (every_use or only_gives_back):
            changes = [(choice, Fraction(0), -amount) for choice, amount in takers.items()]
            changes += [((j, w), jobs.jobs[j].ways[w].length * late, 1) for (j, w), late in givers]
            jobs.stocks.append(Stock(tally.start, changes))


class _Giving:
    """Which ways add each shared fact."""

    def __init__(self, knowledge: Knowledge, ways: _Ways) -> None:
        self._task = knowledge.offered.task
        self._adders: dict[Atom, list[tuple[Choice, bool]]] = defaultdict(list)
        for offer, choices in ways.items():
            for effect in knowledge.offered.actions[offer].effects:
                if isinstance(effect.change, Atom):
                    self._adders[effect.change] += [
                        (choice, effect.moment is Moment.END) for choice in choices
                    ]

    def supports(
        self,
        condition: Condition,
        instant: Instant,
        least: Fraction = Fraction(0),
        when: tuple[Choice, ...] = (),
    ) -> Iterator[Support]:
        """Each fact of the condition that only handovers can give is given before the instant."""
        for fact in conjuncts(condition):
            if (
                isinstance(fact, Atom)
                and fact not in self._task.problem.facts
                and fact not in self._task.timelines
            ):
                links = [
                    Link(Instant(c[0], is_late), instant, least, (c,)) for c, is_late in self._adders[fact]
                ]
                yield Support(links, when)


def resources(
    actions: Sequence[Action], knowledge: Knowledge
) -> dict[Variable, tuple[Fraction, dict[int, Fraction]]]:
    """The shared variables that every user takes at its start and gives back at its end.

    Each has its capacity, and the amount that each action holds. The actions are counted from 0.
    """
    task, uses = knowledge.offered.task, defaultdict[Variable, dict[int, set[Timed | Effect]]](dict)
    for number, action in enumerate(actions):
        for timed in action.conditions:
            for variable in reads(timed.condition):
                uses[variable].setdefault(number, set()).add(timed)
        for effect in action.effects:
            uses[target(effect.change)].setdefault(number, set()).add(effect)
    found = {}
    for variable, users in uses.items():
        problem = task.problem
        capacity = (
            Fraction(variable in problem.facts)
            if isinstance(variable, Atom)
            else problem.values.get(variable)
        )
        amounts = {
            number: amount for number, own in users.items() if (amount := _held(variable, own)) is not None
        }
        if capacity and capacity > 0 and len(amounts) == len(users) and variable not in task.timelines:
            found[variable] = capacity, amounts
    return found


def _held(variable: Variable, uses: set[Timed | Effect]) -> Fraction | None:
    if isinstance(variable, Atom):
        lock = {
            Timed(Moment.START, variable),
            Effect(Moment.START, Not(variable)),
            Effect(Moment.END, variable),
        }
        return Fraction(1) if uses == lock else None
    for use in uses:
        match use:
            case Timed(Moment.START, Compare(">=", Fluent(), Number(amount) as number)) if amount >= 0:
                moves = (Moment.START, "decrease"), (Moment.END, "increase")
                stock = {use, *(Effect(moment, Update(verb, variable, number)) for moment, verb in moves)}
                return amount if uses == stock else None
    return None
