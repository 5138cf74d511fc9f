"""Dung's abstract argumentation frameworks."""

from collections.abc import Collection, Iterable
from typing import Literal, TypeAlias

Label: TypeAlias = Literal["in", "out", "undecided"]


def grounded_labelling(arguments: Collection[int], attacks: Iterable[tuple[int, int]]) -> dict[int, Label]:
    """An argument is in if all of its attackers are out, and out if one of them is in.

    Each attack is a pair of the attacker and its target.

    >>> grounded_labelling([1, 2, 3, 4], [(3, 2), (2, 1), (4, 4)])
    {1: 'in', 2: 'out', 3: 'in', 4: 'undecided'}
    """
    targets: dict[int, list[int]] = {argument: [] for argument in arguments}
    attackers_left = dict.fromkeys(arguments, 0)
    for attacker, target in attacks:
        targets[attacker].append(target)
        attackers_left[target] += 1
    labels: dict[int, Label] = dict.fromkeys(arguments, "undecided")
    accepted = [argument for argument, count in attackers_left.items() if not count]
    for argument in accepted:  # The list grows as more arguments lose their last attacker.
        labels[argument] = "in"
        for defeated in (target for target in targets[argument] if labels[target] != "out"):
            labels[defeated] = "out"
            for defended in targets[defeated]:
                attackers_left[defended] -= 1
                if not attackers_left[defended]:
                    accepted.append(defended)
    return labels
