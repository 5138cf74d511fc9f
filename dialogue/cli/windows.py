"""The windows of a schedule as text: a table, the critical path and a chart."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

from dialogue.support.clock import latest_moment, moment, window_text
from dialogue.support.tables import aligned
from planning.model.numbers import approximately
from planning.model.plan import Call
from planning.timing.flexibility import Schedule, Window

_CHART_WIDTH, _MOST_GAPS = 50, 6


def window_lines(schedule: Schedule) -> Iterator[str]:
    trace = schedule.encoding.trace
    title = trace.task.problem.step_ids.title
    yield from _table(schedule.windows, title)
    yield from _gaps(schedule)
    yield f"\nCritical path: {', '.join(trace.ids[number - 1] for number in schedule.critical_path) or 'none'}\n"
    yield from _chart(schedule, title)


def _table(windows: Sequence[Window], title: Callable[[Call], str]) -> list[str]:
    rows = [["step", "action", "start", "can start", "can end", "can last", "slack"]]
    for w in windows:
        starts, ends = _range(w.earliest_start, w.latest_start), _range(w.earliest_end, w.latest_end)
        lengths = _lengths(w.min_duration, w.max_duration)
        rows.append([w.id, title(w.action), moment(w.start), starts, ends, lengths, approximately(w.slack)])
    return aligned(rows, "><")


def _chart(schedule: Schedule, title: Callable[[Call], str]) -> Iterator[str]:
    """A text chart of the earliest schedule, with each step's slack drawn after the step."""
    span = schedule.shortest or Fraction(1)

    def column(time: Fraction) -> int:
        return round(min(time, span) / span * _CHART_WIDTH)  # A late start may shorten a flexible step.

    first = moment(Fraction(0))
    yield f"      {first}{moment(schedule.shortest):>{_CHART_WIDTH - len(first)}}"
    for w in schedule.windows:
        left = min(column(w.earliest_start), _CHART_WIDTH - 1)
        bar = (" " * left).ljust(max(column(w.earliest_end), left + 1), "=" if w.slack else "#")
        bar = bar.ljust(column(w.earliest_end + w.slack), ".")
        yield f"{w.id:>4} |{bar:{_CHART_WIDTH}}| {title(w.action)}"
    yield "      at the earliest: # a critical step, = another step, . its slack"


def _gaps(schedule: Schedule) -> Iterator[str]:
    """A line for each step that cannot start at every time of its window."""
    lines = []
    for window in schedule.windows:
        gaps = schedule.gaps(window.step)
        texts = [
            f"between {latest_moment(window.earliest_start, low)} and {moment(high)}" for low, high in gaps
        ]
        if len(texts) > _MOST_GAPS:
            texts[_MOST_GAPS - 1 :] = [f"in {len(texts) - _MOST_GAPS + 1} later gaps, which --json has"]
        if texts:
            lines.append(f"Step {window.id} cannot start {', or '.join(texts)}.")
    yield from ["", *lines] if lines else []


def _range(low: Fraction, high: Fraction | None) -> str:
    return f"{moment(low)} or more" if high is None else window_text(low, high)


def _lengths(low: Fraction, high: Fraction | None) -> str:
    if high is None:
        return f"{approximately(low)} or more"
    return " to ".join(dict.fromkeys(map(approximately, (low, high))))
