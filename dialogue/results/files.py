"""The names of the files in a folder of results, and the file in which an agent keeps the state of its plan."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from dialogue.referee.outcome import GameOutcome
from dialogue.scenario.earlier import EarlierStep
from dialogue.scenario.running import StatedNews
from dialogue.support.wire import Data, from_json, to_json
from planning.errors import InputError, Place, UsageError
from planning.files import read_json

RECORD, DOMAIN, PROBLEM, PLAN, RUNNING = (
    "dialogue.json",
    "domain.pddl",
    "problem.pddl",
    "agreed.plan",
    "running.json",
)
FORMAT = 2
"""Format 1 is the same without `dialogue` and `earlier`."""


@dataclass(frozen=True)
class RunningFile(Data):
    """What `agreed.plan` cannot say. `handovers` and `news` give steps by their numbers in that plan.

    `handovers` has the number of the handover that each of the party's steps is, if it is one. `dialogue` is the
    `digest_of` the dialogue that the plan comes from. If the agents met again, `news` is what the plan has allowed for,
    and `earlier` has the private party's own steps of the earlier plans.
    """

    handovers: Mapping[int, int] = field(default_factory=dict)
    news: StatedNews | None = None
    dialogue: str | None = None
    earlier: tuple[EarlierStep, ...] = ()

    @property
    def text(self) -> str:
        return json.dumps({"format": FORMAT, **to_json(self)}, indent=1) + "\n"


def digest_of(outcome: GameOutcome) -> str:
    """A digest of what was said and agreed. It is the same for every agent of a dialogue."""
    said = [(move.speaker, move.locution, move.text) for move in outcome.record.moves]
    return sha256(json.dumps([said, str(outcome.plan)]).encode()).hexdigest()


def read_running(path: Path) -> RunningFile:
    if not path.exists():
        return RunningFile()
    data = read_json(path)
    if not isinstance(data, dict) or data.pop("format", None) not in (1, FORMAT):
        raise InputError(Place(str(path)), f"this is not the state of a plan in format 1 or {FORMAT}.")
    try:
        return from_json(RunningFile, data)
    except UsageError as error:
        raise InputError(Place(str(path)), str(error)) from None
