"""Why a negotiation ended with no deal, from its moves."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dialogue.referee.move import Move

NO_REASONS = (
    "Neither said why, so neither could show the other another way. Under --plain they never say why."
)


class RefusedOffer(NamedTuple):
    """A request or a promise, its refusal, and the moves in which the refuser then gave reasons."""

    offer: Move
    refusal: Move
    reasons: list[Move]

    @property
    def clause(self) -> str:
        """What the refuser did, as a sentence without its subject."""
        return f'refused the {self.offer.locution} of {self.offer.speaker}: "{self.offer.text}"'


def refused_offers(moves: Sequence[Move]) -> list[RefusedOffer]:
    found: list[RefusedOffer] = []
    offers: dict[str, Move] = {}
    for move in moves:
        theirs = next((offer for speaker, offer in offers.items() if speaker != move.speaker), None)
        if move.locution in ("request", "promise"):
            offers[move.speaker] = move
        elif move.locution == "refuse" and theirs:
            found.append(RefusedOffer(theirs, move, []))
        elif found and move.speaker == found[-1].refusal.speaker and _gives_reason(move, moves):
            found[-1].reasons.append(move)
    return found


def _gives_reason(move: Move, moves: Sequence[Move]) -> bool:
    """Whether the move answers a challenge, or asserts something that no question asked for."""
    if move.locution == "argue":
        return _follows("challenge", move, moves)
    return move.locution == "assert" and not _follows("question", move, moves)


def _follows(locution: str, move: Move, moves: Sequence[Move]) -> bool:
    return move.id > 1 and moves[move.id - 2].locution == locution


def causes(moves: Sequence[Move]) -> Iterator[str]:
    """Sentences on what kept the offers from becoming a deal, beyond the refusals themselves."""
    passes = (move for move in moves if move.locution == "pass" and not _follows("question", move, moves))
    yield from (f"{move.speaker}: {move.text}" for move in passes if move.text)
    refused = refused_offers(moves)
    if refused and not any(each.reasons for each in refused):
        yield NO_REASONS
    elif not any(move.locution in ("request", "promise") for move in moves):
        yield "Neither asked the other for anything."
