"""Factored MA-PDDL: a domain and a problem for each agent."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from planning.errors import InputError, Place
from planning.files import PathLike
from planning.model.domain import Action
from planning.model.expression import (
    conjunction,
)
from planning.model.plan import Call
from planning.model.renaming import Renaming
from planning.model.task import Task
from planning.multi_agent.agents import (
    AgentModel,
    MultiAgentTask,
    calls_of,
    definitions_in,
    used_by,
)
from planning.pddl.declarations import declarations, object_lists
from planning.pddl.reader import task_of

_FACTOR = re.compile(r"domain[-_](?P<after>.+)\.pddl|(?P<before>.+)[-_]domain\.pddl", re.IGNORECASE)


def read_factored(folder: PathLike) -> MultiAgentTask:
    """The agent NAME has `domain-NAME.pddl` and `problem-NAME.pddl`, or `NAME_domain.pddl` and `NAME_problem.pddl`."""
    factors = {}
    for domain in sorted(Path(folder).iterdir()):
        if found := _FACTOR.fullmatch(domain.name):
            problem = f"problem{domain.name[6:]}" if found["after"] else f"{domain.name[:-11]}problem.pddl"
            factors[(found["after"] or found["before"]).lower()] = _Factor.read(
                domain, domain.with_name(problem)
            )
    if not factors:
        raise InputError(
            Place(str(folder)), "there is no file such as domain-NAME.pddl or NAME_domain.pddl here."
        )
    factors = _apart(factors)
    agents = {
        agent: AgentModel(factor.task, tuple(factor.patterns(agent))) for agent, factor in factors.items()
    }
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

    def patterns(self, agent: str) -> Iterator[Call]:
        """If the agent can be an action's first argument, it performs only the calls in which it is."""
        for action in self.task.domain.actions.values():
            is_first = action.parameters and agent in self.task.objects_of(action.parameters[0].types)
            yield calls_of(action, agent if is_first else None)

    def is_about(self, agent: str, name: str) -> bool:
        """Whether every fact or fluent of this name that the agent can hold has the agent among its arguments."""
        task = self.task
        pairs = zip(self.patterns(agent), task.domain.actions.values(), strict=True)
        uses = [
            (variable, action.parameters[0].name if pattern.args[:1] == (agent,) else agent)
            for pattern, action in pairs
            for variable in used_by(task, action)
        ]
        uses += (
            (variable, agent) for variable in (*task.problem.facts, *task.problem.values, *task.timelines)
        )
        return all(own in variable.args for variable, own in uses if variable.name == name)


def _apart(factors: Mapping[str, _Factor]) -> dict[str, _Factor]:
    """The factors, with the agent's name added to each private name that would mean something else when pooled."""
    tasks = [factor.task for factor in factors.values()]
    objects = Counter(name for task in tasks for name in task.objects)
    names = Counter(name for task in tasks for name in (*task.domain.predicates, *task.domain.functions))
    public = {
        n
        for f in factors.values()
        for n in (*f.task.domain.predicates, *f.task.domain.functions)
        if n not in f.private_names
    }
    definitions: dict[str, set[Action]] = defaultdict(set)
    renamed = {}
    for agent, factor in factors.items():
        unclear = (
            n for n in factor.private_names if names[n] > 1 and (n in public or not factor.is_about(agent, n))
        )
        own = {name: f"{name}-{agent}" for name in unclear}
        things = {
            name: f"{name}-{agent}" for name in factor.private_objects if objects[name] > 1 and name != agent
        }
        renamed[agent] = _Factor(
            Renaming(objects=things, predicates=own, functions=own)(factor.task),
            frozenset(own.get(name, name) for name in factor.private_names),
            frozenset(things.get(name, name) for name in factor.private_objects),
        )
        for name, action in renamed[agent].task.domain.actions.items():
            definitions[name].add(action)
    for agent, factor in renamed.items():
        actions = {
            name: f"{name}-{agent}" for name in factor.task.domain.actions if len(definitions[name]) > 1
        }
        renamed[agent] = factor._replace(task=Renaming(actions=actions)(factor.task))
    return renamed


def _pooled(tasks: Sequence[Task]) -> Task:
    """One task with all that the tasks declare, state and want. It has the first metric that any of them has."""
    domains, problems = [task.domain for task in tasks], [task.problem for task in tasks]

    def merged(parts: Sequence[object], field: str) -> dict[Any, Any]:
        return {key: value for part in parts for key, value in getattr(part, field).items()}

    def joined(parts: Sequence[object], field: str) -> tuple[Any, ...]:
        return tuple(dict.fromkeys(item for part in parts for item in getattr(part, field)))

    tables = ("types", "constants", "predicates", "functions", "actions", "derived")
    fields: dict[str, Any] = {field: merged(domains, field) for field in tables}
    domain = replace(
        domains[0],
        **fields,
        constraints=joined(domains, "constraints"),
        preferences=joined(domains, "preferences"),
    )
    problem = replace(
        problems[0],
        objects={
            name: own for name, own in merged(problems, "objects").items() if name not in domain.constants
        },
        facts=frozenset(joined(problems, "facts")),
        values=merged(problems, "values"),
        timed=tuple(sorted(joined(problems, "timed"))),
        timed_values=tuple(sorted(joined(problems, "timed_values"))),
        goal=conjunction(problem.goal for problem in problems),
        constraints=joined(problems, "constraints"),
        preferences=joined(problems, "preferences"),
        metric=next(filter(None, (problem.metric for problem in problems)), None),
    )
    return Task(domain, problem)
