"""A scenario: who takes part, and what each believes, wants and may do."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from dialogue.beliefs.belief import Level, Premise
from dialogue.beliefs.claims import Topic
from dialogue.scenario.sharing import Shared
from dialogue.scenario.team_config import TeamConfig
from dialogue.support.clock import Clock
from planning.errors import UsageError, suggestion
from planning.model.domain import Action
from planning.model.expression import Atom, Condition, matches
from planning.model.norm import Value
from planning.model.plan import Call, Plan
from planning.model.renaming import Renaming
from planning.model.task import Task

if TYPE_CHECKING:  # These are slow to import, and only parties that meet again have them.
    from dialogue.scenario.earlier import Earlier
    from dialogue.scenario.running import Running

LIBRARY = 5
"""How many plans an agent generates, unless it brings its own."""


@dataclass(frozen=True)
class Firmness:
    """How firmly the beliefs that match a pattern are held, and on what evidence.

    A belief from an earlier dialogue was `heard_from` the agents who first held it.
    """

    about: Topic
    level: Level
    source: str | None = None
    reasons: tuple[Premise, ...] = ()
    heard_from: tuple[str, ...] = ()

    def covers(self, topic: Topic) -> bool:
        if isinstance(self.about, str) or isinstance(topic, str):
            return self.about == topic
        return self.about.name == topic.name and matches(self.about.args, topic.args) is not None

    @property
    def breadth(self) -> int:
        """The number of variables in the pattern."""
        return 0 if isinstance(self.about, str) else sum(arg.startswith("?") for arg in self.about.args)


@dataclass(frozen=True)
class Party:
    """One agent's private side of a scenario. Its norms are those of its `task`.

    `values` are all of the scenario's values that its model can evaluate. `prefers` are those that it cares about,
    most important first. `plans` are given to it, and `library` is the number of plans that it searches for.
    `confidence` is the level of any belief that `beliefs` does not cover. `performs` has the patterns of the steps
    that it can carry out, or is None if the scenario does not say. All of this is in the common names, and `names`
    leads to them from those of the agent's files.

    After a dialogue, `heard_of` has the names of each kind that it learned from others, and `heard_goals` the parts of
    its model's goal that were theirs. If the parties reconvene, `running` is the plan that they had agreed.
    A private party that `shares_risk` states its uncertain durations, and the timing of its work around them.
    """

    name: str
    task: Task
    prefers: tuple[Value, ...]
    values: Mapping[str, Value]
    plans: tuple[Plan, ...] = ()
    library: int = LIBRARY
    confidence: Level = "reported"
    beliefs: tuple[Firmness, ...] = ()
    performs: tuple[Call, ...] | None = None
    strategy: str | None = None
    names: Renaming = field(default_factory=Renaming)
    heard_of: Mapping[str, frozenset[str]] = field(default_factory=dict)
    heard_goals: tuple[Condition, ...] = ()
    running: Running | None = None
    shares_risk: bool = False

    def firmness(self, topic: Topic) -> Firmness:
        """The narrowest entry of `beliefs` that covers the topic. A tie goes to the last entry."""
        if topic in self._ground_beliefs:
            return self._ground_beliefs[topic]
        covering = [entry for entry in self._pattern_beliefs if entry.covers(topic)]
        return min(covering, key=lambda entry: entry.breadth, default=Firmness(topic, self.confidence))

    def knows_nothing_of(self, topic: Topic) -> bool:
        """Whether a fact that the model lacks is unknown to the agent, and not believed to be false.

        That is so if the agent only learned its predicate, or one of its objects, from others.
        """
        if not self.heard_of or not isinstance(topic, Atom) or topic in self._ground_beliefs:
            return False
        objects, predicates = (self.heard_of.get(kind, frozenset()) for kind in ("objects", "predicates"))
        is_stated = topic in self.task.problem.facts or topic in self.task.timelines
        return not is_stated and (topic.name in predicates or not objects.isdisjoint(topic.args))

    @cached_property
    def own_actions(self) -> Mapping[str, Action]:
        """The actions of its domain that it did not learn from others."""
        learned = self.heard_of.get("actions", ())
        return {name: action for name, action in self.task.domain.actions.items() if name not in learned}

    @cached_property
    def _ground_beliefs(self) -> Mapping[Topic, Firmness]:
        return {entry.about: entry for entry in self.beliefs if not entry.breadth}

    @cached_property
    def _pattern_beliefs(self) -> list[Firmness]:
        return [entry for entry in reversed(self.beliefs) if entry.breadth]


@dataclass(frozen=True)
class Scenario:
    """The agents of a dialogue. `agents`, `proposers` and the names of the `values` are known to all.

    `parties` has the private sides that were read: all of them, or only one agent's. If there is a `shared` table,
    the parties keep all else to themselves. If they meet again, `earlier` is what they had agreed before.
    If they state prices and pay each other, `money` is its unit.
    """

    agents: tuple[str, ...]
    proposers: tuple[str, ...]
    values: tuple[str, ...]
    parties: Mapping[str, Party] = field(default_factory=dict)
    team: TeamConfig = field(default_factory=TeamConfig)
    shared: Shared | None = None
    clock: Clock | None = None
    earlier: Earlier | None = None
    money: str | None = None

    @property
    def rules(self) -> str:
        """The rules under which these agents argue, unless the user names others."""
        return "handover" if self.shared else "fair"

    def party(self, name: str) -> Party:
        if name not in self.parties:
            hint = suggestion(name, self.parties) or f" Its agents are {', '.join(self.parties)}."
            raise UsageError(f"The scenario has no agent {name}.{hint}")
        return self.parties[name]
