"""A plan dialogue as text. The moves that argue are shown one by one, and the routine ones are summed up."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from dialogue.games.plan.protocol.content import Query
from dialogue.games.plan.protocol.state import Duty, PlanState
from dialogue.referee.move import Move
from dialogue.referee.record import Record
from dialogue.referee.transcript import laid_out, without_echoes
from dialogue.referee.transcript import transcript as every_move
from planning.words import counted, listed


class _Said(NamedTuple):
    """A move, with the states before and after it."""

    move: Move
    before: PlanState
    after: PlanState


_Part = Callable[[Sequence[_Said]], Iterator[Move | str]]
"""The part that a move plays in the dialogue, as the function that sums up a row of such moves."""


def transcript(record: Record) -> str:
    """The dialogue in short. The classic rules have no routine moves, so they are shown in full."""
    if not record.protocol.start(record.context).rules.in_rounds:
        return every_move(record)
    items: list[Move | str] = []
    for summed_up, group in groupby(_parts(record), key=lambda pair: pair[0]):
        items += summed_up([said for _, said in group])
    return laid_out(record, items)


def _parts(record: Record) -> Iterator[tuple[_Part, _Said]]:
    """Each move with its part. A move with no text only passes the turn, so it belongs with the moves before it."""
    part: _Part = _arguing
    inquiries: set[int] = set()
    for before, move, after in record.transitions():
        duty = before.turn.duty if move.speaker in before.floor else None
        if _only_inquires(move):
            inquiries.add(move.id)
        is_sequel = duty in (Duty.STATE, Duty.CONCEDE) and part is _learning
        if move.id in inquiries or is_sequel or (move.reply_to in inquiries and move.locution == "assert"):
            part = _learning
        elif move.locution == "assert" and (duty is Duty.RANK or move.content.backs):
            part = _choosing
        elif move.locution == "accept_proposal" and not move.question:
            part = _assenting
        elif move.text:
            part = _arguing
        yield part, _Said(move, before, after)


def _only_inquires(move: Move) -> bool:
    """Whether the move asks for help, or asks about something of which its speaker knows nothing."""
    if not isinstance(query := move.content, Query):
        return False
    return query.proposal is None or (bool(query.beliefs) and not any(b.claim for b in query.beliefs))


def _arguing(group: Sequence[_Said]) -> Iterator[Move | str]:
    return without_echoes(said.move for said in group)


def _learning(group: Sequence[_Said]) -> Iterator[Move | str]:
    """Requests for help and their answers: what each agent told that was news, and the concessions that followed."""
    asked = [said.move for said in group if isinstance(said.move.content, Query)]
    told: dict[str, list[str]] = {}
    for settlement in (settlement for said in group for settlement in said.after.just_settled):
        if moved := [agent for agent in settlement.positions if settlement.moved(agent)]:
            teller = min(settlement.holders(settlement.final(moved[0])))
            told.setdefault(teller, []).append(settlement.about)
    askers = listed(dict.fromkeys(move.speaker for move in asked))
    sentences = [f"{counted(len(asked), 'question')} for help or news, from {askers}."] if asked else []
    sentences += [
        f"{agent} tells of {listed(sorted(news, key=_is_fact), 4)}." for agent, news in told.items()
    ]
    if sentences:
        yield " ".join(sentences if told else [*sentences, "Nobody learns anything."])
    yield from _arguing([said for said in group if said.move.locution not in ("question", "assert")])


def _is_fact(about: str) -> bool:
    return about.startswith("(")


def _assenting(group: Sequence[_Said]) -> Iterator[Move | str]:
    """The plans that everyone now accepts. An acceptance that still waits for others is left out."""
    accepted = (said for said in group if said.move.locution == "accept_proposal")
    entries = ((said.after, said.after.entry(said.move.content.proposal)) for said in accepted)
    if labels := list(dict.fromkeys(entry.label for state, entry in entries if state.accepts(entry))):
        yield f"Everyone accepts {listed(labels)}."


def _choosing(group: Sequence[_Said]) -> Iterator[Move | str]:
    """The plan that the backing and the ranking end in, if they end in one."""
    first, last = group[0].before, group[-1].after
    if number := last.agreed or last.standing:
        label = last.entry(number).label
        if number == first.standing:
            yield f"They keep {label}."
        elif first.standing:
            yield f"They take {label} in place of {last.entry(first.standing).label}."
        elif others := [entry.label for entry in last.accepted if entry.number != number]:
            yield f"They choose {label} over {listed(others, 4)}."
