"""Running a grid, from its file to its folder of results."""

import json
import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from hashlib import blake2b
from pathlib import Path

from dialogue.experiment import jobs as work
from dialogue.experiment.folder import SUMMARIES, open_runs_file
from dialogue.experiment.grid import Grid, Perturbed, Source, read_grid
from dialogue.experiment.results import ExperimentResults
from dialogue.experiment.rows import Row, RunSettings, failed_row
from dialogue.scenario.model import Party
from dialogue.support.plugins import plugged_in, read_plugins
from dialogue.support.pool import Start, cluster_workers, local_workers, run_jobs
from dialogue.support.wire import to_json
from planning.errors import UsageError
from planning.files import PathLike, protecting_inputs, write_text
from planning.model.task import Task
from planning.outputs import write_file
from planning.pddl.plans import read_plan
from planning.pddl.writer import domain_text, problem_text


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
) -> ExperimentResults:
    """Run every dialogue of the grid in a file, and write runs.csv, a summary and plots in the folder `out`.

    The dialogues run in `jobs` processes, by default one for each core, or on the Dask cluster of a `scheduler`.
    With `resume`, only the dialogues that runs.csv lacks are run. `seed` is added to each of the grid's seeds.

    >>> from dialogue import copy_example
    >>> _ = copy_example("study", ".")
    >>> _ = Path("grid.toml").write_text('scenarios = ["B1.toml"]\\nstrategies = ["decisive", "s1"]')
    >>> results = run_experiment("grid.toml", jobs=1, plots=False)
    >>> [(row.strategy, row.status, row.questions) for row in results.rows]
    [('decisive', 'agreed', 7), ('s1', 'agreed', 18)]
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
    settings = work.SharedSettings(time_limit or grid.time_limit, tuple(engines), loaded)
    start: Start
    if scheduler:
        start = partial(cluster_workers, scheduler=scheduler)
    else:
        start = partial(local_workers, size=jobs, prepare=work.registrations())
    with open_runs_file(folder, _inputs(grid.sources, settings), resume=resume, overwrite=overwrite) as runs:
        pending = [cell for cell in grid.cells if cell not in runs.rows]
        runs.extend(_rows(pending, grid, folder, settings, start))
        runs.rewrite(grid.cells)
        perturbed = frozenset(name for name, source in grid.sources.items() if isinstance(source, Perturbed))
        results = ExperimentResults(
            folder, [runs.rows[cell] for cell in grid.cells], perturbed, grid.published
        )
        summary = json.dumps(results.as_json(), indent=1)
        texts = {"summary.json": f"{summary}\n", "summary.txt": f"{results}\n"}
        if plots:
            from dialogue.experiment.plots import plot_files  # Matplotlib takes a second to import.

            texts.update(plot_files(results))
        for name, text in texts.items():
            write_file(folder / name, text, SUMMARIES[name])
    return results


def _rows(
    cells: Sequence[RunSettings], grid: Grid, folder: Path, settings: work.SharedSettings, start: Start
) -> Iterator[Row]:
    """Run the cells and yield their rows."""
    sources = {cell.scenario: grid.sources[cell.scenario] for cell in cells}

    # One plan serves all the seeds of a perturbed problem. It is saved, so that a resumed experiment has the same.
    unplanned = {name: s for name, s in sources.items() if isinstance(s, Perturbed) and s.plan is None}
    files = {name: _plan_file(folder, name, source.task) for name, source in unplanned.items()}
    # Problems with the same name and text share a file, and so one search.
    missing = {file: unplanned[name].task for name, file in files.items() if not file.exists()}
    why_no_plan = {}
    search = partial(work.find_plan, settings)
    for (file, _), found in run_jobs(start, search, list(missing.items()), "plan", work.PROCESS_DIED):
        if isinstance(found, str):
            why_no_plan[file] = found
        else:
            write_text(file, str(found))
    for name, path in files.items():
        if path in why_no_plan:
            del sources[name]
            yield from (failed_row(cell, why_no_plan[path]) for cell in cells if cell.scenario == name)
        else:
            sources[name] = unplanned[name]._replace(plan=read_plan(path))

    # Each source is pickled once here, and not once for each of its runs.
    pickled = {name: pickle.dumps(source) for name, source in sources.items()}
    dialogues = [work.Dialogue(cell, pickled[cell.scenario]) for cell in cells if cell.scenario in sources]
    run = partial(work.run_dialogue, settings)
    for dialogue, row in run_jobs(start, run, dialogues, "run", work.PROCESS_DIED):
        yield failed_row(dialogue.cell, row) if isinstance(row, str) else row


def _plan_file(folder: Path, source_name: str, task: Task) -> Path:
    problem = Path(source_name.rpartition(":")[0]).name
    return folder / "plans" / f"{problem}-{_fingerprint(_task_text(task))[:8]}.plan"


def _inputs(sources: Mapping[str, Source], settings: work.SharedSettings) -> dict[str, str]:
    """Fingerprints of the settings and the parsed models. Editing a comment or moving a file changes none of them."""
    fingerprints = {
        "the time limit": str(float(settings.time_limit)),
        "the engines": ", ".join(settings.engines),
        "the plug-ins": _fingerprint([plugin.source for plugin in settings.plugins]),
    }
    for name, source in sources.items():
        if isinstance(source, Perturbed):
            fingerprints[name] = _fingerprint([_task_text(source.task), str(source.plan)])
        else:
            parties = map(_party_content, source.parties.values())
            shared = [to_json(source.shared)] if source.shared else []
            fingerprints[name] = _fingerprint([source.agents, source.proposers, *parties, *shared])
    return fingerprints


def _party_content(party: Party) -> list[object]:
    """What a party's fingerprint covers. It is in the files' own syntax, so that it is the same in later releases."""
    values = (*party.prefers, *party.values.values())
    return [
        _task_text(party.task),
        [(plan.name, str(plan)) for plan in party.plans],
        [(v.name, str(v.measure), str(v.promoted_if), str(v.demoted_if)) for v in values],
        [(str(belief.about), belief.level, belief.source, belief.reasons) for belief in party.beliefs],
        party.performs and list(map(str, party.performs)),
        (party.library, party.confidence, party.strategy),
    ]


def _task_text(task: Task) -> str:
    """The task as text. It says `:fluents` for `:action-costs`, so that the first release's results can be resumed."""
    domain = domain_text(task).replace(" :action-costs", " :fluents", 1)
    return f"{domain}{problem_text(task)}{[(norm.name, str(norm)) for norm in task.norms]}"


def _fingerprint(content: object) -> str:
    return blake2b(str(content).encode(), digest_size=16).hexdigest()
