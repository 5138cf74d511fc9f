"""The names of the files in a folder of results, and the file in which an agent keeps the state of its plan."""

import json
from hashlib import sha256
from pathlib import Path

from dialogue.referee.outcome import GameOutcome
from dialogue.scenario.running import RunningFile
from dialogue.support.wire import from_json, to_json
from planning.errors import InputError, Place, UsageError
from planning.files import read_json

RECORD, DOMAIN, PROBLEM, PLAN, RUNNING = (
    "dialogue.json",
    "domain.pddl",
    "problem.pddl",
    "agreed.plan",
    "running.json",
)
FORMAT = 3
"""In format 2, `earlier` has no ids, and lacks the steps of this plan. Format 1 has no `dialogue` and no `earlier`."""


def running_text(running: RunningFile) -> str:
    return json.dumps({"format": FORMAT, **to_json(running)}, indent=1) + "\n"


def digest_of(outcome: GameOutcome) -> str:
    """A digest of what was said and agreed. It is the same for every agent of a dialogue."""
    said = [(move.speaker, move.locution, move.text) for move in outcome.record.moves]
    return sha256(json.dumps([said, str(outcome.plan)]).encode()).hexdigest()


def read_running(path: Path) -> RunningFile:
    if not path.exists():
        return RunningFile()
    data = read_json(path)
    if not isinstance(data, dict) or data.pop("format", None) not in (1, 2, FORMAT):
        raise InputError(Place(str(path)), f"this is not the state of a plan in format 1 to {FORMAT}.")
    try:
        return from_json(RunningFile, data)
    except UsageError as error:
        raise InputError(Place(str(path)), str(error)) from None
