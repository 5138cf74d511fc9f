"""Planning the private steps around a share, so that the party does just the handovers that the chair has suggested.

The chair has seen to the shared variables. So the task here has none of them, and none of the others' handovers.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, cached_property
from itertools import pairwise, product

from dialogue.games.handover.agents.abilities import OwnAbilities
from dialogue.games.handover.agents.prices import OwnPrices
from dialogue.games.handover.agents.tallies import Slot
from dialogue.games.handover.agents.waits import Waits, without_closings
from dialogue.games.handover.agents.work import Work, work_in
from dialogue.games.handover.own_planner import OwnPlanner, PartEffort
from dialogue.games.handover.protocol.content import FIRST_HANDOVER, Handover, Manner, Part
from planning.engines.lowering.grounding import instance
from planning.model.domain import (
    Action,
    Constraint,
    DurationBound,
    Effect,
    Moment,
    Preference,
    Timed,
    target,
    violations,
)
from planning.model.editing import at, declaring, mark, requiring, with_actions, with_constants, with_domain
from planning.model.expression import (
    Arithmetic,
    Atom,
    Condition,
    Not,
    Number,
    Quantity,
    conjunction,
    conjuncts,
    reads,
)
from planning.model.ground import GroundAction, instantiate
from planning.model.norm import TIME, Always, Deadline, DueTime, has_price
from planning.model.numbers import EPSILON
from planning.model.plan import Call, Plan, Step
from planning.model.problem import Metric
from planning.model.task import Task, cost_value
from planning.simulation.preferences import whole_plan_verdicts
from planning.simulation.run import FaultKind, Run
from planning.simulation.simulator import check
from planning.simulation.trajectory import ground_constraints
from planning.timing.projection import Lag
from planning.timing.rescheduling import earliest_run
from planning.timing.trace import BEGIN, FINISH


class SharePlanner:
    def __init__(self, abilities: OwnAbilities, planner: OwnPlanner, prices: OwnPrices) -> None:
        self._abilities, self._model = abilities, abilities.model
        self._planner, self._prices = planner, prices
        self._private_side = cache(self._private_side_of)
        self._earlier: dict[Hashable, Plan] = {}
        """The party's last steps for each set of handovers. A later share often has the same ones at other times."""

    def can_plan(self, slots: Sequence[Slot]) -> bool:
        """False if some handover's private side cannot be told from its shared side."""
        guessed, behind = self._abilities.maker.guessed, self._abilities.behind
        return not any(guessed.issuperset(behind[slot.offer]) for slot in slots)

    def work_for(
        self,
        share: Part,
        slots: Sequence[Slot],
        manner: Manner,
        effort: PartEffort,
        may_be_late: bool,
        is_first: bool,
    ) -> Work | None:
        """`slots` has the offer and the times of each handover of the share. They are in order of start.

        The times of a plan that `is_first` are only guesses. They slow a planner down, so just the order is kept.
        """
        ways = dict(self._ways(share, slots))
        places = {f"share-{place}": place for place in range(len(slots))}
        steps = {
            FIRST_HANDOVER + place: Step(slot.start, Call(name), share.handovers[place].duration)
            for (name, place), slot in zip(places.items(), slots, strict=True)
        }
        waits = Waits(self._lags(share, manner, only_order=is_first), steps)
        task = self._with_share(share, ways, counts_own_cost=not may_be_late)
        task = waits.kept_in(task, {name: f"share-{place}" for name, (place, _) in ways.items()})

        earlier = None if share.prices else self._earlier.get(_kinds(share.handovers))
        known = [*self._abilities.given_plans, *filter(None, [earlier])]
        seeds = [own for plan in known if (own := self._in_share_names(plan, slots, ways)) is not None]
        if self._model.party.library and not share.prices:
            # Often the handovers need no private step between them, and work just as the chair has timed them.
            firsts = {place: name for name, (place, _) in reversed(ways.items())}
            bare = [
                step._replace(action=Call(firsts[point - FIRST_HANDOVER])) for point, step in steps.items()
            ]
            run = check(task, Plan((*bare, *waits.steps)))
            if run.faults and all(fault.kind in (FaultKind.WINDOW, FaultKind.MUTEX) for fault in run.faults):
                # The chair's order is worth keeping. A planner might overlap what a shared resource keeps apart.
                run = earliest_run(run) or run
            if run.valid and (self._model.prefers == (TIME,) or self._is_cheapest(run)):
                return self._work(run.plan, share, ways)
            seeds += [bare] * run.valid
        size = len(slots) * 3 + len(self._model.private_goals) * 3
        lenient = task.with_problem(timed=tuple(without_closings(self._model)))
        seeded = [Plan((*own, *waits.steps)) for own in seeds]
        if share.prices:  # Many quick bids teach the chair more than a few good ones.
            size, effort = len(ways) * 3, effort._replace(level=1, is_brief=True)
        for version in [task, lenient] if may_be_late and lenient.problem != task.problem else [task]:
            planner = self._bidder if manner == "at-a-price" else self._planner
            if (plan := planner.best(version, seeded, effort, size)) is not None:
                return self._work(plan, share, ways)
        return None

    def _is_cheapest(self, bare: Run) -> bool:
        """Whether the party, which has only its handovers in this run, could not lower its cost with other steps.

        With money, the chair knows what lateness costs, and has allowed for that in its times.
        """
        first, *others = self._model.prefers
        if not first.adds_lateness or others != [TIME] or not self._prices.only_grows:
            return False
        broken = (rule for case, kept in whole_plan_verdicts(bare) if not kept for rule in case.constraints)
        has_own_job = any(not self._reads_shared(*rule.conditions) for rule in broken)
        pays_fee = bool(bare.task.domain.preferences) and any(bare.violated.values())
        is_late = bool(bare.charges) and not self._model.common.money
        return not (has_own_job or pays_fee or is_late)

    @cached_property
    def _bidder(self) -> OwnPlanner:
        return replace(self._planner, values=(cost_value(self._model.task), TIME))

    def _ways(self, share: Part, slots: Sequence[Slot]) -> Iterator[tuple[str, tuple[int, GroundAction]]]:
        """A name for each way to do each handover, with the handover's place and the ground action.

        A party that cares for something more than for time may do a handover of the same kind that takes longer.
        With money that is the chair's choice, since it knows the prices.
        """
        abilities = self._abilities
        for place, (handover, slot) in enumerate(zip(share.handovers, slots, strict=True)):
            if share.prices and not share.prices[place]:
                continue
            offers = (
                [slot.offer]
                if self._model.prefers[0] == TIME or self._model.common.money
                else [
                    slot.offer,
                    *(n for n in abilities.of_kind(handover) if abilities.is_same_job(n, slot.offer)),
                ]
            )
            actions = (action for offer in dict.fromkeys(offers) for action in abilities.behind[offer])
            exact = [action for action in actions if action not in abilities.maker.guessed]
            for number, action in enumerate(sorted(exact, key=self._prices.of_action)):
                yield f"share-{place}-{number}", (place, action)

    def _lags(self, share: Part, manner: Manner, only_order: bool) -> list[Lag]:
        lags = [Lag(*lag) for lag in share.lags]
        points = range(FIRST_HANDOVER, FIRST_HANDOVER + len(share.handovers))
        if manner == "in-order":
            pairs = list(pairwise(points))
        elif manner == "at-a-price":
            pairs, lags = [], [lag for lag in lags if lag.after != FINISH]
        else:
            # All parties plan at once. If each keeps what others wait for ahead of what waits for them, then no party
            # can come to wait for itself through the others.
            awaited = [lag.before for lag in lags if lag.after == FINISH]
            waiting = [lag.after for lag in lags if lag.before == BEGIN]
            pairs = [(first, last) for first, last in product(awaited, waiting) if first < last]
        if only_order or self._model.common.is_untimed:
            forward = (lag for lag in lags if FINISH < lag.before < lag.after and lag.least >= 0)
            lags = [lag._replace(least=EPSILON) for lag in forward]
        return [*lags, *(Lag(first, last, EPSILON) for first, last in pairs)]

    def _with_share(
        self, share: Part, ways: Mapping[str, tuple[int, GroundAction]], counts_own_cost: bool
    ) -> Task:
        """The private task, in which each handover is done exactly once, in one of its ways.

        If the share has prices, a handover may be left out, and the party then loses that price.
        """
        task, actions = self._private_task, []
        names = [f"share-{place}" for place in range(len(share.handovers))]
        due, begun, done = ([mark(word, name) for name in names] for word in ("due", "begun", "done"))
        for name, (place, way) in ways.items():
            action, duration = self._private_side(way), share.handovers[place].duration
            if duration is not None and not action.has_exact_duration:  # The chair has chosen it.
                action = replace(action, duration=(DurationBound("=", Number(duration)),))
            last = Moment.END if action.durative else Moment.START
            marks = (
                Effect(Moment.START, Not(due[place])),
                Effect(Moment.START, begun[place]),
                Effect(last, done[place]),
            )
            actions.append(
                requiring(
                    replace(action, name=name, effects=action.effects + marks), at(Moment.START, due[place])
                )
            )
        task = declaring(with_actions(task, [*task.domain.actions.values(), *actions]), *due, *begun, *done)
        task = task.with_norms(*(DueTime(done[place], *terms) for place, *terms in share.charges))
        task = task.with_problem(facts=task.problem.facts.union(due))
        if not share.prices:
            return task.with_problem(goal=conjunction([task.problem.goal, *done]))
        return _with_optional(
            task,
            {fact: price for fact, price in zip(done, share.prices, strict=True) if price},
            counts_own_cost,
        )

    def _private_side_of(self, way: GroundAction) -> Action:
        action, is_contested = instance(self._model.task, way.call, ""), self._model.is_contested
        conditions: list[Timed] = []
        for moment, snap in zip(Moment, way.snaps, strict=False):
            for condition in snap.conditions:
                is_mixed = self._reads_shared(condition) and not self._model.is_public(condition)
                whole = self._abilities.maker.simplified(condition) if is_mixed else condition
                conditions += at(moment, *(part for part in conjuncts(whole) if not self._reads_shared(part)))
        effects = tuple(effect for effect in action.effects if not is_contested(target(effect.change)))
        return replace(action, conditions=tuple(conditions), effects=effects)

    def _reads_shared(self, *conditions: Condition) -> bool:
        return any(map(self._model.is_contested, reads(*conditions)))

    @cached_property
    def _alone(self) -> Task:
        """The party's task without the goals and rules that others have a hand in. Its verdict will look at those."""
        task = self._model.task
        rules = (rule for rule, norm in ground_constraints(task) if norm is None)
        constraints: tuple[Constraint, ...] = tuple(
            rule for rule in rules if not self._reads_shared(*rule.conditions)
        )
        goals = [goal for goal in self._model.private_goals if not self._reads_shared(goal)]
        task = with_domain(task, constraints=()).with_problem(
            goal=conjunction(goals), constraints=constraints
        )
        norms = (
            norm
            for norm in task.norms
            if not isinstance(norm, Always | DueTime)
            or not self._reads_shared(instantiate(task, norm.condition, {}))
        )
        return replace(task, norms=tuple(norm for norm in norms if not isinstance(norm, Deadline)))

    @cached_property
    def _private_task(self) -> Task:
        """`_alone` with only the steps that are no handovers. An action that has both kinds of step is grounded."""
        task = self._alone
        lifted = (
            action
            for name, action in task.domain.actions.items()
            if name not in self._abilities.touching_shared
        )
        copies = (instance(task, call, name) for call, name in self._copies.items())
        return with_constants(with_actions(task, [*lifted, *copies]), task.objects)

    @cached_property
    def _copies(self) -> Mapping[Call, str]:
        calls = (
            call for call in self._abilities.private_calls if call.name in self._abilities.touching_shared
        )
        return {call: f"private-{number}" for number, call in enumerate(calls)}

    def _in_share_names(
        self, plan: Plan, slots: Sequence[Slot], ways: Mapping[str, tuple[int, GroundAction]]
    ) -> list[Step] | None:
        """A plan in the party's own names as steps of the share's task. None if it has other handovers."""
        handovers, free, steps = self._abilities.offers_in(plan), dict(ways), []
        if len(handovers) != len(slots):
            return None
        for number, step in sorted(enumerate(plan.steps, 1), key=lambda pair: pair[1].start):
            if number not in handovers:
                name = self._copies.get(step.action)
            elif name := next((name for name, (_, way) in free.items() if way.call == step.action), None):
                free = {other: way for other, way in free.items() if way[0] != ways[name][0]}
            else:
                return None
            steps.append(step._replace(action=Call(name)) if name else step)
        return steps

    def _work(self, plan: Plan, share: Part, ways: Mapping[str, tuple[int, GroundAction]]) -> Work:
        calls = {name: call for call, name in self._copies.items()} | {
            name: way.call for name, (_, way) in ways.items()
        }
        actions = self._model.task.domain.actions
        steps = sorted(
            (s for s in plan.steps if s.action.name in calls or s.action.name in actions),
            key=lambda s: s.start,
        )
        numbers = {
            ways[step.action.name][0]: n for n, step in enumerate(steps, 1) if step.action.name in ways
        }
        own = Plan(tuple(s._replace(action=calls.get(s.action.name, s.action)) for s in steps))
        handovers = {numbers[place]: share.handovers[place] for place in sorted(numbers)}
        self._earlier[_kinds(handovers.values())] = own
        run = check(self._alone, own)
        return self._prices.priced(work_in(self._model, run, handovers)[0], run)


def _kinds(handovers: Iterable[Handover]) -> Hashable:
    return frozenset(Counter(handover.kind for handover in handovers).items())


def _with_optional(task: Task, worths: Mapping[Atom, Fraction], counts_own_cost: bool) -> Task:
    """The task in which each of these facts is an optional goal."""
    wishes = [Preference(fact.name, (Constraint("at end", (), (fact,)),)) for fact in worths]
    terms: list[Quantity] = [
        Arithmetic("*", (Number(w), violations(fact.name))) for fact, w in worths.items()
    ]
    if counts_own_cost and (own := cost_value(task).measure):
        terms.append(own.quantity)
    else:  # There is no plan yet. The prices only say how hard each handover is to place, and are in no currency.
        task = replace(task, norms=tuple(norm for norm in task.norms if not has_price(norm)))
    metric = Metric("minimize", Arithmetic("+", (Number(Fraction(0)), *terms)))
    return task.with_problem(preferences=(*task.problem.preferences, *wishes), metric=metric)
