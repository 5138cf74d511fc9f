"""Answers with a proof: a schedule that the simulator accepted, or a chain of constraints that forbids one."""

from collections.abc import Sequence
from fractions import Fraction
from math import inf
from typing import NamedTuple, TypeAlias

from planning.errors import Undecided
from planning.model.plan import Plan
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.extremes import widest
from planning.timing.network import Gap, Network, Ticks, TimeConstraint, size
from planning.timing.trace import Simulated
from planning.timing.wording import number, sentences

Range: TypeAlias = tuple[Fraction | None, Fraction | None]


class Finding(NamedTuple):
    """The answer to a timing question. A `value` of None means unbounded.

    The first sentence of `because` states the value, and the other sentences show why.
    """

    value: bool | Fraction | Range | list[int] | None
    because: tuple[str, ...]
    witness: Plan | None = None


def possible(encoding: Encoding, network: Network, yes: str, no: str) -> Finding:
    """Whether the network has a solution. Raises `Undecided` if the simulator refuses the earliest solution."""
    if conflict := network.earliest.conflict:
        return Finding(False, (no, *sentences(encoding, conflict)))
    simulated = encoding.simulate(network.earliest.times)
    if faults := fault_messages(simulated, encoding.options):
        raise undecided(faults)
    return Finding(True, (yes,), simulated.run.plan)


def undecided(reasons: Sequence[str]) -> Undecided:
    """The error for when the schedules that were tried failed, but others might work."""
    return Undecided(" ".join(["No valid schedule was found, nor a proof that there is none.", *reasons[:6]]))


def attained(
    encoding: Encoding, network: Network, value: Fraction | Range | list[int], *because: str
) -> Finding:
    """The finding of a bound. Its witness is the earliest solution of `network`, which must reach the bound."""
    simulated = encoding.simulate(network.earliest.times)
    if faults := fault_messages(simulated, encoding.options):
        return Finding(value, (*because, "But the schedule that reaches this bound is not valid.", *faults))
    return Finding(value, because, simulated.run.plan)


def extreme(encoding: Encoding, network: Network, first: int, last: int, most: bool, text: str) -> Finding:
    """The longest or the shortest time from one point to another. `text` is followed by the number."""
    pair = (first, last) if most else (last, first)
    width = widest(network, *pair)
    if width == inf:
        return Finding(None, (f"{text} unbounded.",))
    return bounded(encoding, network, [pair], width, text)


def bounded(
    encoding: Encoding, network: Network, pairs: Sequence[tuple[int, int]], width: Ticks, text: str
) -> Finding:
    """The finding that the pairs of points can all be this far apart, and no further."""
    beyond = network.plus(*(Gap(*pair, width + 1) for pair in pairs)).earliest.conflict
    reaching = network.plus(*(Gap(*pair, width) for pair in pairs))
    because = (f"{text} {number(encoding, size(width))}.", *sentences(encoding, beyond))
    return attained(encoding, reaching, encoding.time(size(width)), *because)


def latest_chain(network: Network, point: int) -> list[TimeConstraint]:
    """The chain of constraints that prevents the point from being later."""
    return [link.mirrored() for link in reversed(network.mirror.earliest.chain(point))]


def fault_messages(simulated: Simulated, options: ScheduleOptions) -> list[str]:
    """The messages of a schedule's faults, with its steps numbered as the user knows them."""
    return [fault.message for fault in options.faults(simulated)]
