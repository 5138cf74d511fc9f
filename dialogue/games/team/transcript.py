"""A team's record for the terminal: a paragraph for each deliberation, with its persuasions indented."""

import re
from collections.abc import Iterator
from textwrap import wrap

from dialogue.games.team.state import Duty
from dialogue.referee.record import Record
from dialogue.referee.transcript import line

_COLUMNS = 118
_NO_BREAK = "\N{NO-BREAK SPACE}"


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
            yield from _wrapped(line(move, protocol.locutions[move.locution].verb, width), margin, width + 14)
        before = after


def _wrapped(text: str, margin: str, indent: int) -> list[str]:
    """Wrap the text, with no line break inside an action or a fact."""
    unbreakable = re.sub(r"\([^()]{0,80}\)", lambda call: call[0].replace(" ", _NO_BREAK), text)
    rows = wrap(
        unbreakable,
        _COLUMNS,
        initial_indent=margin,
        subsequent_indent=margin + " " * indent,
        break_on_hyphens=False,
        break_long_words=False,
    )
    return [row.replace(_NO_BREAK, " ") for row in rows]
