"""A task: a domain, a problem and the norms in force."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, wraps
from itertools import product
from operator import attrgetter
from typing import Any, TypeVar, TypeVarTuple

from planning.model.domain import Domain, Preference, violations
from planning.model.expression import Arithmetic, Compare, Number, Parameter, Variable
from planning.model.norm import TIME, DueTime, Norm, Value
from planning.model.plan import Plan
from planning.model.problem import MAKESPAN, Metric, Problem, TimedChange

Args = TypeVarTuple("Args")
T = TypeVar("T")
_Results = dict[Hashable, Any]
"""From a cached function and its arguments to its result."""


@dataclass(frozen=True)
class Task:
    """All that one party believes about a job: a domain, a problem and the norms that bind the party."""

    domain: Domain
    problem: Problem
    norms: tuple[Norm, ...] = ()
    _results: _Results = field(default_factory=dict, init=False, compare=False, repr=False)
    _shared_results: _Results = field(default_factory=dict, init=False, compare=False, repr=False)

    def with_problem(self, **changes: Any) -> Task:
        """The task with these fields of its problem replaced."""
        task = replace(self, problem=replace(self.problem, **changes))
        return task if "objects" in changes else self._sharing_with(task)

    def with_norms(self, *norms: Norm) -> Task:
        """The task under these norms as well as its own."""
        if not norms:
            return self
        return self._sharing_with(replace(self, norms=tuple(dict.fromkeys(self.norms + norms))))

    def _sharing_with(self, task: Task) -> Task:
        object.__setattr__(task, "_shared_results", self._shared_results)
        return task

    def step_ids(self, plan: Plan) -> list[str]:
        """The id of each step of the plan. Unless the task was read from a result, that is the step's number."""
        return self.problem.step_ids.of(plan.steps)

    def step_name(self, plan: Plan, number: int) -> str:
        """The step as sentences name it, such as `step H5 (pump ac1)`. Capitalise it with `words.capital`."""
        action, known = plan.step(number).action, self.problem.step_ids
        return known.name(self.step_ids(plan)[number - 1] if known.ids else str(number), action)

    @cached_property
    def objects(self) -> Mapping[str, tuple[str, ...]]:
        """The types of every object and constant."""
        return {**self.domain.constants, **self.problem.objects}

    def objects_of(self, types: tuple[str, ...]) -> tuple[str, ...]:
        """The objects that fit a parameter of these types."""
        return _objects_of(self, types)

    def bindings(self, variables: tuple[Parameter, ...]) -> Iterator[dict[str, str]]:
        """Every way to give the variables objects of their types."""
        names = [variable.name for variable in variables]
        for objects in product(*(self.objects_of(variable.types) for variable in variables)):
            yield dict(zip(names, objects, strict=True))

    @cached_property
    def timelines(self) -> Mapping[Variable, tuple[TimedChange, ...]]:
        """The timed literals of each fact that has any, and the timed values of each such fluent, in order."""
        found: dict[Variable, list[TimedChange]] = {}
        for timed in self.problem.timed_changes:
            found.setdefault(timed.variable, []).append(timed)
        return {variable: tuple(timeline) for variable, timeline in found.items()}

    def has_windows(self, variable: Variable) -> bool:
        """Whether timed literals or timed values change this variable, and no action does."""
        return variable in self.timelines and self.domain.is_static(variable)

    @property
    def preferences(self) -> tuple[Preference, ...]:
        """The PDDL3 preferences of the domain and of the problem."""
        return self.domain.preferences + self.problem.preferences

    @property
    def due_times(self) -> tuple[DueTime, ...]:
        return tuple(norm for norm in self.norms if isinstance(norm, DueTime))

    @property
    def default_value(self) -> Value:
        """The problem's metric, or time if there is no metric."""
        metric = self.problem.metric
        if metric is None or (metric == MAKESPAN and not is_untimed(self)):
            return TIME
        return Value("metric", metric)


def is_untimed(task: Task) -> bool:
    """Whether there is no durative action, timed literal or timed value. `(total-time)` then counts steps."""
    actions = task.domain.actions.values()
    return not task.problem.timed_changes and not any(action.durative for action in actions)


def preference_values(task: Task) -> dict[str, Value]:
    """For each name of a preference, the value that a plan promotes by keeping it, and demotes by any violation."""
    none = Number(Fraction(0))
    counts = {preference.name: violations(preference.name) for preference in task.preferences}
    return {
        name: Value(name, Metric("minimize", count), Compare("=", count, none), Compare(">", count, none))
        for name, count in counts.items()
    }


def cost_value(task: Task) -> Value:
    """The problem's metric, or else 0, plus the charges for lateness. A metric to maximize counts as a gain."""
    metric = task.problem.metric or Metric("minimize", Number(Fraction(0)))
    quantity = metric.quantity if metric.direction == "minimize" else Arithmetic("-", (metric.quantity,))
    return Value("cost", Metric("minimize", quantity), adds_lateness=True)


def default_values(task: Task, has_money: bool = False) -> tuple[Value, ...]:
    """The values of a party that names none. If no metric weighs the preferences, they come before time."""
    unweighed = () if task.problem.metric else preference_values(task).values()
    if has_money or task.due_times:
        return cost_value(task), *unweighed, TIME
    return *unweighed, task.default_value


def per_task(function: Callable[[Task, *Args], T]) -> Callable[[Task, *Args], T]:
    """Cache a function's results in the task that is its first argument. Callers must not change a result.

    The other arguments must be hashable. The function must be at the top level of a module, so that the task can
    be pickled.
    """
    return _cached(function, attrgetter("_results"))


def per_domain_and_objects(function: Callable[[Task, *Args], T]) -> Callable[[Task, *Args], T]:
    """`per_task` for a function that reads only the domain and the objects.

    A task shares these results with the tasks that `with_norms` and `with_problem` make from it.
    """
    return _cached(function, attrgetter("_shared_results"))


def _cached(
    function: Callable[[Task, *Args], T], results_of: Callable[[Task], dict[Hashable, T]]
) -> Callable[[Task, *Args], T]:
    @wraps(function)
    def cached(task: Task, /, *args: *Args) -> T:
        results, key = results_of(task), (cached, args)
        try:
            return results[key]
        except KeyError:
            pass
        return results.setdefault(key, function(task, *args))

    return cached


@per_domain_and_objects
def _objects_of(task: Task, types: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name, own in task.objects.items() if task.domain.admits(types, own))


def is_constant(task: Task, variable: Variable) -> bool:
    """Whether nothing ever changes any variable of this name."""
    return task.domain.is_static(variable) and (type(variable), variable.name) not in _timed_names(task)


@per_task
def _timed_names(task: Task) -> frozenset[tuple[type, str]]:
    return frozenset((type(variable), variable.name) for variable in task.timelines)
