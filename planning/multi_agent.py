"""Reading MA-PDDL as one model for each agent, in which the agent sees only what is public and what is its own.

Factored files give the models of the agents, which are then pooled. Unfactored files give the pooled model to cut up.
"""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from planning.errors import InputError, Place, UsageError
from planning.files import PathLike, read_text
from planning.model.domain import Action, Domain, Preference
from planning.model.expression import Equals, Expression, conjunction, quantified, reads, terms_in
from planning.model.ground import ground_goals
from planning.model.plan import Call
from planning.model.problem import Problem
from planning.model.renaming import Renaming
from planning.model.task import Task
from planning.pddl.declarations import Definition, declarations, first_declaration, object_lists
from planning.pddl.expressions import parameters
from planning.pddl.reader import task_of
from planning.pddl.syntax import Form
from planning.simulation.trajectory import ground_constraints
from planning.words import listed

_Half = TypeVar("_Half", Domain, Problem)
_FACTOR = re.compile(r"domain[-_](?P<after>.+)\.pddl|(?P<before>.+)[-_]domain\.pddl", re.IGNORECASE)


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


def read_factored(folder: PathLike) -> MultiAgentTask:
    """The agent NAME has `domain-NAME.pddl` and `problem-NAME.pddl`, or `NAME_domain.pddl` and `NAME_problem.pddl`."""
    factors = {}
    for domain in sorted(Path(folder).iterdir()):
        if found := _FACTOR.fullmatch(domain.name):
            problem = f"problem{domain.name[6:]}" if found["after"] else f"{domain.name[:-11]}problem.pddl"
            agent = (found["after"] or found["before"]).lower()
            schema, instance = _definitions(domain, domain.with_name(problem))
            factors[agent] = _Factor(
                task_of(schema, instance),
                frozenset(form.head for form, _ in _private_declarations(schema)),
                frozenset(name for name, _ in _private_objects(schema, instance)),
            )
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

    @property
    def names(self) -> list[str]:
        return [*self.task.domain.predicates, *self.task.domain.functions]

    def patterns(self, agent: str) -> Iterator[Call]:
        """If the agent can be an action's first argument, it performs only the calls in which it is."""
        for action in self.task.domain.actions.values():
            is_first = action.parameters and agent in self.task.objects_of(action.parameters[0].types)
            yield _calls_of(action, agent if is_first else None)

    def is_about(self, agent: str, name: str) -> bool:
        """Whether every fact or fluent of this name that the agent can hold has the agent among its arguments."""
        task = self.task
        stated = (*task.problem.facts, *task.problem.values, *task.timelines)
        uses = [(variable, agent) for variable in stated]
        for pattern, action in zip(self.patterns(agent), task.domain.actions.values(), strict=True):
            own = action.parameters[0].name if pattern.args[:1] == (agent,) else agent
            used = reads(*task.domain.with_bodies(action.expressions()))
            uses += ((variable, own) for variable in used)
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


def read_unfactored(domain: PathLike, problem: PathLike) -> MultiAgentTask:
    """The agents are the objects that can be the `:agent` of an action. Every agent may do an action that has none."""
    schema, instance = _definitions(domain, problem)
    if not schema.is_unfactored:
        cause = "no action has an :agent, so this is not unfactored MA-PDDL. For factored files, give their folder."
        raise schema.form.error(cause)
    task = task_of(schema, instance)
    acting = {section.word(1, "a name") for section in schema.actions if ":agent" in section}
    agents = sorted({agent for name in acting for agent in _performers(task, task.domain.actions[name])})
    owners: dict[str, str] = {}
    for name, private in _private_objects(schema, instance):
        if owners.setdefault(name, owner := private.word(1, "an agent")) != owner:
            raise private.error(f"{name} is private to both {owners[name]} and {owner}.")
    for owner in sorted(set(owners.values()) - set(agents)):
        raise instance.form.error(f"{owner} has private objects, but can be the :agent of no action.")
    for agent in (agent for agent in agents if owners.get(agent, agent) != agent):
        raise instance.form.error(f"{agent} is an agent, so it cannot be private to {owners[agent]}.")
    privacy = _Privacy(task, owners, _owner_places(schema, task, acting, agents))
    privacy.require_an_owner_for_all(agents)
    models = {agent: privacy.model_of(agent, acting) for agent in agents}
    return MultiAgentTask(models, task, frozenset(privacy.places), frozenset(owners))


