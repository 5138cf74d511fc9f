"""What a party can do: its ground actions that could ever run, and the offers that it makes of them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from dialogue.games.handover.agents.model import Model
from dialogue.games.handover.agents.offers import OfferMaker
from dialogue.games.handover.protocol.anonymous import (
    Product,
    change_in,
    helpful_to,
    product_of,
    variable_of,
    with_anonymous,
)
from dialogue.games.handover.protocol.content import Handover, Offer, Offers
from dialogue.support.grouping import grouped
from planning.garbage_collection import collector_paused
from planning.model.domain import Action, Change, Effect, Moment, Timed, Update, target
from planning.model.expression import FALSE, Atom, Condition, Fluent, Not, Number, Variable, conjuncts, reads
from planning.model.graphs import closure
from planning.model.ground import GroundAction, ground, ground_goals
from planning.model.plan import Call, Plan
from planning.reachability import blockers
from planning.reachability.exploration import Exploration
from planning.simulation.run import UNUSABLE_STEP, faults_of
from planning.simulation.simulator import with_own_durations


@dataclass(frozen=True, eq=False)
class Deed:
    """A ground action, and what it does with the private facts that steps change.

    It cannot start without its `needs`, and uses up those that it `takes`. It may add `early` facts as it starts, and
    `late` ones as it ends. It lasts at least `shortest`.
    """

    action: GroundAction
    needs: frozenset[Atom]
    takes: frozenset[Atom]
    early: frozenset[Atom]
    late: frozenset[Atom]
    shortest: Fraction


class OwnAbilities:
    """The party's actions are found with deletes ignored, as the others' offers come in.

    `behind` has the actions that each of the `offers` stands for. Others cannot tell these apart.
    """

    def __init__(self, model: Model) -> None:
        self.model, self.maker = model, OfferMaker(model)
        self.offers: list[Offer] = []
        self.behind: list[list[GroundAction]] = []
        self.useless: list[GroundAction] = []
        """Handovers that give nothing that anyone has use for. They are not offered."""
        self.private_calls: list[Call] = []
        self._numbers: dict[Offer, int] = {}
        self._twins: dict[Offer, dict[frozenset[Atom], int]] = defaultdict(dict)
        self._offer_of: dict[Call, int] = {}
        self._granted: dict[str, Change] = {}
        self._exploration = Exploration(with_anonymous(model.task, [_others(model)]))
        self._seen = 0
        if model.party.library:
            self._exploration.run()
        else:
            self._sort(dict.fromkeys(step.action for plan in self.given_plans for step in plan.steps))

    @collector_paused()
    def hear(self, offers: Iterable[Offer]) -> None:
        """Find what the party can do once these offers of others are there too."""
        if not self.model.party.library:
            return
        texts = {text for offer in offers for uses in offer.work.moments for text in uses.changes}
        new = {
            text: change_in(self.model.common.vocabulary, text)
            for text in sorted(texts - self._granted.keys())
        }
        self._granted |= new
        self._exploration.granting(new.values())
        # A step that cannot end yet may start what another party needs in order to help it end.
        started, self._seen = self._exploration.started[self._seen :], len(self._exploration.started)
        self._sort(sorted(started))

    def offers_after(self, made: int) -> Offers:
        """What the party has yet to say, if it has made this many offers."""
        if self.model.party.library or made:
            return Offers(tuple(self.offers[made:]))
        lists = [tuple(sorted(self.offers_in(plan).values())) for plan in self.given_plans]
        return Offers(tuple(self.offers), tuple(dict.fromkeys(lists)) or ((),))

    def offers_in(self, plan: Plan) -> dict[int, int]:
        """For each step of the plan that is a handover, its offer."""
        numbered = enumerate(plan.steps, 1)
        return {n: self._offer_of[step.action] for n, step in numbered if step.action in self._offer_of}

    def offer_for(self, handover: Handover) -> int | None:
        """The offer that the handover is an instance of."""
        fitting = (n for n in self.of_kind(handover) if self.offers[n].allows(handover))
        return next(fitting, None)

    def of_kind(self, handover: Handover) -> Sequence[int]:
        return self._kinds.get(handover.kind, ())

    @cached_property
    def _kinds(self) -> Mapping[object, Sequence[int]]:
        return grouped((offer.work.kind, number) for number, offer in enumerate(self.offers))

    @cached_property
    def given_plans(self) -> Sequence[Plan]:
        """The plans that the party was given, less those with a step that it may not take. A supplier may also rest."""
        runs = (with_own_durations(self.model.task, plan) for plan in self.model.plans)
        plans = [run.plan for run in runs if not faults_of(run, *UNUSABLE_STEP)]
        return [*plans, Plan()] if self.model.is_supplier else plans

    @cached_property
    def private_actions(self) -> Sequence[GroundAction]:
        return [ground(self.model.task, call) for call in self.private_calls]

    @cached_property
    def producers(self) -> Mapping[Product, Sequence[GroundAction]]:
        """The actions that bring about each product. An action that only gives back what it took does not count."""
        found: dict[Product, list[GroundAction]] = defaultdict(list)
        for action in (*self.private_actions, *(action for own in self.behind for action in own)):
            for product in dict.fromkeys(_products(action)):
                if product not in action.start.conditions:
                    found[product].append(action)
        return dict(found)

    def deed(self, action: GroundAction) -> Deed:
        model = self.model

        def private(facts: Iterable[object]) -> frozenset[Atom]:
            changing = (f for f in facts if isinstance(f, Atom) and f.name in self.followed)
            return frozenset(fact for fact in changing if not model.is_shared(fact))

        first, held = (
            private(
                [*snap.needs, *(c for test in snap.tests for c in conjuncts(self.maker.simplified(test)))]
            )
            for snap in (action.start, action.throughout)
        )
        # An invariant is needed before the start, unless a step that starts at the same instant could give it.
        needs = first | {fact for fact in held if fact.name not in self._added_at_starts}
        early, late = (
            (action.start.possible_adds, action.end.possible_adds)
            if action.end
            else ((), action.start.possible_adds)
        )
        shortest = self.maker.lengths(action).least
        return Deed(action, needs, first & action.start.deletes, private(early), private(late), shortest)

    @cached_property
    def _added_at_starts(self) -> Collection[str]:
        effects = (effect for action in self.model.task.domain.actions.values() for effect in action.effects)
        return {e.change.name for e in effects if e.moment is Moment.START and isinstance(e.change, Atom)}

    def can_reach(self, goals: Iterable[Condition]) -> bool:
        """False if some goal is out of reach even with all the offers, and with deletes ignored."""
        return not self.model.party.library or all(map(self._exploration.found.possible, goals))

    def lacks(self) -> tuple[str, ...]:
        """If a goal is out of reach, the shared facts and fluents that could help."""
        if self.can_reach(ground_goals(self.model.task)):
            return ()
        effects = tuple(Effect(Moment.START, change) for change in self._granted.values())
        helped = with_anonymous(self.model.task, [Action("others", effects=effects)])
        return tuple(sorted(map(str, filter(self.model.is_shared, blockers(helped, wide=True)))))

    def _sort(self, calls: Iterable[Call]) -> None:
        """Take each new call as private, as useless, or as one more way to do an offer."""
        for call in calls:
            action = ground(self.model.task, call) if call.name in self.touching_shared else None
            if action is None or not any(map(self.model.is_shown, action.reads | action.writes)):
                self.private_calls.append(call)
            elif self.model.party.library and not self._is_of_use(action):
                self.useless.append(action)
            else:
                for case in self.maker.cases(action) if self.model.party.library else [action]:
                    self._offer_of[call] = self._number(case)
                    self.behind[self._offer_of[call]].append(case)

    def _number(self, action: GroundAction) -> int:
        """The action's offer. Two crews for one job have one offer, but two jobs that look the same have two."""
        offer = self.maker.offer(action)
        twins = self._twins[offer]
        if twin := twins.setdefault(self._job(action), len(twins)):
            offer = replace(offer, work=replace(offer.work, twin=twin))
        if offer not in self._numbers:
            self._numbers[offer] = len(self.offers)
            self.offers.append(offer)
            self.behind.append([])
        return self._numbers[offer]

    @cached_property
    def _lasting(self) -> Collection[str]:
        """The predicates that no action deletes."""
        domain = self.model.task.domain
        changes = (effect.change for action in domain.actions.values() for effect in action.effects)
        return domain.predicates.keys() - {
            target(change).name for change in changes if isinstance(change, Not)
        }

    def is_same_job(self, offer: int, other: int) -> bool:
        return self._job(self.behind[offer][0]) == self._job(self.behind[other][0])

    def _job(self, action: GroundAction) -> frozenset[Atom]:
        """What tells a job from one that looks the same: what it gets done for good, and the shared objects it is for.

        A fact that only moves, such as a place or a level, is no part of that.
        """
        shared, moved = self.model.common.vocabulary.objects, {fact.name for fact in action.start.deletes}
        found = set()
        for fact in (fact for snap in action.snaps for fact in snap.adds if not self.model.is_shared(fact)):
            if fact.name in self._lasting:
                found.add(fact)
            elif fact.name not in moved and (about := tuple(arg for arg in fact.args if arg in shared)):
                found.add(Atom(fact.name, about))
        return frozenset(found)

    def twin_of(self, call: Call) -> int:
        return self.offers[self._offer_of[call]].work.twin if call in self._offer_of else 0

    @cached_property
    def touching_shared(self) -> Collection[str]:
        """The names of the actions whose steps may be handovers. The others are grounded only when that is needed."""
        task = self.model.task
        names = self.model.common.changed | {v.name for v in task.timelines if self.model.is_shared(v)}
        shared = self.model.common.vocabulary.objects

        def may_be_shown(action: Action, variable: Variable) -> bool:
            kinds = (parameter.types for parameter in action.parameters if parameter.name in variable.args)
            is_open = all(not shared.keys().isdisjoint(task.objects_of(types)) for types in kinds)
            return variable.name in task.domain.derived or (variable.name in names and is_open)

        actions = task.domain.actions.values()
        return {a.name for a in actions if any(may_be_shown(a, v) for v in reads(*a.expressions()))}

    @cached_property
    def followed(self) -> Collection[str]:
        """The private predicates that matter to a requirement.

        With no time, those are the ones that handovers change, be it through private steps. Where a vehicle is may have
        thousands of private steps, and yet never stand in a handover's way.
        """
        domain = self.model.task.domain
        if not self.model.common.is_untimed:
            return {name for name in domain.predicates if not domain.is_static(Atom(name))}
        leads: dict[str, set[str]] = defaultdict(set)
        silent = {call.name for call in self.private_calls} | {action.call.name for action in self.useless}
        for action in map(domain.actions.__getitem__, silent):
            for variable in reads(*(timed.condition for timed in action.conditions)):
                leads[variable.name] |= {target(effect.change).name for effect in action.effects}
        written = {v for own in self.behind for action in own for v in action.writes}
        return closure({v.name for v in written if not self.model.is_shared(v)}, leads.__getitem__)

    @cached_property
    def silent_actions(self) -> Sequence[GroundAction]:
        """The actions that are not offered, and that change a number or a `followed` predicate."""
        task = self.model.task
        names = {
            action.name
            for action in task.domain.actions.values()
            if action.updates or any(target(effect.change).name in self.followed for effect in action.effects)
        }
        return [*(ground(task, call) for call in self.private_calls if call.name in names), *self.useless]

    def _is_of_use(self, action: GroundAction) -> bool:
        common = self.model.common
        for product in _products(action):
            variable = variable_of(product)
            if isinstance(variable, Fluent) or not self.model.is_shared(variable):
                return True
            for entry in common.entries.values():
                if variable.name in (entry.needs_false if isinstance(product, Not) else entry.needs):
                    return True
            if product in common.goal_products:
                return True
        return False


def _others(model: Model) -> Action:
    """An action that never runs. It only shows the exploration which shared names other parties may change."""
    changes: list[Change] = [Atom(name) for name in model.common.changed]
    changes += [Update("assign", Fluent(name), Number(Fraction(0))) for name in model.common.changed]
    effects = tuple(Effect(Moment.START, change) for change in changes)
    return Action("others", conditions=(Timed(Moment.START, FALSE),), effects=effects)


def wants(action: GroundAction) -> Iterator[Product]:
    """The products that could help the action to run, or change what it does."""
    for condition in action.conditions:
        yield from helpful_to(condition)
    for snap in action.snaps:
        for guard in (guard for effect in snap.guarded for guard in effect.guards):
            yield from (*helpful_to(guard.condition), *helpful_to(guard.condition, truth=False))
    yield from sorted(variable for variable in action.reads if isinstance(variable, Fluent))


def _products(action: GroundAction) -> Iterator[Product]:
    for snap in action.snaps:
        yield from sorted(snap.adds)
        yield from map(Not, sorted(snap.deletes))
        yield from map(product_of, (*snap.updates, *(effect.change for effect in snap.guarded)))
