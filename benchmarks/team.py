"""The rescue team with ever more swarm robots, beside `argue` among the same agents.

    python benchmarks/team.py [--members 24 48 120 240]

The first table is with given libraries, and each time is the least of three in processor seconds. The second lets
every swarm robot plan and propose, from an empty cache, and counts the planner's runs.
"""

import argparse
import os
import tempfile
import time
from dataclasses import replace
from unittest.mock import patch

from dialogue import argue, copy_example, deliberate, read_scenario
from dialogue.games.team.report import transcript
from planning import parse_plan, reschedule
from planning.library import Planner

SCANS = [*(f"scan s{number}" for number in range(1, 13)), "map-ruins", "crawl base yard"]
CELLAR = ["dig cellar", "haul cellar", "treat cellar"]
YARD = ["dig yard", "haul yard"]
BACK = ["crawl cellar yard", "drive cellar yard"]
LIBRARIES = {
    "digger": [[*SCANS, "drive base yard", *YARD, "crawl yard cellar", "drive yard cellar", *CELLAR]],
    "first-aid": [
        [*SCANS, "crawl yard cellar", "drive base cellar", *CELLAR, *BACK, *YARD],
        [*SCANS, "crawl yard cellar", "drive base yard", "drive yard cellar", *CELLAR, *BACK, *YARD],
    ],
}


def rescue(members, *, planning=False):
    """The bundled example with this many members. Either the swarm may plan too, or nobody does."""
    with tempfile.TemporaryDirectory() as folder:
        file = copy_example("rescue", folder)
        file.write_text(file.read_text().replace("count = 20", f"count = {members - 4}"))
        scenario = read_scenario(file)
    if planning:
        swarm = (name for name in scenario.agents if name.startswith("swarm"))
        return replace(scenario, proposers=(*scenario.proposers, *swarm))
    parties = {
        name: replace(party, library=0, plans=tuple(timed(party.task, p) for p in LIBRARIES.get(name, ())))
        for name, party in scenario.parties.items()
    }
    return replace(scenario, parties=parties)


def timed(task, actions):
    return reschedule(task, parse_plan("\n".join(f"({action})" for action in actions)))


def measured(dialogue, scenario):
    seconds = []
    for _ in range(3):
        began = time.process_time()
        outcome = dialogue(scenario, time_limit=600)
        seconds.append(time.process_time() - began)
    assert outcome.agreed
    return outcome, min(seconds)


def planner_runs(scenario):
    counting = patch.object(Planner, "solve", autospec=True, side_effect=Planner.solve)
    with (
        tempfile.TemporaryDirectory() as cache,
        patch.dict(os.environ, PLANMOOT_CACHE=cache),
        counting as runs,
    ):
        began = time.perf_counter()
        assert deliberate(scenario).agreed
        return runs.call_count, time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--members", type=int, nargs="+", default=[24, 48, 120, 240])
    options = parser.parse_args()
    print("members  moves  each  seconds  lines  argue: moves  seconds  x team")
    for members in options.members:
        scenario = rescue(members)
        outcome, seconds = measured(deliberate, scenario)
        moves, lines = len(outcome.record.moves), transcript(outcome.record).count("\n")
        row = f"{members:7}  {moves:5}  {moves / members:4.1f}  {seconds:7.2f}  {lines:5}"
        peer, theirs = measured(argue, scenario)
        print(f"{row}  {len(peer.record.moves):12}  {theirs:7.2f}  {theirs / seconds:6.1f}", flush=True)
    print("\nmembers  planner runs  seconds by the clock")
    for members in (options.members[0], options.members[-1]):
        runs, seconds = planner_runs(rescue(members, planning=True))
        print(f"{members:7}  {runs:12}  {seconds:20.1f}", flush=True)


if __name__ == "__main__":
    main()
