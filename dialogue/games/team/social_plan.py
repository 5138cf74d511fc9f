"""A social plan: steps with their performers, composed in sequence and in parallel."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from dialogue.games.team.candidates import action_list
from dialogue.support.names import name_list
from planning.model.graphs import components
from planning.model.plan import Call


@dataclass(frozen=True)
class Do:
    """One step with its number and its id, and the members that perform it."""

    step: int
    id: str
    action: Call
    by: tuple[str, ...]

    def as_json(self) -> dict[str, Any]:
        return {"do": str(self.action), "step": self.step, "id": self.id, "by": list(self.by)}

    def lines(self) -> Iterator[str]:
        yield f"{self.id}. {name_list(self.by)}: {self.action}"


@dataclass(frozen=True)
class Confirm:
    """Wait until these steps of other branches have ended."""

    steps: tuple[Do, ...]

    def as_json(self) -> dict[str, Any]:
        return {"confirm": [part.step for part in self.steps]}

    def lines(self) -> Iterator[str]:
        noun = "step" if len(self.steps) == 1 else "steps"
        yield f"wait for {noun} {', '.join(part.id for part in self.steps)}"


@dataclass(frozen=True)
class Composition:
    """Parts that run one after another, or at the same time."""

    kind: Literal["sequence", "parallel"]
    parts: tuple[SocialPlan, ...]

    def as_json(self) -> dict[str, Any]:
        return {self.kind: [part.as_json() for part in self.parts]}

    def lines(self) -> Iterator[str]:
        """An outline. More than three single steps in parallel share one line."""
        singles = [part for part in self.parts if isinstance(part, Do)]
        if self.kind == "parallel" and len(singles) == len(self.parts) > 3:
            names = dict.fromkeys(name for part in singles for name in part.by)
            yield f"in parallel, {name_list(names)}: {action_list(str(part.action) for part in singles)}"
            return
        yield f"in {self.kind}"
        yield from (f"  {line}" for part in self.parts for line in part.lines())


SocialPlan: TypeAlias = Do | Confirm | Composition

_MAX_DEPTH = 40


def social_plan(steps: Sequence[Do], after: Sequence[Sequence[int]]) -> SocialPlan:
    """The composition that has exactly the given order, in which each step comes `after` some earlier steps.

    Where nesting cannot express that order, branches run in parallel and wait for the steps that they need of each
    other.

    >>> work = [("dig", "digger"), ("drive", "truck"), ("haul", "truck")]
    >>> steps = [Do(n, f"S{n}", Call(action), (name,)) for n, (action, name) in enumerate(work, 1)]
    >>> print(*social_plan(steps, [(), (), (1, 2)]).lines(), sep="\\n")
    in sequence
      in parallel
        S1. digger: (dig)
        S2. truck: (drive)
      S3. truck: (haul)
    """
    numbered, direct = dict(enumerate(steps, 1)), dict(enumerate(after, 1))
    earlier: dict[int, set[int]] = {}
    for number, nearest in direct.items():
        earlier[number] = set(nearest).union(*(earlier[n] for n in nearest))

    def composed(numbers: list[int], depth: int) -> SocialPlan:
        if len(numbers) == 1:
            return numbered[numbers[0]]
        if depth < _MAX_DEPTH:
            if len(parts := _parallel_groups(numbers, direct)) > 1:
                return Composition("parallel", tuple(composed(part, depth + 1) for part in parts))
            if len(parts := _sequential_groups(numbers, earlier)) > 1:
                return Composition("sequence", tuple(composed(part, depth + 1) for part in parts))
        return _branches(numbers, direct, numbered)

    return composed(list(numbered), 0)


def _parallel_groups(numbers: list[int], direct: Mapping[int, Sequence[int]]) -> list[list[int]]:
    """Split the steps into groups that have no order between them."""
    inside = set(numbers)
    groups = components([number, *inside.intersection(direct[number])] for number in numbers)
    return sorted(map(sorted, set(groups.values())))


def _sequential_groups(numbers: list[int], earlier: Mapping[int, set[int]]) -> list[list[int]]:
    """Split the steps into groups so that all steps of a group come before all steps of the next."""
    parts: list[list[int]] = [[]]
    # Going backwards, `reach` is the first place whose step is not before all the steps seen. Cut there.
    reach = len(numbers)
    for place, number in reversed(list(enumerate(numbers))):
        parts[-1].append(number)
        reach = min(reach, next(i for i, other in enumerate(numbers) if other not in earlier[number]))
        if reach == place > 0:
            parts.append([])
    return [part[::-1] for part in reversed(parts)]


def _branches(numbers: list[int], direct: Mapping[int, Sequence[int]], steps: Mapping[int, Do]) -> SocialPlan:
    """Compose the steps as parallel chains. A link of a chain is a group of steps with the same neighbours.

    A link extends the chain of a link that it follows, if possible a link with the same performer.
    """
    inside = set(numbers)
    follows = {number: tuple(n for n in direct[number] if n in inside) for number in numbers}
    leads: dict[int, list[int]] = {number: [] for number in numbers}
    for number in numbers:
        for n in follows[number]:
            leads[n].append(number)
    links: dict[object, list[int]] = {}
    for number in numbers:
        links.setdefault((follows[number], tuple(leads[number])), []).append(number)
    chains: list[list[SocialPlan]] = []
    tails: dict[int, tuple[list[int], list[SocialPlan]]] = {}
    for link in links.values():
        first, behind, chain = link[0], list[int](), list[SocialPlan]()
        if options := [n for n in follows[first] if n in tails]:
            behind, chain = tails.pop(min(options, key=lambda n: steps[n].by != steps[first].by))
        else:
            chains.append(chain)
        if others := tuple(steps[n] for n in follows[first] if n not in behind):
            chain.append(Confirm(others))
        chain.append(_joined("parallel", [steps[n] for n in link]))
        tails[first] = link, chain
    return _joined("parallel", [_joined("sequence", chain) for chain in chains])


def _joined(kind: Literal["sequence", "parallel"], parts: Sequence[SocialPlan]) -> SocialPlan:
    return parts[0] if len(parts) == 1 else Composition(kind, tuple(parts))
