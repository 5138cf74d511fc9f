"""A record as text: the speaker, a verb, the question's id and the words of each move."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from textwrap import wrap

from dialogue.referee.move import Move
from dialogue.referee.record import Record
from planning.words import listed, printable

_COLUMNS = 118
_NO_BREAK = "\N{NO-BREAK SPACE}"


def line(move: Move, verb: str, width: int) -> str:
    """One move, with its speaker in a column of this width."""
    margin = f"{move.question}  " if move.question else ""
    return printable(f"{move.speaker:{width}}  {verb:10}  {margin}{move.text}")


def laid_out(record: Record, items: Iterable[Move | str], barred: Collection[int] = ()) -> str:
    """Moves of the record and remarks on it, wrapped for a screen. The `barred` moves have a bar in the margin."""
    width, locutions, lines = max(map(len, record.context.agents)), record.protocol.locutions, []
    for item in items:
        if isinstance(item, Move):
            text = line(item, locutions[item.locution].verb, width)
            # A long text goes on under its own start, to the right of the speaker and the verb.
            lines += wrapped(text, width + 14, "  | " if item.id in barred else "")
        else:
            lines += wrapped(printable(f"({item})"), 1) if item else [""]
    return "".join(f"{text}\n" for text in lines)


def without_echoes(moves: Iterable[Move]) -> Iterator[Move]:
    """Each move with a text. Of several agents in a row that say the same, the first speaks for all."""
    worded = (move for move in moves if move.text)
    for _, same in groupby(worded, key=lambda move: (move.locution, move.question, move.text)):
        first, *others = same
        names = listed(dict.fromkeys(move.speaker for move in others if move.speaker != first.speaker))
        yield (
            replace(first, text=f"{first.text.removesuffix('.')}. The same from {names}.") if names else first
        )


def wrapped(text: str, indent: int, margin: str = "") -> list[str]:
    """The text on lines that fit a screen, with no line break inside an action or a fact."""
    unbreakable = re.sub(r"\([^()]{0,60}\)", lambda call: call[0].replace(" ", _NO_BREAK), text)
    rows = wrap(
        unbreakable,
        _COLUMNS,
        initial_indent=margin,
        subsequent_indent=margin + " " * indent,
        break_on_hyphens=False,
        break_long_words=False,
    )
    return [row.replace(_NO_BREAK, " ") for row in rows]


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
