"""Layer 2: when one step can happen, and for how long."""

from collections.abc import Callable
from functools import partial

from dialogue.questions.answers import named, the_step, the_time
from dialogue.questions.question import Answer, Case, Subject, layer
from dialogue.questions.timing_answers import from_encoding, from_faults, is_late, timing
from planning.model.expression import reads
from planning.model.numbers import decimal
from planning.simulation.run import UNKNOWN_STEP, FaultKind, faults_of
from planning.timing import one_step
from planning.timing.trace import end, start
from planning.words import capital, listed


def _inside_windows(case: Case, subject: Subject) -> Answer:
    step = the_step(case, subject)
    action, name = case.run.actions[step - 1], capital(named(case, step))
    if action is None:
        return from_faults(case, faults_of(case.run, *UNKNOWN_STEP, step=step))
    timed = sorted(reads(*action.conditions) & case.task.timelines.keys())
    missed = [
        fault for fault in case.run.faults if fault.step == step and not fault.variables.isdisjoint(timed)
    ]
    if not timed:
        return from_faults(case, [], f"{name} needs nothing that a timed literal changes.")
    return from_faults(case, missed, f"{name} falls inside the windows of {listed(timed)}.")


def _duration_allowed(case: Case, subject: Subject) -> Answer:
    step = the_step(case, subject)
    stated, (shortest, longest) = case.run.plan.step(step).duration, case.run.spans[step - 1]
    allowed = f"{decimal(shortest)} or more"
    if longest is not None:
        allowed = decimal(shortest) if shortest == longest else f"{decimal(shortest)} to {decimal(longest)}"
    fine = (
        "is instantaneous" if stated is None else f"lasts {decimal(stated)}, and the model allows {allowed}"
    )
    faults = faults_of(case.run, FaultKind.DURATION, *UNKNOWN_STEP, step=step)
    return from_faults(case, faults, f"{capital(named(case, step))} {fine}.")


def _duration(case: Case, subject: Subject, *, longest: bool) -> Answer:
    return from_encoding(case, partial(one_step.duration, step=the_step(case, subject), longest=longest))


def _at_time(point_of: Callable[[int], int], case: Case, subject: Subject) -> Answer:
    point = point_of(the_step(case, subject))
    return from_encoding(case, partial(one_step.can_be_at, point=point, time=the_time(subject)))


def _earliest(point_of: Callable[[int], int], case: Case, subject: Subject) -> Answer:
    point = point_of(the_step(case, subject))
    return from_encoding(case, partial(one_step.earliest, point=point))


def _latest_start(case: Case, subject: Subject) -> Answer:
    return from_encoding(case, partial(one_step.latest_start, step=the_step(case, subject)))


def _steps_at_fault(kind: FaultKind, case: Case) -> list[Subject]:
    """One subject for each step that has a fault of this kind."""
    steps = dict.fromkeys(fault.step for fault in faults_of(case.run, kind))
    return [Subject((step,)) for step in steps if step]


def _could_be_shorter(case: Case) -> list[Subject]:
    """The steps with a wrong duration. If the plan is late, also the critical steps that could be shorter."""
    subjects = _steps_at_fault(FaultKind.DURATION, case)
    if is_late(case) and (schedule := timing(case).schedule):
        for step in schedule.critical_path:
            if (case.run.plan.step(step).duration or 0) > case.run.spans[step - 1].shortest + case.tolerance:
                subjects.append(Subject((step,)))
    return list(dict.fromkeys(subjects))


_outside_windows = partial(_steps_at_fault, FaultKind.WINDOW)
_question = layer(2, "action-timing", "step")
_published = partial(_question, published=True)

QUESTIONS = (
    _published(
        "CQAT-01",
        "Does the step fall inside the windows that timed literals open for it?",
        _inside_windows,
        defeats=True,
    ),
    _published(
        "CQAT-02", "Is the stated duration one that the action allows?", _duration_allowed, defeats=True
    ),
    _question(
        "CQAT-03", "How short can the step be?", partial(_duration, longest=False), raised=_could_be_shorter
    ),
    _question("CQAT-04", "How long can the step be?", partial(_duration, longest=True)),
    _question("CQAT-05", "Can the step start at this time?", partial(_at_time, start), takes="step, time"),
    _published(
        "CQAT-06", "How early can the step start?", partial(_earliest, start), raised=_outside_windows
    ),
    _question("CQAT-07", "How late can the step start, and end?", _latest_start),
    _published("CQAT-08", "Can the step end at this time?", partial(_at_time, end), takes="step, time"),
    _published("CQAT-09", "How early can the step end?", partial(_earliest, end)),
)
