"""Timing questions about one point or one step."""

from fractions import Fraction
from math import inf

from planning.model.numbers import decimal
from planning.simulation.intervals import Interval
from planning.timing.encoding import Encoding
from planning.timing.extremes import times_of
from planning.timing.findings import Finding, attained, extreme, latest_chain, possible
from planning.timing.network import between
from planning.timing.trace import end, start, step_of
from planning.timing.wording import intervals, number, sentences, start_or_end, step_name
from planning.words import capital


def earliest(encoding: Encoding, point: int) -> Finding:
    network = encoding.network
    time = network.earliest.times[point]
    subject = _subject(encoding, point)
    text = f"{subject} can {start_or_end(point)} at {number(encoding, time)} at the earliest."
    chain = sentences(encoding, network.earliest.chain(point))
    return attained(encoding, network, encoding.time(time), text, *chain, *_range_gaps(encoding, point))


def latest_start(encoding: Encoding, step: int) -> Finding:
    network, point = encoding.network, start(step)
    time, ends = network.latest[point], network.latest[end(step)]
    if time == inf:
        text = f"Nothing limits how late {step_name(encoding, step)} can start."
        return Finding(None, (text, *_range_gaps(encoding, point)))
    ending = "" if ends == inf else f", and end at {number(encoding, ends)}"
    text = f"{_subject(encoding, point)} can start at {number(encoding, time)} at the latest{ending}."
    chain = sentences(encoding, latest_chain(network, point))
    reaching = network.plus(between(point, time), between(end(step), -inf if ends == inf else ends))
    return attained(encoding, reaching, encoding.time(time), text, *chain, *_range_gaps(encoding, point))


def can_be_at(encoding: Encoding, point: int, time: Fraction) -> Finding:
    ticks, subject = encoding.ticks(time), _subject(encoding, point)
    asked = f"{start_or_end(point)} at {decimal(time)}."
    network = encoding.network.plus(between(point, ticks, ticks))
    found = possible(encoding, network, f"{subject} can {asked}", f"{subject} cannot {asked}")
    if found.value:
        return found
    instead = _possible_times(encoding, point, times_of(encoding.network, point))
    return found._replace(because=(*found.because, instead))


def duration(encoding: Encoding, step: int, longest: bool) -> Finding:
    text = f"The {'longest' if longest else 'shortest'} duration of {step_name(encoding, step)} is"
    return extreme(encoding, encoding.network, start(step), end(step), longest, text)


def _range_gaps(encoding: Encoding, point: int) -> tuple[str, ...]:
    """A sentence that names the gaps in the point's range, if it has any."""
    times = times_of(encoding.network, point) if encoding.network.choices else []
    return (_possible_times(encoding, point, times),) if len(times) > 1 else ()


def _possible_times(encoding: Encoding, point: int, times: list[Interval]) -> str:
    return f"It can {start_or_end(point)} only {intervals(encoding, times)}."


def _subject(encoding: Encoding, point: int) -> str:
    return capital(step_name(encoding, step_of(point)))
