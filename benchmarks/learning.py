"""How well `learn` uses the cores, and who gains from the deals of the link exchange.

python benchmarks/learning.py [--runs N]
"""

import argparse
import os
from dataclasses import replace
from itertools import product
from time import perf_counter

from dialogue.games.links.reader import LinkExchange
from dialogue.games.links.regimes import REGIMES
from dialogue.games.links.society import Society
from dialogue.games.links.study import learn
from dialogue.games.links.web import Web
from dialogue.support.intervals import interval


def cores(runs):
    exchange, results, seconds = replace(LinkExchange(), runs=runs), [], []
    for jobs in (1, None):
        start = perf_counter()
        results.append(learn(exchange, jobs=jobs).as_json())
        seconds.append(perf_counter() - start)
    print(
        f"{runs} runs: {seconds[0]:.0f} s in one process, {seconds[1]:.0f} s on {os.cpu_count()} cores",
        end="",
    )
    print(f" ({seconds[0] / seconds[1]:.2f}x); the same results: {results[0] == results[1]}")


class RecordingWeb(Web):
    """A web that records every site's gain from each change of a link."""

    def set_link(self, link):
        self.changes.append((link, {site: self.gain(site, link) for site in self.sites}))
        super().set_link(link)


def gains(regime, learns, seed):
    """The total gain from a run's deals for the openers, for the sites that were asked, and for all others."""
    exchange = LinkExchange()
    web = RecordingWeb(exchange.opinions_for(seed), exchange.utility)
    society, totals = Society(web, regime, learns=learns, term=exchange.term, seed=seed), [0, 0, 0]
    for _ in range(exchange.rounds):
        web.changes = []
        for record in society.play_round():
            opener, asked = record.context.agents
            for gain in (dict(web.changes)[m.content.link] for m in record.moves if m.locution == "do"):
                shares = gain[opener], gain[asked], sum(gain.values()) - gain[opener] - gain[asked]
                totals = [total + share for total, share in zip(totals, shares, strict=True)]
    return totals


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=8)
    runs = parser.parse_args().runs
    for (name, regime), learns in product(REGIMES.items(), (True, False)):
        columns = zip(*(gains(regime, learns, f"0 {run}") for run in range(runs)), strict=True)
        parts = zip(("openers", "those asked", "third parties"), map(interval, columns), strict=True)
        print(
            f"{name}, learning {learns}:",
            ", ".join(f"{who} {total:+.1f}" for who, total in parts),
            flush=True,
        )
    cores(runs)
