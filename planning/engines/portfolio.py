"""Which engines are tried, on which form of the task, and in what order."""

import os
import shlex
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from planning.engines import forms, solvers
from planning.errors import UsageError
from planning.model.plan import Plan
from planning.model.task import Task
from planning.simulation.state import State

_UNIFIED = ("planning.engines.warm",)
_PACKAGES = {"tamer": "up-tamer", "lpg": "planmoot[lpg]", "aries": "up-aries"}
_PLATFORMS = {
    "tamer": "x86-64, up to Python 3.13 on Linux and 3.12 elsewhere",
    "lpg": "Linux on x86-64, up to Python 3.12",
    "aries": "all but Linux on ARM",
}


@dataclass(frozen=True)
class Recipe:
    """One way to use an engine.

    It is `exhaustive` if it ends without a plan only when its form has none, and it `scales` if it is the one to
    try first on a large task. `imports` are the modules that are worth loading once for all its attempts.
    """

    engine: str
    form: forms.Form
    solver: Callable[[Task, int], Plan | None]
    imports: tuple[str, ...] = _UNIFIED
    exhaustive: bool = False
    scales: bool = False

    def __str__(self) -> str:
        return f"{self.engine} on the {self.form.__name__} form"

    @property
    def timeless(self) -> bool:
        """Whether the form hides time from the engine, which then cannot make steps overlap or meet a window."""
        return self.form is forms.sequential

    def solve(self, task: Task, seed: int) -> Plan | None:
        """What the engine makes of the task, in the task's own terms, and not yet checked."""
        lowered = self.form(task)
        if lowered.calls is not None:
            solved = State.initial(lowered.task).holds(lowered.task.problem.goal)
            if (solved and not lowered.task.problem.timed) or not lowered.task.domain.actions:
                return Plan() if solved or lowered.task.problem.timed else None
        plan = self.solver(lowered.task, seed)
        return None if plan is None else lowered.lift(plan)


def _tamer(form: forms.Form, **options: Any) -> Recipe:
    return Recipe("tamer", form, partial(solvers.unified, name="tamer", **options), exhaustive=True)


def _aries(form: forms.Form) -> Recipe:
    return Recipe("aries", form, solvers.aries, (*_UNIFIED, "unified_planning.grpc.proto_writer"))


_BUILT_IN = (
    _tamer(forms.sequential, heuristic="hadd", weight=0.9),
    Recipe("lpg", forms.schematic, solvers.lpg, (), scales=True),
    _tamer(forms.temporal),
    _aries(forms.whole_temporal),
    _aries(forms.whole_schematic),
)


def installed() -> list[str]:
    """The engines that make up the default portfolio here."""
    return [name for name in _PACKAGES if find_spec(f"up_{name}")]


def portfolio(engines: Sequence[str] = ()) -> list[Recipe]:
    """The recipes for these engines, most promising first. Each is a name, or a command with `{domain}` in it."""
    names = list(dict.fromkeys(e if "{" in e else e.strip().lower() for e in engines)) or installed()
    if not names:
        raise UsageError(
            "No planner is installed. Install up-aries (it has none for Linux on ARM), "
            "or give --engine a planner's command."
        )
    recipes = [recipe for name in names if name not in _PACKAGES for recipe in _other(name)]
    for name in names:
        if name in _PACKAGES and name not in installed():
            raise UsageError(
                f"The engine {name} is not installed. Install it with: pip install '{_PACKAGES[name]}'"
                f" (it runs on {_PLATFORMS[name]})."
            )
    return recipes + [recipe for recipe in _BUILT_IN if recipe.engine in names]


def _other(engine: str) -> list[Recipe]:
    """An engine of Unified Planning, or a command. That runs in a folder of its own, so its paths are made whole."""
    try:
        words = shlex.split(engine)
    except ValueError as error:
        raise UsageError(f"The engine's command cannot be read: {str(error).lower()}.") from None
    if len(words) == 1 and not {"{", "/"} & set(engine):
        solver = partial(solvers.unified, name=engine)
        return [Recipe(engine, form, solver) for form in (forms.sequential, forms.temporal)]
    if "{domain}" not in engine or "{problem}" not in engine:
        raise UsageError(
            f'An engine\'s command must name its files, as in "popf {{domain}} {{problem}}", but it is "{engine}".'
        )
    if not (program := shutil.which(words[0])):
        raise UsageError(f"The engine's command cannot be run: there is no program {words[0]}.")
    placed = tuple(str(Path(word).absolute()) if os.path.isfile(word) else word for word in words[1:])  # noqa: PTH113
    solver = partial(solvers.command, words=(str(Path(program).absolute()), *placed))
    return [Recipe(Path(program).name, forms.as_written, solver, (), scales=True)]
