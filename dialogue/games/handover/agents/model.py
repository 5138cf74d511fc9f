"""A party's model as its agent works with it: private names hidden, guesses removed, and shared beliefs settled."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import holdings, topic
from dialogue.games.handover.protocol.anonymous import helpful_to, variable_of
from dialogue.games.handover.protocol.common_ground import CommonGround
from dialogue.games.handover.protocol.content import Entry
from dialogue.scenario.belief_state import BeliefState
from dialogue.scenario.model import Party
from dialogue.scenario.performing import is_performed, performed_only
from dialogue.scenario.sharing import Shared
from planning.model.domain import target
from planning.model.expression import Condition, Derived, Not, Variable, conjunction, contains, reads
from planning.model.ground import ground_goals
from planning.model.norm import Value
from planning.model.plan import Call, Plan
from planning.model.renaming import Renaming, declared_names
from planning.model.task import Task, cost_value, is_untimed
from planning.simulation.state import State
from planning.simulation.trajectory import ground_constraints
from planning.timing.news import Observation, observing, readable, renamed


def entry_of(
    party: Party, shared: Shared, deadline: Fraction | None = None, money: str | None = None
) -> Entry:
    """What the party says as it enters. The evidence for a belief is held back until it is disputed."""
    task = party.task
    domain, actions = task.domain, performed_only(task, party.performs).domain.actions.values()
    signatures = {
        **{name: domain.predicates[name] for name in shared.predicates if name in domain.predicates},
        **{name: domain.functions[name] for name in shared.functions if name in domain.functions},
    }

    def listed(variables: Iterator[Variable]) -> tuple[str, ...]:
        return tuple(sorted({variable.name for variable in variables if shared.lists(variable)}))

    goals = [
        g for g in ground_goals(task) if _can_be_said(g) and all(shared.covers(v, task) for v in reads(g))
    ]
    private = [goal for goal in ground_goals(task) if goal not in goals]
    conditions = [*private, *(timed.condition for action in actions for timed in action.conditions)]
    guards = [guard.condition for action in actions for effect in action.effects for guard in effect.guards]
    conditions += (condition for preference in task.preferences for condition in preference.conditions)
    guards += (condition for rule, _ in ground_constraints(task) for condition in rule.conditions)
    guards += (c for value in party.prefers for c in (value.promoted_if, value.demoted_if) if c is not None)
    guards += (rule.body for rule in domain.rules_for([*conditions, *guards]))
    wanted = [product for c in (*conditions, *guards, *map(Not, guards)) for product in helpful_to(c)]
    beliefs = (
        position(party, shared, str(variable)) for variable in holdings(task) if shared.covers(variable, task)
    )
    return Entry(
        shared,
        shared.objects_in(task),
        {name: len(signature) for name, signature in signatures.items()},
        needs=listed(product for product in wanted if not isinstance(product, Not)),
        needs_false=listed(variable_of(product) for product in wanted if isinstance(product, Not)),
        changes=listed(target(effect.change) for action in actions for effect in action.effects),
        goals=tuple(dict.fromkeys(map(str, goals))),
        beliefs=tuple(replace(belief, source=None, reasons=()) for belief in beliefs if belief),
        now=party.running.news.now if party.running else None,
        observed=tuple(
            (since, str(observed))
            for since, text in (party.running.all_news.observed if party.running else ())
            if (observed := readable(text, task)) and shared.covers(observed.variable, task)
        ),
        is_untimed=is_untimed(performed_only(task, party.performs)),
        deadline=deadline,
        money=money,
    )


def _can_be_said(condition: Condition) -> bool:
    """Whether the ground condition reads something, and has no derived fact. A party's rules are private."""
    return bool(reads(condition)) and not contains(condition, Derived)


def position(party: Party, shared: Shared, about: str) -> Belief | None:
    """The party's belief on a shared topic, or None if its model does not have that topic."""
    variable, task = topic(party.task, about), party.task
    if (
        isinstance(variable, str)
        or not set(variable.args) <= task.objects.keys()
        or not shared.covers(variable, task)
    ):
        return None
    belief = BeliefState(party, task).position(about)
    return belief if belief.claim else None


