"""The faults of a run as a whole: broken PDDL3 constraints and broken norms."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from operator import attrgetter
from typing import NamedTuple

from planning.model.domain import Constraint
from planning.model.expression import Binding, Condition, Fluent, Variable, reads
from planning.model.ground import extensions, instantiate
from planning.model.norm import Always, Avoid, Deadline, Forbid, Norm, rule_name
from planning.model.numbers import decimal
from planning.model.task import Task, per_task
from planning.simulation.run import Fault, FaultKind, Run
from planning.simulation.state import State
from planning.words import capital

StepName = Callable[[int], str]

_KINDS = {"always": FaultKind.ALWAYS, "within": FaultKind.DEADLINE}


class TruthChange(NamedTuple):
    """From `time` on, a constraint's first and last conditions have these truth values, because of `step`."""

    time: Fraction
    first: bool
    last: bool
    step: int | None = None


@per_task
def ground_constraints(task: Task) -> Sequence[tuple[Constraint, Norm | None]]:
    """Every ground constraint of the task, with the `always` norm that it stands for, if any."""
    lifted: list[tuple[Constraint, Norm | None]]
    lifted = [(constraint, None) for constraint in task.domain.constraints + task.problem.constraints]
    lifted += [(Constraint("always", (), (n.condition,)), n) for n in task.norms if isinstance(n, Always)]
    return [(ground, norm) for constraint, norm in lifted for ground in instances(task, constraint, {})]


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
        if change is not None and not (source and change.time > run.makespan):
            yield _fault(run, constraint, source, change, step_name)


def _broken(run: Run, norm: Norm, step_name: StepName) -> Iterator[Fault]:
    """The faults under a `Deadline`, `Forbid` or `Avoid` norm. An `Always` norm is checked as a constraint."""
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
    message = f"{(culprit or 'the plan').capitalize()} breaks {rule} at {decimal(change.time)}."
    values: dict[Fluent, Fraction | None] = {}
    if norm:
        fluents = sorted(variable for variable in about if isinstance(variable, Fluent))
        values = dict(zip(fluents, map(values_at(run, change.time, fluents).get, fluents), strict=True))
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

    def truth(state: State, index: int) -> tuple[bool, bool]:
        conditions = watched[index]
        first = bool(state.holds(conditions[0]))
        return first, first if len(conditions) == 1 else bool(state.holds(conditions[-1]))

    state = State.initial(run.task)
    histories = [[TruthChange(Fraction(0), *truth(state, index))] for index in range(len(watched))]
    del state  # The walk has two states of its own, and those of a large task take much memory.

    def note(index: int, time: Fraction, state: State, step: int | None) -> None:
        now, before = truth(state, index), histories[index][-1]
        if now != (before.first, before.last):
            histories[index].append(TruthChange(time, *now, step))

    # Only the conditions that read a variable that has changed are tested again.
    for change in run.walk():
        happening = change.happening
        if not readers.keys().isdisjoint(happening.reached) and (segment := change.segment):
            for index in {index for fluent in segment.reached for index in readers.get(fluent, ())}:
                for sample in segment.samples(watched[index]):
                    note(index, sample.time, sample.state, None)
        writers: dict[int, int] = {}
        for act in happening.acts:
            for variable in readers.keys() & act.writes:
                writers.update(dict.fromkeys(readers[variable], act.event.step))
        for index, step in writers.items():
            note(index, happening.time, change.after, step or None)
    return histories


def violation(constraint: Constraint, history: list[TruthChange]) -> TruthChange | None:
    """The change in the history of a ground constraint's conditions that breaks the constraint, if any."""
    return _VIOLATION[constraint.operator](history, *constraint.times)


def _at_end(history: list[TruthChange]) -> TruthChange | None:
    return None if history[-1].first else history[-1]


def _always(history: list[TruthChange]) -> TruthChange | None:
    return next((change for change in history if not change.first), None)


def _sometime(history: list[TruthChange]) -> TruthChange | None:
    return None if any(change.first for change in history) else history[-1]


def _within(history: list[TruthChange], limit: Fraction) -> TruthChange | None:
    return None if any(t.first and t.time <= limit for t in history) else TruthChange(limit, False, False)


def _at_most_once(history: list[TruthChange]) -> TruthChange | None:
    rises = [change for change in history if change.first]
    return rises[1] if len(rises) > 1 else None


def _sometime_before(history: list[TruthChange]) -> TruthChange | None:
    first = next((change for change in history if change.first or change.last), None)
    return first if first and first.first else None


def _always_within(history: list[TruthChange], limit: Fraction | None = None) -> TruthChange | None:
    """With no limit this is `sometime-after`."""
    waiting = None
    for change in history:
        if waiting and limit is not None and change.time > waiting.time + limit:
            break
        waiting = None if change.last else waiting or (change if change.first else None)
    return waiting


def _hold_during(
    history: list[TruthChange], start: Fraction, end: Fraction | None = None
) -> TruthChange | None:
    """With no end this is `hold-after`."""
    at_start = [change for change in history if change.time <= start][-1]._replace(time=start)
    inside = [change for change in history if start < change.time and (end is None or change.time < end)]
    return _always([at_start, *inside])


_VIOLATION: dict[str, Callable[..., TruthChange | None]] = {
    "at end": _at_end,
    "always": _always,
    "sometime": _sometime,
    "within": _within,
    "at-most-once": _at_most_once,
    "sometime-before": _sometime_before,
    "sometime-after": _always_within,
    "always-within": _always_within,
    "hold-during": _hold_during,
    "hold-after": _hold_during,
}
"""For each operator, a function that returns the change that breaks the constraint, or None."""
