"""Walking a graph that is given as a function."""

from collections.abc import Callable, Iterable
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
