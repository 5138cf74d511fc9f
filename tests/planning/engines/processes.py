"""Watching the processes that a test has started."""

import time

import psutil


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def noted(file):
    """The running process that has written, or is about to write, its number to the file."""
    assert eventually(lambda: file.exists() and file.read_text().endswith("\n"))
    return psutil.Process(int(file.read_text()))
