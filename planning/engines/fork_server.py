"""The fork server: a process that imports Unified Planning once, and forks a process group for each job.

The server reads one JSON request per line, and reports the end of each job in the same way. Jobs, their parts
and their results are pickles in the job's folder, so neither side ever waits on a full pipe. When its parent is gone,
for any reason, the server kills every job and removes the folder.

A job's process is waited for only after its group has been killed, so no pid in `jobs` can have been reused.
"""

import json
import os
import pickle
import resource
import select
import shutil
import signal
import sys
import tempfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib import import_module
from itertools import count
from pathlib import Path
from time import monotonic
from typing import Any, NoReturn

import psutil

from planning.engines.workers import NO_LIMIT_FILE, cpu_seconds, identity, kill_job

_POLL_SECONDS = 0.1


@dataclass
class _RunningJob:
    process: psutil.Process
    folder: Path
    limit: float
    began: float = field(default_factory=monotonic)
    used: float = 0
    timed_out: bool = False

    def enforce_limit(self) -> None:
        """Kill the job if it and its descendants have used more than their CPU limit."""
        # To list a job's descendants is slow. It is skipped while not even all the cores could have used up the limit.
        if self.timed_out or (monotonic() - self.began) * (os.cpu_count() or 1) < self.limit:
            return
        self.used = 0
        for process in [self.process, *self.process.children(recursive=True)]:
            with suppress(psutil.Error):
                self.used += sum(process.cpu_times()[:4])
        if self.used > self.limit and not (self.folder / "no-limit").exists():
            self.timed_out = True
            kill_job(self.process)


class ForkServer:
    def __init__(self, root: Path, parent: int) -> None:
        self.root, self.parent = root, parent
        self.jobs: dict[int, _RunningJob] = {}
        self.reports = os.dup(1)
        os.dup2(2, 1)  # What a library prints must not be read as a report.

    def serve(self) -> NoReturn:
        """Wait for a request, the end of a job or the next tick of the timer, and then look at every job."""
        # Every signal writes to this pipe, so one `select` waits for all three.
        wakeups, waker = os.pipe()
        os.set_blocking(waker, False)
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: self._shut_down())
        # The parent is watched in the handler, so that its death is noticed even during a slow import.
        signal.signal(signal.SIGALRM, lambda *_: os.getppid() == self.parent or self._shut_down())
        signal.setitimer(signal.ITIMER_REAL, _POLL_SECONDS, _POLL_SECONDS)
        # With no buffer, `select` sees every request that has not been read.
        requests = os.fdopen(0, "rb", buffering=0, closefd=False)
        try:
            while True:
                ready, _, _ = select.select([0, wakeups], [], [])
                if wakeups in ready:
                    os.read(wakeups, 4096)
                if 0 in ready:
                    if not (line := requests.readline()):
                        break
                    self._handle(json.loads(line))
                for number, job in list(self.jobs.items()):
                    if job.process.status() == psutil.STATUS_ZOMBIE:
                        self._report(number)
                    else:
                        with suppress(psutil.Error):
                            job.enforce_limit()
        finally:
            self._shut_down()

    def _handle(self, request: dict[str, Any]) -> None:
        """Import the request's modules, or start its job if it has limits, or else kill that job."""
        for module in request.get("imports", ()):
            with suppress(Exception):  # The job will get the same error, and report it.
                import_module(module)
        number = request.get("job", -1)
        if "cpu" not in request:
            if number in self.jobs:
                kill_job(self.jobs[number].process)
            return
        folder = self.root / str(number)
        # A shutdown between the fork and the entry in `jobs` would leave the new process running.
        with _exit_signals_blocked():
            if not (pid := os.fork()):
                os.close(self.reports)
                _run_job(folder, request["memory"])
            job = self.jobs[number] = _RunningJob(psutil.Process(pid), folder, request["cpu"])
            (folder / "identity").write_text(identity(job.process))

    def _report(self, number: int) -> None:
        with _exit_signals_blocked():
            job = self.jobs.pop(number)
            with suppress(OSError):  # The job may have left programs running in its group.
                os.killpg(job.process.pid, signal.SIGKILL)
            _, status, usage = os.wait4(job.process.pid, 0)
        seconds = max(job.used, usage.ru_utime + usage.ru_stime)
        report = [number, os.waitstatus_to_exitcode(status), seconds, job.timed_out]
        os.write(self.reports, json.dumps(report).encode() + b"\n")

    def _shut_down(self) -> NoReturn:
        """Kill all jobs, remove their folders, and exit."""
        with _exit_signals_blocked():
            for job in self.jobs.values():
                kill_job(job.process)
            for job in self.jobs.values():
                os.waitpid(job.process.pid, 0)
            shutil.rmtree(self.root, ignore_errors=True)
            os._exit(0)


@contextmanager
def _exit_signals_blocked() -> Iterator[None]:
    """Block the signals that make the server exit."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGALRM, signal.SIGTERM})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _run_job(folder: Path, memory: int) -> NoReturn:
    """Run the job in the forked process, and write its result."""
    try:
        # The job leads a new process group, and gives up the server's signals and input.
        os.setsid()
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGALRM):
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        # Whatever an engine writes goes into the job's folder, and is removed with it.
        os.chdir(folder)
        os.environ["TMPDIR"] = tempfile.tempdir = str(folder)
        os.environ[NO_LIMIT_FILE] = str(folder / "no-limit")
        for kind, limit in ((resource.RLIMIT_DATA, memory), (resource.RLIMIT_CORE, 0)):
            with suppress(ValueError, OSError):  # A tighter limit is in force already.
                resource.setrlimit(kind, (limit, limit))
        result = pickle.loads((folder / "job").read_bytes())()
        if isinstance(result, Generator):
            result = _write_parts(result, folder)
        (folder / "result").write_bytes(pickle.dumps(result))
        os._exit(0)
    finally:
        # Whatever went wrong, the child must never return into the server's loop.
        os._exit(1)


def _write_parts(job: Generator[Any, None, Any], folder: Path) -> Any:
    """Write each thing that the job yields to a file of its own, and return the job's result."""
    try:
        for number in count():
            (folder / "part").write_bytes(pickle.dumps((next(job), cpu_seconds())))
            # The part gets its name only when it is whole, because the client reads it as soon as it sees the name.
            (folder / "part").rename(folder / f"part-{number}")
    except StopIteration as end:
        return end.value


if __name__ == "__main__":
    ForkServer(Path(sys.argv[1]), int(sys.argv[2])).serve()
