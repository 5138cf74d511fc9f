"""Improving an order piece by piece, for a plan whose whole model is too large."""

from collections.abc import Callable, Iterator

from planning.ordering.best_so_far import BestSoFar, Found
from planning.ordering.pieces import Piece
from planning.ordering.solver.logic import LARGE, TooLarge
from planning.ordering.solver.model import Model
from planning.ordering.solver.solving import Effort, reports
from planning.ordering.translation import requirements_of
from planning.timing.encoding import Encoding
from planning.timing.trace import trace_of

_FIRST_PIECE = 24
"""The number of happenings in the first pieces. It is doubled when such pieces no longer help."""
_WORK = 0.12
"""The solver's work for one of the first pieces."""


def sweeps(best: BestSoFar, left: Callable[[], float], seed: int) -> Iterator[Found]:
    """Sweep over the plan with ever larger pieces while time is `left`. Yields the best order after each piece."""
    size, shift = _FIRST_PIECE, 0
    while best.found and size < len(best.found.encoding.trace.groups):
        before, fitted, first = best.cost, False, -shift
        while first < len((encoding := _packed(best)).trace.groups):
            if not left():
                return
            happenings = range(len(encoding.trace.groups))[max(first, 0) : first + size]
            fitted |= _reorder(Piece(encoding, happenings), best, left, seed)
            first += size
            yield best.found
        if not fitted:
            return
        if before - best.cost <= size * best.options.epsilon:
            size *= 2
        shift = 0 if shift else size // 2  # The next pieces cover the borders between these.


def _packed(best: BestSoFar) -> Encoding:
    """The best order at its earliest times, so that a piece holds the steps that compete with each other."""
    assert best.found
    encoding = best.found.encoding
    if best.query.is_makespan and encoding.earliest.run.valid:
        return Encoding(trace_of(*encoding.earliest), encoding.options)
    return encoding


def _reorder(piece: Piece, best: BestSoFar, left: Callable[[], float], seed: int) -> bool:
    """Offer the best order of the piece that the solver finds. Returns whether the model was small enough."""
    model = Model(requirements_of(piece, overrun=best.query.overrun), best.query, best.latest)
    try:
        model.add_needs(LARGE // 4)
        model.separate(LARGE // 4)
    except TooLarge:
        return False
    model.minimize_and_compact(best.cost)
    for report in reports(model, Effort(left(), _WORK * len(piece.happenings) / _FIRST_PIECE), seed):
        if report.steps:
            best.offer_steps(report.steps, or_equal=True)
    return True
