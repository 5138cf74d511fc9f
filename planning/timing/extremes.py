"""How far apart two points can be. With windows this takes a sweep, as the far point may have to jump."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple

from planning.model.graphs import closure
from planning.timing.network import Gap, Network, Ticks, TimeConstraint, Within, between

_LARGE = 64
"""In a part of fewer points than this, a sweep for each pair is cheap."""
_HUBS = 30
"""The most hubs to take out of a part, one inside another, before sweeping all the same."""


class Stretch(NamedTuple):
    """A point can be at any time from `low` to `high`, and nothing need change its window on the way.

    `network` is held to those windows.
    """

    low: Ticks
    high: Ticks
    network: Network


def stretches(network: Network, point: int) -> Iterator[Stretch]:
    """All the times that the point can have, in order. Each stretch ends where some window closes."""
    rest = network
    while rest.consistent:
        yield (stretch := _first_stretch(rest, point))
        if stretch.high == inf:
            return
        rest = network.plus(between(point, stretch.high + 1))


def _first_stretch(network: Network, point: int) -> Stretch:
    times = network.earliest.times
    chosen = (c._replace(windows=(w,)) for c in network.choices if (w := c.window_for(times[c.last])))
    held = network.plus(*chosen)
    return Stretch(times[point], held.latest[point], held)


def widest(network: Network, first: int, last: int) -> Ticks:
    """The most by which `last` can come after `first`, in a consistent network.

    Within one choice of windows, the two are furthest apart when `last` is latest. Asking for more than that
    finds the next choice that does better, and bisection keeps such rounds few.
    """

    def furthest(narrower: Network) -> Ticks:
        _, high, held = _first_stretch(narrower, last)
        pushed = 3 * network.horizon + 2 if high == inf else high
        return pushed - held.plus(between(last, pushed)).earliest.times[first]

    best, ceiling = furthest(network), network.horizon + 1
    while (
        network.choices and best < ceiling and (better := network.plus(Gap(first, last, best + 1))).consistent
    ):
        middle = (best + ceiling + 1) // 2
        bolder = network.plus(Gap(first, last, middle))
        best, ceiling = (furthest(bolder), ceiling) if bolder.consistent else (furthest(better), middle - 1)
    return inf if best > network.horizon else best


class Part(NamedTuple):
    """Some points of a network as a network of their own, in which they have the numbers in `points`.

    Every solution of the part extends to the whole, and every solution of the whole gives one of the part.
    """

    network: Network
    points: dict[int, int]


def parts(network: Network, pairs: Sequence[tuple[int, int]]) -> Iterator[tuple[Part, list[tuple[int, int]]]]:
    """The parts that decide how far apart each pair can be, each with its pairs.

    Pushing a point can only come back to it through its strongly connected component. The rest of the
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


def narrowed(network: Network, pushed: int, watched: Sequence[int]) -> Part:
    """The part that decides what pushing one point does to it and to the watched ones.

    A sweep of the part stops at far fewer windows. With no choice of windows, the whole does as well.
    """
    if not network.choices:
        return Part(network, {point: point for point in (pushed, *watched)})
    ends = [pushed, *watched]
    return _part(network, _moved_by(network, ends) & _moved_by(network.mirror, ends))


def _moved_by(network: Network, points: Sequence[int]) -> set[int]:
    return closure(points, lambda point: (_push(c)[1] for c in network.watching[point]))


def _push(constraint: TimeConstraint) -> tuple[int, int]:
    """The point whose move triggers the constraint, and the point that the constraint may then move."""
    return constraint[:2] if isinstance(constraint, Gap) else (constraint.last, constraint.first)


def _part(network: Network, members: set[int]) -> Part:
    earliest, latest = network.earliest.times, network.latest
    points = {point: index for index, point in enumerate(sorted(members))}
    constraints: list[TimeConstraint] = [between(i, earliest[p], latest[p]) for p, i in points.items()]
    for c in (c for point in points for c in network.watching[point]):
        if isinstance(c, Within):
            constraints.append(c._replace(first=points[c.first], last=points[c.last]))
        elif c.after in points:
            constraints.append(c._replace(before=points[c.before], after=points[c.after]))
    return Part(Network([network.ranks[point] for point in points], constraints), points)


def widths(network: Network, hopes: Sequence[Gap], hubs: int = _HUBS) -> list[Ticks]:
    """For each gap, the most that its points can be apart, or what it hopes for if that is less.

    Two gaps have either both of their points in common or none.
    """
    found = [hope.least for hope in hopes]
    asked: dict[tuple[int, int], list[int]] = defaultdict(list)
    for index, (before, after, _, _) in enumerate(hopes):
        asked[min(before, after), max(before, after)].append(index)
    for (part, points), pairs in parts(network, list(asked)):
        own = {
            i: Gap(points[hopes[i].before], points[hopes[i].after], found[i]) for p in pairs for i in asked[p]
        }
        for index, width in _part_widths(part, own, hubs):
            found[index] = width
    return found


def _part_widths(part: Network, hopes: dict[int, Gap], hubs: int) -> Iterator[tuple[int, Ticks]]:
    """With no choice of windows, a width is a shortest path. That passes through a hub, or does without it."""
    if not hubs or (hub := _hub(part)) is None:
        for forward in (True, False):
            batch = {index: hope for index, hope in hopes.items() if (hope.before < hope.after) == forward}
            yield from zip(batch, _reached(part, list(batch.values())), strict=True)
        return
    around = Network(part.ranks, [*(c for c in part.constraints if isinstance(c, Gap)), between(hub, 0, 0)])
    low, high = around.earliest.times, around.latest
    capped = [Gap(a, b, min(hope, high[b] - low[a])) for a, b, hope, _ in hopes.values()]
    rest = Network(part.ranks, (c for c in part.constraints if isinstance(c, Within) or hub not in c[:2]))
    yield from zip(hopes, widths(rest, capped, hubs - 1), strict=True)


def _hub(part: Network) -> int | None:
    """The start of a step so long that it ties much of a large part together, as a shift does its jobs."""
    if len(part.ranks) < _LARGE or part.choices:
        return None
    order = sorted(range(len(part.ranks)), key=part.ranks.__getitem__)
    place = {point: index for index, point in enumerate(order)}
    gaps = (c for c in part.constraints if isinstance(c, Gap))
    reach, hub = max(((place[gap.before] - place[gap.after], gap.after) for gap in gaps), default=(0, 0))
    return hub if reach * 4 > len(order) else None


def _reached(network: Network, hopes: Sequence[Gap]) -> Iterator[Ticks]:
    """Most hopes can be met, and together, so they are tried in halves before any is swept on its own."""
    if all(hope.least != inf for hope in hopes) and network.plus(*hopes).consistent:
        yield from (hope.least for hope in hopes)
    elif len(hopes) == 1:
        yield widest(network, hopes[0].before, hopes[0].after)
    else:
        yield from _reached(network, hopes[: len(hopes) // 2])
        yield from _reached(network, hopes[len(hopes) // 2 :])
