"""Keeping a party's private work on its own disk. The record has only handovers, so it cannot restore the steps."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dialogue.games.handover.agents.work import Work
from dialogue.games.handover.protocol.content import Part
from dialogue.support.wire import from_json, to_json
from planning.errors import PlanmootError
from planning.files import read_text, write_text
from planning.library.cache import entry_path
from planning.model.task import Task


@dataclass(frozen=True)
class Journal:
    """The entries are in the cache, under the party's model and the part. One that cannot be read is missing."""

    task: Task

    def keep(self, work: Work) -> None:
        with suppress(PlanmootError):
            write_text(self._path(work.part), json.dumps(to_json(work)))

    def work_behind(self, part: Part) -> Work | None:
        with suppress(PlanmootError, ValueError):
            return from_json(Work, json.loads(read_text(self._path(part))))
        return None

    def _path(self, part: Part) -> Path:
        return entry_path(self.task, "work", to_json(part))
