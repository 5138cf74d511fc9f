"""Reading and writing text files."""

import json
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import webencodings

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
    """The text of a file that planmoot takes as an input."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_FILE_SIZE + 1)
            if (inputs := _inputs.get()) is not None:
                inputs.add(_identity(os.fstat(file.fileno())))
    except (OSError, ValueError) as error:
        raise InputError(Place(str(path)), f"cannot read this file: {_reason(error)}.") from None
    if len(content) > MAX_FILE_SIZE:
        raise InputError(Place(str(path)), f"the file is over the limit of {MAX_FILE_SIZE // 10**6} MB.")
    text = decoded(content)
    if "\0" in text:
        raise InputError(Place(str(path)), "the file is not UTF-8 text. Save it as UTF-8.")
    return text


def read_json(path: PathLike) -> Any:
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        place = Place(str(path), getattr(error, "lineno", 1), getattr(error, "colno", 1))
        raise InputError(place, f"this is not JSON: {getattr(error, 'msg', error)}.") from None


def decoded(content: bytes) -> str:
    """The bytes as text with plain line ends. They are UTF-8, or UTF-16 if a byte order mark says so.

    Bytes that do not fit become U+FFFD, which does no harm in a comment.
    """
    text: str = webencodings.decode(content, "utf-8", errors="replace")[0]
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_text(path: PathLike, text: str, *, private: bool = False, durable: bool = False) -> None:
    """Write a file completely or not at all, and create its folder if needed. A symbolic link is followed.

    Only its owner can read a new `private` file. A `durable` one is on the disk when this returns. This replaces any
    existing file, so files for the user must go through `planning.outputs`.
    """
    with staged(path, text, private=private, durable=durable) as put_in_place:
        put_in_place()


@contextmanager
def staged(
    path: PathLike, text: str, *, private: bool = False, durable: bool = False
) -> Iterator[Callable[[], None]]:
    """Write the text beside the file, and give a function that puts it in the file's place.

    That function needs no room on the disk. So several files can be staged first, and then replaced together.
    """
    # A result may have thousands of files, so this asks the system as little as it can.
    target = Path(os.path.realpath(path) if Path(path).is_symlink() else path)
    temporary = target.with_name(f".{target.name}.{os.urandom(4).hex()}")
    is_placed = False

    def put_in_place() -> None:
        nonlocal is_placed
        with _writing(path):
            temporary.replace(target)
        is_placed = True

    try:
        with _writing(path):
            old = target.stat() if os.access(target, os.F_OK) else None
            if not old and not os.access(target.parent, os.F_OK):
                target.parent.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
            # The permissions are set before any text is there, so the text is never open to others by mistake.
            create = partial(os.open, mode=0o600 if private or old else 0o666)
            with open(temporary, "xb", opener=create) as file:
                if old:
                    _keep_permissions(old, temporary)
                file.write(text.encode())
                if durable:
                    file.flush()
                    os.fsync(file)
        yield put_in_place
    finally:
        if not is_placed:
            with suppress(OSError):
                temporary.unlink()


def make_folder(path: Path) -> None:
    with _writing(path):
        path.mkdir(parents=True, exist_ok=True)


def _keep_permissions(old: os.stat_result, new: Path) -> None:
    """Give the new file the group and the mode that the user has given the old one."""
    mode = stat.S_IMODE(old.st_mode)
    if old.st_gid != new.stat().st_gid:
        try:
            os.chown(new, -1, old.st_gid)
        except PermissionError:
            mode &= ~stat.S_IRWXG  # Those rights were meant for another group.
    with suppress(PermissionError):  # Some file systems have no modes.
        new.chmod(mode)


@contextmanager
def _writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(Place(str(path)), f"cannot write this file: {_reason(error)}.") from None


def _reason(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).lower()
