"""The most moves that a memory of partners' offers and lags could save under the `handover` rules.

    python -m benchmarks.handover_memory SCENARIO...

Even with a perfect memory, each party must confirm its offers once and give its part once. So the ceiling is the
number of further moves of those two kinds before the first agreement.
"""

import argparse
from collections import Counter
from pathlib import Path

from dialogue import argue, read_scenario
from dialogue.games.handover.protocol.state import Stage

DRAFTING = (Stage.LEADING, Stage.PROVIDING)


def moves_to_first_agreement(record):
    """The number of moves in each stage."""
    stages, before = Counter(), record.protocol.start(record.context)
    for _, after in record.replay():
        stages[before.stage] += 1
        if (before := after).agreed:
            return stages
    raise SystemExit("No agreement.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("scenarios", nargs="+", type=Path)
    print(
        "| Job | All moves | To the first agreement | Further offers | Further parts | Ceiling, of all moves |"
    )
    for path in parser.parse_args().scenarios:
        record = argue(read_scenario(path)).record
        stages, parties, total = (
            moves_to_first_agreement(record),
            len(record.context.agents),
            len(record.moves),
        )
        offers, parts = (
            stages[Stage.OFFERING] - parties,
            max(0, sum(map(stages.__getitem__, DRAFTING)) - parties),
        )
        cells = path.parent.name, total, stages.total(), offers, parts, f"{(offers + parts) / total:.0%}"
        print("|", " | ".join(map(str, cells)), "|", flush=True)
