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

    `briefs` are those plans, by who tables them. `heard` has each move so far with the game after it; the parties
    count as having entered with the team's goal. `opened_by` is the challenge, and `quitter` walked out.
    """

    opened_by: Move
    defender: str
    critic: str
    rival: int | None
    briefs: Mapping[str, Plan]
    heard: tuple[tuple[Move, PlanState], ...] = ()
    quitter: str | None = None

    def begun(self, team: Context, leader: str, goal: str) -> Persuasion:
        """The leader takes part, as the one to be convinced. With nobody to talk to, it is over at once."""
        parties = tuple(dict.fromkeys([self.defender, self.critic, leader]))
        if self.defender == self.critic:
            return self
        proposers = tuple(self.briefs)
        game = FAIR.start(
            Context(FAIR.name, parties, self.defender, proposers, team.values, {SUBGROUP: True})
        )
        for number, party in enumerate(parties, 1):
            move = Move(number, party, game.turn.duty.locutions[0], Goal(goal))
            game = referee(FAIR, game, move)
        return replace(self, heard=((move, game),))

    @property
    def parties(self) -> tuple[str, ...]:
        return self.heard[0][1].present if self.heard else ()

    @property
    def game(self) -> PlanState:
        return self.heard[-1][1]

    @property
    def over(self) -> bool:
        """A second round begins only when every plan tabled in the first has been judged by all."""
        return not self.heard or self.quitter is not None or self.game.closed or self.game.round > 1

    def after(self, move: Move) -> Persuasion:
        """Raises `Refusal` if the plan dialogue does not allow the move."""
        game = referee(FAIR, replace(self.game, moves=move.id - 1), move)
        quitter = None if move.speaker in game.present else move.speaker
        return replace(self, heard=(*self.heard, (move, game)), quitter=quitter)

    def accepted(self, party: str) -> Entry | None:
        """The party's plan, if all have accepted it."""
        name = self.briefs[party].name if party in self.briefs and self.heard else None
        return next((e for e in self.game.accepted if e.proposal.name == name), None) if name else None

    @property
    def upheld(self) -> bool:
        """Whether the winner's plan survived. If the challenger walked out, its challenge lapses."""
        challenger = self.opened_by.speaker
        if self.quitter == challenger and self.defender != challenger:
            return True
        return self.accepted(self.defender) is not None
