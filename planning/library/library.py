"""What a search for plans returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, overload

from planning.model.plan import Plan

Stopped: TypeAlias = Literal["enough", "no-more-found", "time-limit"]


@dataclass(frozen=True)
class Library(Sequence[Plan]):
    """Valid plans, best first, no two with the same actions. `engines` names the finder of each.

    `stopped` says why the search ended; `no-more-found` does not claim that there are no more. `unsolvable` is
    the proof that there is no plan, where there is one.
    """

    plans: tuple[Plan, ...] = ()
    engines: tuple[str, ...] = ()
    stopped: Stopped = "no-more-found"
    unsolvable: str | None = None

    @overload
    def __getitem__(self, index: int) -> Plan: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Plan]: ...
    def __getitem__(self, index: int | slice) -> Plan | Sequence[Plan]:
        return self.plans[index]

    def __len__(self) -> int:
        return len(self.plans)

    def as_json(self) -> dict[str, Any]:
        plans = [
            {**plan.as_json(), "engine": engine} for plan, engine in zip(self, self.engines, strict=True)
        ]
        return {"plans": plans, "stopped": self.stopped, "unsolvable": self.unsolvable}


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a search, with the plans found until then."""

    def __init__(self, library: Library) -> None:
        super().__init__(library)
        self.library = library
