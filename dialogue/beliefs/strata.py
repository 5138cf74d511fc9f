"""Formulas and their strata as types for a TOML table: a negotiator's beliefs, and the reasons in a scenario."""

import re
from typing import Annotated

from pydantic import Field

from dialogue.argumentation.formulas import Formula, parse_formula
from dialogue.beliefs.belief import LEVELS
from dialogue.support.toml import Mistake, read_by, texts
from planning.errors import InputError, suggestion

STRATA: dict[str, int] = {level: number for number, level in enumerate(reversed(LEVELS), 1)}
"""The three levels of a scenario's beliefs are the first three strata."""


def _formula(text: object, key: str | None = None) -> Formula:
    if not isinstance(text, str):
        raise ValueError("must be text in quotes.")
    try:
        return parse_formula(text)
    except InputError as error:
        raise Mistake(f"this is not a formula: {error.cause}", key, text, error.place.column) from None


def _formulas(value: object, key: str | None = None) -> list[Formula]:
    return [_formula(text, key) for text in texts(value, key)]


def _strata(value: object) -> dict[Formula, int]:
    if not isinstance(value, dict):
        return dict.fromkeys(_formulas(value), 1)
    strata: dict[Formula, int] = {}
    for name, formulas in value.items():
        if name not in STRATA and not re.fullmatch("[1-9][0-9]{0,8}", name):
            cause = f"a stratum is a number from 1, or one of {', '.join(STRATA)}.{suggestion(name, STRATA)}"
            raise Mistake(cause, name)
        stratum = STRATA.get(name) or int(name)
        for formula in _formulas(formulas, name):
            strata[formula] = min(stratum, strata.get(formula, stratum))
    return strata


OneFormula = Annotated[Formula, read_by(_formula)]
Formulas = Annotated[list[Formula], read_by(_formulas), Field(default_factory=list)]
FormulasInStrata = Annotated[dict[Formula, int], read_by(_strata), Field(default_factory=dict)]
"""A table from a stratum's number, or a level's name, to formulas. The formulas of a plain list are in stratum 1."""
