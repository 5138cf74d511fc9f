"""Converting tasks and plans to and from Unified Planning, which is imported only when a function here is called."""

from __future__ import annotations

import logging
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from planning.engines.lowering.clocks import without_duration_variable
from planning.engines.lowering.derived import without_derived
from planning.engines.lowering.norms import without_always, without_bans, without_deadlines
from planning.engines.lowering.rewriting import UnsupportedTask
from planning.engines.lowering.types import with_type_tree
from planning.errors import UsageError
from planning.model.domain import Action, Constraint, mentions_duration
from planning.model.editing import with_domain
from planning.model.expression import Compare, Number, TimeTerm, reads, walk
from planning.model.plan import Plan
from planning.model.preferences import without_preferences
from planning.model.problem import MAKESPAN
from planning.model.task import Task, is_constant, is_untimed
from planning.pddl.reader import parse_task
from planning.simulation.trajectory import ground_constraints

if TYPE_CHECKING:
    from unified_planning.model import Problem
    from unified_planning.plans import SequentialPlan, TimeTriggeredPlan

logger = logging.getLogger(__name__)

_CONSTRAINTS = {
    "always": "Always",
    "sometime": "Sometime",
    "at-most-once": "AtMostOnce",
    "sometime-before": "SometimeBefore",
    "sometime-after": "SometimeAfter",
}


def from_up(problem: Problem) -> Task:
    """The task in a `unified_planning.model.Problem`, with its names as PDDL spells them.

    The problem is written as PDDL text and read back, so it is checked just as files are. The bounds of a numeric
    type become `always` constraints. What PDDL 2.1 cannot express, such as a timed goal, is refused.

    >>> from planning import parse_task
    >>> task = parse_task(
    ...     "(define (domain lamp) (:predicates (lit)) (:action light :effect (lit)))",
    ...     "(define (problem dark) (:goal (lit)))",
    ... )
    >>> from_up(to_up(task)).domain.actions == task.domain.actions
    True
    """
    writer, domain, instance = _write_pddl(problem)
    task = parse_task(domain, instance, "PDDLWriter.get_domain()", "PDDLWriter.get_problem()")
    kinds = {writer.get_pddl_name(fluent): fluent.type for fluent in problem.fluents}
    bounds = (
        Constraint("always", (), (Compare(symbol, fluent, Number(Fraction(limit))),))
        for fluent in task.problem.values
        if fluent.name in kinds and not task.domain.is_static(fluent)
        for symbol, limit in ((">=", kinds[fluent.name].lower_bound), ("<=", kinds[fluent.name].upper_bound))
        if limit is not None
    )
    return task.with_problem(constraints=(*task.problem.constraints, *bounds))


def to_up(task: Task) -> Problem:
    """The task as a `unified_planning.model.Problem` with the same plans. Its norms are compiled in.

    Unified Planning has a single namespace, so a name that is taken gets its kind added, as in `lift_type`.
    Derived predicates are replaced by their rules. Preferences, and a metric that mixes `(total-time)` with other
    terms, are left out with a warning. Anything else that Unified Planning cannot express is refused.

    >>> from planning import parse_task
    >>> task = parse_task(
    ...     "(define (domain lamp) (:predicates (lit)) (:action light :effect (lit)))",
    ...     "(define (problem dark) (:goal (lit)))",
    ... )
    >>> problem = to_up(task)
    >>> [action.name for action in problem.actions], problem.goals
    (['light'], [lit])
    """
    import unified_planning.model as up

    from planning.engines.up_builder import ProblemBuilder

    if task.preferences:
        logger.warning("The preferences are left out, with any metric that counts them.")
    task, problem = without_preferences(task), up.Problem(task.problem.name)
    try:
        lowered = without_derived(without_always(without_deadlines(without_bans(task))))
        constraints = [constraint for constraint, _ in ground_constraints(lowered)]
        lowered = with_domain(lowered, constraints=()).with_problem(constraints=())
        for action in task.domain.actions.values():
            if not _duration_is_known(task, action):
                raise UnsupportedTask(f"Unified Planning has no ?duration, which {action.name} reads")
        lowered = with_type_tree(without_duration_variable(lowered, continuous=False))
        builder = ProblemBuilder(lowered, problem)
        for constraint in constraints:
            _add_constraint(builder, constraint)
    except UnsupportedTask as error:
        raise UsageError(f"The task cannot be converted: {error}.") from None
    if (metric := task.problem.metric) == MAKESPAN:
        shortest = up.MinimizeSequentialPlanLength if is_untimed(task) else up.MinimizeMakespan
        problem.add_quality_metric(shortest())
    elif metric and TimeTerm.TOTAL_TIME in walk(metric.quantity):
        logger.warning("The metric is left out, since Unified Planning has no (total-time) in an expression.")
    elif metric:
        minimize = metric.direction == "minimize"
        kind = up.MinimizeExpressionOnFinalState if minimize else up.MaximizeExpressionOnFinalState
        problem.add_quality_metric(kind(builder.expression(metric.quantity)))
    return problem


