"""The content of a report: its headline, its first answers, its chart and its sections."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from dialogue.display.chart import Chart
from dialogue.display.plots import Histogram, Scatter
from planning.model.plan import Plan


class Cell(NamedTuple):
    """A text in a table. `tone` is its style: `good`, `bad`, `quiet` or `code`.

    It links to the `move`, if any. With `about`, it links to the position that the move states on that topic.
    """

    text: str
    tone: str = ""
    note: str = ""
    move: int | None = None
    about: str = ""


Row: TypeAlias = Sequence[Cell | list[Cell]]


class Table(NamedTuple):
    """A table, in which one column of a row may hold several cells. A `folded` table is closed until it is clicked.

    `note` stands beside the title. If the table `is_party`, it is the view of the party that its title names.
    """

    title: str
    head: Sequence[str]
    rows: Sequence[Row]
    folded: bool = False
    note: str = ""
    is_party: bool = False


class Section(NamedTuple):
    """A part of the page. `lead` is the sentence between its title and its plots and tables."""

    title: str
    lead: str
    tables: Sequence[Table] = ()
    plots: Sequence[Scatter | Histogram] = ()


class Line(NamedTuple):
    """A short statement about a `subject`, such as a party or a plan, with the `evidence` for it."""

    subject: str
    text: str
    evidence: Sequence[Cell] = ()


class Brief(NamedTuple):
    """The answer to one of a reader's first questions. If there are no lines, the page says `otherwise`."""

    title: str
    lines: Sequence[Line]
    otherwise: str = ""


class Focus(NamedTuple):
    """The plan that a move is about, and the steps to highlight: `steps` in that plan, and `charted` in the chart."""

    plan: Plan
    steps: tuple[int, ...] = ()
    charted: tuple[int, ...] = ()


@dataclass(frozen=True)
class Report:
    """What a game shows on the HTML page of a dialogue.

    `agreed` is None if the protocol has no notion of agreement. `findings` are the sentences under the headline, and
    `figures` are the numbers above it. `focus` has, by move number, the plan that the move is about. `roots` are the
    moves that begin a thread of the argument graph. `briefs` follow the findings on the first screen.
    """

    headline: str
    agreed: bool | None = None
    findings: Sequence[str] = ()
    figures: Mapping[str, object] = field(default_factory=dict)
    chart: Chart | None = None
    sections: Sequence[Section] = ()
    focus: Mapping[int, Focus] = field(default_factory=dict)
    roots: Collection[int] = ()
    briefs: Sequence[Brief] = ()
