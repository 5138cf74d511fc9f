"""The persuasion that an objection opens: one round of the plan dialogue, under its own rules."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from dialogue.games.plan.protocol.content import Goal
from dialogue.games.plan.protocol.rule_sets import FAIR
from dialogue.games.plan.protocol.state import SUBGROUP, PlanState, Tabled
from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import referee
from planning.model.plan import Plan


@dataclass(frozen=True)
class Persuasion:
    """The `defender` proposes the winner's plan and defends it. The `critic` may propose the plan of a `rival`.

    `plans` has those plans, by proposer. `history` has each move so far with the state after it. It starts when all
    parties have entered with the team's goal. `opened_by` is the challenge, and `withdrawn` is the party that has
    left the persuasion or was silent, if any.
    """

    opened_by: Move
    defender: str
    critic: str
    rival: int | None
    plans: Mapping[str, Plan]
    history: tuple[tuple[Move, PlanState], ...] = ()
    withdrawn: str | None = None

    def start(self, team: Context, leader: str, goal: str) -> Persuasion:
        """Enter the parties, and the leader as the one to convince. If the defender is the critic, it is over."""
        if self.defender == self.critic:
            return self
        parties = tuple(dict.fromkeys([self.defender, self.critic, leader]))
        context = Context(FAIR.name, parties, self.defender, tuple(self.plans), team.values, {SUBGROUP: True})
        state = FAIR.start(context)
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
        """Whether the persuasion has ended. Round 2 begins only when all have judged every plan of round 1."""
        return not self.history or self.withdrawn is not None or self.state.closed or self.state.round > 1

    def after(self, move: Move) -> Persuasion:
        """The persuasion after a move. Raises `Refusal` if the plan dialogue does not allow the move."""
        state = referee(FAIR, replace(self.state, moves=move.id - 1), move)
        withdrawn = None if move.speaker in state.present else move.speaker
        return replace(self, history=(*self.history, (move, state)), withdrawn=withdrawn)

    def accepted(self, party: str) -> Tabled | None:
        """The entry of the party's plan, if all parties have accepted that plan."""
        name = self.plans[party].name if party in self.plans and self.history else None
        return next((e for e in self.state.accepted if e.proposal.name == name), None) if name else None

    @property
    def accepted_rival(self) -> int | None:
        """The rival, if all parties have accepted its plan."""
        return self.rival if self.accepted(self.critic) else None

    @property
    def upheld(self) -> bool:
        """Whether the winner's plan survived. A challenge no longer counts if the challenger has withdrawn."""
        challenger = self.opened_by.speaker
        if self.withdrawn == challenger and self.defender != challenger:
            return True
        return self.accepted(self.defender) is not None
