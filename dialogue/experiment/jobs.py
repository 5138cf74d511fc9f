"""What a worker does. Its jobs carry the models and the plug-ins' text, and it opens none of the user's files."""

import pickle
from functools import lru_cache
from threading import Lock
from time import perf_counter
from typing import NamedTuple

from dialogue.experiment.grid import OWN, Perturbed
from dialogue.experiment.rows import Row, RunSettings
from dialogue.referee.game import game_of, play
from dialogue.scenario.model import Scenario
from dialogue.scenario.perturbation import perturb
from dialogue.support.plugins import Plugin, described, plugged_in
from planning.model.plan import Plan
from planning.model.task import Task

_DIED = "The process died, and did so again when this was run alone."
_ONE_AT_A_TIME = Lock()
"""Plug-ins are in force for a whole process, and a Dask worker's threads may serve different experiments."""


class Settings(NamedTuple):
    """What all the runs of an experiment share. `time_limit` is for each."""

    time_limit: float
    engines: tuple[str, ...]
    plugins: tuple[Plugin, ...]


class Dialogue(NamedTuple):
    """`source` is pickled once for all its cells, and a worker unpickles it once for those that it gets."""

    cell: RunSettings
    source: bytes


def run_dialogue(settings: Settings, dialogue: Dialogue) -> Row:
    """The dialogue's row. Plug-ins are run afresh, so that no state of theirs carries over from another run."""
    cell = dialogue.cell
    try:
        with _ONE_AT_A_TIME, plugged_in(*settings.plugins):
            scenario = _scenario(dialogue.source, cell.seed)
            game_of(cell.rules)  # The game loads on first use, which is no part of the dialogue's time.
            began = perf_counter()
            outcome = play(
                scenario,
                cell.rules,
                starter=cell.starter,
                strategy=None if cell.strategy == OWN else cell.strategy,
                time_limit=settings.time_limit,
                seed=cell.seed,
                engines=settings.engines,
            )
            seconds = perf_counter() - began
    except (Exception, SystemExit) as error:
        return failed(cell, described(error))
    plan = outcome.plan
    return Row(
        *cell,
        status="agreed" if outcome.agreed else "out-of-time" if outcome.out_of_time else "no-agreement",
        plan="" if plan is None else plan.name or "",
        makespan=None if plan is None else float(plan.makespan),
        moves=len(outcome.record.moves),
        seconds=round(seconds, 4),
        **outcome.counts,
    )


def failed(cell: RunSettings, error: str) -> Row:
    return Row(*cell, status="failed", error=error[:1000])


def lost_dialogue(dialogue: Dialogue) -> Row:
    return failed(dialogue.cell, _DIED)


_unpickled = lru_cache(maxsize=4)(pickle.loads)


def _scenario(pickled: bytes, seed: int) -> Scenario:
    source: Scenario | Perturbed = _unpickled(pickled)
    if isinstance(source, Scenario):
        return source
    assert source.plan is not None
    return perturb(source.task, source.plan, source.size, seed, source.errors)


def search(settings: Settings, problem: tuple[str, Task]) -> Plan | str:
    """A plan to plant errors around, or why there is none."""
    from planning.library import plan_library

    try:
        library = plan_library(problem[1], 1, time_limit=settings.time_limit, engines=settings.engines)
    except Exception as error:
        return described(error)
    return library[0] if library else library.unsolvable or "No plan was found to plant errors around."


def lost_search(problem: tuple[str, Task]) -> Plan | str:
    return _DIED
