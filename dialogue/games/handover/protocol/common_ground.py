"""What all parties know once they have entered: the shared vocabulary, the shared goals and the settled beliefs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import believing, holding_for_all
from dialogue.beliefs.settlement import Settlement
from dialogue.beliefs.terms import Terms, extended
from dialogue.games.handover.protocol.anonymous import Product, condition_in, helpful_to
from dialogue.games.handover.protocol.content import Entry
from dialogue.scenario.sharing import Shared
from planning.errors import UsageError
from planning.model.domain import Domain
from planning.model.editing import with_constants
from planning.model.expression import Condition, Parameter, Variable, conjunction, conjuncts
from planning.model.problem import Problem
from planning.model.task import Task
from planning.timing.news import Observation, observing
from planning.words import counted

_NO_MODEL = Task(Domain("shared"), Problem("shared"))


@dataclass(frozen=True, eq=False)
class CommonGround:
    """`positions` has, for each topic, the last belief that each party has stated on it."""

    entries: Mapping[str, Entry] = field(default_factory=dict)
    positions: Mapping[str, Mapping[str, Belief]] = field(default_factory=dict)

    def entered(self, party: str, entry: Entry) -> "CommonGround":
        """The common ground with one more party. Raises `UsageError` if its vocabulary does not fit the others'."""
        for other, earlier in self.entries.items():
            if earlier.shared != entry.shared:
                raise UsageError(f"{party} and {other} have different [shared] tables.")
            if earlier.money != entry.money:
                raise UsageError(f"{party} and {other} have different [money] tables.")
            if (earlier.now is None) != (entry.now is None):
                raise UsageError(
                    f"Only one of {party} and {other} has a running plan. Give --now for all, or for none."
                )
            for name, arity in entry.arities.items():
                if (theirs := earlier.arities.get(name, arity)) != arity:
                    raise UsageError(
                        f"{name} takes {counted(arity, 'argument')} for {party}, and {theirs} for {other}."
                    )
        return replace(self, entries={**self.entries, party: entry}).hearing(party, entry.beliefs)

    def hearing(self, party: str, beliefs: Iterable[Belief]) -> "CommonGround":
        stated = {b.about: {**self.positions.get(b.about, {}), party: b} for b in beliefs}
        return replace(self, positions={**self.positions, **stated}) if stated else self

    @cached_property
    def shared(self) -> Shared:
        return next(iter(self.entries.values())).shared

    @property
    def now(self) -> Fraction | None:
        """The latest time that a party has given, if the parties reconvene."""
        return max((entry.now for entry in self.entries.values() if entry.now is not None), default=None)

    @property
    def is_untimed(self) -> bool:
        return all(entry.is_untimed for entry in self.entries.values())

    @property
    def money(self) -> str | None:
        """The unit in which the parties state prices. A later meeting states none."""
        return next((entry.money for entry in self.entries.values() if entry.now is None), None)

    @property
    def deadline(self) -> Fraction | None:
        return min((e.deadline for e in self.entries.values() if e.deadline is not None), default=None)

    @cached_property
    def observed(self) -> tuple[Observation, ...]:
        return tuple(
            sorted({Observation(*each) for entry in self.entries.values() for each in entry.observed})
        )

    @cached_property
    def changed(self) -> frozenset[str]:
        """The predicates and functions that some party's work can change."""
        return frozenset(name for entry in self.entries.values() for name in entry.changes)

    @cached_property
    def settlements(self) -> Mapping[str, Settlement]:
        return {about: Settlement(about, self.positions[about]) for about in sorted(self.positions)}

    @cached_property
    def disputes(self) -> Sequence[Settlement]:
        return [settlement for settlement in self.settlements.values() if settlement.tied]

    @cached_property
    def vocabulary(self) -> Task:
        """A task that declares the shared names, and nothing else."""
        return self.declared_in(_NO_MODEL)

    @cached_property
    def goals(self) -> Sequence[Condition]:
        """The shared goals of all the parties, in an order that does not depend on who spoke first."""
        texts = sorted({goal for entry in self.entries.values() for goal in entry.goals})
        return [part for text in texts for part in conjuncts(condition_in(self.vocabulary, text))]

    @cached_property
    def goal_products(self) -> frozenset[Product]:
        return frozenset(product for goal in self.goals for product in helpful_to(goal))

    @cached_property
    def task(self) -> Task:
        """The shared goals, the beliefs to plan with, today's observations, and no action."""
        return observing(self.believed_in(self.vocabulary), self.observed).with_problem(
            goal=conjunction(self.goals)
        )

    def is_shared(self, variable: Variable) -> bool:
        return self.shared.lists(variable) and self._objects.issuperset(variable.args)

    @cached_property
    def _objects(self) -> frozenset[str]:
        return frozenset(self.vocabulary.objects)

    def is_contested(self, variable: Variable) -> bool:
        """Whether the variable is shared, and some party's work may change it."""
        return variable.name in self.changed and self.is_shared(variable)

    def declared_in(self, task: Task) -> Task:
        """The task with all the shared names. Raises `UsageError` if an object has two types that do not fit.

        Anonymous actions name objects, so all objects become constants. A party's own parameter types may be private,
        so a shared predicate or function takes any object.
        """
        shared, domain = self.shared, task.domain
        arities = {name: arity for entry in self.entries.values() for name, arity in entry.arities.items()}

        def signatures(names: Iterable[str]) -> dict[str, tuple[Parameter, ...]]:
            return {n: tuple(Parameter(f"?x{i}") for i in range(arities[n])) for n in names if n in arities}

        predicates = {**domain.predicates, **signatures(shared.predicates)}
        functions = {**domain.functions, **signatures(shared.functions)}
        task = replace(task, domain=replace(domain, predicates=predicates, functions=functions))
        types = {kind: ("object",) for kind in shared.types if kind != "object"}
        for _, entry in sorted(self.entries.items()):
            task = extended(task, Terms(types, entry.objects))
        return with_constants(task, task.objects)

    def believed_in(self, task: Task, party: str | None = None) -> Task:
        """The task with the settled beliefs, and the party's own on what stays in dispute.

        With no party, a disputed fact holds only when it holds for all. That is the belief to plan with.
        """
        settlements = self.settlements.values()
        return believing(task, (_cautious(s) if party is None else s.final(party) for s in settlements))


def _cautious(settlement: Settlement) -> Belief:
    first = settlement.final("")
    if not settlement.tied or not first.is_fact:
        return first
    return replace(first, claim=holding_for_all(b.claim for b in settlement.positions.values() if b.claim))
