"""Writing results safely: never replace an input, or a file that planmoot did not write.

Commands check before they do any work, and each write checks again. A folder has a manifest with a digest of each
file that planmoot wrote there, so an edit is always noticed. An edited file in a folder of results counts as the
user's. A single file, such as a report, is recognised by its signature: a regular expression that its text matches.
If it may have been edited, a copy of it is kept.
"""

import json
import logging
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack, suppress
from functools import cache, partial
from hashlib import sha256
from itertools import chain, count
from pathlib import Path
from typing import Any

from planning.errors import InputError, Place
from planning.files import PathLike, decoded, is_input, make_folder, staged, write_text
from planning.limits import paused

_log = logging.getLogger(__name__)

MANIFEST = ".planmoot.json"
FORMAT = 1

_SINGLE = "file"
"""The kind under which a manifest lists a single file."""
_LARGEST_RESULT = 10**9
"""In bytes. A larger file is not read, and counts as the user's."""
_NOT_OURS = "which is not an earlier result of the same kind, or has been edited"
_NO_MANIFEST = f"and the folder has no {MANIFEST} to show that it is an earlier result"


def check_file(path: PathLike, signature: str) -> None:
    """Raise `InputError` unless the path is free, or holds a file with this signature that is not an input."""
    _check(Path(path), lambda: _has_signature(path, signature))


def write_file(path: PathLike, text: str, signature: str, *, private: bool = False) -> None:
    """Write a single file. An existing file is replaced only if it has this signature, or the same text."""
    file, old, new = Path(path), _digest(existing_text(path)), _digest(text)
    _check(file, lambda: old == new or _has_signature(path, signature))
    listed = _listed_files(file.parent)
    with paused():
        if old not in (None, new, _digest("")) and old not in _digests((listed or {}).get(file.name)):
            _keep_copy(file)
        write_text(path, text, private=private)
        if listed is not None:
            listed[file.name] = _entry(_SINGLE, new)
            # The file is written. Without its digest, the next write keeps a copy.
            with suppress(InputError):
                write_text(file.parent / MANIFEST, _manifest_text(listed))


def _keep_copy(file: Path) -> None:
    suffixes = chain([".old"], (f".old{number}" for number in count(2)))
    names = (file.with_stem(file.stem + suffix) for suffix in suffixes)
    copy = shutil.copy2(file, next(name for name in names if not os.path.lexists(name)))
    _log.warning("%s may have been edited, so it is kept as %s.", file, copy)


def require_finished(folder: Path) -> None:
    """Raise `InputError` if the last write to this folder stopped halfway."""
    if _json_in(folder / MANIFEST).get("unfinished"):
        cause = (
            "writing these results was interrupted, so some files are old and some are new. Write them again."
        )
        raise InputError(Place(str(folder)), cause)


