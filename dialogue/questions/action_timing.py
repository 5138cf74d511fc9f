"""Layer 2: when one step can happen, and for how long."""

from functools import partial

from dialogue.questions.question import Answer, Case, Layer, Subject
from dialogue.questions.timing_answers import at, from_faults, in_own_order, timing
from planning.model.expression import reads
from planning.model.numbers import decimal
from planning.simulation.run import UNKNOWN_STEP, FaultKind, faults_of
from planning.timing import one_step
from planning.timing.trace import end, start
from planning.words import capital, listed

LAYER = Layer(2, "The timing of an action", "action-timing", "step", published=(1, 2, 6, 8, 9))


@LAYER.question(
    "CQAT-01", "Does the step fall inside the windows that timed literals open for it?", defeats=True
)
def _inside_windows(case: Case, step: int) -> Answer:
    action, name = case.run.actions[step - 1], capital(case.named(step))
    if action is None:
        return from_faults(case, faults_of(case.run, *UNKNOWN_STEP, step=step))
    timed = sorted(reads(*action.conditions) & case.task.timelines.keys())
    missed = [f for f in case.run.faults if f.step == step and not f.variables.isdisjoint(timed)]
    if not timed:
        return from_faults(case, [], f"{name} needs nothing that a timed literal changes.")
    return from_faults(case, missed, f"{name} falls inside the windows of {listed(timed)}.")


@LAYER.question("CQAT-02", "Is the stated duration one that the action allows?", defeats=True)
def _duration_allowed(case: Case, step: int) -> Answer:
    stated, (shortest, longest) = case.run.plan.step(step).duration, case.run.spans[step - 1]
    allowed = f"{decimal(shortest)} or more"
    if longest is not None:
        allowed = decimal(shortest) if shortest == longest else f"{decimal(shortest)} to {decimal(longest)}"
    fine = (
        "is instantaneous" if stated is None else f"lasts {decimal(stated)}, and the model allows {allowed}"
    )
    faults = faults_of(case.run, FaultKind.DURATION, *UNKNOWN_STEP, step=step)
    return from_faults(case, faults, f"{capital(case.named(step))} {fine}.")


def _steps_at_fault(kind: FaultKind, case: Case) -> list[Subject]:
    """One subject for each step that has a fault of this kind."""
    steps = dict.fromkeys(fault.step for fault in faults_of(case.run, kind))
    return [Subject((step,)) for step in steps if step]


def _could_be_shorter(case: Case) -> list[Subject]:
    """The steps with a wrong duration. If the plan is late, also the critical steps that could be shorter."""
    subjects = _steps_at_fault(FaultKind.DURATION, case)
    if case.is_late and (schedule := timing(case).schedule):
        for step in schedule.critical_path:
            if (case.run.plan.step(step).duration or 0) > case.run.spans[step - 1].shortest + case.tolerance:
                subjects.append(Subject((step,)))
    return list(dict.fromkeys(subjects))


_outside_windows = partial(_steps_at_fault, FaultKind.WINDOW)
_shortest = in_own_order(one_step.duration, longest=False)
_earliest_start = in_own_order(at(start, one_step.earliest))
_at_time = partial(LAYER.add, takes="step, time")

LAYER.add("CQAT-03", "How short can the step be?", _shortest, raised=_could_be_shorter)
LAYER.add("CQAT-04", "How long can the step be?", in_own_order(one_step.duration, longest=True))
_at_time("CQAT-05", "Can the step start at this time?", in_own_order(at(start, one_step.can_be_at)))
LAYER.add("CQAT-06", "How early can the step start?", _earliest_start, raised=_outside_windows)
LAYER.add("CQAT-07", "How late can the step start, and end?", in_own_order(one_step.latest_start))
_at_time("CQAT-08", "Can the step end at this time?", in_own_order(at(end, one_step.can_be_at)))
LAYER.add("CQAT-09", "How early can the step end?", in_own_order(at(end, one_step.earliest)))
