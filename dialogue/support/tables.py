"""Tables for a terminal."""

from collections.abc import Sequence


def aligned(table: Sequence[Sequence[str]], sides: str, indent: str = "") -> list[str]:
    """The lines of a table. `sides` has `<` or `>` for each column, and its last sign holds for any more columns.

    >>> aligned([["plan", "steps", "end"], ["p1", "3", "20"]], "<>")
    ['plan  steps  end', 'p1        3   20']
    """
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    formats = [
        f"{side}{width}" for side, width in zip(sides.ljust(len(widths), sides[-1]), widths, strict=True)
    ]
    return [indent + "  ".join(map(format, row, formats)).rstrip() for row in table]
