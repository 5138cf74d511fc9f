"""PDDL3 constraints in the model. A formula changes only at the points that write it, so only those are tested."""

from itertools import permutations

from planning.ordering.formulas import Formula, opposite
from planning.ordering.requirements import INITIAL, ZERO, TrajectoryRule
from planning.ordering.solver.logic import Truth, Whole, negated
from planning.ordering.solver.states import StateAt, States


def require_rule(states: States, rule: TrajectoryRule) -> None:
    """Add the constraint to the model."""
    logic, times = states.logic, states.times
    formulas = [*rule.formulas, *map(opposite, rule.formulas)]
    points = dict.fromkeys([INITIAL, *(point for formula in formulas for point in states.threats(formula))])
    first, last = rule.formulas[0], rule.formulas[-1]
    limits = [times.grid.down(time) for time in rule.constraint.times]

    def holds(formula: Formula, point: int) -> Truth:
        return states.holds(formula, StateAt(point, after=True))

    def time(point: int) -> Whole:
        return times[ZERO if point == INITIAL else point]

    def answers(point: int, later: int) -> Truth:
        in_time = (logic.implying(time(later) <= time(point) + limit) for limit in limits)
        return logic.all_of([holds(last, later), negated(times.earlier(later, point)), *in_time])

    match rule.constraint.operator:
        case "sometime" | "within":
            in_time = {point: [logic.implying(time(point) <= limit) for limit in limits] for point in points}
            logic.one_of(*(logic.all_of([holds(first, point), *in_time[point]]) for point in points))
        case "sometime-after" | "always-within":
            for point in points:
                logic.one_of(holds(opposite(first), point), *(answers(point, later) for later in points))
        case "sometime-before":
            for point in points:
                before = (logic.all_of([holds(last, other), times.earlier(other, point)]) for other in points)
                logic.one_of(holds(opposite(first), point), *before)
        case "at-most-once":
            # No three points in order find the formula true, then false, and then true again.
            for a, b, c in permutations(points, 3):
                in_order = (negated(times.earlier(a, b)), negated(times.earlier(b, c)))
                logic.one_of(*in_order, holds(opposite(first), a), holds(first, b), holds(opposite(first), c))
        case _:  # `hold-during` and `hold-after`
            # The state after a point is free if another replaces it before the interval, or if it comes too late.
            early = {point: logic.implying(time(point) <= limits[0]) for point in points}
            for point in points:
                replaced = (logic.all_of([early[other], times.earlier(point, other)]) for other in points)
                too_late = (
                    logic.implying(time(point) >= max(end, limits[0] + times.moment)) for end in limits[1:]
                )
                logic.one_of(holds(first, point), *replaced, *too_late)
    states.define_pending()
