"""Grouping agents, so that many who say the same need only one line."""

from collections.abc import Hashable, Mapping
from typing import TypeVar

Answer = TypeVar("Answer", bound=Hashable)


def group_by_answer(answers: Mapping[str, Answer]) -> dict[Answer, list[str]]:
    """The agents that gave each answer, the most common first.

    >>> group_by_answer({"ann": "no", "bob": "yes", "cy": "yes"})
    {'yes': ['bob', 'cy'], 'no': ['ann']}
    """
    groups: dict[Answer, list[str]] = {}
    for name, answer in answers.items():
        groups.setdefault(answer, []).append(name)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))
