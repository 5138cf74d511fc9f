"""Levers: the facts and fluents through which a plan could do better, and the actions that move them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

from planning.model.domain import Action, Change, Moment, Update, target
from planning.model.expression import Atom, Not, Variable, matches, reads
from planning.model.ground import GroundAction, ground, instantiate
from planning.model.norm import Value
from planning.model.plan import Call
from planning.model.task import Task
from planning.reachability.exploration import permitted
from planning.reachability.joins import Facts, Join
from planning.simulation.run import Run
from planning.simulation.state import State
from planning.simulation.valuation import score

_FAR = 10**9
"""How far a fluent is moved, to see whether that would help."""
_MOST_CALLS = 60
"""The most calls of one action that are tried for one lever."""


class Lever(NamedTuple):
    """A variable, and whether it should go `up`. A fact goes up when it is added."""

    variable: Variable
    up: bool


def watched(task: Task, value: Value) -> frozenset[Variable]:
    """The variables that a value's conditions and measure read."""
    conditions = (instantiate(task, c, {}) for c in (value.promoted_if, value.demoted_if) if c is not None)
    return reads(*conditions, *([value.measure.quantity] if value.measure else []))


def levers(run: Run, values: Sequence[Value]) -> list[Lever]:
    """The changes of one variable in the final state that would give the run a better score."""
    own, final = score(run, values), run.final

    def moved(variable: Variable, up: bool) -> State:
        if isinstance(variable, Atom):
            return State(final.facts | {variable} if up else final.facts - {variable}, final.values)
        level = final.values.get(variable, Fraction(0)) + (_FAR if up else -_FAR)
        return State(final.facts, {**final.values, variable: level})

    variables = {variable for value in values for variable in watched(run.task, value)}
    changing = sorted((v for v in variables if not run.task.domain.is_static(v)), key=str)
    tried = (Lever(variable, up) for variable in changing for up in (True, False))
    return [lever for lever in tried if score(replace(run, final=moved(*lever)), values) < own]


class Movers:
    """Finds the actions that move a lever, and that need only facts which hold at some time in a run.

    It never grounds the whole task, so its cost follows the size of the plan.
    """

    def __init__(self, run: Run) -> None:
        self._task = run.task
        added = (fact for happening in run.happenings for act in happening.acts for fact in act.adds)
        self._facts = Facts(sorted(run.task.problem.facts.union(added)))

    def __call__(self, lever: Lever) -> Iterator[GroundAction]:
        for _, action in sorted(self._task.domain.actions.items()):
            for call in dict.fromkeys(islice(self._calls(action, lever), _MOST_CALLS)):
                if permitted(self._task, call):
                    yield ground(self._task, call)

    def _calls(self, action: Action, lever: Lever) -> Iterator[Call]:
        needs = [atom for atom in _needs(action) if not self._task.domain.is_derived(atom)]
        for effect in action.effects:
            written = Atom("", target(effect.change).args)
            if _moves(effect.change, lever) and matches(written.args, lever.variable.args) is not None:
                join = Join(self._task, self._facts, action.parameters + effect.variables, needs, written)
                yield from (
                    Call(action.name, row[: len(action.parameters)]) for row in join(lever.variable.args)
                )


def _moves(change: Change, lever: Lever) -> bool:
    """Whether the change may move a variable of the lever's name in the lever's direction."""
    if target(change).name != lever.variable.name:
        return False
    if isinstance(change, Update):
        return not change.additive or (change.operator == "increase") == lever.up
    return isinstance(change, Not) != lever.up


def _needs(action: Action) -> list[Atom]:
    """The facts that the action needs at its start, and those that it needs later and does not add itself."""
    added = {effect.change for effect in action.effects}
    return [
        timed.condition
        for timed in action.conditions
        if isinstance(timed.condition, Atom)
        and (timed.moment is Moment.START or timed.condition not in added)
    ]
