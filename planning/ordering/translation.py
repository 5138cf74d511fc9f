"""From the steps of a plan to the requirements on their schedule.

A variable that the solver cannot take is *pinned*: its uses keep the plan's order. So does each variable that
shares a condition, an effect or a duration with a pinned one. All that is computed from those variables then stays
as it is in the plan, and the solver does not have to know about it.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from planning.model.domain import Change, Constraint, Effect, Moment, Update, target
from planning.model.expression import (
    Clock,
    Condition,
    Expression,
    Fluent,
    Not,
    Variable,
    conjuncts,
    reads,
    walk,
)
from planning.model.graphs import closure
from planning.model.ground import Snap
from planning.model.norm import Norm
from planning.ordering.digits import digits_of
from planning.ordering.formulas import (
    AllOf,
    Linear,
    NotLinear,
    Simplifier,
    combined,
    variables_of,
)
from planning.ordering.pieces import Piece
from planning.ordering.requirements import FINAL, INITIAL, DurationLimit, Need, Requirements, Rule, Write
from planning.ordering.resources import resources_in
from planning.ordering.tokens import tokens_in
from planning.simulation.happenings import Act
from planning.simulation.run import Span
from planning.simulation.state import Undefined
from planning.simulation.trajectory import ground_constraints
from planning.timing.encoding import Encoding
from planning.timing.network import Gap, Origin, TimeConstraint
from planning.timing.trace import end, point_of, start, step_of
from planning.timing.windows import WindowConditions

Part = Need | Write | DurationLimit | Rule


class _Translated(NamedTuple):
    """The parts that one condition, effect or duration gave, and the changing variables that it involves."""

    variables: frozenset[Variable]
    parts: list[Part]


def requirements_of(
    piece: Piece, *, relaxed: bool = False, overrun: int | None = None, pinning: Iterable[Variable] = ()
) -> Requirements:
    """The requirements on a schedule in which the happenings of the piece come in any order.

    If `relaxed`, nothing is pinned: what would be pinned is left out, so every valid schedule meets the result.
    The step `overrun` has no longest duration. The variables in `pinning` are pinned even if they need not be.
    """
    translation = _Translation(piece, relaxed, overrun)
    translation.refused.update(pinning)
    return translation.requirements()


class _Translation:
    def __init__(self, piece: Piece, relaxed: bool, overrun: int | None) -> None:
        self.piece, self.relaxed, self.overrun = piece, relaxed, overrun
        self.encoding: Encoding = piece.encoding
        self.trace = self.encoding.trace
        self.snaps = {point: self.trace.acts[point].event.snap for point in piece.points}
        self.effects = {point: self._possible_effects(snap) for point, snap in self.snaps.items()}
        flows = [self.trace.actions[step - 1].throughout for step in piece.steps]
        flowing = frozenset(fluent for snap in flows for fluent in snap.writes)
        self.changing = flowing.union(target(e.change) for effects in self.effects.values() for e in effects)
        self.simplifier = Simplifier(piece.initial, self.changing)
        self.windows = self._window_conditions()
        self.translated: list[_Translated] = []
        rates = reads(*(update.amount for snap in flows for update in snap.possible_updates))
        self.refused: set[Variable] = {*flowing, *rates & self.changing}
        """The variables of all that could not be translated. The solver knows nothing of continuous change."""
        steps = () if relaxed else zip(piece.steps, flows, strict=True)
        self.pinned_durations = {step for step, snap in steps if snap.writes}

    def requirements(self) -> Requirements:
        self._translate_steps()
        self._translate_goals_and_rules()
        relevant = self._relevant_fluents()
        for point, effects in self.effects.items():
            for effect in effects:
                self._translate_effect(point, effect, relevant)
        writes = [part for _, parts in self.translated for part in parts if isinstance(part, Write)]
        digits = digits_of(self.piece.initial, writes)
        pinned = self._linked_to(self.refused | (relevant - digits.keys()))
        kept = [
            part for variables, parts in self.translated if pinned.isdisjoint(variables) for part in parts
        ]
        by_variable: dict[Variable, list[Write]] = defaultdict(list)
        for write in (part for part in kept if isinstance(part, Write)):
            by_variable[write.variable].append(write)
        needs = [part for part in kept if isinstance(part, Need)]
        resources = list(resources_in(self.piece.initial, by_variable, needs, digits, self.trace))
        resources += tokens_in(self.piece.initial, by_variable, needs, {each.variable for each in resources})
        order = self.encoding.network_of(self.piece.orderings(frozenset() if self.relaxed else pinned))
        return Requirements(
            self.encoding,
            self.piece.initial,
            {point: _certain_act(self.trace.acts[point]) for point in self.snaps},
            self._readers(by_variable),
            dict(by_variable),
            digits,
            needs,
            [part for part in kept if isinstance(part, Rule)],
            [part for part in kept if isinstance(part, DurationLimit)],
            [*self._in_every_order(order.constraints, pinned), *self._duration_gaps(pinned)],
            len(order.ranks),
            resources,
            frozenset() if self.relaxed else pinned,
            frozenset(self.pinned_durations),
        )

    def _possible_effects(self, snap: Snap) -> list[Effect]:
        """The effects of an instant, without those that have a guard that is false whatever the steps do."""
        changes: list[Change] = [
            *sorted(snap.adds),
            *map(Not, sorted(snap.deletes - snap.adds)),
            *snap.updates,
        ]
        effects = [Effect(Moment.START, change) for change in changes]
        for effect in snap.guarded:
            fixed = (guard.condition for guard in effect.guards if self.piece.is_fixed(guard.condition))
            if all(map(self.piece.initial.holds, fixed)):
                effects.append(effect)
        return effects

    def _window_conditions(self) -> Sequence[WindowConditions]:
        """For each step, the conditions that the network's windows stand for in every order."""
        # A conditional effect that does not happen in the plan may happen in another order.
        written = {
            target(e.change) for p, own in self.effects.items() if p not in self.trace.literals for e in own
        }
        return [
            own if all(written.isdisjoint(reads(c)) for _, c in own.conditions) else WindowConditions()
            for own in self.encoding.window_conditions
        ]

    def _add(self, variables: Iterable[Variable], translate: Callable[[], Iterable[Part]]) -> None:
        changing = self.changing.intersection(variables)
        try:
            self.translated.append(_Translated(changing, list(translate())))
        except (NotLinear, Undefined):
            self.translated.append(_Translated(changing, []))
            self.refused |= changing

    def _translate_steps(self) -> None:
        for step in self.piece.steps:
            action, windows = self.trace.actions[step - 1], self.windows[step - 1].conditions
            for moment, snap in zip(Moment, action.snaps, strict=False):
                if moment is Moment.THROUGHOUT or point_of(step, moment) in self.snaps:
                    for condition in (c for c in snap.conditions if (moment, c) not in windows):
                        self._add_condition(step, moment, condition)
            if variables := self._duration_reads(step):
                self._add(variables, partial(self._duration_limits, step))
            if self.piece.cuts(step):  # What it reads at one end matters at the other, which is outside.
                guards = (g.condition for e in action.snaps[-1].guarded for g in e.guards)
                self.refused |= self.changing & (variables | reads(*guards))

    def _add_condition(self, step: int, moment: Moment, condition: Condition) -> None:
        try:
            needs = list(self._needs(step, moment, condition))
        except NotLinear:
            self._add(self._with_duration(step, condition), _refuse)
        else:
            self.translated += [_Translated(frozenset(variables_of(need.formula)), [need]) for need in needs]

    def _needs(self, step: int, moment: Moment, condition: Condition) -> Iterator[Need]:
        """A need for each conjunct of a step's condition that does not always hold."""
        formula = self.simplifier.formula(condition, partial(self._duration, step))
        first, last = point_of(step, moment), start(step) if moment is Moment.START else end(step)
        first, last = first if first in self.snaps else INITIAL, last if last in self.snaps else FINAL
        for part in formula.parts if isinstance(formula, AllOf) else [formula]:
            yield Need(step, moment, first, last, part, condition)

    def _translate_goals_and_rules(self) -> None:
        def need(
            condition: Condition, moment: Moment, first: int, rule: Constraint | Norm | None
        ) -> list[Part]:
            formula = self.simplifier.formula(condition)
            parts = formula.parts if isinstance(formula, AllOf) else [formula]
            return [Need(0, moment, first, FINAL, part, condition, rule) for part in parts]

        def rule(constraint: Constraint) -> list[Part]:
            if not self.piece.is_whole:
                raise NotLinear  # The rule is about states outside the piece too.
            return [Rule(constraint, tuple(map(self.simplifier.formula, constraint.conditions)))]

        for goal in self.piece.goals(self.changing):
            self._add(reads(goal), partial(need, goal, Moment.END, FINAL, None))
        for constraint, norm in ground_constraints(self.trace.task):
            if constraint.operator == "always":
                for part in conjuncts(constraint.conditions[0]):
                    self._add(
                        reads(part), partial(need, part, Moment.THROUGHOUT, INITIAL, norm or constraint)
                    )
            elif constraint.operator != "at end":
                self._add(reads(*constraint.conditions), partial(rule, constraint))
            elif self.piece.is_whole:
                (goal,) = constraint.conditions
                self._add(reads(goal), partial(need, goal, Moment.END, FINAL, constraint))

    def _relevant_fluents(self) -> set[Variable]:
        """The changing fluents on which the validity of a schedule can depend."""
        sources: dict[Variable, set[Variable]] = defaultdict(set)
        found = {variable for variables, _ in self.translated for variable in variables}
        for effect in (effect for effects in self.effects.values() for effect in effects):
            found |= reads(*(guard.condition for guard in effect.guards))
            if isinstance(effect.change, Update):
                sources[effect.change.fluent] |= reads(effect.change.amount)
        return {v for v in closure(found, sources.__getitem__) & self.changing if isinstance(v, Fluent)}

    def _translate_effect(self, point: int, effect: Effect, relevant: Collection[Variable]) -> None:
        step, change, variable = step_of(point), effect.change, target(effect.change)
        read: list[Expression] = [guard.condition for guard in effect.guards]
        if isinstance(change, Update) and variable in relevant:
            read.append(change.amount)

        def write() -> Iterator[Write]:
            guards = tuple(need for g in effect.guards for need in self._needs(step, g.moment, g.condition))
            if not isinstance(change, Update):
                yield Write(point, variable, "deletes" if isinstance(change, Not) else "adds", None, guards)
                return
            amount = self._amount(step, change).at(point) if variable in relevant else None
            yield Write(
                point,
                variable,
                "changes" if change.additive else "sets",
                amount,
                guards,
                reads(change.amount),
            )

        self._add({variable, *self._with_duration(step, *read)}, write)

    def _amount(self, step: int, update: Update) -> Linear:
        amount = self.simplifier.linear(update.amount, partial(self._duration, step))
        if update.operator.startswith("scale"):
            return combined(
                "*" if update.operator == "scale-up" else "/", self.simplifier.linear(update.fluent), amount
            )
        return amount.times(Fraction(-1)) if update.operator == "decrease" else amount

    def _with_duration(self, step: int, *expressions: Expression) -> frozenset[Variable]:
        """What the expressions of a step read, also through `?duration`."""
        timed = any(Clock.DURATION in walk(expression) for expression in expressions)
        return reads(*expressions) | self._duration_reads(step) if timed else reads(*expressions)

    def _duration_reads(self, step: int) -> frozenset[Variable]:
        """The changing fluents on which the step's duration depends."""
        if step == self.overrun or step in self.encoding.options.took:
            return frozenset()
        bounds = (bound for snap in self.trace.actions[step - 1].snaps for bound in snap.bounds)
        return self.changing & reads(*(bound.limit for bound in bounds))

    def _duration_limits(self, step: int) -> Iterator[DurationLimit]:
        for bound in (bound for snap in self.trace.actions[step - 1].snaps for bound in snap.bounds):
            limit = self.simplifier.linear(bound.limit).at(point_of(step, bound.moment))
            yield DurationLimit(step, bound.operator, limit)

    def _duration(self, step: int) -> Linear:
        """The value of `?duration` in a condition or an effect. A duration that is a choice has to be pinned."""
        span, printed = self.trace.spans[step - 1], Linear(self.encoding.spans[step - 1].shortest)
        if self.piece.cuts(step):
            self.pinned_durations.add(step)
            return printed
        if self._duration_reads(step):
            if fixed := [limit.limit for limit in self._duration_limits(step) if limit.operator == "="]:
                return fixed[0]
        elif step != self.overrun and (step in self.encoding.options.took or span.shortest == span.longest):
            return printed
        if self.relaxed:
            raise NotLinear
        self.pinned_durations.add(step)
        return printed

    def _linked_to(self, variables: Iterable[Variable]) -> frozenset[Variable]:
        """The variables, and all that share a condition, an effect or a duration with one of them."""
        links: dict[Variable, list[frozenset[Variable]]] = defaultdict(list)
        for group in {variables for variables, _ in self.translated if len(variables) > 1}:
            for variable in group:
                links[variable].append(group)
        return frozenset(closure(variables, lambda variable: frozenset().union(*links[variable])))

    def _readers(self, written: Collection[Variable]) -> dict[Variable, list[int]]:
        readers: dict[Variable, list[int]] = defaultdict(list)
        for point, snap in self.snaps.items():
            if snap.reads:
                for variable in (snap.reads & self.changing) - self.windows[step_of(point) - 1].facts:
                    readers[variable].append(point)
        return {variable: readers[variable] for variable in written}

    def _in_every_order(
        self, constraints: Iterable[TimeConstraint], pinned: frozenset[Variable]
    ) -> Iterator[TimeConstraint]:
        """The network's constraints, without durations, and without those that the solver works out for itself."""
        for constraint in constraints:
            kind, subject = constraint.origin
            if kind == "window":
                keep = bool(self.windows[step_of(constraint[0]) - 1].conditions)
            elif kind == "constraint":
                held = isinstance(subject, Constraint) and not pinned.isdisjoint(reads(*subject.conditions))
                keep = not self.piece.is_whole or (held and not self.relaxed)
            elif kind == "pinned":
                keep = not self.relaxed
            else:
                keep = kind not in ("shortest", "longest")
            if keep:
                yield constraint

    def _duration_gaps(self, pinned: frozenset[Variable]) -> Iterator[Gap]:
        for step in self.encoding.numbers:
            shortest, longest = self._span(step, pinned)
            yield Gap(start(step), end(step), self.encoding.ticks(shortest), Origin("shortest"))
            if longest is not None and (
                step != self.overrun or self.trace.actions[step - 1].throughout.writes
            ):
                yield Gap(end(step), start(step), -self.encoding.ticks(longest), Origin("longest"))

    def _span(self, step: int, pinned: frozenset[Variable]) -> Span:
        """The durations that the step can have in some order."""
        encoding, span = self.encoding, self.trace.spans[step - 1]
        action = self.trace.actions[step - 1]
        if not action.end or step in encoding.options.took or step in self.pinned_durations:
            return encoding.spans[step - 1]
        if step not in self.piece.steps or self.piece.cuts(step):
            return encoding.spans[step - 1]
        if (variables := self._duration_reads(step)) and (self.relaxed or pinned.isdisjoint(variables)):
            is_choice = all(bound.operator == "<=" for snap in action.snaps for bound in snap.bounds)
            return encoding.as_interval(Span()) if is_choice else Span()
        is_fixed = span.shortest == span.longest or bool(variables)
        return encoding.spans[step - 1] if is_fixed else encoding.as_interval(span)


def _refuse() -> Iterable[Part]:
    raise NotLinear


def _certain_act(act: Act) -> Act:
    """What the event does in every order: all but its conditional effects."""
    snap = act.event.snap
    return Act(act.event, snap.adds, snap.deletes, snap.updates)
