"""The one tree of errors that planmoot raises."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches


class PlanmootError(Exception):
    """Something that the user can mend. The message says what."""


@dataclass(frozen=True)
class Place:
    """A position in a file, counted from 1."""

    file: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class InputError(PlanmootError):
    """A file or text that cannot be read, with the place and the cause."""

    def __init__(self, place: Place, cause: str) -> None:
        super().__init__(place, cause)
        self.place = place
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


class UsageError(PlanmootError):
    """A request that does not fit well-formed input, such as a step that the plan does not have."""


class OutOfTime(PlanmootError):
    """The time limit passed before there was an answer."""


class Undecided(OutOfTime):
    """A search ended with neither a yes nor a proof of no."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to append to an error that names the nearest valid spelling, or nothing.

    >>> suggestion("drive-tme", ["toll", "drive-time"])
    ' Did you mean drive-time?'
    """
    nearest = get_close_matches(word[:100], sorted(known), n=1)
    return f" Did you mean {nearest[0]}?" if nearest else ""
