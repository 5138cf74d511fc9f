"""Many seeded runs of the link exchange, with and without learning, and what they show."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dialogue.games.links.reader import LinkExchange
from dialogue.games.links.regimes import REGIMES
from dialogue.games.links.society import Society
from dialogue.games.links.web import RATINGS, DeterredVisitors, Web, sincere_web
from dialogue.referee.record import Record
from dialogue.support.intervals import Interval, difference, interval
from dialogue.support.pool import in_parallel
from planning.words import counted

MEASURES = ("mean", "best", "worst")
NO_LEARNING = "-no-learning"
CONDITIONS = tuple(regime + suffix for regime in REGIMES for suffix in ("", NO_LEARNING))
PROPOSALS, INTERESTS = REGIMES

NEAR = 0.05
"""What "near" and "about equal" mean, as a share of the upper benchmark.

Sites that never negotiate end about twice as far below it.
"""


@dataclass(frozen=True)
class SocietyRun:
    """One society's run. `curve` has the mean, best and worst utility after each round."""

    curve: NDArray[np.float64]
    moves: int
    last_round: tuple[Record, ...]

    def final(self, measure: str) -> float:
        """The average over the last quarter of the rounds."""
        return float(self.curve[len(self.curve) * 3 // 4 :, MEASURES.index(measure)].mean())


class SeededRun(NamedTuple):
    """The results of all conditions and benchmarks for the same opinions, so that they can be compared in pairs."""

    traces: Mapping[str, SocietyRun]
    benchmarks: Mapping[str, float]


class StudyFinding(NamedTuple):
    """A claim that `estimate` lies between two bounds. It is undecided if the interval contains a bound."""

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
    """The result of `learn`. A condition is a regime, with or without learning."""

    exchange: LinkExchange
    runs: Sequence[SeededRun]

    def finals(self, condition: str, measure: str = "mean") -> list[float]:
        """For each run, the average utility over the last quarter of the rounds."""
        return [run.traces[condition].final(measure) for run in self.runs]

    def spreads(self, condition: str) -> list[float]:
        """For each run, the final utility of the best site minus that of the worst."""
        societies = (run.traces[condition] for run in self.runs)
        return [society.final("best") - society.final("worst") for society in societies]

    def moves(self, condition: str) -> float:
        """The mean number of moves in a run."""
        return fmean(run.traces[condition].moves for run in self.runs)

    @property
    def benchmarks(self) -> dict[str, Interval]:
        return {name: interval(run.benchmarks[name] for run in self.runs) for name in self.runs[0].benchmarks}

    @property
    def findings(self) -> list[StudyFinding]:
        """The three findings of Rovatsos, Rahwan, Fischer and Weiss, and whether learning and negotiation pay."""
        upper = [run.benchmarks["politically_correct"] for run in self.runs]
        alone = [run.benchmarks["no_negotiation"] for run in self.runs]
        near, findings = NEAR * abs(fmean(upper)), []

        def test(claim: str, measure: str, ours: list[float], theirs: list[float], **bounds: float) -> None:
            findings.append(StudyFinding(claim, measure, difference(ours, theirs), **bounds))

        for regime in REGIMES:
            claim, measure = f"{regime} comes near the upper benchmark", "mean less the benchmark"
            test(claim, measure, self.finals(regime), upper, low=-near)

        claim, measure = "the two regimes are about equal", "mean, interest-based less proposal-based"
        test(claim, measure, self.finals(INTERESTS), self.finals(PROPOSALS), low=-near, high=near)

        claim, measure = "interest-based has the smaller spread", "spread, interest-based less proposal-based"
        test(claim, measure, self.spreads(INTERESTS), self.spreads(PROPOSALS), high=0)

        for regime in REGIMES:
            claim, measure = f"learning raises utility in {regime}", "mean, learners less non-learners"
            test(claim, measure, self.finals(regime), self.finals(regime + NO_LEARNING), low=0)

        for regime in REGIMES:
            claim, measure = f"{regime} beats no negotiation", "mean, learners less sites that never talk"
            test(claim, measure, self.finals(regime), alone, low=0)
        return findings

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
            f"{size.agents} sites, {size.rounds} rounds, {counted(count, 'run')}. "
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
        if isinstance(size.utility.visitors, DeterredVisitors):
            advice = "For one that fits the paper, write format = 2 in the file."
            lines.append(f"\nThis is the utility of format 1. {advice}")
        return "\n".join(lines)


def learn(
    exchange: LinkExchange, *, runs: int | None = None, seed: int = 0, jobs: int | None = None
) -> Study:
    """Run the exchange under both regimes, with and without learning, in `jobs` processes or one for each core.

    The result depends on the seed and not on the number of processes.

    >>> from dataclasses import replace
    >>> from dialogue import copy_example, read_link_exchange
    >>> exchange = replace(read_link_exchange(copy_example("link-exchange", ".")), agents=3, rounds=4)
    >>> study = learn(exchange, runs=2, jobs=1)
    >>> study.findings[0].claim, study.findings[0].estimate.runs
    ('proposal-based comes near the upper benchmark', 2)
    """
    seeds = [f"{seed} {number}" for number in range(runs or exchange.runs)]
    done = dict(in_parallel(partial(_run, exchange, seeds[0]), seeds, workers=jobs))
    return Study(exchange, [done[seed] for seed in seeds])


def _run(exchange: LinkExchange, recorded_seed: str, seed: str) -> SeededRun:
    """Run every condition with one seed. Only the run with `recorded_seed` keeps its last encounters."""
    opinions, utility = exchange.opinions_for(seed), exchange.utility

    def society_run(condition: str) -> SocietyRun:
        regime = REGIMES.get(condition.removesuffix(NO_LEARNING))
        web = Web(opinions, utility)
        society = Society(web, regime, learns=condition in REGIMES, term=exchange.term, seed=seed)
        run = run_society(society, exchange.rounds)
        return run if seed == recorded_seed else replace(run, last_round=())

    benchmarks = {
        "politically_correct": fmean(sincere_web(opinions, utility, 0).utilities()),
        "honest": fmean(sincere_web(opinions, utility, RATINGS[0]).utilities()),
        "no_negotiation": society_run("no negotiation").final("mean"),
    }
    return SeededRun({condition: society_run(condition) for condition in CONDITIONS}, benchmarks)


def run_society(society: Society, rounds: int) -> SocietyRun:
    curve, moves, last = [], 0, list[Record]()
    for _ in range(rounds):
        records, utilities = society.play_round(), society.web.utilities()
        curve.append((fmean(utilities), max(utilities), min(utilities)))
        moves += sum(len(record.moves) for record in records)
        last = records or last
    return SocietyRun(np.array(curve), moves, tuple(last))
