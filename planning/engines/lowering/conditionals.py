"""Removing conditional effects and disjunctions, by making one ground action for each case."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from planning.engines.lowering.rewriting import UnsupportedTask, condition_with
from planning.model.domain import Action, Effect, Timed
from planning.model.editing import at, requiring, with_actions
from planning.model.expression import Atom, Not, Or
from planning.model.task import Task

MAX_CASES = 1024


def base_name(name: str) -> str:
    """The name of the ground action that this case was made from."""
    return name.partition("_")[0]


def without_conditional_effects(task: Task) -> Task:
    return _split(task, lambda action: _by_guards(_simplify_deletes(action)))


def without_disjunctions(task: Task) -> Task:
    """Split each action by the disjuncts of its conditions. An invariant must then keep one disjunct throughout."""
    return _split(task, _by_disjuncts)


def _split(task: Task, cases_of: Callable[[Action], Iterator[Action]]) -> Task:
    """The task with each action replaced by its cases. Several cases are numbered, as in `a7_0` and `a7_1`."""
    actions = []
    for name, action in task.domain.actions.items():
        cases = list(islice(cases_of(action), MAX_CASES + 1))
        if len(cases) > MAX_CASES:
            raise UnsupportedTask(f"an action has more than {MAX_CASES} cases")
        actions += cases if len(cases) == 1 else [replace(a, name=f"{name}_{n}") for n, a in enumerate(cases)]
    return with_actions(task, actions)


def _simplify_deletes(action: Action) -> Action:
    """Turn `(when p (not p))` into `(not p)`, which has the same result and needs no cases."""
    effects = (
        Effect(e.moment, e.change)
        if isinstance(e.change, Not) and e.guards == at(e.moment, e.change.operand)
        else e
        for e in action.effects
    )
    return replace(action, effects=tuple(effects))


def _by_guards(action: Action) -> Iterator[Action]:
    """One case for each way in which the guards can be true or false. A case has those guards as conditions."""
    guard = next((guard for effect in action.effects for guard in effect.guards), None)
    if guard is None:
        yield action
        return
    passed = (Effect(e.moment, e.change, tuple(g for g in e.guards if g != guard)) for e in action.effects)
    failed = (effect for effect in action.effects if guard not in effect.guards)
    for truth, effects in ((True, passed), (False, failed)):
        test = at(guard.moment, condition_with(guard.condition, truth=truth))
        case = requiring(replace(action, effects=tuple(effects)), test)
        if _consistent(case):
            yield from _by_guards(case)


def _by_disjuncts(action: Action) -> Iterator[Action]:
    choice = next((timed for timed in action.conditions if isinstance(timed.condition, Or)), None)
    if choice is None:
        yield action
        return
    assert isinstance(choice.condition, Or)
    rest = replace(action, conditions=tuple(timed for timed in action.conditions if timed != choice))
    cases = [requiring(rest, at(choice.moment, operand)) for operand in choice.condition.operands]
    # If the other conditions include one of the disjuncts, the disjunction always holds and needs no cases.
    for case in [rest] if rest in cases else filter(_consistent, cases):
        yield from _by_disjuncts(case)


def _consistent(action: Action) -> bool:
    """False if the action needs a fact to be both true and false at the same moment."""
    facts = (timed for timed in action.conditions if isinstance(timed.condition, Atom))
    return {Timed(timed.moment, Not(timed.condition)) for timed in facts}.isdisjoint(action.conditions)
