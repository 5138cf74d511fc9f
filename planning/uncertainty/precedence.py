"""Which points of a network come strictly after which, by a chain of gaps that has no negative one."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from planning.timing.network import Gap, Ticks

_REACH = 4096
"""Each point knows only this many of the points that come next, which keeps the memory linear."""
_KNOWN = (1 << _REACH) - 1


class Precedence:
    """A yes is certain. A no may be wrong for points that are far apart, or that lie on a loop."""

    def __init__(self, points: int, gaps: Iterable[Gap]) -> None:
        later: list[list[Gap]] = [[] for _ in range(points)]
        for gap in (gap for gap in gaps if gap.least >= 0):
            later[gap.before].append(gap)
        order = list(post_order(range(points), lambda point: [gap.after for gap in later[point]]))[::-1]
        # Order the points by their earliest times, so that related points are near each other.
        times: list[Ticks] = [0] * points
        for gap in (gap for point in order for gap in later[point]):
            times[gap.after] = max(times[gap.after], times[gap.before] + gap.least)
        order.sort(key=times.__getitem__)
        self._places = {point: place for place, point in enumerate(order)}
        # Bit N is set if the point N places later comes no earlier, or in `_after`, strictly later.
        not_before, self._after = [1] * points, [0] * points
        for gap in (gap for point in reversed(order) for gap in later[point]):
            if 0 < (distance := self._places[gap.after] - self._places[gap.before]) < _REACH:
                not_before[gap.before] |= (reached := not_before[gap.after] << distance & _KNOWN)
                self._after[gap.before] |= (
                    reached if gap.least else self._after[gap.after] << distance & _KNOWN
                )

    def holds(self, before: int, after: int) -> bool:
        distance = self._places[after] - self._places[before]
        return distance > 0 and bool(self._after[before] >> distance & 1)


def post_order(points: Iterable[int], neighbours: Callable[[int], Sequence[int]]) -> Iterator[int]:
    """Depth first: each point comes after its neighbours, unless they lie on a loop."""
    seen: set[int] = set()
    stack = [(-1, iter(points))]
    while stack:
        if (found := next((p for p in stack[-1][1] if p not in seen), None)) is not None:
            seen.add(found)
            stack.append((found, iter(neighbours(found))))
        elif (point := stack.pop()[0]) >= 0:
            yield point
