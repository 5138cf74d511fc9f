"""Invariants that no engine can overlook."""

from planning.engines.lowering.rewriting import at, requiring, with_actions
from planning.model.domain import Action, Moment, target
from planning.model.expression import reads
from planning.model.task import Task


def with_invariants_at_start(task: Task) -> Task:
    """Tamer tests an invariant only when something happens during the step, so it is needed at the start too.

    This is stricter than PDDL by one gap, which the scheduler closes again.
    """

    def stricter(action: Action) -> Action:
        written = {target(effect.change) for effect in action.effects if effect.moment is Moment.START}
        invariants = (timed.condition for timed in action.conditions if timed.moment is Moment.THROUGHOUT)
        return requiring(action, at(Moment.START, *(c for c in invariants if written.isdisjoint(reads(c)))))

    return with_actions(task, map(stricter, task.domain.actions.values()))
