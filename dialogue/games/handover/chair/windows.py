"""Sharing out a plan's slack, so that every handover that has some gets a window.

A window ends where the next party's window begins. With every start at its earliest, the last party in a chain has all
the slack. So a linear program chooses both ends of every window (Wilson, Klos, Witteveen and Huisman). It gives each
further unit of width less weight, and so spreads the slack as evenly as the lags allow.
"""

from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from math import floor, log10

from dialogue.games.handover.chair.plans import at_earliest
from dialogue.games.handover.protocol.draft import Draft
from dialogue.games.handover.timeline import Timeline
from planning.timing.projection import Lag
from planning.timing.trace import BEGIN, FINISH, start, step_of

_PIECES = 10
"""The worth of a width grows like its logarithm. That curve is drawn with so many straight pieces."""
_FOR_EARLY_STARTS = 1e-3


def widened(timeline: Timeline, horizon: Fraction, limits: Iterable[tuple[int, Fraction]]) -> Draft | None:
    """The plan with each start where its window should open. All work must be able to end by the `horizon`.

    `limits` are latest starts, each with the number of its handover.
    """
    from scipy.optimize import linprog
    from scipy.sparse import dok_array

    draft, count = timeline.draft, len(timeline.draft.handovers)
    lags = [*timeline.order(), *timeline.own_lags]

    # For each handover, one variable has the opening of its window, and the pieces add up to the width.
    def opens(point: int) -> list[int]:
        return [] if point <= FINISH else [(step_of(point) - 1) * (_PIECES + 1)]

    def closes(point: int) -> list[int]:
        return [first + piece for first in opens(point) for piece in range(_PIECES + 1)]

    rows: list[
        tuple[list[int], list[int], Fraction]
    ] = []  # The first sum is at most the second plus the number.
    for before, after, least in [*lags, *(Lag(start(number), BEGIN, -time) for number, time in limits)]:
        if after <= FINISH:
            rows.append((closes(before), [], horizon * (after == FINISH) - least))
        elif before > FINISH and timeline.party_of(step_of(before)) == timeline.party_of(step_of(after)):
            rows += [(opens(before), opens(after), -least), (closes(before), closes(after), -least)]
        elif before != FINISH:
            rows.append((closes(before), opens(after), -least))
    matrix = dok_array((len(rows), count * (_PIECES + 1)))
    for row, (earlier, later, _) in enumerate(rows):
        for sign, columns in ((1, earlier), (-1, later)):
            for column in columns:
                matrix[row, column] += sign
    sizes = [float(horizon) / 2 ** min(_PIECES - piece, _PIECES - 1) for piece in range(_PIECES)]
    costs = [_FOR_EARLY_STARTS, *(-(2.0 ** (_PIECES - piece)) for piece in range(_PIECES))] * count
    bounds = [
        each for one in draft.handovers for each in [(float(one.start), None), *((0, size) for size in sizes)]
    ]
    solution = linprog(costs, matrix.tocsr(), [float(row[2]) + 1e-7 for row in rows], bounds=bounds)
    if not solution.success:
        return None

    # Each start is put off by a round amount, and the exact times follow from the lags.
    unit = Fraction(10) ** (floor(log10(horizon)) - 2)
    held = []
    for number, placed in enumerate(draft.handovers, 1):
        delay = Fraction(solution.x[opens(start(number))[0]]) - placed.start
        held.append(Lag(BEGIN, start(number), placed.start + max(floor(delay / unit), 0) * unit))
    timed = at_earliest(draft, [*lags, *held])
    return replace(timed, horizon=horizon) if timed and not timed.late and timed.makespan <= horizon else None