@dataclass(frozen=True, eq=False)
class Model:
    """Everything here is in masked names: each private name is replaced by its kind and its place in the files.

    So no later code can say a private name, or act differently because of one. Two parties can also use one private
    name for different things.
    """

    party: Party
    common: CommonGround

    @cached_property
    def mask(self) -> Renaming:
        shared, task = self.common.shared, self.party.task
        public = {**vars(shared), "objects": shared.objects_in(task), "actions": ()}
        return Renaming(
            **{
                kind: {
                    name: f"own--{kind}-{n:05}" for n, name in enumerate(names) if name not in public[kind]
                }
                for kind, names in declared_names(task).items()
            }
        )

    @cached_property
    def unmask(self) -> Renaming:
        """The handovers of a new plan keep their names, also if the party's model has earlier ones so named."""
        return replace(
            self.mask.inverse, actions={masked: name for name, masked in self.mask.actions.items()}
        )

    @cached_property
    def believed(self) -> Task:
        """The whole model with its guesses, the shared names, the settled beliefs and all the shared goals."""
        task = self.common.believed_in(self._declared, self.party.name)
        return task.with_problem(goal=conjunction([task.problem.goal, *self.common.goals]))

    @cached_property
    def versions(self) -> Sequence[Task]:
        """The party's own work under each party's beliefs. There is one version, unless a belief stays in dispute."""
        disputes, believed = self.common.disputes, self.believed
        parties = {tuple(s.final(name).claim for s in disputes): name for name in sorted(self.common.entries)}
        own = performed_only(believed, self._performs)
        return [observing(self.common.believed_in(own, name), self.observed) for name in parties.values()]

    @cached_property
    def observed(self) -> tuple[Observation, ...]:
        """What the party has observed while a plan runs, and what the others have said that they observed."""
        own = self.masked(self.party.running.all_news.observed) if self.party.running else ()
        return tuple(sorted({*own, *self.common.observed}))

    def masked(self, observations: Iterable[Observation]) -> list[Observation]:
        """The observations in masked names. Those of shared variables are the same in either."""
        return renamed(observations, self.common.declared_in(self.party.task), self.mask)

    @cached_property
    def task(self) -> Task:
        """The party's own work under the beliefs to plan with. Nothing in it names the party's files."""
        task = observing(self.common.believed_in(self.versions[0]), self.observed).with_problem(name="part")
        return replace(task, domain=replace(task.domain, name="own"))

    @cached_property
    def private_goals(self) -> Sequence[Condition]:
        shared = set(self.common.goals)
        return [goal for goal in ground_goals(self.task) if goal not in shared]

    @cached_property
    def prefers(self) -> tuple[Value, ...]:
        """With money, the least total is agreed. So the cost comes first, whatever else the party prefers."""
        values = self.mask(self.party.prefers)
        return (
            (cost_value(self.task), *(v for v in values if not v.adds_lateness))
            if self.common.money
            else values
        )

    @cached_property
    def plans(self) -> Sequence[Plan]:
        """The plans that the party was given, without the steps that are guesses at the work of others."""
        own = (
            Plan(
                tuple(step for step in plan.steps if is_performed(step.action, self._performs)),
                None,
                plan.sequential,
            )
            for plan in self.mask(self.party.plans)
        )
        return list(own)

    @cached_property
    def is_supplier(self) -> bool:
        """Whether the party's own goals hold if nothing is done."""
        return all(map(State.initial(self.task).holds, self.own_goals))

    @property
    def own_goals(self) -> Sequence[Condition]:
        """The party's goals, shared or not, without those of the others."""
        return ground_goals(self._declared)

    def is_shared(self, variable: Variable) -> bool:
        return self.common.is_shared(variable)

    def is_contested(self, variable: Variable) -> bool:
        return self.common.is_contested(variable)

    def is_shown(self, variable: Variable) -> bool:
        """Whether the variable is shared and may change. A step that uses it is a handover."""
        return self.is_contested(variable) or (variable in self.task.timelines and self.is_shared(variable))

    def is_constant(self, variable: Variable) -> bool:
        task = self.task
        return (
            task.domain.is_static(variable)
            and variable not in task.timelines
            and not self.is_contested(variable)
        )

    def is_public(self, condition: Condition) -> bool:
        """Whether the condition reads something, and only what is shared."""
        return all(map(self.is_shared, reads(condition))) and _can_be_said(condition)

    @cached_property
    def _declared(self) -> Task:
        return self.common.declared_in(self.mask(self.party.task))

    @cached_property
    def _performs(self) -> tuple[Call, ...] | None:
        return self.mask(self.party.performs)
