"""What the moves of the handover dialogue carry. All PDDL in them is ground, and has only shared names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, TypeAlias

from dialogue.beliefs.belief import Belief
from dialogue.games.handover.protocol.requirements import Due, Requirements, Said
from dialogue.games.handover.protocol.stakes import BestCase
from dialogue.scenario.earlier import StepId
from dialogue.scenario.sharing import Shared
from dialogue.support.wire import Amount, Time

Preference: TypeAlias = Literal["better", "same", "worse"]
Manner: TypeAlias = Literal["in-order", "any-order", "at-a-price", "freely", "with-help"]

OF_SHARES: tuple[Manner, ...] = ("in-order", "any-order", "at-a-price")
"""The manners in which a party is asked to do just its share. In the others it plans freely."""

FIRST_HANDOVER = 2
"""The point of a part's first handover. Point 0 is time 0, and point 1 is the end of the party's last step."""


@dataclass(frozen=True)
class Entry(Said):
    """A party's side of the shared vocabulary, and its `goals` and initial `beliefs` as far as they are shared.

    `arities` has the shared predicates and functions that it knows. Its own work and private goals have use for those
    in `needs`, and for the absence of those in `needs_false`. Its work `changes` some. It `is_untimed` if nothing in
    its model takes time. With a `deadline`, the plan must end by then, and its windows may use all the time until then.
    If the parties pay each other, `money` is the unit.

    If the parties reconvene, it says what time it is `now`, and what it has `observed` of shared variables, and when.
    """

    shared: Shared
    objects: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    arities: Mapping[str, int] = field(default_factory=dict)
    needs: tuple[str, ...] = ()
    needs_false: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    goals: tuple[str, ...] = ()
    beliefs: tuple[Belief, ...] = ()
    now: Time | None = None
    observed: tuple[tuple[Time, str], ...] = ()
    is_untimed: bool = False
    deadline: Time | None = None
    money: str | None = None


@dataclass(frozen=True)
class Positions(Said):
    """The speaker's beliefs on the topics on which the parties differ."""

    beliefs: tuple[Belief, ...] = ()


@dataclass(frozen=True)
class Uses(Said):
    """What a step does with shared variables at one moment.

    It `needs` conditions, `reads` other variables, and `changes` some, as in `(not (open gate))` or
    `(decrease (stock bolt) 4)`.
    """

    needs: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Handover(Said):
    """What others see of a step. It has no action name. An instantaneous step has no duration, and only a start.

    If a party has different jobs that look the same, `twin` numbers them.
    """

    duration: Time | None = None
    at_start: Uses = Uses()
    throughout: Uses = Uses()
    at_end: Uses = Uses()
    twin: int = 0

    @classmethod
    def of(cls, duration: Fraction | None, moments: Sequence[Uses]) -> "Handover":
        at_start, throughout, at_end = (*moments, Uses(), Uses())[:3]
        return cls(duration, at_start, throughout, at_end)

    @property
    def moments(self) -> tuple[Uses, Uses, Uses]:
        return self.at_start, self.throughout, self.at_end

    @property
    def changes(self) -> tuple[str, ...]:
        return self.at_start.changes + self.at_end.changes

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(need for uses in self.moments for need in uses.needs))

    def changes_as(self, other: "Handover") -> bool:
        """Whether the two make the same changes at the same moments."""
        return [uses.changes for uses in self.moments] == [uses.changes for uses in other.moments]

    @property
    def kind(self) -> tuple[tuple[tuple[str, ...], tuple[str, ...]], ...]:
        """What it needs and changes. Two handovers of one kind can take each other's place, but for their durations."""
        return tuple((uses.needs, uses.changes) for uses in self.moments)

    @property
    def length(self) -> Fraction:
        return self.duration or Fraction(0)


@dataclass(frozen=True)
class Offer(Said):
    """A handover that the party can do. It says nothing of the private work that this may take.

    A `flexible` one may last up to `longest`, or without limit. In a `rough` one, the duration, a need or a change
    depends on something that cannot be said, and has been guessed.

    The last three fields are only in records of release 0.1.0, whose offers sketched the work for one `product`.
    """

    work: Handover
    flexible: bool = False
    longest: Time | None = None
    rough: bool = False
    product: str = ""
    earliest: Time = Fraction(0)
    lent: bool = False

    def allows(self, handover: Handover) -> bool:
        """Whether a handover of this offer's kind is an instance of it."""
        duration = handover.duration
        if handover.twin != self.work.twin:
            return False
        if duration is None or self.work.duration is None or not self.flexible:
            return duration == self.work.duration or (
                self.rough and bool(duration) == bool(self.work.duration)
            )
        return self.work.duration <= duration <= (self.longest or duration)


