"""What the moves of the plan dialogue carry. `proposal` is always a proposal's number on the table."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import StatedNorm
from dialogue.beliefs.terms import Terms
from dialogue.questions.scheme import Proposal, ProposedStep
from dialogue.support.wire import Data, Time
from planning.simulation.valuation import Status


class _Content(Data):
    schema_prefix = "protocol"


@dataclass(frozen=True)
class Goal(_Content):
    """What an agent wants, stated as it enters."""

    goal: str
    terms: Terms = field(default_factory=Terms)


@dataclass(frozen=True)
class Offer(_Content):
    """The terms on which an agent takes part in a plan.

    `performs` are the steps that it can carry out, if its scenario says; `lacks` those whose action it had
    to learn. `durations` are the steps' lengths in its model, if they are not as proposed.
    `declines` has, for the steps of its own actions that it does not perform, the widest patterns that it never does.
    """

    values: Mapping[str, Status] = field(default_factory=dict)
    performs: tuple[int, ...] | None = None
    lacks: tuple[int, ...] = ()
    durations: tuple[Time | None, ...] = ()
    declines: tuple[str, ...] = ()


@dataclass(frozen=True)
class Tabling(_Content):
    """A proposal, the proponent's own part in it, and the defeated proposal that it mends, if any."""

    scheme: Proposal
    offer: Offer = field(default_factory=Offer)
    mends: int | None = None


@dataclass(frozen=True)
class Query(_Content):
    """A critical question about a proposal, or with `needs` a request for help.

    `beliefs` are the asker's own positions, to be settled. `norm` is one that it invokes. `schedule` is the plan
    at the earliest later times that suit the asker. A `fatal` challenge defeats the plan unless it is met.
    `needs` are facts and fluents that block the asker; a variable in one stands for any object.
    """

    proposal: int | None = None
    steps: tuple[int, ...] = ()
    time: Time | None = None
    beliefs: tuple[Belief, ...] = ()
    norm: StatedNorm | None = None
    schedule: tuple[ProposedStep, ...] = ()
    fatal: bool = False
    needs: tuple[str, ...] = ()
    terms: Terms = field(default_factory=Terms)


@dataclass(frozen=True)
class Statement(_Content):
    """An answer, a position or a stance.

    `schedule` offers later times for a proposal. `backs` ends an agent's turn at the table. `ranking` has the
    accepted proposals in tiers, best first. `out_of_time` says that the time limit cut the agent's search short.
    """

    proposal: int | None = None
    beliefs: tuple[Belief, ...] = ()
    schedule: tuple[ProposedStep, ...] = ()
    backs: tuple[int, ...] = ()
    ranking: tuple[tuple[int, ...], ...] = ()
    out_of_time: bool = False
    terms: Terms = field(default_factory=Terms)


@dataclass(frozen=True)
class Verdict(_Content):
    """An acceptance with its `offer`, or a rejection or retraction with the `norm` behind it, if any."""

    proposal: int
    offer: Offer = field(default_factory=Offer)
    norm: StatedNorm | None = None
    terms: Terms = field(default_factory=Terms)


@dataclass(frozen=True)
class Amendment(_Content):
    """Actions to add to or drop from a defeated proposal, or a reply to that, with the `norm` that forbids one."""

    proposal: int
    actions: tuple[str, ...]
    norm: StatedNorm | None = None


@dataclass(frozen=True)
class Farewell(_Content):
    """Without agreement: a proposal of the speaker's, and the fewest disputes whose settling would unblock it."""

    proposal: int | None = None
    disputes: tuple[str, ...] = ()
