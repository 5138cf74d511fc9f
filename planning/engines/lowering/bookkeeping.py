"""The facts, fluents and actions that a pass adds to a task, in place of the feature that it removes."""

from collections.abc import Iterable
from fractions import Fraction

from planning.model.domain import Action, Change
from planning.model.editing import fresh_names, instant_action, starting_with, with_domain
from planning.model.expression import Atom, Condition, Fluent, Parameter
from planning.model.problem import TimedLiteral
from planning.model.task import Task


class Bookkeeping:
    """Collects what one pass adds, under names such as `stem-0` that the task does not use. `added_to` declares it."""

    def __init__(self, task: Task, stem: str) -> None:
        self._names = fresh_names(task, stem)
        self._predicates: dict[str, tuple[Parameter, ...]] = {}
        self._functions: dict[str, tuple[Parameter, ...]] = {}
        self._actions: dict[str, Action] = {}
        self._facts: list[Atom] = []
        self._timed: list[TimedLiteral] = []

    def fact(self, parameters: tuple[Parameter, ...] = (), true_of: Iterable[tuple[str, ...]] = ()) -> Atom:
        """A new predicate, applied to its parameters. At first it holds for the arguments in `true_of`."""
        name = next(self._names)
        self._predicates[name] = parameters
        self._facts += (Atom(name, args) for args in true_of)
        return Atom(name, tuple(parameter.name for parameter in parameters))

    def window(self, start: Fraction = Fraction(0), end: Fraction | None = None) -> Atom:
        """A new fact that holds from `start` until `end`."""
        fact = self.fact()
        if start:
            self._timed.append(TimedLiteral(start, fact))
        else:
            self._facts.append(fact)
        if end is not None:
            self._timed.append(TimedLiteral(end, fact, holds=False))
        return fact

    def fluent(self, parameters: tuple[Parameter, ...] = ()) -> Fluent:
        """A new function, applied to its parameters. It has no values."""
        name = next(self._names)
        self._functions[name] = parameters
        return Fluent(name, tuple(parameter.name for parameter in parameters))

    def action(self, condition: Condition, *changes: Change) -> None:
        """Add an instantaneous action. `Lowered.lift` removes its steps from a plan."""
        name = next(self._names)
        self._actions[name] = instant_action(name, [condition], changes)

    def added_to(self, task: Task) -> Task:
        declared = with_domain(
            task,
            predicates={**task.domain.predicates, **self._predicates},
            functions={**task.domain.functions, **self._functions},
            actions={**task.domain.actions, **self._actions},
        )
        return starting_with(declared, self._facts, self._timed)