class OutputFolder:
    """A folder for results of one `kind`, as it is now. File names are relative to the folder, and use `/`."""

    def __init__(self, path: PathLike, kind: str) -> None:
        self.path, self.kind = Path(path), kind
        if (listed := _listed_files(self.path)) is None:
            cause = f"this is not a manifest in format {FORMAT}. Delete it, or choose another folder."
            if not os.access(self.path / MANIFEST, os.R_OK):
                cause = "cannot read this file. Ask its owner to share it, or choose another folder."
            raise InputError(Place(str(self.path / MANIFEST)), cause)
        self._listed = listed
        self._old_digest = cache(lambda name: _digest(existing_text(self.path / name)))

    def check(self, names: Iterable[str]) -> None:
        """Raise `InputError` unless each of these files may be written."""
        for name in names:
            _check(self.path / name, partial(self._owns, name), _NOT_OURS if self._listed else _NO_MANIFEST)

    def _owns(self, name: str) -> bool:
        """Whether the file is an unedited earlier result of this kind."""
        entry: Any = self._listed.get(name)
        return (
            entry is not None and self._old_digest(name) in _digests(entry) and entry.get("kind") == self.kind
        )

    def write(
        self,
        texts: Mapping[str, str | None],
        stale: Iterable[str] = (),
        private: Collection[str] = (),
    ) -> None:
        """Write all of these files, or none if one is refused or does not fit. The text None removes a file.

        Earlier results whose names match a glob pattern in `stale` are removed too, unless they are written again.
        Only their owner can open the `private` folders, and the files in them, if they are new.
        """
        self.check(texts)
        stale_files = (file for pattern in stale for file in self.path.glob(pattern))
        matches = (file.relative_to(self.path).as_posix() for file in stale_files)
        outdated = [name for name in matches if self._owns(name) and not is_input(self.path / name)]
        changes = dict.fromkeys(outdated) | dict(texts)
        # The old digest is listed too, so that a folder can be written again after an interruption.
        entries = {
            name: _entry(self.kind, self._old_digest(name), _digest(text)) for name, text in changes.items()
        }
        listed = self._listed | entries
        with paused(), ExitStack() as stack:  # A time limit must not leave half of the files old.

            def stage(name: str, text: str) -> Callable[[], None]:
                # The manifest has the names and the digests of the private files.
                is_private = bool(private) if name == MANIFEST else name.partition("/")[0] in private
                return stack.enter_context(staged(self.path / name, text, private=is_private))

            make_folder(self.path)
            # All is written before anything is replaced, so a full disk leaves the earlier result whole.
            begin = stage(MANIFEST, _manifest_text(listed, unfinished=True))
            finish = stage(MANIFEST, _manifest_text(listed))
            replacements = [
                stage(name, text)
                for name, text in changes.items()
                if text is not None and self._old_digest(name) != _digest(text)
            ]
            begin()
            for put_in_place in replacements:
                put_in_place()
            for name in (name for name, text in changes.items() if text is None):
                (self.path / name).unlink(missing_ok=True)
            finish()


def _listed_files(folder: Path) -> dict[str, Any] | None:
    """The entries of the folder's manifest, if it has one. None if the file of that name is something else."""
    if not os.path.lexists(folder / MANIFEST):
        return {}
    match _json_in(folder / MANIFEST):
        case {"format": version, "files": dict(files)} if version == FORMAT:
            return files
    return None


def _manifest_text(files: Mapping[str, Any], **more: bool) -> str:
    return json.dumps({"format": FORMAT, "files": files, **more}, indent=1) + "\n"


def _entry(kind: str, *digests: str | None) -> dict[str, Any]:
    return {"kind": kind, "sha256": sorted(set(filter(None, digests)))}


def _digests(entry: object) -> list[str]:
    """The digests in an entry of a manifest. There are none if the entry is missing or damaged."""
    match entry:
        case {"sha256": list(digests)}:
            return [digest for digest in digests if digest]
    return []


def _has_signature(path: PathLike, signature: str) -> bool:
    """Whether the path is a text file whose start matches the regular expression. `.` matches a newline too."""
    return re.match(signature, existing_text(path) or "", re.DOTALL) is not None


def _json_in(path: PathLike) -> dict[str, Any]:
    """The JSON object in a file, or an empty one if there is none."""
    # `read_json` would mark the file as an input, and a manifest is about to be replaced.
    with suppress(ValueError, RecursionError):
        if isinstance(content := json.loads(existing_text(path) or ""), dict):
            return content
    return {}


def _check(path: Path, is_ours: Callable[[], bool], if_not: str = _NOT_OURS) -> None:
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
        cause = f"the output would replace this file, {if_not}. Move it, or write elsewhere."
    if cause:
        raise InputError(Place(str(path)), cause)


def existing_text(path: PathLike) -> str | None:
    """The text of a regular file, or None. Reading it here does not mark the file as an input."""
    with suppress(OSError, ValueError):
        if Path(path).is_file() and Path(path).stat().st_size < _LARGEST_RESULT:
            return decoded(Path(path).read_bytes())
    return None


def _digest(text: str | None) -> str | None:
    """The digest of the text as it is read back: with no byte order mark, and with plain line ends."""
    if text is None:
        return None
    return sha256(text.removeprefix("\ufeff").replace("\r\n", "\n").encode()).hexdigest()