@dataclass(frozen=True)
class Offers(Said):
    """A party's offers are numbered from 0, in the order in which it made them.

    A party that has no planner does just one of its `lists` of offers, in some order.
    """

    offers: tuple[Offer, ...] = ()
    lists: tuple[tuple[int, ...], ...] = ()


@dataclass(frozen=True)
class Part(Said):
    """A party's handovers, and the lags within which it can keep them.

    A lag `(a, b, least)` says that point `b` comes at least that long after point `a`. Handovers are points by
    their starts, from `FIRST_HANDOVER` on. A lag to point 0 is a latest time, and is the only kind that a draft
    may break. If no party's work takes time, plans are compared by their length, so a part counts its `steps`.

    With money, a part has the `cost` of its steps. `prices` says how much of that each handover brings with it.
    A share may have `charges`, which say what the rest of the plan loses if a handover ends late: its place, the time,
    and the `rate` and `once` of a stake.
    """

    handovers: tuple[Handover, ...] = ()
    lags: tuple[tuple[int, int, Amount], ...] = ()
    steps: int = 0
    cost: Amount = Fraction(0)
    prices: tuple[Amount, ...] = ()
    charges: tuple[tuple[int, Time, Time, Time], ...] = ()


@dataclass(frozen=True)
class Suggestion(Said):
    """The chair asks some parties to try their shares of a plan. `starts` has the times of every party's handovers.

    A party's part is its share in `shares`, or else the one that it gave in the move that `kept` names. The lags of a
    share are what the rest of the plan needs: a lag from point 0 says when the others are ready for a handover, and a
    lag to point 1 says how much of their work comes after it. With more `effort`, a party looks longer for a good part.
    With `only_questions` it looks for none, since the chair expects that the plan will have to change.

    | `in-order`   | do just these handovers, and start them in this order                                    |
    | `any-order`  | do just these. One that others wait for stays ahead of each later one that waits for them |
    | `at-a-price` | do these in any order. If the share has `prices`, do only those that pay at those prices  |
    | `freely`     | do any handovers that make the plan work, and move those of the others as needed          |
    | `with-help`  | the same, and count on the others' offers where that helps                                |
    """

    asked: tuple[str, ...]
    manner: Manner
    starts: Mapping[str, tuple[Time, ...]] = field(default_factory=dict)
    shares: Mapping[str, Part] = field(default_factory=dict)
    kept: Mapping[str, int] = field(default_factory=dict)
    effort: int = 0
    only_questions: bool = False


@dataclass(frozen=True)
class Answer(Said):
    """The requirements that the suggestion breaks, and a `part` if the speaker has found one that is near.

    A requirement `rules_out` the share if other times would not help.

    The part of a share has the same handovers in the same order, less any that do not pay. A free part comes with new
    `starts` for all, and with the offers that it `counts_on`, each with its party and its start. The speaker may say
    that it `prefers` the result.
    If a goal is out of its reach even with all the offers, `lacks` has the shared facts and fluents that could help.
    """

    requires: Requirements = field(default_factory=Requirements)
    part: Part | None = None
    starts: Mapping[str, tuple[Time, ...]] = field(default_factory=dict)
    counts_on: tuple[tuple[str, Time, Handover], ...] = ()
    prefers: bool = False
    rules_out: bool = False
    lacks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Proposal(Said):
    """The plan in which each party has the part that it gave in the move that `kept` names.

    With no `starts`, it is the open draft. With a `horizon`, it is the standing plan with wider windows, which may use
    all the time until then.
    """

    starts: Mapping[str, tuple[Time, ...]] = field(default_factory=dict)
    kept: Mapping[str, int] = field(default_factory=dict)
    horizon: Time | None = None


