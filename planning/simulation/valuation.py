"""How well a plan does on each value."""

from collections.abc import Sequence
from fractions import Fraction
from math import inf
from typing import Literal, TypeAlias

from planning.model.domain import violations
from planning.model.expression import Condition, TimeTerm, walk
from planning.model.ground import instantiate
from planning.model.norm import TIME, Value
from planning.model.numbers import EPSILON
from planning.model.task import Task, is_untimed
from planning.simulation.run import Run
from planning.simulation.state import State, Undefined

Status: TypeAlias = Literal["+", "=", "-"]
Score: TypeAlias = tuple[Fraction | float, ...]
"""The key by which plans are ranked. Lower is better."""

STATUS_COSTS: dict[Status, Fraction] = {"+": Fraction(0), "=": Fraction(1), "-": Fraction(2)}
STATUS_WORDS = {"+": "promoted", "=": "neutral", "-": "demoted"}


def has_thresholds(value: Value) -> bool:
    """Whether the value says what promotes or demotes it. A plan's status then does not depend on other plans."""
    is_gauged = value.gauge is not None and value.gauge.status is not None
    return is_gauged or value.promoted_if is not None or value.demoted_if is not None


def measures_time(value: Value) -> bool:
    """Whether the value's measure has `(total-time)` in it."""
    return value.measure is not None and TimeTerm.TOTAL_TIME in walk(value.measure.quantity)


def depends_on_time(value: Value) -> bool:
    """Whether `(total-time)` is in the value's measure, or in what promotes or demotes it."""
    conditions = (condition for condition in (value.promoted_if, value.demoted_if) if condition is not None)
    return measures_time(value) or any(TimeTerm.TOTAL_TIME in walk(condition) for condition in conditions)


def counts_steps(task: Task, value: Value) -> bool:
    """Whether `(total-time)` in this value is the number of steps, as in VAL. The built-in time is always the end."""
    return is_untimed(task) and value != TIME


def is_makespan(task: Task, value: Value) -> bool:
    """Whether the value's measure is the time at which the plan ends, and nothing else."""
    return value.measure == TIME.measure and not counts_steps(task, value) and not value.adds_lateness


def _total_time(run: Run, value: Value) -> Fraction:
    return Fraction(len(run.plan.steps)) if counts_steps(run.task, value) else run.makespan


def outcome(run: Run) -> State:
    """The final state as a metric or a value sees it, with the counts of `is-violated` among its values."""
    counts = {violations(name): Fraction(count) for name, count in run.violated.items()}
    return State(run.final.facts, run.final.values | counts) if counts else run.final


def measure(run: Run, value: Value) -> Fraction | None:
    """The value's quantity in the final state. None if the value has no quantity, or the quantity is undefined."""
    if value.measure is None:
        return None
    try:
        amount = outcome(run).value(value.measure.quantity, _total_time(run, value))
    except Undefined:
        return None
    return amount + run.charges if value.adds_lateness else amount


def cost(run: Run, value: Value) -> Fraction | float:
    """The measure, signed so that lower is better. An undefined measure is the worst."""
    if value.measure is None:
        return value.gauge.cost(run) if value.gauge else 0
    amount = measure(run, value)
    return inf if amount is None else amount if value.measure.direction == "minimize" else -amount


def gap_allowance(steps: int) -> Fraction:
    """The most that the small gaps between this many steps add to a plan's time."""
    return 2 * EPSILON * steps


def status(run: Run, value: Value, rivals: Sequence[Run] = ()) -> Status:
    """`-` if the plan demotes the value, else `+` if it promotes the value, else `=`.

    A value with only a measure is promoted if no rival does better, apart from the small gaps between steps.
    """
    if value.gauge and value.gauge.status:
        return value.gauge.status(run)
    if _met(run, value, value.demoted_if):
        return "-"
    if (value.measure or value.gauge) and not has_thresholds(value):
        own = cost(run, value) - gap_allowance(len(run.plan.steps))
        return "+" if own < inf and all(own <= cost(rival, value) for rival in rivals) else "="
    return "+" if _met(run, value, value.promoted_if) else "="


def threshold_status(run: Run, value: Value) -> Status | None:
    """The status of a value with thresholds. Any other value has no status until there are plans to compare."""
    return status(run, value) if has_thresholds(value) else None


def score(run: Run, values: Sequence[Value]) -> Score:
    """The statuses of the values in order of preference, followed by their measures in the same order.

    A value with only a measure has no status of its own, so its measure is used in place of a status. The score
    of a plan therefore does not depend on other plans.
    """
    statuses = (STATUS_COSTS[status(run, v)] if has_thresholds(v) else cost(run, v) for v in values)
    return (*statuses, *(cost(run, value) for value in values))


def _met(run: Run, value: Value, condition: Condition | None) -> bool:
    return condition is not None and bool(
        outcome(run).holds(instantiate(run.task, condition, {}), _total_time(run, value))
    )
