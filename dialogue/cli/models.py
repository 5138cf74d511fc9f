"""The arguments that give a command a plan, and the models to check the plan in: PDDL files or a scenario."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from planning.model.norm import Value
from planning.model.task import Task
from planning.pddl.reader import read_task

if TYPE_CHECKING:
    from dialogue.scenario.model import Scenario

_Command = Callable[..., Any]


@dataclass(frozen=True)
class Model:
    """One agent's task, with its norms, and its values in order of preference. For PDDL files, `agent` is None."""

    agent: str | None
    task: Task
    prefers: tuple[Value, ...]
    scenario: "Scenario | None" = None


def models_and_plan(*, required: bool = True, allowed: bool = True) -> Callable[[_Command], _Command]:
    """Take `DOMAIN PROBLEM PLAN [MORE]...` or `--scenario FILE [--agent NAME] PLAN [MORE]...`.

    The command receives `models`, and `rest`: the arguments after the model, of which the first is the plan's
    path. If the plan is not `required`, `rest` may be empty. If it is not `allowed`, `rest` is empty.
    """

    def decorate(command: _Command) -> _Command:
        @click.argument(
            "files", nargs=-1, metavar="DOMAIN PROBLEM" + (" PLAN" if required else " [PLAN]") * allowed
        )
        @click.option(
            "--scenario", metavar="FILE", help="Use each agent's model in place of DOMAIN and PROBLEM."
        )
        @click.option("--agent", metavar="NAME", help="With --scenario, use only this agent's model.")
        @wraps(command)
        def wrapper(files: tuple[str, ...], scenario: str | None, agent: str | None, **options: Any) -> Any:
            if agent and not scenario:
                raise click.UsageError("--agent goes with --scenario.")
            first = 0 if scenario else 2
            if len(files) < first + required:
                raise click.UsageError(
                    f"Give {'DOMAIN PROBLEM ' * (not scenario)}{'PLAN' * required}".strip() + "."
                )
            if len(files) > first and not allowed:
                raise click.UsageError(f"Got an unexpected extra argument ({files[first]}).")
            if scenario:
                return command(models=_scenario_models(scenario, agent), rest=files[first:], **options)
            task = read_task(*files[:first])
            return command(models=[Model(None, task, (task.default_value,))], rest=files[first:], **options)

        return wrapper

    return decorate


def _scenario_models(path: str, agent: str | None) -> list[Model]:
    from dialogue.scenario.reader import read_scenario  # Slow to import, and PDDL files do not need it.

    scenario = read_scenario(path, only=agent)
    return [Model(party.name, party.task, party.prefers, scenario) for party in scenario.parties.values()]


def by_agent(models: Sequence[Model], results: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Merge the models' JSON results: the first result's fields, and for a scenario every result under `agents`."""
    each = {model.agent: result for model, result in zip(models, results, strict=True) if model.agent}
    return {**results[0], **({"agents": each} if each else {})}
