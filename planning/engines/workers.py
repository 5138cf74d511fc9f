"""Running jobs in separate processes under limits, so that a crash or a hang loses only that job.

A pool of `multiprocessing` would not do. A planner starts programs of its own, which have to be counted in its limits
and killed with it. And the user's process may have threads, so it is not safe to fork. So `Workers` starts one fork
server, which imports the engines once, and forks a process group for each job.
"""

import json
import os
import pickle
import select
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

import psutil

from planning.engines.memory import usable_memory
from planning.errors import UsageError
from planning.limits import cores

MAX_SLOTS = 8
NO_LIMIT_FILE = "PLANMOOT_NO_LIMIT_FILE"
"""The environment variable that names a job's marker file. If that file exists, the job has no time limit."""

_POLL_SECONDS = 0.01
_LEAST_MEMORY = 2**29


class JobPart(NamedTuple):
    """Something that a job has yielded, and the CPU seconds that it had used until then."""

    job: int
    part: Any
    seconds: float


class JobResult(NamedTuple):
    """How a job ended: what it returned (None if it failed), its exit status, and the CPU seconds that it used."""

    job: int
    result: Any
    status: int
    seconds: float
    timed_out: bool = False


def slots() -> int:
    """How many jobs to run at once. It is at least two, so that a job that hangs does not block the rest."""
    # A small container on a large machine sees many cores, and a share for each would be too little to plan in.
    return max(2, min(cores(), MAX_SLOTS, _memory_for_jobs() // _LEAST_MEMORY))


@cache
def _memory_for_jobs() -> int:
    """The bytes that all jobs may use together. The rest is for this process and the fork server."""
    return usable_memory() * 3 // 4


def lift_time_limit() -> None:
    """Let the job that calls this function run past its CPU limit."""
    if marker := os.environ.get(NO_LIMIT_FILE):
        Path(marker).touch()


def cpu_seconds() -> float:
    """The CPU time of this process, with all its threads and the child processes that have ended."""
    return sum(os.times()[:4])


def kill_job(job: psutil.Process) -> None:
    """Kill a job, its process group, and those of its descendants that have left the group.

    No signal goes to a pid that another process could have reused. psutil identifies a process by its start time
    too. The group's id stays taken until its leader, which is suspended here, has been waited for.
    """
    with suppress(psutil.Error):
        job.suspend()
        descendants = job.children(recursive=True)
        with suppress(OSError):
            os.killpg(job.pid, signal.SIGKILL)
        for process in [*descendants, job]:
            with suppress(psutil.Error):
                process.kill()


def identity(process: psutil.Process) -> str:
    """The pid and the start time, which tell a process apart from a later one with the same pid."""
    return f"{process.pid} {process.create_time()}"


class Workers:
    """The client of the fork server. The first job starts the server, and it is started again if it dies."""

    def __init__(self) -> None:
        self._server: subprocess.Popen[bytes] | None = None
        self._root = Path()
        self._numbers = count()
        self._running: dict[int, int] = {}
        """For each running job, how many of its parts have been read."""

    def start(self, job: Callable[[], Any], cpu: float, imports: Sequence[str] = ()) -> int:
        """Start a picklable job, and return its number. The job and its child processes may use `cpu` CPU seconds.

        If the job is a generator, `wait` returns each thing that it yields, and then its result. The server
        imports the modules in `imports`, so that later jobs do not have to.
        """
        self.prepare(imports)
        number = next(self._numbers)
        (self._root / str(number)).mkdir(parents=True)
        (self._root / str(number) / "job").write_bytes(pickle.dumps(job))
        self._running[number] = 0
        self._send({"job": number, "cpu": cpu, "memory": _memory_for_jobs() // slots()})
        return number

    def prepare(self, imports: Sequence[str]) -> None:
        """Have the server start and import these modules now, while the caller does something else."""
        if self._server is None:
            self._launch()
        self._send({"imports": list(imports)})

    def cancel(self, job: int) -> None:
        """Kill the job. Its end is not reported."""
        if self._running.pop(job, None) is not None:
            self._send({"job": job})

    def wait(self, timeout: float) -> JobPart | JobResult | None:
        """The next part or result of any job, or None if there is none in time."""
        deadline, pause = monotonic() + timeout, 0.0
        while self._running:
            if self._server is None:
                # The server has died, and its jobs with it. Each is reported as a failure.
                return JobResult(self._running.popitem()[0], None, 1, 0)
            assert self._server.stdout
            # A job writes its parts before it ends. Its report is read only after a look for parts, so none is lost.
            reports, _, _ = select.select([self._server.stdout], [], [], pause)
            if part := self._next_part():
                return part
            if not reports:
                # Parts are files, for which nothing can wait. So the wait for a report is cut into short pauses.
                if (pause := min(deadline - monotonic(), _POLL_SECONDS)) <= 0:
                    break
            # The pipe has no buffer on this side, so `select` sees every report that has not been read.
            elif not (line := self._server.stdout.readline()):
                self._shut_down()
            elif ended := self._collect(*json.loads(line)):
                return ended
        return None

    def close(self) -> None:
        """Kill all the jobs and the server, and wait until they are gone."""
        self._running.clear()
        self._shut_down()

    def _launch(self) -> None:
        if not hasattr(os, "fork"):
            raise UsageError("Planning needs Linux or macOS. On Windows, run planmoot under WSL.")
        self._root = Path(tempfile.mkdtemp(prefix="planmoot-"))
        path = os.pathsep.join([*filter(None, sys.path), str(Path(__file__).parents[2])])
        # A fixed hash seed makes a job repeatable. In its own session, the server gets no Ctrl-C from the terminal.
        self._server = subprocess.Popen(
            [sys.executable, "-P", "-m", "planning.engines.fork_server", self._root, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            env=os.environ | {"PYTHONPATH": path, "PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,
        )

    def _send(self, request: dict[str, Any]) -> None:
        if self._server and self._server.stdin:
            with suppress(BrokenPipeError):  # `wait` will find that the server has died.
                self._server.stdin.write(json.dumps(request).encode() + b"\n")

    def _next_part(self) -> JobPart | None:
        for job, read in self._running.items():
            if (file := self._root / str(job) / f"part-{read}").exists():
                self._running[job] += 1
                return JobPart(job, *pickle.loads(file.read_bytes()))
        return None

    def _collect(self, job: int, status: int, seconds: float, timed_out: bool) -> JobResult | None:
        folder, ended = self._root / str(job), None
        if self._running.pop(job, None) is not None:  # A job that was cancelled is not reported.
            result = pickle.loads((folder / "result").read_bytes()) if status == 0 else None
            ended = JobResult(job, result, status, seconds, timed_out)
        shutil.rmtree(folder, ignore_errors=True)
        return ended

    def _shut_down(self) -> None:
        if server := self._server:
            self._server = None
            with server:
                server.terminate()
            # A server that died suddenly may have left jobs running.
            for file in self._root.glob("*/identity"):
                with suppress(ValueError, psutil.Error):
                    recorded = file.read_text()
                    if identity(job := psutil.Process(int(recorded.partition(" ")[0]))) == recorded:
                        kill_job(job)
            shutil.rmtree(self._root, ignore_errors=True)
