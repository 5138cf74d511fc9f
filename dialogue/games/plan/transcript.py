"""A plan dialogue as text. The moves that argue are shown one by one, and the routine ones are summed up."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple

from dialogue.games.plan.protocol.content import Query
from dialogue.games.plan.protocol.state import Duty, PlanState
from dialogue.referee.move import Move
from dialogue.referee.record import Record
from dialogue.referee.transcript import line, wrapped
from dialogue.referee.transcript import transcript as every_move
from planning.words import counted, listed, printable


class _Kind(Enum):
    """The part that a move plays. `LEARNING` is a request for help, a question that fills a gap, or an answer."""

    ARGUING = auto()
    LEARNING = auto()
    ASSENTING = auto()
    CHOOSING = auto()


class _Said(NamedTuple):
    """A move, with the states before and after it."""

    move: Move
    before: PlanState
    after: PlanState


def transcript(record: Record) -> str:
    """The dialogue in short. The classic rules have no routine moves, so they are shown in full."""
    start = record.protocol.start(record.context)
    if not start.rules.in_rounds:
        return every_move(record)
    width, verbs = max(map(len, record.context.agents)), record.protocol.locutions
    lines = []
    for kind, group in groupby(_kinds(record, start), key=lambda pair: pair[0]):
        for item in _SUMMARIES[kind]([said for _, said in group]):
            if isinstance(item, str):
                lines += wrapped(printable(f"({item})"), 1)
            else:
                lines += wrapped(line(item, verbs[item.locution].verb, width), width + 14)
    return "".join(f"{text}\n" for text in lines)


def _kinds(record: Record, before: PlanState) -> Iterator[tuple[_Kind, _Said]]:
    """Each move with its kind. A move with no text only passes the turn, so it belongs with the moves before it."""
    kind, inquiries = _Kind.ARGUING, set[int]()
    for move, after in record.replay():
        duty = before.turn.duty if move.speaker in before.floor else None
        if _only_inquires(move):
            inquiries.add(move.id)
        is_sequel = duty in (Duty.STATE, Duty.CONCEDE) and kind is _Kind.LEARNING
        if move.id in inquiries or is_sequel or (move.reply_to in inquiries and move.locution == "assert"):
            kind = _Kind.LEARNING
        elif move.locution == "assert" and (duty is Duty.RANK or move.content.backs):
            kind = _Kind.CHOOSING
        elif move.locution == "accept_proposal" and not move.question:
            kind = _Kind.ASSENTING
        elif move.text:
            kind = _Kind.ARGUING
        yield kind, _Said(move, before, after)
        before = after


def _only_inquires(move: Move) -> bool:
    """Whether the move asks for help, or asks about something of which its speaker knows nothing."""
    if not isinstance(query := move.content, Query):
        return False
    return query.proposal is None or (bool(query.beliefs) and not any(b.claim for b in query.beliefs))


def _arguing(group: Sequence[_Said]) -> Iterator[Move | str]:
    """Each move with a text. Of several agents that say the same, the first speaks for all."""
    moves = (said.move for said in group if said.move.text)
    for _, same in groupby(moves, key=lambda move: (move.locution, move.question, move.text)):
        first, *others = same
        names = listed(dict.fromkeys(move.speaker for move in others if move.speaker != first.speaker))
        text = f"{first.text.removesuffix('.')}. The same from {names}." if names else first.text
        yield replace(first, text=text)


def _learning(group: Sequence[_Said]) -> Iterator[Move | str]:
    """What each agent told the others that was news to one of them, and then the concessions that followed."""
    asked = [said.move for said in group if isinstance(said.move.content, Query)]
    told: dict[str, list[str]] = {}
    for settlement in (settlement for said in group for settlement in said.after.news):
        if moved := [agent for agent in settlement.positions if settlement.moved(agent)]:
            teller = min(settlement.holders(settlement.final(moved[0])))
            told.setdefault(teller, []).append(settlement.about)
    askers = listed(dict.fromkeys(move.speaker for move in asked))
    sentences = [f"{counted(len(asked), 'question')} for help or news, from {askers}."] * bool(asked)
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


_SUMMARIES = {
    _Kind.ARGUING: _arguing,
    _Kind.LEARNING: _learning,
    _Kind.ASSENTING: _assenting,
    _Kind.CHOOSING: _choosing,
}
