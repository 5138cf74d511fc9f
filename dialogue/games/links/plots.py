"""The plot of the sites' utilities in each round of the link exchange."""

from io import StringIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dialogue.games.links.regimes import REGIMES
from dialogue.games.links.study import CONDITIONS, MEASURES, NO_LEARNING, Study
from dialogue.support.intervals import interval

_COLOURS = {"mean": "#0072B2", "best": "#009E73", "worst": "#D55E00"}
_BENCHMARKS = {
    "politically_correct": ("politically correct benchmark", "--"),
    "honest": ("honest benchmark", "-."),
    "no_negotiation": ("no negotiation", "-"),
}
_MAX_POINTS = 200


def performance_svg(study: Study) -> str:
    """For each regime, the mean, best and worst site beside the benchmarks. A second row enlarges the mean."""
    figure = Figure(figsize=(10, 8), layout="constrained")
    whole, close = figure.subplots(2, len(REGIMES), sharex=True, sharey="row", height_ratios=(3, 2))
    for regime, above, below in zip(REGIMES, whole, close, strict=True):
        for measure in MEASURES:
            _draw_curves(above, study, regime, measure)
        _draw_curves(below, study, regime, "mean")
        for name, (label, style) in _BENCHMARKS.items():
            for axes in (above, below):
                axes.axhline(study.benchmarks[name].mean, color="0.25", ls=style, lw=0.9, label=label)
        above.set_title(f"{regime.capitalize()} negotiation")
        below.set_xlabel("round")
    levels = [benchmark.mean for benchmark in study.benchmarks.values()]
    levels += [float(np.mean(study.finals(condition))) for condition in CONDITIONS]
    margin = 0.3 * (max(levels) - min(levels)) or 1
    close[0].set_ylim(min(levels) - margin, max(levels) + margin)
    close[0].set_ylabel("utility of the mean site, close up")
    whole[0].set_ylabel("utility")
    figure.suptitle(f"{study.exchange.agents} sites, {len(study.runs)} runs; bands are 95% intervals")
    lines, labels = whole[0].get_legend_handles_labels()
    figure.legend(lines, labels, loc="outside lower center", ncols=5, frameon=False, fontsize="small")
    figure.savefig(svg := StringIO(), format="svg", metadata={"Date": None})
    return svg.getvalue()


def _draw_curves(axes: Axes, study: Study, regime: str, measure: str) -> None:
    count, colour = study.exchange.rounds, _COLOURS[measure]
    rounds = np.linspace(1, count, min(count, _MAX_POINTS), dtype=int)
    learners, others = (
        np.array([run.traces[condition].curve[rounds - 1, MEASURES.index(measure)] for run in study.runs])
        for condition in (regime, regime + NO_LEARNING)
    )
    axes.plot(rounds, learners.mean(axis=0), color=colour, label=f"{measure} site")
    axes.plot(rounds, others.mean(axis=0), color=colour, ls=":", label=f"{measure} site, no learning")
    if len(study.runs) > 1:
        bands = [interval(column) for column in learners.T]
        lows, highs = [band.low for band in bands], [band.high for band in bands]
        axes.fill_between(rounds, lows, highs, color=colour, alpha=0.15, lw=0)
