"""The `[team]` table of a scenario."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Annotated, TypeVar

from dialogue.support.registry import Registry
from dialogue.support.toml import Array, Named, NonNegative, Texts, TomlTable, non_negative, read_by, texts
from planning.errors import suggestion
from planning.model.task import Task
from planning.pddl.fragments import parse_condition, parse_pattern

VOTING_RULES: Registry[Callable[..., Mapping[int, Fraction | float]]] = Registry("voting rule")
STAGES = ("opening", "voting", "confirming")
T = TypeVar("T")

Groups = Mapping[str, Sequence[str]]
"""The agents that each table `[agents.NAME]` declares."""


@dataclass(frozen=True)
class TeamEvent:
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
    events: tuple[TeamEvent, ...] = ()


def _stage_or_time(value: object) -> str | Fraction:
    return value if isinstance(value, str) else non_negative(value)


class EventTable(TomlTable):
    at: Annotated[str | Fraction, read_by(_stage_or_time)]
    leaves: str | None = None
    fails: str | None = None

    def event(self, agents: Sequence[str], task: Task | None) -> TeamEvent:
        if (self.leaves is None) == (self.fails is None):
            raise self.error("an event has exactly one of leaves and fails.")
        if self.fails is None:
            at = self.choice("at", STAGES) if isinstance(self.at, str) else self.at
            return TeamEvent(at, leaves=self.choice("leaves", agents))
        if isinstance(self.at, str):
            raise self.error("at must be a number: a step fails at a time, and not in a stage.", "at")
        if task:
            with self.blaming("fails"):
                parse_pattern(self.fails, task)
        return TeamEvent(self.at, fails=self.fails)


class TeamTable(TomlTable):
    """The table as the file has it. Where it names an agent, it may also name a whole group, except as the leader."""

    leader: str | None = None
    rule: str = TeamConfig.rule
    weights: Named[NonNegative]
    wait: NonNegative = TeamConfig.wait
    subgoals: Named[str]
    divisions: Named[Annotated[list[str], read_by(texts)]]
    silent: Texts
    reticent: Texts
    events: Array[EventTable]

    def config(self, groups: Groups, tasks: Mapping[str, Task]) -> TeamConfig:
        """Subgoals and patterns are checked against the leader's model, if it is among the `tasks` that were read."""
        known = {agent: [agent] for members in groups.values() for agent in members}
        leader = next(iter(known)) if self.leader is None else self.choice("leader", known)
        task = tasks.get(leader)

        def by_agent(entries: Mapping[str, T], key: str) -> dict[str, T]:
            found = {}
            # An agent's own entry comes after its group's entry, and so overrides it.
            for name in sorted(entries, key=lambda name: name in known):
                if name not in known and name not in groups:
                    raise self.error(
                        f"there is no agent {name}.{suggestion(name, [*groups, *known])}", key, name
                    )
                found.update(dict.fromkeys(known.get(name) or groups[name], entries[name]))
            return found

        silent = frozenset(by_agent(dict.fromkeys(self.silent), "silent"))
        if leader in silent:
            raise self.error(f"the leader {leader} cannot be silent.", "silent")
        if self.wait == 0:
            raise self.error("wait is a number of seconds above 0.", "wait")
        if task:
            for name, text in self.subgoals.items():
                with self.blaming("subgoals", name):
                    parse_condition(text, task)
        return TeamConfig(
            leader,
            self.choice("rule", VOTING_RULES) if "rule" in self else self.rule,
            by_agent(self.weights, "weights"),
            self.wait,
            self.subgoals,
            by_agent({name: self._division(name) for name in self.divisions}, "divisions"),
            silent,
            frozenset(by_agent(dict.fromkeys(self.reticent), "reticent")),
            tuple(entry.event(list(known), task) for entry in self.events),
        )

    def _division(self, agent: str) -> tuple[str, ...]:
        order, subgoals = self.divisions[agent], self.subgoals
        for name in order:
            if name not in subgoals:
                hint = suggestion(name, subgoals) or " Define it in [team.subgoals]."
                raise self.error(f"there is no subgoal {name}.{hint}", "divisions", agent)
        if sorted(order) != sorted(subgoals):
            raise self.error(
                f"a division names each subgoal once: {', '.join(subgoals)}.", "divisions", agent
            )
        return tuple(order)
