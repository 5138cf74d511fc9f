"""A handover dialogue as text: the argument, and not the search."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from dialogue.games.handover import wording
from dialogue.games.handover.protocol.state import HandoverState
from dialogue.referee.move import Move
from dialogue.referee.record import Record
from dialogue.referee.transcript import laid_out, without_echoes
from planning.words import counted, listed

_FIRST_OBJECTIONS = 6
"""So many objections are shown. After those, one is shown only if its question is new for its party."""
_MOST_OFFERS, _LAST_PLANS = 8, 4


def transcript(record: Record) -> str:
    """What was offered, who objected to what, and which plans came of it. The report has every move."""
    final: HandoverState = record.final_state()
    accepted = [plan for plan in final.table if not plan.objections]
    # Of a long run of small gains, the first plan and the last few tell the story.
    quiet = {plan.number for plan in accepted[1:-_LAST_PLANS] if plan is not final.standing}
    shown: list[Move | str] = []
    offered: list[str] = []
    asked: set[tuple[str, str | None]] = set()
    skipped: Counter[str] = Counter()

    def catch_up() -> None:
        if skipped:
            shown.append(f"Not shown: {listed(counted(count, what) for what, count in skipped.items())}.")
            skipped.clear()

    objections, suggestion = 0, None
    for before, move, after in record.transitions():
        if move.locution == "offer":
            # A party's offers come in several rounds, and are told at once.
            if move.content.offers and move.speaker not in offered:
                offered.append(move.speaker)
                if len(offered) <= _MOST_OFFERS:
                    shown.append(replace(move, text=wording.offers(final.offers[move.speaker])))
                else:
                    skipped["offer of another party"] += 1
        elif move.locution in ("suggest", "question", "draft") and (
            move.locution == "suggest" or before.standing
        ):
            suggestion = move
        elif move.locution in ("object", "answer"):
            is_new = (move.speaker, move.question) not in asked and objections < 3 * _FIRST_OBJECTIONS
            if (move.question and (is_new or objections < _FIRST_OBJECTIONS)) or move.content.lacks:
                shown += [suggestion, move] if suggestion else [move]
                asked.add((move.speaker, move.question))
                objections, suggestion = objections + 1, None
            elif move.question:
                skipped["objection"] += 1
        elif move.locution in ("propose", "accept") and len(after.table) in quiet:
            skipped["better plan"] += move.locution == "propose"
        elif move.locution == "propose":
            catch_up()
            shown += (
                [suggestion, move]
                if suggestion and suggestion.question and move.content.horizon is None
                else [move]
            )
            suggestion = None
        elif before.standing is None or move.locution in ("accept", "reject", "conclude", "close", "leave"):
            shown.append(move)
    catch_up()
    return laid_out(record, _without_echoes(shown))


def _without_echoes(items: Iterable[Move | str]) -> Iterator[Move | str]:
    for are_moves, run in groupby(items, key=lambda item: isinstance(item, Move)):
        own = list(run)
        yield from without_echoes(item for item in own if isinstance(item, Move)) if are_moves else own