def _owner_places(schema: Definition, task: Task, acting: set[str], agents: Sequence[str]) -> dict[str, int]:
    """For each private predicate or function, which of its arguments is its owner.

    One that an agent can use for another agent is public in truth, and is left out with a warning.
    """
    # For a name and a place among its arguments, an action that puts something there that is not its own agent.
    users: dict[tuple[str, int], str] = {}
    for action in task.domain.actions.values():
        for use in _uses_for_others(task, action, action.name in acting):
            users.setdefault(use, action.name)
    places = {}
    for form, private in _private_declarations(schema):
        if form.head not in (*task.domain.predicates, *task.domain.functions):  # It was unused, and left out.
            continue
        possible = _possible_places(task, form, private, agents)
        if own := [place for place in possible if (form.head, place) not in users]:
            places[form.head] = own[0]
            continue
        cause = "none of its parameters can be its agent"
        if possible:
            cause = f"{users[form.head, possible[0]]} can use it for more than its own agent"
        form.warn(f"{form.head} is taken to be public, since {cause}.")
    return places


def _possible_places(task: Task, declaration: Form, private: Form, agents: Sequence[str]) -> list[int]:
    """The parameters that could be the owner, the likeliest first.

    That is the one with the variable of the `:private` list. If none has that name, it is any that an agent fits.
    """
    heading = parameters(private, 1, None, first_declaration(private))
    arguments = parameters(declaration, 1, None)
    for place, argument in enumerate(arguments):
        if any(argument.name == owner.name for owner in heading):
            return [place]
    owners = set(agents).intersection(*(task.objects_of(owner.types) for owner in heading))
    fitting = {place: set(task.objects_of(argument.types)) for place, argument in enumerate(arguments)}
    possible = [place for place, objects in fitting.items() if objects & owners]
    return sorted(possible, key=lambda place: len(fitting[place] - owners))


def _uses_for_others(task: Task, action: Action, has_agent: bool) -> Iterator[tuple[str, int]]:
    """Each name that the action uses, with each place in which it puts something that is not its own agent."""
    constant = _constant_agent(action) if has_agent else None
    own = {action.parameters[0].name, constant} if has_agent else set()
    seen, pending = set(), [(reads(*action.expressions()), own)]
    for variables, own in pending:
        for variable in variables:
            is_own = tuple(term in own for term in variable.args)
            if (variable.name, is_own) not in seen:
                seen.add((variable.name, is_own))
                yield from ((variable.name, place) for place, mine in enumerate(is_own) if not mine)
                # A rule passes the agent on, under the names of its own parameters.
                for rule in task.domain.derived.get(variable.name, ()):
                    passed = compress((parameter.name for parameter in rule.parameters), is_own)
                    pending.append((reads(rule.body), {constant, *passed}))


