"""Judging a whole run: PDDL3 constraints and norms."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from planning.model.domain import Constraint
from planning.model.expression import Condition, Fluent, Variable, reads
from planning.model.ground import extensions, instantiate
from planning.model.norm import Always, Avoid, Deadline, Forbid, Norm
from planning.model.numbers import decimal
from planning.model.task import Task, per_task
from planning.simulation.run import Fault, FaultKind, Run
from planning.simulation.state import State
from planning.words import capital

StepName = Callable[[int], str]

_KINDS = {"always": FaultKind.ALWAYS, "within": FaultKind.DEADLINE}


class Turn(NamedTuple):
    """From `time` on, a constraint's first and last conditions have these truth values, owing to `step`."""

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
    return [
        (Constraint(c.operator, c.times, tuple(instantiate(task, p, binding) for p in c.conditions)), norm)
        for c, norm in lifted
        for binding in extensions(task, {}, c.variables, *c.conditions)
    ]


def trajectory_faults(run: Run, step_name: StepName) -> Iterator[Fault]:
    """The constraints and norms that the run breaks."""
    for norm in run.task.norms:
        yield from _broken(run, norm, step_name)
    constraints = ground_constraints(run.task)
    histories = (
        _histories(run, [constraint.conditions for constraint, _ in constraints]) if constraints else []
    )
    for (constraint, source), history in zip(constraints, histories, strict=True):
        turn = _BREACH[constraint.operator](history, *constraint.times)
        # A norm binds the plan, not the timed literals that come after its end.
        if turn is not None and not (source and turn.time > run.makespan):
            yield _fault(run, constraint, source, turn, step_name)


def _broken(run: Run, norm: Norm, step_name: StepName) -> Iterator[Fault]:
    rule = f"the norm {norm.name} ({norm})"
    if isinstance(norm, Deadline) and run.makespan > norm.time:
        message = f"The plan ends at {decimal(run.makespan)}, which breaks {rule}."
        yield Fault(FaultKind.DEADLINE, None, run.makespan, message, norm=norm)
    for number, (step, action) in enumerate(zip(run.plan.steps, run.actions, strict=True), 1):
        if (isinstance(norm, Forbid) and norm.pattern.covers(step.action)) or (
            isinstance(norm, Avoid) and action and norm.variable in action.reads
        ):
            message = f"{capital(step_name(number))} breaks {rule}."
            yield Fault(FaultKind.FORBIDDEN_STEP, number, step.start, message, norm=norm)


def _fault(run: Run, constraint: Constraint, norm: Norm | None, turn: Turn, step_name: StepName) -> Fault:
    rule = f"the norm {norm.name} ({norm})" if norm else f"the constraint {constraint}"
    about = reads(*constraint.conditions)
    culprit = step_name(turn.step) if turn.step else None
    message = f"{(culprit or 'the plan').capitalize()} breaks {rule} at {decimal(turn.time)}."
    values: dict[Fluent, Fraction | None] = {}
    if norm:
        state = next((s for happening, s in run.states() if happening.time >= turn.time), run.final)
        values = {v: state.values.get(v) for v in sorted(about) if isinstance(v, Fluent)}
        message += "".join(f" {f} is then {decimal(v)}." for f, v in values.items() if v is not None)
    kind = _KINDS.get(constraint.operator, FaultKind.CONSTRAINT)
    condition = constraint.conditions[-1]
    return Fault(kind, turn.step, turn.time, message, condition, about, values, culprit, norm=norm)


def _histories(run: Run, watched: list[tuple[Condition, ...]]) -> list[list[Turn]]:
    """For each constraint, the turns that its conditions take, from the initial state on."""
    watchers: dict[Variable, list[int]] = {}
    for index, conditions in enumerate(watched):
        for variable in reads(*conditions):
            watchers.setdefault(variable, []).append(index)

    def truth(state: State, index: int) -> tuple[bool, bool]:
        results = [bool(state.holds(condition)) for condition in watched[index]]
        return results[0], results[-1]

    initial = State.initial(run.task)
    histories = [[Turn(Fraction(0), *truth(initial, index))] for index in range(len(watched))]
    for happening, state in run.states():
        touched = {
            index: act.event.step
            for act in happening.acts
            for variable in act.writes
            for index in watchers.get(variable, ())
        }
        for index, step in touched.items():
            if (now := truth(state, index)) != histories[index][-1][1:3]:
                histories[index].append(Turn(happening.time, *now, step or None))
    return histories


def _at_end(history: list[Turn]) -> Turn | None:
    return None if history[-1].first else history[-1]


def _always(history: list[Turn]) -> Turn | None:
    return next((turn for turn in history if not turn.first), None)


def _sometime(history: list[Turn]) -> Turn | None:
    return None if any(turn.first for turn in history) else history[-1]


def _within(history: list[Turn], limit: Fraction) -> Turn | None:
    return None if any(t.first and t.time <= limit for t in history) else Turn(limit, False, False)


def _at_most_once(history: list[Turn]) -> Turn | None:
    intervals_of = [turn for turn in history if turn.first]
    return intervals_of[1] if len(intervals_of) > 1 else None


def _sometime_before(history: list[Turn]) -> Turn | None:
    first = next((turn for turn in history if turn.first or turn.last), None)
    return first if first and first.first else None


def _always_within(history: list[Turn], limit: Fraction | None = None) -> Turn | None:
    """With no limit this is `sometime-after`."""
    waiting = None
    for turn in history:
        if waiting and limit is not None and turn.time > waiting.time + limit:
            break
        waiting = None if turn.last else waiting or (turn if turn.first else None)
    return waiting


def _hold_during(history: list[Turn], start: Fraction, end: Fraction | None = None) -> Turn | None:
    """With no end this is `hold-after`."""
    at_start = [turn for turn in history if turn.time <= start][-1]._replace(time=start)
    inside = [turn for turn in history if start < turn.time and (end is None or turn.time < end)]
    return _always([at_start, *inside])


_BREACH: dict[str, Callable[..., Turn | None]] = {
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
