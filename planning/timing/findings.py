"""Answers that carry their proof: a schedule that the simulator accepted, or the chain that forbids one."""

from collections.abc import Sequence
from fractions import Fraction
from math import inf
from typing import NamedTuple, TypeAlias

from planning.errors import Undecided
from planning.model.plan import Plan
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.extremes import widest
from planning.timing.network import Gap, Network, Ticks, TimeConstraint, size
from planning.timing.trace import Played
from planning.timing.wording import number, sentences

Range: TypeAlias = tuple[Fraction | None, Fraction | None]


class Finding(NamedTuple):
    """A value, in which None is unbounded. The first sentence of `because` states it, and the rest show why."""

    value: bool | Fraction | Range | list[int] | None
    because: tuple[str, ...]
    witness: Plan | None = None


def possible(encoding: Encoding, network: Network, yes: str, no: str) -> Finding:
    """Whether the network has a solution that the simulator accepts. Raises `Undecided` if it refuses the first."""
    if conflict := network.earliest.conflict:
        return Finding(False, (no, *sentences(encoding, conflict)))
    played = encoding.play(network.earliest.times)
    if faults := complaints(played, encoding.options):
        raise undecided(faults)
    return Finding(True, (yes,), played.run.plan)


def undecided(reasons: Sequence[str]) -> Undecided:
    """Schedules were tried and failed, but others might not."""
    return Undecided(" ".join(["No valid schedule was found, nor a proof that there is none.", *reasons[:6]]))


def attained(
    encoding: Encoding, network: Network, value: Fraction | Range | list[int], *because: str
) -> Finding:
    """A bound, with the earliest solution of a network that reaches it as the witness."""
    played = encoding.play(network.earliest.times)
    if faults := complaints(played, encoding.options):
        return Finding(value, (*because, "But the schedule that reaches this bound is not valid.", *faults))
    return Finding(value, because, played.run.plan)


def extreme(encoding: Encoding, network: Network, first: int, last: int, most: bool, text: str) -> Finding:
    """The most, or the least, time from one point to another. `text` is followed by the number."""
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


def holding_back(network: Network, point: int) -> list[TimeConstraint]:
    """The chain from a point to whatever keeps it from being later."""
    return [link.mirrored() for link in reversed(network.mirror.earliest.chain(point))]


def complaints(played: Played, options: ScheduleOptions) -> list[str]:
    """The faults of a schedule, with its steps numbered as the user knows them."""
    return [fault.message for fault in options.faults(played)]
