"""How far apart two points can be. With windows this needs a sweep, because a point may jump to a later window."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple

from planning.model.graphs import closure
from planning.simulation.intervals import Interval, joined
from planning.timing.network import Gap, Network, Ticks, TimeConstraint, Within, between

_LARGE = 64
"""In a part of fewer points than this, a sweep for each pair is cheap."""
_HUBS = 30
"""The most hubs to remove from a part, one after another, before sweeping what is left."""


class FreeRange(NamedTuple):
    """A range of times, from `low` to `high`, over which a point can move with no step changing its window.

    `network` is restricted to those windows.
    """

    low: Ticks
    high: Ticks
    network: Network


def stretches(network: Network, point: int) -> Iterator[FreeRange]:
    """All the times that the point can have, in order. Each stretch ends where some window closes."""
    rest = network
    while rest.consistent:
        yield (stretch := _first_stretch(rest, point))
        if stretch.high == inf:
            return
        rest = network.plus(between(point, stretch.high + 1))


def times_of(network: Network, point: int) -> list[Interval]:
    """The intervals of ticks in which the point can be."""
    part, points = narrowed(network, point, [])
    return joined(((low, high) for low, high, _ in stretches(part, points[point])), within=1)


def _first_stretch(network: Network, point: int) -> FreeRange:
    times = network.earliest.times
    chosen = (c._replace(windows=(w,)) for c in network.choices if (w := c.window_for(times[c.last])))
    held = network.plus(*chosen)
    return FreeRange(times[point], held.latest[point], held)


def widest(network: Network, first: int, last: int) -> Ticks:
    """The longest time by which `last` can come after `first`, in a consistent network.

    For one choice of windows, the points are furthest apart when `last` is latest. Asking for a wider gap finds
    the next choice of windows that does better. Bisection keeps the number of such rounds small.
    """

    def furthest(narrower: Network) -> Ticks:
        _, high, held = _first_stretch(narrower, last)
        # With no latest time, a time far beyond the horizon shows whether `first` has to follow.
        pushed = 3 * network.horizon + 2 if high == inf else high
        return pushed - held.plus(between(last, pushed)).earliest.times[first]

    best, ceiling = furthest(network), network.horizon + 1
    while (
        network.choices and best < ceiling and (better := network.plus(Gap(first, last, best + 1))).consistent
    ):
        middle = (best + ceiling + 1) // 2
        wider = network.plus(Gap(first, last, middle))
        best, ceiling = (furthest(wider), ceiling) if wider.consistent else (furthest(better), middle - 1)
    return inf if best > network.horizon else best


class Subnetwork(NamedTuple):
    """Some points of a network, as a network of their own. `points` maps their old numbers to their new ones.

    Every solution of the part extends to the whole, and every solution of the whole gives a solution of the part.
    """

    network: Network
    points: dict[int, int]


def parts(
    network: Network, pairs: Sequence[tuple[int, int]]
) -> Iterator[tuple[Subnetwork, list[tuple[int, int]]]]:
    """The parts that decide how far apart each pair can be, each with its pairs.

    Moving a point can affect that point again only through its strongly connected component. The rest of the
    network matters only through the earliest and latest times.
    """
    import networkx  # Slow to import, and a plan of fixed durations never gets here.

    graph: networkx.DiGraph[int] = networkx.DiGraph()
    graph.add_edges_from(map(_push, network.constraints))
    graph.add_edges_from([*pairs, *(pair[::-1] for pair in pairs)])
    asked = dict(pairs)
    for component in networkx.strongly_connected_components(graph):
        if not asked.keys().isdisjoint(component):
            part = _part(network, component)
            yield part, [(point, asked[point]) for point in part.points if point in asked]


def narrowed(network: Network, pushed: int, watched: Sequence[int]) -> Subnetwork:
    """The part that decides how moving one point affects that point and the watched points.

    A sweep of the part stops at far fewer windows. If there is no choice of windows, the whole network is used.
    """
    if not network.choices:
        return Subnetwork(network, {point: point for point in (pushed, *watched)})
    ends = [pushed, *watched]
    return _part(network, _moved_by(network, ends) & _moved_by(network.mirror, ends))


def _moved_by(network: Network, points: Sequence[int]) -> set[int]:
    """The points, and every point that may move when they move later."""
    return closure(points, lambda point: (_push(c)[1] for c in network.watching[point]))


def _push(constraint: TimeConstraint) -> tuple[int, int]:
    """The point whose move triggers the constraint, and the point that the constraint may then move."""
    return constraint[:2] if isinstance(constraint, Gap) else (constraint.last, constraint.first)


def _part(network: Network, members: set[int]) -> Subnetwork:
    earliest, latest = network.earliest.times, network.latest
    points = {point: index for index, point in enumerate(sorted(members))}
    constraints: list[TimeConstraint] = [between(i, earliest[p], latest[p]) for p, i in points.items()]
    for c in (c for point in points for c in network.watching[point]):
        if isinstance(c, Within):
            constraints.append(c._replace(first=points[c.first], last=points[c.last]))
        elif c.after in points:
            constraints.append(c._replace(before=points[c.before], after=points[c.after]))
    return Subnetwork(Network([network.ranks[point] for point in points], constraints), points)


def widths(network: Network, targets: Sequence[Gap], hubs: int = _HUBS) -> list[Ticks]:
    """For each target gap, the most that its points can be apart, capped at the target's `least`.

    Two targets must share both of their points or neither.
    """
    found = [target.least for target in targets]
    asked: dict[tuple[int, int], list[int]] = defaultdict(list)
    for index, (before, after, _, _) in enumerate(targets):
        asked[min(before, after), max(before, after)].append(index)
    for (part, points), pairs in parts(network, list(asked)):
        inside = {index: targets[index] for pair in pairs for index in asked[pair]}
        own = {i: Gap(points[gap.before], points[gap.after], gap.least) for i, gap in inside.items()}
        for index, width in _part_widths(part, own, hubs):
            found[index] = width
    return found


def _part_widths(part: Network, targets: dict[int, Gap], hubs: int) -> Iterator[tuple[int, Ticks]]:
    """`widths` within one part, as pairs of an index and a width.

    With no choice of windows, a width is a shortest path. The path either passes through a hub or avoids it.
    """
    if not hubs or (hub := _hub(part)) is None:
        for forward in (True, False):
            batch = {i: gap for i, gap in targets.items() if (gap.before < gap.after) == forward}
            yield from zip(batch, _reached(part, list(batch.values())), strict=True)
        return
    # With the hub fixed at 0, the earliest and latest times give the shortest paths through it.
    around = Network(part.ranks, [*(c for c in part.constraints if isinstance(c, Gap)), between(hub, 0, 0)])
    low, high = around.earliest.times, around.latest
    capped = [Gap(a, b, min(target, high[b] - low[a])) for a, b, target, _ in targets.values()]
    rest = Network(part.ranks, (c for c in part.constraints if isinstance(c, Within) or hub not in c[:2]))
    yield from zip(targets, widths(rest, capped, hubs - 1), strict=True)


def _hub(part: Network) -> int | None:
    """The start of a very long step that connects much of a large part, such as a shift that contains many jobs."""
    if len(part.ranks) < _LARGE or part.choices:
        return None
    order = sorted(range(len(part.ranks)), key=part.ranks.__getitem__)
    place = {point: index for index, point in enumerate(order)}
    gaps = (c for c in part.constraints if isinstance(c, Gap))
    reach, hub = max(((place[gap.before] - place[gap.after], gap.after) for gap in gaps), default=(0, 0))
    return hub if reach * 4 > len(order) else None


def _reached(network: Network, targets: Sequence[Gap]) -> Iterator[Ticks]:
    """The width for each target.

    Usually most targets can be met at once, so they are tried in halves before any single target is swept.
    """
    if all(target.least != inf for target in targets) and network.plus(*targets).consistent:
        yield from (target.least for target in targets)
    elif len(targets) == 1:
        yield widest(network, targets[0].before, targets[0].after)
    else:
        yield from _reached(network, targets[: len(targets) // 2])
        yield from _reached(network, targets[len(targets) // 2 :])
