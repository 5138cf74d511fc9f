"""From the steps of a plan to the requirements on their schedule.

Each condition becomes a `Need`, and each effect becomes a `Write`. All that no step changes is worked out on the way.

A variable that the solver cannot take is *pinned*: its uses keep the plan's order. So does each variable that
shares a condition, an effect or a duration with a pinned one. All that is computed from those variables then stays
as it is in the plan, and the solver does not have to know about it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from planning.model.domain import Change, Constraint, Effect, Moment, Update, target
from planning.model.expression import (
    Condition,
    Expression,
    Fluent,
    Not,
    Number,
    TimeTerm,
    Variable,
    conjuncts,
    reads,
    walk,
)
from planning.model.graphs import closure, components
from planning.model.ground import Snap
from planning.model.norm import Norm
from planning.ordering.formulas import AllOf, Formula, Linear, Simplifier, variables_of
from planning.ordering.pieces import Piece
from planning.ordering.requirements import (
    FINAL,
    INITIAL,
    DurationLimit,
    Need,
    Requirements,
    TrajectoryRule,
    Use,
    Write,
    digits_of,
)
from planning.ordering.resources import resources_in
from planning.phases import phase
from planning.simulation.happenings import Act
from planning.simulation.run import Span
from planning.simulation.state import Undefined
from planning.simulation.trajectory import ground_constraints
from planning.simulation.weighted_sums import NotLinear
from planning.timing.network import Gap, Origin, TimeConstraint
from planning.timing.trace import WindowConditions, end, point_of, start, step_of

Part = Need | Write | DurationLimit | TrajectoryRule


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
    with phase("translate") as translating:
        requirements = _Translation(piece, relaxed, overrun).requirements(pinning)
        translating.result = (
            f"{len(requirements.needs):,} needs, {len(requirements.pinned):,} variables pinned"
        )
    return requirements


class _Translation:
    """One translation. `requirements` is the algorithm, and the other methods are its steps."""

    def __init__(self, piece: Piece, relaxed: bool, overrun: int | None) -> None:
        self.piece, self.relaxed, self.overrun = piece, relaxed, overrun
        self.encoding, self.trace = piece.encoding, piece.encoding.trace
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

    def requirements(self, pinning: Iterable[Variable]) -> Requirements:
        # 1. Translate all that can be. Effects come last, because only the amounts that something needs are wanted.
        for step in self.piece.steps:
            self._translate_step(step)
        self._translate_goals_and_rules()
        relevant = self._relevant_fluents()
        for point, effects in self.effects.items():
            for effect in effects:
                self._translate_effect(point, effect, relevant)

        # 2. Pin what was refused or fits in no whole number, and all that is linked to it. Drop their parts.
        initial = self.piece.initial
        digits = digits_of(
            initial, (p for _, parts in self.translated for p in parts if isinstance(p, Write))
        )
        unfit = self.refused.union(pinning, relevant - digits.keys())
        linked = components({variables for variables, _ in self.translated if len(variables) > 1})
        pinned = frozenset(unfit).union(*{linked[variable] for variable in unfit & linked.keys()})
        kept = [
            part for variables, parts in self.translated if pinned.isdisjoint(variables) for part in parts
        ]

        # 3. Among the rest, find the resources, which the solver has much stronger means for.
        writes: dict[Variable, list[Write]] = defaultdict(list)
        for write in (part for part in kept if isinstance(part, Write)):
            writes[write.variable].append(write)
        needs = [part for part in kept if isinstance(part, Need)]
        resources = resources_in(initial, writes, needs, digits, self.trace)

        # 4. The temporal network gives the constraints that keep the pinned order, and those of every order.
        ordered = frozenset() if self.relaxed else pinned
        network = self.encoding.network_of(self.piece.orderings(ordered))
        return Requirements(
            self.encoding,
            initial,
            {point: _certain_act(self.trace.acts[point]) for point in self.snaps},
            self._readers(writes),
            dict(writes),
            digits,
            needs,
            [part for part in kept if isinstance(part, TrajectoryRule)],
            [part for part in kept if isinstance(part, DurationLimit)],
            [*self._in_every_order(network.constraints, pinned), *self._duration_gaps(pinned)],
            len(network.ranks),
            resources,
            ordered,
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
            for own in self.trace.window_conditions
        ]

    @contextmanager
    def _translating(self, variables: Iterable[Variable]) -> Iterator[list[Part]]:
        """Collect the parts of one thing that involves these variables. If the block fails, they are all refused."""
        translated = _Translated(self.changing.intersection(variables), [])
        self.translated.append(translated)
        try:
            yield translated.parts
        except (NotLinear, Undefined):
            self.refused |= translated.variables

    def _translate_step(self, step: int) -> None:
        action, windows = self.trace.actions[step - 1], self.windows[step - 1].conditions
        for moment, snap in zip(Moment, action.snaps, strict=False):
            if moment is Moment.THROUGHOUT or point_of(step, moment) in self.snaps:
                for condition in (c for c in snap.conditions if (moment, c) not in windows):
                    self._translate_condition(step, moment, condition)
        if variables := self._duration_reads(step):
            with self._translating(variables) as parts:
                parts += self._duration_limits(step)
        if self.piece.cuts(step):  # What it reads at one end matters at the other, which is outside.
            guards = (g.condition for e in action.snaps[-1].guarded for g in e.guards)
            self.refused |= self.changing & (variables | reads(*guards))

    def _translate_condition(self, step: int, moment: Moment, condition: Condition) -> None:
        """Each conjunct is kept apart, so that a pinned variable in one does not pin the variables of the others."""
        try:
            for need in self._needs(step, moment, condition):
                self.translated.append(_Translated(frozenset(variables_of(need.formula)), [need]))
        except NotLinear:
            self.translated.append(_Translated(self.changing & self._with_duration(step, condition), []))
            self.refused |= self.translated[-1].variables

    def _needs(self, step: int, moment: Moment, condition: Condition) -> list[Need]:
        """A need for each conjunct of a step's condition that does not always hold."""
        formula = self.simplifier.formula(condition, partial(self._duration, step))
        first, last = point_of(step, moment), start(step) if moment is Moment.START else end(step)
        # The invariant of a step that the piece cuts must hold from the piece's beginning, or until its end.
        first, last = first if first in self.snaps else INITIAL, last if last in self.snaps else FINAL
        return [Need(step, moment, first, last, part, condition) for part in _conjuncts(formula)]

    def _translate_goals_and_rules(self) -> None:
        def require(condition: Condition, moment: Moment, rule: Constraint | Norm | None) -> None:
            first = INITIAL if moment is Moment.THROUGHOUT else FINAL
            with self._translating(reads(condition)) as parts:
                formulas = _conjuncts(self.simplifier.formula(condition))
                parts += (Need(0, moment, first, FINAL, formula, condition, rule) for formula in formulas)

        for goal in self.piece.goals(self.changing):
            require(goal, Moment.END, None)
        for constraint, norm in ground_constraints(self.trace.task):
            if constraint.operator == "always":
                for part in conjuncts(constraint.conditions[0]):
                    require(part, Moment.THROUGHOUT, norm or constraint)
            elif constraint.operator != "at end":
                with self._translating(reads(*constraint.conditions)) as parts:
                    if not self.piece.is_whole:
                        raise NotLinear  # The rule is about states outside the piece too.
                    parts.append(
                        TrajectoryRule(constraint, tuple(map(self.simplifier.formula, constraint.conditions)))
                    )
            elif self.piece.is_whole:
                require(constraint.conditions[0], Moment.END, constraint)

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
        # No amount is needed for a fluent such as a total cost. Its write only makes points mutex.
        amounts = [change.amount] if isinstance(change, Update) and variable in relevant else []
        read = self._with_duration(step, *(guard.condition for guard in effect.guards), *amounts)
        with self._translating({variable, *read}) as parts:
            guards = tuple(need for g in effect.guards for need in self._needs(step, g.moment, g.condition))
            if isinstance(change, Update):
                use: Use = "changes" if change.additive else "sets"
                amount = self._amount(step, change).at(point) if amounts else None
                parts.append(Write(point, variable, use, amount, guards, reads(change.amount)))
            else:
                use = "deletes" if isinstance(change, Not) else "adds"
                parts.append(Write(point, variable, use, None, guards))

    def _amount(self, step: int, update: Update) -> Linear:
        """What an `increase` or a `decrease` adds to its fluent, or else what the fluent is set to."""
        amount = update.result(Number(Fraction(0)) if update.additive else update.fluent)
        return self.simplifier.linear(amount, partial(self._duration, step))

    def _with_duration(self, step: int, *expressions: Expression) -> frozenset[Variable]:
        """What the expressions of a step read, also through `?duration`."""
        variables = reads(*expressions)
        return (
            variables | self._duration_reads(step) if TimeTerm.DURATION in walk(*expressions) else variables
        )

    def _duration_reads(self, step: int) -> frozenset[Variable]:
        """The changing fluents on which the step's duration depends."""
        if step == self.overrun or step in self.encoding.options.took:
            return frozenset()
        return self.changing & reads(*(bound.limit for bound in self.trace.actions[step - 1].bounds))

    def _duration_limits(self, step: int) -> list[DurationLimit]:
        return [
            DurationLimit(step, b.operator, self.simplifier.linear(b.limit).at(point_of(step, b.moment)))
            for b in self.trace.actions[step - 1].bounds
        ]

    def _duration(self, step: int) -> Linear:
        """The value of `?duration` in a condition or an effect. A duration that is a choice has to be pinned."""
        span, printed = self.trace.spans[step - 1], Linear(self.encoding.spans[step - 1].shortest)
        if self.piece.cuts(step):
            self.pinned_durations.add(step)
            return printed
        # A duration that depends on the state can be written out, if an equation gives it.
        if self._duration_reads(step):
            if fixed := [limit.limit for limit in self._duration_limits(step) if limit.operator == "="]:
                return fixed[0]
        elif step != self.overrun and (step in self.encoding.options.took or span.shortest == span.longest):
            return printed
        if self.relaxed:
            raise NotLinear
        self.pinned_durations.add(step)
        return printed

    def _readers(self, written: Collection[Variable]) -> dict[Variable, list[int]]:
        """The points that read each written variable. A read that a window stands for is left to the window."""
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
            may_overrun = step == self.overrun and not self.trace.actions[step - 1].throughout.writes
            if longest is not None and not may_overrun:
                yield Gap(end(step), start(step), -self.encoding.ticks(longest), Origin("longest"))

    def _span(self, step: int, pinned: frozenset[Variable]) -> Span:
        """The durations that the step can have in some order."""
        action, own = self.trace.actions[step - 1], self.encoding.spans[step - 1]
        is_given = step in self.encoding.options.took or step in self.pinned_durations
        if not action.end or is_given or self.piece.cuts(step):
            return own
        if (variables := self._duration_reads(step)) and (self.relaxed or pinned.isdisjoint(variables)):
            # The duration depends on the state, so a `DurationLimit` bounds it.
            is_choice = all(bound.operator == "<=" for bound in action.bounds)
            return self.encoding.as_interval(Span()) if is_choice else Span()
        span = self.trace.spans[step - 1]
        return own if span.shortest == span.longest or variables else self.encoding.as_interval(span)


def _conjuncts(formula: Formula) -> Sequence[Formula]:
    return formula.parts if isinstance(formula, AllOf) else [formula]


def _certain_act(act: Act) -> Act:
    """What the event does in every order: all but its conditional effects."""
    snap = act.event.snap
    return Act(act.event, snap.adds, snap.deletes, snap.updates)
