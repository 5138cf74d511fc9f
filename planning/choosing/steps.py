"""The task's ground actions and goals as lists of rows.

A large task has many calls, but few different parts: the drives of all vans between two stops share one duration.
So each part of an action is translated once for each binding of the parameters that it mentions.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from math import inf
from operator import itemgetter
from typing import Generic, TypeAlias, TypeVar

from planning.choosing.rows import NotLinear, ReadsClock, Row, RowMaker, Sum, Terms, terms_of
from planning.choosing.tables import GAP, NEED, SET, WINDOW
from planning.model.domain import Action, Effect, Moment, Timed, Update, reads_duration, violations
from planning.model.expression import (
    Binding,
    Condition,
    Expression,
    Not,
    Number,
    Variable,
    conjuncts,
    reads,
    terms_in,
)
from planning.model.ground import bind_quantity, binding_of, ground, ground_effects, ground_goals, instantiate
from planning.model.norm import Always
from planning.model.plan import Call
from planning.model.preferences import as_conditions
from planning.reachability import reachable
from planning.simulation.preferences import whole_plan_cases
from planning.simulation.state import Undefined
from planning.simulation.trajectory import ground_constraints

T = TypeVar("T")
_Duration: TypeAlias = tuple[float, Terms, list[Row]]


@dataclass(eq=False, slots=True)
class Draft:
    """A step as in `tables.STEP`. A goal has no call. `charge` has its `wanted_by`, `rate` and `once`.

    `needs` and `gives` are filled in later. They have the value that each variable must have, and is left with.
    """

    call: Call | None
    rows: list[Row]
    duration: float = 0
    terms: Terms = ()
    worth: float = inf
    due: float = inf
    charge: tuple[float, float, float] = (inf, 0, 0)
    opened_by: Row | None = None
    lasts: tuple[float, float] = (0, inf)
    needs: dict[int, float] = field(default_factory=dict)
    gives: dict[int, float] = field(default_factory=dict)


def action_steps(maker: RowMaker) -> list[Draft]:
    """A step for each reachable call. A call that the compiled form cannot express is left out."""
    task = maker.task
    schemas = {name: _Schema(maker, action) for name, action in task.domain.actions.items()}
    steps: list[Draft] = []
    for call in sorted(reachable(task).calls):
        with suppress(NotLinear, Undefined):
            steps += schemas[call.name].steps(call)
    watch(steps, _always_rules(maker))
    return steps


class _Part(Generic[T]):
    """A part of an action, with its translation for each binding of the parameters that it mentions."""

    def __init__(
        self, action: Action, inside: Sequence[Expression], translate: Callable[[Binding], T]
    ) -> None:
        named = terms_in(*inside)
        places = [place for place, parameter in enumerate(action.parameters) if parameter.name in named]
        self._key = itemgetter(*places) if places else len
        self._parameters, self._translate = action.parameters, translate
        self._known: dict[object, T] = {}

    def of(self, args: tuple[str, ...], now: Fraction | None) -> T:
        key = self._key(args) if now is None else (self._key(args), now)
        if key not in self._known:
            self._known[key] = self._translate(binding_of(self._parameters, args))
        return self._known[key]


class _Schema:
    """The parts of an action, in the order in which a step does them."""

    def __init__(self, maker: RowMaker, action: Action) -> None:
        self._maker, self._action = maker, action
        self._duration = _Part(action, [bound.limit for bound in action.duration or ()], self._duration_of)
        self._parts: list[_Part[list[Row] | None]] = []
        # Amounts are read before facts change, and an add wins over a delete.
        effects = sorted(
            [*_preference_effects(maker, action), *action.effects],
            key=lambda e: (not e.guards, not isinstance(e.change, Update), not isinstance(e.change, Not)),
        )
        for tested, changed in [
            ("at start", ("at start", "over all")),
            ("over all", ()),
            ("at end", ("at end",)),
        ]:
            for timed in action.conditions:
                if timed.moment.value == tested:
                    self._parts.append(_Part(action, [timed.condition], partial(self._condition, timed)))
            for effect in effects:
                if effect.moment.value in changed:
                    alone = Action(action.name, effects=(effect,))
                    self._parts.append(_Part(action, list(alone.expressions()), partial(self._effect, alone)))
        at_start = {v.name for e in action.effects if e.moment is Moment.START for v in _written(e)}
        later = reads(*(timed.condition for timed in action.conditions if timed.moment is not Moment.START))
        self._may_serve_itself = any(variable.name in at_start for variable in later)

    def steps(self, call: Call) -> list[Draft]:
        """The call's step. If its cost or its duration depends on the time, it has one for each stretch of time."""
        with suppress(ReadsClock):
            return [step] if (step := self._step(call)) else []
        maker, action = self._maker, ground(self._maker.task, call)
        extra = Action(call.name, effects=tuple(_preference_effects(maker, self._action)))
        binding = binding_of(self._action.parameters, call.args)
        preferred = [guard for e in ground_effects(maker.task, extra, binding) for guard in e.guards]
        read = action.reads | reads(*(guard.condition for guard in preferred))
        timed: list[Variable] = [variable for variable in read if maker.task.has_windows(variable)]
        early = action.start.reads | reads(*(g.condition for g in preferred if g.moment is Moment.START))
        steps = []
        for span in maker.spans(timed):
            with suppress(Undefined):
                if step := self._step(call):
                    if not action.throughout.reads.isdisjoint(timed):
                        step.rows.insert(0, maker.window([span], Moment.THROUGHOUT))
                    step.rows.insert(
                        0, maker.window([span], Moment.END if early.isdisjoint(timed) else Moment.START)
                    )
                    steps.append(step)
        return steps

    def _step(self, call: Call) -> Draft | None:
        args, now = call.args, self._maker.now
        duration, terms, reading = self._duration.of(args, now)
        rows = list(reading)
        for part in self._parts:
            if (own := part.of(args, now)) is None:
                return None
            rows += own
        if self._may_serve_itself:
            made = {(row.variable, row.low) for row in rows if row.kind == SET and row.plain and not row.last}
            rows = [
                r for r in rows if not (r.kind == NEED and r.plain and r.last and (r.variable, r.low) in made)
            ]
        return (
            Draft(call, rows, duration, terms) if terms or duration > 0 or not self._action.durative else None
        )

    def _duration_of(self, binding: Binding) -> _Duration:
        """A step with a choice is as short as it may be, unless it does more in a longer time, as charging does."""
        maker, bounds = self._maker, self._action.duration or ()
        wanted = ("=", "<=", ">=") if reads_duration(self._action) else ("=", ">=", "<=")
        for operator in wanted:
            sums = [maker.sum(bind_quantity(b.limit, binding)) for b in bounds if b.operator == operator]
            if sums:
                tightest: Sum = (min if operator == "<=" else max)(sums, key=lambda own: own.get(None, 0))
                return tightest.get(None, 0), terms_of(tightest), maker.reading(tightest, Moment.START)
        return float(self._action.durative), (), []

    def _condition(self, timed: Timed, binding: Binding) -> list[Row] | None:
        return self._maker.condition(instantiate(self._maker.task, timed.condition, binding), timed.moment)

    def _effect(self, alone: Action, binding: Binding) -> list[Row]:
        return [
            row for e in ground_effects(self._maker.task, alone, binding) for row in self._maker.effect(e)
        ]


