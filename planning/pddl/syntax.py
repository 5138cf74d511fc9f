"""Parsing text into nested lists that know their position in the file."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from fractions import Fraction
from sys import intern
from typing import NamedTuple, TypeAlias

from planning.errors import InputError, Place

MAX_NESTING = 100

_COMMENT = re.compile(r";[^\n]*")
_WORD = r"\??[^\s()?]+|\?"
_JOINED_OPERATOR = re.compile(r"(?:[*/]|[<>]=?+|=)(?=[\w.#-])|[-+](?=[\d.#])")
"""An operator with no space after it, as in `(*2 (price))`. No name starts like this."""
_TOKEN = re.compile(rf"[()]|(?<=\()(?:{_JOINED_OPERATOR.pattern})|{_WORD}")
_CHUNK = re.compile(rf"\([^()]*\)|[()]|{_WORD}")  # A list with no list inside is taken in one piece.
_NUMBER = re.compile(
    r"[-+]?(\d{1,160}(\.\d{0,160})?|\.\d{1,160}|(\d{1,60}(\.\d{0,60})?|\.\d{1,60})e[-+]?\d{1,2})",
    re.ASCII,
)
"""Without an exponent a number may be longer, so that all that is read can be written out in full and read again."""
_MOST_ITEMS = {  # The most items that a list can have, counting its operator.
    word: most
    for most, words in {
        2: "not always sometime at-most-once",
        3: "at over imply forall exists when < <= = >= > assign increase decrease scale-up scale-down "
        "within hold-after sometime-after sometime-before",
        4: "hold-during always-within",
    }.items()
    for word in words.split()
}


class SourceText(NamedTuple):
    """A file's text in lower case and without comments. Its lines and columns are the same as in the file."""

    file: str
    text: str

    def place(self, offset: int) -> Place:
        line_start = self.text.rfind("\n", 0, offset) + 1
        return Place(self.file, self.text.count("\n", 0, offset) + 1, offset - line_start + 1)


class Form(list["Node"]):
    """A list in parentheses. Words are plain strings, and their positions are computed only for an error."""

    __slots__ = ("offset", "source")
    offset: int
    source: SourceText

    @property
    def head(self) -> str:
        """The first word, or "" if there is none."""
        first = self[0] if self else ""
        return first if isinstance(first, str) else ""

    def error(self, cause: str, at: int | None = None) -> InputError:
        """An error at this list, or at its item with the index `at`."""
        offset = self.offset
        if at is not None:
            # Words keep no position, to save memory. So the text is read again, counting this list's own items.
            depth, index = 0, -1
            for token in _TOKEN.finditer(self.source.text, self.offset + 1):
                index += depth == 0
                depth += (token[0] == "(") - (token[0] == ")")
                if index == at or depth < 0:
                    offset = token.start()
                    break
        return InputError(self.source.place(max(offset, 0)), cause)

    def warn(self, cause: str, at: int | None = None) -> None:
        """Log a warning at this list, or at its item with the index `at`."""
        logging.getLogger("planning").warning("%s", self.error(cause, at))

    def split_operator(self) -> None:
        """Part the first word in two if it is an operator joined to its operand."""
        if joined := _JOINED_OPERATOR.match(word := self.head):
            self[:1] = joined[0], word[joined.end() :]
            if joined[0] == "-" and len(self) > 2:
                self.warn(f"{word} is read as a subtraction, {self}, and not as a negative number.")

    def expect(self, length: int, shape: str) -> None:
        """Raise an error unless the list has this length. `shape` shows the user what was expected."""
        if len(self) != length:
            raise self.error(f"expected {shape}, found {self}.")

    def form(self, index: int, what: str) -> Form:
        """The item at `index`, which has to be a list."""
        item = self[index] if index < len(self) else "nothing"
        if isinstance(item, str):
            raise self.error(f"expected {what} in parentheses, found {shortened(item)}.", index)
        return item

    def operands(self, what: str) -> Iterator[Form]:
        """The items after the first, each of which has to be a list."""
        return (self.form(index, what) for index in range(1, len(self)))

    def word(self, index: int, what: str) -> str:
        """The item at `index`, which has to be a word."""
        item = self[index] if index < len(self) else None
        if not isinstance(item, str):
            raise self.error(f"expected {what}, found {'nothing' if item is None else item}.", index)
        return item

    def lists(self) -> Iterator[Form]:
        """This list and the lists in it, at any depth."""
        yield self
        for item in self:
            if isinstance(item, Form):
                yield from item.lists()

    def has(self, word: str) -> bool:
        """Whether the word appears in this list, at any depth."""
        return any(word in inner for inner in self.lists())

    def words(self) -> Iterator[str]:
        """The words in this list, at any depth."""
        return (item for inner in self.lists() for item in inner if isinstance(item, str))

    def rename(self, old: str, new: str) -> None:
        """Replace a word wherever it appears in this list, at any depth."""
        for inner in self.lists():
            inner[:] = [new if item == old else item for item in inner]

    def __str__(self) -> str:
        return shortened(f"({' '.join(map(str, self[:12]))})")


