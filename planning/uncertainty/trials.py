"""Carrying out a varied plan for random outcomes: when it ends, how often it fails, and which durations matter."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from planning.model.norm import DueTime
from planning.model.numbers import decimal
from planning.model.uncertain import DurationRange
from planning.timing.findings import fault_messages
from planning.timing.timed_constraints import due_points
from planning.timing.trace import FINISH
from planning.uncertainty.dispatch import Array, Dispatcher
from planning.uncertainty.links import Choice
from planning.uncertainty.varied_plan import VariedPlan
from planning.words import listed

_CELLS = 12_000_000
"""The most times that are held at once."""
_SIMULATED_STEPS = 60_000
"""If each outcome has to go through the simulator, there are only as many as make this number of steps."""


class LateRisk(NamedTuple):
    """The `chance` that a due time with a price is missed, and the mean `charge` for that over all outcomes."""

    due: DueTime
    chance: float
    charge: float


class Trials:
    """The plan as carried out with one choice of windows.

    `ends` and `valid` have an item for each random outcome. `on_end` and `on_failure` have one for each varied step:
    the correlation of its duration with the plan's end, and with its failure. `extremes` has the times of the points
    if all varied steps are at their shortest, and if all are at their longest. `lateness` has an item for each
    due time with a price that a step meets.
    """

    def __init__(self, varied: VariedPlan, choice: Choice, outcomes: int, seed: int) -> None:
        self._varied, self._dispatcher = varied, Dispatcher(varied.uncertain, varied.fixed_lengths, choice)
        self._faults: list[str] = []
        bounds = [(link.shortest, link.longest) for link in varied.uncertain.links]
        self.extremes = self._dispatcher.times(np.array(bounds, dtype=float).reshape(-1, 2))
        self.keeps_constraints = bool(self._dispatcher.keeps_constraints(self.extremes).all())
        if varied.needs_simulation:
            outcomes = min(outcomes, max(_SIMULATED_STEPS // len(varied.encoding.numbers), 100))

        random, scale = np.random.default_rng(seed % 2**63), float(varied.encoding.scale)
        batch = max(_CELLS // (len(self.extremes) + len(bounds)), 100)
        # The durations are not kept from batch to batch, only the sums that the correlations need.
        ends, valid, sums = [], [], np.zeros((4, len(bounds)))
        dues = due_points(varied.encoding.trace)
        missed = np.zeros((len(dues), 2))
        for done in range(0, outcomes, batch):
            size = min(batch, outcomes - done)
            drawn = np.empty((len(bounds), size))
            for row, (n, own) in enumerate(varied.ranges.items()):
                # A Latin hypercube covers each range evenly, which makes the results more precise.
                shares = (random.permutation(size) + random.random(size)) / size
                drawn[row] = _quantiles(own, varied.elapsed(n), shares)
            times = self._dispatcher.times(drawn * scale)
            ends.append(times[FINISH] / scale)
            valid.append(self._are_valid(times))
            sums += [drawn.sum(axis=1), (drawn**2).sum(axis=1), drawn @ ends[-1], drawn @ ~valid[-1]]
            for row, (due, point) in enumerate(dues):
                late = np.maximum(times[point] / scale - float(due.time), 0)
                count = (late > 1e-9).sum()
                missed[row] += count, count * float(due.once or 0) + late.sum() * float(due.rate or 0)
        self.lateness = [
            LateRisk(due, *map(float, own)) for (due, _), own in zip(dues, missed / outcomes, strict=True)
        ]
        self.ends, self.valid = np.concatenate(ends), np.concatenate(valid)
        mean, square, with_end, with_failure = sums / outcomes
        self.on_end = _correlations(mean, square, with_end, self.ends)
        self.on_failure = _correlations(mean, square, with_failure, (~self.valid).astype(float))

    def failure(self) -> Sequence[str]:
        """Sentences on an outcome that the simulator refuses, if one was found."""
        for times in self.extremes.T:
            self._is_accepted(times)
        return self._faults

    def _are_valid(self, times: Array) -> NDArray[np.bool_]:
        valid = self._dispatcher.keeps_constraints(times)
        self.keeps_constraints &= bool(valid.all())
        for outcome in np.flatnonzero(valid) if self._varied.needs_simulation else ():
            valid[outcome] = self._is_accepted(times[:, outcome])
        return valid

    def _is_accepted(self, times: Iterable[float]) -> bool:
        """Whether the simulator accepts these times. The first refusal is kept for `failure`."""
        encoding, ticks = self._varied.encoding, [round(time) for time in times]
        faults = fault_messages(encoding.simulate(ticks), encoding.options)
        if faults and not self._faults:
            lengths = [decimal(step.end - step.start, 3) for step in encoding.steps(ticks)]
            cases = (f"step {encoding.trace.ids[n - 1]} takes {lengths[n - 1]}" for n in self._varied.ranges)
            self._faults = [f"It breaks if {listed(cases)}.", *faults[:3]]
        return not faults


def _correlations(mean: Array, square: Array, product: Array, other: Array) -> list[float]:
    """Each duration's correlation with `other`, from the means of the duration, its square, and the product of both."""
    spread = np.sqrt(np.maximum(square - mean**2, 0)) * other.std()
    # A correlation with something that does not vary is taken to be 0.
    is_spread = spread > 1e-7 * mean * abs(other.mean())
    found = np.divide(product - mean * other.mean(), spread, out=np.zeros_like(mean), where=is_spread)
    return list(map(float, found.clip(-1, 1)))


def _quantiles(own: DurationRange, elapsed: Fraction, shares: Array) -> Array:
    """The durations below which these shares of the outcomes lie, given that the step lasts at least `elapsed`."""
    low, high = float(own.shortest), float(own.longest)
    least, width = max(low, float(elapsed)), high - low
    if own.likeliest is None or least >= high:
        return least + shares * max(high - least, 0)
    # The inverse of the triangle's distribution. `past` is the share that the elapsed time has ruled out.
    peak = float(own.likeliest)
    if least < peak:
        past = (least - low) ** 2 / (width * (peak - low))
    else:
        past = 1 - (high - least) ** 2 / (width * (high - peak))
    shares = past + shares * (1 - past)
    rising, falling = np.sqrt(shares * width * (peak - low)), np.sqrt((1 - shares) * width * (high - peak))
    return np.where(shares < (peak - low) / width, low + rising, high - falling)
