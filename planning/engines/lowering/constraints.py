"""PDDL3 constraints as goals, conditions and bookkeeping actions. `Lowered.lift` removes those actions again."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction

from planning.engines.lowering.rewriting import condition_with
from planning.model.domain import Action, Change, Constraint, Moment, target
from planning.model.editing import (
    at,
    declaring,
    fresh_names,
    instant_action,
    requiring,
    starting_with,
    with_actions,
    with_constants,
    with_domain,
)
from planning.model.expression import TRUE, And, Atom, Condition, Imply, Not, conjunction, could_be, reads
from planning.model.numbers import EPSILON
from planning.model.problem import TimedLiteral
from planning.model.task import Task
from planning.simulation.trajectory import ground_constraints


def without_constraints(task: Task) -> Task:
    """The task with its constraints compiled into its actions and goal.

    The time bound of `always-within` and the last state of a window are left to rescheduling and the simulator.
    """
    if not ground_constraints(task):
        return task
    monitors = _Monitors(fresh_names(task, "noted"))
    for constraint, _ in ground_constraints(task):
        monitors.add(constraint)
    actions = [_with_invariants(task, action, monitors.invariants) for action in task.domain.actions.values()]
    # The ground constraints put objects into the actions, and a domain may name only constants.
    lowered = declaring(with_domain(with_constants(task, task.objects), constraints=()), *monitors.flags)
    lowered = starting_with(
        with_actions(lowered, actions + monitors.actions), monitors.initial, monitors.timed
    )
    goal = conjunction([task.problem.goal, *monitors.goals, *(c for c, _ in monitors.invariants)])
    return lowered.with_problem(goal=goal, constraints=())


def _with_invariants(task: Task, action: Action, invariants: list[tuple[Condition, Condition]]) -> Action:
    """The action with each invariant as a condition, at each moment where the action could break it.

    Every state is the last state or comes before a write. So it is enough to test there and in the goal.
    """
    for invariant, subject in invariants:
        variables = reads(subject)
        # A timed literal may break the invariant at any time, so every step has to test it then.
        moments = set() if task.timelines.keys().isdisjoint(variables) else {Moment.START}
        for effect in action.effects:
            if any(could_be(target(effect.change), variable) for variable in variables):
                moments.add(effect.moment)
        action = requiring(action, (t for m in Moment if m in moments for t in at(m, invariant)))
    return action


@dataclass
class _Monitors:
    """The flags, timed literals, goals and actions that track the constraints during a plan."""

    names: Iterator[str]
    flags: list[Atom] = field(default_factory=list)
    initial: list[Atom] = field(default_factory=list)
    timed: list[TimedLiteral] = field(default_factory=list)
    goals: list[Condition] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    invariants: list[tuple[Condition, Condition]] = field(default_factory=list)
    """Each condition to keep, with the user's conditions whose changes could break it."""

    def add(self, constraint: Constraint) -> None:
        first, last = constraint.conditions[0], constraint.conditions[-1]
        invariant: Condition = TRUE
        match constraint.operator:
            case "at end":
                self.goals.append(first)
            case "always":
                invariant = first
            case "hold-during" | "hold-after":
                invariant = Imply(self._window(*constraint.times), first)
            case "sometime":
                self.goals.append(self._flag_for(first))
            case "within":
                in_time = self._window(Fraction(0), constraint.times[0] + 2 * EPSILON)
                self.goals.append(self._flag_for(And((first, in_time))))
            case "sometime-before":
                invariant = Imply(first, self._flag_for(And((last, Not(first)))))
            case "at-most-once":
                # The planner has to note when the condition begins and ends, and it can note a beginning only once.
                used, during = self._flag(), self._flag()
                self._action(And((first, Not(used))), used, during)
                self._action(Not(first), Not(during))
                invariant = And((Imply(first, during), Imply(during, first)))
            case "sometime-after" | "always-within":
                # The planner has to note that an answer is due, and only the second condition clears that.
                pending = self._flag_for(first)
                self._action(last, Not(pending))
                self.goals.append(Not(pending))
                invariant = Imply(And((first, Not(last))), pending)
        if invariant != TRUE:
            self.invariants.append((condition_with(invariant), And(constraint.conditions)))

    def _flag(self) -> Atom:
        self.flags.append(Atom(next(self.names)))
        return self.flags[-1]

    def _action(self, condition: Condition, *changes: Change) -> None:
        self.actions.append(instant_action(next(self.names), [condition], changes))

    def _flag_for(self, condition: Condition) -> Atom:
        """A new flag, which a bookkeeping action can set while the condition holds."""
        flag = self._flag()
        self._action(condition, flag)
        return flag

    def _window(self, start: Fraction, end: Fraction | None = None) -> Atom:
        """A new flag that holds from `start` until `end`."""
        flag = self._flag()
        if start:
            self.timed.append(TimedLiteral(start, flag))
        else:
            self.initial.append(flag)
        if end is not None:
            self.timed.append(TimedLiteral(end, flag, False))
        return flag
