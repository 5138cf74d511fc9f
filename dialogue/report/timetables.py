"""The agreed plan as a table for a spreadsheet, and as events for a calendar (RFC 5545).

A calendar knows an event by its UID, and takes a new version of it only if that has a higher SEQUENCE. It keeps an
event that an import leaves out. So a step has one UID for all its life, and a dropped step is sent as cancelled.
"""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from fractions import Fraction
from heapq import heappop, heappush
from io import StringIO
from typing import Any, NamedTuple
from uuid import NAMESPACE_URL, uuid5

from dialogue.referee.timetable import Assignment, Timetable
from dialogue.support.clock import SECONDS, Clock
from dialogue.support.spreadsheet import as_text
from planning.errors import UsageError
from planning.model.numbers import EPSILON, decimal
from planning.words import printable

CSV_SIGNATURE = r"step,action,by,start,end,duration(,start_date,end_date)?(,id)?\n"
ICS_SIGNATURE = r"BEGIN:VCALENDAR\n[^\n]*\nPRODID:-//planmoot//"
BYTE_ORDER_MARK = "\ufeff"
"""Excel reads a CSV file as UTF-8 only if it begins with this."""

_PLAN = "X-PLANMOOT-PLAN"
"""A property that is the same in all the calendars of one day's plan for one reader."""
_HIGHEST_SEQUENCE = 2**31 - 1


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


def ics_text(
    timetable: Timetable, clock: Clock | None, agents: Sequence[str], reader: str | None, replaces: str | None
) -> str:
    """The calendar of the steps that the `reader` takes part in, or of all steps.

    `replaces` is the text of the calendar that was last exported, if that is known. It may come from another dialogue
    about the same day, of which this record knows nothing.
    """
    from icalendar import Calendar, Event

    if clock is None:
        raise UsageError("A calendar needs dates. Add [clock] to the scenario, or give --start and --unit.")

    def date(time: Fraction) -> datetime:
        found = clock.exact_date(time)
        return found.astimezone(UTC) if found.tzinfo else found

    def identifier(*parts: object) -> str:
        return str(uuid5(NAMESPACE_URL, repr((*agents, clock.start.isoformat(), *parts))))

    # Time never goes back from one meeting to the next, and the count rises even if the time stands still.
    now = timetable.reconvened.now if timetable.reconvened else Fraction(0)
    sequence = int((date(now) - date(Fraction(0))).total_seconds()) + timetable.meetings
    dropped = (
        TimetableRow(0, printable(one.title), one.by, one.step.start, one.step.end, one.id)
        for one in timetable.dropped
    )
    rows = [row for row in (*rows_of(timetable.steps, clock), *dropped) if row.is_for(reader)]
    events, seen = {}, Counter[tuple[str, str | None]]()
    # A UID counts the steps of one title and performer, as it did before steps had ids. So calendars from then are
    # still updated. Counting in the order of the ids keeps each UID with its step when like steps swap or go.
    for number, title, by, start, end, step_id in sorted(rows, key=lambda row: int(row.id.lstrip("HSP"))):
        seen[title, by] += 1
        event = Event()
        event.add("uid", uid := identifier(title, by, seen[title, by]))
        event.add("sequence", min(sequence, _HIGHEST_SEQUENCE))
        event.add("status", "CONFIRMED" if number else "CANCELLED")
        event.add("dtstart", date(start))
        if date(end) > date(start):
            event.add("dtend", date(end))
        event.add("summary", f"{by}: {title}" if by else title)
        about = f"by {by or 'all together'}" if number else "dropped"
        event.add("description", f"Step {step_id}, {about}.")
        events[uid] = event

    calendar, written = Calendar(), datetime.now(UTC).replace(microsecond=0)
    calendar.add("prodid", "-//planmoot//agreed plan//EN")
    calendar.add("version", "2.0")
    calendar.add(_PLAN, identifier(reader))
    if replaces:
        _follow(replaces, identifier(reader), events)
    for event in events.values():
        event.pop("dtstamp", None)
        event.add("dtstamp", written)
        calendar.add_component(event)
    text: str = calendar.to_ical().decode()
    return text


def _follow(text: str, plan: str, events: dict[str, Any]) -> None:
    """Change the events, which are given by UID, so that they overrule those of the earlier calendar."""
    from icalendar import Calendar

    try:
        earlier = Calendar.from_ical(text.encode())
        olds = [(str(event["uid"]), int(str(event["sequence"])), event) for event in earlier.walk("VEVENT")]
    except (ValueError, KeyError, TypeError):  # It is no calendar of ours.
        return
    for uid, sequence, old in olds:
        before = _content(old)
        if uid not in events and earlier.get(_PLAN) == plan:
            events[uid] = old
            old["status"] = "CANCELLED"
        if new := events.get(uid):
            needed = sequence + (_content(new) != before)
            new["sequence"] = min(max(int(new["sequence"]), needed), _HIGHEST_SEQUENCE)


def _content(event: Any) -> list[object]:
    return [
        *(event.decoded(name, None) for name in ("dtstart", "dtend")),
        str(event.get("status", "CONFIRMED")),
    ]
