"""The names of the files in a folder of results, and the file in which an agent keeps the state of its plan."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from dialogue.scenario.running import StatedNews
from dialogue.support.wire import Data, from_json, to_json
from planning.errors import InputError, Place, UsageError
from planning.files import read_text

RECORD, DOMAIN, PROBLEM, PLAN, RUNNING = (
    "dialogue.json",
    "domain.pddl",
    "problem.pddl",
    "agreed.plan",
    "running.json",
)
FORMAT = 1


@dataclass(frozen=True)
class RunningFile(Data):
    """What `agreed.plan` cannot say. Both fields give steps by their numbers in that plan.

    `handovers` has the number of the handover that each of the party's steps is, if it is one. `news` is what the plan
    has allowed for, if the agents met again.
    """

    handovers: Mapping[int, int] = field(default_factory=dict)
    news: StatedNews | None = None

    @property
    def text(self) -> str | None:
        """None if there is nothing to say."""
        return json.dumps({"format": FORMAT, **data}, indent=1) + "\n" if (data := to_json(self)) else None


def read_running(path: Path) -> RunningFile:
    if not path.exists():
        return RunningFile()
    try:
        data = json.loads(read_text(path))
        if not isinstance(data, dict) or data.pop("format", None) != FORMAT:
            raise UsageError(f"this is not the state of a plan in format {FORMAT}.")
        return from_json(RunningFile, data)
    except (ValueError, RecursionError) as error:
        place = Place(str(path), getattr(error, "lineno", 1), getattr(error, "colno", 1))
        raise InputError(place, f"this is not JSON: {getattr(error, 'msg', error)}.") from None
    except UsageError as error:
        raise InputError(Place(str(path)), str(error)) from None
