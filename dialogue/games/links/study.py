"""Many seeded runs of the link exchange, with and without learning, and what they show."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dialogue.games.links.reader import LinkExchange
from dialogue.games.links.regimes import REGIMES
from dialogue.games.links.society import Society
from dialogue.games.links.web import RATINGS, Web, sincere_web
from dialogue.referee.record import Record
from dialogue.support.intervals import Interval, difference, interval
from dialogue.support.pool import in_parallel

MEASURES = ("mean", "best", "worst")
NO_LEARNING = "-no-learning"
CONDITIONS = tuple(regime + suffix for regime in REGIMES for suffix in ("", NO_LEARNING))
PROPOSALS, INTERESTS = REGIMES

NEAR = 0.10
EQUAL = 0.05
"""What "near" and "about equal" mean, as shares of the upper benchmark."""


@dataclass(frozen=True)
class Trace:
    """One society's run. `curve` has the mean, best and worst utility after each round."""

    curve: NDArray[np.float64]
    moves: int
    last_round: tuple[Record, ...]

    def final(self, measure: str) -> float:
        """The average over the last quarter of the rounds."""
        return float(self.curve[len(self.curve) * 3 // 4 :, MEASURES.index(measure)].mean())


class SeededRun(NamedTuple):
    """Every condition and benchmark on one draw of opinions, so that they can be compared in pairs."""

    traces: Mapping[str, Trace]
    benchmarks: Mapping[str, float]


class Finding(NamedTuple):
    """A claim that `estimate` lies between two bounds. It is undecided while its interval straddles one."""

    claim: str
    measure: str
    estimate: Interval
    low: float = -np.inf
    high: float = np.inf

    @property
    def verdict(self) -> str:
        if self.low < self.estimate.low and self.estimate.high < self.high:
            return "holds"
        return "fails" if self.estimate.high < self.low or self.estimate.low > self.high else "undecided"


@dataclass(frozen=True)
class Study:
    exchange: LinkExchange
    runs: Sequence[SeededRun]

    def finals(self, condition: str, measure: str = "mean") -> list[float]:
        return [run.traces[condition].final(measure) for run in self.runs]

    def spreads(self, condition: str) -> list[float]:
        return [
            run.traces[condition].final("best") - run.traces[condition].final("worst") for run in self.runs
        ]

    def moves(self, condition: str) -> float:
        return fmean(run.traces[condition].moves for run in self.runs)

    @property
    def benchmarks(self) -> dict[str, Interval]:
        return {name: interval(run.benchmarks[name] for run in self.runs) for name in self.runs[0].benchmarks}

    @property
    def findings(self) -> list[Finding]:
        """The three findings of Rovatsos, Rahwan, Fischer and Weiss, and whether learning is what brings them."""
        upper = [run.benchmarks["politically_correct"] for run in self.runs]
        scale = abs(fmean(upper))
        return [
            *(
                Finding(
                    f"{regime} comes near the upper benchmark",
                    "mean less the benchmark",
                    difference(self.finals(regime), upper),
                    low=-NEAR * scale,
                )
                for regime in REGIMES
            ),
            Finding(
                "the two regimes are about equal",
                "mean, interest-based less proposal-based",
                difference(self.finals(INTERESTS), self.finals(PROPOSALS)),
                -EQUAL * scale,
                EQUAL * scale,
            ),
            Finding(
                "interest-based has the smaller spread",
                "spread, interest-based less proposal-based",
                difference(self.spreads(INTERESTS), self.spreads(PROPOSALS)),
                high=0,
            ),
            *(
                Finding(
                    f"learning raises utility in {regime}",
                    "mean, learners less non-learners",
                    difference(self.finals(regime), self.finals(regime + NO_LEARNING)),
                    low=0,
                )
                for regime in REGIMES
            ),
        ]

    def as_json(self) -> dict[str, Any]:
        estimates = {c: {m: interval(self.finals(c, m)) for m in MEASURES} for c in CONDITIONS}
        return {
            "runs": len(self.runs),
            "results": {c: {m: e.mean for m, e in row.items()} for c, row in estimates.items()},
            "intervals": {c: {m: e.as_json() for m, e in row.items()} for c, row in estimates.items()},
            "moves": {condition: self.moves(condition) for condition in CONDITIONS},
            "benchmarks": {name: estimate.mean for name, estimate in self.benchmarks.items()},
            "findings": [
                {"claim": f.claim, "verdict": f.verdict, "measure": f.measure, **f.estimate.as_json()}
                for f in self.findings
            ],
        }

    def summary(self) -> str:
        size, count = self.exchange, len(self.runs)
        lines = [
            f"{size.agents} sites, {size.rounds} rounds, {count} run{'s' * (count > 1)}. "
            "Utility over the last quarter of the rounds, with 95% intervals.\n",
            f"{'':28}{''.join(f'{measure:24}' for measure in MEASURES)}moves a run",
        ]
        for condition in CONDITIONS:
            cells = "".join(f"{interval(self.finals(condition, m)):.2f}".ljust(24) for m in MEASURES)
            lines.append(f"{condition:28}{cells}{self.moves(condition):.0f}")
        lines.append("\nBenchmarks for the mean")
        lines += [f"  {name.replace('_', ' '):26}{value:.2f}" for name, value in self.benchmarks.items()]
        lines.append("\nFindings")
        lines += [f"  {f.verdict:10} {f.claim}: {f.estimate:+.2f} ({f.measure})" for f in self.findings]
        return "\n".join(lines)


def learn(
    exchange: LinkExchange, *, runs: int | None = None, seed: int = 0, jobs: int | None = None
) -> Study:
    """Run the exchange under both regimes, with and without learning, in `jobs` processes or one for each core.

    The result depends on the seed and not on the number of processes.
    """
    seeds = [f"{seed} {number}" for number in range(runs or exchange.runs)]
    done = dict(in_parallel(partial(_run, exchange, seeds[0]), seeds, workers=jobs))
    return Study(exchange, [done[seed] for seed in seeds])


def _run(exchange: LinkExchange, sampled: str, seed: str) -> SeededRun:
    opinions, utility = exchange.opinions_for(seed), exchange.utility

    def trace(condition: str) -> Trace:
        regime = REGIMES.get(condition.removesuffix(NO_LEARNING))
        web = Web(opinions, utility)
        society = Society(web, regime, learns=condition in REGIMES, term=exchange.term, seed=seed)
        curve, moves, last = [], 0, list[Record]()
        for _ in range(exchange.rounds):
            records, utilities = society.play_round(), web.utilities()
            curve.append((fmean(utilities), max(utilities), min(utilities)))
            moves += sum(len(record.moves) for record in records)
            last = records or last
        return Trace(np.array(curve), moves, tuple(last) if seed == sampled else ())

    benchmarks = {
        "politically_correct": fmean(sincere_web(opinions, utility, 0).utilities()),
        "honest": fmean(sincere_web(opinions, utility, RATINGS[0]).utilities()),
        "no_negotiation": trace("no negotiation").final("mean"),
    }
    return SeededRun({condition: trace(condition) for condition in CONDITIONS}, benchmarks)
