"""Lower bounds on a measure, over all the plans of a task whose durations are exactly as the model says."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from planning.engines.lowering.rewriting import Leaf, linear, quantity_with
from planning.model.expression import Atom, Expression, Fluent, Number, TimeTerm, reads
from planning.model.ground import GroundAction, ground
from planning.model.norm import Value
from planning.model.numbers import EPSILON
from planning.model.plan import Call
from planning.model.task import Task
from planning.reachability import reachable
from planning.reachability.earliest import Earliest
from planning.reachability.landmarks import least_cost
from planning.simulation.run import Run
from planning.simulation.state import State, Undefined
from planning.simulation.valuation import counts_steps, has_thresholds, measure
from planning.timing import reschedule

_TIME = Fluent("total-time")
_PLACES = 6
_NO_GAP = Fraction(1, 10**9)
_FEW_LOCKS = 6
"""If a predicate has at most this many locks, the load of each is bounded too, besides that of all together."""


class Bound(NamedTuple):
    """No plan has a measure below `least`. The measure grows by `time_weight` with each unit of the makespan."""

    least: Fraction
    time_weight: Fraction

    def is_met_by(self, run: Run, value: Value) -> bool:
        """Whether the plan's measure is at the bound, or above it only by its gaps of epsilon."""
        if (amount := measure(run, value)) is None:
            return False
        excess = amount - self.least - Fraction(1 + self.time_weight, 10 ** (_PLACES - 1))
        if excess <= 0 or excess > self.time_weight * 2 * EPSILON * len(run.plan.steps):
            return excess <= 0
        gapless = reschedule(run.task, run.plan, epsilon=_NO_GAP, tolerance=_NO_GAP)
        return gapless is not None and excess <= self.time_weight * (run.makespan - gapless.makespan)


@dataclass(frozen=True)
class Bounding:
    """The job of finding higher and higher bounds on a value's measure, with a `limit` in CPU seconds."""

    value: Value
    limit: float

    def __str__(self) -> str:
        return "the lower bound"

    def run(self, task: Task) -> Iterator[Bound]:
        """The bounds. There are none unless the measure is a sum to minimize, which no step can make smaller."""
        if (weights := _weights(task, self.value)) is None or not task.timelines.keys().isdisjoint(weights):
            return
        constant, time_weight = weights.pop(None, Fraction(0)), weights.pop(_TIME, Fraction(0))
        actions = [ground(task, call) for call in sorted(reachable(task).calls)]
        if time_weight < 0:
            return
        step_cost = Fraction(0)
        if counts_steps(task, self.value):
            step_cost, time_weight = time_weight, Fraction(0)
        if time_weight and not any(action.end for action in actions):
            return
        try:
            initial = State.initial(task)
            least = constant + sum(w * initial.value(fluent) for fluent, w in weights.items() if fluent)
            costs = {action.call: _cost(task, action, weights) + float(step_cost) for action in actions}
        except Undefined:
            return
        least += _rounded(least_cost(task, costs)) if weights or step_cost else 0
        longest = Fraction(-1)
        for makespan in map(_rounded, _makespans(task, actions)) if time_weight else [Fraction(0)]:
            if makespan > longest:
                longest = makespan
                yield Bound(least + time_weight * makespan, time_weight)


def _rounded(number: float) -> Fraction:
    return round(Fraction(number), _PLACES)


def _weights(task: Task, value: Value) -> dict[Fluent | None, Fraction] | None:
    """The weight of each fluent that steps change in the value's measure, or None if the measure is of another kind."""
    if has_thresholds(value) or not value.measure or value.measure.direction != "minimize":
        return None

    def put(leaf: Leaf) -> Expression:
        if isinstance(leaf, Fluent) and leaf not in reachable(task).changed:
            return Number(reachable(task).initial.value(leaf))
        return _TIME if leaf is TimeTerm.TOTAL_TIME else leaf

    try:
        return linear(quantity_with(value.measure.quantity, put))
    except Undefined:
        return None


def _cost(task: Task, action: GroundAction, weights: dict[Fluent | None, Fraction]) -> float:
    """The least that a step adds to the weighted sum. Raises `Undefined` if it is not known to add at least 0."""
    found, total = reachable(task), Fraction(0)
    fixed = (
        b.limit for b in action.start.bounds if b.operator == "=" and found.changed.isdisjoint(reads(b.limit))
    )
    duration = next(map(found.initial.value, fixed), None)
    for snap in action.snaps:
        times = duration or 0 if snap is action.throughout else 1  # A continuous effect's amount is its rate.
        for update in (update for update in snap.possible_updates if update.fluent in weights):
            if not update.additive or not found.changed.isdisjoint(reads(update.amount)):
                raise Undefined
            sign = 1 if update.operator == "increase" else -1
            amount = sign * weights[update.fluent] * found.initial.value(update.amount, duration)
            if amount < 0:
                raise Undefined
            total += amount * times if update in snap.updates else 0
    return float(total)


def _makespans(task: Task, actions: list[GroundAction]) -> Iterator[float]:
    """Bounds on the makespan: the longest chain of steps that a goal needs, and the load of each kind of lock."""
    relaxation = Earliest(task, reachable(task), tolerance=0)
    times = relaxation.times()
    yield max((times.get(goal, 0) for goal in relaxation.goals if goal not in task.timelines), default=0)
    lengths = {node.call: node.length for node in relaxation.nodes if node.whole}
    for locks in _lock_groups(task, actions):
        loads: dict[Call, float] = {a.call: lengths[a.call] * len(locks & _held(a)) for a in actions}
        yield least_cost(task, loads) / len(locks)


def _held(action: GroundAction) -> frozenset[Atom]:
    """The facts that the step needs and takes away at its start, and gives back at its end."""
    return action.start.needs & action.start.deletes & action.end.adds if action.end else frozenset()


def _lock_groups(task: Task, actions: list[GroundAction]) -> Iterator[frozenset[Atom]]:
    """The locks of each predicate. A lock is a fact that is only ever added back, so its holders never overlap."""
    locks = {fact for action in actions for fact in _held(action)} - task.timelines.keys()
    for action in actions:
        locks -= action.start.possible_adds
        locks -= action.end.possible_adds - _held(action) if action.end else set()
    groups: dict[str, list[Atom]] = defaultdict(list)
    for lock in sorted(locks):
        groups[lock.name].append(lock)
    yield from map(frozenset, groups.values())
    yield from (frozenset([lock]) for own in groups.values() if 1 < len(own) <= _FEW_LOCKS for lock in own)