@dataclass(frozen=True)
class _Privacy:
    """The owner of each private object, and the place of the owner among the arguments of each private name."""

    task: Task
    objects: Mapping[str, str]
    places: Mapping[str, int]

    def owners(self, *expressions: Expression) -> set[str]:
        """The agents to whom something in these expressions is private."""
        found = {self.objects[term] for term in terms_in(*expressions) if term in self.objects}
        private = (variable for variable in reads(*expressions) if variable.name in self.places)
        return found | {variable.args[self.places[variable.name]] for variable in private}

    def require_an_owner_for_all(self, agents: Iterable[str]) -> None:
        """Raise `UsageError` if the pooled task asks for something that no single agent could check."""
        task, known = self.task, set(agents)
        for goal in ground_goals(task):
            if len(owners := self.owners(goal)) > 1 or not owners <= known:
                raise _unseen(f"the goal {goal}", owners)
        for constraint, _ in ground_constraints(task):
            if len(owners := self.owners(*constraint.conditions)) > 1:
                raise _unseen(constraint, owners)
        in_rules = quantified(*(rule.body for rule in task.domain.rules))
        in_actions = (variable for action in task.domain.actions.values() for variable in action.quantified)
        for variable in dict.fromkeys([*in_rules, *in_actions]):
            if not self.objects.keys().isdisjoint(task.objects_of(variable.types)):
                warning = "For each agent, the quantifier over %s leaves out the others' private objects."
                logging.getLogger("planning").warning(warning, variable)

    def model_of(self, agent: str, acting: set[str]) -> AgentModel:
        """The pooled task without all that is private to other agents."""
        task, problem = self.task, self.task.problem

        def sees(*expressions: Expression) -> bool:
            return self.owners(*expressions) <= {agent}

        # An action or a preference has variables, whose owners are not known yet. So only its objects can be tested.
        def sees_objects(*expressions: Expression) -> bool:
            return all(self.objects.get(term, agent) == agent for term in terms_in(*expressions))

        def visible(objects: Mapping[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
            return {name: types for name, types in objects.items() if self.objects.get(name, agent) == agent}

        def seen(preferences: Iterable[Preference]) -> tuple[Preference, ...]:
            return tuple(p for p in preferences if sees_objects(*p.conditions))

        actions = {
            name: action
            for name, action in task.domain.actions.items()
            if (name not in acting or agent in _performers(task, action))
            and sees_objects(*action.expressions())
        }
        # The domain's constraints move to the problem, where each ground case goes only to those who see it.
        domain = replace(
            task.domain,
            constants=visible(task.domain.constants),
            actions=actions,
            constraints=(),
            preferences=seen(p for p in task.domain.preferences if not p.action or p.action in actions),
        )
        own = replace(
            problem,
            objects=visible(problem.objects),
            facts=frozenset(filter(sees, problem.facts)),
            values={fluent: value for fluent, value in problem.values.items() if sees(fluent)},
            timed=tuple(timed for timed in problem.timed if sees(timed.fact)),
            timed_values=tuple(timed for timed in problem.timed_values if sees(timed.fluent)),
            goal=conjunction(filter(sees, ground_goals(task))),
            constraints=tuple(rule for rule, _ in ground_constraints(task) if sees(*rule.conditions)),
            preferences=seen(problem.preferences),
            metric=problem.metric if problem.metric and sees(problem.metric.quantity) else None,
        )
        performs = (_calls_of(action, agent if name in acting else None) for name, action in actions.items())
        return AgentModel(Task(domain, own), tuple(performs))


def _unseen(wanted: object, owners: set[str]) -> UsageError:
    return UsageError(f"No agent sees all of {wanted}: it is private to {listed(sorted(owners))}.")


def _definitions(domain: PathLike, problem: PathLike) -> tuple[Definition, Definition]:
    schema = Definition("domain", read_text(domain), str(domain))
    return schema, Definition("problem", read_text(problem), str(problem))


def _private_declarations(schema: Definition) -> list[tuple[Form, Form]]:
    """The declaration of each private predicate and function, and the `:private` list in which it stands."""
    declared = [*declarations(schema, "predicate"), *declarations(schema, "function")]
    return [(form, outer) for form, outer in declared if outer.head == ":private"]


def _private_objects(schema: Definition, instance: Definition) -> Iterator[tuple[str, Form]]:
    """Each private constant and object, and the `:private` list in which it stands."""
    for form, objects in (*object_lists(schema, schema), *object_lists(instance, schema)):
        if form.head == ":private":
            yield from ((name, form) for name, _ in objects)


def _performers(task: Task, action: Action) -> tuple[str, ...]:
    """The objects that can be the action's first argument, which is its agent."""
    constant = _constant_agent(action)
    return (constant,) if constant else task.objects_of(action.parameters[0].types)


def _constant_agent(action: Action) -> str | None:
    """The one object that the action's conditions allow as its first argument. `:agent CONSTANT` is read so."""
    for timed in action.conditions:
        match timed.condition:
            case Equals(left, right) if left == action.parameters[0].name and not right.startswith("?"):
                return right
    return None


def _calls_of(action: Action, agent: str | None) -> Call:
    """The calls of the action, with the agent as the first argument if one is given."""
    names = tuple(parameter.name for parameter in action.parameters)
    return Call(action.name, (agent, *names[1:]) if agent else names)
