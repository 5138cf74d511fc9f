"""The folder of results that `learn --out` writes."""

import json
from pathlib import Path

from dialogue.learning.links.regimes import REGIMES
from dialogue.learning.links.study import Study
from dialogue.protocol.record import write_record
from planning.files import PathLike, write_text


def write_study(study: Study, folder: PathLike) -> None:
    """Write the figures, the plot, and the records of the learners' last encounters in the first run."""
    from dialogue.learning.links.plots import performance_plot, svg  # Matplotlib is slow to load.

    write_text(Path(folder, "results.json"), json.dumps(study.as_json(), indent=1) + "\n")
    write_text(Path(folder, "performance.svg"), svg(performance_plot(study)))
    for regime in REGIMES:
        for earlier in Path(folder, regime).glob("encounter-*.json"):
            earlier.unlink()
        for number, record in enumerate(study.runs[0].traces[regime].last_round, 1):
            write_record(Path(folder, regime, f"encounter-{number}.json"), record)
