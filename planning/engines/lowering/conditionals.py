"""Conditional effects and disjunctions, as one ground action for each case."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

from planning.engines.lowering.rewriting import Unsuited, at, condition_with, requiring, with_actions
from planning.model.domain import Action, Effect, Timed
from planning.model.expression import Atom, Not, Or
from planning.model.task import Task

MAX_CASES = 1024


def original(name: str) -> str:
    """The ground action of which this is a case or a part."""
    return name.partition("_")[0]


def without_conditional_effects(task: Task) -> Task:
    return _split(task, {name: _by_guards(_plainer(action)) for name, action in task.domain.actions.items()})


def without_disjunctions(task: Task) -> Task:
    """Of the actions' conditions. An invariant then has to hold by the same disjunct throughout."""
    return _split(task, {name: _by_disjuncts(action) for name, action in task.domain.actions.items()})


def _split(task: Task, cases: Mapping[str, Iterator[Action]]) -> Task:
    actions = []
    for name, variants in cases.items():
        listed = list(islice(variants, MAX_CASES + 1))
        if len(listed) > MAX_CASES:
            raise Unsuited(f"an action has more than {MAX_CASES} cases")
        actions += (
            listed if len(listed) == 1 else [replace(a, name=f"{name}_{n}") for n, a in enumerate(listed)]
        )
    return with_actions(task, actions)


def _plainer(action: Action) -> Action:
    """To delete a fact if it holds is to delete it."""
    effects = (
        Effect(e.moment, e.change)
        if isinstance(e.change, Not) and e.guards == at(e.moment, e.change.operand)
        else e
        for e in action.effects
    )
    return replace(action, effects=tuple(effects))


def _by_guards(action: Action) -> Iterator[Action]:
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
    for case in [rest] if rest in cases else filter(_consistent, cases):
        yield from _by_disjuncts(case)


def _consistent(action: Action) -> bool:
    facts = {timed for timed in action.conditions if isinstance(timed.condition, Atom)}
    negated = (
        Timed(t.moment, t.condition.operand) for t in action.conditions if isinstance(t.condition, Not)
    )
    return facts.isdisjoint(negated)
