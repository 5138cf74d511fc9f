"""Reading formulas and their strata from a TOML table, for a negotiator's beliefs and a scenario's reasons."""

import re

from dialogue.argumentation.arguments import merged
from dialogue.argumentation.formulas import Formula, parse_formula
from dialogue.beliefs.belief import LEVELS
from dialogue.support.toml import Table
from planning.errors import InputError, Place, suggestion

STRATA: dict[str, int] = {level: number for number, level in enumerate(reversed(LEVELS), 1)}
"""The three levels of a scenario's beliefs are the first three strata."""


def read_strata(parent: Table, key: str) -> dict[Formula, int]:
    """Each formula under the key, with its stratum.

    The key holds a table from a stratum's number, or a level's name, to formulas. It may instead hold a plain list,
    whose formulas are all in stratum 1.
    """
    if not isinstance(parent.data.get(key), dict):
        return dict.fromkeys(read_formulas(parent, key), 1)
    table, strata = parent.table(key), []
    for name in table.data:
        if name not in STRATA and not re.fullmatch("[1-9][0-9]{0,8}", name):
            cause = f"a stratum is a number from 1, or one of {', '.join(STRATA)}.{suggestion(name, STRATA)}"
            raise table.error(cause, name)
        strata.append(dict.fromkeys(read_formulas(table, name), STRATA.get(name) or int(name)))
    return merged(*strata)


def read_formulas(table: Table, key: str) -> list[Formula]:
    return [read_formula(table, key, text) for text in table.texts(key)]


def read_formula(table: Table, key: str, text: str) -> Formula:
    """Parse a formula from the table.

    An error gives the exact character, unless the file writes the text with escapes.
    """
    try:
        return parse_formula(text)
    except InputError as error:
        place = table.error("", key).place
        start = sum(len(line) + 1 for line in table.text.split("\n")[: place.line - 1])
        if found := re.compile(f"([\"']){re.escape(text)}\\1").search(table.text, start):
            before = table.text[: found.start() + error.place.column]
            place = Place(place.file, before.count("\n") + 1, len(before) - before.rfind("\n"))
        raise InputError(place, f"this is not a formula: {error.cause}") from None
