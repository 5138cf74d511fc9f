"""Two controls for the link exchange, on the opinions and seeds of the bundled example.

    python -m benchmarks.learning [--runs N]

One takes the long-term value of frames away from the learners. The other starts the sites at the upper benchmark,
to see how much of it they keep.
"""

import argparse
from statistics import fmean

from dialogue import read_link_exchange
from dialogue.frames.learner import Learner
from dialogue.games.links.regimes import REGIMES
from dialogue.games.links.society import Society
from dialogue.games.links.study import run_society
from dialogue.games.links.web import Web, sincere_web
from dialogue.support.intervals import difference, interval
from dialogue.support.pool import in_parallel
from tests.pages import ROOT

EXCHANGE = read_link_exchange(ROOT / "problems/link-exchange/scenario.toml")


class ShortSightedLearner(Learner):
    def long_term_value(self, frame, partner):
        return 0.0


def final_utilities(seed):
    opinions, utility = EXCHANGE.opinions_for(seed), EXCHANGE.utility

    def final(web, regime, is_short_sighted=False):
        society = Society(web, REGIMES.get(regime), learns=True, term=EXCHANGE.term, seed=seed)
        if is_short_sighted:
            society.learners = {site: ShortSightedLearner(REGIMES[regime].frames) for site in web.sites}
        return run_society(society, EXCHANGE.rounds).final("mean")

    row = {"upper benchmark": fmean(sincere_web(opinions, utility, 0).utilities())}
    for regime in REGIMES:
        row[regime] = final(Web(opinions, utility), regime)
        row[f"{regime}, no long-term value"] = final(Web(opinions, utility), regime, is_short_sighted=True)
    for regime in (*REGIMES, "no negotiation"):
        row[f"{regime}, from the upper benchmark"] = final(sincere_web(opinions, utility, 0), regime)
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--runs", type=int, default=EXCHANGE.runs)
    seeds = [f"0 {number}" for number in range(parser.parse_args().runs)]
    rows = [row for _, row in in_parallel(final_utilities, seeds, unit="run")]
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    for name, column in columns.items():
        print(f"{name:46}{interval(column):.2f}")
    for regime in REGIMES:
        gain = difference(columns[regime], columns[f"{regime}, no long-term value"])
        print(f"{regime}: the long-term value adds {gain:+.2f}")
