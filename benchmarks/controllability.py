"""Dynamic controllability against the labelled networks of Akmal, Ammons, Li and Boerkoel (ICAPS 2019).

    python benchmarks/controllability.py FOLDER

FOLDER is `dataset` in a copy of HEATlab/Prob-in-Ctrl. Each network that is labelled controllable is also carried out
for random and extreme outcomes, and must keep all of its constraints.
"""

import json
import sys
from collections import Counter
from fractions import Fraction
from pathlib import Path

import numpy as np

from planning.timing.network import Gap, Network, between
from planning.uncertainty.dispatch import Dispatcher
from planning.uncertainty.guarantee import control_of
from planning.uncertainty.links import ContingentLink, UncertainNetwork, rigid

TICKS = 10**6
OUTCOMES = 200


def read_network(path):
    """Node 0 is time 0. A link that starts at the end of another starts at a point of its own, tied to that end."""
    data = json.loads(path.read_text())
    points = 1 + max(node["node_id"] for node in data["nodes"])
    constraints, links = [between(0, 0, 0), *(between(point, 0) for point in range(1, points))], []
    ends = {edge["second_node"] for edge in data["constraints"] if edge["type"] == "stcu"}
    for edge in data["constraints"]:
        first, last = edge["first_node"], edge["second_node"]
        low, high = (float(edge[key]) for key in ("min_duration", "max_duration"))
        low, high = (round(Fraction(x) * TICKS) if np.isfinite(x) else None for x in (low, high))
        if edge["type"] == "stcu":
            if first in ends:
                constraints += rigid(first, points, 0)
                first, points = points, points + 1
            links.append(ContingentLink(first, last, low, high))
            continue
        constraints += [Gap(first, last, low)] if low is not None else []
        constraints += [Gap(last, first, -high)] if high is not None else []
    return UncertainNetwork(Network(range(points), constraints), links)


def is_carried_out(uncertain):
    shares = np.random.default_rng(0).random((len(uncertain.links), OUTCOMES))
    shares[:, : OUTCOMES // 2] = shares[:, : OUTCOMES // 2].round()
    durations = np.array(
        [link.shortest + row * link.width for link, row in zip(uncertain.links, shares, strict=True)]
    )
    dispatcher = Dispatcher(uncertain, [], {})
    return dispatcher.keeps_constraints(dispatcher.times(durations)).all()


def main(folder):
    for label, is_controllable in (("dynamically_controllable", True), ("uncontrollable", False)):
        found = Counter()
        for path in sorted(Path(folder, label).glob("*.json")):
            uncertain = read_network(path)
            guarantee = control_of(uncertain).guarantee
            found[guarantee] += 1
            if (guarantee != "none") != is_controllable:
                print(f"  {path.name} is labelled otherwise")
            elif any(link.shortest < 0 for link in uncertain.links):
                found["with a negative duration, and so not carried out"] += 1
            elif is_controllable and not is_carried_out(uncertain):
                print(f"  {path.name}: an outcome broke a constraint")
        print(f"{label}: {dict(found)}")


if __name__ == "__main__":
    main(sys.argv[1])
