"""The content of a report: its headline, findings, chart and tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from dialogue.display.chart import Chart
from planning.model.plan import Plan


class Cell(NamedTuple):
    """A text in a table. `tone` is its style: `good`, `bad`, `quiet` or `code`. It links to the `move`, if any."""

    text: str
    tone: str = ""
    note: str = ""
    move: int | None = None


Row: TypeAlias = Sequence[Cell | list[Cell]]


class Table(NamedTuple):
    """A table, in which one column of a row may hold several cells. A `folded` table is closed until it is clicked."""

    title: str
    head: Sequence[str]
    rows: Sequence[Row]
    folded: bool = False


class Section(NamedTuple):
    """A part of the page. `lead` is the sentence between its title and its tables."""

    title: str
    lead: str
    tables: Sequence[Table] = ()


class Focus(NamedTuple):
    """The plan that a move is about, and the steps to highlight: `steps` in that plan, and `charted` in the chart."""

    plan: Plan
    steps: tuple[int, ...] = ()
    charted: tuple[int, ...] = ()


@dataclass(frozen=True)
class Report:
    """What a game shows on the HTML page of a dialogue.

    `agreed` is None if the protocol has no notion of agreement. `findings` are the sentences under the headline, and
    `figures` are the numbers beside it. `focus` has, by move number, the plan that the move is about. `roots` are the
    moves that are drawn in the left column of the argument graph.
    """

    headline: str
    agreed: bool | None = None
    findings: Sequence[str] = ()
    figures: Mapping[str, object] = field(default_factory=dict)
    chart: Chart | None = None
    sections: Sequence[Section] = ()
    focus: Mapping[int, Focus] = field(default_factory=dict)
    roots: frozenset[int] = frozenset()


def unfinished(floor: Sequence[str]) -> str | None:
    """The headline of a dialogue in which some agent still has the floor. None if the dialogue is over."""
    return f"Not finished: {floor[0]} is to speak" if floor else None


def tally(**counts: int) -> dict[str, int]:
    """Counts for a report's `figures`, each under its noun in the singular or the plural.

    >>> tally(plan=1, move=12)
    {'plan': 1, 'moves': 12}
    """
    return {f"{noun}{'s' * (count != 1)}": count for noun, count in counts.items()}
