"""Tables for a terminal."""

from collections.abc import Sequence


def aligned(table: Sequence[Sequence[str]], text_columns: int) -> list[str]:
    """The lines of a table. The first `text_columns` columns are aligned left, and the others right.

    >>> aligned([["plan", "steps"], ["p1", "3"]], text_columns=1)
    ['plan  steps', 'p1        3']
    """
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    formats = [f"{'<' if index < text_columns else '>'}{width}" for index, width in enumerate(widths)]
    return ["  ".join(map(format, row, formats)).rstrip() for row in table]
