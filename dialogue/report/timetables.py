"""The agreed plan as a table for a spreadsheet, or as events for a calendar."""

import csv
from bisect import bisect_right, insort
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from fractions import Fraction
from io import StringIO
from typing import NamedTuple
from uuid import NAMESPACE_URL, uuid5

from dialogue.referee.timetable import Assignment
from dialogue.support.clock import Clock
from dialogue.support.spreadsheet import as_text
from planning.errors import UsageError
from planning.model.numbers import EPSILON, decimal
from planning.words import printable

SIGNATURE = r"step,action,by,start,end,duration(,start_date,end_date)?\n|BEGIN:VCALENDAR\n[^\n]*\nPRODID:-//planmoot//"

_GAP = 11 * EPSILON
"""The widest gap that counts as none. Planners leave 0.001 or 0.01."""


class Row(NamedTuple):
    """A step by its number in the whole plan, at its times without the small gaps."""

    number: int
    title: str
    by: str | None
    start: Fraction
    end: Fraction


def rows_of(timetable: Sequence[Assignment]) -> Iterator[Row]:
    """A step that starts just after a start or an end takes the time of that. So the gaps of a chain never add up."""
    points = [(Fraction(0), Fraction(0))]
    for number, (step, title, by) in enumerate(timetable, 1):
        exact, closed = points[bisect_right(points, step.start, key=lambda point: point[0]) - 1]
        if step.start - exact > _GAP:
            closed = (
                rounded if 0 <= step.start - (rounded := round(step.start, 2)) <= 2 * EPSILON else step.start
            )
        insort(points, (step.start, closed))
        insort(points, (step.end, closed + step.end - step.start))
        yield Row(number, printable(title), by and printable(by), closed, closed + step.end - step.start)


def csv_text(rows: Sequence[Row], clock: Clock | None) -> str:
    text = StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(
        ["step", "action", "by", "start", "end", "duration", *(["start_date", "end_date"] if clock else [])]
    )
    for number, title, by, start, end in rows:
        dates = [clock.exact_date(time).isoformat(" ") for time in (start, end)] if clock else []
        times = (decimal(time, 3) for time in (start, end, end - start))
        writer.writerow([number, as_text(title), as_text(by or ""), *times, *dates])
    return text.getvalue()


def ics_text(rows: Sequence[Row], clock: Clock | None, agents: Sequence[str], now: Fraction) -> str:
    """An event keeps its id when the agents meet again at a later `now`, so a calendar moves it and adds no copy."""
    from icalendar import Calendar, Event

    if clock is None:
        raise UsageError("A calendar needs dates. Add [clock] to the scenario, or give --start and --unit.")

    def date(time: Fraction) -> datetime:
        found = clock.exact_date(time)
        return found.astimezone(UTC) if found.tzinfo else found

    calendar, seen = Calendar(), Counter[tuple[str, str | None]]()
    calendar.add("prodid", "-//planmoot//agreed plan//EN")
    calendar.add("version", "2.0")
    for number, title, by, start, end in rows:
        seen[title, by] += 1
        event = Event()
        event.add(
            "uid",
            str(uuid5(NAMESPACE_URL, repr((*agents, clock.start.isoformat(), title, by, seen[title, by])))),
        )
        event.add("dtstamp", date(now).replace(tzinfo=UTC))
        event.add("sequence", min(int((date(now) - date(Fraction(0))).total_seconds()), 2**31 - 1))
        event.add("dtstart", date(start))
        if date(end) > date(start):
            event.add("dtend", date(end))
        event.add("summary", f"{by}: {title}" if by else title)
        event.add("description", f"Step {number}, by {by or 'all together'}.")
        calendar.add_component(event)
    text: str = calendar.to_ical().decode()
    return text
