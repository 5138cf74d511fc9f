"""A job that crashes, hangs or takes too much memory harms no other job. No process outlives the workers."""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pytest

from planning.engines.memory import usable_memory
from planning.engines.workers import Workers, identity
from tests.planning.engines.processes import eventually, gone, noted

SPIN = "while True: pass"


@pytest.fixture
def workers():
    workers = Workers()
    yield workers
    workers.close()


def finish(workers, job, cpu=20):
    number = workers.start(job, cpu)
    ended = workers.wait(60)
    assert ended.job == number
    return ended


def sleeper(file, **options):
    """A job that runs a program, which notes its number and sleeps."""
    return partial(subprocess.run, ["sh", "-c", f"echo $$ > {file}; exec sleep 600"], **options)


def test_jobs_share_one_fork_server_and_have_groups_of_their_own(workers):
    servers = {finish(workers, os.getppid).result for _ in range(2)}
    groups = {finish(workers, os.getpgrp).result for _ in range(2)}
    assert (len(servers), len(groups)) == (1, 2) and os.getpgrp() not in groups


@pytest.mark.parametrize(
    "job", [os.abort, partial(int, "x"), partial(sys.exit, 0)], ids=["abort", "raise", "exit"]
)
def test_a_crash_costs_only_that_job(workers, job):
    ended = finish(workers, job)
    assert ended.result is None and ended.status and not ended.timed_out
    assert finish(workers, partial(pow, 2, 5)).result == 32


@pytest.mark.parametrize(
    "job",
    [partial(exec, SPIN), partial(subprocess.run, ["sh", "-c", f"{sys.executable} -c '{SPIN}'; true"])],
    ids=["itself", "grandchild"],
)
def test_a_job_is_stopped_at_its_cpu_limit(workers, job):
    ended = finish(workers, job, cpu=0.2)
    assert ended.timed_out and 0.2 <= ended.seconds < 5


def test_a_job_may_lift_its_limit(workers):
    code = "from planning.engines.workers import *\nimport time\nlift_time_limit()\nwhile time.process_time() < 0.6: 0"
    ended = finish(workers, partial(exec, code), cpu=0.3)
    assert (ended.status, ended.timed_out) == (0, False)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit")
def test_a_job_cannot_take_all_the_memory(workers):
    reserve = "import mmap; mmap.mmap(-1, {}, flags=mmap.MAP_PRIVATE)"  # It touches no page.
    assert finish(workers, partial(exec, reserve.format(2**20))).status == 0
    assert finish(workers, partial(exec, reserve.format(usable_memory() // 2))).status == 1


def test_a_hung_job_holds_up_no_other(workers):
    workers.start(partial(time.sleep, 600), 1)
    assert finish(workers, partial(pow, 2, 5)).result == 32
    assert workers.wait(0.1) is None


@pytest.mark.parametrize("detached", [False, True])
def test_cancelling_kills_a_jobs_programs_even_outside_its_group(workers, tmp_path, detached):
    job = workers.start(sleeper(tmp_path / "pid", start_new_session=detached), 20)
    program = noted(tmp_path / "pid")
    workers.cancel(job)
    assert eventually(lambda: gone(program))


def test_a_program_left_behind_by_a_finished_job_is_killed(workers, tmp_path):
    script = f"sleep 600 & echo $! > {tmp_path}/pid; until [ -e {tmp_path}/go ]; do sleep 0.05; done"
    workers.start(partial(os.system, script), 20)
    program = noted(tmp_path / "pid")
    (tmp_path / "go").touch()
    assert workers.wait(60).status == 0 and eventually(lambda: gone(program))


def test_closing_leaves_no_process_and_no_file(workers, tmp_path):
    folder = finish(workers, os.getcwd).result
    workers.start(sleeper(tmp_path / "pid"), 20)
    program = noted(tmp_path / "pid")
    job, server = program.parents()[:2]
    workers.close()
    assert gone(job) and gone(server) and eventually(lambda: gone(program))
    assert not Path(folder).parent.exists()


def test_when_the_server_is_killed_its_jobs_go_too_and_another_takes_over(workers, tmp_path):
    workers.start(sleeper(tmp_path / "pid"), 20)
    program = noted(tmp_path / "pid")
    server = psutil.Process(finish(workers, os.getppid).result)
    server.kill()
    assert workers.wait(60).status == 1 and eventually(lambda: gone(program))
    assert finish(workers, partial(pow, 2, 5)).result == 32


def test_another_process_with_a_dead_jobs_pid_is_left_alone(workers):
    server = psutil.Process(finish(workers, os.getppid).result)
    with subprocess.Popen(["sleep", "600"], start_new_session=True) as stranger:
        try:
            pid, began = identity(psutil.Process(stranger.pid)).split()
            stale = workers._root / "dead" / "identity"
            stale.parent.mkdir()
            stale.write_text(f"{pid} {float(began) - 60}")
            server.kill()
            workers.close()
            assert not stale.exists() and psutil.Process(stranger.pid).status() != psutil.STATUS_STOPPED
            with pytest.raises(subprocess.TimeoutExpired):
                stranger.wait(0.2)
        finally:
            stranger.kill()


def test_unified_planning_starts_without_scipy(workers):
    loaded = "[name in __import__('sys').modules for name in ('unified_planning.engines', 'scipy')]"
    workers.start(partial(eval, loaded), 20, ["planning.engines.preload"])
    assert workers.wait(120).result == [True, False]


def counting():
    yield from "ab"
    return "done"


def test_what_a_job_yields_comes_in_order_and_before_its_result(workers):
    workers.start(counting, 20)
    first, second, ended = (workers.wait(60) for _ in range(3))
    assert (first.part, second.part, ended.result) == ("a", "b", "done")
