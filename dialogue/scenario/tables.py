"""The keys of a scenario file, table by table. docs/scenarios.md says what they mean.

This checks only what needs no model. `reader` turns the tables into a `Scenario`.
"""

from datetime import date, datetime, time
from fractions import Fraction
from typing import Annotated

from dialogue.beliefs.belief import NAME, Level
from dialogue.beliefs.strata import FormulasInStrata
from dialogue.support.clock import SECONDS, Unit
from dialogue.support.toml import (
    Array,
    Choice,
    Named,
    NonNegative,
    Subtable,
    Texts,
    TomlTable,
    between,
    chosen,
    non_negative,
    read_by,
    texts,
)


def _bare_names(value: object) -> tuple[str, ...]:
    names = sorted({text.strip().lower() for text in texts(value)})
    for name in names:
        if not NAME.fullmatch(name):
            raise ValueError(f'lists bare names, such as "cleaned", and not "{name}".')
    return tuple(names)


def _date(value: object) -> datetime:
    expected = "is a date and time, such as 2027-03-01T06:00:00Z"
    if isinstance(value, str):
        try:
            return datetime.fromisoformat(value.strip())
        except ValueError:
            raise ValueError(f'{expected}, and not "{value}".') from None
    if not isinstance(value, date):
        raise ValueError(f"{expected}.")
    return value if isinstance(value, datetime) else datetime.combine(value, time())


def _unit(value: object) -> str:
    singular = str(value).strip().lower().removesuffix("s")
    return singular if singular in SECONDS else chosen(SECONDS, value)


def _stage_or_time(value: object) -> str | Fraction:
    return value if isinstance(value, str) else non_negative(value)


BareNames = Annotated[tuple[str, ...], read_by(_bare_names)]


class ValueTable(TomlTable):
    """Each key must hold text. That is checked later, since a mistake stops only an agent that holds the value."""

    minimize: object = None
    maximize: object = None
    promoted_if: object = None
    demoted_if: object = None


class BeliefTable(TomlTable):
    about: str
    level: Choice[Level] | None = None
    source: str = ""
    reasons: FormulasInStrata
    heard: str | None = None
    heard_from: Texts


class NormTable(TomlTable):
    name: str = ""
    forbid: str | None = None
    always: str | None = None
    deadline: NonNegative | None = None


class UncertainTable(TomlTable):
    about: str
    shortest: NonNegative
    longest: NonNegative
    likeliest: NonNegative | None = None


class HeardOfTable(TomlTable):
    objects: Texts
    predicates: Texts
    actions: Texts


class PartyTable(TomlTable):
    """An agent's private keys."""

    domain: str
    problem: str
    names: Named[str]
    prefers: Texts
    plans: Texts
    library: Annotated[int, between(0, 1000)] | None = None
    confidence: Choice[Level] = "reported"
    performs: Texts
    strategy: str = ""
    beliefs: Array[BeliefTable]
    norms: Array[NormTable]
    uncertain: Array[UncertainTable]
    share_risk: bool = False
    heard_of: Subtable[HeardOfTable]
    heard_goals: Texts


class AgentTable(TomlTable, extra="allow"):
    """What all agents read of a table `[agents.NAME]`. A mistake in a private value stops only that agent."""

    later_keys = tuple(PartyTable.model_fields)
    count: Annotated[int, between(1, 2000)] | None = None
    may_propose: bool = True
    include: object = None  # Only its own agent looks for the file.


class IncludedFile(PartyTable):
    format: int = 1
    values: Named[ValueTable]


class EventTable(TomlTable):
    at: Annotated[str | Fraction, read_by(_stage_or_time)]
    leaves: str | None = None
    fails: str | None = None


class TeamTable(TomlTable):
    leader: str | None = None
    rule: str | None = None
    weights: Named[NonNegative]
    wait: NonNegative | None = None
    subgoals: Named[str]
    divisions: Named[Annotated[list[str], read_by(texts)]]
    silent: Texts
    reticent: Texts
    events: Array[EventTable]


class SharedTable(TomlTable):
    types: BareNames = ()
    predicates: BareNames = ()
    functions: BareNames = ()


class ClockTable(TomlTable):
    start: Annotated[datetime, read_by(_date)]
    unit: Annotated[Unit, read_by(_unit)]
    zone: str = ""


class ScenarioFile(TomlTable):
    format: int = 1
    values: Named[ValueTable]
    agents: Named[AgentTable]
    team: Subtable[TeamTable]
    shared: SharedTable | None = None
    clock: ClockTable | None = None
