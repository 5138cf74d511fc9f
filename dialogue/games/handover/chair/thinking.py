"""What the chair works out alone, between its moves: plans over the offers, and times for a plan's handovers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import inf
from random import Random

from dialogue.games.handover.chair.costs import Costs
from dialogue.games.handover.chair.knowledge import Knowledge, Offered, Statement
from dialogue.games.handover.chair.plans import joined
from dialogue.games.handover.chair.scheduling import rescheduled, resources
from dialogue.games.handover.own_planner import STEPS, OwnPlanner, PartEffort
from dialogue.games.handover.protocol.content import Part
from dialogue.games.handover.protocol.draft import Draft, draft_of
from dialogue.games.handover.protocol.state import HandoverState
from dialogue.games.handover.timeline import Timeline, timeline_of
from dialogue.support.search import Search
from planning.library.budget import Budget
from planning.model.editing import with_actions
from planning.model.norm import TIME
from planning.model.task import cost_value
from planning.phases import phase
from planning.simulation.state import State

_LEAST_SECONDS = 0.3


class Thinking:
    """`state` is always the latest public state. `wishes` count as requirements for the time being.

    `option` chooses a list for each party that has no planner. `judging_seconds` is how long the last verdicts took.
    `has_best_times` says whether the solver has proved its last times to be the best for their handovers.
    """

    state: HandoverState

    def __init__(self, search: Search) -> None:
        self.search, self.random = search, Random(search.seed)
        self.wishes: list[Statement] = []
        self.option, self.judging_seconds = 0, 0.0
        self.has_best_times = False
        self._tried: set[object] = set()
        self._known: tuple[object, Knowledge] | None = None
        self._costs: tuple[HandoverState, Costs] | None = None

    @cached_property
    def offered(self) -> Offered:
        return Offered(self.state)

    @property
    def knowledge(self) -> Knowledge:
        """It is kept until something that it rests on changes."""
        sources = self.state.requires, tuple(self.wishes), self.option
        if self._known is None or self._known[0] != sources:
            self._known = sources, self.offered.knowledge(self.state, self.wishes, self.option)
        return self._known[1]

    @property
    def costs(self) -> Costs:
        """They are kept until the next move, since it takes long to go through all the parts."""
        if self._costs is None or self._costs[0] is not self.state:
            self._costs = self.state, Costs(self.offered, self.state)
        return self._costs[1]

    def planned(
        self, knowledge: Knowledge, in_time: bool, effort: PartEffort, shuffled: bool = False
    ) -> Draft | None:
        """A new plan over the offers, from a planner. `shuffled` actions change its luck more than a seed does."""
        task, agreed = knowledge.task(in_time), self.state.agreed
        if shuffled:
            actions = list(task.domain.actions.values())
            task = with_actions(task, self.random.sample(actions, len(actions)))
        with phase("the chair's planner"):
            plan = self._planner.best(task, [], effort, 2 * len(agreed.draft.handovers) if agreed else 0)
        draft = None if plan is None else self.offered.draft_from(plan)
        return draft if draft and self.is_new(draft, effort.level, effort.thorough) else None

    def cheapest(self, start: Draft, seconds: float) -> Draft | None:
        """The plan over the offers that costs least, as far as a search from this one finds in about this time."""
        task = self.costs.priced(self.knowledge.task(in_time=True))
        budget = Budget(
            min(3 * seconds + 1, self.search.left), race=self.search.race(seconds / 2, self.seed())
        )
        with phase("the chair's search for cheaper handovers"):
            found = self.search.solve(task, budget, (cost_value(task), TIME), [self.offered.plan_from(start)])
        return self.offered.draft_from(found[0]) if found else None

    def rescheduled(self, draft: Draft, level: int, fixed: Sequence[str] = ()) -> Draft | None:
        """The draft's handovers with the best parties and times. None if the parties have been asked that before."""
        knowledge, costs, usual = self.knowledge, self.costs, max(len(draft.handovers) / 60, 0.5)
        if not level:
            seconds = self.seconds(1 / 8, max(usual / 4, 0.5))
        elif costs and self.state.agreed and not fixed:
            # Costs are harder to lower than the plan's end, and a small gain in them matters more.
            seconds = self.seconds(1 / 3, usual * 2 ** (level - 1))
        else:
            seconds = self.seconds(1 / 8, usual * level)
        with phase("the chair's solver"):
            plan, self.has_best_times = rescheduled(
                knowledge, costs, self.timeline(draft), fixed, seconds, self.seed()
            )
        return plan if plan and (fixed or self.is_new(plan, "times", level, knowledge.statements)) else None

    def fitted(self, timeline: Timeline, parts: Mapping[str, Part]) -> Draft | None:
        """The parts as they are, with the best turns at the shared resources. None if there is no such resource."""
        draft = replace(timeline.draft, parts={**timeline.draft.parts, **parts})
        has_turns = resources(timeline.actions, self.knowledge)
        plan = self.rescheduled(draft, 1, fixed=list(draft.parts)) if has_turns else None
        return plan and joined(self.timeline(plan), {})

    @cached_property
    def able_alone(self) -> Sequence[str]:
        """The parties that have a planner, and an offer for every shared goal."""
        offered, initial = self.offered, State.initial(self.offered.task)
        wanted = {str(goal) for goal in offered.common.goals if not initial.holds(goal)}
        offers = sorted(
            (party, own) for party, own in self.state.offers.items() if party not in self.state.lists
        )
        return [
            party for party, own in offers if wanted and wanted <= {c for o in own for c in o.work.changes}
        ]

    def is_new(self, *what: object) -> bool:
        """Whether the chair comes to this for the first time. A plan counts by its handovers, parties and order."""
        count = len(self._tried)
        self._tried.add(
            tuple(
                tuple((h.party, h.handover) for h in one.handovers) if isinstance(one, Draft) else one
                for one in what
            )
        )
        return len(self._tried) > count

    def timeline(self, draft: Draft) -> Timeline:
        return timeline_of(self.state.common, draft)

    @property
    def empty_plan(self) -> Draft:
        return draft_of((), self.state.parties)

    @property
    def has_time(self) -> bool:
        """Time is kept for the verdicts on a last plan, and on its windows."""
        return self.search.left > _LEAST_SECONDS + 2 * self.judging_seconds

    def seconds(self, share: float, most: float = inf) -> float:
        return min(self.search.left * share, most)

    def seed(self) -> int:
        return self.random.randrange(2**31)

    @cached_property
    def _planner(self) -> OwnPlanner:
        return OwnPlanner(self.search, [STEPS if self.state.common.is_untimed else TIME])
