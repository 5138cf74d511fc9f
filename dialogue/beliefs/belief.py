"""A belief as an agent states it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from dialogue.argumentation.formulas import parse_formula
from dialogue.support.wire import NUMBER, Data
from planning.errors import InputError

Level: TypeAlias = Literal["assumed", "reported", "observed"]
LEVELS: tuple[Level, ...] = ("assumed", "reported", "observed")

MAX_REASONS = 1000

_FACT = re.compile(rf"(true|false)(, (true|false) from (?!-){NUMBER})*")
_FLUENT = re.compile(rf"({NUMBER}|undefined(?=,))(, {NUMBER} from (?!-){NUMBER})*")
NAME = re.compile(r"\w[\w\-.]*")
GROUND = re.compile(rf"\({NAME.pattern}( {NAME.pattern})*\)")


class Premise(NamedTuple):
    """A propositional formula among the reasons for a belief. Stratum 1 is the firmest."""

    stratum: int
    formula: str

    @property
    def well_formed(self) -> bool:
        with suppress(InputError):
            return self.stratum > 0 and bool(parse_formula(self.formula))
        return False


@dataclass(frozen=True)
class Belief(Data):
    """An agent's position on a fact, a fluent or an action. Two positions agree if their claims are equal.

    | `about`          | `claim`                                                         |
    | a fact           | `true`, `false`, or `false, true from 60, false from 100`       |
    | a fluent         | `12.5`, `10/3`, `5, 2 from 100`, or `undefined, 2 from 100`     |
    | an action's name | a digest of `definition` that ignores order and variable names  |

    The claim is None for a gap, which means that the agent has no belief on the topic. If a belief has `reasons`,
    they decide a dispute over it. A belief from an earlier dialogue was `heard_from` the agents who first held it.
    """

    about: str
    claim: str | None = None
    level: Level = "reported"
    source: str | None = None
    definition: str | None = None
    reasons: tuple[Premise, ...] = ()
    heard_from: tuple[str, ...] = ()

    @property
    def is_action(self) -> bool:
        return not self.about.startswith("(")

    @property
    def is_fact(self) -> bool:
        return not self.is_action and (self.claim or "").startswith(("true", "false"))

    @property
    def is_timed(self) -> bool:
        return " from " in (self.claim or "")

    @property
    def well_formed(self) -> bool:
        if not (NAME if self.is_action else GROUND).fullmatch(self.about):
            return False
        if len(self.reasons) > MAX_REASONS or not all(reason.well_formed for reason in self.reasons):
            return False
        if self.claim is None or self.is_action:
            return (self.claim is None) == (self.definition is None)
        return bool(_FACT.fullmatch(self.claim) or _FLUENT.fullmatch(self.claim))
