"""Layer 3: how two steps are combined."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from itertools import pairwise

from dialogue.questions.answers import named
from dialogue.questions.question import Answer, Case, Subject, layer
from dialogue.questions.timing_answers import (
    as_run,
    from_encoding,
    from_faults,
    from_new_order,
    is_late,
    timing,
)
from planning.errors import UsageError
from planning.model.expression import Compare, Fluent
from planning.model.numbers import decimal
from planning.simulation.run import Fault, FaultKind, faults_of
from planning.simulation.state import State, Undefined
from planning.timing import two_steps
from planning.timing.encoding import Encoding
from planning.timing.findings import Finding
from planning.words import capital, listed

_IN_SEQUENCE = "CQAC-01, CQAC-02, CQAC-08, CQAC-09 or CQAC-10"
_OVERLAPPING = "CQAC-03, CQAC-04, CQAC-05, CQAC-06, CQAC-07 or CQAC-10"
_MAX_PAIRS = 3
"""The most pairs of a late plan that a dialogue asks to overlap."""


def ordered_pair(case: Case, subject: Subject) -> tuple[int, int]:
    """The two steps in the order of the plan, in whichever order they were given."""
    if len(set(subject.steps)) != 2 or len(subject.steps) != 2:
        raise UsageError("This question is about two different steps. Give the number of each.")
    step = as_run(case).step
    first, second = sorted(subject.steps, key=lambda number: (step(number).start, step(number).end, number))
    return first, second


def _apart(case: Case, first: int, second: int) -> bool:
    return as_run(case).step(first).end <= as_run(case).step(second).start + case.tolerance / 10


def _in_sequence(case: Case, subject: Subject) -> tuple[int, int]:
    """The two steps in order. Raises `UsageError` if they overlap."""
    first, second = ordered_pair(case, subject)
    if not _apart(case, first, second):
        raise _wrong_pair(
            case, first, second, f"two steps in sequence, but these overlap. Ask {_OVERLAPPING}"
        )
    return first, second


def _overlapping(case: Case, subject: Subject, *, or_touching: bool = False) -> tuple[int, int]:
    """The two steps in order. Raises `UsageError` if they do not overlap."""
    first, second = ordered_pair(case, subject)
    touching = as_run(case).step(second).start <= as_run(case).step(first).end + case.tolerance / 10
    if _apart(case, first, second) and not (or_touching and touching):
        raise _wrong_pair(
            case, first, second, f"two steps that overlap, but these are in sequence. Ask {_IN_SEQUENCE}"
        )
    return first, second


def _wrong_pair(case: Case, first: int, second: int, text: str) -> UsageError:
    runs = [
        f"{named(case, number)} runs from {decimal(step.start)} to {decimal(step.end)}"
        for number in (first, second)
        for step in [as_run(case).step(number)]
    ]
    return UsageError(f"{capital(listed(runs))}. This question is about {text}.")


def _asking(
    source: Callable[[Case, Callable[[Encoding], Finding]], Answer],
    pair: Callable[[Case, Subject], tuple[int, int]],
    find: Callable[[Encoding, int, int], Finding],
) -> Callable[[Case, Subject], Answer]:
    """An answer that checks the two steps with `pair`, and gets the result of `find` for them from `source`."""

    def answer(case: Case, subject: Subject) -> Answer:
        first, second = pair(case, subject)
        return source(case, lambda encoding: find(encoding, first, second))

    return answer


def _invariants_kept(case: Case, subject: Subject) -> Answer:
    pair = _overlapping(case, subject)
    fine = f"Neither {named(case, pair[0])} nor {named(case, pair[1])} breaks an invariant of the other."
    return from_faults(case, _between(case, FaultKind.INVARIANT, pair), fine)


def _no_interference(case: Case, subject: Subject) -> Answer:
    pair = _overlapping(case, subject, or_touching=True)
    both = listed([named(case, step) for step in pair])
    fine = f"No mutex starts or ends of {both} fall together."
    return from_faults(case, _between(case, FaultKind.MUTEX, pair), fine)


def _between(case: Case, kind: FaultKind, pair: tuple[int, int]) -> list[Fault]:
    return [f for f in faults_of(case.run, kind) if {f.step, f.other_step} == set(pair)]


def _leaves_what_is_needed(case: Case, subject: Subject) -> Answer:
    """Whether the first step leaves what the second needs. The steps are taken in the order given."""
    ordered_pair(case, subject)
    first, second = subject.steps
    unmet = [fault for fault in case.run.faults if fault.step == second and fault.condition is not None]
    harms = [fault for fault in unmet if _to_blame(case, first, fault)]
    fine = f"{capital(named(case, first))} uses up or undoes nothing that {named(case, second)} then lacks."
    return from_faults(case, harms, fine)


def _to_blame(case: Case, step: int, fault: Fault) -> bool:
    """Whether the step made a fact false, or its updates together moved a fluent the wrong way for a comparison."""
    if not isinstance(fault.condition, Compare):
        return fault.other_step == step
    values = {fluent: value for fluent, value in fault.values.items() if value is not None}
    without, before = dict(values), dict(case.task.problem.values)
    after_effects = fault.kind is FaultKind.INVARIANT
    if (action := case.run.actions[step - 1]) and not action.throughout.writes.isdisjoint(values):
        return as_run(case).step(step).start < fault.time
    for happening in case.run.happenings:
        if happening.time > fault.time or (happening.time == fault.time and not after_effects):
            break
        before.update(happening.reached)
        own = {update.fluent for act in happening.acts if act.event.step == step for update in act.updates}
        for fluent, value in happening.values.items():
            if fluent in own and fluent in without and value is not None:
                without[fluent] -= value - before.get(fluent, value)
            before[fluent] = value or Fraction(0)
    condition, duration = fault.condition, as_run(case).step(fault.step or step).duration
    return _shortfall(condition, without, duration) < _shortfall(condition, values, duration)


def _shortfall(condition: Compare, values: dict[Fluent, Fraction], duration: Fraction | None) -> Fraction:
    """How far the comparison is from holding with these values. Larger is worse."""
    state = State(set(), values)
    try:
        excess = state.value(condition.left, duration) - state.value(condition.right, duration)
    except Undefined:
        return Fraction(0)
    return {"<": excess, ">": -excess, "=": abs(excess)}[condition.operator[0]]


def _could_overlap(case: Case) -> list[Subject]:
    """If no schedule in the plan's order meets the deadline, the critical pairs whose overlap would save most."""
    if not is_late(case):
        return []
    schedule, failure, _ = timing(case)
    if schedule is None or not failure:
        return []
    pairs = [pair for pair in pairwise(schedule.critical_path) if _apart(case, *pair)]
    pairs.sort(key=lambda pair: -min(as_run(case).step(step).duration or 0 for step in pair))
    return [Subject(pair) for pair in pairs[:_MAX_PAIRS]]


