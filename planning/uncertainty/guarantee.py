"""The strongest guarantee that an uncertain network has, and how to narrow its links if it has none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from math import ceil, inf
from typing import Literal, TypeAlias, cast

from planning.timing.network import Network, Ticks, Within
from planning.uncertainty.dynamic import Bounds, Conflict, controlled
from planning.uncertainty.links import Choice, ContingentLink, UncertainNetwork

Guarantee: TypeAlias = Literal["fixed", "reactive", "none"]

_MOST_CHOICES = 40
"""How many choices of windows are tried."""
_SHARES = 64
"""A common share by which all links are narrowed is a whole number of these parts."""


@dataclass(frozen=True)
class Control:
    """`fixed` comes with `times`, `reactive` with `bounds`, and both with the `choice` of windows that they use.

    `none` comes with a `conflict`. It is not `proved` if choosing a window while the plan runs might avoid it.
    """

    guarantee: Guarantee
    choice: Choice = field(default_factory=dict)
    times: Sequence[Ticks] = ()
    bounds: Bounds = field(default_factory=dict)
    conflict: Conflict | None = None
    proved: bool = True


def control_of(uncertain: UncertainNetwork) -> Control:
    """Strong controllability is decided exactly, with any windows. Dynamic controllability needs a choice of them."""
    if (strong := uncertain.strong()).consistent:
        times = list(strong.earliest.times)
        for link in uncertain.links:
            times[link.end] = times[link.start] + link.longest
        return Control("fixed", _windows_at(uncertain.network, times), times)
    # With the breaks between windows ignored, a conflict holds for every choice of windows.
    relaxed = _with_choice(uncertain, {})
    if relaxed.conflict or not uncertain.network.choices:
        return relaxed
    # Start from the windows that the two extreme outcomes reach, and take later ones where a closing is in conflict.
    outcomes = [uncertain.outcome(longest) for longest in (False, True)]
    earliest = (_without_last_closings(outcome).earliest.times for outcome in outcomes)
    choices, first = [_windows_at(uncertain.network, list(map(max, *earliest)))], None
    for choice in choices:
        if not (control := _with_choice(uncertain, choice)).conflict:
            return control
        first = first or control.conflict
        later = _later_choices(choice, control.conflict, uncertain.zero)
        choices += [each for each in later if each not in choices][: _MOST_CHOICES - len(choices)]
    # Not every choice was tried. So it is a proof only if an extreme outcome has no schedule at all.
    return Control("none", conflict=first, proved=not all(outcome.consistent for outcome in outcomes))


def _with_choice(uncertain: UncertainNetwork, choice: Choice) -> Control:
    found = controlled(uncertain.zero + 1, uncertain.gaps(choice), uncertain.links)
    if isinstance(found, Conflict):
        return Control("none", conflict=found)
    return Control("reactive", choice, bounds=found)


def _windows_at(network: Network, times: Sequence[Ticks]) -> Choice:
    return {within: within.window_for(times[within.last]) or within.windows[-1] for within in network.choices}


def _without_last_closings(network: Network) -> Network:
    def opened(within: Within) -> Within:
        last = tuple((opens, inf) for opens, _ in within.windows[-1:])
        return within._replace(windows=within.windows[:-1] + last)

    return Network(network.ranks, (opened(c) if isinstance(c, Within) else c for c in network.constraints))


def _later_choices(choice: Choice, conflict: Conflict, zero: int) -> Iterator[Choice]:
    """A later window can end a conflict only if the closing of the present one is part of it."""
    for within in (cast(Within, gap.origin.subject) for gap in conflict.gaps if gap.after == zero):
        if within in choice and choice[within] != within.windows[-1]:
            yield {**choice, within: within.windows[within.windows.index(choice[within]) + 1]}


def narrowed(uncertain: UncertainNetwork, conflict: Conflict) -> Sequence[ContingentLink] | None:
    """Narrower links with which there is a guarantee, or None if none are found.

    First the links of the conflict share its excess. If another conflict remains, all links lose the same share.
    """
    uses = {link: max(conflict.long.get(link, 0), conflict.short.get(link, 0)) for link in uncertain.links}
    room = sum(link.width * times for link, times in uses.items())
    if room < conflict.excess and conflict.is_one_outcome:
        return None

    def cut(link: ContingentLink, share: Fraction) -> ContingentLink:
        amount = min(ceil(link.width * share), link.width)
        if conflict.short.get(link, 0) > conflict.long.get(link, 0):
            return link._replace(shortest=link.shortest + amount)
        return link._replace(longest=link.longest - amount)

    def works(links: Sequence[ContingentLink]) -> bool:
        return control_of(UncertainNetwork(uncertain.network, links)).guarantee != "none"

    least = Fraction(conflict.excess) / Fraction(room)
    if works(links := [cut(link, least) if uses[link] else link for link in uncertain.links]):
        return links
    # Bisect for the least common share that works.
    low, high, best = 0, _SHARES + 1, None
    while high - low > 1:
        middle = (low + high) // 2
        if works(links := [cut(link, Fraction(middle, _SHARES)) for link in uncertain.links]):
            high, best = middle, links
        else:
            low = middle
    return best
