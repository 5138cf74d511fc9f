"""The cache of libraries, keyed by content. An entry that cannot be read, or has an invalid plan, is a miss."""

import json
import os
from contextlib import suppress
from fractions import Fraction
from hashlib import sha256
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from planning.errors import InputError
from planning.files import read_json, write_text
from planning.library.library import Library, stored_findings, with_findings
from planning.model.plan import Call, Plan, Step
from planning.model.task import Task
from planning.pddl.writer import domain_text, problem_text
from planning.simulation.simulator import check

FORMAT = 1
_SEARCH = 4
"""Part of every key. Raise it when the search gives better libraries."""


def entry_path(task: Task, *request: object) -> Path:
    """The cache file for this task and request. Each part of the request must have a stable `repr`."""
    folder = Path(os.environ.get("PLANMOOT_CACHE") or user_cache_path("planmoot"))
    content = repr((_SEARCH, domain_text(task), problem_text(task), sorted(map(repr, task.norms)), request))
    return folder.expanduser() / "libraries" / f"{_digest(content)}.json"


def load_entry(entry: Path, task: Task, time_limit: float) -> Library | None:
    """The stored library, or None. It is None too if its search had a much shorter time limit than this one."""
    try:
        stored = read_json(entry)
        body = stored["library"]
        if (stored["format"], stored["digest"]) != (FORMAT, _digest(json.dumps(body))):
            return None
        plans = tuple(Plan(tuple(map(_step_from_json, steps))) for steps in body["plans"])
        if body["cut_at"] is not None and time_limit > 1.1 * body["cut_at"]:
            return None
    except (InputError, ValueError, KeyError, TypeError, RecursionError):
        return None
    valid = all(check(task, plan).valid for plan in plans)
    return with_findings(Library(plans, tuple(body["engines"])), body) if valid else None


def store_entry(entry: Path, library: Library, cut_at: float | None) -> None:
    """Store the library with its exact times. If the cache cannot be written, nothing happens.

    `cut_at` is the time limit of the search, or None if more time could not give a better library.
    """
    plans = [[_step_to_json(step) for step in plan.steps] for plan in library]
    body = {"plans": plans, "engines": library.engines, **stored_findings(library), "cut_at": cut_at}
    stored = {"format": FORMAT, "digest": _digest(json.dumps(body)), "library": body}
    with suppress(InputError, OSError):
        write_text(entry, json.dumps(stored), private=True)
        entry.parent.chmod(0o700)  # Entries have real names, and the folder may be older than this entry.


def _step_to_json(step: Step) -> list[Any]:
    start, call, duration = step
    return [str(start), call.name, call.args, None if duration is None else str(duration)]


def _step_from_json(stored: list[Any]) -> Step:
    start, name, args, duration = stored
    return Step(Fraction(start), Call(name, tuple(args)), None if duration is None else Fraction(duration))


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()
