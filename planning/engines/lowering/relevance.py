"""Removing what cannot help: actions that do not lead to the goal, and counters that only the metric reads."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from planning.engines.lowering.grounding import ground_task
from planning.engines.lowering.rewriting import linear
from planning.model.domain import Action, Effect, Moment, Timed, Update, target
from planning.model.editing import at, map_actions, requiring, with_actions, with_domain
from planning.model.expression import (
    Arithmetic,
    Atom,
    Compare,
    Fluent,
    Not,
    Variable,
    conjuncts,
    reads,
    signed,
)
from planning.model.task import Task


def relevant(task: Task) -> Task:
    """Keep only the actions of a ground task that can lead to its goal, and only their effects on what is read."""
    achievers: dict[tuple[Variable, bool], list[Action]] = defaultdict(list)
    for action in task.domain.actions.values():
        for effect in action.effects:
            if not _restores(action, effect):
                achievers[target(effect.change), not isinstance(effect.change, Not)].append(action)
    # Search back from the goal. An action is kept if it achieves what is wanted, and then its own needs are wanted.
    kept: set[str] = set()
    wanted = set(signed(task.problem.goal))
    pending = list(wanted)
    for literal in pending:
        for action in achievers[literal]:
            if action.name not in kept:
                kept.add(action.name)
                pending += (new := set(_needs(action)) - wanted)
                wanted |= new
    read = {variable for variable, _ in wanted}
    actions = (
        replace(action, effects=tuple(e for e in action.effects if target(e.change) in read))
        for action in task.domain.actions.values()
        if action.name in kept
    )
    return ground_task(task.problem, actions)


def _restores(action: Action, effect: Effect) -> bool:
    """Whether the effect only adds back a fact that the action's own start needed and deleted."""
    fact = effect.change
    return (
        isinstance(fact, Atom)
        and Timed(Moment.START, fact) in action.conditions
        and Effect(Moment.START, Not(fact)) in action.effects
    )


def _needs(action: Action) -> Iterator[tuple[Variable, bool]]:
    """The variables that the action reads, each with the truth value that the action may want it to have."""
    for timed in action.conditions:
        yield from signed(timed.condition)
    # A duration, a guard or an amount may be wanted either way.
    others = reads(*(bound.limit for bound in action.duration or ()))
    others |= reads(*(update.amount for update in action.updates))
    others |= reads(*(guard.condition for effect in action.effects for guard in effect.guards))
    yield from ((variable, truth) for variable in others for truth in (True, False))


def without_counters(task: Task) -> Task:
    """The task without its metric, and without the functions that nothing else reads."""
    actions = task.domain.actions.values()
    read = {v.name for v in reads(task.problem.goal) if isinstance(v, Fluent)}
    read |= {v.name for action in actions for v, _ in _needs(action) if isinstance(v, Fluent)}

    def lowered(action: Action) -> Action:
        kept = (e for e in action.effects if not isinstance(e.change, Update) or e.change.fluent.name in read)
        return replace(action, effects=tuple(kept))

    functions = {name: signature for name, signature in task.domain.functions.items() if name in read}
    values = {fluent: value for fluent, value in task.problem.values.items() if fluent.name in read}
    lowered_task = map_actions(with_domain(task, functions=functions), lowered)
    return lowered_task.with_problem(values=values, metric=None)


def with_early_bounds(task: Task) -> Task:
    """Test a numeric bound of a ground goal in the actions too, if no action can undo a violation of it.

    This lets the engine's search end.
    """
    actions = list(task.domain.actions.values())
    for goal in conjuncts(task.problem.goal):
        if not isinstance(goal, Compare) or goal.operator == "=":
            continue
        sides = (goal.left, goal.right) if "<" in goal.operator else (goal.right, goal.left)
        weights = linear(Arithmetic("-", sides)) or {}
        # The goal bounds this sum from above. If nothing lowers the sum, a state that is over the bound is a dead end.
        updates = [(a.name, update) for a in actions for update in a.updates if update.fluent in weights]
        if all(_never_lowers(update, weights[update.fluent] > 0) for _, update in updates):
            writers = {name for name, _ in updates}
            actions = [requiring(a, at(Moment.START, goal)) if a.name in writers else a for a in actions]
    return with_actions(task, actions)


def _never_lowers(update: Update, positive: bool) -> bool:
    """Whether the update can never lower a weighted sum. `positive` is the sign of its fluent's weight."""
    amount = linear(update.amount) or {}
    if not update.additive or list(amount) != [None]:
        return False
    return amount[None] == 0 or (amount[None] > 0) == (positive == (update.operator == "increase"))
