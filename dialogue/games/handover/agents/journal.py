"""Keeping a party's private work on its own disk. The record has only handovers, so it cannot restore the steps."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from platformdirs import user_data_path

from dialogue.games.handover.agents.work import Work
from dialogue.games.handover.protocol.content import Part
from dialogue.support.wire import from_json, to_json
from planning.errors import InputError, PlanmootError, UsageError
from planning.files import read_json, write_text
from planning.limits import paused
from planning.model.task import Task
from planning.pddl.writer import domain_text, problem_text

FORMAT = 1


def journal_folder() -> Path:
    """It is with the user's data, and not in the cache: nothing else can bring back the steps behind an agreed part."""
    return Path(os.environ.get("PLANMOOT_DATA") or user_data_path("planmoot")).expanduser() / "parts"


@dataclass(frozen=True)
class Journal:
    """There is one file for each model and part. A file that cannot be read counts as missing."""

    task: Task

    def keep(self, work: Work) -> None:
        """Raises `UsageError` if the work is not on the disk. The party must then not accept a plan with it."""
        text = json.dumps({"format": FORMAT, "work": to_json(work)})
        try:
            with paused():
                write_text(self._path(work.part), text, private=True, durable=True)
        except InputError as error:
            advice = (
                "A party accepts no plan before its steps are saved. PLANMOOT_DATA can name another folder."
            )
            raise UsageError(f"{error} {advice}") from None

    def work_behind(self, part: Part) -> Work | None:
        with suppress(PlanmootError):
            match read_json(self._path(part)):
                case {"format": 1, "work": work}:
                    return from_json(Work, work)
        return None

    def _path(self, part: Part) -> Path:
        key = sha256((self._model + json.dumps(to_json(part))).encode()).hexdigest()
        return journal_folder() / f"{key}.json"

    @cached_property
    def _model(self) -> str:
        return domain_text(self.task) + problem_text(self.task)
