"""Extra conditions that work around the faults of particular engines."""

from planning.engines.lowering.editing import at, declaring, fresh_names, map_actions, requiring
from planning.model.domain import Action, Moment, target
from planning.model.expression import Atom, reads
from planning.model.task import Task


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
