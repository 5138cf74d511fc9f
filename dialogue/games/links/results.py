"""The folder of results that `learn --out` writes."""

import json
from pathlib import Path

from dialogue.games.links.regimes import REGIMES
from dialogue.games.links.study import Study
from dialogue.referee.record import record_text
from planning.files import PathLike
from planning.outputs import OutputFolder, has_signature, json_object

_FIGURES, _PLOT, _ENCOUNTERS = "results.json", "performance.svg", "*/encounter-*.json"


def write_study(study: Study, folder: PathLike) -> None:
    """Write the figures, the plot, and the records of the learners' last encounters in the first run."""
    from dialogue.games.links.plots import performance_plot, svg  # Matplotlib is slow to load.

    texts = {
        f"{regime}/encounter-{number}.json": record_text(record)
        for regime in REGIMES
        for number, record in enumerate(study.runs[0].traces[regime].last_round, 1)
    }
    texts |= {_PLOT: svg(performance_plot(study)), _FIGURES: json.dumps(study.as_json(), indent=1) + "\n"}
    _folder(folder).write(texts, stale=_ENCOUNTERS)


def check_study_folder(folder: PathLike) -> None:
    """Raise `InputError` unless a study may be written here."""
    _folder(folder).check([_FIGURES, _PLOT, *_encounters(Path(folder))])


def _encounters(folder: Path) -> list[str]:
    return [
        f"{file.parent.name}/{file.name}" for file in folder.glob(_ENCOUNTERS) if file.parent.name in REGIMES
    ]


def _folder(path: PathLike) -> OutputFolder:
    return OutputFolder(Path(path), "study", _study_files)


def _study_files(folder: Path) -> list[str]:
    if not {"results", "benchmarks"} <= json_object(folder / _FIGURES).keys():
        return []
    records = [name for name in _encounters(folder) if "moves" in json_object(folder / name)]
    return [_FIGURES, *[_PLOT] * has_signature(folder / _PLOT, ".*Matplotlib"), *records]