def _written(effect: Effect) -> frozenset[Variable]:
    return frozenset() if isinstance(effect.change, Update) else reads(effect.change)


def _preference_effects(maker: RowMaker, action: Action) -> Iterator[Effect]:
    """Each preference of the action, as a conditional effect that counts its violation."""
    for preference in maker.task.domain.preferences:
        if preference.action == action.name:
            count = Update("increase", violations(preference.name), Number(Fraction(1)))
            variables, tests = as_conditions(preference, action)
            for test in tests:
                moment = Moment.END if test.moment is Moment.END else Moment.START
                yield Effect(moment, count, (Timed(moment, Not(test.condition)),), variables)


def _always_rules(maker: RowMaker) -> Iterator[Sequence[Row]]:
    task = maker.task
    rules = [instantiate(task, norm.condition, {}) for norm in task.norms if isinstance(norm, Always)]
    rules += (c.conditions[0] for c, _ in ground_constraints(task) if c.operator == "always")
    return (_tests_of(maker, part, Moment.END) or () for rule in rules for part in conjuncts(rule))


def watch(steps: list[Draft], rules: Iterable[Sequence[Row]]) -> None:
    """Let each step that changes a variable of a rule test that rule at its end."""
    watchers: dict[int, list[tuple[Row, ...]]] = {}
    for rows in rules:
        for variable in {row.variable for row in rows}:
            watchers.setdefault(variable, []).append(tuple(rows))
    for step in steps if watchers else ():
        tests = (rule for row in step.rows if row.kind >= SET for rule in watchers.get(row.variable, ()))
        step.rows += [row for rule in dict.fromkeys(tests) for row in rule]


def _tests_of(maker: RowMaker, condition: Condition, moment: Moment = Moment.START) -> list[Row] | None:
    """The rows of a condition that belongs to no action. What rows cannot say is left to the simulator."""
    with suppress(NotLinear, ReadsClock):
        rows = maker.condition(condition, moment)
        return rows and [row for row in rows if row.kind != WINDOW]
    return []


def goal_steps(maker: RowMaker, is_charged: bool) -> list[Draft]:
    """A step for each goal, and for each constraint or preference that asks for something, or for it in time."""
    task = maker.task
    goals = [Draft(None, rows) for goal in ground_goals(task) if (rows := _tests_of(maker, goal))]
    wishes = [(constraint, inf) for constraint, _ in ground_constraints(task)]
    for case in whole_plan_cases(task):
        worth = maker.weights.get(maker.number(violations(case.name)), 0)
        wishes += ((constraint, worth) for constraint in case.constraints if worth > 0)
    for constraint, worth in wishes:
        is_goal = constraint.operator in ("at end", "sometime", "within")
        if is_goal and (rows := _tests_of(maker, constraint.conditions[0])):
            goal = Draft(None, rows, worth=worth)
            goals.append(replace(goal, due=float(constraint.times[0])) if constraint.times else goal)
    # A due time asks for nothing. It only has a price, or a limit, if its condition comes to hold.
    for due in task.due_times:
        condition, once = instantiate(task, due.condition, {}), inf if due.is_hard else float(due.once or 0)
        if (due.is_hard or is_charged) and (rows := _tests_of(maker, condition)):
            goals.append(
                Draft(None, rows, worth=0, charge=(float(due.time) + GAP, float(due.rate or 0), once))
            )
    return goals
