"""A library as a folder: one plan file each, and an index."""

import json
from pathlib import Path
from typing import get_args

from planning.errors import InputError, Place
from planning.files import PathLike, read_text, write_text
from planning.library.library import Library, Stopped
from planning.pddl.plans import read_plan

FORMAT = 1
INDEX = "index.json"


def write_library(library: Library, folder: PathLike) -> None:
    """Write `plan-1.plan`, `plan-2.plan` and so on, then the index. An earlier library there is replaced."""
    index, earlier = Path(folder, INDEX), files_of_library(folder)
    entries = [{"file": f"plan-{n}.plan", "engine": engine} for n, engine in enumerate(library.engines, 1)]
    for entry, plan in zip(entries, library, strict=True):
        write_text(Path(folder, entry["file"]), str(plan))
    content = {
        "format": FORMAT,
        "plans": entries,
        "stopped": library.stopped,
        "unsolvable": library.unsolvable,
    }
    write_text(index, json.dumps(content, indent=2) + "\n")
    for name in {f"plan-{n}.plan" for n in range(len(library) + 1, len(earlier) + 1)}.intersection(earlier):
        Path(folder, name).unlink(missing_ok=True)


def files_of_library(folder: PathLike) -> list[str]:
    """The plan files that the folder's index lists, if it has one. An `index.json` of another kind is an error."""
    index = Path(folder, INDEX)
    return [entry["file"] for entry in _entries(index)[0]] if index.exists() else []


def read_library(path: PathLike) -> Library:
    """The library that `write_library` wrote, from its folder or its index. Each plan is named by its file."""
    index = Path(path, INDEX) if Path(path).is_dir() else Path(path)
    entries, stopped, unsolvable = _entries(index)
    plans = tuple(read_plan(index.parent / entry["file"]) for entry in entries)
    return Library(plans, tuple(str(entry.get("engine", "given")) for entry in entries), stopped, unsolvable)


def _entries(index: Path) -> tuple[list[dict[str, str]], Stopped, str | None]:
    try:
        content = json.loads(read_text(index))
    except json.JSONDecodeError as error:
        raise InputError(
            Place(str(index), error.lineno, error.colno), f"this is not JSON: {error.msg.lower()}."
        ) from None
    except (RecursionError, ValueError):
        content = None
    match content:
        case {"format": int(version)} if version != FORMAT:
            cause = f"this index has format {version}, and this planmoot reads format {FORMAT}."
        case {"format": int(), "plans": list(entries)}:
            stopped = content.get("stopped", "enough")
            if stopped not in get_args(Stopped):
                cause = f"stopped must be one of {', '.join(get_args(Stopped))}."
            elif all(isinstance(entry, dict) and isinstance(entry.get("file"), str) for entry in entries):
                return entries, stopped, content.get("unsolvable")
            else:
                cause = 'each of the plans must look like {"file": "plan-1.plan"}.'
        case _:
            cause = "this is not the index of a plan library, which `planmoot plans --out` writes."
    raise InputError(Place(str(index)), cause)
