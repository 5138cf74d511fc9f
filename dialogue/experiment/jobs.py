"""The jobs that workers run. A job carries the models and the plug-ins' text, so no worker opens a user's file."""

import pickle
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from threading import Lock
from time import perf_counter
from typing import NamedTuple

import cloudpickle

from dialogue.experiment.grid import OWN, Perturbed
from dialogue.experiment.rows import Row, RunSettings
from dialogue.referee.game import game_of, play
from dialogue.scenario.model import Scenario
from dialogue.scenario.perturbation import perturb
from dialogue.support.plugins import MODULE_PREFIX, Plugin, described, plugged_in
from dialogue.support.registry import Registry
from planning.errors import UsageError
from planning.library import plan_library
from planning.library.stopwatch import PlanningTime
from planning.model.plan import Plan
from planning.model.task import Task

PROCESS_DIED = "The process died, and did so again when this was run alone."

_ONE_AT_A_TIME = Lock()
"""Plug-ins apply to a whole process, but the threads of a Dask worker may run different experiments."""
_LOADED_LATE = ("networkx", "planning.uncertainty.assessment", "planning.simulation.preferences")
"""The modules that a dialogue imports only when it needs them."""


class SharedSettings(NamedTuple):
    """What all the runs of an experiment share. `time_limit` is per run."""

    time_limit: float
    engines: tuple[str, ...]
    plugins: tuple[Plugin, ...]


class Dialogue(NamedTuple):
    """One run. Its `source` is pickled once for all the runs that use it."""

    cell: RunSettings
    source: bytes


def run_dialogue(settings: SharedSettings, dialogue: Dialogue) -> Row | str:
    """Run a dialogue, and return its row or the reason why it failed.

    The plug-ins are loaded again, so they keep no state from an earlier run.
    """
    cell = dialogue.cell
    try:
        with _ONE_AT_A_TIME, plugged_in(*settings.plugins):
            scenario = _scenario(dialogue.source, cell.seed)
            game_of(cell.rules)  # Load all code now, or a process's first run would be charged for that.
            for module in _LOADED_LATE:
                import_module(module)
            began = perf_counter()
            with PlanningTime() as planning:
                outcome = play(
                    scenario,
                    cell.rules,
                    starter=cell.starter,
                    strategy=None if cell.strategy == OWN else cell.strategy,
                    time_limit=settings.time_limit,
                    seed=cell.seed,
                    engines=settings.engines,
                )
            # The first run to need a library searches for it, and the others find it in the cache.
            seconds = perf_counter() - began - planning.seconds
    except (Exception, SystemExit) as error:
        return described(error)
    plan = outcome.plan
    return Row(
        *cell,
        status="agreed" if outcome.agreed else "out-of-time" if outcome.out_of_time else "no-agreement",
        plan="" if plan is None else plan.name or "",
        makespan=None if outcome.makespan is None else float(outcome.makespan),
        moves=len(outcome.record.moves),
        seconds=round(seconds, 4),
        **outcome.counts,
    )


def _scenario(pickled: bytes, seed: int) -> Scenario:
    # A task keeps what was worked out about it. With a new copy, no run gains from the work of an earlier one.
    source: Scenario | Perturbed = pickle.loads(pickled)
    if isinstance(source, Scenario):
        return source
    assert source.plan is not None
    return perturb(source.task, source.plan, source.size, seed, source.errors)


def find_plan(settings: SharedSettings, problem: tuple[Path, Task]) -> Plan | str:
    """Find a plan for a task that is to be perturbed, or return the reason why there is none."""
    _plan_file, task = problem
    try:
        library = plan_library(task, 1, time_limit=settings.time_limit, engines=settings.engines, quick=True)
    except Exception as error:
        return described(error)
    return library[0] if library else library.unsolvable or "No plan was found to plant errors around."


def registrations() -> Callable[[], None]:
    """A function that gives a worker the questions, strategies and games that the user's program has registered.

    A worker starts afresh and never runs that program. So it is sent all that is registered, and adds what it lacks.
    """
    for name, module in list(sys.modules.items()):
        if name.startswith(MODULE_PREFIX):  # A worker cannot import a plug-in, so its code must be sent.
            cloudpickle.register_pickle_by_value(module)
    pickled = {}
    for kind, registry in Registry.every().items():
        for name, item in registry.items():
            try:
                pickled[kind, name] = cloudpickle.dumps(item)
            except (TypeError, pickle.PicklingError) as error:
                cause = f"The {kind} {name} cannot be sent to a worker process ({described(error)})."
                raise UsageError(f"{cause} Register it in a file, and give that in `plugins`.") from None
    return partial(_add_missing, pickled)


def _add_missing(pickled: dict[tuple[str, str], bytes]) -> None:
    registries = Registry.every()
    for (kind, name), item in pickled.items():
        if name not in registries[kind]:
            registries[kind].add(name, pickle.loads(item))
