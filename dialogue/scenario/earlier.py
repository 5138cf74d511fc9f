"""What the agents had agreed before they met again. A page says what changes, and a calendar what to cancel."""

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
