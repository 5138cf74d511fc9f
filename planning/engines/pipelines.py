"""Chains of lowering passes. Each turns a task into the form that some engine takes, and can lift a plan back.

The order of the passes matters, because a pass may remove one feature by using another. A deadline becomes a timed
literal, an `always` norm becomes a constraint, and a continuous effect becomes an effect that reads `?duration`. So
the richest features go first, and grounding comes late.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import TypeAlias

from planning.engines.lowering import clocks, conditionals, integers, norms, relevance, sequence, workarounds
from planning.engines.lowering.constraints import without_constraints
from planning.engines.lowering.derived import without_derived
from planning.engines.lowering.grounding import grounded
from planning.engines.lowering.rewriting import UnsupportedTask, quantity_with
from planning.engines.lowering.timed_numbers import without_continuous_effects, without_timed_values
from planning.engines.lowering.types import with_type_tree
from planning.engines.lowering.undefined import with_defined_fluents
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
            own = call if self.calls is None else self.calls.get(conditionals.base_name(call.name))
            # A call of no action at all is kept, so that the simulator reports it.
            if own and (own.name in self.source.domain.actions or call.name not in self.task.domain.actions):
                steps.append(Step(start / self.scale, own, duration and duration / self.scale))
        if plan.sequential or not any(action.durative for action in self.task.domain.actions.values()):
            # The engine gave only an order, so the simulator works out the times.
            ordered = tuple(Step(Fraction(n), step.action) for n, step in enumerate(steps))
            return check(clocks.without_duration_variable(self.source), Plan(ordered, sequential=True)).plan
        return Plan(tuple(steps))


Pipeline: TypeAlias = Callable[[Task], Lowered]


def as_written(task: Task) -> Lowered:
    """For the user's own planner: the user's PDDL, with only the norms compiled in."""
    # The user's own constraints are set aside, so that only those that come from norms are compiled away.
    lowered = norms.without_deadlines(norms.without_bans(task))
    lowered = with_domain(lowered, constraints=()).with_problem(constraints=())
    lowered = clocks.without_total_time(without_constraints(norms.without_always(lowered)))
    lowered = with_domain(lowered, constraints=task.domain.constraints)
    lowered = lowered.with_problem(constraints=task.problem.constraints)
    return Lowered(_with_counted_preferences(lowered), task)


def full_pddl(task: Task) -> Lowered:
    """For an engine that reads nearly all of PDDL: the user's model, with its norms as conditions and constraints."""
    # `without_bans` has to list the reachable calls, so it gets only the bans that the first pass leaves.
    lowered = norms.without_bans(norms.with_forbidding_facts(task))
    lowered = norms.without_always(norms.without_deadlines(lowered))
    return Lowered(_with_counted_preferences(clocks.without_total_time(lowered)), task)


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
        quantity = quantity_with(metric.quantity, lambda leaf: _ZERO if leaf in lacking else leaf)
        metric = replace(metric, quantity=quantity)
    return with_domain(task, preferences=domain).with_problem(preferences=problem, metric=metric)


def _basic(task: Task) -> Task:
    """The task with no preferences, derived predicates, continuous effects or timed values."""
    return without_timed_values(without_continuous_effects(without_derived(without_preferences(task))))


def unhurried(task: Task) -> Lowered:
    """Like `full_pddl`, with no window or deadline. A plan for it is often valid at other times or in another order."""
    if (relaxed := clocks.without_time_limits(task)) == task:
        raise UnsupportedTask("there is no window or deadline")
    return Lowered(full_pddl(relaxed).task, task)


def self_overlapping(task: Task) -> Lowered:
    """Like `full_pddl`, with copies of the actions that could overlap themselves."""
    lowered, copies = workarounds.with_copies(full_pddl(task).task)
    return Lowered(lowered, task, copies=copies)


def schematic(task: Task) -> Lowered:
    """Action schemas, with a tree of types and no norms, constraints or undefined fluents."""
    lowered = norms.without_deadlines(_basic(norms.without_bans(task)))
    lowered = without_constraints(norms.without_always(lowered))
    return Lowered(with_type_tree(with_defined_fluents(clocks.without_total_time(lowered))), task)


def whole_schematic(task: Task) -> Lowered:
    """Like `schematic`, but with whole durations. The task's other numbers must be whole already."""
    timed, scale = integers.with_whole_times(clocks.without_duration_variable(schematic(task).task))
    lowered = relevance.without_counters(timed)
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
    """The relevant ground actions, with no conditional effects. Bans need no pass: no banned call is reachable."""
    lowered = without_constraints(norms.without_always(_basic(task)))
    lowered = clocks.without_total_time(clocks.without_duration_variable(lowered))
    # Grounding itself drops each call that reads an undefined constant, so only the changing fluents need a guard.
    ground, calls = grounded(with_defined_fluents(lowered, static=False))
    ground = relevance.with_early_bounds(relevance.relevant(ground))
    return Lowered(conditionals.without_conditional_effects(ground), task, calls)


def temporal(task: Task) -> Lowered:
    """Ground durative actions with plain conditions and effects."""
    ground = _ground(norms.without_deadlines(task))
    plain = conditionals.without_disjunctions(ground.task)
    return Lowered(workarounds.with_invariants_at_start(plain), task, ground.calls)


def sequential(task: Task) -> Lowered:
    """Ground actions that take no time, which any classical or numeric engine can plan with."""
    ground = _ground(task)
    instantaneous = sequence.compressed(sequence.without_timed_literals(ground.task))
    return replace(ground, task=conditionals.without_disjunctions(relevance.relevant(instantaneous)))


def whole_temporal(task: Task) -> Lowered:
    """Ground durative actions in which all times and values are whole numbers."""
    ground = _ground(norms.without_deadlines(task))
    timed, scale = integers.with_whole_times(ground.task)
    return Lowered(integers.with_whole_values(relevance.without_counters(timed)), task, ground.calls, scale)
