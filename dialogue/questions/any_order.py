"""The questions of layers 2, 3 and 5, answered over every order of the plan's steps."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from dialogue.questions.answers import the_step, the_time
from dialogue.questions.combination import ordered_pair
from dialogue.questions.question import Answer, Case, Question, Subject
from planning.errors import Undecided, UsageError
from planning.limits import TimeLimit
from planning.ordering import answers
from planning.ordering.all_orders import AllOrders
from planning.ordering.answers import Result
from planning.timing.encoding import ScheduleOptions
from planning.timing.flexibility import NoSchedule
from planning.timing.trace import end, start

_Asking = Callable[[AllOrders, Case, Subject], Result]


def _of_plan(find: Callable[[AllOrders], Result]) -> _Asking:
    return lambda orders, case, subject: find(orders)


def _of_step(find: Callable[[AllOrders, int], Result], point: Callable[[int], int] = int) -> _Asking:
    return lambda orders, case, subject: find(orders, point(the_step(case, subject)))


def _of_pair(find: Callable[[AllOrders, int, int], Result]) -> _Asking:
    return lambda orders, case, subject: find(orders, *ordered_pair(case, subject))


def _at_time(point: Callable[[int], int]) -> _Asking:
    return lambda orders, case, subject: answers.can_be_at(
        orders, point(the_step(case, subject)), the_time(subject)
    )


_ANY_SCHEDULE = _of_plan(answers.any_schedule)
_ANSWERS: dict[str, _Asking] = {
    "CQAT-01": _ANY_SCHEDULE,
    "CQAT-02": _ANY_SCHEDULE,
    "CQAT-03": _of_step(partial(answers.duration, longest=False)),
    "CQAT-04": _of_step(partial(answers.duration, longest=True)),
    "CQAT-05": _at_time(start),
    "CQAT-06": _of_step(answers.earliest, start),
    "CQAT-07": _of_step(answers.latest_start),
    "CQAT-08": _at_time(end),
    "CQAT-09": _of_step(answers.earliest, end),
    "CQAC-01": _of_pair(answers.can_overlap),
    "CQAC-02": _of_pair(answers.can_swap),
    "CQAC-03": _of_pair(answers.can_overlap),
    "CQAC-04": _ANY_SCHEDULE,
    "CQAC-05": _of_pair(answers.can_separate),
    "CQAC-06": _of_pair(partial(answers.overlap, longest=True)),
    "CQAC-07": _of_pair(partial(answers.overlap, longest=False)),
    "CQAC-08": _of_pair(partial(answers.gap, longest=False)),
    "CQAC-09": _of_pair(partial(answers.gap, longest=True)),
    "CQAC-10": _ANY_SCHEDULE,
    "CQPPT-01": _of_plan(answers.start_range),
    "CQPPT-02": _of_plan(answers.end_range),
    "CQPPT-03": _ANY_SCHEDULE,
    "CQPPT-04": _of_plan(partial(answers.plan_duration, longest=False)),
    "CQPPT-05": _of_plan(partial(answers.plan_duration, longest=True)),
    "CQPPT-06": lambda orders, case, subject: answers.fits(orders, the_time(subject)),
    "CQPPT-08": _of_plan(answers.critical_path),
    "CQPPT-09": _of_plan(answers.overrun),
    "CQPPT-16": lambda orders, case, subject: answers.can_start_at(orders, the_time(subject)),
}
_ON_THE_MODELS = "CQPPT-07"
"""This question compares two models, so no order can change its answer."""
_AS_IT_STANDS = ("CQAT-01", "CQAT-02", "CQAC-03", "CQAC-04", "CQAC-10", "CQPPT-03")
"""These look for a fault in the plan as it stands. If it is there, they ask for a valid schedule, which has none."""


def in_any_order(question: Question, case: Case, subject: Subject, limit: TimeLimit, seed: int) -> Answer:
    """The answer over every valid schedule of the plan's steps. Raises `Undecided` with no witness and no proof."""
    if question.id not in (*_ANSWERS, _ON_THE_MODELS):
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
    try:
        (value, because, witness), proved = _ANSWERS[question.id](orders, case, subject)
    except NoSchedule as error:
        if not error.proved:
            raise Undecided(str(error)) from None
        return Answer(False, (*error.because, *faults), good=False, scope="any-order")
    return Answer(value, (*because, *faults), witness, scope="any-order", proved=proved)
