"""Timing questions about two steps: their gap, their overlap, and other orders between them."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations, permutations, product
from typing import NamedTuple

from planning.model.expression import Compare, reads
from planning.model.plan import Plan
from planning.simulation.happenings import clashes
from planning.simulation.run import Fault, FaultKind
from planning.timing.encoding import Encoding
from planning.timing.extremes import widest
from planning.timing.findings import (
    Finding,
    bounded,
    extreme,
    has_clear_order,
    is_certain,
    lasting_faults,
    undecided,
)
from planning.timing.network import Gap, Network, Ticks
from planning.timing.rescheduling import is_timing_fault
from planning.timing.trace import Simulated, end, is_end, start, step_of, trace_of
from planning.timing.wording import sentences, step_name
from planning.words import capital

Interleaving = tuple[int, int, int, int]
"""The four points of two steps, in some order."""


class _Trial(NamedTuple):
    """The result of trying one interleaving. With no `witness`, `proved` says whether all of its schedules fail.

    If the simulator refused a schedule, `causes` has the `_cause` of each fault that `because` reports.
    """

    witness: Plan | None
    because: tuple[str, ...] = ()
    proved: bool = True
    causes: tuple[Hashable, ...] = ()


def gap(encoding: Encoding, first: int, second: int, longest: bool) -> Finding:
    """The time from the end of the first step to the start of the second, while they stay in sequence."""
    text = f"The {'longest' if longest else 'shortest'} gap between {_both(encoding, first, second)} is"
    network = encoding.network.plus(Gap(end(first), start(second), 0))
    if conflict := network.earliest.conflict:
        return Finding(False, ("They are in sequence in no valid schedule.", *sentences(encoding, conflict)))
    return extreme(encoding, network, end(first), start(second), longest, text)


def longest_overlap(encoding: Encoding, one: int, other: int) -> Finding:
    """The longest overlap. An overlap is the least of the four times from a start to an end, so all must be long."""
    text, network = f"The longest overlap of {_both(encoding, one, other)} is", encoding.network
    pairs = list(product((start(one), start(other)), (end(one), end(other))))

    def allows(width: Ticks) -> bool:
        return network.plus(*(Gap(*pair, width) for pair in pairs)).consistent

    most = min(network.horizon + 1, *(widest(network, *pair) for pair in pairs))
    if not allows(0):
        return bounded(encoding, network, [], 0, text)
    # Each pair alone allows `most`. Bisection finds what all four allow together.
    least = most if allows(most) else 0
    while most - least > 1:
        middle = (least + most) // 2
        least, most = (middle, most) if allows(middle) else (least, middle)
    if least > network.horizon:
        return Finding(None, (f"{text} unbounded.",))
    return bounded(encoding, network, pairs, least, text)


def shortest_overlap(encoding: Encoding, one: int, other: int) -> Finding:
    text, network = f"The shortest overlap of {_both(encoding, one, other)} is", encoding.network
    # The overlap is shortest where some start comes furthest after some end. That width is then its negative.
    pairs = list(product((end(one), end(other)), (start(one), start(other))))
    width, pair = max((widest(network, *pair), pair) for pair in pairs)
    found = bounded(encoding, network, [pair], min(width, 0), text)
    if width >= 0:
        return found
    separations = (Gap(end(a), start(b), width + 1) for a, b in ((one, other), (other, one)))
    conflicts = (network.plus(way).earliest.conflict for way in separations)
    chains = (sentence for conflict in conflicts for sentence in sentences(encoding, conflict))
    return found._replace(because=tuple(dict.fromkeys([*found.because, *chains])))


def can_overlap(encoding: Encoding, one: int, other: int) -> Finding:
    starts, ends = permutations((start(one), start(other))), permutations((end(one), end(other)))
    orders = [(a, b, c, d) for (a, b), (c, d) in product(starts, ends)]
    both = capital(_both(encoding, one, other))
    return _any_of(encoding, orders, f"{both} can overlap.", f"{both} cannot overlap.")


def can_swap(encoding: Encoding, first: int, second: int) -> Finding:
    moved, passed = capital(step_name(encoding, second)), f"run wholly before {step_name(encoding, first)}."
    orders = [_in_sequence(second, first)]
    return _any_of(encoding, orders, f"{moved} can {passed}", f"{moved} cannot {passed}")


def swapped(encoding: Encoding, first: int, second: int) -> Plan | None:
    """A valid schedule in which the second step runs wholly before the first, if one is found."""
    return _tried(encoding, _without_order(encoding, first, second), _in_sequence(second, first)).witness


def can_separate(encoding: Encoding, one: int, other: int) -> Finding:
    both, orders = capital(_both(encoding, one, other)), [_in_sequence(one, other), _in_sequence(other, one)]
    return _any_of(encoding, orders, f"{both} can run one after the other.", f"{both} need their overlap.")


def _in_sequence(first: int, second: int) -> Interleaving:
    return start(first), end(first), start(second), end(second)


def _overlaps(order: Interleaving) -> bool:
    return not is_end(order[1])


def _without_order(encoding: Encoding, one: int, other: int) -> Network:
    """The network without the order between the two steps."""
    return encoding.network_of([part for whole in encoding.orderings for part in whole.apart(one, other)])


def _any_of(encoding: Encoding, orders: Sequence[Interleaving], yes: str, no: str) -> Finding:
    """Whether one of the interleavings has a valid schedule. Every order but that of the two steps is kept.

    Raises `Undecided` if no interleaving works, but one of them might work at other times.
    """
    network = _without_order(encoding, *set(map(step_of, orders[0])))
    refusals: dict[Hashable, tuple[Interleaving, _Trial]] = {}
    proved = has_clear_order(encoding.trace.run)
    for order in orders:
        trial = _tried(encoding, network, order)
        if trial.witness:
            return Finding(True, (yes,), trial.witness)
        proved &= trial.proved
        if trial.because:  # Refusals that differ only in their times are reported once.
            refusals.setdefault(trial.causes or trial.because, (order, trial))
    because = []
    first_points = [order[0] for order, _ in refusals.values()]
    for order, trial in refusals.values():
        if len(refusals) > 1:
            because.append(_assumption(encoding, order, first_points.count(order[0]) > 1))
        because += trial.because
    if not proved:
        raise undecided(because)
    return Finding(False, (no, *(because or ["Their durations do not allow it."])))


def _tried(encoding: Encoding, network: Network, order: Interleaving, again: bool = True) -> _Trial:
    """Try the earliest schedule of one interleaving. If the two durations alone rule it out, no reason is given."""
    solution = network.plus(*_gaps_for(encoding, order)).earliest
    if conflict := solution.conflict:
        plain = all(link.origin.kind in ("asked", "shortest", "longest") for link in conflict)
        because = () if plain else sentences(encoding, conflict)
        return _Trial(None, because, is_certain(encoding.trace, conflict))
    simulated = encoding.simulate(solution.times)
    if not (faults := encoding.options.faults(simulated)[:3]):
        return _Trial(simulated.run.plan)
    if again and all(map(is_timing_fault, simulated.run.faults)):
        # In the new order a step may have another duration.
        changed = Encoding(trace_of(*simulated), encoding.options)
        trial = _tried(changed, changed.network, order, again=False)
        return trial._replace(proved=False)  # That network also keeps the orders that were not asked for.
    causes = tuple(_cause(simulated, fault) for fault in faults)
    lasting = lasting_faults(encoding.trace, simulated.run)
    proved = any(not _tie_may_fix(encoding, order, simulated, fault) for fault in lasting)
    return _Trial(None, tuple(fault.message for fault in faults), proved, causes)


def _cause(simulated: Simulated, fault: Fault) -> Hashable:
    """A key that is equal for two faults if the same condition fails for the same reason, at whatever times."""
    if fault.condition is None:
        return fault.message
    step = fault.step and simulated.numbers[fault.step - 1]
    return fault.kind, step, fault.condition, fault.norm, fault.culprit, *fault.values.items()


def _tie_may_fix(encoding: Encoding, order: Interleaving, simulated: Simulated, fault: Fault) -> bool:
    """Whether the fault might go away if the two steps wrote at the same instant.

    Simultaneous writes skip the state between them, which may be the only state that breaks the invariant of a
    third step.
    """
    pair = set(map(step_of, order))
    own = fault.kind is FaultKind.INVARIANT and fault.step and simulated.numbers[fault.step - 1] in pair
    if own or fault.kind not in (FaultKind.INVARIANT, FaultKind.ALWAYS) or fault.condition is None:
        return False
    one_sided = isinstance(fault.condition, Compare) and fault.condition.operator != "="
    if one_sided and _overlaps(order):  # In an overlap either write may come first, and one way is safe.
        return False
    watched, actions = reads(fault.condition), encoding.trace.actions
    return all(watched & actions[step - 1].writes for step in pair)


def _gaps_for(encoding: Encoding, order: Interleaving) -> Iterator[Gap]:
    """The gaps that force the interleaving. Mutex points are epsilon apart, and an overlap lasts at least epsilon."""
    acts, overlapping = encoding.trace.acts, _overlaps(order)
    for before, after in combinations(order, 2):
        if step_of(before) != step_of(after):
            mutex = before in acts and after in acts and clashes([acts[before], acts[after]])
            spanning = overlapping and is_end(after) and not is_end(before)
            yield Gap(before, after, encoding.epsilon if mutex or spanning else 0)


def _assumption(encoding: Encoding, order: Interleaving, with_ending: bool) -> str:
    """The sentence that says which interleaving the next reasons are about."""
    first, last = step_name(encoding, step_of(order[0])), step_name(encoding, step_of(order[-1]))
    if not _overlaps(order):
        return f"Suppose that {first} runs first."
    ending = f" and {'' if first == last else last + ' '}ends last" if with_ending else ""
    return f"Suppose that {first} starts first{ending}."


def _both(encoding: Encoding, one: int, other: int) -> str:
    return f"{step_name(encoding, one)} and {step_name(encoding, other)}"
