"""A library as a folder, with one file for each plan and an index."""

import json
from pathlib import Path
from typing import Any, get_args

from planning.errors import InputError, Place
from planning.files import PathLike, read_json
from planning.library.library import Library, Stopped, stored_findings, with_findings
from planning.outputs import OutputFolder
from planning.pddl.plans import read_plan

FORMAT = 1
INDEX = "index.json"


def write_library(library: Library, folder: PathLike) -> None:
    """Write `plan-1.plan`, `plan-2.plan` and so on, then the index. Only an earlier library's files are replaced.

    >>> from planning import parse_plan
    >>> write_library(Library((parse_plan("0: (cycle) [15]"),), ("aries",)), "commute")
    >>> sorted(file.name for file in Path("commute").glob("[!.]*"))
    ['index.json', 'plan-1.plan']
    """
    names = _plan_files(len(library))
    content = {
        "format": FORMAT,
        "plans": [{"file": name, "engine": by} for name, by in zip(names, library.engines, strict=True)],
        **stored_findings(library),
    }
    texts = dict(zip(names, map(str, library), strict=True)) | {INDEX: json.dumps(content, indent=2) + "\n"}
    _folder(folder).write(texts, stale=["plan-*.plan"])


def check_library_folder(folder: PathLike, k: int) -> None:
    """Raise `InputError` unless a library of up to `k` plans may be written here."""
    _folder(folder).check([INDEX, *_plan_files(k)])


def _plan_files(count: int) -> list[str]:
    return [f"plan-{number}.plan" for number in range(1, count + 1)]


def _folder(path: PathLike) -> OutputFolder:
    return OutputFolder(Path(path), "library")


def read_library(path: PathLike) -> Library:
    """The library that `write_library` wrote, read from its folder or its index. Each plan is named after its file.

    >>> from planning import parse_plan
    >>> write_library(Library((parse_plan("0: (cycle) [15]"),), ("aries",)), "commute")
    >>> [(plan.name, str(plan.step(1))) for plan in read_library("commute")]
    [('plan-1', '0: (cycle) [15]')]
    """
    index = Path(path, INDEX) if Path(path).is_dir() else Path(path)
    entries, findings = _read_index(index)
    plans = tuple(read_plan(index.parent / entry["file"]) for entry in entries)
    library = Library(plans, tuple(str(entry.get("engine", "given")) for entry in entries), "enough")
    try:
        return with_findings(library, findings)
    except ValueError as error:
        raise InputError(Place(str(index)), str(error)) from None


def _read_index(index: Path) -> tuple[list[dict[str, str]], dict[str, Any]]:
    content = read_json(index)
    match content:
        case {"format": int(version)} if version != FORMAT:
            cause = f"this index has format {version}, and this planmoot reads format {FORMAT}."
        case {"format": int(), "plans": list(entries)}:
            stopped = content.get("stopped", "enough")
            if stopped not in get_args(Stopped):
                cause = f"stopped must be one of {', '.join(get_args(Stopped))}."
            elif all(isinstance(entry, dict) and isinstance(entry.get("file"), str) for entry in entries):
                return entries, content
            else:
                cause = 'each of the plans must look like {"file": "plan-1.plan"}.'
        case _:
            cause = "this is not the index of a plan library, which `planmoot plans --out` writes."
    raise InputError(Place(str(index)), cause)
