"""Planning the private steps around a share, so that the party does just the handovers that the chair has suggested.

The chair has seen to the shared variables. So the task here has none of them, and none of the others' handovers.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import pairwise, product

from dialogue.games.handover.agents.abilities import OwnAbilities
from dialogue.games.handover.agents.tallies import Slot
from dialogue.games.handover.agents.waits import Waits, without_closings
from dialogue.games.handover.agents.work import Work, work_in
from dialogue.games.handover.own_planner import OwnPlanner, PartEffort
from dialogue.games.handover.protocol.content import FIRST_HANDOVER, Part
from planning.engines.lowering.grounding import instance
from planning.model.domain import Action, Constraint, DurationBound, Effect, Moment, Timed, target
from planning.model.editing import at, declaring, mark, requiring, with_actions, with_constants, with_domain
from planning.model.expression import Condition, Not, Number, conjunction, conjuncts, reads
from planning.model.ground import GroundAction
from planning.model.norm import TIME, Always, Deadline
from planning.model.numbers import EPSILON
from planning.model.plan import Call, Plan, Step
from planning.model.task import Task
from planning.simulation.simulator import check
from planning.simulation.trajectory import ground_constraints
from planning.timing.projection import Lag
from planning.timing.trace import BEGIN, FINISH


class SharePlanner:
    def __init__(self, abilities: OwnAbilities, planner: OwnPlanner) -> None:
        self._abilities, self._model, self._planner = abilities, abilities.model, planner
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
        in_order: bool,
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
        waits = Waits(self._lags(share, in_order, only_order=is_first), steps)
        task = self._with_share(share, ways)
        task = waits.kept_in(task, {name: f"share-{place}" for name, (place, _) in ways.items()})

        key = frozenset(Counter(handover.kind for handover in share.handovers).items())
        known = [*self._abilities.given_plans, *filter(None, [self._earlier.get(key)])]
        seeds = [own for plan in known if (own := self._in_share_names(plan, slots, ways)) is not None]
        if self._model.party.library:
            # Often the handovers need no private step between them, and work just as the chair has timed them.
            firsts = {place: name for name, (place, _) in reversed(ways.items())}
            bare = [
                step._replace(action=Call(firsts[point - FIRST_HANDOVER])) for point, step in steps.items()
            ]
            if (run := check(task, Plan((*bare, *waits.steps)))).valid and self._model.prefers == (TIME,):
                return self._work(run.plan, share, ways, key)
        size = len(slots) * 3 + len(self._model.private_goals) * 3
        lenient = task.with_problem(timed=tuple(without_closings(self._model)))
        seeded = [Plan((*own, *waits.steps)) for own in seeds]
        for version in [task, lenient] if may_be_late and lenient.problem != task.problem else [task]:
            if (plan := self._planner.best(version, seeded, effort, size)) is not None:
                return self._work(plan, share, ways, key)
        return None

    def _ways(self, share: Part, slots: Sequence[Slot]) -> Iterator[tuple[str, tuple[int, GroundAction]]]:
        """A name for each way to do each handover, with the handover's place and the ground action.

        A party that cares for something more than for time may do a handover of the same kind that takes longer.
        """
        abilities = self._abilities
        for place, (handover, slot) in enumerate(zip(share.handovers, slots, strict=True)):
            offers = (
                [slot.offer]
                if self._model.prefers[0] == TIME
                else [
                    slot.offer,
                    *(n for n in abilities.of_kind(handover) if abilities.is_same_job(n, slot.offer)),
                ]
            )
            actions = (action for offer in dict.fromkeys(offers) for action in abilities.behind[offer])
            for number, action in enumerate(a for a in actions if a not in abilities.maker.guessed):
                yield f"share-{place}-{number}", (place, action)

    def _lags(self, share: Part, in_order: bool, only_order: bool) -> list[Lag]:
        lags = [Lag(*lag) for lag in share.lags]
        points = range(FIRST_HANDOVER, FIRST_HANDOVER + len(share.handovers))
        if in_order:
            pairs = list(pairwise(points))
        else:
            # All parties plan at once. If each keeps what others wait for ahead of what waits for them, then no party
            # can come to wait for itself through the others.
            awaited = [lag.before for lag in lags if lag.after == FINISH]
            waiting = [lag.after for lag in lags if lag.before == BEGIN]
            pairs = [(first, last) for first, last in product(awaited, waiting) if first < last]
        if only_order or self._model.common.is_untimed:
            lags = [lag._replace(least=EPSILON) for lag in lags if min(lag.before, lag.after) > FINISH]
        return [*lags, *(Lag(first, last, EPSILON) for first, last in pairs)]

    def _with_share(self, share: Part, ways: Mapping[str, tuple[int, GroundAction]]) -> Task:
        """The private task, in which each handover must be done exactly once, in one of its ways."""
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
        return task.with_problem(
            facts=task.problem.facts.union(due), goal=conjunction([task.problem.goal, *done])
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
        norms = (n for n in task.norms if not (isinstance(n, Always) and self._reads_shared(n.condition)))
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

    def _work(
        self, plan: Plan, share: Part, ways: Mapping[str, tuple[int, GroundAction]], key: Hashable
    ) -> Work:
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
        own = self._earlier[key] = Plan(
            tuple(s._replace(action=calls.get(s.action.name, s.action)) for s in steps)
        )
        handovers = {numbers[place]: handover for place, handover in enumerate(share.handovers)}
        return work_in(self._model, check(self._alone, own), handovers)[0]
