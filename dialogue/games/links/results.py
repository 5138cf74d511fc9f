"""The folder of results that `learn --out` writes."""

import json
from pathlib import Path

from dialogue.games.links.regimes import REGIMES
from dialogue.games.links.study import Study
from dialogue.referee.record import record_text
from planning.files import PathLike
from planning.outputs import OutputFolder

_FIGURES, _PLOT, _ENCOUNTERS = "results.json", "performance.svg", "encounter-*.json"
_KIND = "study"


def write_study(study: Study, folder: PathLike) -> None:
    """Write the figures, the plot, and the records of the learners' last encounters in the first run.

    >>> from dataclasses import replace
    >>> from dialogue import copy_example, learn, read_link_exchange
    >>> exchange = replace(read_link_exchange(copy_example("link-exchange", ".")), agents=3, rounds=4)
    >>> write_study(learn(exchange, runs=1, jobs=1), "learned")
    >>> sorted(path.name for path in Path("learned").iterdir())
    ['.planmoot.json', 'interest-based', 'performance.svg', 'proposal-based', 'results.json']
    """
    from dialogue.games.links.plots import performance_svg  # Matplotlib is slow to load.

    texts = {
        f"{regime}/encounter-{number}.json": record_text(record)
        for regime in REGIMES
        for number, record in enumerate(study.runs[0].traces[regime].last_round, 1)
    }
    texts |= {_PLOT: performance_svg(study), _FIGURES: json.dumps(study.as_json(), indent=1) + "\n"}
    OutputFolder(folder, _KIND).write(texts, stale=[f"*/{_ENCOUNTERS}"])


def check_study_folder(folder: PathLike) -> None:
    """Raise `InputError` unless a study may be written here."""
    path = Path(folder)
    records = [f"{regime}/{file.name}" for regime in REGIMES for file in (path / regime).glob(_ENCOUNTERS)]
    OutputFolder(path, _KIND).check([_FIGURES, _PLOT, *records])
