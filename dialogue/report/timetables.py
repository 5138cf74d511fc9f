"""The agreed plan as rows, and as a table for a spreadsheet."""

import csv
from collections.abc import Iterator, Sequence
from fractions import Fraction
from heapq import heappop, heappush
from io import StringIO
from typing import NamedTuple

from dialogue.referee.timetable import Assignment, Timetable
from dialogue.support.clock import SECONDS, Clock
from dialogue.support.spreadsheet import as_text
from planning.model.numbers import EPSILON, decimal
from planning.words import printable

SIGNATURE = r"step,action,by,start,end,duration(,start_date,end_date)?(,id)?\n"
BYTE_ORDER_MARK = "\ufeff"
"""Excel reads a CSV file as UTF-8 only if it begins with this."""


class TimetableRow(NamedTuple):
    """A step by its number in the whole plan, at its times without the small gaps. A dropped step has number 0."""

    number: int
    title: str
    by: str | None
    start: Fraction
    end: Fraction
    id: str

    def is_for(self, reader: str | None) -> bool:
        """Whether this agent takes part in the step. With no agent, every step counts."""
        return reader is None or self.by in (None, reader)


def rows_of(timetable: Sequence[Assignment], clock: Clock | None) -> Iterator[TimetableRow]:
    """A step that starts just after a start or an end takes the time of that, so that a chain has round times.

    What looks like a gap may be a real wait, as for a gate to open. So no step moves by more than people would notice.
    """
    widest_gap, most = _small_times(clock)
    # The starts and ends that no step has passed yet, exact and closed.
    points = [(Fraction(0), Fraction(0))]
    last = passed = Fraction(0)  # The last exact time that a step has passed, and the latest closed one.
    for number, one in enumerate(timetable, 1):
        step = one.step
        while points and points[0][0] <= step.start:
            last, closed = heappop(points)
            passed = max(passed, closed)
        start = passed if step.start - last <= widest_gap else step.start
        if start == step.start and (step.start - EPSILON) % Fraction(1, 100) == 0:
            start -= EPSILON  # It waits for a round time.
        start = max(start, passed, step.start - most)
        end = start + step.end - step.start
        heappush(points, (step.start, start))
        heappush(points, (step.end, end))
        yield TimetableRow(number, printable(one.title), one.by and printable(one.by), start, end, one.id)


def _small_times(clock: Clock | None) -> tuple[Fraction, Fraction]:
    """The widest gap that counts as none, and the most by which a step may be moved to close gaps.

    Our gaps are 0.001, and some planners leave 0.01. That is nothing on a clock of minutes, but a quarter of an hour
    on a clock of days. Without a clock the unit may be either.
    """
    if clock is None:
        return EPSILON, 40 * EPSILON
    seconds = SECONDS[clock.unit]
    return 11 * EPSILON if seconds <= 60 else EPSILON, Fraction(30, max(seconds, 60))


def csv_text(timetable: Timetable, clock: Clock | None, reader: str | None) -> str:
    """The table as RFC 4180 has it, with CRLF at the end of each line."""
    text = StringIO()
    writer = csv.writer(text)
    dated = ["start_date", "end_date"] if clock else []
    writer.writerow(["step", "action", "by", "start", "end", "duration", *dated, "id"])
    rows = (row for row in rows_of(timetable.steps, clock) if row.is_for(reader))
    for number, title, by, start, end, step_id in rows:
        dates = [clock.exact_date(time).isoformat(" ") for time in (start, end)] if clock else []
        times = (decimal(time, 3) for time in (start, end, end - start))
        writer.writerow([number, as_text(title), as_text(by or ""), *times, *dates, step_id])
    return text.getvalue()
