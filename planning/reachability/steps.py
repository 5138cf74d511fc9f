"""Proofs that a plan's steps cannot work, at any times and in any order."""

from collections.abc import Iterator

from planning.model.domain import Update
from planning.model.expression import Atom, Clock, Condition, Fluent, Variable, conjuncts, reads, walk
from planning.model.ground import GroundAction, ground_goals
from planning.model.norm import rule_name
from planning.model.numbers import decimal
from planning.model.plan import Call
from planning.reachability.earliest import Earliest, time_limits
from planning.reachability.exploration import Reachable, reachable_by
from planning.simulation.run import UNUSABLE_STEP, Run, faults_of
from planning.simulation.state import State
from planning.simulation.trajectory import ground_constraints
from planning.words import capital, listed


def unworkable(run: Run) -> tuple[str, ...]:
    """Sentences that prove that no schedule of the run's steps is valid.

    The result is empty if no proof is found. That does not mean that a valid schedule exists.

    >>> from planning import check, parse_plan, parse_task
    >>> task = parse_task(
    ...     '''(define (domain kiln) (:predicates (dry) (fired))
    ...          (:action air :effect (dry)) (:action fire :precondition (dry) :effect (fired)))''',
    ...     "(define (problem pot) (:goal (fired)))",
    ... )
    >>> unworkable(check(task, parse_plan("(fire)")))
    ('Step 1 (fire) needs (dry), which these steps cannot bring about.',)
    >>> unworkable(check(task, parse_plan("(fire)\\n(air)")))
    ()
    """
    if unusable := faults_of(run, *UNUSABLE_STEP):
        return tuple(fault.message for fault in unusable)
    if run.task.problem.known.took:  # The proofs read only the model.
        return ()
    actions = [action for action in run.actions if action]
    found = reachable_by(run.task, run.plan.actions)
    proof = tuple(_out_of_reach(run, actions, found))
    return proof or tuple(_totals(run, actions)) or tuple(_late(run, found))


def _out_of_reach(run: Run, actions: list[GroundAction], found: Reachable) -> Iterator[str]:
    """The first step that can never run, or else the goals that can never hold."""
    for number, action in enumerate(actions, 1):
        if action.call not in found.calls:
            lacking = [c for c in action.conditions if not found.possible(c)]
            undefined = sorted(v for v in action.reads | action.writes if _is_undefined(v, found))
            needs = listed(dict.fromkeys(lacking)) or f"a value for {listed(undefined)}"
            yield f"{_name(run, number)} needs {needs}, which these steps cannot bring about."
            return
    if goals := [goal for goal in ground_goals(run.task) if not found.possible(goal)]:
        yield f"The goal needs {listed(goals)}, which these steps cannot bring about."


def _totals(run: Run, actions: list[GroundAction]) -> Iterator[str]:
    """Goals and constraints that fail in every order of the steps.

    If steps only increase and decrease a fluent by fixed amounts, its final value is the same in every order.
    """
    task, initial = run.task, State.initial(run.task)
    written = frozenset(task.timelines).union(*(action.writes for action in actions))
    # `sums` are those fluents. The run's final state gives their values, although the run is not valid.
    sums: set[Variable] = {variable for variable in written if isinstance(variable, Fluent)}
    sums -= {*task.timelines, *(fluent for action in actions for fluent in action.throughout.writes)}
    for snap in (snap for action in actions for snap in action.snaps):
        sums -= {effect.change.fluent for effect in snap.guarded if isinstance(effect.change, Update)}
        for update in snap.updates:
            fixed = written.isdisjoint(reads(update.amount)) and Clock.DURATION not in walk(update.amount)
            if not (update.additive and fixed):
                sums.discard(update.fluent)
    for goal in ground_goals(run.task):
        if reads(goal) & written <= sums and not run.final.holds(goal):
            yield f"The goal needs {goal}, and in every order {_amounts(run, goal)}."
    for constraint, norm in ground_constraints(task):
        rule = rule_name(norm or constraint)
        for part in conjuncts(constraint.conditions[0]) if constraint.operator == "always" else ():
            if not initial.holds(part):
                yield f"The initial state already breaks {rule}."
            elif reads(part) & written <= sums and not run.final.holds(part):
                yield f"In every order {_amounts(run, part)}, which breaks {rule}."


def _late(run: Run, found: Reachable) -> Iterator[str]:
    """The first step that misses its windows or a deadline, even if it waits only for what it needs."""
    missed: set[Atom] = set()
    finished: set[Call] = set()
    Earliest(run.task, found).times(missed=missed, finished=finished)
    causes = time_limits(run.task, missed)
    for number, step in enumerate(run.plan.steps, 1) if causes else ():
        if step.action not in finished:
            yield f"{_name(run, number)} cannot be done in time, given {listed(causes)}."
            return


def _name(run: Run, number: int) -> str:
    return capital(run.task.step_name(run.plan, number))


def _is_undefined(variable: Variable, found: Reachable) -> bool:
    return isinstance(variable, Fluent) and not found.defined(variable)


def _amounts(run: Run, condition: Condition) -> str:
    values = ((v, run.final.values.get(v)) for v in sorted(reads(condition)) if isinstance(v, Fluent))
    ends = (f"{v} ends {'with no value' if value is None else f'at {decimal(value)}'}" for v, value in values)
    return listed(ends) or "that fails"
