"""Grouping items by a key, such as agents by their answer, so that many who say the same need only one line."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

Answer = TypeVar("Answer", bound=Hashable)
Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item")


def grouped(pairs: Iterable[tuple[Key, Item]]) -> dict[Key, list[Item]]:
    """The items under each key, in order. Any other key has an empty list."""
    found = defaultdict(list)
    for key, item in pairs:
        found[key].append(item)
    return found


def group_by_answer(answers: Mapping[str, Answer]) -> dict[Answer, list[str]]:
    """The agents that gave each answer, the most common first.

    >>> group_by_answer({"ann": "no", "bob": "yes", "cy": "yes"})
    {'yes': ['bob', 'cy'], 'no': ['ann']}
    """
    groups = grouped((answer, name) for name, answer in answers.items())
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))
