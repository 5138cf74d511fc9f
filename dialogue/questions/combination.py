"""Layer 3: how two steps are combined."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from itertools import pairwise

from dialogue.questions.question import Answer, Answering, Case, Layer, Subject
from dialogue.questions.timing_answers import as_run, from_faults, in_new_order, in_own_order, timing
from planning.errors import UsageError
from planning.model.expression import Compare, Fluent
from planning.model.numbers import decimal
from planning.simulation.run import Fault, FaultKind, faults_of
from planning.simulation.state import State, Undefined
from planning.timing import two_steps
from planning.words import capital, listed

LAYER = Layer(3, "The way actions are combined", "action-timing", "two steps", published=(1, 2, 3, 6))
_possible = partial(LAYER.question, category="action-possibility", defeats=True)

_MAX_PAIRS = 3
"""The most pairs of a late plan that a dialogue asks to overlap."""


def ordered_pair(case: Case, one: int, other: int) -> tuple[int, int]:
    """The two steps in the order of the plan, in whichever order they were given."""
    step = as_run(case).step
    first, second = sorted((one, other), key=lambda number: (step(number).start, step(number).end, number))
    return first, second


def _overlap(case: Case, first: int, second: int) -> Fraction:
    """For how long the first step goes on after the second has started. It is 0 if the two only touch."""
    overlap = as_run(case).step(first).end - as_run(case).step(second).start
    # The simulator takes times that are this near as simultaneous.
    return overlap if abs(overlap) > case.tolerance / 10 else Fraction(0)


def _for_pairs(fits: Callable[[Fraction], bool], otherwise: str, answering: Answering) -> Answering:
    """An answer for two steps, which it is given in order. It raises `UsageError` unless their overlap `fits`."""

    def answer(case: Case, *steps: int) -> Answer:
        pair = ordered_pair(case, *steps)
        if fits(_overlap(case, *pair)):
            return answering(case, *pair)
        named = {case.named(number): as_run(case).step(number) for number in pair}
        runs = (f"{name} runs from {decimal(s.start)} to {decimal(s.end)}" for name, s in named.items())
        raise UsageError(f"{capital(listed(runs))}. This question is about two steps {otherwise}.")

    return answer


_THEY_OVERLAP = "in sequence, but these overlap. Ask CQAC-03, CQAC-04, CQAC-05, CQAC-06, CQAC-07 or CQAC-10"
_THEY_DO_NOT = "that overlap, but these are in sequence. Ask CQAC-01, CQAC-02, CQAC-08, CQAC-09 or CQAC-10"
_in_sequence = partial(_for_pairs, lambda overlap: overlap <= 0, _THEY_OVERLAP)
_overlapping = partial(_for_pairs, lambda overlap: overlap > 0, _THEY_DO_NOT)
_overlapping_or_touching = partial(_for_pairs, lambda overlap: overlap >= 0, _THEY_DO_NOT)


@_possible("CQAC-03", "Does each of two overlapping steps keep the other's invariants?")
@_overlapping
def _invariants_kept(case: Case, *pair: int) -> Answer:
    fine = f"Neither {case.named(pair[0])} nor {case.named(pair[1])} breaks an invariant of the other."
    return from_faults(case, _between(case, FaultKind.INVARIANT, pair), fine)


@_possible("CQAC-04", "Are their simultaneous starts and ends free of interference?")
@_overlapping_or_touching
def _no_interference(case: Case, *pair: int) -> Answer:
    fine = f"No mutex starts or ends of {listed(case.named(step) for step in pair)} fall together."
    return from_faults(case, _between(case, FaultKind.MUTEX, pair), fine)


def _between(case: Case, kind: FaultKind, pair: tuple[int, ...]) -> list[Fault]:
    return [f for f in faults_of(case.run, kind) if {f.step, f.other_step} == set(pair)]


@_possible("CQAC-10", "Does the first step leave what the second one needs?")
def _leaves_what_is_needed(case: Case, first: int, second: int) -> Answer:
    """Unlike the other questions of this layer, this takes the steps in the order given."""
    unmet = [fault for fault in case.run.faults if fault.step == second and fault.condition is not None]
    harms = [fault for fault in unmet if _to_blame(case, first, fault)]
    fine = f"{capital(case.named(first))} uses up or undoes nothing that {case.named(second)} then lacks."
    return from_faults(case, harms, fine)


def _to_blame(case: Case, step: int, fault: Fault) -> bool:
    """Whether the step made a fact false, or its updates together moved a fluent the wrong way for a comparison."""
    if not isinstance(fault.condition, Compare):
        return fault.other_step == step
    values = {fluent: value for fluent, value in fault.values.items() if value is not None}
    if (action := case.run.actions[step - 1]) and not action.throughout.writes.isdisjoint(values):
        return as_run(case).step(step).start < fault.time  # It changes one of the fluents continuously.
    # Take the step's own updates back out of the values at the fault, and see if the condition is then nearer.
    without, after_effects = dict(values), fault.kind is FaultKind.INVARIANT
    for change in case.run.walk():
        happening = change.happening
        if happening.time > fault.time or (happening.time == fault.time and not after_effects):
            break
        own = {update.fluent for act in happening.acts if act.event.step == step for update in act.updates}
        for fluent in own & without.keys():
            if (value := happening.values[fluent]) is not None:
                without[fluent] -= value - change.before.values.get(fluent, value)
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
    if not case.is_late:
        return []
    schedule, failure, _ = timing(case)
    if schedule is None or not failure:
        return []
    pairs = [pair for pair in pairwise(schedule.critical_path) if _overlap(case, *pair) <= 0]
    pairs.sort(key=lambda pair: -min(as_run(case).step(step).duration or 0 for step in pair))
    return [Subject(pair) for pair in pairs[:_MAX_PAIRS]]


def _need_a_gap(case: Case) -> list[Subject]:
    """The pairs of steps in sequence whose simultaneous events interfere."""
    clashes = ((fault.step, fault.other_step) for fault in faults_of(case.run, FaultKind.MUTEX))
    pairs = (ordered_pair(case, one, other) for one, other in clashes if one and other and one != other)
    return [Subject(pair) for pair in dict.fromkeys(pairs) if _overlap(case, *pair) <= 0]


_can_overlap = _in_sequence(partial(in_new_order, two_steps.can_overlap))
_can_swap = _in_sequence(partial(in_new_order, two_steps.can_swap))
_can_separate = _overlapping(partial(in_new_order, two_steps.can_separate))
_min_overlap = _overlapping(in_own_order(two_steps.shortest_overlap))
_min_gap = _in_sequence(in_own_order(two_steps.gap, longest=False))
_max_gap = _in_sequence(in_own_order(two_steps.gap, longest=True))

LAYER.add("CQAC-01", "Can these two steps, now in sequence, overlap?", _can_overlap, raised=_could_overlap)
LAYER.add("CQAC-02", "Can the second step run wholly before the first?", _can_swap)
LAYER.add("CQAC-05", "Can two overlapping steps run one after the other?", _can_separate)
LAYER.add("CQAC-06", "How long can their overlap be?", _overlapping(in_own_order(two_steps.longest_overlap)))
LAYER.add("CQAC-07", "How short can their overlap be?", _min_overlap)
LAYER.add("CQAC-08", "How short can the gap between two steps in sequence be?", _min_gap, raised=_need_a_gap)
LAYER.add("CQAC-09", "How long can the gap between two steps in sequence be?", _max_gap)
