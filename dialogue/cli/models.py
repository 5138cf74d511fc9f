"""The arguments that give a command a plan, and the models to check it in: PDDL files, a scenario or a result."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from dialogue.support.clock import Clock, showing
from planning.errors import Undecided
from planning.model.norm import Value
from planning.model.plan import Plan
from planning.model.task import Task, default_values
from planning.pddl.plans import read_plan
from planning.pddl.reader import read_task
from planning.simulation.simulator import with_own_durations

if TYPE_CHECKING:
    from dialogue.results.result import Result
    from dialogue.scenario.model import Scenario

_Command = Callable[..., Any]


@dataclass(frozen=True)
class GivenModel:
    """One agent's task, with its norms, and its values in order of preference. For PDDL files, `agent` is None.

    A `result` is one model for all the agents. It stands for the `finals`, which have the last word on a plan.
    """

    agent: str | None
    task: Task
    prefers: tuple[Value, ...]
    scenario: "Scenario | None" = None
    result: "Result | None" = None
    finals: Sequence[Task] = ()

    @property
    def money(self) -> str | None:
        """The unit of costs, if there is one."""
        return self.scenario.money if self.scenario else self.result.money if self.result else None

    def confirm(self, plan: Plan | None) -> None:
        """Raise `Undecided` if an answer rests on this plan, and one of the final models refuses it."""
        if plan is None or len(self.finals) < 2:
            return
        for task in self.finals:
            if faults := with_own_durations(task, plan).faults:
                cause = "The plan that was found fails in one agent's model, and no other was found."
                raise Undecided(f"{cause} {faults[0].message} With --agent NAME the answer is for one model.")


def models_and_plan(*, required: bool = True, allowed: bool = True) -> Callable[[_Command], _Command]:
    """Take `DOMAIN PROBLEM PLAN [MORE]...`, `--scenario FILE PLAN [MORE]...` or `--result DIR [PLAN] [MORE]...`.

    The command receives `models`, and `rest`: the arguments after the model, which `the_plan` reads. If a plan is not
    `required`, `rest` may be empty. If it is not `allowed`, `rest` is empty, and there is no `--result`.
    """

    sources = "--scenario or --result" if allowed else "--scenario"
    plan_word = "" if not allowed else " PLAN" if required else " [PLAN]"

    def decorate(command: _Command) -> _Command:
        @click.argument("files", nargs=-1, metavar=f"DOMAIN PROBLEM{plan_word}")
        @click.option(
            "--scenario", metavar="FILE", help="Use each agent's model in place of DOMAIN and PROBLEM."
        )
        @click.option("--agent", metavar="NAME", help=f"With {sources}, use only this agent's model.")
        @wraps(command)
        def wrapper(
            files: tuple[str, ...],
            scenario: str | None,
            agent: str | None,
            result: str | None = None,
            **options: Any,
        ) -> Any:
            if result and scenario:
                raise click.UsageError("Give --scenario or --result, not both.")
            if result:
                return command(models=[_result_model(result, agent)], rest=files, **options)
            if agent and not scenario:
                raise click.UsageError(f"--agent goes with {sources}.")
            wanted = [] if scenario else ["DOMAIN", "PROBLEM"]
            first = len(wanted)
            if required:
                wanted.append("PLAN")
            if len(files) < len(wanted):
                raise click.UsageError(f"Give {' '.join(wanted)}.")
            if len(files) > first and not allowed:
                raise click.UsageError(f"Got an unexpected extra argument ({files[first]}).")
            if scenario:
                return command(models=_scenario_models(scenario, agent), rest=files[first:], **options)
            task = read_task(*files[:first])
            model = GivenModel(None, task, default_values(task))
            return command(models=[model], rest=files[first:], **options)

        return _result_option(wrapper) if allowed else wrapper

    return decorate


_result_option: Callable[[_Command], _Command] = click.option(
    "--result", metavar="DIR", help="What `argue --out` wrote, in place of DOMAIN, PROBLEM and PLAN."
)


def the_plan(models: Sequence[GivenModel], paths: Sequence[str], hint: str = "") -> Plan:
    """The plan in the one file that is given, or else the result's. `hint` is for one who gives more."""
    if len(paths) > 1:
        raise click.UsageError(f"Give one plan, not {len(paths)}. {hint}".strip())
    if result := models[0].result:
        return with_own_durations(result.task, read_plan(paths[0])).plan if paths else result.plan
    return read_plan(paths[0])


def _scenario_models(path: str, agent: str | None) -> list[GivenModel]:
    from dialogue.scenario.reader import read_scenario  # Slow to import, and PDDL files do not need it.

    scenario = read_scenario(path, only=agent)
    _show(scenario.clock)
    return [
        GivenModel(party.name, party.task, party.prefers, scenario) for party in scenario.parties.values()
    ]


def _result_model(folder: str, agent: str | None) -> GivenModel:
    from dialogue.results.result import read_result

    result = read_result(folder, agent)
    _show(result.record.context.clock)
    return GivenModel(None, result.task, result.values, result=result, finals=result.models)


def _show(clock: Clock | None) -> None:
    """Show times on this clock until the command ends."""
    click.get_current_context().with_resource(showing(clock))


def by_agent(models: Sequence[GivenModel], results: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Merge the models' JSON results: the first result's fields, and for a scenario every result under `agents`."""
    each = {model.agent: result for model, result in zip(models, results, strict=True) if model.agent}
    return {**results[0], **({"agents": each} if each else {})}


def under_headings(models: Sequence[GivenModel], texts: Iterable[Iterable[str]]) -> str:
    """The lines of each model's answer. For a scenario, each answer has its agent's name above it."""
    headings = (f"{model.agent}:\n" if model.agent else "" for model in models)
    return "\n\n".join(heading + "\n".join(lines) for heading, lines in zip(headings, texts, strict=True))


def with_ids(data: Mapping[str, Any], ids: Sequence[str]) -> dict[str, Any]:
    """A JSON result with the `id` beside each `step`, and with `ids`: the id at each position, for lists of steps."""

    def marked(part: Any) -> Any:
        if isinstance(part, list | tuple):
            return [marked(item) for item in part]
        if not isinstance(part, Mapping):
            return part
        found = {key: marked(value) for key, value in part.items()}
        if "step" in part and "id" not in part:
            found["id"] = ids[part["step"] - 1] if part["step"] else None
        return found

    return {**marked(data), "ids": ids}


def plan_lines(task: Task, plan: Plan) -> list[str]:
    """The lines of a plan file. In a result, a comment after each agreed step gives its id."""
    lines = zip(str(plan).splitlines(), task.step_ids(plan), strict=True)
    return [line if step_id.isdecimal() else f"{line}  ; {step_id}" for line, step_id in lines]
