"""A task: a domain, a problem and the norms in force."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

from planning.model.domain import Domain
from planning.model.expression import Atom, Parameter, Variable
from planning.model.norm import TIME, Norm, Value
from planning.model.problem import MAKESPAN, Problem, TimedLiteral


@dataclass(frozen=True)
class Task:
    """All that one party believes about a job."""

    domain: Domain
    problem: Problem
    norms: tuple[Norm, ...] = ()
    memo: dict[Any, Any] = field(default_factory=dict, init=False, compare=False, repr=False)
    """Results that depend on this task alone, so that each is worked out once."""
    grounded: dict[Any, Any] = field(default_factory=dict, init=False, compare=False, repr=False)
    """The ground action of each call. Tasks with the same domain and objects may share it."""

    def with_problem(self, **changes: Any) -> Task:
        task = replace(self, problem=replace(self.problem, **changes))
        return task if "objects" in changes else self._sharing_with(task)

    def with_norms(self, *norms: Norm) -> Task:
        """The task under these norms as well as its own."""
        if not norms:
            return self
        return self._sharing_with(replace(self, norms=tuple(dict.fromkeys(self.norms + norms))))

    def _sharing_with(self, task: Task) -> Task:
        object.__setattr__(task, "grounded", self.grounded)
        return task

    @cached_property
    def objects(self) -> Mapping[str, tuple[str, ...]]:
        """The types of every object and constant."""
        return {**self.domain.constants, **self.problem.objects}

    def objects_of(self, types: tuple[str, ...]) -> tuple[str, ...]:
        """The objects that a parameter of these types admits."""
        key = (Task.objects_of, types)
        if key not in self.memo:
            self.memo[key] = tuple(o for o, own in self.objects.items() if self.domain.admits(types, own))
        found: tuple[str, ...] = self.memo[key]
        return found

    def bindings(self, variables: tuple[Parameter, ...]) -> Iterator[dict[str, str]]:
        """Every way to give the variables objects of their types."""
        names = [variable.name for variable in variables]
        for objects in product(*(self.objects_of(variable.types) for variable in variables)):
            yield dict(zip(names, objects, strict=True))

    @cached_property
    def timelines(self) -> Mapping[Atom, tuple[TimedLiteral, ...]]:
        """The timed literals of each fact that has any, in order."""
        found: dict[Atom, list[TimedLiteral]] = {}
        for timed in self.problem.timed:
            found.setdefault(timed.fact, []).append(timed)
        return {fact: tuple(timeline) for fact, timeline in found.items()}

    def has_windows(self, variable: Variable) -> bool:
        """Whether timed literals change this fact, and no action does."""
        return variable in self.timelines and self.domain.is_static(variable)

    @property
    def default_value(self) -> Value:
        """What a party cares about unless it says otherwise: the problem's metric, else time."""
        metric = self.problem.metric
        return TIME if metric in (None, MAKESPAN) else Value("metric", metric)
