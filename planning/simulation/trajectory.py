"""The faults of a run as a whole: broken PDDL3 constraints and broken norms."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from math import inf
from operator import attrgetter
from typing import NamedTuple

from planning.model.domain import IF_EVER_WITHIN, Constraint
from planning.model.expression import Binding, Condition, Fluent, Variable, conjuncts, reads
from planning.model.ground import extensions, ground_goals, instantiate
from planning.model.norm import Always, Avoid, Deadline, DueTime, Forbid, Norm, rule_name
from planning.model.numbers import decimal
from planning.model.task import Task, per_task
from planning.simulation.continuous import Sample
from planning.simulation.happenings import Happening
from planning.simulation.run import Fault, FaultKind, Run
from planning.simulation.state import State
from planning.words import capital

StepName = Callable[[int], str]

_KINDS = {"always": FaultKind.ALWAYS, "within": FaultKind.DEADLINE, IF_EVER_WITHIN: FaultKind.DEADLINE}


class TruthChange(NamedTuple):
    """From `time` on, a constraint's first and last conditions have these truth values, because of `step`."""

    time: Fraction
    first: bool
    last: bool
    step: int | None = None


@per_task
def ground_constraints(task: Task) -> Sequence[tuple[Constraint, Norm | None]]:
    """Every ground constraint of the task, with the `always` norm or the hard due time that it stands for, if any."""
    lifted: list[tuple[Constraint, Norm | None]]
    lifted = [(constraint, None) for constraint in task.domain.constraints + task.problem.constraints]
    lifted += [(Constraint("always", (), (n.condition,)), n) for n in task.norms if isinstance(n, Always)]
    lifted += [(constraint_for(task, due), due) for due in task.due_times if due.is_hard]
    return [(ground, norm) for constraint, norm in lifted for ground in instances(task, constraint, {})]


def constraint_for(task: Task, due: DueTime) -> Constraint:
    """The due time as a hard limit. If the goal asks for its condition, that is a plain `within`."""
    condition = instantiate(task, due.condition, {})
    is_goal = _goals(task).issuperset(conjuncts(condition))
    return Constraint("within" if is_goal else IF_EVER_WITHIN, (due.time,), (condition,))


@per_task
def _goals(task: Task) -> frozenset[Condition]:
    return frozenset(ground_goals(task))


def first_held(run: Run) -> dict[DueTime, Fraction | None]:
    """For each due time of the task, when its condition first holds."""
    dues = run.task.due_times
    histories = truth_histories(run, [(instantiate(run.task, due.condition, {}),) for due in dues])
    times = (next((change.time for change in history if change.first), None) for history in histories)
    return dict(zip(dues, times, strict=True))


def instances(task: Task, constraint: Constraint, binding: Binding) -> Iterator[Constraint]:
    """The ground constraint for each way to extend the binding over the constraint's variables."""
    for full in extensions(task, binding, constraint.variables, *constraint.conditions):
        conditions = tuple(instantiate(task, condition, full) for condition in constraint.conditions)
        yield Constraint(constraint.operator, constraint.times, conditions)


def trajectory_faults(run: Run, step_name: StepName) -> Iterator[Fault]:
    """The constraints and norms that the run breaks."""
    for norm in run.task.norms:
        yield from _broken(run, norm, step_name)
    constraints = ground_constraints(run.task)
    if not constraints:
        return
    histories = truth_histories(run, [constraint.conditions for constraint, _ in constraints])
    for (constraint, source), history in zip(constraints, histories, strict=True):
        change = violation(constraint, history)
        # A norm binds the plan, not the timed literals that come after its end.
        if change is not None and not (isinstance(source, Always) and change.time > run.makespan):
            yield _fault(run, constraint, source, change, step_name)


def _broken(run: Run, norm: Norm, step_name: StepName) -> Iterator[Fault]:
    """The faults under a `Deadline`, `Forbid` or `Avoid` norm. The others are checked as constraints."""
    rule = rule_name(norm)
    if isinstance(norm, Deadline) and run.makespan > norm.time:
        message = f"The plan ends at {decimal(run.makespan)}, which breaks {rule}."
        yield Fault(FaultKind.DEADLINE, None, run.makespan, message, norm=norm)
    for number, (step, action) in enumerate(zip(run.plan.steps, run.actions, strict=True), 1):
        if (isinstance(norm, Forbid) and norm.pattern.covers(step.action)) or (
            isinstance(norm, Avoid) and action and norm.variable in action.reads
        ):
            message = f"{capital(step_name(number))} breaks {rule}."
            yield Fault(FaultKind.FORBIDDEN_STEP, number, step.start, message, norm=norm)


