"""The semantics of PDDL 2.1: applying a plan's happenings in order."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from fractions import Fraction
from functools import partial

from planning.model.domain import DurationBound, Effect, Moment, Update, target
from planning.model.expression import Atom, Condition, Fluent, Not, Variable, reads
from planning.model.ground import BadCall, GroundAction, Snap, UnknownAction, ground, ground_goals
from planning.model.known_times import by_number, step_numbers
from planning.model.numbers import decimal
from planning.model.plan import Plan, Step
from planning.model.task import Task
from planning.simulation.continuous import Flow, Segment, flows_of
from planning.simulation.faults import FaultLog
from planning.simulation.happenings import END, START, THROUGHOUT, Act, Event, Happening, clashes, timeline
from planning.simulation.run import Fault, FaultKind, Run, Span
from planning.simulation.state import State, Undefined, limited
from planning.words import capital

_NOTHING: frozenset[Variable] = frozenset()
_ZERO = Fraction(0)
_ANY_DURATION = Span(_ZERO)
_SPELLING_HINTS = 50
"""Only this many faults suggest a similar spelling, because the search is slow when there are many objects."""


class Execution:
    """One simulation of a timed plan, to its end.

    The effects of a step are applied even if the step has a fault, so that one fault does not cause faults in the
    later steps. `numbers` are as for `simulate`.
    """

    def __init__(self, task: Task, plan: Plan, tolerance: Fraction, numbers: Sequence[int] = ()) -> None:
        self.task, self.tolerance = task, tolerance
        self.state = State.initial(task)
        self.log = FaultLog(task, plan, self.state, numbers)
        self.actions = [self._ground(number, step) for number, step in enumerate(plan.steps, 1)]
        self.plan = self.log.plan = _without_instant_durations(plan, self.actions)
        self.spans = [_ANY_DURATION] * len(plan.steps)
        known = task.problem.known.took
        self.took = by_number(known, step_numbers(plan.steps)) if known else {}
        """The real durations, which overrule the model's."""
        self.running: dict[int, Snap] = {}
        """The invariants of the steps that have started and not ended."""
        self.readers: dict[Variable, set[int]] = defaultdict(set)
        """For each variable, the running steps whose invariants read it."""
        self.pending_effects: dict[int, Sequence[Effect]] = {
            number: action.end.guarded
            for number, action in enumerate(self.actions, 1)
            if action and action.end and action.end.guarded
        }
        """For each step that has not ended, the conditional end effects whose guards have held so far."""
        self.flows: dict[int, Sequence[Flow]] = {}
        """The continuous effects of the running steps."""
        self.scale, self.groups = timeline(task, self.plan, self.actions, tolerance)
        self.tick = 0

    @property
    def now(self) -> Fraction:
        return Fraction(self.tick, self.scale)

    def run(self) -> Run:
        """Carry out the happenings in order of time, and then test the goal."""
        happenings, is_continuous = [], bool(self.task.domain.continuous)
        for tick, events in self.groups:
            # Time passes. Continuous effects move their fluents, and may break an invariant on the way.
            reached = self._flow_until(tick, events) if self.flows else None
            self.tick = tick

            # Simultaneous events all see the same state, so nothing is changed until all have been looked at.
            acts = [self._act(event) for event in events]
            # If two events interfere, the plan is wrong in either order of them. So a condition on their variable
            # gets no fault of its own.
            clashing = _NOTHING
            for clash in clashes(acts) if len(acts) > 1 else ():
                self.log.clash(clash, self.now)
                clashing |= {clash.variable}
            for event in events:
                if event.step:
                    self._check_event(event, clashing)
            if is_continuous:
                self._start_and_end_flows(events)

            happening = self._apply(acts)
            happenings.append(happening._replace(reached=reached) if reached else happening)
            self._check_invariants(acts)
        if all(self.actions):  # Otherwise the goal may fail only because of an unknown step.
            for part in ground_goals(self.task):
                if not self.state.holds(part):
                    self.log.unmet(part, None, END, self.now)
        faults = tuple(self.log.faults)
        return Run(self.task, self.plan, self.actions, self.spans, happenings, self.state, faults)

    def _ground(self, number: int, step: Step) -> GroundAction | None:
        try:
            return ground(self.task, step.action)
        except BadCall as error:
            kind = FaultKind.UNKNOWN_ACTION if isinstance(error, UnknownAction) else FaultKind.BAD_ARGUMENT
            # The text of the error has a suggestion, which its plain `cause` lacks.
            cause = error if len(self.log.faults) < _SPELLING_HINTS else error.cause
            message = f"{capital(self.log.step_name(number))}: {cause}"
            self.log.faults.append(Fault(kind, number, step.start, message))
            return None

    def _act(self, event: Event) -> Act:
        """The effects that the event has in the present state."""
        step, moment, snap, _ = event
        # A conditional effect at the end may have guards at all three moments. It fires if it passes each in turn.
        if moment is START and step in self.pending_effects:
            self._test_pending(step, START)
        if not snap.guarded:
            return Act(event, snap.adds, snap.deletes, snap.updates)
        candidates = snap.guarded if moment is START else self.pending_effects.pop(step)
        fired = [effect.change for effect in _passing(candidates, moment, partial(self._holds, step, moment))]
        deleted = (target(change) for change in fired if isinstance(change, Not))
        return Act(
            event,
            snap.adds.union(change for change in fired if isinstance(change, Atom)),
            snap.deletes.union(fact for fact in deleted if isinstance(fact, Atom)),
            snap.updates + tuple(change for change in fired if isinstance(change, Update)),
        )

    def _test_pending(self, step: int, moment: Moment) -> None:
        """Drop the step's conditional end effects that have a guard for this moment which does not hold now."""
        holds = partial(self._holds, step, moment)
        self.pending_effects[step] = _passing(self.pending_effects[step], moment, holds)

    def _holds(self, step: int, moment: Moment, condition: Condition) -> bool:
        """Whether a condition of the step, for this moment, is met by the present state."""
        own = self.plan.steps[step - 1]
        if self.state.holds(condition, own.duration):
            return True
        # An invariant need not hold at the very start of its step. If its fluents move at once, it is left to
        # `_check_segment`: a tank that fills from empty does keep its level above 0.
        if moment is not THROUGHOUT or not self.flows or own.start < self.now:
            return False
        moving = {flow.update.fluent for flows in self.flows.values() for flow in flows}
        return not (moving & self.state.values.keys()).isdisjoint(reads(condition))

    def _check_conditions(self, step: int, moment: Moment, snap: Snap, excused: Set[Variable]) -> None:
        """Log each condition of the snap that is not met now, unless it reads an `excused` variable."""
        # Most conditions are plain facts, and one comparison of sets tests them all.
        for condition in snap.tests if snap.needs <= self.state.facts else snap.conditions:
            if not self._holds(step, moment, condition) and excused.isdisjoint(reads(condition)):
                self.log.unmet(condition, step, moment, self.now)

    def _check_event(self, event: Event, clashing: Set[Variable]) -> None:
        """Check the conditions and the duration of a step's start or end."""
        step, moment, snap, _ = event
        if snap.conditions:
            self._check_conditions(step, moment, snap, clashing)
        if step in self.took:
            took, duration = self.took[step], self.plan.steps[step - 1].duration or _ZERO
            self.spans[step - 1] = Span(took, took)
            if moment is START and not _meets(duration, "=", took, self.tolerance):
                problem = f"takes {decimal(took)}, not {decimal(duration)}."
                self.log.of_step(FaultKind.DURATION, step, self.now, problem, _NOTHING)
        elif snap.bounds:
            self._check_duration(step, snap.bounds)

    def _check_duration(self, step: int, bounds: Sequence[DurationBound]) -> None:
        """Test the bounds that are read now, and narrow the step's span to them."""
        shortest, longest = self.spans[step - 1]
        duration, problem = self.plan.steps[step - 1].duration, None
        for bound in bounds:
            try:
                limit = self.state.value(bound.limit)
            except Undefined as error:
                problem = f"has no defined duration: {error}."
                continue
            if bound.operator != "<=":
                # This is `max`, which is slow for fractions. The first bound needs only its sign.
                shortest = limit if shortest is _ZERO and limit.numerator >= 0 else max(shortest, limit)
            if bound.operator != ">=":
                longest = limit if longest is None else min(longest, limit)
            if not _meets(_ZERO if duration is None else duration, bound.operator, limit, self.tolerance):
                problem = _wrong_duration(duration, bound, limit)
        self.spans[step - 1] = Span(shortest, longest)
        if problem:
            about = reads(*(bound.limit for bound in bounds))
            self.log.of_step(FaultKind.DURATION, step, self.now, problem, about)

    def _apply(self, acts: list[Act]) -> Happening:
        """Apply simultaneous effects. Amounts are read before anything changes, and deletes come before adds."""
        facts, writers = self.state.facts, self.log.writers
        amounts: list[tuple[Event, Update, Fraction | None]] = []
        for act in acts:
            if act.updates:
                amounts += self._amounts(act)
            facts -= act.deletes
            for fact in act.deletes:
                writers[fact] = act.event
        for act in acts:
            facts |= act.adds
            for fact in act.adds:
                writers[fact] = act.event
        values: dict[Fluent, Fraction | None] = {}
        for event, update, amount in amounts:
            fluent, value = update.fluent, None
            try:
                value = None if amount is None else self.state.updated(update, amount)
            except Undefined as error:
                self._bad_effect(event, update, str(error))
            # After a fault the fluent has no value. The log then keeps quiet about all that reads it.
            if value is None:
                self.state.values.pop(fluent, None)
                self.log.undefined.add(fluent)
            else:
                self.state.values[fluent] = value
                self.log.undefined.discard(fluent)
            values[fluent], writers[fluent] = value, event
        return Happening(self.tick, self.scale, acts, values)

    def _amounts(self, act: Act) -> Iterator[tuple[Event, Update, Fraction | None]]:
        """Each numeric effect of the act with its amount. The amount is None if the effect has a fault."""
        event = act.event
        duration = self.plan.steps[event.step - 1].duration if event.step else None
        additive: dict[Fluent, bool] = {}
        for update in act.updates:
            try:
                # Two updates of one fluent at one instant have a result only if their order does not matter.
                if update.fluent in additive and not (update.additive and additive[update.fluent]):
                    raise Undefined(f"another of its effects changes {update.fluent} at the same instant")
                additive[update.fluent] = update.additive
                yield event, update, self.state.value(update.amount, duration)
            except Undefined as error:
                self._bad_effect(event, update, str(error))
                yield event, update, None

    def _bad_effect(self, event: Event, update: Update, cause: str) -> None:
        kind = FaultKind.END_EFFECT if event.moment is END else FaultKind.START_EFFECT
        about = reads(update.fluent, update.amount)
        effect = Effect(event.moment, update) if event.moment is THROUGHOUT else update
        self.log.of_step(kind, event.step, self.now, f"cannot apply {effect}: {cause}.", about)

    def _start_and_end_flows(self, events: list[Event]) -> None:
        for step, moment, _, _ in events:
            if moment is END:
                self.flows.pop(step, None)
            elif step and (action := self.actions[step - 1]) and action.throughout.writes:
                printed = self.plan.steps[step - 1].duration or _ZERO
                exact = self.spans[step - 1].unrounded(printed, self.tolerance)
                self.flows[step] = flows_of(step, action.throughout, self.state, printed, exact)

    def _flow_until(self, tick: int, events: list[Event]) -> dict[Fluent, Fraction]:
        """Let the continuous effects act until the next happening, and return the values that they reach."""
        values, until = self.state.values, Fraction(tick, self.scale)
        reached: dict[Fluent, Fraction] = {}
        for flow in [flow for own in self.flows.values() for flow in own]:
            fluent = flow.update.fluent
            try:
                change = flow.rate(self.state) * (until - self.now)
                reached[fluent] = limited(reached.get(fluent, values[fluent]) + change, fluent)
                self.log.writers[fluent] = flow.event
            except Undefined as error:
                self._bad_effect(flow.event, flow.update, str(error))
                self.log.undefined.add(fluent)
        reached = {fluent: value for fluent, value in reached.items() if fluent not in self.log.undefined}
        began = {fluent: values[fluent] for fluent in reached}
        values.update(reached)
        segment = Segment(self.now, until, self.state, began, reached)
        ending = {event.step for event in events if event.moment is END}
        for step in sorted({step for fluent in reached for step in self.readers.get(fluent, ())}):
            self._check_segment(step, segment, self.tolerance / 10 if step in ending else None)
        return reached

    def _check_segment(self, step: int, segment: Segment, margin: Fraction | None) -> None:
        """Check the step's invariants, and its effects' guards, while the fluents move."""
        failure = partial(segment.first_failure, clock=self.plan.steps[step - 1].duration, margin=margin)
        for condition in self.running[step].tests:
            if sample := failure(condition):
                self.log.broken(condition, step, segment, sample)
        if pending := self.pending_effects.get(step):
            self.pending_effects[step] = _passing(pending, THROUGHOUT, lambda guard: not failure(guard))

    def _check_invariants(self, acts: list[Act]) -> None:
        """Invariants hold on the open interval: after a step's start, and until just before its end.

        Only the steps that have just started, or that read a variable that has just been written, are tested. So the
        work does not grow with the number of steps that run at once.
        """
        running, readers = self.running, self.readers
        due: set[int] = set()
        for act in acts:
            step, moment, _, _ = act.event
            if moment is END:
                for variable in running.pop(step).reads if step in running else ():
                    readers[variable].discard(step)
            elif step and (action := self.actions[step - 1]) and action.end:
                snap = action.throughout
                if snap.conditions or step in self.pending_effects:
                    running[step] = snap
                    due.add(step)
                    for variable in snap.reads:
                        readers[variable].add(step)
            if running:
                for variable in act.writes:
                    if variable in readers:
                        due |= readers[variable]
        for step in sorted(due) if due else ():
            if step not in running:  # It has ended in this happening.
                continue
            if step in self.pending_effects:
                self._test_pending(step, THROUGHOUT)
            self._check_conditions(step, THROUGHOUT, running[step], _NOTHING)