def _need_a_gap(case: Case) -> list[Subject]:
    """The pairs of steps in sequence whose simultaneous events interfere."""
    pairs = (
        ordered_pair(case, Subject((f.step, f.other_step)))
        for f in faults_of(case.run, FaultKind.MUTEX)
        if f.step and f.other_step and f.step != f.other_step
    )
    return [Subject(pair) for pair in dict.fromkeys(pairs) if _apart(case, *pair)]


_can_overlap = _asking(from_new_order, _in_sequence, two_steps.can_overlap)
_can_swap = _asking(from_new_order, _in_sequence, two_steps.can_swap)
_can_separate = _asking(from_new_order, _overlapping, two_steps.can_separate)
_longest_overlap = _asking(from_encoding, _overlapping, two_steps.longest_overlap)
_shortest_overlap = _asking(from_encoding, _overlapping, two_steps.shortest_overlap)
_shortest_gap = _asking(from_encoding, _in_sequence, partial(two_steps.gap, longest=False))
_longest_gap = _asking(from_encoding, _in_sequence, partial(two_steps.gap, longest=True))

_question = layer(3, "action-timing", "two steps")
_published = partial(_question, published=True)
_possible = partial(_question, category="action-possibility", defeats=True)

QUESTIONS = (
    _published(
        "CQAC-01", "Can these two steps, now in sequence, overlap?", _can_overlap, raised=_could_overlap
    ),
    _published("CQAC-02", "Can the second step run wholly before the first?", _can_swap),
    _possible(
        "CQAC-03",
        "Does each of two overlapping steps keep the other's invariants?",
        _invariants_kept,
        published=True,
    ),
    _possible("CQAC-04", "Are their simultaneous starts and ends free of interference?", _no_interference),
    _question("CQAC-05", "Can two overlapping steps run one after the other?", _can_separate),
    _published("CQAC-06", "How long can their overlap be?", _longest_overlap),
    _question("CQAC-07", "How short can their overlap be?", _shortest_overlap),
    _question(
        "CQAC-08",
        "How short can the gap between two steps in sequence be?",
        _shortest_gap,
        raised=_need_a_gap,
    ),
    _question("CQAC-09", "How long can the gap between two steps in sequence be?", _longest_gap),
    _possible("CQAC-10", "Does the first step leave what the second one needs?", _leaves_what_is_needed),
)
