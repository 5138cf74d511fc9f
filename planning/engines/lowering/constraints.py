"""PDDL3 constraints as goals, conditions and bookkeeping actions. `Lowered.lift` removes those actions again."""

from planning.engines.lowering.bookkeeping import Bookkeeping
from planning.engines.lowering.rewriting import condition_with
from planning.model.domain import Action, Constraint, Moment, target
from planning.model.editing import at, map_actions, requiring, with_constants, with_domain
from planning.model.expression import TRUE, And, Atom, Condition, Imply, Not, conjunction, could_be, reads
from planning.model.numbers import EPSILON
from planning.model.task import Task
from planning.simulation.trajectory import ground_constraints


def without_constraints(task: Task) -> Task:
    """The task with its constraints compiled into its actions and goal.

    The time bounds of `always-within` and `if-ever-within`, and the last state of a window, are left to rescheduling
    and the simulator.
    """
    if not ground_constraints(task):
        return task
    extra, goals, invariants = Bookkeeping(task, "noted"), [task.problem.goal], []
    for constraint, _ in ground_constraints(task):
        goal, invariant = _monitor(constraint, extra)
        goals.append(goal)
        if invariant != TRUE:
            invariants.append((condition_with(invariant), constraint))
    # The ground constraints put objects into the actions, and a domain may name only constants.
    lowered = with_domain(with_constants(task, task.objects), constraints=())
    lowered = map_actions(lowered, lambda action: _with_invariants(task, action, invariants))
    goals += (invariant for invariant, _ in invariants)
    return extra.added_to(lowered).with_problem(goal=conjunction(goals), constraints=())


def _monitor(constraint: Constraint, extra: Bookkeeping) -> tuple[Condition, Condition]:
    """A goal and an invariant that together say what the constraint says, with the help of flags in `extra`."""

    def flag_for(condition: Condition) -> Atom:
        """A new flag, which a bookkeeping action can set while the condition holds."""
        flag = extra.fact()
        extra.action(condition, flag)
        return flag

    first, last = constraint.conditions[0], constraint.conditions[-1]
    match constraint.operator:
        case "at end":
            return first, TRUE
        case "always":
            return TRUE, first
        case "hold-during" | "hold-after":
            return TRUE, Imply(extra.window(*constraint.times), first)
        case "sometime":
            return flag_for(first), TRUE
        case "within":
            in_time = extra.window(end=constraint.times[0] + 2 * EPSILON)
            return flag_for(And((first, in_time))), TRUE
        case "if-ever-within":
            return TRUE, TRUE
        case "sometime-before":
            return TRUE, Imply(first, flag_for(And((last, Not(first)))))
        case "at-most-once":
            # The planner has to note when the condition begins and ends, and it can note a beginning only once.
            used, during = extra.fact(), extra.fact()
            extra.action(And((first, Not(used))), used, during)
            extra.action(Not(first), Not(during))
            return TRUE, And((Imply(first, during), Imply(during, first)))
        case _:  # `sometime-after` and `always-within`
            # The planner has to note that an answer is due, and only the second condition clears that.
            pending = flag_for(first)
            extra.action(last, Not(pending))
            return Not(pending), Imply(And((first, Not(last))), pending)


def _with_invariants(task: Task, action: Action, invariants: list[tuple[Condition, Constraint]]) -> Action:
    """The action with each invariant as a condition, at each moment where the action could break its constraint.

    Every state is the last state or comes before a write. So it is enough to test there and in the goal.
    """
    for invariant, constraint in invariants:
        variables = reads(*constraint.conditions)
        # A timed literal may break the invariant at any time, so every step has to test it then.
        moments = set() if task.timelines.keys().isdisjoint(variables) else {Moment.START}
        for effect in action.effects:
            if any(could_be(target(effect.change), variable) for variable in variables):
                moments.add(effect.moment)
        action = requiring(action, (t for m in Moment if m in moments for t in at(m, invariant)))
    return action
