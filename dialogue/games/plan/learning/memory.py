"""What agents have learned of their partners, and the JSON file that keeps it between dialogues."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from dialogue.beliefs.settlement import Settlement
from dialogue.games.plan.learning.partner import STRANGERS, Partners
from dialogue.support.wire import Data, from_json, to_json
from planning.errors import InputError, Place, UsageError
from planning.files import PathLike, read_json, read_text, write_text

FORMAT = 1

_ARITIES = {"position": {"X": 1, "Y": 2}, "opening": {"V": 1}}
"""For each frame, the length of the term that each of its variables stands for."""

_SECONDS_TO_WAIT = 30


class Lesson(NamedTuple):
    """What one agent learned from one dialogue: everyone's positions on the beliefs that were discussed."""

    agent: str
    settlements: Sequence[Settlement]


@dataclass
class _Origin:
    """The file that a memory was read from, what it held at that time, and the lessons added since then."""

    path: Path
    learners: Mapping[str, Partners]
    lessons: list[Lesson] = field(default_factory=list)


@dataclass
class Memory:
    """What each agent knows of its partners, by the agent's name. An agent reads and changes only its own."""

    learners: dict[str, Partners] = field(default_factory=dict)
    _origin: _Origin | None = field(default=None, repr=False, compare=False)

    def of(self, agent: str) -> Partners:
        return self.learners.setdefault(agent, STRANGERS)


def add_lesson(memory: Memory, lesson: Lesson) -> None:
    """Update what the agent knows. The lesson is also kept, so that `write_memory` can add it to a newer file."""
    memory.learners[lesson.agent] = memory.of(lesson.agent).after(*lesson)
    if memory._origin:
        memory._origin.lessons.append(lesson)


@dataclass(frozen=True)
class _File(Data):
    format: int
    agents: Mapping[str, Partners]


def read_memory(path: PathLike) -> Memory:
    """The memory in a file, or an empty one if there is no such file yet.

    >>> from dialogue import argue, copy_example, read_scenario
    >>> memory = read_memory("memory.json")
    >>> memory.learners
    {}
    >>> outcome = argue(read_scenario(copy_example("study", ".")), strategy="learned", memory=memory)
    >>> sorted(memory.learners)
    ['john', 'paul']
    """
    learners = _learners_in(path)
    return Memory(dict(learners), _Origin(Path(os.path.realpath(path)), learners))


def _learners_in(path: PathLike) -> dict[str, Partners]:
    if not os.path.lexists(path) or not read_text(path):
        return {}
    data, place = read_json(path), Place(str(path))
    if not isinstance(data, dict) or not {"format", "agents"} <= data.keys():
        raise InputError(place, "this is not a memory, as --memory writes it.")
    if (version := data["format"]) != FORMAT:
        raise InputError(place, f"this release reads memories of format {FORMAT}, not {version!r:.40}.")
    try:
        return {name: _checked(own) for name, own in from_json(_File, data).agents.items()}
    except UsageError as error:
        raise InputError(place, str(error)) from None


def write_memory(path: PathLike, memory: Memory) -> None:
    """Write the memory to a file. An existing file is replaced only if it is a memory.

    If the memory was read from this file and another run has written the file since, the new lessons are added to
    what the file holds now. So runs that share a file lose nothing.

    >>> from dialogue import argue, copy_example, read_scenario
    >>> memory = Memory()
    >>> outcome = argue(read_scenario(copy_example("study", ".")), strategy="learned", memory=memory)
    >>> write_memory("memory.json", memory)
    >>> read_memory("memory.json") == memory
    True
    """
    file, place, origin = Path(os.path.realpath(path)), Place(str(path)), memory._origin
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_name(f".{file.name}.lock"), timeout=_SECONDS_TO_WAIT):
            current = Memory(_learners_in(path))
            if origin and origin.path == file and current.learners != origin.learners:
                for lesson in origin.lessons:
                    add_lesson(current, lesson)
                memory.learners = current.learners
            text = json.dumps(to_json(_File(FORMAT, dict(sorted(memory.learners.items())))), indent=1) + "\n"
            write_text(path, text, private=True)
    except Timeout:
        raise InputError(place, "cannot write this file: another run keeps it locked.") from None
    except OSError as error:
        raise InputError(place, f"cannot write this file: {str(error.strerror).lower()}.") from None
    if origin is None or origin.path == file:
        memory._origin = _Origin(file, dict(memory.learners))


def _checked(partners: Partners) -> Partners:
    """The same partners. Raises `UsageError` if their cases do not fit the frames."""
    if partners.frames.keys() != _ARITIES.keys():
        raise UsageError(f"an agent's frames are {' and '.join(_ARITIES)}.")
    for name, experience in partners.frames.items():
        for case in experience.cases:
            if {variable: len(term) for variable, term in case.substitution.items()} != _ARITIES[name]:
                raise UsageError(f"a case under {', '.join(case.when)} does not fit the frame {name}.")
    return partners
