"""The exceptions that planmoot raises. All derive from `PlanmootError`."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches


class PlanmootError(Exception):
    """A problem that the user can fix. The message says what is wrong."""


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
    """A request that does not fit the input, such as a question about a step that the plan does not have."""


class OutOfTime(PlanmootError):
    """The time limit passed before there was an answer."""


class Undecided(OutOfTime):
    """A search ended without finding a solution and without proving that there is none."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, which names the closest known spelling. It is empty if none is close.

    >>> suggestion("drive-tme", ["toll", "drive-time"])
    ' Did you mean drive-time?'
    """
    nearest = get_close_matches(word[:100], sorted(known), n=1)
    return f" Did you mean {nearest[0]}?" if nearest else ""
