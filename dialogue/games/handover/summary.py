"""A handover dialogue as text: the moves that led somewhere, and then the shared timeline."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from dialogue.games.handover import wording
from dialogue.games.handover.outcome import HandoverOutcome
from dialogue.games.handover.protocol.state import HandoverState
from dialogue.games.plan.settled import dispute_lines
from dialogue.games.plan.wording import risks
from dialogue.referee.move import Move
from dialogue.referee.record import Record
from dialogue.referee.transcript import line, wrapped
from dialogue.support.clock import moment, window_text
from dialogue.support.results_folder import results_folder
from planning.model.numbers import approximately
from planning.words import counted, listed, printable

_MOST_ROWS = 200

TIME_WARNING = "The parties still had changes to try. With a longer --time-limit there may be a better plan."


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


def summary(outcome: HandoverOutcome) -> str:
    sections = (
        _agreement(outcome) if outcome.agreed else _no_agreement(outcome),
        outcome.rearrangement.lines() if outcome.rearrangement else (),
        dispute_lines(outcome.disagreements),
    )
    return "\n\n".join(filter(None, ("\n".join(map(printable, lines)) for lines in sections))) + "\n"


def headline(outcome: HandoverOutcome) -> str:
    if outcome.plan is not None and outcome.makespan is not None:
        return f"Agreed: {outcome.plan.name}, which ends at {moment(outcome.makespan)}"
    return "No agreement within the time limit" if outcome.out_of_time else "No agreement"


def _agreement(outcome: HandoverOutcome) -> Iterator[str]:
    timeline = outcome.timeline
    assert timeline
    yield f"{headline(outcome)}. A handover may start at any time in its window, if its party's steps follow."
    rows: list[Sequence[str]] = [("", "window", "lasts", "by", "after", "handover")]
    for number, placed in enumerate(timeline.draft.handovers[:_MOST_ROWS], 1):
        window = window_text(placed.start, outcome.latest_starts[number - 1])
        after = " ".join(map(str, timeline.waits_for[number]))
        rows.append(
            (
                str(number),
                window,
                approximately(placed.handover.length),
                placed.party,
                after,
                wording.label(placed.handover),
            )
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows if len(rows) > 1 else ():
        cells = (f"{cell:{align}{width}}" for cell, align, width in zip(row, ">>><<<", widths, strict=True))
        yield f"  {'  '.join(cells)}".rstrip()
    if (more := len(timeline.draft.handovers) - _MOST_ROWS) > 0:
        yield f"  And {more} more, which --json and the report have."
    yield f"  {_finishes(outcome.game)}"
    yield from risks(outcome.at_risk)
    yield from _where_the_parts_are(outcome)
    yield from [TIME_WARNING] * outcome.cut_short


def _where_the_parts_are(outcome: HandoverOutcome) -> Iterator[str]:
    if (folder := results_folder()) is None:
        yield "Each party's own steps are private. --out DIR writes them to DIR/NAME/part.plan."
    elif written := [name for name in outcome.models if outcome.part_for(name) is not None]:
        name = written[0] if len(written) == 1 else "NAME"
        yield from wrapped(
            f"Each party's own steps are private. They are in {Path(folder, name, 'part.plan')}.", 2
        )


def _finishes(state: HandoverState) -> str:
    ends = state.standing.draft.ends if state.standing else {}
    return f"Work ends for {listed((f'{party} at {moment(ends[party])}' for party in state.context.agents), 12)}."


def _no_agreement(outcome: HandoverOutcome) -> Iterator[str]:
    standing = outcome.game.standing
    nearest = f" The nearest plan found is {standing.name}." if standing and not outcome.game.left else ""
    yield f"{headline(outcome)}.{nearest}"
    for sentence in outcome.obstacles:
        yield from wrapped(printable(f"  {sentence}"), 4)
    if not standing and not outcome.game.left:
        yield "`planmoot check --scenario` looks for what keeps the models from meeting."
