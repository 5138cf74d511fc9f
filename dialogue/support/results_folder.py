"""The folder to which a command has written its results, so that its summary can point there."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_folder: ContextVar[str | None] = ContextVar("results_folder", default=None)


@contextmanager
def written_to(folder: str | None) -> Iterator[None]:
    """Let `results_folder` give this folder in the block. It changes only text for people."""
    token = _folder.set(folder)
    try:
        yield
    finally:
        _folder.reset(token)


def results_folder() -> str | None:
    return _folder.get()
