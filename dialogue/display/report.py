"""What a page tells of a dialogue, whatever its protocol.

`story` and `framework` go by the type of the final state. Any protocol gets a plain page and graph from the
moves alone; it can have better ones by registering its own.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import singledispatch
from typing import NamedTuple, TypeAlias

from dialogue.display.chart import Chart
from dialogue.referee.graph import ArgumentGraph
from dialogue.referee.protocol import State
from dialogue.referee.record import Record
from planning.model.plan import Plan

OPPOSING = ("challenge", "refuse", "reject", "object", "retract")
"""How the locutions begin that speak against the move to which they reply."""


class Cell(NamedTuple):
    """`tone` is `good`, `bad`, `quiet` or `code`. `move` is where the transcript shows it."""

    text: str
    tone: str = ""
    note: str = ""
    move: int | None = None


Row: TypeAlias = Sequence[Cell | list[Cell]]


class Table(NamedTuple):
    """A cell may be several. A `folded` table opens on request."""

    title: str
    head: Sequence[str]
    rows: Sequence[Row]
    folded: bool = False


class Section(NamedTuple):
    title: str
    lead: str
    tables: Sequence[Table] = ()


class Focus(NamedTuple):
    """The plan that a move is about, and its steps in question, both there and in the chart."""

    plan: Plan
    steps: tuple[int, ...] = ()
    charted: tuple[int, ...] = ()


@dataclass(frozen=True)
class Report:
    """`agreed` is None if the protocol has no such idea. `roots` are the moves that begin the graph's rows."""

    headline: str
    agreed: bool | None = None
    findings: Sequence[str] = ()
    figures: Mapping[str, object] = field(default_factory=dict)
    chart: Chart | None = None
    sections: Sequence[Section] = ()
    focus: Mapping[int, Focus] = field(default_factory=dict)
    roots: frozenset[int] = frozenset()


@singledispatch
def story(state: State, record: Record) -> Report:
    return Report(unfinished(state) or "The dialogue has ended", figures=tally(move=len(record.moves)))


@singledispatch
def framework(state: State, record: Record) -> ArgumentGraph:
    """Every move that says something is an argument. An objection attacks its target, and its answer attacks it."""
    graph = ArgumentGraph()
    for move in record.moves:
        target = record.moves[move.reply_to - 1] if move.reply_to else None
        answers = target and target.locution == "challenge" and target.speaker != move.speaker
        if target and move.locution.startswith(OPPOSING) != bool(answers):
            graph.attack(move, target)
        elif move.text:
            graph.add(move)
    return graph


def unfinished(state: State) -> str | None:
    return f"Not finished: {state.floor[0]} is to speak" if state.floor else None


def tally(**counts: int) -> dict[str, int]:
    """
    >>> tally(plan=1, move=12)
    {'plan': 1, 'moves': 12}
    """
    return {f"{noun}{'s' * (count != 1)}": count for noun, count in counts.items()}
