"""What holds at each instant of a schedule, as a function of the order of the writes, and what must hold then."""

from collections import defaultdict
from fractions import Fraction
from functools import cache
from itertools import permutations
from math import ceil, floor, lcm
from typing import NamedTuple

from ortools.sat.python.cp_model import LinearExpr

from planning.model.domain import Moment
from planning.model.expression import Fluent
from planning.model.norm import Always
from planning.ordering.formulas import AllOf, Fact, Formula, Linear, Positive, leaves, opposite
from planning.ordering.requirements import INITIAL, ZERO, Need, Requirements, TrajectoryRule, Write
from planning.ordering.solver.logic import LARGEST_SUM, Logic, TooLarge, Truth, Whole, negated
from planning.ordering.solver.times import Times
from planning.timing.trace import FINISH


class StateAt(NamedTuple):
    """Just before a point, or just `after` all that happens at its time."""

    point: int
    after: bool = False


class Scaled(NamedTuple):
    """The quantity `(total + constant) / scale`. The size of `total` is at most `limit`."""

    total: Whole
    constant: Fraction
    scale: int
    limit: int


class States:
    """Truths and values at instants. Each is added to the model when it is first asked for.

    A truth for a formula only implies the formula. Where the converse matters, ask for the opposite formula.
    """

    def __init__(self, logic: Logic, times: Times, requirements: Requirements) -> None:
        self.logic, self.times, self.requirements = logic, times, requirements
        self.locks = {r.variable for r in requirements.resources if r.kind == "lock"}
        # Each of these adds variables to the model, and must do so only once. The caches go when the model does.
        self.holds, self.happens = cache(self._holds), cache(self._happens)
        self._makers = cache(self._makers_of)
        self._value, self._sum = cache(self._new_value), cache(self._new_sum)
        self._undefined: list[tuple[Fluent, StateAt]] = []
        self._guarded: list[tuple[Write, Truth]] = []
        self._consumers: dict[tuple[Fact, int], list[Truth]] = defaultdict(list)

    def require(self, need: Need) -> None:
        """Add the need, and all that it depends on."""
        self.logic.one_of(self.meets(need))
        self.define_pending()

    def define_pending(self) -> None:
        """Define the values and the conditional effects that have been asked for, and all that they ask for.

        They depend on each other in circles, so each is only a variable until now.
        """
        while self._undefined or self._guarded:
            if self._undefined:
                self._define(*self._undefined.pop())
                continue
            write, happens = self._guarded.pop()
            for guard in write.guards:
                self.logic.one_of(negated(happens), self.meets(guard))
            self.logic.one_of(happens, *map(self._fails, write.guards))

    def finish(self) -> None:
        """State that one write supplies at most one step that uses the fact up. It is implied, but speeds up proofs."""
        for consumers in self._consumers.values():
            if len(consumers) > 1:
                self.logic.cp.add_at_most_one(consumers)

    def meets(self, need: Need) -> Truth:
        """A truth that implies the need."""
        if need.moment is not Moment.THROUGHOUT:
            return self.holds(need.formula, StateAt(need.first))
        begins, is_empty = StateAt(need.first, after=True), negated(self.times.earlier(need.first, need.last))
        if isinstance(need.formula, Fact) and not isinstance(need.rule, Always):
            return self.logic.any_of([is_empty, self._supported(need.formula, begins, need.last)])
        # An invariant holds if it does at first, and again after each threat that comes inside the interval.
        tests = [self.logic.any_of([is_empty, self.holds(need.formula, begins)])]
        for point in self.threats(need.formula):
            if (inside := self._is_inside(point, need)) is not False:
                still_holds = self.holds(need.formula, StateAt(point, after=True))
                tests.append(self.logic.any_of([negated(inside), still_holds]))
        return self.logic.all_of(tests)

    def _fails(self, need: Need) -> Truth:
        """A truth that implies that the need is not met."""
        broken = opposite(need.formula)
        if need.moment is not Moment.THROUGHOUT:
            return self.holds(broken, StateAt(need.first))
        later = (
            self.logic.all_of([self._is_inside(point, need), self.holds(broken, StateAt(point, True))])
            for point in self.threats(need.formula)
        )
        at_first = [self.times.earlier(need.first, need.last), self.holds(broken, StateAt(need.first, True))]
        return self.logic.any_of([self.logic.all_of(at_first), *later])

    def _is_inside(self, point: int, need: Need) -> Truth:
        earlier = self.times.earlier
        if isinstance(need.rule, Always) and point in self.requirements.encoding.trace.literals:
            is_over = self.times.between(FINISH, point) >= self.times.epsilon
            return negated(self.logic.implying(is_over))  # A norm binds the plan only until it ends.
        return self.logic.all_of([earlier(need.first, point), earlier(point, need.last)])

    def threats(self, formula: Formula) -> list[int]:
        """The points whose writes can make the formula false."""
        points: dict[int, None] = {}
        for leaf in leaves(formula):
            if isinstance(leaf, Fact):
                points |= dict.fromkeys(self._makers(opposite(leaf)))
                continue
            for reading, weight in leaf.quantity.terms:
                writes = self.requirements.writes[reading.fluent]
                points |= dict.fromkeys(write.point for write in writes if not _never_lowers(write, weight))
        return list(points)

    def _happens(self, write: Write) -> Truth:
        """Whether the effect happens. For a conditional effect, that has no definition until `define_pending`."""
        if not write.guards:
            return True
        happens = self.logic.flag()
        self._guarded.append((write, happens))
        return happens

    def _sees(self, instant: StateAt, point: int) -> Truth:
        """Whether the effects of the point have happened by the instant."""
        earlier = self.times.earlier
        return negated(earlier(instant.point, point)) if instant.after else earlier(point, instant.point)

    def _has_happened(self, write: Write, instant: StateAt) -> Truth:
        return self.logic.all_of([self.happens(write), self._sees(instant, write.point)])

    def _holds(self, formula: Formula, instant: StateAt) -> Truth:
        if isinstance(formula, Fact):
            return self._supported(formula, instant)
        if isinstance(formula, Positive):
            total, constant, _, limit = self.quantity(formula.quantity, instant)
            least = floor(-constant) + 1 if formula.strictly else ceil(-constant)
            # A bound beyond the reach of the total is always met, or never.
            return least <= 0 if abs(least) > limit else self.logic.implying(total >= least)
        parts = [self.holds(part, instant) for part in formula.parts]
        return self.logic.all_of(parts) if isinstance(formula, AllOf) else self.logic.any_of(parts)

    def _makers_of(self, fact: Fact) -> dict[int, Truth]:
        """The points that may give the fact its value, each with whether it does. An add overrules a delete."""
        literals = self.requirements.encoding.trace.literals
        uses: dict[str, dict[int, list[Truth]]] = {"adds": defaultdict(list), "deletes": defaultdict(list)}
        for write in self.requirements.writes[fact.atom]:
            uses[write.use][write.point].append(self.happens(write))
        adds = {point: self.logic.any_of(own) for point, own in uses["adds"].items()}
        if fact.value:
            return adds
        # Timed literals at one time count as one happening, in which an add overrules a delete too.
        added_at = {literals[point].time for point in adds if point in literals}
        return {
            point: self.logic.all_of([self.logic.any_of(own), negated(adds.get(point, False))])
            for point, own in uses["deletes"].items()
            if point not in literals or literals[point].time not in added_at
        }

    def _supported(self, fact: Fact, instant: StateAt, until: int | None = None) -> Truth:
        """A truth that implies that the fact holds at the instant, and from then to the point `until`.

        The fact needs a supporter: the initial state, or a point that makes it so. Each point that undoes it comes
        before that supporter, or too late to matter.
        """
        logic, earlier = self.logic, self.times.earlier
        is_initial = (fact.atom in self.requirements.initial.facts) == fact.value
        # For each point that may undo the fact, whether it does so early enough to matter.
        undoers, threats = self._makers(opposite(fact)), {}
        for point, happens in undoers.items():
            seen = self._sees(instant, point) if until is None else earlier(point, until)
            if (in_time := logic.all_of([happens, seen])) is not False:
                threats[point] = in_time
        if is_initial and not threats:
            return True
        if is_initial and fact.atom in self.locks:  # It is free if each step that took it has given it back.
            returned = ([negated(taken), self._sees(instant, point + 1)] for point, taken in threats.items())
            return logic.all_of([logic.any_of(either) for either in returned])
        uses_up = until is None and not instant.after and undoers.get(instant.point) is True
        supports = []
        for supporter, happens in [(INITIAL, is_initial), *self._makers(fact).items()]:
            if happens is False or (seen := supporter == INITIAL or self._sees(instant, supporter)) is False:
                continue
            supports.append(chosen := logic.flag())
            logic.one_of(~chosen, happens)
            logic.one_of(~chosen, seen)
            for point, in_time in threats.items():
                logic.one_of(~chosen, negated(in_time), earlier(point, supporter))
            if uses_up:
                self._consumers[fact, supporter].append(chosen)
        return logic.any_of(supports)

    def quantity(self, quantity: Linear, instant: StateAt) -> Scaled:
        """The quantity at the instant, in whole numbers."""
        digits = self.requirements.digits
        weights = [weight / digits[reading.fluent].scale for reading, weight in quantity.terms]
        scale = lcm(*(weight.denominator for weight in weights))
        total: Whole = 0
        limit = 0
        for ((fluent, point), _), weight in zip(quantity.terms, weights, strict=True):
            if (limit := limit + abs(int(weight * scale)) * max(digits[fluent].limit, 1)) > LARGEST_SUM:
                raise TooLarge
            total += int(weight * scale) * self._value(fluent, instant if point is None else StateAt(point))
        return Scaled(total, quantity.constant * scale, scale, limit)

    def _new_value(self, fluent: Fluent, instant: StateAt) -> Whole:
        """The fluent's value times its scale. It has no definition until `define_pending`."""
        limit = self.requirements.digits[fluent].limit
        self._undefined.append((fluent, instant))
        return self.logic.number(-limit, limit)

    def _define(self, fluent: Fluent, instant: StateAt) -> None:
        """The value is what the last `assign` set, or the initial value, plus the changes since then."""
        logic, requirements = self.logic, self.requirements
        value, changes = self._value(fluent, instant), self._sum(fluent, instant)
        initial = int(requirements.initial.values[fluent] * requirements.digits[fluent].scale)
        sets = {w: self._has_happened(w, instant) for w in requirements.writes[fluent] if w.use == "sets"}
        logic.require(value == initial + changes, *map(negated, sets.values()))
        for write, seen in sets.items():
            if seen is not False:
                overruled = (
                    logic.all_of([s, self.times.earlier(write.point, w.point)]) for w, s in sets.items()
                )
                since = changes - self._sum(fluent, StateAt(write.point))
                logic.require(value == self._amount(write) + since, seen, *map(negated, overruled))

    def _new_sum(self, fluent: Fluent, instant: StateAt) -> Whole:
        """The sum of the increases and decreases of the fluent that have happened by the instant."""
        logic, limit = self.logic, self.requirements.digits[fluent].limit
        terms: list[Whole] = []
        for write in self.requirements.writes[fluent]:
            if write.use != "changes" or write.amount == Linear():
                continue
            seen, amount = self._has_happened(write, instant), self._amount(write)
            if isinstance(seen, bool) or isinstance(amount, int):
                terms.append(amount * seen)  # type: ignore[operator]  # A literal counts as 0 or 1.
            else:
                # The product of two variables is not linear, so it gets a variable of its own.
                terms.append(term := logic.number(-limit, limit))
                logic.require(term == amount, seen)
                logic.require(term == 0, negated(seen))
        logic.spend(len(terms))
        total = logic.number(-limit * len(terms), limit * len(terms))
        logic.require(total == LinearExpr.sum(terms))
        return total

    def _amount(self, write: Write) -> Whole:
        """The amount of a numeric effect, times the scale of its fluent."""
        assert write.amount is not None and isinstance(write.variable, Fluent)
        scale = Fraction(self.requirements.digits[write.variable].scale)
        total, constant, _, _ = self.quantity(write.amount.times(scale), StateAt(write.point))
        return total + int(constant)


def _never_lowers(write: Write, weight: Fraction) -> bool:
    """Whether the write cannot lower a sum in which its fluent has this weight."""
    amount = write.amount
    return (
        write.use == "changes" and amount is not None and not amount.terms and amount.constant * weight >= 0
    )


def require_rule(states: States, rule: TrajectoryRule) -> None:
    """Add a PDDL3 constraint. A formula changes only at the points that write it, so only those are tested."""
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
        case "sometime" | "within" | "if-ever-within":
            in_time = {point: [logic.implying(time(point) <= limit) for limit in limits] for point in points}
            ways = [logic.all_of([holds(first, point), *in_time[point]]) for point in points]
            if rule.constraint.operator == "if-ever-within":
                ways.append(logic.all_of([holds(opposite(first), point) for point in points]))
            logic.one_of(*ways)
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
