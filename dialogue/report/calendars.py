"""The agreed plan as events for a calendar (RFC 5545).

A calendar knows an event by its UID, and takes a new version of it only if that has a higher SEQUENCE. It keeps an
event that an import leaves out. So a step has one UID for all its life, and a dropped step is sent as cancelled.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from fractions import Fraction
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from dialogue.referee.timetable import Timetable
from dialogue.report.timetables import TimetableRow, rows_of
from dialogue.support.clock import Clock
from planning.errors import UsageError
from planning.words import printable

SIGNATURE = r"BEGIN:VCALENDAR\n[^\n]*\nPRODID:-//planmoot//"

_PLAN = "X-PLANMOOT-PLAN"
"""A property that is the same in all the calendars of one day's plan for one reader."""
_HIGHEST_SEQUENCE = 2**31 - 1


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
