"""The `[team]` table of a scenario."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TypeVar

from dialogue.scenario.tables import EventTable, TeamTable
from dialogue.support.registry import Registry
from planning.errors import suggestion
from planning.model.task import Task
from planning.pddl.fragments import parse_condition, parse_pattern

VOTING_RULES: Registry[Callable[..., Mapping[int, Fraction | float]]] = Registry("voting rule")
STAGES = ("opening", "voting", "confirming")
T = TypeVar("T")

Groups = Mapping[str, Sequence[str]]
"""The agents that each table `[agents.NAME]` declares."""


@dataclass(frozen=True)
class Event:
    """Something that goes wrong for a team: a member `leaves`, or the next step that matches the pattern `fails`.

    `at` is a time in the running plan. For a member that leaves, it may instead be a stage of deliberation.
    """

    at: Fraction | str
    leaves: str | None = None
    fails: str | None = None


@dataclass(frozen=True)
class TeamConfig:
    """How a scenario's agents work as a team. With no `leader`, the first agent leads.

    `rule` is the voting rule, and `weights` are the weights of the members' votes. `wait` is the seconds that a
    member has for an answer. `subgoals` are named conditions, and `divisions` has the order of subgoals that each
    member favours. A `silent` member never answers. A `reticent` member keeps its ideas and votes private.
    """

    leader: str | None = None
    rule: str = "plurality"
    weights: Mapping[str, Fraction] = field(default_factory=dict)
    wait: Fraction = Fraction(30)
    subgoals: Mapping[str, str] = field(default_factory=dict)
    divisions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    silent: frozenset[str] = frozenset()
    reticent: frozenset[str] = frozenset()
    events: tuple[Event, ...] = ()


def read_team_config(table: TeamTable, groups: Groups, tasks: Mapping[str, Task]) -> TeamConfig:
    """Read the `[team]` table. `tasks` has the models that were read.

    Subgoals and patterns are checked against the leader's model, if it is among them.
    """
    known = {agent: [agent] for members in groups.values() for agent in members}
    leader = next(iter(known)) if table.leader is None else table.choice("leader", known)
    task = tasks.get(leader)

    def agents(name: str, key: str) -> Sequence[str]:
        if name not in known and name not in groups:
            raise table.error(f"there is no agent {name}.{suggestion(name, [*groups, *known])}", key, name)
        return known.get(name) or groups[name]

    def by_agent(entries: Mapping[str, T], key: str) -> dict[str, T]:
        # An agent's own entry comes after its group's entry, and so overrides it.
        names = sorted(entries, key=lambda name: name in known)
        return {agent: entries[name] for name in names for agent in agents(name, key)}

    silent = frozenset(agent for name in table.silent for agent in agents(name, "silent"))
    if leader in silent:
        raise table.error(f"the leader {leader} cannot be silent.", "silent")
    if table.wait == 0:
        raise table.error("wait is a number of seconds above 0.", "wait")
    if task:
        for name, text in table.subgoals.items():
            with table.blaming("subgoals", name):
                parse_condition(text, task)
    return TeamConfig(
        leader,
        TeamConfig.rule if table.rule is None else table.choice("rule", VOTING_RULES),
        by_agent(table.weights, "weights"),
        table.wait or TeamConfig.wait,
        table.subgoals,
        by_agent({name: _division(table, name) for name in table.divisions}, "divisions"),
        silent,
        frozenset(agent for name in table.reticent for agent in agents(name, "reticent")),
        tuple(_event(entry, list(known), task) for entry in table.events),
    )


def _division(table: TeamTable, agent: str) -> tuple[str, ...]:
    order, subgoals = table.divisions[agent], table.subgoals
    for name in order:
        if name not in subgoals:
            hint = suggestion(name, subgoals) or " Define it in [team.subgoals]."
            raise table.error(f"there is no subgoal {name}.{hint}", "divisions", agent)
    if sorted(order) != sorted(subgoals):
        raise table.error(f"a division names each subgoal once: {', '.join(subgoals)}.", "divisions", agent)
    return tuple(order)


def _event(table: EventTable, agents: Sequence[str], task: Task | None) -> Event:
    if (table.leaves is None) == (table.fails is None):
        raise table.error("an event has exactly one of leaves and fails.")
    if table.fails is None:
        at = table.choice("at", STAGES) if isinstance(table.at, str) else table.at
        return Event(at, leaves=table.choice("leaves", agents))
    if isinstance(table.at, str):
        raise table.error("at must be a number: a step fails at a time, and not in a stage.", "at")
    if task:
        with table.blaming("fails"):
            parse_pattern(table.fails, task)
    return Event(table.at, fails=table.fails)
