"""The agents of a multi-agent task, and what the two forms of MA-PDDL have in common."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from planning.files import PathLike, read_text
from planning.model.domain import Action
from planning.model.expression import Equals, Variable, reads
from planning.model.plan import Call
from planning.model.task import Task
from planning.pddl.definition import Definition
from planning.pddl.syntax import parse


class AgentModel(NamedTuple):
    """What one agent knows, and the patterns of the steps that it performs."""

    task: Task
    performs: tuple[Call, ...]


@dataclass(frozen=True)
class MultiAgentTask:
    """Each agent's model, and the `pooled` model that holds them all.

    A fact or fluent is public unless its name is among the `private_names`, or it has one of the `private_objects`.
    """

    agents: Mapping[str, AgentModel]
    pooled: Task
    private_names: frozenset[str]
    private_objects: frozenset[str]


def definitions_in(domain: PathLike, problem: PathLike) -> tuple[Definition, Definition]:
    schema = Definition(parse(read_text(domain), str(domain)), "domain")
    return schema, Definition(parse(read_text(problem), str(problem)), "problem")


def performers(task: Task, action: Action) -> tuple[str, ...]:
    """The objects that can be the action's first argument, which is its agent."""
    constant = constant_agent(action)
    return (constant,) if constant else task.objects_of(action.parameters[0].types)


def constant_agent(action: Action) -> str | None:
    """The one object that the action's conditions allow as its first argument. `:agent CONSTANT` is read so."""
    for timed in action.conditions:
        match timed.condition:
            case Equals(left, right) if left == action.parameters[0].name and not right.startswith("?"):
                return right
    return None


def calls_of(action: Action, agent: str | None) -> Call:
    """The calls of the action, with the agent as the first argument if one is given."""
    names = tuple(parameter.name for parameter in action.parameters)
    return Call(action.name, (agent, *names[1:]) if agent else names)


def used_by(task: Task, action: Action) -> frozenset[Variable]:
    """The atoms and fluents of an action, and of the rules beneath it."""
    return reads(*task.domain.with_bodies(action.expressions()))
