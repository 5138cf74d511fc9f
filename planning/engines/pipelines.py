"""Chains of lowering passes. Each turns a task into the form that some engine takes, and can lift a plan back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import TypeAlias

from planning.engines.lowering.clocks import (
    without_duration_variable,
    without_time_limits,
    without_total_time,
)
from planning.engines.lowering.conditionals import (
    base_name,
    without_conditional_effects,
    without_disjunctions,
)
from planning.engines.lowering.constraints import without_constraints
from planning.engines.lowering.derived import without_derived
from planning.engines.lowering.grounding import grounded
from planning.engines.lowering.integers import with_whole_times, with_whole_values
from planning.engines.lowering.norms import (
    with_forbidding_facts,
    without_always,
    without_bans,
    without_deadlines,
)
from planning.engines.lowering.relevance import relevant, with_early_bounds, without_counters
from planning.engines.lowering.rewriting import UnsupportedTask, quantity_with
from planning.engines.lowering.sequence import compressed, without_timed_literals
from planning.engines.lowering.timed_numbers import without_continuous_effects, without_timed_values
from planning.engines.lowering.types import with_type_tree
from planning.engines.lowering.undefined import with_defined_fluents
from planning.engines.lowering.workarounds import with_copies, with_invariants_at_start
from planning.model.domain import counted_in, violations
from planning.model.editing import subexpressions, with_domain
from planning.model.expression import Arithmetic, Exists, Forall, Number
from planning.model.plan import Call, Plan, Step
from planning.model.preferences import without_preferences
from planning.model.task import Task
from planning.simulation.simulator import check

_ZERO = Number(Fraction(0))


@dataclass(frozen=True)
class Lowered:
    """A `task` for an engine, made from the user's `source` task.

    `calls` gives the call that each ground action stands for, and `copies` the action that each copy stands for.
    All times were multiplied by `scale`.
    """

    task: Task
    source: Task
    calls: Mapping[str, Call] | None = None
    scale: Fraction = Fraction(1)
    copies: Mapping[str, str] = field(default_factory=dict)

    def lift(self, plan: Plan) -> Plan:
        """The engine's plan in the user's names and times, without the bookkeeping steps."""
        steps = []
        for start, call, duration in plan.steps:
            call = Call(self.copies.get(call.name, call.name), call.args)
            own = call if self.calls is None else self.calls.get(base_name(call.name))
            if own and (own.name in self.source.domain.actions or call.name not in self.task.domain.actions):
                steps.append(Step(start / self.scale, own, duration and duration / self.scale))
        if plan.sequential or not any(action.durative for action in self.task.domain.actions.values()):
            ordered = tuple(Step(Fraction(n), step.action) for n, step in enumerate(steps))
            return check(without_duration_variable(self.source), Plan(ordered, sequential=True)).plan
        return Plan(tuple(steps))


Pipeline: TypeAlias = Callable[[Task], Lowered]


def as_written(task: Task) -> Lowered:
    """For the user's own planner: the user's PDDL, with only the norms compiled in."""
    lowered = without_deadlines(without_bans(task))
    bare = with_domain(lowered, constraints=()).with_problem(constraints=())
    lowered = without_total_time(without_constraints(without_always(bare)))
    lowered = with_domain(lowered, constraints=task.domain.constraints)
    return Lowered(
        _with_counted_preferences(lowered.with_problem(constraints=task.problem.constraints)), task
    )


def full_pddl(task: Task) -> Lowered:
    """For an engine that reads nearly all of PDDL: the user's model, with its norms as conditions and constraints."""
    lowered = without_always(without_deadlines(without_bans(with_forbidding_facts(task))))
    return Lowered(_with_counted_preferences(without_total_time(lowered)), task)


def _with_counted_preferences(task: Task) -> Task:
    """The task with only the preferences that its metric counts, and with no count of any other."""
    metric, actions = task.problem.metric, task.domain.actions
    if not metric or not (counted := counted_in(metric.quantity)):
        return without_preferences(task)
    domain, problem = (
        tuple(p for p in own if p.name in counted and (not p.action or p.action in actions))
        for own in (task.domain.preferences, task.problem.preferences)
    )
    lacking = set(map(violations, counted)) - {violations(p.name) for p in (*domain, *problem)}
    if lacking:
        metric = replace(
            metric, quantity=quantity_with(metric.quantity, lambda v: _ZERO if v in lacking else v)
        )
    return with_domain(task, preferences=domain).with_problem(preferences=problem, metric=metric)


def _basic(task: Task) -> Task:
    """The task with no preferences, derived predicates, continuous effects or timed values."""
    return without_timed_values(without_continuous_effects(without_derived(without_preferences(task))))


def unhurried(task: Task) -> Lowered:
    """Like `full_pddl`, with no window or deadline. A plan for it is often valid at other times or in another order."""
    if (relaxed := without_time_limits(task)) == task:
        raise UnsupportedTask("there is no window or deadline")
    return Lowered(full_pddl(relaxed).task, task)


def self_overlapping(task: Task) -> Lowered:
    """Like `full_pddl`, with copies of the actions that could overlap themselves."""
    lowered, copies = with_copies(full_pddl(task).task)
    return Lowered(lowered, task, copies=copies)


def schematic(task: Task) -> Lowered:
    """Action schemas, with a tree of types and no norms, constraints or undefined fluents."""
    lowered = without_constraints(without_always(without_deadlines(_basic(without_bans(task)))))
    return Lowered(with_type_tree(with_defined_fluents(without_total_time(lowered))), task)


def whole_schematic(task: Task) -> Lowered:
    """Like `schematic`, but with whole durations. The task's other numbers must be whole already."""
    timed, scale = with_whole_times(without_duration_variable(schematic(task).task))
    lowered = without_counters(timed)
    actions = lowered.domain.actions.values()
    parts = subexpressions(lowered)
    numbers = [*lowered.problem.values.values(), *(part.value for part in parts if isinstance(part, Number))]
    if any(number.denominator > 1 for number in numbers):
        raise UnsupportedTask("a value is not whole")
    products = (part for part in parts if isinstance(part, Arithmetic) and part.operator in "*/")
    if any(products) or any(isinstance(part, Forall | Exists) for part in parts):
        raise UnsupportedTask("there is a quantifier or a product")
    if any(effect.guards or effect.variables for action in actions for effect in action.effects):
        raise UnsupportedTask("an effect is conditional")
    return Lowered(lowered, task, scale=scale)


def _ground(task: Task) -> Lowered:
    lowered = without_total_time(without_duration_variable(without_constraints(without_always(_basic(task)))))
    ground, calls = grounded(with_defined_fluents(lowered, static=False))
    return Lowered(without_conditional_effects(with_early_bounds(relevant(ground))), task, calls)


def temporal(task: Task) -> Lowered:
    """Ground durative actions with plain conditions and effects."""
    ground = _ground(without_deadlines(task))
    return replace(ground, task=with_invariants_at_start(without_disjunctions(ground.task)), source=task)


def sequential(task: Task) -> Lowered:
    """Ground actions that take no time, which any classical or numeric engine can plan with."""
    ground = _ground(task)
    instantaneous = compressed(without_timed_literals(ground.task))
    return replace(ground, task=without_disjunctions(relevant(instantaneous)))


def whole_temporal(task: Task) -> Lowered:
    """Ground durative actions in which all times and values are whole numbers."""
    ground = _ground(without_deadlines(task))
    timed, scale = with_whole_times(ground.task)
    return Lowered(with_whole_values(without_counters(timed)), task, ground.calls, scale)
