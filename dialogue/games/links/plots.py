"""The course of the link exchange as a picture."""

from io import StringIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dialogue.games.links.regimes import REGIMES
from dialogue.games.links.study import MEASURES, NO_LEARNING, Study
from dialogue.support.intervals import interval

_COLOURS = {"mean": "#0072B2", "best": "#009E73", "worst": "#D55E00"}
_BENCHMARKS = {"politically_correct": "--", "honest": "-."}
_MOST_POINTS = 200


def performance_plot(study: Study) -> Figure:
    """For each regime, the mean, best and worst site against the benchmarks; below, the mean close up."""
    figure = Figure(figsize=(10, 8), layout="constrained")
    whole, close = figure.subplots(2, len(REGIMES), sharex=True, sharey="row", height_ratios=(3, 2))
    for regime, above, below in zip(REGIMES, whole, close, strict=True):
        for measure in MEASURES:
            _curves(above, study, regime, measure)
        _curves(below, study, regime, "mean")
        for name, style in _BENCHMARKS.items():
            for axes in (above, below):
                label = f"{name.replace('_', ' ')} benchmark"
                axes.axhline(study.benchmarks[name].mean, color="0.25", ls=style, lw=0.9, label=label)
        above.set_title(f"{regime.capitalize()} negotiation")
        below.set_xlabel("round")
    levels = [e.mean for e in study.benchmarks.values()] + [
        np.mean(study.finals(c)) for c in study.runs[0].traces
    ]
    margin = 0.3 * (max(levels) - min(levels)) or 1
    close[0].set(
        ylabel="utility of the mean site, close up", ylim=(min(levels) - margin, max(levels) + margin)
    )
    whole[0].set_ylabel("utility")
    figure.suptitle(f"{study.exchange.agents} sites, {len(study.runs)} runs; bands are 95% intervals")
    figure.legend(*whole[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    return figure


def _curves(axes: Axes, study: Study, regime: str, measure: str) -> None:
    count, colour = study.exchange.rounds, _COLOURS[measure]
    rounds = np.linspace(1, count, min(count, _MOST_POINTS), dtype=int)
    learners, others = (
        np.array([run.traces[condition].curve[rounds - 1, MEASURES.index(measure)] for run in study.runs])
        for condition in (regime, regime + NO_LEARNING)
    )
    axes.plot(rounds, learners.mean(axis=0), color=colour, label=f"{measure} site")
    axes.plot(rounds, others.mean(axis=0), color=colour, ls=":", label=f"{measure} site, no learning")
    if len(study.runs) > 1:
        bands = [interval(column) for column in learners.T]
        axes.fill_between(
            rounds, [b.low for b in bands], [b.high for b in bands], color=colour, alpha=0.15, lw=0
        )


def svg(figure: Figure) -> str:
    text = StringIO()
    figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()
