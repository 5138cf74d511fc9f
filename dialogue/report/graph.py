"""A dialogue as an abstract argumentation framework, and a drawing of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from textwrap import wrap
from typing import Literal, NamedTuple, TypeAlias

from dialogue.protocol.referee import Move

Label: TypeAlias = Literal["in", "out", "undecided"]


class Argument(NamedTuple):
    """What one move puts forward. `premises` are the grounds that it states, if any."""

    move: Move
    text: str
    premises: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"m{self.move.id}"


@dataclass
class Framework:
    """Arguments by their move's number, and attacks as pairs of attacker and target."""

    arguments: dict[int, Argument] = field(default_factory=dict)
    attacks: dict[tuple[int, int], None] = field(default_factory=dict)

    def add(self, move: Move, text: str = "", premises: Sequence[str] = ()) -> None:
        said = text or move.text or move.locution.replace("_", " ")
        self.arguments.setdefault(move.id, Argument(move, said, tuple(premises)))

    def attack(self, attacker: Move, target: Move) -> None:
        self.add(target)
        self.add(attacker)
        self.attacks[attacker.id, target.id] = None

    def labels(self) -> dict[int, Label]:
        """The grounded labelling: an argument is in if all its attackers are out, and out if one is in."""
        targets: dict[int, list[int]] = {number: [] for number in self.arguments}
        threats = dict.fromkeys(self.arguments, 0)
        for attacker, target in self.attacks:
            targets[attacker].append(target)
            threats[target] += 1
        labels: dict[int, Label] = dict.fromkeys(self.arguments, "undecided")
        standing = [number for number, count in threats.items() if not count]
        for number in standing:
            labels[number] = "in"
            for fallen in (target for target in targets[number] if labels[target] != "out"):
                labels[fallen] = "out"
                for relieved in targets[fallen]:
                    threats[relieved] -= 1
                    standing += [] if threats[relieved] else [relieved]
        return labels


_GAP, _MARGIN = 44, 30


class Shape(NamedTuple):
    """A box's size in pixels, and in the letters and lines of its text."""

    width: int
    height: int
    letters: int
    lines: int


_WIDE, _NARROW = Shape(332, 80, 48, 3), Shape(242, 96, 34, 4)


class Box(NamedTuple):
    argument: Argument
    label: Label
    x: int
    y: int
    lines: list[str]


@dataclass(frozen=True)
class Forest:
    """Each argument stands to the right of the first earlier one that it attacks. `roots` stay at the left."""

    framework: Framework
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
