"""Giving other names to the types, objects, predicates, functions and actions of a model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, is_dataclass, replace
from typing import Any, TypeVar

from planning.model.domain import IS_VIOLATED, Action, DerivedRule, Domain, Preference
from planning.model.expression import Atom, Derived, Equals, Fluent, Parameter, bound
from planning.model.norm import Gauge
from planning.model.plan import Call, Step
from planning.model.problem import Problem, TimedLiteral, TimedValue
from planning.model.task import Task
from planning.model.uncertain import Uncertain

T = TypeVar("T")
Names = Mapping[str, str]


def declared_names(task: Task) -> dict[str, list[str]]:
    """The task's names of each kind, in order of declaration. The kinds are the fields of `Renaming`."""
    domain = task.domain
    return {
        "types": list(domain.types),
        "objects": list(task.objects),
        "predicates": list(domain.predicates),
        "functions": list(domain.functions),
        "actions": list(domain.actions),
    }


@dataclass(frozen=True)
class Renaming:
    """From old names to new ones. Call it on a task, a plan, or any part of one. A name that is not listed stays.

    >>> print(Renaming(objects={"mill": "depot"}, predicates={"at": "in"})(Atom("at", ("van", "mill"))))
    (in van depot)
    """

    types: Names = field(default_factory=dict)
    objects: Names = field(default_factory=dict)
    predicates: Names = field(default_factory=dict)
    functions: Names = field(default_factory=dict)
    actions: Names = field(default_factory=dict)

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __call__(self, part: T) -> T:
        renamed: T = self._renamed(part) if self else part
        return renamed

    @property
    def inverse(self) -> Renaming:
        """The renaming back. An old name that is now in use for something else takes a name that became free."""
        return Renaming(*map(_inverse, vars(self).values()))

    def _renamed(self, part: Any) -> Any:
        match part:
            case Atom(name, args):
                return Atom(self.predicates.get(name, name), bound(args, self.objects))
            case Derived(fact):
                return self._renamed(fact)
            case Fluent(name) if name == IS_VIOLATED:
                return part
            case Fluent(name, args):
                return Fluent(self.functions.get(name, name), bound(args, self.objects))
            case Call(name, args):
                return Call(self.actions.get(name, name), bound(args, self.objects))
            case Equals(left, right):
                return Equals(*bound((left, right), self.objects))
            case Parameter(name, types):
                return Parameter(name, bound(types, self.types))
            case Step() | TimedLiteral() | TimedValue():
                return type(part)(*map(self._renamed, part))
            case Gauge():
                return part
            case tuple() | frozenset():
                return type(part)(map(self._renamed, part))
            case Action(name):
                return replace(self._with_renamed_fields(part), name=self.actions.get(name, name))
            case DerivedRule(name):
                return replace(self._with_renamed_fields(part), predicate=self.predicates.get(name, name))
            case Preference(action=name):
                return replace(self._with_renamed_fields(part), action=name and self.actions.get(name, name))
            case Task(domain, problem, norms):
                return Task(self._domain(domain), self._problem(problem), self._renamed(norms))
        # Every other class of the model has no name of its own to change, only parts.
        return self._with_renamed_fields(part) if is_dataclass(part) else part

    def _with_renamed_fields(self, part: Any) -> Any:
        return replace(part, **{name: self._renamed(getattr(part, name)) for name in part.__match_args__})

    def _domain(self, domain: Domain) -> Domain:
        return Domain(
            domain.name,
            self._typed(domain.types, self.types),
            self._typed(domain.constants, self.objects),
            {self.predicates.get(name, name): self(own) for name, own in domain.predicates.items()},
            {self.functions.get(name, name): self(own) for name, own in domain.functions.items()},
            {action.name: action for action in map(self, domain.actions.values())},
            self(domain.constraints),
            {self.predicates.get(name, name): self(rules) for name, rules in domain.derived.items()},
            self(domain.preferences),
        )

    def _problem(self, problem: Problem) -> Problem:
        return Problem(
            problem.name,
            self._typed(problem.objects, self.objects),
            self(problem.facts),
            {self(fluent): value for fluent, value in problem.values.items()},
            tuple(sorted(self(problem.timed))),
            self(problem.goal),
            self(problem.constraints),
            self(problem.metric),
            tuple(sorted(self(problem.timed_values))),
            preferences=self(problem.preferences),
            uncertain=tuple(Uncertain(self(pattern), range) for pattern, range in problem.uncertain),
        )

    def _typed(self, declared: Mapping[str, tuple[str, ...]], names: Names) -> dict[str, tuple[str, ...]]:
        return {names.get(name, name): bound(types, self.types) for name, types in declared.items()}


def _inverse(names: Names) -> Names:
    back = {new: old for old, new in names.items()}
    displaced, free = (old for old in names if old not in back), (new for new in back if new not in names)
    return back | dict(zip(displaced, free, strict=True))
