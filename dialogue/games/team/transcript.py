"""A team's record for the terminal: a paragraph for each deliberation, with its persuasions indented."""

from dialogue.games.team.state import TeamDuty
from dialogue.referee.move import Move
from dialogue.referee.record import Record
from dialogue.referee.transcript import laid_out


def transcript(record: Record) -> str:
    """The moves that have a text. The leader summarises the others. A bar marks the moves of a persuasion."""
    items: list[Move | str] = []
    for move in record.moves:
        if move.text:
            opens = move.locution == "request" and move.content.subject == "candidates"
            items += ["", move] if opens else [move]
    persuading = {move.id for before, move, _ in record.transitions() if before.duty is TeamDuty.PERSUADE}
    return laid_out(record, items, barred=persuading)
