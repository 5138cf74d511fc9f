"""The questions of layers 2, 3 and 5, answered over every order of the plan's steps."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from dialogue.questions.combination import ordered_pair
from dialogue.questions.question import Answer, Case, Question, Subject, arguments
from dialogue.questions.timing_answers import at
from planning.errors import Undecided, UsageError
from planning.limits import TimeLimit
from planning.ordering import answers
from planning.ordering.all_orders import AllOrders
from planning.timing.encoding import ScheduleOptions
from planning.timing.findings import Finding
from planning.timing.flexibility import NoSchedule
from planning.timing.trace import end, start

_SEARCHES: dict[str, Callable[..., tuple[Finding, bool]]] = {
    "CQAT-03": partial(answers.duration, longest=False),
    "CQAT-04": partial(answers.duration, longest=True),
    "CQAT-05": at(start, answers.can_be_at),
    "CQAT-06": at(start, answers.earliest),
    "CQAT-07": answers.latest_start,
    "CQAT-08": at(end, answers.can_be_at),
    "CQAT-09": at(end, answers.earliest),
    "CQAC-01": answers.can_overlap,
    "CQAC-02": answers.can_swap,
    "CQAC-03": answers.can_overlap,
    "CQAC-05": answers.can_separate,
    "CQAC-06": partial(answers.overlap, longest=True),
    "CQAC-07": partial(answers.overlap, longest=False),
    "CQAC-08": partial(answers.gap, longest=False),
    "CQAC-09": partial(answers.gap, longest=True),
    "CQPPT-01": answers.start_range,
    "CQPPT-02": answers.end_range,
    "CQPPT-04": partial(answers.plan_duration, longest=False),
    "CQPPT-05": partial(answers.plan_duration, longest=True),
    "CQPPT-06": answers.fits,
    "CQPPT-08": answers.critical_path,
    "CQPPT-09": answers.overrun,
    "CQPPT-16": answers.can_start_at,
}
"""Each takes all the orders and the question's arguments. It returns a finding, and whether that is proved."""
_ON_THE_MODELS = "CQPPT-07"
"""This question compares two models, so no order can change its answer."""
_AS_IT_STANDS = ("CQAT-01", "CQAT-02", "CQAC-03", "CQAC-04", "CQAC-10", "CQPPT-03")
"""These look for a fault in the plan as it stands. If it is there, they ask for a valid schedule, which has none."""


def in_any_order(question: Question, case: Case, subject: Subject, limit: TimeLimit, seed: int) -> Answer:
    """The answer over every valid schedule of the plan's steps. Raises `Undecided` with no witness and no proof."""
    if question.id not in (*_SEARCHES, *_AS_IT_STANDS, _ON_THE_MODELS):
        raise UsageError(
            f"{question.id} is not about the order of the steps. "
            "--any-order goes with the built-in questions of layers 2, 3 and 5: CQAT, CQAC and CQPPT."
        )
    faults: tuple[str, ...] = ()
    if question.id in (*_AS_IT_STANDS, _ON_THE_MODELS):
        own = question.answer(case, subject)
        if own.value or question.id == _ON_THE_MODELS:
            return replace(own, scope="any-order")
        faults = (f"As the plan stands, the answer is no. {own.because[0]}",)
    orders = AllOrders(case.run, ScheduleOptions(case.epsilon, case.tolerance, case.deadline), limit, seed)
    args = arguments(question.takes, case.plan, subject)
    if question.takes == "two steps":
        args = ordered_pair(case, *args)
    try:
        search = _SEARCHES.get(question.id)
        (value, because, witness), proved = search(orders, *args) if search else answers.any_schedule(orders)
    except NoSchedule as error:
        if not error.proved:
            raise Undecided(str(error)) from None
        return Answer(False, (*error.because, *faults), good=False, scope="any-order")
    return Answer(value, (*because, *faults), witness, scope="any-order", proved=proved)
