"""The windows of a schedule as text: a table, the critical path and a chart."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from dialogue.support.clock import latest_moment, moment, window_text
from planning.model.numbers import approximately
from planning.model.plan import Call
from planning.timing.flexibility import Schedule, Window

_CHART_WIDTH, _MOST_GAPS = 50, 6


def window_lines(
    schedule: Schedule, titles: Mapping[Call, str], given_numbers: Sequence[int] = ()
) -> Iterator[str]:
    """The lines of text, with `titles` in place of some actions.

    For a plan that was reordered, `given_numbers` has the number that each step had before.
    """
    yield from _table(schedule.windows, titles, given_numbers)
    yield from _gaps(schedule)
    yield f"\nCritical path: {', '.join(map(str, schedule.critical_path)) or 'none'}\n"
    yield from _chart(schedule, titles)


def _table(
    windows: Sequence[Window], titles: Mapping[Call, str], given_numbers: Sequence[int]
) -> Iterator[str]:
    rows: list[tuple[str, ...]] = [("step", "action", "start", "can start", "can end", "can last", "slack")]
    rows += [
        (
            str(w.step),
            titles.get(w.action, str(w.action)),
            moment(w.start),
            _range(w.earliest_start, w.latest_start),
            _range(w.earliest_end, w.latest_end),
            _lengths(w.min_duration, w.max_duration),
            approximately(w.slack),
        )
        for w in windows
    ]
    if given_numbers:
        rows = [(*row, str(was)) for row, was in zip(rows, ("was step", *given_numbers), strict=True)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for step, *cells in rows:
        yield "  ".join([step.rjust(widths[0]), *map(str.ljust, cells, widths[1:])]).rstrip()


def _chart(schedule: Schedule, titles: Mapping[Call, str]) -> Iterator[str]:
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
        yield f"{w.step:4} |{bar:{_CHART_WIDTH}}| {titles.get(w.action, w.action)}"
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
            lines.append(f"Step {window.step} cannot start {', or '.join(texts)}.")
    yield from ["", *lines] if lines else []


def _range(low: Fraction, high: Fraction | None) -> str:
    return f"{moment(low)} or more" if high is None else window_text(low, high)


def _lengths(low: Fraction, high: Fraction | None) -> str:
    if high is None:
        return f"{approximately(low)} or more"
    return " to ".join(dict.fromkeys(map(approximately, (low, high))))
