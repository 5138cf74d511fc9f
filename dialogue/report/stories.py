"""A record's story and argument graph, told in its protocol's own way if it has one."""

from importlib import import_module

from dialogue.protocol.record import Record
from dialogue.protocol.referee import State
from dialogue.report.graph import Framework
from dialogue.report.story import Story, framework, story

_TELLERS = {
    "dialogue.protocol.": "dialogue.report.plan_story",
    "dialogue.negotiation.": "dialogue.report.negotiation",
    "dialogue.team.": "dialogue.report.team",
}
"""The module that registers the story and the graph for each package's states, imported only when needed."""


def story_of(record: Record) -> Story:
    """Raises `Refusal` if the record breaks its protocol."""
    return story(_final_state(record), record)


def argument_graph(record: Record) -> Framework:
    """The record as a Dung framework. Raises `Refusal` if the record breaks its protocol."""
    return framework(_final_state(record), record)


def _final_state(record: Record) -> State:
    state: State = record.final_state()
    for package, teller in _TELLERS.items():
        if any(kind.__module__.startswith(package) for kind in type(state).mro() if kind is not State):
            import_module(teller)
    return state
