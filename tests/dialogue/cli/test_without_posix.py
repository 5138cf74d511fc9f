"""Commands in a Python that lacks what Windows lacks. Only those that must plan are refused."""

import subprocess
import sys

import pytest

from dialogue import copy_example
from tests.support import CASES, COMMAND, RELEASED, SAMPLES

WITHOUT_POSIX = """
import os, signal, sys
# These choose their own way on Windows, so they are loaded while the system still looks like what it is.
import asyncio, concurrent.futures.process, filelock, psutil, subprocess
for module in "resource fcntl termios tty pty pwd grp".split():
    sys.modules[module] = None
for name in "fork setsid killpg getpgid wait4 mkfifo sched_getaffinity getloadavg chown".split():
    vars(os).pop(name, None)
for name in "SIGALRM SIGCHLD SIGKILL SIGHUP SIGPIPE alarm setitimer pthread_kill pthread_sigmask".split():
    vars(signal).pop(name, None)
"""
EVERY_IMPORT = """
import importlib, pkgutil, dialogue, planning
for package in (planning, dialogue):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        if module.name != "planning.engines.fork_server":  # Only a search starts this program.
            try:
                importlib.import_module(module.name)
            except ModuleNotFoundError as error:
                if sys.modules.get(error.name, "an extra that is not installed") is None:
                    raise
"""
MODEL = [RELEASED / "haulage/domains/haulage/domain.pddl", RELEASED / "haulage/carrier.pddl"]
PLAN = RELEASED / "library/plan-1.plan"


def without_posix(script, *words, cwd=None):
    command = [sys.executable, "-c", WITHOUT_POSIX + script, *words]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd)


def test_every_module_can_be_imported():
    done = without_posix(EVERY_IMPORT)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "words",
    [
        ["check", *MODEL, PLAN],
        ["timing", *MODEL, PLAN],
        ["repair", *MODEL, PLAN, "--now", "1", "--took", "1=60"],
        ["why", *MODEL, PLAN, "--instead", PLAN],
        ["export", SAMPLES / "result-1", "--format", "csv"],
        ["report", SAMPLES / "handover-record-1.json", "--out", "page.html"],
        ["negotiate", SAMPLES / "negotiation-1.toml", "--claim", "flooded"],
        ["argue", CASES / "travel/A/run-1.toml", "--out", "result"],
    ],
    ids=lambda words: words[0],
)
def test_a_command_that_needs_no_planner_answers(words, tmp_path):
    done = without_posix(COMMAND[-1], *words, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    "words",
    [["plans", *MODEL], ["argue", "scenario.toml"], ["team", "scenario.toml"]],
    ids=lambda words: words[0],
)
def test_a_command_that_must_plan_says_where_it_can_run(words, tmp_path, monkeypatch):
    monkeypatch.setenv("PLANMOOT_CACHE", str(tmp_path / "empty"))
    copy_example("haulage", tmp_path)
    done = without_posix(COMMAND[-1], *words, cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr == "Planning needs Linux or macOS. On Windows, run planmoot under WSL.\n"
