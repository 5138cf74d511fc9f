"""The result of a search for plans."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, overload

from planning.model.plan import Plan

Stopped: TypeAlias = Literal["enough", "no-more-found", "time-limit"]


@dataclass(frozen=True)
class Library(Sequence[Plan]):
    """Valid plans, best first. No two have the same actions. `engines` names the engine that found each plan.

    `stopped` says why the search ended; `no-more-found` does not claim that there are no more plans. If the task
    was proved to have no plan, `unsolvable` is the proof.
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
        pairs = zip(self.plans, self.engines, strict=True)
        plans = [{**plan.as_json(), "engine": engine} for plan, engine in pairs]
        return {"plans": plans, "stopped": self.stopped, "unsolvable": self.unsolvable}


class Interrupted(KeyboardInterrupt):
    """Raised on Ctrl-C during a search. `library` has the plans found until then."""

    def __init__(self, library: Library) -> None:
        super().__init__(library)
        self.library = library
