"""The persuasion that an objection opens: one round of the plan dialogue, under its own rules."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from dialogue.games.plan.protocol.content import Goal
from dialogue.games.plan.protocol.rule_sets import FAIR
from dialogue.games.plan.protocol.state import SUBGROUP, Entry, PlanState
from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import referee
from planning.model.plan import Plan


@dataclass(frozen=True)
class Persuasion:
    """The `defender` tables the winner's plan and answers for it. The `critic` may table that of a `rival`.

    `plans` are those plans, by who tables them. `history` has each move so far with the game after it; the parties
    count as having entered with the team's goal. `opened_by` is the challenge, and `withdrawn` walked out.
    """

    opened_by: Move
    defender: str
    critic: str
    rival: int | None
    plans: Mapping[str, Plan]
    history: tuple[tuple[Move, PlanState], ...] = ()
    withdrawn: str | None = None

    def start(self, team: Context, leader: str, goal: str) -> Persuasion:
        """The leader takes part, as the one to be convinced. With nobody to talk to, it is over at once."""
        parties = tuple(dict.fromkeys([self.defender, self.critic, leader]))
        if self.defender == self.critic:
            return self
        proposers = tuple(self.plans)
        state = FAIR.start(
            Context(FAIR.name, parties, self.defender, proposers, team.values, {SUBGROUP: True})
        )
        for number, party in enumerate(parties, 1):
            move = Move(number, party, state.turn.duty.locutions[0], Goal(goal))
            state = referee(FAIR, state, move)
        return replace(self, history=((move, state),))

    @property
    def parties(self) -> tuple[str, ...]:
        return self.history[0][1].present if self.history else ()

    @property
    def state(self) -> PlanState:
        return self.history[-1][1]

    @property
    def over(self) -> bool:
        """A second round begins only when every plan tabled in the first has been judged by all."""
        return not self.history or self.withdrawn is not None or self.state.closed or self.state.round > 1

    def after(self, move: Move) -> Persuasion:
        """Raises `Refusal` if the plan dialogue does not allow the move."""
        state = referee(FAIR, replace(self.state, moves=move.id - 1), move)
        withdrawn = None if move.speaker in state.present else move.speaker
        return replace(self, history=(*self.history, (move, state)), withdrawn=withdrawn)

    def accepted(self, party: str) -> Entry | None:
        """The party's plan, if all have accepted it."""
        name = self.plans[party].name if party in self.plans and self.history else None
        return next((e for e in self.state.accepted if e.proposal.name == name), None) if name else None

    @property
    def upheld(self) -> bool:
        """Whether the winner's plan survived. If the challenger walked out, its challenge lapses."""
        challenger = self.opened_by.speaker
        if self.withdrawn == challenger and self.defender != challenger:
            return True
        return self.accepted(self.defender) is not None
