"""95% confidence intervals for a mean over independent runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf, isfinite, sqrt
from statistics import NormalDist, fmean, stdev

from scipy.special import stdtrit

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Interval:
    """The mean of `runs` samples, with its confidence interval. With one sample the bounds are infinite."""

    mean: float
    low: float
    high: float
    runs: int

    def as_json(self) -> dict[str, float | None]:
        low, high = (self.low, self.high) if isfinite(self.low) else (None, None)
        return {"mean": self.mean, "low": low, "high": high}

    def __format__(self, spec: str) -> str:
        bounds = f" [{self.low:{spec}}, {self.high:{spec}}]" if isfinite(self.low) else ""
        return f"{self.mean:{spec}}{bounds}"


def interval(samples: Iterable[float]) -> Interval:
    """Student's t interval for the mean of one or more samples.

    >>> f"{interval([9, 10, 11, 14]):.2f}"
    '11.00 [7.56, 14.44]'
    """
    values = [float(sample) for sample in samples]
    mean, runs = fmean(values), len(values)
    half = float(stdtrit(runs - 1, (1 + CONFIDENCE) / 2)) * stdev(values) / sqrt(runs) if runs > 1 else inf
    return Interval(mean, mean - half, mean + half, runs)


def proportion(shares: Iterable[float]) -> Interval:
    """Wilson's interval for a rate of success. Its width is above 0 even if every sample is a success.

    >>> f"{proportion([1] * 20):.0%}"
    '100% [84%, 100%]'
    """
    values = [float(share) for share in shares]
    mean, runs = fmean(values), len(values)
    if runs == 1:
        return Interval(mean, -inf, inf, runs)
    shift = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) ** 2 / runs
    centre, half = mean + shift / 2, sqrt(shift * mean * (1 - mean) + shift**2 / 4)
    return Interval(mean, max(0, (centre - half) / (1 + shift)), min(1, (centre + half) / (1 + shift)), runs)


def difference(first: Iterable[float], second: Iterable[float]) -> Interval:
    """The interval for `first - second`, where the two are paired: the same seeds, in the same order.

    >>> f"{difference([11, 22, 33], [10, 20, 30]):.1f}"
    '2.0 [-0.5, 4.5]'
    """
    return interval(a - b for a, b in zip(first, second, strict=True))
