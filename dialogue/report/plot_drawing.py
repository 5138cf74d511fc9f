"""The places of the marks in a report's plots, as percentages of the plot's width and height."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from dialogue.display.plots import Axis, Histogram, Point, Scatter
from dialogue.report.scales import Scale
from dialogue.support.clock import moment
from planning.model.numbers import approximately, exact

LONGEST_NAME = 16
_LETTER_WIDTH, _LINE_HEIGHT = 2.4, 9
"""The room that a label needs on a phone, as percentages of the plot's width and height."""

_SIDES = ((0, 1), (0, -1), (1, 1), (-1, -1), (1, -1), (-1, 1))
_KINDS = ("agreed", "rival", "beaten")


class Ruler(NamedTuple):
    """An axis's title, and the place and the label of each tick."""

    title: str
    ticks: Sequence[tuple[float, str]]


class Area(NamedTuple):
    left: float
    right: float
    low: float
    high: float

    def overlaps(self, other: "Area") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.low < other.high and other.low < self.high


class Dot(NamedTuple):
    """`y` runs upwards. The label stands on a `side`, such as (1, -1) for the lower right. It may have no room."""

    x: float
    y: float
    kind: str
    name: str
    description: str
    side: tuple[int, int] | None = None

    def label_area(self, side: tuple[int, int]) -> Area:
        width = _LETTER_WIDTH * (min(len(self.name), LONGEST_NAME) + 1)
        middle = self.x + side[0] * width / 2
        low, high = sorted((self.y + 2 * side[1], self.y + _LINE_HEIGHT * side[1]))
        return Area(middle - width / 2, middle + width / 2, low, high)


class Column(NamedTuple):
    """One bin of a histogram. The share that `failed` stands on the share that is `on_time`."""

    left: float
    width: float
    on_time: float
    failed: float


class PlotDrawing(NamedTuple):
    """A scatter plot has `dots`. A histogram has `columns`, and `lines` with their labels."""

    title: str
    x: Ruler
    y: Ruler
    legend: dict[str, str]
    dots: Sequence[Dot] = ()
    columns: Sequence[Column] = ()
    lines: Sequence[tuple[str, float]] = ()


def plot_drawing(plot: Scatter | Histogram) -> PlotDrawing:
    return _scatter(plot) if isinstance(plot, Scatter) else _histogram(plot)


def _scatter(plot: Scatter) -> PlotDrawing:
    across = Scale.around([point.x for point in plot.points], 5, plot.x.is_time)
    up = Scale.around([point.y for point in plot.points], 5, plot.y.is_time)
    # The agreed plan has the first choice of room for its label, and is drawn last, on top.
    points = sorted(plot.points, key=lambda point: _KINDS.index(point.kind))
    placed = [Dot(across.at(p.x), up.at(p.y), p.kind, p.name, _description(plot, p)) for p in points]
    dots = list(_labelled(placed))
    meanings = zip(_KINDS, ("agreed", "another that all accept", "beaten by another"), strict=True)
    legend = {kind: meaning for kind, meaning in meanings if any(dot.kind == kind for dot in dots)}
    return PlotDrawing("Trade-offs", _ruler(plot.x, across), _ruler(plot.y, up), legend, dots[::-1])


def _labelled(dots: Sequence[Dot]) -> Iterator[Dot]:
    """Each dot in turn takes the first side on which its label stays in the plot and covers nothing."""
    taken = [Area(dot.x - 1, dot.x + 1, dot.y - 1, dot.y + 1) for dot in dots]
    for dot in dots:
        areas = ((side, dot.label_area(side)) for side in _SIDES)
        inside = ((side, area) for side, area in areas if area.left >= 0 and area.right <= 100)
        side = next((side for side, area in inside if not any(map(area.overlaps, taken))), None)
        if side:
            taken.append(dot.label_area(side))
        yield dot._replace(side=side)


def _description(plot: Scatter, point: Point) -> str:
    def words(axis: Axis, number: Fraction) -> str:
        amount = (
            axis.names[number] if axis.names else moment(number) if axis.is_time else approximately(number)
        )
        return f"{axis.title}: {amount}"

    return f"{point.name}. {words(plot.x, point.x)}; {words(plot.y, point.y)}."


def _ruler(axis: Axis, scale: Scale) -> Ruler:
    title = f"{axis.title} ({axis.note})" if axis.note else axis.title
    if axis.names is None:
        return Ruler(title, scale.ticks)
    return Ruler(title, [(scale.at(n), name) for n, name in axis.names.items() if scale.low < n < scale.high])


def _histogram(plot: Histogram) -> PlotDrawing:
    times = [exact(plot.edges[0]), exact(plot.edges[-1]), *plot.marks.values()]
    across = Scale.around(times, 6, is_time=True)
    tallest = max(map(sum, zip(plot.on_time, plot.failed, strict=True)))
    up = Scale(Fraction(0), exact(110 * tallest), 5, is_time=False)
    edges = list(map(across.at, plot.edges))
    columns = [
        Column(left, round(right - left, 2), up.at(100 * on_time), up.at(100 * failed))
        for left, right, on_time, failed in zip(edges, edges[1:], plot.on_time, plot.failed, strict=False)
    ]
    layers = zip(("bar", "critical"), plot.labels, (plot.on_time, plot.failed), strict=True)
    legend = {kind: label for kind, label, shares in layers if any(shares)}
    legend |= {f"line{index}": label for index, label in enumerate(plot.marks)}
    lines = [(f"line{index}", across.at(time)) for index, time in enumerate(plot.marks.values())]
    y = Ruler("share of the outcomes", [(place, f"{label}%") for place, label in up.ticks])
    return PlotDrawing(
        plot.title, Ruler("end of the plan", across.ticks), y, legend, columns=columns, lines=lines
    )
