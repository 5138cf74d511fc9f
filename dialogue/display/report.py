"""The content of a report: its headline, findings, chart and tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from dialogue.display.chart import Chart
from planning.model.plan import Plan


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


def unfinished(floor: Sequence[str]) -> str | None:
    """The headline of a dialogue in which some agent still has the floor."""
    return f"Not finished: {floor[0]} is to speak" if floor else None


def tally(**counts: int) -> dict[str, int]:
    """
    >>> tally(plan=1, move=12)
    {'plan': 1, 'moves': 12}
    """
    return {f"{noun}{'s' * (count != 1)}": count for noun, count in counts.items()}
