"""What in a plan concerns one party: the shared variables that it has to plan over, and the offers it may count on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from dialogue.games.handover.agents.abilities import OwnAbilities, wants
from dialogue.games.handover.protocol.anonymous import Product, action_of, helpful_to, product_of, variable_of
from dialogue.games.handover.protocol.content import Offer
from dialogue.games.handover.timeline import Timeline
from dialogue.support.grouping import grouped
from planning.model.expression import Condition, Variable, reads
from planning.model.ground import GroundAction, instantiate
from planning.simulation.preferences import whole_plan_cases
from planning.simulation.run import FaultKind
from planning.simulation.trajectory import ground_constraints


class Focus:
    """Found by going backwards from what the party wants, and from what the plan lacks without its part.

    `variables` are the shared ones that are met on the way. `goals` are the goals to reach or to keep. `offers` are
    those of the `helpers` that give something wanted, each with its party. With helpers, the order of all the
    handovers is open again. With no `timeline`, only the party's own goals count.
    """

    def __init__(
        self, abilities: OwnAbilities, helpers: Mapping[str, Sequence[Offer]], timeline: Timeline | None
    ) -> None:
        self._abilities, self._model = abilities, abilities.model
        self.variables: set[Variable] = set()
        self.goals: dict[Condition, None] = dict.fromkeys(self._model.private_goals)
        self.offers: dict[tuple[str, Offer], None] = {}
        self._offered: dict[Product, list[tuple[str, Offer]]] = defaultdict(list)
        for party, own in sorted(helpers.items()):
            for offer in own:
                for effect in action_of(self._model.common.vocabulary, offer.work).effects:
                    self._offered[product_of(effect.change)].append((party, offer))
        goals, actions = (self._model.common.goals, timeline.actions) if timeline else ((), ())
        self._goals_on = _by_variable(goals)
        self._needs_on = _by_variable(timed.condition for action in actions for timed in action.conditions)
        self._pending: list[Product] = list(self._own_wants())
        for goal in () if timeline else self._model.own_goals:
            self._pending += helpful_to(goal)
        for fault in timeline.run.faults if timeline else ():
            self._enter(fault.variables)
            if fault.kind is FaultKind.GOAL and fault.condition:
                self.goals[fault.condition] = None
        for action in actions if helpers else ():
            self._enter(reads(*action.expressions()))
        self._seen: set[Product | GroundAction] = set()
        while self._pending:
            self._want(self._pending.pop())

    def _own_wants(self) -> Iterator[Product]:
        task = self._model.task
        conditions = [
            *self._model.private_goals,
            *(c for rule, _ in ground_constraints(task) for c in rule.conditions),
            *(instantiate(task, due.condition, {}) for due in task.due_times),
        ]
        conditions += (
            c for case in whole_plan_cases(task) for rule in case.constraints for c in rule.conditions
        )
        for value in self._model.prefers:
            conditions += [
                instantiate(task, c, {}) for c in (value.promoted_if, value.demoted_if) if c is not None
            ]
            # A cost may be a gain with its sign turned.
            metric = task.problem.metric if value.adds_lateness else value.measure
            if metric and metric.direction == "maximize":
                yield from sorted(reads(metric.quantity))
        for condition in conditions:
            yield from helpful_to(condition)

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
        for action in self._abilities.producers.get(product, ()):
            if action not in self._seen:
                self._seen.add(action)
                self._pending += wants(action)
                self._enter(action.reads | action.writes)
        for party, offer in self._offered[product]:
            self.offers[party, offer] = None
            work = action_of(self._model.common.vocabulary, offer.work)
            self._enter(reads(*work.expressions()))
            for timed in work.conditions:
                self._pending += helpful_to(timed.condition)


def _by_variable(conditions: Iterable[Condition]) -> dict[Variable, list[Condition]]:
    return grouped(
        (variable, condition) for condition in dict.fromkeys(conditions) for variable in reads(condition)
    )
