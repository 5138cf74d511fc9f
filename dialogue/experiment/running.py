"""Running a grid, from its file to its folder of results."""

import json
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from hashlib import blake2b
from pathlib import Path
from typing import Any

from dialogue.experiment import jobs as work
from dialogue.experiment.cluster import on_cluster
from dialogue.experiment.grid import Perturbed, Source, read_grid
from dialogue.experiment.journal import journal_in, summary_folder
from dialogue.experiment.results import Results
from dialogue.experiment.rows import Cell, Row
from dialogue.scenario.model import Party
from dialogue.support.plugins import plugged_in, read_plugins
from dialogue.support.pool import in_parallel
from planning.errors import UsageError
from planning.files import PathLike, protecting_inputs, write_text
from planning.model.task import Task
from planning.pddl.plans import read_plan
from planning.pddl.writer import domain_text, problem_text

Spread = Callable[..., Iterator[tuple[Any, Any]]]


@protecting_inputs()
def run_experiment(
    path: PathLike,
    out: PathLike | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    plugins: Iterable[PathLike] = (),
    time_limit: float | None = None,
    seed: int = 0,
    engines: Sequence[str] = (),
    plots: bool = True,
) -> Results:
    """Hold every dialogue of the grid in a file, and write runs.csv, a summary and plots in the folder `out`.

    They run in `jobs` processes, by default one for each core, or on the Dask cluster of a `scheduler`. With
    `resume`, only those that runs.csv lacks are held. `seed` is added to each of the grid's seeds.
    """
    if resume and overwrite:
        raise UsageError("Give --resume or --overwrite, not both.")
    if jobs and scheduler:
        raise UsageError(
            "--jobs is for the local cores. With --scheduler, the cluster's workers set the pace."
        )
    loaded = read_plugins(plugins)
    with plugged_in(*loaded):
        grid = read_grid(path, seed)
    folder = Path(path).with_name(f"{Path(path).stem}-results") if out is None else Path(out)
    settings = work.Settings(time_limit or grid.time_limit, tuple(engines), loaded)
    spread: Spread = (
        partial(on_cluster, scheduler=scheduler) if scheduler else partial(in_parallel, workers=jobs)
    )
    with journal_in(folder, _inputs(grid.sources, settings), resume=resume, overwrite=overwrite) as journal:
        pending = [cell for cell in grid.cells if cell not in journal.rows]
        sources = {cell.scenario: grid.sources[cell.scenario] for cell in pending}
        journal.extend(_rows(pending, _with_plans(sources, folder, settings, spread), settings, spread))
        journal.rewrite(grid.cells)
        perturbed = frozenset(name for name, source in grid.sources.items() if isinstance(source, Perturbed))
        results = Results(folder, [journal.rows[cell] for cell in grid.cells], perturbed, grid.published)
        texts = {
            "summary.json": json.dumps(results.as_json(), indent=1) + "\n",
            "summary.txt": f"{results}\n",
        }
        if plots:
            from dialogue.experiment.plots import draw  # Matplotlib takes a second to import.

            texts.update(draw(results))
        summary_folder(folder).write(texts)
    return results


def _rows(
    cells: Sequence[Cell], sources: Mapping[str, Source | str], settings: work.Settings, spread: Spread
) -> Iterator[Row]:
    """A source that is text says why its dialogues cannot be held."""
    pickled = {name: pickle.dumps(source) for name, source in sources.items()}
    dialogues = []
    for cell in cells:
        if isinstance(reason := sources[cell.scenario], str):
            yield work.failed(cell, reason)
        else:
            dialogues.append(work.Dialogue(cell, pickled[cell.scenario]))
    yield from (row for _, row in spread(partial(work.hold, settings), dialogues, lost=work.lost_dialogue))


def _with_plans(
    sources: Mapping[str, Source], folder: Path, settings: work.Settings, spread: Spread
) -> dict[str, Source | str]:
    """Each perturbed problem gets one plan for all its seeds. It is saved, so that a resumed run has the same."""
    planless = {
        n: source for n, source in sources.items() if isinstance(source, Perturbed) and source.plan is None
    }
    files = {
        name: folder / "plans" / f"{Path(name.rpartition(':')[0]).name}-{_mark(_text(source.task))[:8]}.plan"
        for name, source in planless.items()
    }
    missing = {str(file): planless[name].task for name, file in files.items() if not file.exists()}
    reasons = {}
    for (file, _), found in spread(
        partial(work.search, settings), list(missing.items()), lost=work.lost_search, unit="plan"
    ):
        if isinstance(found, str):
            reasons[file] = found
        else:
            write_text(file, str(found))
    ready = {
        name: reasons.get(str(file)) or planless[name]._replace(plan=read_plan(file))
        for name, file in files.items()
    }
    return {**sources, **ready}


def _inputs(sources: Mapping[str, Source], settings: work.Settings) -> dict[str, str]:
    """Fingerprints of the models as read, so that a comment or a move to another folder changes none."""
    marks = {
        "the time limit": str(float(settings.time_limit)),
        "the engines": ", ".join(settings.engines),
        "the plug-ins": _mark([plugin.source for plugin in settings.plugins]),
    }
    for name, source in sources.items():
        if isinstance(source, Perturbed):
            marks[name] = _mark([_text(source.task), str(source.plan)])
        else:
            marks[name] = _mark([source.agents, source.proposers, *map(_side, source.parties.values())])
    return marks


def _side(party: Party) -> list[object]:
    """In the words of the files, which a later release will spell the same."""
    return [
        _text(party.task),
        [(plan.name, str(plan)) for plan in party.plans],
        [
            (v.name, str(v.measure), str(v.promoted_if), str(v.demoted_if))
            for v in (*party.prefers, *party.values.values())
        ],
        [(str(belief.about), belief.level, belief.source, belief.reasons) for belief in party.beliefs],
        party.performs and list(map(str, party.performs)),
        (party.library, party.confidence, party.strategy),
    ]


def _text(task: Task) -> str:
    domain = domain_text(task).replace(" :action-costs", " :fluents", 1)  # As the first release wrote it.
    return f"{domain}{problem_text(task)}{[(norm.name, str(norm)) for norm in task.norms]}"


def _mark(content: object) -> str:
    return blake2b(str(content).encode(), digest_size=16).hexdigest()
