"""Leaving a dialogue, and without agreement saying what the parties should go and check."""

from collections.abc import Iterator, Sequence

from dialogue.beliefs.settlement import Settlement
from dialogue.games.plan.agents.disputes import rival_models, workable
from dialogue.games.plan.agents.view import View
from dialogue.games.plan.protocol.content import Farewell
from dialogue.games.plan.protocol.state import Entry
from dialogue.referee.move import Move
from planning.model.task import Task
from planning.words import listed


def farewell(view: View) -> Move:
    state = view.state
    ways = (
        []
        if state.agreed or not state.rules.revises or view.plan_store.search.expired
        else list(_ways_forward(view))
    )
    if not ways:
        return view.say("leave_dialogue", Farewell())
    disputes, entry = min(ways, key=lambda way: (len(way[0]), way[1].plan.makespan, way[1].plan.actions))
    text = f"We could have {entry.label} if we settled {listed(disputes)}."
    return view.say("leave_dialogue", Farewell(entry.number, disputes), text)


def _ways_forward(view: View) -> Iterator[tuple[tuple[str, ...], Entry]]:
    """Each defeated plan that works in this model, with a minimal set of disputes that keeps it from the others."""
    state, own = view.state, view.belief_state.base
    for entry in state.table:
        if run := workable(own, entry.plan):
            faults = view.run(run.plan).faults
            norms = dict.fromkeys(f"the norm {fault.norm.name}" for fault in faults if fault.norm)
            standing: list[Settlement] = []
            blocking = []
            for tie in state.ties:
                if _suits_all(own, entry, [*standing, tie]):
                    standing.append(tie)
                else:
                    blocking.append(tie.about)
            if blocking or norms:
                yield (*sorted(blocking), *norms), entry


def _suits_all(task: Task, entry: Entry, ties: Sequence[Settlement]) -> bool:
    return all(workable(rival, entry.plan) for rival in rival_models(task, ties))
