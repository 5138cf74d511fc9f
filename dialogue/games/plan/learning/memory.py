"""What agents have learned of their partners, and the JSON file that keeps it between dialogues."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.settlement import Settlement
from dialogue.frames.frame import Facts, FrameCase, frame
from dialogue.frames.q_learning import Count, Estimate
from dialogue.support.wire import Data, from_json, to_json
from planning.errors import InputError, Place, UsageError
from planning.files import PathLike, read_json, read_text, write_text

FORMAT = 1

_ARITIES = {"position": {"X": 1, "Y": 2}, "opening": {"V": 1}}
"""For each frame, the length of the term that each of its variables stands for."""

_SECONDS_TO_WAIT = 30

POSITION = frame("position", "question(A,X) assert(B,Y)")
"""Asked about the topic X, the partner states Y: a claim and its level."""

SPAN = 8
"""How many answers on one topic are remembered. Older ones are dropped, since a partner can change its beliefs."""


@dataclass(frozen=True)
class Experience(Data):
    """The part of a frame that is learned."""

    counters: tuple[Count, ...]
    cases: tuple[FrameCase, ...]


@dataclass(frozen=True)
class Partners(Data):
    """What an agent's partners have said in public, in the form that a memory's file has.

    Only the frame `position` is used. A file may also hold cases of the frame `opening`, and `options`. They are kept.
    """

    frames: Mapping[str, Experience]
    options: Mapping[str, Mapping[str, Estimate]]

    @cached_property
    def disputed(self) -> set[str]:
        """The topics on which the agent and some partner have ever differed."""
        return {str(case.substitution["X"][0]) for case in self.frames["position"].cases}

    def answers(self, partner: str, about: str) -> list[FrameCase]:
        """What the partner has said on the topic. It is empty if they have not discussed that."""
        return [case for case in self.frames["position"].cases if case.when == _facts(partner, about)]

    def contests(self, partner: str, own: Belief) -> float:
        """The probability that the partner's claim will differ from this one."""
        cases = self.answers(partner, own.about)
        differing = sum(case.count for case in cases if case.substitution["Y"][0] not in (own.claim, None))
        return differing / sum(case.count for case in cases) if cases else 0.0

    def are_as_remembered(self, agent: str, settlements: Iterable[Settlement]) -> bool:
        """Whether the partners have repeated a remembered position in these settlements, and changed none."""
        repeated = [
            self.contests(partner, belief) < 0.5
            for settlement in settlements
            for partner, belief in settlement.positions.items()
            if partner != agent and self.answers(partner, settlement.about)
        ]
        return bool(repeated) and all(repeated)

    def after(self, agent: str, settlements: Iterable[Settlement]) -> "Partners":
        """What the agent knows after one more dialogue. It keeps only the topics that have ever been contested."""
        position = replace(POSITION, **vars(self.frames["position"]))
        for settlement in sorted(settlements, key=lambda settlement: settlement.about):
            about, claims = settlement.about, {belief.claim for belief in settlement.positions.values()}
            if len(claims - {None}) < 2 and about not in self.disputed:
                continue
            for partner, belief in settlement.positions.items():
                if partner != agent:
                    said = {"X": (about,), "Y": (belief.claim, belief.level)}
                    position = position.with_case(said, _facts(partner, about), SPAN).with_count(2)
        learned = Experience(position.counters, position.cases)
        return replace(self, frames={**self.frames, "position": learned})


STRANGERS = Partners({"position": Experience((), ()), "opening": Experience((), ())}, {})
"""What an agent knows before it has met anybody."""


def _facts(partner: str, about: str) -> Facts:
    return f"about {about}", f"partner {partner}"


@dataclass
class _Origin:
    """The file that a memory was read from, what it held at that time, and the lessons added since then."""

    path: Path
    learners: Mapping[str, Partners]
    lessons: list[tuple[str, Sequence[Settlement]]] = field(default_factory=list)


@dataclass
class Memory:
    """What each agent knows of its partners, by the agent's name. An agent reads and changes only its own."""

    learners: dict[str, Partners] = field(default_factory=dict)
    _origin: _Origin | None = field(default=None, repr=False, compare=False)

    def of(self, agent: str) -> Partners:
        return self.learners.setdefault(agent, STRANGERS)

    def learn(self, agent: str, settlements: Sequence[Settlement]) -> None:
        """Add what was settled in one dialogue to what the agent knows."""
        self.learners[agent] = self.of(agent).after(agent, settlements)
        # The lesson is also kept, so that `write_memory` can add it to a newer file.
        if self._origin:
            self._origin.lessons.append((agent, settlements))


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
                    current.learn(*lesson)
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
