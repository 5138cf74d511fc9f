"""The ways in which a run can disagree with what is known about the times of its steps."""

from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction

from planning.model.known_times import StepInstant, StepKey, step_numbers
from planning.model.numbers import decimal
from planning.model.plan import Plan
from planning.model.task import Task
from planning.simulation.run import Fault, FaultKind, Run
from planning.words import capital

_END = StepInstant(None, is_end=True)


def known_time_faults(run: Run, step_name: Callable[[int], str], tolerance: Fraction) -> Iterator[Fault]:
    """The faults under `KnownTimes`, except real durations, which are checked with the model's own."""
    known, plan, margin = run.task.problem.known, run.plan, tolerance / 10
    numbers, handovers = step_numbers(plan.steps), known.handovers
    at_most = {**dict.fromkeys(handovers, 1), **known.at_most}

    def fault(number: int, text: str, kind: FaultKind = FaultKind.CONSTRAINT) -> Fault:
        return Fault(kind, number, plan.step(number).start, f"{capital(step_name(number))} {text}")

    # No step may be one too many of its action, or start at a time that the news rules out.
    for key, number in numbers.items():
        start = plan.step(number).start
        if key.repeat >= at_most.get(key.action, len(numbers)):
            yield fault(number, "cannot be done.", FaultKind.FORBIDDEN_STEP)
        elif key in known.started:
            if abs(start - known.started[key]) > margin:
                yield fault(number, f"started at {decimal(known.started[key])}, not at {decimal(start)}.")
        elif start < (earliest := known.earliest_start(key)) - margin:
            yield fault(number, f"has not started, and cannot start before {decimal(earliest)}.")
    # What has started, and what others will do, must be in the plan.
    for key, start in known.started.items():
        if key not in numbers:
            message = f"{key.action} started at {decimal(start)}, and the plan lacks it."
            yield Fault(FaultKind.CONSTRAINT, None, start, message)
    for call, party in handovers.items():
        if StepKey(call) not in numbers:
            yield Fault(FaultKind.GOAL, None, plan.makespan, f"The plan lacks {call}, which {party} will do.")

    # The other parties' lags must leave room for their private work.
    for party, before, after, least, _ in known.lags:
        if before == _END and (late := end_of_all_work(run.task, plan) + least) > margin:
            yield Fault(
                FaultKind.DEADLINE, None, -least, f"The work ends {decimal(late)} too late for {party}."
            )
        steps = [instant.step for instant in (before, after) if instant.step]
        if not steps or not set(steps) <= numbers.keys() or after == _END:
            continue
        if (short := _time_of(before, plan, numbers) + least - _time_of(after, plan, numbers)) > margin:
            wrong = f"{decimal(short)} too {'early' if after.step else 'late'}"
            yield fault(numbers[steps[-1]], f"is {wrong} for the other work of {party}.")


def end_of_all_work(task: Task, plan: Plan) -> Fraction:
    """The plan's makespan, or later if other parties have private work that follows their handovers."""
    numbers = step_numbers(plan.steps)
    ends = (
        _time_of(before, plan, numbers) + least
        for _, before, after, least, _ in task.problem.known.lags
        if after == _END and (before.step is None or before.step in numbers)
    )
    return max([plan.makespan, *ends])


def _time_of(instant: StepInstant, plan: Plan, numbers: Mapping[StepKey, int]) -> Fraction:
    if instant.step is None:
        return Fraction(0)
    step = plan.step(numbers[instant.step])
    return step.end if instant.is_end else step.start
