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

from dialogue.report.timetables import Row
from dialogue.support.clock import Clock
from planning.errors import UsageError

SIGNATURE = r"BEGIN:VCALENDAR\n[^\n]*\nPRODID:-//planmoot//"

_PLAN = "X-PLANMOOT-PLAN"
"""A property that is the same in all the calendars of one day's plan for one reader."""
_HIGHEST_SEQUENCE = 2**31 - 1


def ics_text(
    rows: Sequence[Row],
    dropped: Sequence[Row],
    clock: Clock | None,
    agents: Sequence[str],
    *,
    reader: str | None = None,
    now: Fraction = Fraction(0),
    meetings: int = 0,
    replaces: str | None = None,
) -> str:
    """The calendar after so many later `meetings`, of which the last was at the time `now`.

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
    sequence = int((date(now) - date(Fraction(0))).total_seconds()) + meetings
    events, seen = {}, Counter[tuple[str, str | None]]()
    for place, (number, title, by, start, end) in enumerate([*rows, *dropped]):
        seen[title, by] += 1
        is_kept, event = place < len(rows), Event()
        event.add("uid", uid := identifier(title, by, seen[title, by]))
        event.add("sequence", min(sequence, _HIGHEST_SEQUENCE))
        event.add("status", "CONFIRMED" if is_kept else "CANCELLED")
        event.add("dtstart", date(start))
        if date(end) > date(start):
            event.add("dtend", date(end))
        event.add("summary", f"{by}: {title}" if by else title)
        event.add("description", f"Step {number}, by {by or 'all together'}." if is_kept else "Dropped.")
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
