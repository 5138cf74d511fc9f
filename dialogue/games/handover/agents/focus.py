"""What in a draft concerns one party: the shared variables that it has to plan over, and the offers it may count on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from dialogue.games.handover.agents.abilities import OwnAbilities, wants
from dialogue.games.handover.protocol.anonymous import Product, action_of, helpful_to, variable_of
from dialogue.games.handover.protocol.content import Offer
from dialogue.games.handover.timeline import Timeline
from planning.model.expression import Condition, Fluent, Variable, reads
from planning.model.ground import GroundAction, instantiate
from planning.model.plan import Call
from planning.simulation.preferences import whole_plan_cases
from planning.simulation.run import FaultKind
from planning.simulation.trajectory import ground_constraints


class DraftFocus:
    """Found by going backwards from what the party wants, and from what the draft lacks without its part.

    `variables` are the shared ones that are met on the way, and `touched` are those that its own actions use.
    `goals` are the goals to reach or to keep. `offers` are for what is not the party's own job, each with its party.
    `banned` are its calls that would do what is another's duty.

    Offers are taken only from parties that have yet to plan, unless the party `asks_anyone`. Then duties do not count,
    and the order of all the handovers is open again.
    """

    def __init__(
        self,
        abilities: OwnAbilities,
        offers: Mapping[str, Sequence[Offer]],
        timeline: Timeline,
        asks_anyone: bool,
    ) -> None:
        self._abilities, self._model, self._asks_anyone = abilities, abilities.model, asks_anyone
        self.variables: set[Variable] = set()
        self.touched: set[Variable] = set()
        self.goals: dict[Condition, None] = dict.fromkeys(self._model.private_goals)
        self.offers: list[tuple[str, Offer]] = []
        self.banned: set[Call] = set()
        draft, me = timeline.draft, self._model.party.name
        self._duties = {
            p: party for p, party in draft.duties.items() if party != me and party in draft.requests
        }
        self._offered: dict[str, list[tuple[str, Offer]]] = defaultdict(list)
        for party, own in sorted(offers.items()):
            is_free = party in draft.requests or party not in draft.parts or not draft.parts[party].handovers
            for offer in own if party != me and (is_free or asks_anyone) else ():
                self._offered[offer.product].append((party, offer))
        self._goals_on = _by_variable(self._model.common.goals)
        self._needs_on = _by_variable(
            timed.condition for action in timeline.actions for timed in action.conditions
        )
        self._pending: list[Product] = list(self._own_wants())
        for fault in timeline.run.faults:
            if fault.kind is not FaultKind.GOAL or not self._is_left_to_another(fault.condition):
                self._enter(fault.variables)
                self.goals |= (
                    {fault.condition: None} if fault.kind is FaultKind.GOAL and fault.condition else {}
                )
        for action in timeline.actions if asks_anyone else ():
            self._enter(reads(*action.expressions()))
        self._seen: set[Product | GroundAction] = set()
        while self._pending:
            self._want(self._pending.pop())

    def _own_wants(self) -> Iterator[Product]:
        task = self._model.task
        conditions = [
            *self._model.private_goals,
            *(c for rule, _ in ground_constraints(task) for c in rule.conditions),
        ]
        conditions += (
            c for case in whole_plan_cases(task) for rule in case.constraints for c in rule.conditions
        )
        for value in self._model.prefers:
            conditions += [
                instantiate(task, c, {}) for c in (value.promoted_if, value.demoted_if) if c is not None
            ]
            if value.measure and value.measure.direction == "maximize":
                yield from sorted(reads(value.measure.quantity))
        for condition in conditions:
            yield from helpful_to(condition)

    def _is_left_to_another(self, goal: Condition | None) -> bool:
        return str(goal) in self._duties

    def _enter(self, variables: Iterable[Variable]) -> None:
        """Take in the shared variables, with all that the goals and the handovers need of them."""
        for variable in sorted(variables):
            if variable not in self.variables and self._model.is_contested(variable):
                self.variables.add(variable)
                self.goals |= dict.fromkeys(self._goals_on[variable])
                for condition in (*self._goals_on[variable], *self._needs_on[variable]):
                    self._pending += helpful_to(condition)

    def _want(self, product: Product) -> None:
        if product in self._seen:
            return
        self._seen.add(product)
        self._enter([variable_of(product)])
        own = self._abilities.producers.get(product, ())
        duty = None if self._asks_anyone else self._duties.get(str(product))
        if duty:
            self.banned.update(action.call for action in own)
        else:
            for action in (action for action in own if action not in self._seen):
                self._seen.add(action)
                self._pending += wants(action)
                self.touched.update(action.reads, action.writes)
                self._enter(filter(self._model.is_contested, action.reads | action.writes))
        if duty or not own or self._asks_anyone or isinstance(product, Fluent):
            for party, offer in self._offered.get(str(product), ()):
                if duty in (None, party):
                    self.offers.append((party, offer))
                    for timed in action_of(self._model.common.vocabulary, offer.work).conditions:
                        self._pending += helpful_to(timed.condition)


def _by_variable(conditions: Iterable[Condition]) -> dict[Variable, list[Condition]]:
    found: dict[Variable, list[Condition]] = defaultdict(list)
    for condition in dict.fromkeys(conditions):
        for variable in reads(condition):
            found[variable].append(condition)
    return found
