"""An agent's place at the table at one moment: what it believes, what it has, and what is public."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import terms_for
from dialogue.beliefs.terms import Terms
from dialogue.games.plan.agents.plan_store import PlanStore
from dialogue.games.plan.protocol.content import Offer
from dialogue.games.plan.protocol.locutions import LOCUTIONS
from dialogue.games.plan.protocol.state import Entry, PlanState
from dialogue.referee.move import Move
from dialogue.referee.protocol import PROTOCOLS
from dialogue.scenario.belief_state import BeliefState
from planning.model.plan import Call, Plan
from planning.simulation.run import Run
from planning.simulation.valuation import Score, Status, status


@dataclass(frozen=True)
class View:
    belief_state: BeliefState
    plan_store: PlanStore
    state: PlanState

    @property
    def name(self) -> str:
        return self.belief_state.party.name

    @property
    def entry(self) -> Entry:
        """The proposal that is before the agent."""
        assert self.state.turn.proposal is not None
        return self.state.entry(self.state.turn.proposal)

    @property
    def library(self) -> list[Run]:
        return self.plan_store.runs(self.belief_state)

    def run(self, plan: Plan) -> Run:
        return self.plan_store.run(self.belief_state, plan)

    def score(self, run: Run) -> Score:
        return self.plan_store.score(run)

    def statuses(self, run: Run) -> dict[str, Status]:
        """By name, so as not to give away the order of preference."""
        values = self.belief_state.party.values
        return {name: status(run, values[name], self.library) for name in sorted(values)}

    def performs(self, call: Call) -> bool:
        return any(pattern.covers(call) for pattern in self.belief_state.party.performs or ())

    def offer(self, run: Run, proposed: Plan) -> Offer:
        party, steps = self.belief_state.party, list(enumerate(run.plan.steps, 1))
        durations = tuple(step.duration for step in run.plan.steps)
        own = (step.action for _, step in steps if step.action.name in party.task.domain.actions)
        declares = party.performs is not None and self.state.needs_performers
        declined = (call for call in own if declares and not self.performs(call))
        return Offer(
            values=self.statuses(run),
            performs=None
            if party.performs is None
            else tuple(n for n, step in steps if self.performs(step.action)),
            lacks=tuple(n for n, step in steps if step.action.name not in party.task.domain.actions),
            durations=() if durations == tuple(step.duration for step in proposed.steps) else durations,
            declines=tuple(
                dict.fromkeys(str(call.widest_outside(party.performs or ())) for call in declined)
            ),
        )

    def terms(self, beliefs: tuple[Belief, ...]) -> Terms:
        return terms_for(self.belief_state.task, (belief.about for belief in beliefs))

    def may(self, locution: str, move: Callable[[], Move]) -> bool:
        """Whether a move keeps the rules that a plug-in has added. It is worked out only if there are any."""
        rules = PROTOCOLS[self.state.context.protocol].locution(locution).requires
        return all(
            rule.holds(self.state, move()) for rule in rules if rule not in LOCUTIONS[locution].requires
        )

    def allows(self, move: Move) -> bool:
        return self.may(move.locution, lambda: move)

    def say(self, locution: str, content: Any, text: str = "", question: str | None = None) -> Move:
        """A move in reply to whatever gave the agent the floor."""
        turn = self.state.turn
        reply_to = turn.prompt.id if turn.prompt else self.entry.move if turn.proposal else None
        return Move(self.state.moves + 1, self.name, locution, content, text, reply_to, question)