def plan_to_up(plan: Plan, problem: Problem) -> SequentialPlan | TimeTriggeredPlan:
    """The plan as a Unified Planning plan, for a problem that came from `to_up` or went to `from_up`.

    The result is a `TimeTriggeredPlan`, or a `SequentialPlan` if the problem has no time in it.

    >>> from planning import parse_plan, parse_task
    >>> task = parse_task(
    ...     "(define (domain lamp) (:predicates (lit)) (:action light :effect (lit)))",
    ...     "(define (problem dark) (:goal (lit)))",
    ... )
    >>> plan_to_up(parse_plan("(light)"), to_up(task)).actions
    [light]
    """
    from unified_planning.plans import ActionInstance, SequentialPlan, TimeTriggeredPlan

    actions = {action.name.removesuffix("_action"): action for action in problem.actions}
    actions |= {action.name: action for action in problem.actions}
    objects = {obj.name: obj for obj in problem.all_objects}
    # A plan for a task from `from_up` has the names that the PDDL writer chose. To ask the writer is slow.
    if any(call.name not in actions or not objects.keys() >= set(call.args) for call in plan.actions):
        writer, _, _ = _write_pddl(problem)
        actions |= {writer.get_pddl_name(action): action for action in problem.actions}
        objects |= {writer.get_pddl_name(obj): obj for obj in problem.all_objects}
    try:
        instances = [
            ActionInstance(actions[step.action.name], [objects[arg] for arg in step.action.args])
            for step in plan.steps
        ]
    except KeyError as error:
        raise UsageError(f"The plan names {error.args[0]}, which the problem does not have.") from None
    if not problem.kind.has_continuous_time():
        return SequentialPlan(instances, problem.environment)
    timed = [(step.start, one, step.duration) for step, one in zip(plan.steps, instances, strict=True)]
    return TimeTriggeredPlan(timed, problem.environment)


def _write_pddl(problem: Any) -> tuple[Any, str, str]:
    """Write the problem as PDDL. Return the writer, which knows the names that it chose, and the two texts."""
    from unified_planning.exceptions import UPException
    from unified_planning.io import PDDLWriter
    from unified_planning.model import Problem

    if type(problem) is not Problem:
        raise UsageError(f"Expected a plain unified_planning Problem, found {type(problem).__name__}.")
    if problem.kind.has_simulated_effects():
        raise UsageError("The problem cannot be converted: PDDL has no simulated effects.")
    writer = PDDLWriter(problem, rewrite_bool_assignments=True)
    try:
        return writer, writer.get_domain(), writer.get_problem()
    except (UPException, NotImplementedError) as error:
        cause = str(error).partition("\n")[0].rstrip(".!") or "PDDL has no such metric or action"
        raise UsageError(f"The problem cannot be converted: {cause}.") from None


def _duration_is_known(task: Task, action: Action) -> bool:
    """Whether the quantity that fixes the duration means the same wherever the action reads `?duration`."""
    if not mentions_duration(action):
        return True
    variables = reads(*(bound.limit for bound in action.duration or ()))
    return action.has_exact_duration and all(is_constant(task, variable) for variable in variables)


def _add_constraint(builder: Any, constraint: Constraint) -> None:
    conditions = [builder.expression(condition) for condition in constraint.conditions]
    if constraint.operator == "at end":
        builder.problem.add_goal(*conditions)
    elif constraint.operator in _CONSTRAINTS:
        operator = getattr(builder.manager, _CONSTRAINTS[constraint.operator])
        node = operator(*conditions)
        if not node.simplify().is_true():  # Unified Planning's PDDL writer refuses a constant true.
            builder.problem.add_trajectory_constraint(node)
    else:
        raise UnsupportedTask(f"Unified Planning has no constraint like {constraint}")
