"""Where each box and arrow of an argument graph goes, in pixels."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from textwrap import wrap
from typing import NamedTuple

from dialogue.argumentation.frameworks import Label
from dialogue.referee.graph import ArgumentGraph, Node

_GAP, _MARGIN = 44, 30


class Shape(NamedTuple):
    """A box's size in pixels, and in the letters and lines of its text."""

    width: int
    height: int
    letters: int
    lines: int


_WIDE, _NARROW = Shape(332, 80, 48, 3), Shape(242, 96, 34, 4)


class Box(NamedTuple):
    argument: Node
    label: Label
    x: int
    y: int
    lines: list[str]


@dataclass(frozen=True)
class Forest:
    """Each argument stands to the right of the first earlier one that it attacks. `roots` stay at the left."""

    framework: ArgumentGraph
    roots: frozenset[int] = frozenset()

    @cached_property
    def _places(self) -> Mapping[int, tuple[int, int]]:
        """Each argument's column and row."""
        parents: dict[int, int] = {}
        for attacker, target in self.framework.attacks:
            early, late = sorted((attacker, target))
            if late not in self.roots and early != late:
                parents.setdefault(late, early)
        children: dict[int | None, list[int]] = {}
        for number in sorted(self.framework.arguments, reverse=True):
            children.setdefault(parents.get(number), []).append(number)
        places, row = {}, 0
        pending = [(number, 0) for number in children.get(None, ())]
        while pending:
            number, column = pending.pop()
            places[number] = column, row
            pending += [(child, column + 1) for child in children.get(number, ())]
            row += number not in children
        return places

    @cached_property
    def shape(self) -> Shape:
        """Three wide boxes fit across the page."""
        return _WIDE if all(column < 3 for column, _ in self._places.values()) else _NARROW

    @cached_property
    def boxes(self) -> Mapping[int, Box]:
        (width, height, letters, lines), labels, boxes = self.shape, self.framework.labels(), {}
        for number, (column, row) in self._places.items():
            argument = self.framework.arguments[number]
            text = wrap(argument.text[:300], letters, max_lines=lines, placeholder=" …")
            x, y = _MARGIN + column * (width + _GAP), 4 + row * (height + 12)
            boxes[number] = Box(argument, labels[number], x, y, text)
        return boxes

    @property
    def size(self) -> tuple[int, int]:
        boxes, (width, height, *_) = self.boxes.values(), self.shape
        return max(box.x for box in boxes) + width + 4, max(box.y for box in boxes) + height + 4

    @property
    def arrows(self) -> Iterator[str]:
        """An SVG path for each attack. Of two that are mutual, one runs above the other."""
        width, height, *_ = self.shape
        for attacker, target in self.framework.attacks:
            a, b = self.boxes[attacker], self.boxes[target]
            shift = 0 if (target, attacker) not in self.framework.attacks else 8 if attacker < target else -8
            y1, y2 = a.y + height // 2 + shift, b.y + height // 2 + shift
            if a.x == b.x:
                yield f"M{a.x} {y1 + 22}h-16V{y2 + 22}H{b.x}"
            else:
                x1, x2 = (a.x, b.x + width) if a.x > b.x else (a.x + width, b.x)
                yield f"M{x1} {y1}H{x2 + (18 if a.x > b.x else -18)}V{y2}H{x2}"
