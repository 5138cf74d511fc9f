"""What a game reads from its final state. `GameOutcome` derives the rest of the result from it."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, TypedDict

from dialogue.beliefs.claims import StatedNorm
from dialogue.beliefs.settlement import Settlement
from dialogue.questions.scheme import Proposal
from dialogue.scenario.belief_state import BeliefState
from planning.model.plan import Plan
from planning.model.uncertain import Uncertain
from planning.simulation.valuation import Status
from planning.timing.news import News


class Agreement(NamedTuple):
    """The agreed proposal. `plan` has its last times, which may be later than those proposed.

    `durations` has each agent that accepted it, with the steps' durations in that agent's model. They are empty if
    they are as in `plan`. `topics` are the beliefs that were stated or questioned in connection with it.
    `uncertain` are the ranges that agents stated for durations. If the plan is running, it has allowed for the `news`.
    """

    proposal: Proposal
    proponent: str
    plan: Plan
    durations: Mapping[str, Sequence[Fraction | None]]
    topics: frozenset[str] = frozenset()
    uncertain: Sequence[Uncertain] = ()
    news: News | None = None


class TabledPlan(TypedDict):
    """The name of a proposal, the agent that made it, and whether all accepted it."""

    plan: str
    by: str
    accepted: bool


class TradeOff(TypedDict):
    """The name of an accepted plan, and its measure on each value."""

    plan: str
    measures: dict[str, Fraction]


class Unblocking(NamedTuple):
    """A defeated plan, and the fewest disputes found that must be settled for all agents to accept it."""

    name: str
    plan: Plan
    disputes: tuple[str, ...]


class Findings:
    """What a game reads from its final state. Each default suits a game that has no such thing.

    A game can replace a cached property with a field or with a property, which costs nothing until it is read.
    It must not cache a text, because a page writes times and lists in another way than a terminal.
    """

    @cached_property
    def entry(self) -> Agreement | None:
        """The agreed proposal, in a game whose proposals state their steps."""
        return None

    @cached_property
    def reason(self) -> str:
        """A sentence on why the dialogue ended as it did."""
        return ""

    @cached_property
    def cut_short(self) -> bool:
        """Whether a time limit stopped a search or the dialogue, so that more time may give another result."""
        return False

    @cached_property
    def proposals(self) -> Sequence[TabledPlan]:
        """Every proposal, in order."""
        return []

    @cached_property
    def values(self) -> Mapping[str, Mapping[str, Status]]:
        """For each agent, the status of each of its values under the agreed plan."""
        return {}

    @cached_property
    def trade_offs(self) -> Sequence[TradeOff]:
        """The accepted plans that no other beats on every value."""
        return []

    @cached_property
    def concessions(self) -> Sequence[tuple[str, str]]:
        """Each agent whose first choice was not agreed, with a clause on what it gave up."""
        return []

    @cached_property
    def chances(self) -> Mapping[str, int | None]:
        """For each agent `at_risk`, the per cent of outcomes in which it finds that the plan works, if it said so."""
        return {}

    @cached_property
    def at_risk(self) -> Sequence[str]:
        """The agents in whose models uncertain durations can break the agreed plan."""
        return sorted(self.chances)

    @cached_property
    def settlements(self) -> Sequence[Settlement]:
        """Every belief that was settled."""
        return []

    @cached_property
    def norms(self) -> Mapping[StatedNorm, str]:
        """The norms that were invoked, each with the agent that invoked it."""
        return {}

    @cached_property
    def money(self) -> str | None:
        """The unit in which the agents state prices and pay each other, if they do."""
        return None

    @cached_property
    def payments(self) -> Mapping[str, Fraction]:
        """With money, what each agent receives. It is negative if the agent pays. The amounts add up to 0."""
        return {}

    @cached_property
    def floor(self) -> int | None:
        """The number of questions that the defeats and the settlements account for."""
        return None

    @cached_property
    def obstacles(self) -> Sequence[str]:
        """Without agreement, sentences on what stood in the way."""
        return []

    @cached_property
    def unblocking(self) -> Unblocking | None:
        """Without agreement, the plan that the fewest disputes block."""
        return None

    @cached_property
    def needs(self) -> Sequence[str]:
        """Without agreement, the facts and fluents that an agent lacked, and that nobody provided."""
        return []

    @cached_property
    def belief_states(self) -> Mapping[str, BeliefState]:
        """The final beliefs of the agents that ran in this process. A record alone gives none."""
        return {}

    @cached_property
    def details(self) -> Sequence[str]:
        """The game's own lines in the summary, under the headline and the steps."""
        return []

    @cached_property
    def postscript(self) -> Sequence[str]:
        """The game's own lines at the end of the summary's first paragraph."""
        return []
