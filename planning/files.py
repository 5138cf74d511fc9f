"""Reading and writing text files."""

import os
from pathlib import Path
from typing import TypeAlias

from planning.errors import InputError, Place

PathLike: TypeAlias = str | os.PathLike[str]

MAX_FILE_SIZE = 64_000_000


def read_text(path: PathLike) -> str:
    """The text of a UTF-8 file. Other bytes become U+FFFD, which does no harm in a comment."""
    try:
        with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_FILE_SIZE + 1)
    except (OSError, ValueError) as error:
        raise InputError(Place(str(path)), f"cannot read this file: {_reason(error)}.") from None
    if len(text) > MAX_FILE_SIZE:
        raise InputError(Place(str(path)), f"the file is over the limit of {MAX_FILE_SIZE // 10**6} MB.")
    if "\0" in text:
        raise InputError(Place(str(path)), "the file is not UTF-8 text. Save it as UTF-8.")
    return text


def write_text(path: PathLike, text: str) -> None:
    """Write a file whole or not at all, making its folder if need be."""
    target = Path(path)
    draft = target.parent / f".{target.name}.{os.urandom(4).hex()}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(text, encoding="utf-8")
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(Place(str(path)), f"cannot write this file: {_reason(error)}.") from None


def _reason(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).lower()
