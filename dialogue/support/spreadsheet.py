"""Keeping text from being read as a formula when a CSV file is opened."""

_FORMULA = tuple("=+-@\t\r'")
"""Text that begins with one of these gets a quote in front, or a spreadsheet would run it or drop its own quote."""


def as_text(cell: str) -> str:
    """The cell, behind an apostrophe if a spreadsheet would otherwise compute it.

    >>> as_text("=1+1"), as_text("(load van)")
    ("'=1+1", '(load van)')
    """
    return f"'{cell}" if cell.startswith(_FORMULA) else cell