@dataclass(frozen=True)
class Conclusion(Said):
    """The chair's last word. No plan that all could accept ends before `bound`.

    If there is no such plan at all, `because` has statements that cannot all be met, each with its party, and `give`
    says what would have to give. The chair may have stopped because it was `out_of_time`.
    """

    bound: Time | None = None
    proved: bool = False
    because: tuple[tuple[str, str], ...] = ()
    give: tuple[str, ...] = ()
    out_of_time: bool = False


@dataclass(frozen=True)
class Resumption(Said):
    """The speaker's part of the running plan, and the `starts` of its handovers, as they were agreed."""

    part: Part
    starts: tuple[Time, ...]


@dataclass(frozen=True)
class Contribution(Said):
    """The speaker's new part, and the `starts` of the handovers of every party whose part stays in the draft.

    `requests` has, for each party that must plan again, the products that the speaker counts on from it. `duties`
    is only in records of release 0.1.0.
    """

    part: Part
    starts: Mapping[str, tuple[Time, ...]]
    requests: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    duties: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Inability(Said):
    """The speaker found no steps that give what is `asked` of it.

    If a goal is `out_of_reach` even with all the offers, `lacks` has the shared facts and fluents that could help.
    """

    asked: tuple[str, ...] = ()
    out_of_reach: bool = False
    lacks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outline(Said):
    """The timing of a party's work in a plan, in so much detail that others can work out what overruns would do.

    Steps have the numbers of the plan's handovers. The `private` steps follow, each as its start and its duration.
    Step `n` starts at point `2n` and ends at point `2n + 1`. Point 0 is time 0, and point 1 is the end of all work.

    | `lags`      | `(a, b, least)`: point `b` comes at least that long after point `a`                      |
    | `uncertain` | `(step, shortest, longest, likeliest)`: the world chooses this duration                  |
    | `flexible`  | `(step, shortest, longest)`: the party chooses this duration                             |
    | `is_narrow` | the party has more schedules than the lags allow, such as those in a later shift         |
    | `unchecked` | the steps for which another duration has more effects than the lags tell                 |
    """

    private: tuple[tuple[Time, Time | None], ...] = ()
    lags: tuple[tuple[int, int, Amount], ...] = ()
    uncertain: tuple[tuple[int, Time, Time, Time | None], ...] = ()
    flexible: tuple[tuple[int, Time, Time | None], ...] = ()
    is_narrow: bool = False
    unchecked: tuple[int, ...] = ()


@dataclass(frozen=True)
class Acceptance(Said):
    """The plan works for the speaker, and is this much to its liking beside the standing plan.

    For private reasons, some handovers must start by a `latest` time, some must end `not_sooner` than planned, and
    those in `fixed` must not move at all. Each is given by its number. The plan is `at_risk` if the speaker's uncertain
    durations can break it. A party that shares its risk adds its `outline`.

    At a later meeting, `ids` has the id of each of the speaker's handovers that was agreed before. Only the speaker
    can tell which is which, if two look the same to others.

    In a chaired dialogue, `beside` compares the plan with each earlier one that all have accepted. `wishes` have the
    form of requirements, but the speaker only prefers a plan that meets them. With money, it says what the plan
    would `cost` it in their place, and gives its `best_case`.
    """

    preference: Preference = "same"
    fixed: tuple[int, ...] = ()
    at_risk: bool = False
    latest: tuple[tuple[int, Time], ...] = ()
    not_sooner: tuple[int, ...] = ()
    outline: Outline | None = None
    ids: tuple[tuple[int, StepId], ...] = ()
    beside: tuple[Preference, ...] | None = None
    wishes: Requirements = field(default_factory=Requirements)
    cost: Amount | None = None
    best_case: BestCase | None = None


@dataclass(frozen=True)
class Objection(Said):
    """The plan fails for the speaker, at the `handover` with this number if it can name one.

    `about` has the shared facts and fluents that are involved. `dues` are times that the plan misses.
    """

    handover: int | None = None
    about: tuple[str, ...] = ()
    dues: tuple[Due, ...] = ()


@dataclass(frozen=True)
class Pass(Said):
    """The speaker opens no draft now. It is `done` if it has nothing more to try, or is `out_of_time`."""

    done: bool = True
    out_of_time: bool = False


@dataclass(frozen=True)
class Nothing(Said):
    pass
