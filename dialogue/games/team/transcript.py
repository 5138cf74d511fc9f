"""A team's record for the terminal: a paragraph for each deliberation, with its persuasions indented."""

from collections.abc import Iterator

from dialogue.games.team.state import Duty
from dialogue.referee.record import Record
from dialogue.referee.transcript import line, wrapped


def transcript(record: Record) -> str:
    """The moves that have a text. The leader summarises the others. A bar marks the moves of a persuasion."""
    return "".join(f"{text}\n" for text in _lines(record))


def _lines(record: Record) -> Iterator[str]:
    width, protocol = max(map(len, record.context.agents)), record.protocol
    before = protocol.start(record.context)
    for move, after in record.replay():
        if move.text:
            if move.locution == "request" and move.content.subject == "candidates":
                yield ""
            margin = "  | " * (before.duty is Duty.PERSUADE)
            yield from wrapped(line(move, protocol.locutions[move.locution].verb, width), width + 14, margin)
        before = after
