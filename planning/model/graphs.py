"""Two small searches of graphs. Even `check` needs them, and importing networkx would take longer than a check."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from itertools import pairwise
from typing import TypeVar

T = TypeVar("T")


def closure(starts: Iterable[T], successors: Callable[[T], Iterable[T]]) -> set[T]:
    """The starting nodes, and every node that can be reached from them.

    >>> sorted(closure([3], lambda number: [number * 2 % 10]))
    [2, 3, 4, 6, 8]
    """
    found = set(starts)
    pending = list(found)
    for node in pending:
        new = set(successors(node)) - found
        found |= new
        pending += new
    return found


def components(links: Iterable[Collection[T]]) -> dict[T, frozenset[T]]:
    """For each item, all the items that are linked to it, directly or through others. It is among them itself.

    >>> sorted(components(["ab", "cd", "ec", "f"])["d"])
    ['c', 'd', 'e']
    """
    neighbours: dict[T, set[T]] = defaultdict(set)
    for link in links:
        for one, other in pairwise([*link, *link]):  # A ring is enough to connect the items.
            neighbours[one].add(other)
    found: dict[T, frozenset[T]] = {}
    for item in neighbours:
        if item not in found:
            component = frozenset(closure([item], neighbours.__getitem__))
            found.update(dict.fromkeys(component, component))
    return found
