"""The search that learns from objections.

The chair plans over the offers, within all the requirements so far. Each party tries its share against its own model.
It gives a part, or the requirements that the share breaks. The chair keeps to them, so no failure is tried twice.
When they leave no plan, that is a proof. This is logic-based Benders decomposition (Hooker), and it is in `finding`.

Requirements on time come slowly where there are routes or tanks. So once there is an agreement, parts do the work:
the chair changes a little of the plan, and the parties concerned plan again. That is in `bettering`.
"""

from dataclasses import replace
from fractions import Fraction

from dialogue.games.handover import explaining
from dialogue.games.handover.chair.bettering import Bettering
from dialogue.games.handover.chair.finding import Finding
from dialogue.games.handover.chair.table import Speech, Table, Talk
from dialogue.games.handover.chair.thinking import Thinking
from dialogue.games.handover.chair.windows import widened
from dialogue.games.handover.protocol.content import Conclusion
from dialogue.games.handover.protocol.state import HandoverState
from dialogue.support.search import Search


class Chair:
    """It is given the public state and nothing else. After a restart it goes on from what has been said."""

    def __init__(self, search: Search) -> None:
        self._mind = Thinking(search)
        self._table, self._talk = Table(self._mind), self._dialogue()

    def next_move(self, state: HandoverState) -> Speech:
        self._mind.state = state
        return next(self._talk)

    def _dialogue(self) -> Talk[None]:
        mind, finding = self._mind, Finding(self._table)
        said = Conclusion() if mind.state.agreed else (yield from finding.first_agreement())
        if mind.state.agreed:
            bettering = Bettering(self._table, finding, mind.state.agreed.draft)
            yield from bettering.bettered()
            said = Conclusion(min(bettering.bound, mind.state.agreed.draft.makespan) or None)
        said = replace(said, out_of_time=not said.proved and not mind.has_time)
        # A party may have a due time that only the wider windows break. It then says so, and there is a second try.
        for _ in range(2):
            yield from self._with_wider_windows()
        yield Speech("conclude", said, explaining.conclusion(said, bool(mind.state.agreed)))

    def _with_wider_windows(self) -> Talk[None]:
        agreed, common = self._mind.state.agreed, self._mind.state.common
        if not agreed or common.is_untimed or not agreed.draft.handovers or agreed.draft.horizon is not None:
            return
        plan, knowledge = agreed.draft, self._mind.knowledge
        horizon = max(plan.makespan, Fraction(min(common.deadline or 0, knowledge.deadline)))
        limits = [
            *((number, time) for _, number, time in agreed.latest_times),
            *knowledge.latest_starts(plan),
        ]
        draft = widened(self._mind.timeline(plan), horizon, limits)
        if draft and (draft.starts != plan.starts or horizon > plan.makespan):
            yield from self._table.proposed(draft)
