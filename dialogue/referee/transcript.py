"""A record as text: the speaker, a verb, the question's id and the words of each move."""

from dialogue.referee.move import Move
from dialogue.referee.record import Record
from planning.words import printable


def line(move: Move, verb: str, width: int) -> str:
    """One move, with its speaker in a column of this width."""
    margin = f"{move.question}  " if move.question else ""
    return printable(f"{move.speaker:{width}}  {verb:10}  {margin}{move.text}")


def transcript(record: Record) -> str:
    """A line for each move that has a text. A move with no text only gives the floor to the next speaker.

    >>> from dialogue import argue, copy_example, read_scenario
    >>> record = argue(read_scenario(copy_example("study", "."))).record
    >>> transcript(record).splitlines()[0]
    'john  opens       I want (party-at paris).'
    """
    width = max(map(len, record.context.agents))
    locutions = record.protocol.locutions
    return "".join(line(m, locutions[m.locution].verb, width) + "\n" for m in record.moves if m.text)
