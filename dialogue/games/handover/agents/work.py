"""From a party's own steps to what it says of them: its handovers, and the lags among those."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction

from dialogue.games.handover.agents.model import Model
from dialogue.games.handover.protocol.anonymous import helpful_to, variable_of
from dialogue.games.handover.protocol.content import FIRST_HANDOVER, Handover, Part, Uses
from dialogue.support.wire import Amount, Data, Time, number_text
from planning.engines.lowering.rewriting import Leaf, condition_with
from planning.model.domain import Change, Moment, Update, reads_duration
from planning.model.expression import (
    Atom,
    Compare,
    Condition,
    Expression,
    Fluent,
    Not,
    Number,
    Or,
    TimeTerm,
    form,
    reads,
    walk,
)
from planning.model.ground import Snap
from planning.model.numbers import TOLERANCE
from planning.model.plan import Call, Step
from planning.simulation.continuous import flows_of
from planning.simulation.happenings import Act
from planning.simulation.run import Run
from planning.simulation.state import State, Undefined
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.projection import Lag, earliest_times, lags_of, projected
from planning.timing.trace import BEGIN, FINISH, end, start, trace_of

_FAR = 10**12


@dataclass(frozen=True)
class OwnStep(Data):
    """A step by its number in the run that it came from. It has no `duration` if its lags decide that."""

    number: int
    name: str
    args: tuple[str, ...]
    durative: bool
    duration: Time | None


@dataclass(frozen=True)
class Work(Data):
    """The private steps and `lags` behind a `part`. `shown` has the number of the step behind each handover.

    The steps with the numbers in `overruled` have real durations, which count in place of the model's.
    """

    part: Part
    steps: tuple[OwnStep, ...]
    lags: tuple[tuple[int, int, Amount], ...]
    shown: tuple[int, ...]
    overruled: tuple[int, ...] = ()

    def lags_with(self, starts: Sequence[Fraction]) -> list[Lag]:
        """The private lags, with each handover no earlier than its start."""
        held = (Lag(BEGIN, start(number), time) for number, time in zip(self.shown, starts, strict=True))
        return [*(Lag(*lag) for lag in self.lags), *held]

    def timed(self, starts: Sequence[Fraction]) -> dict[int, Step]:
        """The steps by number, each as early as it can be if the handovers have these starts."""
        times = earliest_times(self.lags_with(starts))
        assert times, "The lags of work that has been scheduled have no cycle."
        steps = {}
        for step in self.steps:
            begins = times[start(step.number)]
            is_flexible = step.durative and step.duration is None
            duration = times[end(step.number)] - begins if is_flexible else step.duration
            steps[step.number] = Step(begins, Call(step.name, step.args), duration)
        return steps


def work_in(model: Model, run: Run, handovers: Mapping[int, Handover] | None = None) -> tuple[Work, Encoding]:
    """The party's work in a run that may also have anonymous steps, and the encoding of the whole run.

    If the `handovers` are known, they are given by step number, in the order that they shall have in the part.
    """
    own = [n for n, step in enumerate(run.plan.steps, 1) if step.action.name in model.task.domain.actions]
    handovers = handovers_in(model, run, own) if handovers is None else handovers
    took = {
        number: _rounded(run, number)
        for number in own
        if run.plan.step(number).duration is not None
        and (number in handovers or run.spans[number - 1].shortest == run.spans[number - 1].longest)
    }
    encoding = Encoding(trace_of(run), ScheduleOptions(took=took))
    private = [order for order in encoding.orderings if not all(map(model.is_shared, order.variables))]
    lags = [lag for lag in lags_of(encoding, private, set(own)) if lag.before != FINISH]
    points = {BEGIN: BEGIN, FINISH: FINISH} | {start(n): i for i, n in enumerate(handovers, FIRST_HANDOVER)}
    part = Part(
        tuple(replace(handover, duration=took.get(number)) for number, handover in handovers.items()),
        tuple((points[a], points[b], least) for a, b, least in projected(lags, points)),
        len(own) if model.common.is_untimed else 0,
    )
    steps = []
    for number in own:
        step, (shortest, longest) = run.plan.step(number), encoding.spans[number - 1]
        duration = shortest if step.duration is not None and shortest == longest else None
        steps.append(OwnStep(number, *step.action, step.duration is not None, duration))
    return Work(part, tuple(steps), tuple(lags), tuple(handovers)), encoding


def _rounded(run: Run, number: int) -> Fraction:
    """The step's duration, rounded to the tolerance. The exact quotient of two private numbers would show them both."""
    step = run.plan.step(number)
    assert step.duration is not None
    if reads_duration(run.task.domain.actions[step.action.name]):
        return step.duration
    return rounded(step.duration)


def rounded(duration: Fraction) -> Fraction:
    return max(round(duration / TOLERANCE), 1) * TOLERANCE


