"""Reading and writing a scenario's `[clock]` table."""

from datetime import date, datetime, time
from typing import Any, cast

from dialogue.support.clock import SECONDS, Clock, Unit, is_unclear, zone_named
from dialogue.support.toml import Table


def read_clock(table: Table) -> Clock:
    table.only("start", "unit", "zone")
    example = "such as 2027-03-01T06:00:00Z"
    if "start" not in table:
        raise table.error(f"[clock] needs the key start: the date and time of time 0, {example}.")
    start = table.data["start"]
    if isinstance(start, str):
        try:
            start = datetime.fromisoformat(start.strip())
        except ValueError:
            raise table.error(f'start is a date and time, {example}, and not "{start}".', "start") from None
    if not isinstance(start, date):
        raise table.error(f"start is a date and time, {example}.", "start")
    unit = table.need("unit", str).strip().lower().removesuffix("s")
    unit = unit if unit in SECONDS else table.choice("unit", SECONDS)
    start = start if isinstance(start, datetime) else datetime.combine(start, time())
    zone = table.get("zone", str, "").strip() or None
    try:
        if zone:
            zone_named(zone)
    except (ValueError, OverflowError) as error:
        raise table.error(str(error), "zone") from None
    try:
        return Clock(start, cast(Unit, unit), zone)
    except (ValueError, OverflowError) as error:
        raise table.error(str(error), "start") from None


def clock_table(clock: Clock) -> dict[str, Any]:
    """The table as `read_clock` reads it. In a zone the start has no offset, so that its date alone can be edited."""
    if clock.zone is None:
        return {"start": clock.start, "unit": clock.unit}
    start = clock.start if is_unclear(clock.start) else clock.start.replace(tzinfo=None)
    return {"start": start, "unit": clock.unit, "zone": clock.zone}
