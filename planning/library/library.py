"""The result of a search for plans."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from typing import Any, Literal, NamedTuple, TypeAlias, overload

from planning.model.plan import Plan

Stopped: TypeAlias = Literal["enough", "no-more-found", "time-limit"]

SearchStatus: TypeAlias = Literal["optimal", "found", "impossible", "not-found"]
"""The one status of every search. `optimal` and `impossible` come with a proof. `not-found` proves nothing."""

NO_PROOF = "That does not prove that there is none."


@dataclass(frozen=True)
class Library(Sequence[Plan]):
    """Valid plans, best first. No two have the same actions. `engines` names the engine that found each plan.

    `stopped` says why the search ended; `no-more-found` does not claim that there are no more plans. If the task
    was proved to have no plan, `unsolvable` is the proof. The library is `cut_short` if the time limit ended its
    search, so that more time may give better plans.

    No plan of the task has a measure of the first value below `lower_bound`. The first plan is `optimal` if that is
    proved for its measure, apart from its gaps of epsilon. `proved_by` names the engine if the proof is an engine's.
    """

    plans: tuple[Plan, ...] = ()
    engines: tuple[str, ...] = ()
    stopped: Stopped = "no-more-found"
    unsolvable: str | None = None
    lower_bound: Fraction | None = None
    optimal: bool = False
    proved_by: str | None = None
    cut_short: bool = False

    @property
    def status(self) -> SearchStatus:
        if self.plans:
            return "optimal" if self.optimal else "found"
        return "impossible" if self.unsolvable else "not-found"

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
        return {
            "status": self.status,
            "plans": plans,
            **stored_findings(self),
            "lower_bound": self.lower_bound,
        }


def stored_findings(library: Library) -> dict[str, Any]:
    """All the fields but the plans and their engines, as JSON values. The bound is a fraction in a string."""
    findings = {field.name: getattr(library, field.name) for field in fields(library)[2:]}
    return findings | {"lower_bound": None if library.lower_bound is None else str(library.lower_bound)}


def with_findings(library: Library, stored: Mapping[str, Any]) -> Library:
    """The library with those of the `stored_findings` that are there. Raises `ValueError` for a bad bound."""
    findings = {field.name: stored[field.name] for field in fields(library)[2:] if field.name in stored}
    if (bound := findings.get("lower_bound")) is not None:
        if not re.fullmatch(r"-?\d+(/[1-9]\d*)?", str(bound)):
            raise ValueError('lower_bound must look like "93" or "187/2".')
        findings["lower_bound"] = Fraction(bound)
    return replace(library, **findings)


class Headway(NamedTuple):
    """How far a search is: its number of plans, the first value's measure for the best one, and the bound on that."""

    plans: int
    best: Fraction | None
    bound: Fraction | None


class Interrupted(KeyboardInterrupt):
    """Raised on Ctrl-C during a search. `library` has the plans found until then."""

    def __init__(self, library: Library) -> None:
        super().__init__(library)
        self.library = library
