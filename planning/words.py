"""Helpers for the English in messages."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    r"""The text on one line and without control characters, so that text from a peer or a file is safe to print.

    >>> printable("late\x1b[2J\nfee")
    'late [2J fee'
    """
    return _CONTROLS.sub(" ", text)


_abridging = ContextVar("abridging", default=True)


@contextmanager
def unabridged() -> Iterator[None]:
    """Let `listed` name every item in the block. This is for a page, where the reader can open a long text."""
    token = _abridging.set(False)
    try:
        yield
    finally:
        _abridging.reset(token)


def listed(items: Iterable[object], most: int = 6) -> str:
    """The first few items as an English list, with a count of the rest.

    >>> listed("abc"), listed("abcd", most=2), listed("a")
    ('a, b and c', 'a, b and 2 more', 'a')
    """
    words = [str(item) for item in items]
    if len(words) > most + 1 and _abridging.get():
        words[most:] = [f"{len(words) - most} more"]
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def counted(number: int, noun: str) -> str:
    """The number and the noun, in the plural if needed.

    >>> counted(1, "step"), counted(1200, "step")
    ('1 step', '1,200 steps')
    """
    return f"{number:,} {noun}{'s' * (number != 1)}"


def capital(text: str) -> str:
    """The text with its first letter in upper case, and the rest unchanged."""
    return text[:1].upper() + text[1:]
