"""A handover dialogue as text: the moves that led somewhere."""

from dialogue.referee.move import Move
from dialogue.referee.record import Record
from dialogue.referee.transcript import laid_out, without_echoes
from planning.words import counted


def transcript(record: Record) -> str:
    """Once there is a plan, a draft is shown only if it was proposed, and then by its question. The report has all."""
    shown: list[Move] = []
    hidden_drafts = 0
    for before, move, after in record.transitions():
        if before.standing is None or move.locution in ("accept", "reject", "close", "leave"):
            shown.append(move)
        elif move.locution in ("question", "draft"):
            hidden_drafts += 1
        elif move.locution == "propose":
            shown += [after.table[-1].opened, move]
            hidden_drafts -= 1
    remarks = [f"{counted(hidden_drafts, 'other draft')} led to nothing better."] if hidden_drafts else []
    return laid_out(record, [*without_echoes(shown), *remarks])
