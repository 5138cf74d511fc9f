"""Propositional formulas, and their text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from planning.errors import InputError, Place

MAX_NESTING = 50

_SPELLINGS = {
    "not": "not ~ ! \N{NOT SIGN}",
    "and": "and & && \N{LOGICAL AND}",
    "or": "or | || \N{LOGICAL OR}",
    "->": "-> => \N{RIGHTWARDS ARROW}",
    "<->": "<-> <=> \N{LEFT RIGHT ARROW}",
}
_CONNECTIVES = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_CONSTANTS = ("true", "false")
_LOOSEST_FIRST = ("<->", "->", "or", "and", "not")
_NAME = re.compile(r"\w+(?:[-.]+\w+)*")
_TOKEN = re.compile(rf"`[^`]+`|{_NAME.pattern}|<[-=]>|[-=]>|&&|\|\||\S")


class Formula(NamedTuple):
    """A connective with its parts. A formula with no parts is an atom, `true` or `false`."""

    head: str
    parts: tuple[Formula, ...] = ()

    @property
    def is_atom(self) -> bool:
        return not self.parts and self.head not in _CONSTANTS

    def __str__(self) -> str:
        if not self.parts:
            words = self.head.split(" ")
            if not all(map(_is_name, words)):
                return f"`{self.head}`"
            return f"({self.head})" if len(words) > 1 else self.head
        tighter = _LOOSEST_FIRST[_LOOSEST_FIRST.index(self.head) + 1 :]
        texts = [f"({p})" if p.parts and p.head not in (*tighter, "not") else str(p) for p in self.parts]
        return f"not {texts[0]}" if self.head == "not" else f" {self.head} ".join(texts)


def _is_name(word: str) -> bool:
    return word not in _SPELLINGS and _NAME.fullmatch(word) is not None


def atom(subject: object) -> Formula:
    """The atom that stands for a PDDL fact, step or condition. It is quoted if it would not be read as one atom.

    >>> print(atom("(road bridge market)"), atom("(< (spent) 9)"))
    (road bridge market) `(< (spent) 9)`
    """
    text = str(subject).lower().replace("`", "'")
    bare = text.removeprefix("(").removesuffix(")")
    return Formula(bare if all(map(_is_name, bare.split(" "))) and bare not in _CONSTANTS else text)


def negation(formula: Formula) -> Formula:
    return formula.parts[0] if formula.head == "not" else Formula("not", (formula,))


def implication(antecedent: Formula, consequent: Formula) -> Formula:
    return Formula("->", (antecedent, consequent))


def conjunction(formulas: Iterable[Formula]) -> Formula:
    """The formulas joined by `and`, in order of their text."""
    parts = tuple(sorted(set(formulas)))
    return Formula("and", parts) if len(parts) > 1 else parts[0] if parts else Formula("true")


def conjuncts(formula: Formula) -> frozenset[Formula]:
    return frozenset(formula.parts if formula.head == "and" else (formula,))


def occurrences(formula: Formula, positive: bool = True) -> Iterator[tuple[str, bool]]:
    """Each atom with its sign (true if positive) once negations are pushed inwards. An atom may have both signs."""
    if formula.is_atom:
        yield formula.head, positive
    for index, part in enumerate(formula.parts):
        if formula.head == "<->":
            yield from {(name, sign) for name, _ in occurrences(part) for sign in (True, False)}
        else:
            flips = formula.head == "not" or (formula.head == "->" and index == 0)
            yield from occurrences(part, positive != flips)


@lru_cache(maxsize=4096)
def parse_formula(text: str) -> Formula:
    """Parse a formula. An error's column counts from the start of the text.

    >>> print(parse_formula("Flooded & !ferry => ~road(bridge, market)"))
    flooded and not ferry -> not (road bridge market)
    >>> parse_formula("rain and -> wet")
    Traceback (most recent call last):
    planning.errors.InputError: formula:1:10: expected an atom, not or (, found ->.
    """
    parser = _Parser(text)
    formula = parser.formula(0, 0)
    if parser.next:
        raise parser.error("a connective: and, or, -> or <->")
    return formula


class _Parser:
    """A recursive descent parser. The last token is the empty string, which marks the end of the text."""

    def __init__(self, text: str) -> None:
        found = list(_TOKEN.finditer(text))
        self.tokens = [_CONNECTIVES.get(token[0].lower(), token[0].lower()) for token in found] + [""]
        self.columns = [token.start() + 1 for token in found] + [len(text) + 1]
        self.at = 0

    @property
    def next(self) -> str:
        return self.tokens[self.at]

    def take(self, token: str) -> bool:
        """Skip the next token if it is this one, and return whether it was."""
        found = self.next == token
        self.at += found
        return found

    def error(self, expected: str) -> InputError:
        cause = f"expected {expected}, found {self.next[:40] or 'the end of the formula'}."
        return InputError(Place("formula", 1, self.columns[self.at]), cause)

    def formula(self, rank: int, depth: int) -> Formula:
        """A formula with no connective looser than `_LOOSEST_FIRST[rank]`. Arrows group to the right."""
        if depth > MAX_NESTING:
            raise self.error(f"at most {MAX_NESTING} levels of nesting")
        head = _LOOSEST_FIRST[rank]
        if head == "not":
            return Formula("not", (self.formula(rank, depth + 1),)) if self.take("not") else self.unit(depth)
        parts = [self.formula(rank + 1, depth)]
        while self.take(head):
            arrow = head.endswith(">")
            parts.append(self.formula(rank, depth + 1) if arrow else self.formula(rank + 1, depth))
        return Formula(head, tuple(parts)) if len(parts) > 1 else parts[0]

    def unit(self, depth: int) -> Formula:
        """An atom in any of its spellings, a constant, or a formula in parentheses."""
        if len(quoted := self.next) > 2 and quoted.startswith("`"):
            self.at += 1
            return Formula(quoted[1:-1])
        if self.take("("):
            inner = self.formula(0, depth + 1)
            while inner.is_atom and _is_name(self.next):  # (road bridge market), as in PDDL.
                inner = Formula(f"{inner.head} {self.name()}")
        else:
            inner = Formula(self.name("an atom, not or ("))
            if not (inner.is_atom and self.take("(")):
                return inner
            inner = Formula(f"{inner.head} {self.name()}")
            while self.take(","):
                inner = Formula(f"{inner.head} {self.name()}")
        if not self.take(")"):
            raise self.error("a closing )")
        return inner

    def name(self, expected: str = "a name") -> str:
        if not _is_name(self.next):
            raise self.error(expected)
        self.at += 1
        return self.tokens[self.at - 1]
