"""Reading an experiment's TOML file, which says which dialogues to run."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from fractions import Fraction
from glob import escape, glob
from itertools import product
from pathlib import Path, PurePath
from typing import Annotated, Any, NamedTuple, TypeAlias

from dialogue.experiment.published import PublishedRow, read_published
from dialogue.experiment.rows import RunSettings
from dialogue.referee.game import argued_game, game_of
from dialogue.referee.move import Context
from dialogue.referee.protocol import PROTOCOLS
from dialogue.scenario.model import Scenario
from dialogue.scenario.perturbation import ERRORS, MAX_AGENTS, agent_names
from dialogue.scenario.reader import read_scenario
from dialogue.support.toml import Array, Mistake, NonNegative, Texts, TomlFile, TomlTable, between, read_by
from planning.errors import PlanmootError, suggestion
from planning.files import PathLike
from planning.model.plan import Plan
from planning.model.task import Task
from planning.pddl.plans import read_plan
from planning.pddl.reader import read_task
from planning.simulation.simulator import check

FORMAT = 1
MAX_RUNS = 1_000_000
OWN = "own"
"""The strategy name that means that each agent uses the strategy that its scenario gives it."""


class Perturbed(NamedTuple):
    """A correct model, from which each seed makes a scenario of `size` agents with `errors` errors each.

    The errors are chosen around the `plan`. If `plan` is None, the experiment searches for a plan first.
    """

    task: Task
    plan: Plan | None
    size: int
    errors: int

    @property
    def agents(self) -> tuple[str, ...]:
        return tuple(agent_names(self.size))

    @property
    def rules(self) -> str:
        return "fair"


Source: TypeAlias = Scenario | Perturbed


@dataclass(frozen=True)
class Grid:
    """An experiment. `cells` has the settings of each run, in the order of the results. `time_limit` is per run."""

    sources: Mapping[str, Source]
    cells: Sequence[RunSettings]
    time_limit: float
    published: Sequence[PublishedRow] = ()


def _seeds(value: object) -> Sequence[int]:
    if type(value) is int and value > MAX_RUNS:
        raise Mistake(f"each seed is a run, and the limit is {MAX_RUNS:,}.")
    if type(value) is int and value > 0:
        return range(value)
    if isinstance(value, list) and value and all(type(seed) is int for seed in value):
        return list(dict.fromkeys(value))
    raise ValueError("is how many to use, such as 10, or a list of them, such as [1, 2, 3].")


class _PerturbTable(TomlTable):
    domain: str
    problems: Texts
    plan: str | None = None
    agents: Annotated[int, between(2, MAX_AGENTS)] = 2
    errors: int = ERRORS


class _GridFile(TomlTable):
    format: int = FORMAT
    scenarios: Texts
    perturb: Array[_PerturbTable]
    strategies: Texts
    rules: Texts
    starters: Texts
    seeds: Annotated[Sequence[int], read_by(_seeds)] = range(1)
    time_limit: NonNegative = Fraction(60)
    published: str | None = None


def read_grid(path: PathLike, first_seed: int = 0) -> Grid:
    """Read a grid and all its scenarios, so that any mistake is reported before the first run."""
    file = TomlFile(path, FORMAT)
    if "agents" in file.data:
        raise file.error(f'this is a scenario. A grid lists it: scenarios = ["{Path(path).name}"].', "agents")
    top = file.read(_GridFile)
    named = _read_names(top, "rules", PROTOCOLS, "fair") if top.rules else None
    if not 0 < top.time_limit <= 10**7:
        raise top.error("time_limit is a number of seconds above 0 and at most 10000000.", "time_limit")
    sources: dict[str, Source] = {
        name: read_scenario(file) for name, file in _read_file_patterns(top, "scenarios").items()
    }
    for table in top.perturb:
        for name, source in _read_perturbed(table):
            if sources.setdefault(name, source) != source:
                raise table.error(f"{name} is in the grid already, with another domain or plan.", "problems")
    if not sources:
        raise top.error('a grid needs scenarios = ["FILE.toml"], or a [[perturb]] table.')
    rules = {name: named or [source.rules] for name, source in sources.items()}
    _require_plan_rules(top, rules, sources)
    # A strategy must belong to one of the games in the grid.
    games = map(game_of, dict.fromkeys(rule for own in rules.values() for rule in own))
    known = dict.fromkeys(name for game in games for name in game.strategies)
    strategies = _read_names(top, "strategies", known, OWN)
    starters = _read_starters(top, sources)
    size = sum(len(starters[name]) * len(rules[name]) for name in sources) * len(strategies) * len(top.seeds)
    if size > MAX_RUNS:
        raise top.error(f"the grid has {size:,} runs, and the limit is {MAX_RUNS:,}.", "seeds")
    cells = [
        RunSettings(name, rule, strategy, starter, first_seed + seed)
        for name in sources
        for seed, rule, starter, strategy in product(top.seeds, rules[name], starters[name], strategies)
    ]
    published = read_published(top.file("published")) if "published" in top else ()
    return Grid(sources, cells, float(top.time_limit), published)


def _read_names(top: TomlTable, key: str, known: Mapping[str, Any], default: str) -> list[str]:
    """The names that the key lists, without repeats. Each must be `known`, or be the default."""
    names = list(dict.fromkeys(getattr(top, key))) or [default]
    for name in names:
        if name != default and name not in known:
            if not known:
                raise top.error(f"these rules have no {key}. Leave the key out.", key)
            hint = suggestion(name, known) or " Give its file with --plugin."
            raise top.error(f"{name} is not one of the {key}: {', '.join(known)}.{hint}", key)
    return names


def _read_file_patterns(table: TomlTable, key: str) -> dict[str, Path]:
    """The files that the key's paths and patterns match, by their path without its suffix."""
    folder, files = table.path.parent, dict[str, Path]()
    for pattern in (text.replace("\\", "/") for text in getattr(table, key)):
        # A name with no wildcard is a plain path, and so is one that exists as it stands.
        if escape(pattern) == pattern or os.path.lexists(folder / pattern):
            names = [pattern]
        elif not (names := _matches(pattern, table.path)):
            raise table.error(f"no file matches {pattern}. Paths are relative to this file.", key)
        for name in names:
            file = table.file(key, name)
            if not file.is_file():
                raise table.error(
                    f"{file} is a folder. Name a file, or a pattern such as {name}/*.toml.", key
                )
            if files.setdefault(short := PurePath(name).with_suffix("").as_posix(), file) != file:
                raise table.error(f"{file} and {files[short]} would both be named {short}.", key)
    return files


