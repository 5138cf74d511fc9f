"""Reading and writing text files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TypeAlias

from planning.errors import InputError, Place

PathLike: TypeAlias = str | os.PathLike[str]

MAX_FILE_SIZE = 64_000_000

_inputs: ContextVar[set[tuple[int, int]] | None] = ContextVar("inputs", default=None)


@contextmanager
def protecting_inputs() -> Iterator[None]:
    """Within this block, each file that is read counts as an input, which no output may replace."""
    outer = _inputs.set(set(_inputs.get() or ()))
    try:
        yield
    finally:
        _inputs.reset(outer)


def is_input(path: Path) -> bool:
    """Whether this file has been read, under any name, within `protecting_inputs`."""
    return path.exists() and _identity(path.stat()) in (_inputs.get() or ())


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def read_text(path: PathLike) -> str:
    """The text of a UTF-8 file. Other bytes become U+FFFD, which does no harm in a comment."""
    try:
        with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_FILE_SIZE + 1)
            if (inputs := _inputs.get()) is not None:
                inputs.add(_identity(os.fstat(file.fileno())))
    except (OSError, ValueError) as error:
        raise InputError(Place(str(path)), f"cannot read this file: {_reason(error)}.") from None
    if len(text) > MAX_FILE_SIZE:
        raise InputError(Place(str(path)), f"the file is over the limit of {MAX_FILE_SIZE // 10**6} MB.")
    if "\0" in text:
        raise InputError(Place(str(path)), "the file is not UTF-8 text. Save it as UTF-8.")
    return text


def write_text(path: PathLike, text: str) -> None:
    """Write a file completely or not at all, and create its folder if needed. A symbolic link is followed.

    This replaces any existing file. Files for the user must go through `planning.outputs`.
    """
    target = Path(os.path.realpath(path))
    temporary = target.parent / f".{target.name}.{os.urandom(4).hex()}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            temporary.write_text(text, encoding="utf-8")
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(Place(str(path)), f"cannot write this file: {_reason(error)}.") from None


def _reason(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).lower()
