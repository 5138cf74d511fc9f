"""Factored MA-PDDL: a domain and a problem for each agent."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from planning.errors import InputError, Place
from planning.files import PathLike
from planning.model.domain import Action, Domain
from planning.model.expression import conjunction
from planning.model.plan import Call
from planning.model.problem import Problem
from planning.model.renaming import Renaming
from planning.model.task import Task
from planning.multi_agent.agents import AgentModel, MultiAgentTask, calls_of, definitions_in, used_by
from planning.pddl.declarations import declarations, object_lists
from planning.pddl.reader import task_of

_Half = TypeVar("_Half", Domain, Problem)
_FACTOR = re.compile(r"domain[-_](?P<after>.+)\.pddl|(?P<before>.+)[-_]domain\.pddl", re.IGNORECASE)


def read_factored(folder: PathLike) -> MultiAgentTask:
    """The agent NAME has `domain-NAME.pddl` and `problem-NAME.pddl`, or `NAME_domain.pddl` and `NAME_problem.pddl`."""
    factors = {}
    for domain in sorted(Path(folder).iterdir()):
        if found := _FACTOR.fullmatch(domain.name):
            problem = f"problem{domain.name[6:]}" if found["after"] else f"{domain.name[:-11]}problem.pddl"
            agent = (found["after"] or found["before"]).lower()
            factors[agent] = _Factor.read(domain, domain.with_name(problem))
    if not factors:
        cause = "there is no file such as domain-NAME.pddl or NAME_domain.pddl here."
        raise InputError(Place(str(folder)), cause)
    factors = _apart(factors)
    agents = {agent: AgentModel(own.task, tuple(own.patterns(agent))) for agent, own in factors.items()}
    names = frozenset(name for factor in factors.values() for name in factor.private_names)
    objects = frozenset(name for factor in factors.values() for name in factor.private_objects)
    return MultiAgentTask(agents, _pooled([factor.task for factor in factors.values()]), names, objects)


class _Factor(NamedTuple):
    """One agent's files in factored MA-PDDL."""

    task: Task
    private_names: frozenset[str]
    private_objects: frozenset[str]

    @classmethod
    def read(cls, domain: Path, problem: Path) -> "_Factor":
        schema, instance = definitions_in(domain, problem)
        task = task_of(schema, instance)
        declared = (own for kind in ("predicate", "function") for own in declarations(schema, kind))
        lists = (own for definition in (schema, instance) for own in object_lists(definition, schema))
        objects = (name for own in lists if own.is_private for name, _ in own.objects())
        return cls(task, frozenset(form.head for form, private in declared if private), frozenset(objects))

    @property
    def names(self) -> list[str]:
        return [*self.task.domain.predicates, *self.task.domain.functions]

    def patterns(self, agent: str) -> Iterator[Call]:
        """If the agent can be an action's first argument, it performs only the calls in which it is."""
        for action in self.task.domain.actions.values():
            is_first = action.parameters and agent in self.task.objects_of(action.parameters[0].types)
            yield calls_of(action, agent if is_first else None)

    def is_about(self, agent: str, name: str) -> bool:
        """Whether every fact or fluent of this name that the agent can hold has the agent among its arguments."""
        task = self.task
        stated = (*task.problem.facts, *task.problem.values, *task.timelines)
        uses = [(variable, agent) for variable in stated]
        for pattern, action in zip(self.patterns(agent), task.domain.actions.values(), strict=True):
            own = action.parameters[0].name if pattern.args[:1] == (agent,) else agent
            uses += ((variable, own) for variable in used_by(task, action))
        return all(own in variable.args for variable, own in uses if variable.name == name)


def _apart(factors: Mapping[str, _Factor]) -> dict[str, _Factor]:
    """The factors, with the agent's name added to each private name that would mean something else when pooled."""
    objects = Counter(name for factor in factors.values() for name in factor.task.objects)
    names = Counter(name for factor in factors.values() for name in factor.names)
    public = {
        name for factor in factors.values() for name in factor.names if name not in factor.private_names
    }
    definitions: dict[str, set[Action]] = defaultdict(set)
    renamed = {}
    for agent, factor in factors.items():
        # Agents may share a private predicate if each uses it only about itself, because their facts never meet.
        repeated = (name for name in factor.private_names if names[name] > 1)
        own = {n: f"{n}-{agent}" for n in repeated if n in public or not factor.is_about(agent, n)}
        things = {n: f"{n}-{agent}" for n in factor.private_objects if objects[n] > 1 and n != agent}
        renamed[agent] = _Factor(
            Renaming(objects=things, predicates=own, functions=own)(factor.task),
            frozenset(own.get(name, name) for name in factor.private_names),
            frozenset(things.get(name, name) for name in factor.private_objects),
        )
        for name, action in renamed[agent].task.domain.actions.items():
            definitions[name].add(action)
    # Actions are compared only now, since the new names may have made equal definitions differ.
    for agent, factor in renamed.items():
        actions = {n: f"{n}-{agent}" for n in factor.task.domain.actions if len(definitions[n]) > 1}
        renamed[agent] = factor._replace(task=Renaming(actions=actions)(factor.task))
    return renamed


def _pooled(tasks: Sequence[Task]) -> Task:
    """One task with all that the tasks declare, state and want. It has the first metric that any of them has."""
    domain, problem = _united([task.domain for task in tasks]), _united([task.problem for task in tasks])
    return Task(domain, problem).with_problem(
        objects={name: own for name, own in problem.objects.items() if name not in domain.constants},
        timed=tuple(sorted(problem.timed)),
        timed_values=tuple(sorted(problem.timed_values)),
        goal=conjunction(task.problem.goal for task in tasks),
        metric=next(filter(None, (task.problem.metric for task in tasks)), None),
    )


def _united(halves: Sequence[_Half]) -> _Half:
    """The first domain or problem, in which each table, tuple and set has the items of all the others too."""
    united: dict[str, Any] = {}
    for field in fields(halves[0]):
        own = [getattr(half, field.name) for half in halves]
        if isinstance(own[0], dict):
            united[field.name] = {key: value for table in own for key, value in table.items()}
        elif type(own[0]) in (tuple, frozenset):
            united[field.name] = type(own[0])(dict.fromkeys(item for items in own for item in items))
    return replace(halves[0], **united)
