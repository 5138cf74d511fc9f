"""Experiments on a real Dask scheduler and worker processes, all on 127.0.0.1."""

import json
import shutil
import socket
from contextlib import contextmanager

import pytest

from dialogue import run_experiment
from dialogue.support import pool
from tests.dialogue.experiment.grids import COUNTING, grid, lines, started, untimed
from tests.dialogue.scenario.test_perturb import FILES
from tests.planning.engines.processes import eventually, noted
from tests.support import run

pytest.importorskip("distributed")

LOCAL = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    """The address of a scheduler that gives up on a job as soon as its worker dies, so that we must retry it."""
    file = tmp_path_factory.mktemp("scheduler") / "scheduler.json"
    options = (*LOCAL, "--port", 0, "--scheduler-file", file)
    with started(
        "dask", "scheduler", *options, cwd=file.parent, DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES=0
    ):
        assert eventually(lambda: file.exists() and file.read_text().rstrip().endswith("\n}"))
        yield json.loads(file.read_text())["address"]


@contextmanager
def worker(scheduler, folder, **variables):
    folder.mkdir()
    options = (*LOCAL, "--nthreads", 1, "--no-nanny", "--local-directory", folder)
    with started("dask", "worker", scheduler, *options, cwd=folder, **variables) as process:
        yield process


def test_workers_with_no_files_give_the_local_rows_though_one_is_killed(tmp_path, monkeypatch, scheduler):
    inputs, out, pid = tmp_path / "inputs", tmp_path / "out", tmp_path / "pid"
    path = grid(inputs, scenarios="B?.toml", rules=["classic", "fair"], strategies="counted", seeds=3)
    (plugin := inputs / "counting.py").write_text(COUNTING)
    monkeypatch.setenv("STARTED", str(tmp_path / "log"))
    run_experiment(path, tmp_path / "local", plugins=[plugin], plots=False)
    command = ("experiment", path, "--plugin", plugin, "--out", out, "--scheduler", scheduler)
    with started("planmoot", *command, cwd=tmp_path) as experiment:
        assert eventually((out / "inputs.json").exists)
        shutil.rmtree(inputs)
        with worker(scheduler, tmp_path / "doomed", STALLED=pid, PYTHONHASHSEED=1) as doomed:
            assert noted(pid).pid == doomed.pid
            with worker(scheduler, tmp_path / "other", PYTHONHASHSEED=2):
                assert eventually(lambda: lines(out / "runs.csv") > 1 + 4)
                assert experiment.poll() is None
                doomed.kill()
                assert experiment.wait(120) == 0
    assert untimed(out) == untimed(tmp_path / "local")
    assert len(untimed(out)) == 30


def test_a_worker_plans_for_a_perturbed_problem(tmp_path, scheduler):
    table = f'[[perturb]]\ndomain = "{FILES[0]}"\nproblems = ["{FILES[1]}"]\nerrors = 1\n'
    path = grid(tmp_path, table, scenarios=[], rules="fair")
    with worker(scheduler, tmp_path / "worker"):
        (row,) = run_experiment(path, scheduler=scheduler, plots=False).rows
    assert (row.status, row.error) == ("agreed", "")
    assert len(list(tmp_path.glob("grid-results/plans/*.plan"))) == 1


def test_a_run_that_kills_every_worker_is_a_row(tmp_path, scheduler):
    path, plugin = grid(tmp_path, strategies="dies"), tmp_path / "deadly.py"
    plugin.write_text("import os, dialogue\ndialogue.strategy('dies')(lambda hearing: os._exit(9))\n")
    with worker(scheduler, tmp_path / "first") as first, worker(scheduler, tmp_path / "second") as second:
        (row,) = run_experiment(path, scheduler=scheduler, plugins=[plugin], plots=False).rows
        assert (first.wait(60), second.wait(60)) == (9, 9)
    assert (row.status, "process died" in row.error) == ("failed", True)


def test_no_scheduler_is_bad_usage(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = run("experiment", grid(tmp_path), "--scheduler", f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert result.exit_code == 2
    assert "There is no Dask scheduler at tcp://127.0.0.1:" in result.stderr