def _fault(
    run: Run, constraint: Constraint, norm: Norm | None, change: TruthChange, step_name: StepName
) -> Fault:
    rule = rule_name(norm or constraint)
    about = reads(*constraint.conditions)
    culprit = step_name(change.step) if change.step else None
    message = f"{capital(culprit or 'the plan')} breaks {rule} at {decimal(change.time)}."
    values: dict[Fluent, Fraction | None] = {}
    if isinstance(norm, DueTime):
        time = run.first_held[norm]
        message = f"The plan misses {rule}: it {'never holds' if time is None else f'first holds at {decimal(time)}'}."
    elif norm:
        fluents = sorted(variable for variable in about if isinstance(variable, Fluent))
        values = dict.fromkeys(fluents) | values_at(run, change.time, fluents)
        message += "".join(f" {f} is then {decimal(v)}." for f, v in values.items() if v is not None)
    kind = _KINDS.get(constraint.operator, FaultKind.CONSTRAINT)
    condition = constraint.conditions[-1]
    return Fault(kind, change.step, change.time, message, condition, about, values, culprit, norm=norm)


def values_at(run: Run, time: Fraction, fluents: Sequence[Fluent]) -> dict[Fluent, Fraction]:
    """The values of these fluents after all that happens until this time. An undefined fluent is left out."""
    state = run.final
    following = bisect_right(run.happenings, time, key=attrgetter("time"))
    if fluents and following < len(run.happenings):
        change = next(run.walk(following))
        state = segment.state_at(time, fluents) if (segment := change.segment) else change.before
    return {fluent: state.values[fluent] for fluent in fluents if fluent in state.values}


def truth_histories(run: Run, watched: list[tuple[Condition, ...]]) -> list[list[TruthChange]]:
    """For each constraint's conditions, their truth in the initial state and every later change of it."""
    readers: dict[Variable, list[int]] = {}
    for index, conditions in enumerate(watched):
        for variable in reads(*conditions):
            readers.setdefault(variable, []).append(index)

    def truth(state: State, conditions: tuple[Condition, ...]) -> tuple[bool, bool]:
        first = bool(state.holds(conditions[0]))
        return first, first if len(conditions) == 1 else bool(state.holds(conditions[-1]))

    initial = State.initial(run.task)
    histories = [[TruthChange(Fraction(0), *truth(initial, conditions))] for conditions in watched]
    del initial  # The walk has two states of its own, and those of a large task take much memory.

    def note(index: int, at: Sample | Happening, state: State, step: int | None) -> None:
        now, before = truth(state, watched[index]), histories[index][-1]
        # The time of a happening is slow to work out, so it is asked for only if something changed.
        if now != (before.first, before.last):
            histories[index].append(TruthChange(at.time, *now, step))

    # Only the conditions that read a variable that has changed are tested again.
    for change in run.walk():
        happening = change.happening
        if not readers.keys().isdisjoint(happening.reached) and (segment := change.segment):
            for index in {index for fluent in segment.reached for index in readers.get(fluent, ())}:
                for sample in segment.samples(watched[index]):
                    note(index, sample, sample.state, None)
        writers: dict[int, int] = {}
        for act in happening.acts:
            for variable in act.writes:
                for index in readers.get(variable, ()):
                    writers[index] = act.event.step
        for index, step in writers.items():
            note(index, happening, change.after, step or None)
    return histories


def violation(constraint: Constraint, history: list[TruthChange]) -> TruthChange | None:
    """The change in the history of a ground constraint's conditions that breaks the constraint, if any."""
    times, holding = constraint.times, [change for change in history if change.first]
    match constraint.operator:
        case "at end":
            return None if history[-1].first else history[-1]
        case "sometime":
            return None if holding else history[-1]
        case "within":
            return None if holding and holding[0].time <= times[0] else TruthChange(times[0], False, False)
        case "if-ever-within":
            return TruthChange(times[0], False, False) if holding and holding[0].time > times[0] else None
        case "at-most-once":
            return holding[1] if len(holding) > 1 else None
        case "sometime-before":
            # The last condition must hold strictly before the first one ever does.
            earliest = next((change for change in history if change.first or change.last), None)
            return earliest if earliest and earliest.first else None
        case "sometime-after" | "always-within":
            # `waiting` is the earliest time of the first condition that the last one has not answered yet.
            waiting = None
            for change in history:
                if waiting and times and change.time > waiting.time + times[0]:
                    break
                waiting = None if change.last else waiting or (change if change.first else None)
            return waiting
        case "hold-during" | "hold-after":
            # This is `always`, for the part of the history from the first time until the second, if there is one.
            at_start = [change for change in history if change.time <= times[0]][-1]._replace(time=times[0])
            end = times[1] if len(times) > 1 else inf
            history = [at_start, *(change for change in history if times[0] < change.time < end)]
    return next((change for change in history if not change.first), None)
