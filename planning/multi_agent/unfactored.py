"""Unfactored MA-PDDL: one domain and one problem, which say whose each action is and what is private to whom."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

from planning.errors import UsageError
from planning.files import PathLike
from planning.model.domain import Action, Preference
from planning.model.expression import Expression, conjunction, quantified, reads, terms_in
from planning.model.ground import ground_goals
from planning.model.task import Task
from planning.multi_agent.agents import (
    AgentModel,
    MultiAgentTask,
    calls_of,
    constant_agent,
    definitions_in,
    performers,
)
from planning.pddl.declarations import declarations, first_declaration, object_lists
from planning.pddl.definition import Definition
from planning.pddl.expressions import parameters
from planning.pddl.reader import task_of
from planning.pddl.syntax import Form
from planning.simulation.trajectory import ground_constraints
from planning.words import listed

_log = logging.getLogger("planning")


def read_unfactored(domain: PathLike, problem: PathLike) -> MultiAgentTask:
    """The agents are the objects that can be the `:agent` of an action. Every agent may do an action that has none."""
    schema, instance = definitions_in(domain, problem)
    if not schema.is_unfactored:
        cause = "no action has an :agent, so this is not unfactored MA-PDDL. For factored files, give their folder."
        raise schema.form.error(cause)
    task = task_of(schema, instance)
    acting = {section.word(1, "a name") for section in schema.actions if ":agent" in section}
    agents = sorted({agent for name in acting for agent in performers(task, task.domain.actions[name])})
    owners: dict[str, str] = {}
    for own in (own for definition in (schema, instance) for own in object_lists(definition, schema)):
        for name, _ in own.objects():
            if own.owner and owners.setdefault(name, own.owner) != own.owner:
                raise own.form.error(f"{name} is private to both {owners[name]} and {own.owner}.")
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
        for name, is_own in _uses(task, action, action.name in acting):
            for place in range(len(is_own)):
                if not is_own[place]:
                    users.setdefault((name, place), action.name)
    places = {}
    for kind in ("predicate", "function"):
        for form, private in declarations(schema, kind):
            if private is None or form.head not in (*task.domain.predicates, *task.domain.functions):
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


def _uses(task: Task, action: Action, has_agent: bool) -> set[tuple[str, tuple[bool, ...]]]:
    """Each name that the action uses, with whether its own agent is in each place. Rules pass the agent on."""
    constant = constant_agent(action) if has_agent else None
    own = {action.parameters[0].name, constant} if has_agent else set()
    found, pending = set(), [(reads(*action.expressions()), own)]
    while pending:
        variables, own = pending.pop()
        for variable in variables:
            is_own = tuple(term in own for term in variable.args)
            if (variable.name, is_own) not in found:
                found.add((variable.name, is_own))
                for rule in task.domain.derived.get(variable.name, ()):
                    passed = compress((parameter.name for parameter in rule.parameters), is_own)
                    pending.append((reads(rule.body), {constant, *passed}))
    return found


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
                _log.warning(warning, variable)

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
            if (name not in acting or agent in performers(task, action))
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
        performs = (calls_of(action, agent if name in acting else None) for name, action in actions.items())
        return AgentModel(Task(domain, own), tuple(performs))


def _unseen(wanted: object, owners: set[str]) -> UsageError:
    return UsageError(f"No agent sees all of {wanted}: it is private to {listed(sorted(owners))}.")
