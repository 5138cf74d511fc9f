"""Which engines are tried, with which lowering pipeline, and in what order."""

import os
import shlex
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from planning.engines import goal_by_goal, kairos, pipelines, solvers
from planning.errors import UsageError
from planning.model.plan import Plan
from planning.model.task import Task
from planning.simulation.state import State

PRELOAD = ("planning.engines.preload",)
_PACKAGES = {
    "kairos": ("up-kairos", "Linux"),
    "tamer": ("up-tamer", "x86-64, up to Python 3.13 on Linux and 3.12 elsewhere"),
    "lpg": ("planmoot[lpg]", "Linux on x86-64, up to Python 3.12"),
    "aries": ("up-aries", "all but Linux on ARM"),
    "tamerlite": ("planmoot[tamerlite]", "all but Linux on ARM"),
}
"""For each built-in engine, what to install, and where it runs."""


@dataclass(frozen=True)
class EngineConfig:
    """One way to use an engine: a pipeline that lowers the task, and a solver that calls the engine.

    An `exhaustive` configuration ends without a plan only if the lowered task has none. An `anytime` solver also
    takes an `Allowance`, and yields better and better plans by the task's metric. A configuration `for_large_tasks`
    is tried first on a large task. A `last_resort` is tried only once the engine's other configuration has no plan.
    `imports` are the modules to load once for all its attempts.
    """

    engine: str
    pipeline: pipelines.Pipeline
    solver: Callable[..., Any]
    imports: tuple[str, ...] = PRELOAD
    exhaustive: bool = False
    anytime: bool = False
    for_large_tasks: bool = False
    last_resort: bool = False

    def __str__(self) -> str:
        way = ", goal by goal" if self.solver is goal_by_goal.solve else ""
        return f"{self.engine} on the {self.pipeline.__name__} form{way}"

    @property
    def ignores_time(self) -> bool:
        """Whether the pipeline hides time from the engine, which then cannot make steps overlap or meet a window."""
        return self.pipeline in (pipelines.sequential, pipelines.unhurried)

    def plans(self, task: Task, seed: int, allowance: kairos.Allowance) -> Iterator[Plan]:
        """The engine's plans in the task's own names and times. They are not checked yet."""
        lowered = self.pipeline(task)
        if lowered.calls is not None:
            # A ground task may be left with nothing to do, or with no actions. No engine is needed then.
            solved = State.initial(lowered.task).holds(lowered.task.problem.goal)
            if (solved and not lowered.task.problem.timed) or not lowered.task.domain.actions:
                yield from [Plan()] if solved or lowered.task.problem.timed else []
                return
        if self.anytime:
            yield from map(lowered.lift, self.solver(lowered.task, seed, allowance))
        elif (plan := self.solver(lowered.task, seed)) is not None:
            yield lowered.lift(plan)


def _kairos(pipeline: pipelines.Pipeline, **options: bool) -> EngineConfig:
    return EngineConfig("kairos", pipeline, kairos.plans, ("kairos",), anytime=True, **options)


def _tamer(pipeline: pipelines.Pipeline, **options: Any) -> EngineConfig:
    return EngineConfig("tamer", pipeline, partial(solvers.unified, name="tamer", **options), exhaustive=True)


def _aries(pipeline: pipelines.Pipeline) -> EngineConfig:
    return EngineConfig("aries", pipeline, solvers.aries, (*PRELOAD, "unified_planning.grpc.proto_writer"))


_BUILT_IN = (
    _kairos(pipelines.full_pddl, for_large_tasks=True),
    _kairos(pipelines.self_overlapping, last_resort=True),
    _kairos(pipelines.sequential, exhaustive=True),
    _kairos(pipelines.unhurried, for_large_tasks=True),
    EngineConfig("kairos", pipelines.full_pddl, goal_by_goal.solve, ("kairos",), for_large_tasks=True),
    _tamer(pipelines.sequential, heuristic="hadd", weight=0.9),
    EngineConfig("lpg", pipelines.schematic, solvers.lpg, (), for_large_tasks=True),
    _tamer(pipelines.temporal),
    EngineConfig("tamerlite", pipelines.sequential, solvers.tamerlite, (*PRELOAD, "tamerlite.engine")),
    _aries(pipelines.whole_temporal),
    _aries(pipelines.whole_schematic),
    EngineConfig("tamerlite", pipelines.temporal, solvers.tamerlite, (*PRELOAD, "tamerlite.engine")),
)


def installed() -> list[str]:
    """The names of the built-in engines that are installed. They are the default portfolio."""
    return [name for name in _PACKAGES if find_spec(name if name == "tamerlite" else f"up_{name}")]


def is_built_in(config: EngineConfig) -> bool:
    return config in _BUILT_IN


def portfolio(engines: Sequence[str] = ()) -> list[EngineConfig]:
    """The configurations of these engines, most promising first. An engine is a name or a command with `{domain}`."""
    names = list(dict.fromkeys(e if "{" in e else e.strip().lower() for e in engines)) or installed()
    if not names:
        raise UsageError(
            "No planner is installed. Install up-kairos (on Linux) or up-aries, or give --engine a planner's command."
        )
    configs = [config for name in names if name not in _PACKAGES for config in _custom(name)]
    for name in names:
        if name in _PACKAGES and name not in installed():
            raise UsageError(f"The engine {name} is not installed. {_how_to_install(name)}")
    return configs + [config for config in _BUILT_IN if config.engine in names]


def advice(configs: Sequence[EngineConfig]) -> Iterator[str]:
    """What to do if none of these configurations can take a task. Kairos reads the most of PDDL."""
    if all(config.engine != "kairos" for config in configs):
        yield "The engine kairos reads more of PDDL."
        if "kairos" not in installed():
            yield f"{_how_to_install('kairos')} Or give --engine the command of a planner such as OPTIC."


def _how_to_install(name: str) -> str:
    package, platforms = _PACKAGES[name]
    return f"Install it with: pip install '{package}' (it runs on {platforms})."


def _custom(engine: str) -> list[EngineConfig]:
    """The configurations of a Unified Planning engine that is not built in, or of a command.

    A command runs in a folder of its own, so its paths are made absolute.
    """
    try:
        words = shlex.split(engine)
    except ValueError as error:
        raise UsageError(f"The engine's command cannot be read: {str(error).lower()}.") from None
    if len(words) == 1 and not {"{", "/"} & set(engine):
        solver = partial(solvers.unified, name=engine)
        return [EngineConfig(engine, p, solver) for p in (pipelines.sequential, pipelines.temporal)]
    if "{domain}" not in engine or "{problem}" not in engine:
        raise UsageError(
            f'An engine\'s command must name its files, as in "popf {{domain}} {{problem}}", but it is "{engine}".'
        )
    if not (program := shutil.which(words[0])):
        raise UsageError(f"The engine's command cannot be run: there is no program {words[0]}.")
    arguments = tuple(str(Path(word).absolute()) if os.path.isfile(word) else word for word in words[1:])  # noqa: PTH113
    solver = partial(solvers.command, words=(str(Path(program).absolute()), *arguments))
    return [EngineConfig(Path(program).name, pipelines.as_written, solver, (), for_large_tasks=True)]
