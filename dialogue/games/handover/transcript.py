"""A handover dialogue as text: the moves that led somewhere."""

from itertools import groupby

from dialogue.referee.move import Move
from dialogue.referee.record import Record
from dialogue.referee.transcript import line, wrapped
from planning.words import counted, listed


def transcript(record: Record) -> str:
    """Once there is a plan, a draft is shown only if it was proposed, and then by its question. The report has all."""
    width, locutions = max(map(len, record.context.agents)), record.protocol.locutions
    shown, hidden = _telling_moves(record)
    lines = []
    for (locution, question, text), group in groupby(
        shown, key=lambda move: (move.locution, move.question, move.text)
    ):
        first, *others = moves = list(group)
        if locution == "accept" and others:
            likewise = f"{text} The same from {listed(move.speaker for move in others)}."
            moves = [Move(first.id, first.speaker, locution, first.content, likewise, question=question)]
        lines += [line(move, locutions[locution].verb, width) for move in moves]
    if hidden:
        lines.append(f"({counted(hidden, 'other draft')} led to nothing better.)")
    return "".join(f"{row}\n" for text in lines for row in wrapped(text, width + 14))


def _telling_moves(record: Record) -> tuple[list[Move], int]:
    """The moves to show, and the number of drafts that are left out."""
    shown: list[Move] = []
    hidden, has_plan = 0, False
    for move, state in record.replay():
        if move.locution == "propose" and has_plan:
            shown.append(state.table[-1].opened)
            hidden -= 1
        if not has_plan or move.locution in ("propose", "accept", "reject", "close", "leave"):
            shown.append(move)
        hidden += has_plan and move.locution in ("question", "draft")
        has_plan = state.standing is not None
    return [move for move in shown if move.text], hidden
