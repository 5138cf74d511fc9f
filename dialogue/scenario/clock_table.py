"""Reading and writing a scenario's `[clock]` table."""

from typing import Any

from dialogue.scenario.tables import ClockTable
from dialogue.support.clock import Clock, is_unclear, zone_named


def read_clock(table: ClockTable) -> Clock:
    zone = table.zone.strip() or None
    try:
        if zone:
            zone_named(zone)
    except (ValueError, OverflowError) as error:
        raise table.error(str(error), "zone") from None
    try:
        return Clock(table.start, table.unit, zone)
    except (ValueError, OverflowError) as error:
        raise table.error(str(error), "start") from None


def clock_table(clock: Clock) -> dict[str, Any]:
    """The table as `read_clock` reads it. In a zone the start has no offset, so that its date alone can be edited."""
    if clock.zone is None:
        return {"start": clock.start, "unit": clock.unit}
    start = clock.start if is_unclear(clock.start) else clock.start.replace(tzinfo=None)
    return {"start": start, "unit": clock.unit, "zone": clock.zone}