def handovers_in(model: Model, run: Run, own: Collection[int]) -> dict[int, Handover]:
    """The handover of each of these steps, by step number.

    A step has none if it changes nothing shared, and reads nothing shared that can ever change.
    """
    shown = {
        number: action
        for number in sorted(own)
        if (action := run.actions[number - 1])
        and any(
            model.is_contested(v) or (v in run.task.timelines and model.is_shared(v))
            for v in action.reads | action.writes
        )
    }
    uses: dict[int, dict[Moment, Uses]] = {number: {} for number in shown}
    for change in run.walk():
        for act in change.happening.acts:
            number, moment, snap, _ = act.event
            if number not in shown:
                continue
            duration, throughout = run.plan.step(number).duration, shown[number].throughout
            changes = list(_changes(model, act, change.before, duration))
            uses[number][moment] = _uses(model, snap, change.before, duration, changes)
            if moment is Moment.START:
                # Rates are read as the step starts, but invariants have to hold only once it has started.
                rates = list(_rates(model, run, number, throughout, change.before))
                uses[number][Moment.THROUGHOUT] = _uses(model, throughout, change.after, duration, rates)
    return {
        number: Handover.of(run.plan.step(number).duration, [own.get(moment, Uses()) for moment in Moment])
        for number, own in uses.items()
    }


def change_text(change: Change) -> str:
    if isinstance(change, Update) and isinstance(change.amount, Number):
        return form(change.operator, change.fluent, number_text(change.amount.value))
    return str(change)


def _changes(model: Model, act: Act, state: State, duration: Fraction | None) -> Iterator[Change]:
    """The act's changes to shared variables, with each amount as a plain number."""
    yield from filter(model.is_shared, act.adds)
    yield from map(Not, filter(model.is_shared, act.deletes))
    for update in act.updates:
        if model.is_shared(update.fluent):
            try:
                yield replace(update, amount=Number(state.value(update.amount, duration)))
            except Undefined:
                continue


def _rates(model: Model, run: Run, number: int, snap: Snap, state: State) -> Iterator[Update]:
    """The continuous effects on shared fluents of a step that starts in this state, each with its rate as a number."""
    if not snap.writes:
        return
    printed = run.plan.step(number).duration or Fraction(0)
    exact = run.spans[number - 1].unrounded(printed, TOLERANCE)
    for flow in flows_of(number, snap, state, printed, exact):
        if model.is_shared(flow.update.fluent):
            with suppress(Undefined):
                yield replace(
                    flow.update, amount=Number(state.value(flow.update.amount, exact) * flow.stretch)
                )


def _uses(
    model: Model, snap: Snap, state: State, duration: Fraction | None, changes: Sequence[Change]
) -> Uses:
    amounts = {c.amount.value for c in changes if isinstance(c, Update) and isinstance(c.amount, Number)}
    needs: list[Condition] = []
    for condition in snap.conditions:
        if model.is_public(condition) and TimeTerm.DURATION not in walk(condition):
            needs.append(condition)
        elif any(map(model.is_contested, reads(condition))):
            needs += _shared_needs(model, condition, state, duration, amounts)
    updated_by = reads(*(update.amount for update in snap.possible_updates))
    read = set(filter(model.is_shared, snap.reads | updated_by)) - reads(*needs)
    return Uses(sorted_texts(needs), sorted_texts(read), tuple(sorted(map(change_text, changes))))


def _shared_needs(
    model: Model, condition: Condition, state: State, duration: Fraction | None, said: Collection[Fraction]
) -> Iterator[Condition]:
    """What a condition that is partly private needs of shared variables.

    The condition may fail in a given plan that has not met the others yet. It then needs any shared fact that helps.
    """
    if state.holds(condition, duration):
        for part in state.deciding(condition, duration):
            yield from _shared_side(model, part, state, duration, said)
        return
    literals = (product for product in helpful_to(condition) if not isinstance(product, Fluent))
    if ways := [way for way in literals if model.is_contested(variable_of(way)) and not state.holds(way)]:
        yield ways[0] if len(ways) == 1 else Or(tuple(ways))


def _shared_side(
    model: Model, part: Atom | Compare, state: State, duration: Fraction | None, said: Collection[Fraction]
) -> Iterator[Condition]:
    """Shared conditions that keep the truth of one part of a condition that is partly private.

    Every number in such a condition is private, be it a fluent or written out. It is stated only if the step changes
    a shared fluent by that amount, and so says it anyway.
    Otherwise the need is stated by the present value of the shared fluent, which is enough and tells nothing more.
    A fluent that the party changes continuously has no one value, so it counts only as read.
    """
    contested = sorted(filter(model.is_contested, reads(part)))
    if isinstance(part, Atom):
        yield from (part if state.holds(part) else Not(part) for _ in contested)
        return
    truth = state.holds(part, duration)
    private: Mapping[Leaf, Fraction | None] = {
        leaf: state.values.get(leaf) if isinstance(leaf, Fluent) else duration
        for leaf in walk(part)
        if isinstance(leaf, TimeTerm) or (isinstance(leaf, Fluent) and not model.is_shared(leaf))
    }

    def put(leaf: Leaf) -> Expression:
        value = private.get(leaf)
        return leaf if value is None else Number(value)

    written = [leaf.value for leaf in walk(part) if isinstance(leaf, Number)]
    if contested and all(value in said for value in (*private.values(), *written)):
        yield condition_with(part, put, bool(truth))
        return
    for fluent in (fluent for fluent in contested if fluent.name not in model.task.domain.continuous):
        if isinstance(fluent, Fluent) and (value := state.values.get(fluent)) is not None:
            trials = {">=": value + _FAR, "<=": value - _FAR}
            safe = (
                s
                for s, far in trials.items()
                if State(set(), {**state.values, fluent: far}).holds(part, duration) == truth
            )
            yield Compare(next(safe, "="), fluent, Number(value))


def sorted_texts(parts: Iterable[object]) -> tuple[str, ...]:
    return tuple(sorted(set(map(str, parts))))
