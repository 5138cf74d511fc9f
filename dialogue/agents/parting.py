"""Leaving a dialogue, and without agreement saying what the parties should go and check."""

from collections.abc import Iterator, Sequence

from dialogue.agents.disputes import rival_models, workable
from dialogue.agents.seat import Seat
from dialogue.beliefs.belief import Settlement
from dialogue.protocol.content import Farewell
from dialogue.protocol.game import Entry
from dialogue.protocol.referee import Move
from planning.model.task import Task
from planning.words import listed


def farewell(seat: Seat) -> Move:
    game = seat.game
    ways = [] if game.agreed or not game.fair or seat.repertoire.search.expired else list(_ways_forward(seat))
    if not ways:
        return seat.say("leave_dialogue", Farewell())
    disputes, entry = min(ways, key=lambda way: (len(way[0]), way[1].plan.makespan, way[1].plan.actions))
    text = f"We could have {entry.label} if we settled {listed(disputes)}."
    return seat.say("leave_dialogue", Farewell(entry.number, disputes), text)


def _ways_forward(seat: Seat) -> Iterator[tuple[tuple[str, ...], Entry]]:
    """Each defeated plan that works in this model, with a minimal set of disputes that keeps it from the others."""
    game, own = seat.game, seat.mind.base
    for entry in game.table:
        if run := workable(own, entry.plan):
            faults = seat.run(run.plan).faults
            norms = dict.fromkeys(f"the norm {fault.norm.name}" for fault in faults if fault.norm)
            standing: list[Settlement] = []
            blocking = []
            for tie in game.ties:
                if _suits_all(own, entry, [*standing, tie]):
                    standing.append(tie)
                else:
                    blocking.append(tie.about)
            if blocking or norms:
                yield (*sorted(blocking), *norms), entry


def _suits_all(task: Task, entry: Entry, ties: Sequence[Settlement]) -> bool:
    return all(workable(rival, entry.plan) for rival in rival_models(task, ties))
