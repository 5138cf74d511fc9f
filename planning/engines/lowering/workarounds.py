"""Extra conditions and actions that work around the faults of particular engines."""

from dataclasses import replace

from planning.engines.lowering.rewriting import UnsupportedTask
from planning.model.domain import Action, Effect, Moment, target
from planning.model.editing import at, declaring, fresh_names, map_actions, requiring, with_actions
from planning.model.expression import Atom, Not, reads
from planning.model.task import Task

_COPIES = 2


def with_invariants_at_start(task: Task) -> Task:
    """Require each invariant at the start too. Tamer tests an invariant only when something happens during the step.

    This is stricter than PDDL by one epsilon gap, which rescheduling closes again.
    """

    def stricter(action: Action) -> Action:
        written = {target(effect.change) for effect in action.effects if effect.moment is Moment.START}
        invariants = (timed.condition for timed in action.conditions if timed.moment is Moment.THROUGHOUT)
        return requiring(action, at(Moment.START, *(c for c in invariants if written.isdisjoint(reads(c)))))

    return map_actions(task, stricter)


def with_some_condition(task: Task) -> Task:
    """Give each action that has no condition a fact that always holds. LPG cannot read such a durative action."""
    if all(action.conditions for action in task.domain.actions.values()):
        return task
    fact = Atom(next(fresh_names(task, "true")))
    padded = map_actions(task, lambda a: a if a.conditions else requiring(a, at(Moment.START, fact)))
    return declaring(padded, fact).with_problem(facts=task.problem.facts | {fact})


def with_copies(task: Task) -> tuple[Task, dict[str, str]]:
    """Add copies of each action that could overlap itself, and say which action each copy stands for.

    Kairos never overlaps an action with itself, but it does overlap an action with a copy.
    """
    names, actions = fresh_names(task, "copy"), task.domain.actions.values()
    overlapping = [action for action in actions if action.durative and not _takes_what_it_needs(action)]
    if not overlapping:
        raise UnsupportedTask("no action can overlap itself")
    copies = {next(names): action for action in overlapping for _ in range(_COPIES)}
    added = (replace(action, name=name) for name, action in copies.items())
    return with_actions(task, [*actions, *added]), {name: action.name for name, action in copies.items()}


def _takes_what_it_needs(action: Action) -> bool:
    """Whether the start deletes a fact that it needs, so that a second step has to wait for that fact."""
    needs = (timed.condition for timed in action.conditions if timed.moment is Moment.START)
    return any(Effect(Moment.START, Not(fact)) in action.effects for fact in needs)
