"""An argument graph as threads, in which each argument stands under the one that it answers."""

from collections.abc import Collection
from typing import NamedTuple

from dialogue.argumentation.frameworks import Label
from dialogue.referee.graph import ArgumentGraph, Node


class Box(NamedTuple):
    """An argument with its label, its `depth` in the thread, and the moves that it attacks and is attacked by."""

    argument: Node
    label: Label
    depth: int
    targets: list[int]
    attackers: list[int]
    parent: int | None


def threads(graph: ArgumentGraph, roots: Collection[int] = ()) -> list[list[Box]]:
    """An argument follows the first earlier one that it attacks or is attacked by. Each of the `roots` begins anew."""
    parents: dict[int, int] = {}
    targets: dict[int, list[int]] = {number: [] for number in graph.arguments}
    attackers: dict[int, list[int]] = {number: [] for number in graph.arguments}
    for attacker, target in graph.attacks:
        targets[attacker].append(target)
        attackers[target].append(attacker)
        early, late = sorted((attacker, target))
        if late not in roots and early != late:
            parents.setdefault(late, early)
    children: dict[int | None, list[int]] = {}
    for number in sorted(graph.arguments, reverse=True):
        children.setdefault(parents.get(number), []).append(number)
    labels, found = graph.labels(), list[list[Box]]()
    # Depth first. The children are in reverse order, so the stack gives the earliest first.
    pending = [(number, 0) for number in children.get(None, ())]
    while pending:
        number, depth = pending.pop()
        attacks = sorted(targets[number]), sorted(attackers[number])
        if depth == 0:
            found.append([])
        found[-1].append(Box(graph.arguments[number], labels[number], depth, *attacks, parents.get(number)))
        pending += [(child, depth + 1) for child in children.get(number, ())]
    return found
