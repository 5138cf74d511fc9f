"""What is needed of an outcome, beyond its plan, to ask about it later or to hold the next dialogue."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Generic, NamedTuple, TypeVar

from dialogue.beliefs.claims import StatedNorm
from dialogue.referee.outcome import GameOutcome
from dialogue.scenario.earlier import EarlierStep
from dialogue.scenario.hearsay import after_dialogue
from dialogue.scenario.model import Party
from planning.model.plan import Plan
from planning.model.task import Task
from planning.timing.news import News

Outcome = TypeVar("Outcome", bound=GameOutcome)


class OwnPlan(NamedTuple):
    """A private party's steps among the others' handovers, as its folder has them, and the `task` in which they work.

    `handovers` has, for each of its steps that is a handover, the number of that handover.
    """

    party: Party
    task: Task
    plan: Plan
    handovers: Mapping[int, int]


@dataclass(frozen=True)
class Continuation(Generic[Outcome]):
    """This is for a game with no hearsay, no private steps and no second meeting. Other games extend it."""

    outcome: Outcome

    @property
    def invoked(self) -> Sequence[StatedNorm]:
        """The norms that agents have invoked."""
        return ()

    @property
    def shared_task(self) -> Task | None:
        """With private steps: the task of the handovers alone."""
        return None

    def with_timing(self, task: Task, reader: str | None, plans: Mapping[str, OwnPlan]) -> Task:
        """With private steps: the reader's task, with what these `plans` and the record tell of the others' times."""
        return task

    def reasons_to_tell(self, agreed: OwnPlan, task: Task, plan: Plan) -> Sequence[str]:
        """Why the others must hear of it, if the party finds `task` to be true and follows `plan`."""
        return ["The agents have agreed on every step."]

    def earlier_steps(self, agent: str) -> tuple[EarlierStep, ...]:
        """With private steps: the agent's own steps in the plans that were agreed before this one."""
        return ()

    @property
    def latest_starts(self) -> Sequence[Fraction]:
        """With private steps: the time until which each handover may start with nobody being told."""
        return ()

    def handover_numbers(self, agent: str) -> Mapping[int, int]:
        """With private steps: for each of the agent's steps that is a handover, its number in the agreed plan."""
        return {}

    def news_for(self, agent: str) -> News | None:
        """If the agents met again, the news that the agent's plan has allowed for, in the names of its model."""
        return None

    def party_after(self, party: Party) -> Party:
        """The party as the next dialogue starts."""
        return after_dialogue(party, self.outcome.models[party.name], ())
