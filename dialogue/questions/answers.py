"""Yes and no, and the few phrases that the layers share."""

from collections.abc import Callable, Iterable
from fractions import Fraction

from dialogue.questions.question import Answer, Case, Subject
from planning.errors import Undecided, UsageError

OWN_MODEL = "The plan is stated from the asker's own model, so there is nothing to differ from."


def yes(case: Case, *because: str) -> Answer:
    """A yes in the plan's favour. The plan is its own witness, if it is valid."""
    return Answer(True, because, case.run.plan if case.run.valid else None)


def no(*because: str) -> Answer:
    """A no that tells against the plan."""
    return Answer(False, because, good=False)


def unless(case: Case, objections: Iterable[str], *otherwise: str) -> Answer:
    """No, for these reasons, if there are any. If not, yes."""
    reasons = list(dict.fromkeys(objections))
    return no(*reasons) if reasons else yes(case, *otherwise)


def unanswered(case: Case, cause: str) -> Undecided:
    """Neither a yes nor a proof of no."""
    return Undecided(cause if case.find else f"{cause} Only the plans at hand were tried, with no search.")


def when(doubt: Callable[[Case], object]) -> Callable[[Case], Iterable[Subject]]:
    """Raise a question about the whole plan, once, if the doubt finds anything."""
    return lambda case: (Subject(),) if doubt(case) else ()


def named(case: Case, step: int) -> str:
    return f"step {step} {case.plan.step(step).action}"


def the_step(case: Case, subject: Subject) -> int:
    if len(subject.steps) != 1:
        raise UsageError("This question is about one step. Give its number.")
    case.plan.step(subject.steps[0])
    return subject.steps[0]


def the_time(subject: Subject) -> Fraction:
    if subject.time is None:
        raise UsageError("This question is about a time. Give one.")
    return subject.time
