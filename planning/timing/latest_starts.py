"""How late each step of one schedule can start, if the other steps keep their times."""

from collections.abc import Collection
from fractions import Fraction
from functools import cache
from math import inf

from planning.timing.flexibility import Schedule
from planning.timing.network import Gap, Ticks
from planning.timing.trace import FINISH, end, start


def latest_starts(schedule: Schedule, until: Fraction) -> list[Fraction]:
    """For each step, the latest start that moves no other step, and lets all work end by `until`.

    The schedule is the plan's own, or the earliest one if the plan's times are wrong. A step keeps its duration and
    stays in the window that it is in, so every start up to the latest is valid. Several steps may start late at
    once: a gap only grows when its later end moves.
    """
    encoding, network = schedule.encoding, schedule.encoding.network
    times = network.earliest.times if schedule.faults else encoding.printed

    def latest(point: int, moving: Collection[int] = ()) -> Ticks:
        bounds: list[Ticks] = [inf]
        for constraint in network.watching[point]:
            if not isinstance(constraint, Gap):
                window = constraint.window_for(times[point])
                bounds.append(window[1] if window else times[point])
            elif constraint.after not in moving:
                bounds.append(limit(constraint.after) - constraint.least)
        return min(bounds)

    @cache
    def limit(point: int) -> Ticks:
        """A point of a step stays where it is. The end of the plan and the points between groups can give way."""
        if point == FINISH:
            return min(encoding.ticks(until), latest(point))
        return times[point] if point < len(encoding.printed) else latest(point)

    own = ((start(number), end(number)) for number in encoding.numbers)
    return [
        encoding.time(times[both[0]] + max(min(latest(point, both) - times[point] for point in both), 0))
        for both in own
    ]
