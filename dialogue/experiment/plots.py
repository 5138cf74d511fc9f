"""The plots of an experiment."""

from collections.abc import Iterator, Sequence
from io import StringIO

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter, ScalarFormatter

from dialogue.experiment.results import ExperimentResults, RunGroup


def plot_files(results: ExperimentResults) -> Iterator[tuple[str, str]]:
    """The name and the text of questions.svg and distribution.svg."""
    groups = [group for group in results.groups if "questions" in group.means]
    for name, plot, height in (
        ("questions.svg", _means, 1.6 + 0.4 * min(len(groups), 100)),
        ("distribution.svg", _distributions, 4.2),
    ):
        with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
            figure = Figure(figsize=(7.5, height), layout="constrained")
            if groups:
                plot(figure.subplots(), groups)
            figure.savefig(picture := StringIO(), format="svg", metadata={"Date": None})
        yield name, picture.getvalue()


def _means(axes: Axes, groups: Sequence[RunGroup]) -> None:
    means = [group.means["questions"] for group in groups]
    for place, mean in enumerate(means):
        if mean.runs > 1:
            axes.plot([mean.low, mean.high], [place, place], color=f"C{place}", linewidth=2)
        axes.plot(mean.mean, place, "o", color=f"C{place}")
        axes.annotate(f"{mean.mean:.1f}", (mean.mean, place), (0, 7), textcoords="offset points", ha="center")
    floors = {place: g.means["floor"].mean for place, g in enumerate(groups) if "floor" in g.means}
    axes.plot(list(floors.values()), list(floors), "|", color="black", markersize=11, label="floor")
    axes.set_yticks(range(len(groups)), _labels(groups))
    axes.set_ylim(len(groups) - 0.5, -0.8)
    axes.set_title("Questions in a dialogue: mean and 95% interval", loc="left")
    axes.figure.legend(loc="outside upper right", frameon=False)
    _question_axis(axes, max(mean.high if mean.runs > 1 else mean.mean for mean in means))


def _distributions(axes: Axes, groups: Sequence[RunGroup]) -> None:
    counts = [[row.questions or 0 for row in group.rows] for group in groups]
    lines = [
        axes.ecdf(asked, color=f"C{place}", linestyle=("-", "--", "-.", ":")[place % 4], linewidth=1.8)
        for place, asked in enumerate(counts)
    ]
    axes.set_ylim(0, 1.02)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_title("Dialogues that took at most this many questions", loc="left")
    axes.figure.legend(lines, _labels(groups), loc="outside right upper", frameon=False)
    _question_axis(axes, max(map(max, counts)))


def _labels(groups: Sequence[RunGroup]) -> list[str]:
    several = len({group.rules for group in groups}) > 1
    return [f"{group.strategy}, {group.rules}" if several else group.strategy for group in groups]


def _question_axis(axes: Axes, most: float) -> None:
    """Set up the axis for up to `most` questions. It is logarithmic if they are many.

    The strategy `random` asks far more questions than the others, and a linear axis would hide how those differ.
    """
    if most > 40:
        axes.set_xscale("symlog", linthresh=2, linscale=0.5)
        axes.set_xticks([0, *(step * 10**power for power in range(7) for step in (1, 2, 5))])
        axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlim(-0.1, 1.15 * max(most, 1))
    axes.set_xlabel("questions (logarithmic above 2)" if most > 40 else "questions")
    axes.grid(axis="x", alpha=0.25)
