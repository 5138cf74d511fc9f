"""What-ifs about two steps: their gap, their overlap, and other orders between them."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, product

from planning.simulation.happenings import clashes
from planning.timing.extremes import widest
from planning.timing.findings import Finding, bounded, complaints, extreme
from planning.timing.layout import Layout
from planning.timing.mending import is_of_time
from planning.timing.network import Gap, Network, Ticks
from planning.timing.trace import end, start, trace_of
from planning.timing.wording import sentences, step_name
from planning.words import capital

Interleaving = tuple[int, int, int, int]
"""The four points of two steps, in some order."""


def gap(layout: Layout, first: int, second: int, longest: bool) -> Finding:
    """The time from the end of the first to the start of the second, while they stay in sequence."""
    text = f"The {'longest' if longest else 'shortest'} gap between {_both(layout, first, second)} is"
    network = layout.network.plus(Gap(end(first), start(second), 0))
    if conflict := network.earliest.conflict:
        return Finding(False, ("They are in sequence in no valid schedule.", *sentences(layout, conflict)))
    return extreme(layout, network, end(first), start(second), longest, text)


def longest_overlap(layout: Layout, one: int, other: int) -> Finding:
    """An overlap is the least of the four times from a start to an end, so all four must be wide at once."""
    text, network = f"The longest overlap of {_both(layout, one, other)} is", layout.network
    pairs = list(product((start(one), start(other)), (end(one), end(other))))

    def allows(width: Ticks) -> bool:
        return network.plus(*(Gap(*pair, width) for pair in pairs)).consistent

    most = min(network.horizon + 1, *(widest(network, *pair) for pair in pairs))
    if not allows(0):
        return bounded(layout, network, [], 0, text)
    least = most if allows(most) else 0
    while most - least > 1:
        middle = (least + most) // 2
        least, most = (middle, most) if allows(middle) else (least, middle)
    if least > network.horizon:
        return Finding(None, (f"{text} unbounded.",))
    return bounded(layout, network, pairs, least, text)


def shortest_overlap(layout: Layout, one: int, other: int) -> Finding:
    text, network = f"The shortest overlap of {_both(layout, one, other)} is", layout.network
    pairs = list(product((end(one), end(other)), (start(one), start(other))))
    width, pair = max((widest(network, *pair), pair) for pair in pairs)
    found = bounded(layout, network, [pair], min(width, 0), text)
    if width >= 0:
        return found
    parting = (Gap(end(a), start(b), width + 1) for a, b in ((one, other), (other, one)))
    chains = (
        sentence for way in parting for sentence in sentences(layout, network.plus(way).earliest.conflict)
    )
    return found._replace(because=tuple(dict.fromkeys([*found.because, *chains])))


def can_overlap(layout: Layout, one: int, other: int) -> Finding:
    orders = [
        (start(a), start(b), end(c), end(d))
        for a, b in ((one, other), (other, one))
        for c, d in ((one, other), (other, one))
    ]
    both = capital(_both(layout, one, other))
    return _any_of(layout, orders, f"{both} can overlap.", f"{both} cannot overlap.")


def can_swap(layout: Layout, first: int, second: int) -> Finding:
    moved, passed = capital(step_name(layout, second)), f"run wholly before {step_name(layout, first)}."
    return _any_of(layout, [_in_turn(second, first)], f"{moved} can {passed}", f"{moved} cannot {passed}")


def can_separate(layout: Layout, one: int, other: int) -> Finding:
    both, orders = capital(_both(layout, one, other)), [_in_turn(one, other), _in_turn(other, one)]
    return _any_of(layout, orders, f"{both} can run one after the other.", f"{both} need their overlap.")


def _in_turn(first: int, second: int) -> Interleaving:
    return start(first), end(first), start(second), end(second)


def _any_of(layout: Layout, orders: Sequence[Interleaving], yes: str, no: str) -> Finding:
    """Drop the order between the two steps, keep every other, and try each interleaving in the simulator."""
    one, other = {point // 2 for point in orders[0]}
    network = layout.network_of([part for queue in layout.queues for part in queue.apart(one, other)])
    refusals: dict[tuple[str, ...], tuple[Interleaving, Finding]] = {}
    for order in orders:
        found = _tried(layout, network, order)
        if found.value:
            return found._replace(because=(yes,))
        if found.because:  # Refusals that differ only in their times are told once.
            gist = tuple(re.sub(r"\bat [\d.]+", "", sentence) for sentence in found.because)
            refusals.setdefault(gist, (order, found))
    because = [no]
    leaders = [order[0] for order, _ in refusals.values()]
    for order, found in refusals.values():
        because += [_supposing(layout, order, leaders.count(order[0]) > 1)] if len(refusals) > 1 else []
        because += found.because
    if not refusals:
        because.append("Their durations do not allow it.")
    return Finding(False, tuple(because))


def _tried(layout: Layout, network: Network, order: Interleaving, again: bool = True) -> Finding:
    """An interleaving that the two durations alone rule out needs no reason."""
    solution = network.plus(*_keeping(layout, order)).earliest
    if solution.conflict:
        plain = all(link.reason.kind in ("asked", "shortest", "longest") for link in solution.conflict)
        return Finding(False, () if plain else sentences(layout, solution.conflict))
    played = layout.play(solution.times)
    if again and played.run.faults and all(map(is_of_time, played.run.faults)):
        changed = Layout(trace_of(*played), layout.terms)  # In the new order a step may take another time.
        return _tried(changed, changed.network, order, again=False)
    faults = complaints(played, layout.terms)
    return Finding(False, tuple(faults[:3])) if faults else Finding(True, (), played.run.plan)


def _keeping(layout: Layout, order: Interleaving) -> Iterator[Gap]:
    """Mutex points are epsilon apart, and an overlap lasts at least that long."""
    acts, overlapping = layout.trace.acts, order[1] % 2 == 0
    for before, after in combinations(order, 2):
        if before // 2 != after // 2:
            mutex = before in acts and after in acts and clashes([acts[before], acts[after]])
            spanning = overlapping and before % 2 < after % 2
            yield Gap(before, after, layout.epsilon if mutex or spanning else 0)


def _supposing(layout: Layout, order: Interleaving, with_ending: bool) -> str:
    first, last = step_name(layout, order[0] // 2), step_name(layout, order[-1] // 2)
    if order[1] % 2:
        return f"Suppose that {first} runs first."
    ending = f" and {'' if first == last else last + ' '}ends last" if with_ending else ""
    return f"Suppose that {first} starts first{ending}."


def _both(layout: Layout, one: int, other: int) -> str:
    return f"{step_name(layout, one)} and {step_name(layout, other)}"
