"""Writing results safely: never replace an input, or a file that planmoot did not write.

Commands check before they do any work, and each write checks again. A folder has a manifest with a digest of each
file, so a file that the user has edited counts as the user's. A single file, such as a report, has no manifest.
It is recognised by its signature: a regular expression that its text matches.
"""

import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

from planning.errors import InputError, Place
from planning.files import PathLike, is_input, write_text
from planning.limits import paused

MANIFEST = ".planmoot.json"
FORMAT = 1

_LARGEST_RESULT = 10**9
"""In bytes. A larger file is not read, and counts as the user's."""


def check_file(path: PathLike, signature: str) -> None:
    """Raise `InputError` unless the path is free, or holds a file with this signature that is not an input."""
    _check(Path(path), lambda: has_signature(path, signature))


def write_file(path: PathLike, text: str, signature: str) -> None:
    """Write a single file. An existing file is replaced only if it has this signature, or the same text."""
    _check(Path(path), lambda: has_signature(path, signature) or _existing_text(path) == text)
    write_text(path, text)


@dataclass(frozen=True)
class OutputFolder:
    """A folder for results of one `kind`. File names are relative to the folder, and use `/`.

    `unlisted` finds the files of this kind in a folder that has no manifest. The first release wrote such folders.
    """

    path: Path
    kind: str
    unlisted: Callable[[Path], Collection[str]]

    def check(self, names: Iterable[str]) -> None:
        """Raise `InputError` unless each of these files may be written."""
        earlier = _EarlierResults(self)
        for name in names:
            earlier.check(name)

    def write(self, texts: Mapping[str, str | None], stale: list[str] | tuple[()] = ()) -> None:
        """Write all of these files, or none if one is refused. The text None removes a file.

        Earlier results whose names match a glob pattern in `stale` are removed too, unless they are written again.
        """
        earlier = _EarlierResults(self)
        for name in texts:
            earlier.check(name)
        stale_files = (file for pattern in stale for file in self.path.glob(pattern))
        matches = (file.relative_to(self.path).as_posix() for file in stale_files)
        outdated = [name for name in matches if earlier.owns(name) and not is_input(self.path / name)]
        changes = dict.fromkeys(outdated) | dict(texts)
        files = dict(earlier.listed)
        for name, text in changes.items():  # The old digest is listed too, in case writing is interrupted.
            digests = {earlier.digest(name), _digest(text)}
            files[name] = {"kind": self.kind, "sha256": sorted(filter(None, digests))}
        with paused():  # A time limit must not leave half of the files old.
            write_text(self.path / MANIFEST, json.dumps({"format": FORMAT, "files": files}, indent=1) + "\n")
            for name, text in changes.items():
                if text is None:
                    (self.path / name).unlink(missing_ok=True)
                elif earlier.digest(name) != _digest(text):
                    write_text(self.path / name, text)


class _EarlierResults:
    """The files that planmoot has written in a folder so far."""

    def __init__(self, folder: OutputFolder) -> None:
        self.folder = folder
        manifest = json_object(folder.path / MANIFEST)
        known = manifest.get("format") == FORMAT and isinstance(manifest.get("files"), dict)
        if os.path.lexists(folder.path / MANIFEST) and not known:
            cause = f"this is not a manifest in format {FORMAT}. Delete it, or choose another folder."
            raise InputError(Place(str(folder.path / MANIFEST)), cause)
        self.listed: dict[str, Any] = manifest.get("files", {})
        self.digest = cache(lambda name: _digest(_existing_text(folder.path / name)))

    def check(self, name: str) -> None:
        _check(self.folder.path / name, lambda: self.owns(name))

    def owns(self, name: str) -> bool:
        """Whether the file is an unedited earlier result of this kind."""
        match self.listed.get(name):
            case {"kind": kind, "sha256": list(digests)}:
                return kind == self.folder.kind and self.digest(name) in filter(None, digests)
        return name in self._unlisted

    @cached_property
    def _unlisted(self) -> Collection[str]:
        return self.folder.unlisted(self.folder.path)


def has_signature(path: PathLike, signature: str) -> bool:
    """Whether the path is a text file whose start matches the regular expression. `.` matches a newline too."""
    return re.match(signature, _existing_text(path) or "", re.DOTALL) is not None


def json_object(path: PathLike) -> dict[str, Any]:
    """The JSON object in a file, or an empty one if there is none."""
    with suppress(ValueError, RecursionError):
        if isinstance(content := json.loads(_existing_text(path) or ""), dict):
            return content
    return {}


def _check(path: Path, is_ours: Callable[[], bool]) -> None:
    """Raise `InputError` unless the path may be written. An empty file may be replaced, since nothing is lost."""
    cause = None
    if not os.path.lexists(path):
        parent = next(filter(os.path.lexists, path.absolute().parents))
        if not parent.is_dir():
            cause = f"cannot write this file: {parent.name} is not a folder."
        elif not os.access(parent, os.W_OK):
            cause = "cannot write this file: permission denied."
    elif not path.is_file():
        cause = "cannot write this file: something that is not a file has its name."
    elif is_input(path):
        cause = "this is an input, and the output would replace it. Write elsewhere."
    elif path.stat().st_size and not is_ours():
        cause = (
            "the output would replace this file, which is not an earlier result of the same kind, or has been "
            "edited. Move it, or write elsewhere."
        )
    if cause:
        raise InputError(Place(str(path)), cause)


def _existing_text(path: PathLike) -> str | None:
    """The text of a regular file, or None. Reading it here does not mark the file as an input."""
    with suppress(OSError, ValueError):
        if Path(path).is_file() and Path(path).stat().st_size < _LARGEST_RESULT:
            return Path(path).read_text(encoding="utf-8-sig", errors="replace")
    return None


def _digest(text: str | None) -> str | None:
    return None if text is None else sha256(text.encode()).hexdigest()
