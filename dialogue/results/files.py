"""The files in a folder of results, and one agent's folder read back: its final model, its plan and its settings."""

import json
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from dialogue.referee.outcome import GameOutcome
from dialogue.referee.private_steps import OwnPlan
from dialogue.referee.timetable import Timetable
from dialogue.scenario.belief_state import BeliefState
from dialogue.scenario.model import Party
from dialogue.scenario.running import RunningFile
from dialogue.support.wire import from_json, to_json
from planning.errors import InputError, Place, UsageError
from planning.files import read_json
from planning.model.task import Task, default_values
from planning.pddl.plans import read_plan
from planning.pddl.reader import read_task
from planning.timing.news import News, informed, require_fit

RECORD, RUNNING = "dialogue.json", "running.json"
DOMAIN, PROBLEM, PLAN = "domain.pddl", "problem.pddl", "agreed.plan"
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


@dataclass(frozen=True, eq=False)
class FinalSide(OwnPlan):
    """All is in the names of the agent's files. `model` is `task` without the `news` that `plan` allows for."""

    model: Task
    news: News | None
    timetable: Timetable

    @classmethod
    def read(cls, folder: Path, party: Party | None, outcome: GameOutcome, dialogue: str) -> "FinalSide":
        """Without the `party` from `next.toml`, which an early release did not write, only invoked norms are known.

        Raises `InputError` if the folder is not from the `dialogue` with this digest.
        """
        running = read_running(folder / RUNNING)
        if running.dialogue not in (None, dialogue):
            cause = f"this folder is from another dialogue than the {RECORD} beside it. Move it, or write it again."
            raise InputError(Place(str(folder)), cause)
        written, plan = read_task(folder / DOMAIN, folder / PROBLEM), read_plan(folder / PLAN)
        party = party or Party(folder.name, written, default_values(written), {})
        # Norms and uncertain durations are in the scenario's files, not in the PDDL.
        own = party.names.inverse(party.task)
        model = written.with_problem(uncertain=own.problem.uncertain).with_norms(*own.norms)
        news = running.news.read() if running.news else None
        try:
            # The handovers go in as `fails` only so that their step numbers are checked too.
            require_fit(model, plan, replace(news or News(), fails=tuple(running.handovers)))
        except UsageError as error:
            raise InputError(Place(str(folder / RUNNING)), f"this is not about {PLAN}. {error}") from None
        agreed = outcome.agreed_steps
        if not all(1 <= number <= len(agreed.steps) for number in running.handovers.values()):
            raise InputError(Place(str(folder / RUNNING)), f"this has a handover that {RECORD} lacks.")
        if outcome.hides_steps:
            timetable = agreed.for_party(party.name, plan, running.handovers, running.earlier)
        else:
            timetable = agreed.for_plan(plan)
        model = BeliefState(party, model).bound_by(list(outcome.norms)).task
        model = model.with_problem(step_ids=timetable.step_ids)
        task = informed(model, plan, news) if news else model
        return cls(party, task, plan, running.handovers, model, news, timetable)