def _matches(pattern: str, grid: Path) -> list[str]:
    """The files that a pattern matches, apart from the grid itself. Brackets may also be part of a real name."""
    folder, parts = grid.parent, pattern.split("/")
    real = 0  # This many parts at the front name a folder as they stand.
    while real < len(parts) - 1 and os.path.lexists(folder / "/".join(parts[: real + 1])):
        real += 1
    as_pattern = "/".join([*map(escape, parts[:real]), *parts[real:]])
    # Brackets are first read as a pattern, and if nothing matches, as plain characters.
    for reading in (as_pattern, pattern.replace("[", "[[]")):
        names = []
        for name in glob(reading, root_dir=folder, recursive=True):  # noqa: PTH207 (it may be absolute)
            if (folder / name).is_file() and not grid.samefile(folder / name):
                names.append(name)
        if names:
            return sorted(names)
    return []


def _read_perturbed(table: _PerturbTable) -> Iterator[tuple[str, Perturbed]]:
    """The name and the source of each problem in a [[perturb]] table."""
    domain, problems = table.file("domain"), _read_file_patterns(table, "problems")
    if not problems:
        raise table.error('[[perturb]] needs problems = ["FILE.pddl"].')
    size, errors = table.agents, table.errors
    if errors < 1:
        raise table.error("errors is how many each agent gets: 1 or more.", "errors")
    plan = read_plan(table.file("plan")) if "plan" in table else None
    for name, problem in problems.items():
        task = read_task(domain, problem)
        if plan is not None and (faults := check(task, plan).faults):
            raise table.error(f"the plan fails in {problem.name}. {faults[0].message}", "plan")
        yield f"{name}:{size}x{errors}", Perturbed(task, plan, size, errors)


def _require_plan_rules(
    top: TomlTable, rules: Mapping[str, Sequence[str]], sources: Mapping[str, Source]
) -> None:
    for name, source in sources.items():
        for rule in rules[name]:
            try:
                argued_game(rule)
                PROTOCOLS[rule].start(Context(rule, source.agents, source.agents[0]))
            except PlanmootError as error:
                raise top.error(f"{name} cannot be argued under {rule}. {error}", "rules") from None


def _read_starters(top: _GridFile, sources: Mapping[str, Source]) -> dict[str, list[str]]:
    """For each source, the agents that match a pattern in `starters`. The default is its first agent."""
    patterns = top.starters
    all_agents = {agent for source in sources.values() for agent in source.agents}
    for pattern in patterns:
        if not any(fnmatchcase(agent, pattern) for agent in all_agents):
            hint = suggestion(pattern, all_agents) or ' "*" lets each agent start in turn.'
            raise top.error(f"no scenario has an agent {pattern}.{hint}", "starters")
    starters = {}
    for name, source in sources.items():
        wanted = patterns or source.agents[:1]
        starters[name] = [agent for agent in source.agents if any(fnmatchcase(agent, p) for p in wanted)]
        if not starters[name]:
            raise top.error(
                f"{name} has none of these agents: it has {', '.join(source.agents)}.", "starters"
            )
    return starters
