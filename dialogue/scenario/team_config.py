"""The `[team]` table of a scenario, and the key `count`, which declares many identical agents at once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from dialogue.support.registry import Registry
from dialogue.support.toml import Table
from planning.errors import suggestion
from planning.model.task import Task
from planning.pddl.fragments import parse_condition, parse_pattern

VOTING_RULES: Registry[Callable[..., Mapping[int, Fraction | float]]] = Registry("voting rule")
MAX_COUNT = 2000
STAGES = ("opening", "voting", "confirming")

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


def declared_agents(name: str, table: Table) -> list[str]:
    """The agents that a table declares: `NAME` alone, or with a `count`, `NAME1`, `NAME2` and so on."""
    if "count" not in table:
        return [name]
    if not 1 <= (count := table.need("count", int)) <= MAX_COUNT:
        raise table.error(f"count is a number of agents from 1 to {MAX_COUNT}.", "count")
    return [f"{name}{number}" for number in range(1, count + 1)]


def read_team_config(table: Table, groups: Groups, tasks: Mapping[str, Task]) -> TeamConfig:
    """Read the `[team]` table. `tasks` has the models that were read.

    Subgoals and patterns are checked against the leader's model, if it is among them.
    """
    table.only("leader", "rule", "weights", "wait", "subgoals", "divisions", "silent", "reticent", "events")
    known = {agent: [agent] for members in groups.values() for agent in members}
    leader = table.choice("leader", known, next(iter(known)))
    task = tasks.get(leader)

    def agents(where: Table, name: str, key: str) -> Sequence[str]:
        if name not in known and name not in groups:
            raise where.error(f"there is no agent {name}.{suggestion(name, [*groups, *known])}", key)
        return known.get(name) or groups[name]

    def by_agent(key: str) -> Iterator[tuple[str, Table, str]]:
        """Each agent that a subtable names, with the subtable and the key of its entry.

        An agent's own entry comes after its group's entry, and so overrides it.
        """
        inner = table.table(key)
        for name in sorted(inner.data, key=known.__contains__):
            yield from ((agent, inner, name) for agent in agents(inner, name, name))

    silent, reticent = (
        frozenset(agent for name in table.texts(key) for agent in agents(table, name, key))
        for key in ("silent", "reticent")
    )
    if leader in silent:
        raise table.error(f"the leader {leader} cannot be silent.", "silent")
    wait = table.amount("wait") if "wait" in table else TeamConfig.wait
    if not wait:
        raise table.error("wait is a number of seconds above 0.", "wait")
    subgoals = _subgoals(table.table("subgoals"), task)
    return TeamConfig(
        leader,
        table.choice("rule", VOTING_RULES) if "rule" in table else TeamConfig.rule,
        {agent: inner.amount(key) for agent, inner, key in by_agent("weights")},
        wait,
        subgoals,
        {agent: _division(inner, key, subgoals) for agent, inner, key in by_agent("divisions")},
        silent,
        reticent,
        tuple(_event(entry, list(known), task) for entry in table.array("events")),
    )


def _subgoals(table: Table, task: Task | None) -> dict[str, str]:
    subgoals = {name: table.need(name, str) for name in table.data}
    if task:
        for name, text in subgoals.items():
            with table.blaming(name):
                parse_condition(text, task)
    return subgoals


def _division(table: Table, key: str, subgoals: Mapping[str, str]) -> tuple[str, ...]:
    order = table.texts(key)
    for name in order:
        if name not in subgoals:
            hint = suggestion(name, subgoals) or " Define it in [team.subgoals]."
            raise table.error(f"there is no subgoal {name}.{hint}", key)
    if sorted(order) != sorted(subgoals):
        raise table.error(f"a division names each subgoal once: {', '.join(subgoals)}.", key)
    return tuple(order)


def _event(table: Table, agents: Sequence[str], task: Task | None) -> Event:
    table.only("at", "leaves", "fails")
    if ("leaves" in table) == ("fails" in table):
        raise table.error("an event has exactly one of leaves and fails.")
    if "leaves" in table:
        in_a_stage = isinstance(table.data.get("at"), str)
        at = table.choice("at", STAGES) if in_a_stage else table.amount("at")
        return Event(at, leaves=table.choice("leaves", agents))
    pattern = table.need("fails", str)
    if task:
        with table.blaming("fails"):
            parse_pattern(pattern, task)
    return Event(table.amount("at"), fails=pattern)
