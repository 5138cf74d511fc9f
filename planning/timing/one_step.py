"""What-ifs about one point or one step."""

from fractions import Fraction
from math import inf

from planning.model.numbers import decimal
from planning.simulation.intervals import Interval, joined
from planning.timing.encoding import Encoding
from planning.timing.extremes import narrowed, stretches
from planning.timing.findings import Finding, attained, extreme, holding_back, possible
from planning.timing.network import between
from planning.timing.trace import end, start
from planning.timing.wording import intervals, number, sentences, step_name
from planning.words import capital


def earliest(layout: Encoding, point: int) -> Finding:
    network = layout.network
    time = network.earliest.times[point]
    text = f"{_subject(layout, point)} can {_verb(point)} at {number(layout, time)} at the earliest."
    chain = sentences(layout, network.earliest.chain(point))
    return attained(layout, network, layout.time(time), text, *chain, *_breaks(layout, point))


def latest_start(layout: Encoding, step: int) -> Finding:
    network, point = layout.network, start(step)
    time, ends = network.latest[point], network.latest[end(step)]
    if time == inf:
        text = f"Nothing limits how late {step_name(layout, step)} can start."
        return Finding(None, (text, *_breaks(layout, point)))
    ending = "" if ends == inf else f", and end at {number(layout, ends)}"
    text = f"{_subject(layout, point)} can start at {number(layout, time)} at the latest{ending}."
    chain = sentences(layout, holding_back(network, point))
    reaching = network.plus(between(point, time), between(end(step), -inf if ends == inf else ends))
    return attained(layout, reaching, layout.time(time), text, *chain, *_breaks(layout, point))


def can_be_at(layout: Encoding, point: int, time: Fraction) -> Finding:
    ticks, subject, asked = layout.ticks(time), _subject(layout, point), f"{_verb(point)} at {decimal(time)}."
    network = layout.network.plus(between(point, ticks, ticks))
    found = possible(layout, network, f"{subject} can {asked}", f"{subject} cannot {asked}")
    if found.value:
        return found
    return found._replace(because=(*found.because, _can(layout, point, _times(layout, point))))


def duration(layout: Encoding, step: int, longest: bool) -> Finding:
    text = f"The {'longest' if longest else 'shortest'} duration of {step_name(layout, step)} is"
    return extreme(layout, layout.network, start(step), end(step), longest, text)


def _times(layout: Encoding, point: int) -> list[Interval]:
    part, points = narrowed(layout.network, point, [])
    return joined(((low, high) for low, high, _ in stretches(part, points[point])), within=1)


def _breaks(layout: Encoding, point: int) -> tuple[str, ...]:
    """A sentence that names the gaps in the point's range, if it has any."""
    times = _times(layout, point) if layout.network.choices else []
    return (_can(layout, point, times),) if len(times) > 1 else ()


def _can(layout: Encoding, point: int, times: list[Interval]) -> str:
    return f"It can {_verb(point)} only {intervals(layout, times)}."


def _subject(layout: Encoding, point: int) -> str:
    return capital(step_name(layout, point // 2))


def _verb(point: int) -> str:
    return "end" if point % 2 else "start"
