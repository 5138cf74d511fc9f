"""What the agents had agreed before they met again. A page says what changes, and a calendar what to cancel."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import StringConstraints

from dialogue.support.wire import Data, Time

StepId = Annotated[str, StringConstraints(pattern=r"^[HSP][1-9][0-9]{0,8}$")]
"""H is for a handover, S for a step of a plan that all see, and P for a party's private step."""


@dataclass(frozen=True)
class EarlierStep(Data):
    """A step of an earlier plan, and its performer. A handover also has the end of its window, the `latest_start`.

    Files from before steps had ids have no `id`.
    """

    title: str
    by: str | None
    start: Time
    end: Time
    latest_start: Time | None = None
    id: StepId | None = None


@dataclass(frozen=True)
class Earlier(Data):
    """The number of `meetings` before this one. `steps` has those of the last plan, then any dropped before."""

    meetings: int = 0
    steps: tuple[EarlierStep, ...] = ()

    def then(self, plan: Sequence[EarlierStep]) -> "Earlier":
        """With one more meeting, which agreed on these steps."""
        kept = ((step.title, step.by) for step in plan)
        return Earlier(self.meetings + 1, (*plan, *dropped(self.steps, kept)))


def dropped(earlier: Iterable[EarlierStep], kept: Iterable[tuple[str, str | None]]) -> list[EarlierStep]:
    """The earlier steps that a plan with these titles and performers lacks. Of like steps, the last ones go."""
    left, found = Counter(kept), []
    for step in earlier:
        left[step.title, step.by] -= 1
        if left[step.title, step.by] < 0:
            found.append(step)
    return found
