"""The plot of a risk: when the plan ends, and which steps matter most."""

from io import StringIO
from textwrap import fill

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from dialogue.display.risk import end_histogram
from dialogue.report.render import safe_text
from dialogue.support.clock import shown_clock
from planning.files import PathLike
from planning.model.numbers import exact
from planning.outputs import write_file
from planning.uncertainty.assessment import Risk
from planning.words import listed

SIGNATURE = r"<\?xml.{0,2000}<dc:title>planmoot risk</dc:title>"

_MOST_STEPS, _LONGEST_LINE = 8, 48
_WORKS, _FAILS = "#3b6fb6", "#d1603d"


def write_risk_plot(risk: Risk, path: PathLike) -> None:
    """Write the spread of the plan's end, and the steps that matter most, as SVG.

    >>> from pathlib import Path
    >>> from planning import parse_plan, parse_task, risk
    >>> task = parse_task(
    ...     "(define (domain kiln) (:durative-action fire :duration (= ?duration 8)))",
    ...     "(define (problem pot) (:goal (and)))",
    ... )
    >>> write_risk_plot(risk(task, parse_plan("0: (fire) [8]"), {1: (6, 12)}, deadline=10), "risk.svg")
    >>> "1 (fire)" in Path("risk.svg").read_text(encoding="utf-8")
    True
    """
    steps = min(len(risk.steps), _MOST_STEPS)
    style = {
        "text.parse_math": False,
        "svg.fonttype": "none",
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
    with rc_context(style):  # type: ignore[arg-type]
        heights = (3.4, 1.1 + 0.4 * steps)
        figure = Figure(figsize=(7.5, sum(heights)), layout="constrained")
        upper, lower = figure.subfigures(2, 1, squeeze=False, height_ratios=heights).flat
        _ends(upper.subplots(), risk)
        _influences(lower.subplots(), risk)
        figure.savefig(picture := StringIO(), format="svg", metadata={"Date": None, "Title": "planmoot risk"})
    write_file(path, picture.getvalue(), SIGNATURE)


def _ends(axes: Axes, risk: Risk) -> None:
    title, edges, on_time, failed, marks, labels = end_histogram(risk)
    layers = ((on_time, 0, _WORKS, labels[0]), (failed, on_time, _FAILS, labels[1]))
    for shares, below, colour, label in (layer for layer in layers if any(layer[0])):
        axes.bar(edges[:-1], shares, np.diff(edges), below, align="edge", color=colour, label=label)
    for (label, time), style in zip(marks.items(), (":", "--", "-"), strict=False):
        axes.axvline(float(time), color="#444444", linestyle=style, label=label)
    if clock := shown_clock():
        left, right = (exact(round(limit, 3)) for limit in axes.get_xlim())
        ticks = clock.round_times(right, max(left, exact(0)))
        axes.set_xticks(list(map(float, ticks)), list(map(clock.short_text, ticks)))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    left_out = f", leaving out {listed(risk.left_out, 4)}" if risk.left_out else ""
    axes.set_title(safe_text(title + left_out), loc="left")
    axes.figure.legend(loc="outside right center", frameon=False)


def _influences(axes: Axes, risk: Risk) -> None:
    steps = risk.steps[:_MOST_STEPS]
    places, has_failures = np.arange(len(steps)), 0 < risk.on_time < 1
    height = 0.36 if has_failures else 0.6
    axes.barh(
        places - height / 2 * has_failures,
        [s.on_end for s in steps],
        height,
        color=_WORKS,
        label="with the end",
    )
    if has_failures:
        axes.barh(
            places + height / 2, [s.on_failure for s in steps], height, color=_FAILS, label="with failure"
        )
    labels = (safe_text(f"{risk.ids[step.step - 1]} {risk.titles[step.step - 1]}") for step in steps)
    axes.set_yticks(places, [fill(text, _LONGEST_LINE, max_lines=2, placeholder=" …") for text in labels])
    axes.set_ylim(len(steps) - 0.4, -0.6)
    axes.set_xlim(right=1)
    axes.set_xlabel("correlation of the step's duration")
    axes.set_title("The steps that matter most", loc="left")
    axes.figure.legend(loc="outside right center", frameon=False)
