"""A record's story and argument graph, told in its protocol's own way if it has one."""

from importlib import import_module

from dialogue.display.report import Report, framework, story
from dialogue.referee.graph import ArgumentGraph
from dialogue.referee.protocol import State
from dialogue.referee.record import Record

_TELLERS = {
    "dialogue.games.plan.": "dialogue.games.plan.report.content",
    "dialogue.games.negotiation.": "dialogue.games.negotiation.report",
    "dialogue.games.team.": "dialogue.games.team.report",
}
"""The module that registers the story and the graph for each package's states, imported only when needed."""


def story_of(record: Record) -> Report:
    """Raises `Refusal` if the record breaks its protocol."""
    return story(_final_state(record), record)


def argument_graph(record: Record) -> ArgumentGraph:
    """The record as a Dung framework. Raises `Refusal` if the record breaks its protocol."""
    return framework(_final_state(record), record)


def _final_state(record: Record) -> State:
    state: State = record.final_state()
    for package, teller in _TELLERS.items():
        if any(kind.__module__.startswith(package) for kind in type(state).mro() if kind is not State):
            import_module(teller)
    return state
