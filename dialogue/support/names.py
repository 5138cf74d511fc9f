"""Short lists of many agents' names."""

import re
from collections.abc import Iterable
from itertools import groupby

from planning.words import listed


def name_list(names: Iterable[str], most: int = 6) -> str:
    """The names as an English list, with numbered names in a row given as a range.

    >>> name_list(["truck", "swarm1", "swarm2", "swarm3", "swarm5"])
    'truck, swarm1-3 and swarm5'
    """

    def series(item: tuple[int, str]) -> tuple[str, int | None]:
        # Numbered names in a row have the same stem, and the same difference between number and position.
        found = re.fullmatch(r"(.*\D)([1-9]\d{0,5})", item[1])
        return (found[1], int(found[2]) - item[0]) if found else (item[1], None)

    words = []
    for (stem, _), items in groupby(enumerate(names), series):
        run = [name for _, name in items]
        words += [f"{run[0]}-{run[-1].removeprefix(stem)}"] if len(run) > 2 else run
    return listed(words, most)


def natural_key(text: str) -> str:
    """A sort key that puts swarm2 before swarm10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), text)