def _passing(effects: Sequence[Effect], moment: Moment, holds: Callable[[Condition], bool]) -> list[Effect]:
    """The effects whose guards for this moment all hold."""
    return [e for e in effects if all(holds(guard.condition) for guard in e.guards if guard.moment is moment)]


def _meets(duration: Fraction, operator: str, limit: Fraction, tolerance: Fraction) -> bool:
    """Whether the duration meets a bound, within the tolerance. The sums use integers, for speed."""
    (a, b), (c, d) = duration.as_integer_ratio(), limit.as_integer_ratio()
    excess = a * d - c * b
    if excess == 0 or operator == ("<=" if excess < 0 else ">="):
        return True
    return abs(excess) * tolerance.denominator <= tolerance.numerator * b * d


def _wrong_duration(duration: Fraction | None, bound: DurationBound, limit: Fraction) -> str:
    wanted = {"=": "", "<=": "at most ", ">=": "at least "}[bound.operator] + decimal(limit)
    if duration is None:
        return f"gives no duration, but {bound} asks for {wanted}."
    rounded = abs(duration - limit) < Fraction(1, 100)
    hint = " If the planner rounded it, a tolerance of 0.01 allows for that." if rounded else ""
    return f"lasts {decimal(duration)}, but {bound} asks for {wanted}.{hint}"


def _without_instant_durations(plan: Plan, actions: Sequence[GroundAction | None]) -> Plan:
    """The plan with no duration on an instantaneous action. Some planners print one."""
    steps = tuple(
        step._replace(duration=None) if action and not action.end and step.duration is not None else step
        for step, action in zip(plan.steps, actions, strict=True)
    )
    return plan if steps == plan.steps else Plan(steps, plan.name)
