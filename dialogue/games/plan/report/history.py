"""What happened to each proposal of a plan dialogue, from one pass over its record."""

from dataclasses import dataclass, field

from dialogue.games.plan.protocol.content import Offer, Query, Tabling, Verdict
from dialogue.games.plan.protocol.state import PlanState, Tabled, timing_key
from dialogue.referee.move import Move
from dialogue.referee.record import Record


@dataclass
class PlanHistory:
    """The keys are the numbers of proposals.

    | `tablings` | the moves that proposed it, the first one first                        |
    | `offers`   | each agent's latest offer for it, by the number and the agent          |
    | `doubts`   | the last question about it while it was undefeated                     |
    | `defeats`  | the move that took it off the table                                    |
    | `amending` | the ids of the moves that were made while plans were proposed or mended |
    """

    tablings: dict[int, list[Move]] = field(default_factory=dict)
    offers: dict[tuple[int, str], Offer] = field(default_factory=dict)
    doubts: dict[int, Move] = field(default_factory=dict)
    defeats: dict[int, Move] = field(default_factory=dict)
    amending: set[int] = field(default_factory=set)

    def first_tabling(self, entry: Tabled) -> Move:
        """The entry's proponent is the agent that defends the plan. Another agent may have proposed it before."""
        return self.tablings[entry.number][0]

    def proposers(self, entry: Tabled) -> list[str]:
        return list(dict.fromkeys(move.speaker for move in self.tablings[entry.number]))


def history_of(record: Record) -> PlanHistory:
    history = PlanHistory()
    for move, after in record.replay():
        content = move.content
        if isinstance(content, Tabling):
            history.tablings.setdefault(entry_of(move, after).number, []).append(move)
        if isinstance(content, Tabling) or move.locution == "accept_proposal":
            history.offers[entry_of(move, after).number, move.speaker] = content.offer
        elif isinstance(content, Query) and content.proposal and after.entry(content.proposal).live:
            history.doubts[content.proposal] = move
        for entry in _at_stake(move, after):
            if not entry.live:
                history.defeats.setdefault(entry.number, move)
        if after.proposing:
            history.amending.add(move.id + 1)
    return history


def _at_stake(move: Move, after: PlanState) -> tuple[Tabled, ...]:
    """The proposals that the move may have defeated."""
    if isinstance(move.content, Verdict):
        return (after.entry(move.content.proposal),)
    is_general = move.locution == "leave_dialogue" or getattr(move.content, "proposal", 0) is None
    return after.table if is_general else ()


def entry_of(move: Move, after: PlanState) -> Tabled:
    """The proposal that a move makes or is about. `after` is the state after the move."""
    if not isinstance(move.content, Tabling):
        return after.entry(move.content.proposal)
    if after.table[-1].move == move.id:
        return after.table[-1]
    key = timing_key(move.content.scheme.plan)
    return next(entry for entry in reversed(after.table) if timing_key(entry.plan) == key)
