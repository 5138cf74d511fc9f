"""How a plan's end is spread over random outcomes, and which durations it follows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from planning.model.uncertain import DurationRange
from planning.timing.trace import FINISH
from planning.uncertainty.dispatch import Array, Dispatcher

_CELLS = 12_000_000
"""The most times that are held at once."""

Judge = Callable[[Array], NDArray[np.bool_]]
"""From the times of some outcomes to whether each is valid."""


@dataclass(frozen=True)
class Spread:
    """Each outcome's end and whether it is `valid`, and each duration's correlation with the end and with failure."""

    ends: Array
    valid: NDArray[np.bool_]
    on_end: Array
    on_failure: Array


def spread_of(
    dispatcher: Dispatcher,
    judge: Judge,
    ranges: Sequence[tuple[DurationRange, Fraction]],
    scale: int,
    points: int,
    outcomes: int,
    seed: int,
) -> Spread:
    """`ranges` has, for each link, its range and the time for which its step has already run.

    The outcomes are a Latin hypercube: they cover each range evenly, which makes the shares more precise.
    """
    random, batch = np.random.default_rng(seed % 2**63), max(_CELLS // (points + len(ranges)), 100)
    # The durations are not kept from batch to batch, only the sums that the correlations need.
    ends, valid, sums = [], [], np.zeros((4, len(ranges)))
    for done in range(0, outcomes, batch):
        size = min(batch, outcomes - done)
        durations = np.empty((len(ranges), size))
        for row, (own, elapsed) in enumerate(ranges):
            durations[row] = _quantiles(own, elapsed, (random.permutation(size) + random.random(size)) / size)
        times = dispatcher.times(durations * float(scale))
        ends.append(times[FINISH] / float(scale))
        valid.append(judge(times))
        sums += [
            durations.sum(axis=1),
            (durations**2).sum(axis=1),
            durations @ ends[-1],
            durations @ ~valid[-1],
        ]
    all_ends, all_valid = np.concatenate(ends), np.concatenate(valid)
    mean, square, with_end, with_failure = sums / outcomes

    def correlation(product: Array, other: Array) -> Array:
        spread = np.sqrt(np.maximum(square - mean**2, 0)) * other.std()
        # A correlation with something that does not vary is taken to be 0.
        is_spread = spread > 1e-7 * mean * abs(other.mean())
        found: Array = np.divide(
            product - mean * other.mean(), spread, out=np.zeros_like(mean), where=is_spread
        )
        return found.clip(-1, 1)

    return Spread(
        all_ends,
        all_valid,
        correlation(with_end, all_ends),
        correlation(with_failure, (~all_valid).astype(float)),
    )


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