Node: TypeAlias = str | Form


def shortened(text: str) -> str:
    """The text cut to a length that suits an error message, with unprintable characters escaped.

    >>> print(shortened("van\\u200b"))
    van\\u200b
    """
    cut = text if len(text) <= 80 else text[:76] + " ..."
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in cut)


def number(word: Node) -> Fraction | None:
    """The word as a number, or None if it is not a number."""
    if not isinstance(word, str) or not _NUMBER.fullmatch(word):
        return None
    if "e" in word:
        return Fraction(word)
    whole, _, decimals = word.partition(".")  # This is three times as fast as Fraction(word).
    return Fraction(int(whole + decimals), 10 ** len(decimals))


def parse(text: str, file: str) -> Form:
    """Parse the text. Its top-level expressions are the items of one outer list.

    >>> parse("(At Van Depot) ; parked", "example")
    [['at', 'van', 'depot']]
    """
    source = SourceText(file, _COMMENT.sub("", text).lower())
    current = Form()
    current.offset, current.source = -1, source
    enclosing: list[Form] = []
    for chunk in _CHUNK.finditer(source.text):
        token = chunk[0]
        if token[0] == "(":
            inner = Form(map(intern, token[1:-1].replace("?", " ?").split()))
            inner.offset, inner.source = chunk.start(), source
            current.append(inner)
            if token == "(":
                enclosing.append(current)
                current = inner
                if len(enclosing) > MAX_NESTING:
                    raise inner.error(f"parentheses are nested deeper than the limit of {MAX_NESTING}.")
        elif token != ")":
            current.append(intern(token))
        elif enclosing:
            current = enclosing.pop()
        else:
            _stray_parenthesis(current, chunk.start())
            break
    if enclosing:
        raise (_unclosed(current) or current).error("this ( is never closed.")
    return current


def _stray_parenthesis(outer: Form, offset: int) -> None:
    """Raise an error for a `)` that closes nothing. After a whole definition, with nothing to follow, only warn."""
    place, last = outer.source.place(offset), outer[-1] if outer else ""
    if error := _closed_too_soon(outer):
        raise error
    if isinstance(last, str) or last.head != "define" or outer.source.text[offset:].replace(")", "").strip():
        raise InputError(place, "this ) closes nothing.")
    logging.getLogger("planning").warning("%s: this ) closes nothing, and is left out.", place)


def _unclosed(outer: Form) -> Form | None:
    """The list that most likely lacks its `)`: the first and innermost list that has items that cannot belong to it."""
    inner = (_unclosed(item) for item in outer if isinstance(item, Form))
    return next(filter(None, inner), None) or (outer if _has_stray_items(outer) else None)


def _has_stray_items(form: Form) -> bool:
    """Whether the list has more items, or other items, than its first word allows."""
    head, lists = form.head, [item for item in form if isinstance(item, Form)]
    if head == "define":
        return False
    if any(item.head.startswith(":") for item in lists):
        return True
    if head.startswith(":"):
        return False
    if any(isinstance(item, str) and item.startswith(":") for item in form):
        return True
    if head in _MOST_ITEMS:
        return bool(lists) and len(form) > _MOST_ITEMS[head]
    is_atom = head[:1].isalpha() and head not in ("and", "or", "preference")
    return is_atom and any(item.head != "either" for item in lists)


def _closed_too_soon(outer: Form) -> InputError | None:
    """An error at the first item of a definition that an extra `)` has put in the wrong place, if there is one."""
    if not outer or not isinstance(outer[0], Form) or outer[0].head != "define":
        return None
    cause = "there is a ) too many somewhere before this."
    for index, item in enumerate(outer[0][2:], 2):
        if isinstance(item, str) or not item.head.startswith(":"):
            return outer[0].error(cause, index)
    return outer.error(cause, 1) if len(outer) > 1 else None


def constant(parent: Form, index: int) -> Fraction:
    """A number, a negated number, or a quotient. The writer uses a quotient for a number with no decimal form."""
    item = parent[index]
    if (value := number(item)) is not None:
        return value
    if isinstance(item, Form) and item.head == "/" and len(item) == 3 and (divisor := number(item[2])):
        return constant(item, 1) / divisor
    if isinstance(item, Form) and item.head == "-" and len(item) == 2:
        return -constant(item, 1)
    raise parent.error(f"expected a number, such as 12 or 2.5, in {parent}.", index)


def time_at(form: Form, index: int) -> Fraction:
    """The time at `index`, which may be a quotient too."""
    time = constant(form, index) if isinstance(form[index], Form) else number(form[index])
    if time is None or time < 0:
        raise form.error(f"expected a time of 0 or more in {form}.", index)
    return time
