"""The layout of an argument graph's boxes and arrows, in pixels."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from textwrap import wrap
from typing import NamedTuple

from dialogue.argumentation.frameworks import Label
from dialogue.referee.graph import ArgumentGraph, Node

_GAP, _MARGIN = 44, 30


class BoxSize(NamedTuple):
    """The size of a box in pixels, and how many letters a line and how many lines of text it holds."""

    width: int
    height: int
    letters: int
    lines: int


_WIDE, _NARROW = BoxSize(332, 80, 48, 3), BoxSize(242, 96, 34, 4)


class Box(NamedTuple):
    """An argument as it is drawn: its label, its top left corner, and its text broken into lines."""

    argument: Node
    label: Label
    x: int
    y: int
    lines: list[str]


@dataclass(frozen=True)
class GraphDrawing:
    """An argument graph laid out as trees that grow to the right.

    An argument is drawn to the right of the first earlier argument that it attacks or is attacked by. The `roots`
    stay in the left column.
    """

    graph: ArgumentGraph
    roots: frozenset[int] = frozenset()

    @cached_property
    def _positions(self) -> Mapping[int, tuple[int, int]]:
        """Each argument's column and row."""
        parents: dict[int, int] = {}
        for attacker, target in self.graph.attacks:
            early, late = sorted((attacker, target))
            if late not in self.roots and early != late:
                parents.setdefault(late, early)
        children: dict[int | None, list[int]] = {}
        for number in sorted(self.graph.arguments, reverse=True):
            children.setdefault(parents.get(number), []).append(number)
        positions, row = {}, 0
        pending = [(number, 0) for number in children.get(None, ())]
        while pending:
            number, column = pending.pop()
            positions[number] = column, row
            pending += [(child, column + 1) for child in children.get(number, ())]
            row += number not in children
        return positions

    @cached_property
    def box_size(self) -> BoxSize:
        """The size of every box. Boxes are wide if there are at most three columns, which then fit across the page."""
        return _WIDE if all(column < 3 for column, _ in self._positions.values()) else _NARROW

    @cached_property
    def boxes(self) -> Mapping[int, Box]:
        (width, height, letters, lines), labels, boxes = self.box_size, self.graph.labels(), {}
        for number, (column, row) in self._positions.items():
            argument = self.graph.arguments[number]
            text = wrap(argument.text[:300], letters, max_lines=lines, placeholder=" …")
            x, y = _MARGIN + column * (width + _GAP), 4 + row * (height + 12)
            boxes[number] = Box(argument, labels[number], x, y, text)
        return boxes

    @property
    def size(self) -> tuple[int, int]:
        boxes, (width, height, *_) = self.boxes.values(), self.box_size
        return max(box.x for box in boxes) + width + 4, max(box.y for box in boxes) + height + 4

    @property
    def arrows(self) -> Iterator[str]:
        """An SVG path for each attack. If two arguments attack each other, one path runs above the other."""
        width, height, *_ = self.box_size
        for attacker, target in self.graph.attacks:
            a, b = self.boxes[attacker], self.boxes[target]
            shift = 0 if (target, attacker) not in self.graph.attacks else 8 if attacker < target else -8
            y1, y2 = a.y + height // 2 + shift, b.y + height // 2 + shift
            if a.x == b.x:
                yield f"M{a.x} {y1 + 22}h-16V{y2 + 22}H{b.x}"
            else:
                x1, x2 = (a.x, b.x + width) if a.x > b.x else (a.x + width, b.x)
                yield f"M{x1} {y1}H{x2 + (18 if a.x > b.x else -18)}V{y2}H{x2}"
