"""The ids of an agreed plan's steps.

A step's *number* is its position in one plan, so it changes when steps move. Its *id*, such as H3, stays for life.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from planning.model.plan import Call, Step

StepReference: TypeAlias = int | str
"""How a user gives a step: by its number, by its id, or by a pattern that matches it."""


@dataclass(frozen=True)
class StepIds:
    """The `steps` of an agreed plan with their `ids`, and the ids that earlier meetings have `dropped`.

    `titles` has the words to show in place of an action whose name says nothing, such as another party's handover.
    """

    steps: Sequence[Step] = ()
    ids: Sequence[str] = ()
    dropped: Collection[str] = ()
    titles: Mapping[Call, str] = field(default_factory=dict)

    def of(self, steps: Sequence[Step]) -> list[str]:
        """The id of each step of any version of the plan. A step that was never agreed goes by its number."""
        found = [str(number) for number in range(1, len(steps) + 1)]
        for old, new in continued_steps(self.steps, steps).items():
            found[new - 1] = self.ids[old - 1]
        return found

    def title(self, action: Call) -> str:
        """The action as tables show it."""
        return self.titles.get(action) or str(action)

    def name(self, step_id: str, action: Call) -> str:
        """A step as sentences name it: `step 3 (mix rye)`, or `step H5 (fuel gives (fuelled ac1))`."""
        return (
            f"step {step_id} ({self.titles[action]})" if action in self.titles else f"step {step_id} {action}"
        )


def continued_steps(old: Sequence[Step], new: Sequence[Step], lost: Collection[int] = ()) -> dict[int, int]:
    """For each old step that goes on in the new version of a plan, its new number. The `lost` steps do not go on.

    Steps of one action keep their order. If an action has fewer steps than before, or more, the start times show
    which of them have gone or come.
    """
    groups: dict[Call, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for number, step in enumerate(old, 1):
        if number not in lost:
            groups[step.action][0].append(number)
    for number, step in enumerate(new if groups else (), 1):
        groups[step.action][1].append(number)

    pairs: dict[int, int] = {}
    for before, after in groups.values():
        if len(before) > len(after):
            before = _nearest(before, old, [new[number - 1] for number in after])
        elif len(after) > len(before):
            after = _nearest(after, new, [old[number - 1] for number in before])
        pairs.update(zip(before, after, strict=True))
    return dict(sorted(pairs.items()))


def _nearest(numbers: Sequence[int], steps: Sequence[Step], others: Sequence[Step]) -> list[int]:
    """As many of these `numbers` as there are `others`: those of the steps that start nearest to one of the others."""
    if not others:
        return []
    distances = {n: min(abs(steps[n - 1].start - other.start) for other in others) for n in numbers}
    return sorted(sorted(numbers, key=distances.__getitem__)[: len(others)])
