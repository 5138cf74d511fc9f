"""Small turns of English that every message shares."""

from collections.abc import Iterable


def listed(items: Iterable[object], most: int = 6) -> str:
    """The first few items, as a person would list them.

    >>> listed("abc"), listed("abcd", most=2), listed("a")
    ('a, b and c', 'a, b and 2 more', 'a')
    """
    words = [str(item) for item in items]
    if len(words) > most + 1:
        words[most:] = [f"{len(words) - most} more"]
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def counted(number: int, noun: str) -> str:
    """
    >>> counted(1, "step"), counted(1200, "step")
    ('1 step', '1,200 steps')
    """
    return f"{number:,} {noun}{'s' * (number != 1)}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
