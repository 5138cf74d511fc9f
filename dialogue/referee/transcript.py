"""A record as talk between colleagues, with the question's id at the margin."""

from dialogue.referee.move import Move
from dialogue.referee.record import Record
from planning.words import printable


def line(move: Move, verb: str, width: int) -> str:
    """One move, with its speaker in a column of this width."""
    margin = f"{move.question}  " if move.question else ""
    return printable(f"{move.speaker:{width}}  {verb:10}  {margin}{move.text}")


def transcript(record: Record) -> str:
    """A line for each move that has something to say. A move with no text only passes the floor."""
    width = max(map(len, record.context.agents))
    locutions = record.protocol.locutions
    return "".join(line(m, locutions[m.locution].verb, width) + "\n" for m in record.moves if m.text)
