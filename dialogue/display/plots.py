"""What the plots of a report show: the trade-offs among plans, and the spread of a plan's end."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

PointKind = Literal["agreed", "rival", "beaten"]


class Axis(NamedTuple):
    """A quantity of a plan. If it is no number, `names` has the word for each of its levels."""

    title: str
    note: str = ""
    is_time: bool = False
    names: Mapping[Fraction, str] | None = None


class Point(NamedTuple):
    """A plan among the trade-offs. It is `beaten` if another plan is as good on every value, and better on one."""

    name: str
    x: Fraction
    y: Fraction
    kind: PointKind


class Scatter(NamedTuple):
    """The plans by two of their quantities."""

    x: Axis
    y: Axis
    points: Sequence[Point]


class Histogram(NamedTuple):
    """When a plan ends. Between each two `edges` lie shares of all the outcomes: one `on_time`, and one `failed`.

    `marks` are the times to draw as lines, by their labels. `labels` name the two kinds of outcome, with their shares.
    """

    title: str
    edges: Sequence[float]
    on_time: Sequence[float]
    failed: Sequence[float]
    marks: Mapping[str, Fraction]
    labels: tuple[str, str]
