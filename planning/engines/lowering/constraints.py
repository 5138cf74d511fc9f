"""PDDL3 constraints as goals, conditions and bookkeeping actions. `Lowered.lift` removes those actions again."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction

from planning.engines.lowering.rewriting import condition_with
from planning.model.domain import Action, Change, Constraint, Effect, Moment, target
from planning.model.editing import (
    at,
    declaring,
    fresh_names,
    requiring,
    with_actions,
    with_constants,
    with_domain,
)
from planning.model.expression import TRUE, And, Atom, Condition, Imply, Not, conjunction, matches, reads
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
    lowered = declaring(with_domain(with_constants(task, task.objects), constraints=()), *monitors.flags)
    return with_actions(lowered, actions + monitors.actions).with_problem(
        facts=task.problem.facts.union(monitors.initial),
        timed=tuple(sorted((*task.problem.timed, *monitors.timed))),
        goal=conjunction([task.problem.goal, *monitors.goals, *(c for c, _ in monitors.invariants)]),
        constraints=(),
    )


def _with_invariants(task: Task, action: Action, invariants: list[tuple[Condition, Condition]]) -> Action:
    """The action with each invariant as a condition, at each moment where the action could break it.

    Every state is the last state or comes before a write. So it is enough to test there and in the goal.
    """
    for invariant, subject in invariants:
        variables = reads(subject)
        moments = {
            effect.moment
            for effect in action.effects
            for written in [target(effect.change)]
            if any(v.name == written.name and matches(written.args, v.args) is not None for v in variables)
        }
        if not task.timelines.keys().isdisjoint(variables):
            moments.add(Moment.START)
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
                used, during = self._flag(), self._flag()
                self._action(And((first, Not(used))), used, during)
                self._action(Not(first), Not(during))
                invariant = And((Imply(first, during), Imply(during, first)))
            case "sometime-after" | "always-within":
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
        effects = tuple(Effect(Moment.START, change) for change in changes)
        self.actions.append(Action(next(self.names), (), None, at(Moment.START, condition), effects))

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
