"""Reading a scenario's `[clock]` table."""

from datetime import date, datetime, time
from typing import cast

from dialogue.support.clock import SECONDS, Clock, Unit
from dialogue.support.toml import Table


def read_clock(table: Table) -> Clock:
    table.only("start", "unit")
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
    return Clock(start if isinstance(start, datetime) else datetime.combine(start, time()), cast(Unit, unit))
