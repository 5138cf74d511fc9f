"""The outcome of a handover dialogue: what its record shows, and what each party in this process takes home."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

from dialogue.beliefs.claims import holdings
from dialogue.beliefs.settlement import Settlement
from dialogue.display.risk import PlanRisk, plan_risk
from dialogue.games.handover import wording
from dialogue.games.handover.agents.agent import Agent
from dialogue.games.handover.agents.journal import journal_folder
from dialogue.games.handover.joint_timing import JointTiming, handovers_task
from dialogue.games.handover.own_results import OwnResult
from dialogue.games.handover.protocol.content import Objection
from dialogue.games.handover.protocol.state import HandoverState, Proposed
from dialogue.games.handover.timeline import Timeline
from dialogue.games.plan.settled import Revision, beliefs_json, revisions_in
from dialogue.referee.outcome import GameOutcome
from dialogue.referee.timetable import Assignment, Rearrangement
from dialogue.support.wire import to_json
from planning.model.plan import Plan
from planning.model.task import Task

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class HandoverOutcome(GameOutcome):
    """`plan` is the shared timeline: one anonymous step for each handover. `part_for` has a party's own steps."""

    game: HandoverState = field(repr=False)
    agents: Mapping[str, Agent] = field(default_factory=dict, repr=False)

    @property
    def agreed(self) -> bool:
        return self.game.agreed is not None

    @property
    def cut_short(self) -> bool:
        """Whether a party ran out of time while it still had something to try."""
        return self.game.cut_short or bool(self.game.floor)

    @property
    def out_of_time(self) -> bool:
        return not self.agreed and self.cut_short

    @cached_property
    def timeline(self) -> Timeline | None:
        """The handovers of the agreed plan, or else of the plan that came nearest."""
        standing = self.game.standing
        return Timeline(self.game.common, standing.draft) if standing else None

    @cached_property
    def plan(self) -> Plan | None:
        agreed = self.game.agreed
        return Plan(self.timeline.plan.steps, agreed.name) if agreed and self.timeline else None

    @property
    def makespan(self) -> Fraction | None:
        """When the last party's last step ends. That step need not be a handover."""
        return self.game.agreed.draft.makespan if self.game.agreed else None

    @cached_property
    def latest_starts(self) -> Sequence[Fraction]:
        """For each handover of the agreed plan, the end of the window in which its party may start it."""
        agreed = self.game.agreed
        if not agreed or not self.timeline:
            return ()
        return self.timeline.latest_starts((number, time) for _, number, time in agreed.latest_times)

    @cached_property
    def own_results(self) -> Mapping[str, OwnResult]:
        """The private result of each party that ran in this process, and that got as far as settling its beliefs.

        A party that has lost the steps behind its agreed part has none, so that its files are left as they are.
        """
        results = {}
        for name, agent in self.agents.items() if self.game.offers or self.game.running.parts else ():
            verdict = agent.verdict_on_standing(self.game) if self.agreed else None
            if self.agreed and verdict is None:
                _log.warning(
                    "The steps behind %s's part are not in %s, so none of its own files is written or changed.",
                    name,
                    journal_folder(),
                )
            else:
                results[name] = OwnResult(agent.model, verdict, self.latest_starts)
        return results

    @property
    def models(self) -> dict[str, Task]:
        return {name: own.task for name, own in self.own_results.items()}

    def plan_for(self, agent: str) -> Plan | None:
        """The party's own steps with the others' handovers, as a plan for its final model."""
        return own.plan if (own := self.own_results.get(agent)) else None

    def part_for(self, agent: str) -> Plan | None:
        return own.part if (own := self.own_results.get(agent)) else None

    @property
    def performers(self) -> list[str | None]:
        return [one.by for one in self.timetable]

    @cached_property
    def timetable(self) -> list[Assignment]:
        return _assignments(self.timeline) if self.agreed and self.timeline else []

    @cached_property
    def rearrangement(self) -> Rearrangement | None:
        now = self.game.common.now
        if not self.agreed or now is None:
            return None
        old = _assignments(Timeline(self.game.common, self.game.running))
        context, new_latest = self.record.context, dict(enumerate(self.latest_starts, 1))
        earlier = context.earlier.steps if context.earlier else ()
        # The starts have been through a plan file since, which rounds them.
        windows = {
            (step.title, step.by, round(step.start, 6)): step.latest_start for step in reversed(earlier)
        }
        old_latest = {
            number: latest
            for number, (step, title, by) in enumerate(old, 1)
            if (latest := windows.get((title, by, round(step.start, 6)))) is not None
        }
        return Rearrangement(
            now, context.agents, old, self.timetable, context.clock, old_latest, new_latest, hides_steps=True
        )

    @cached_property
    def joint_risk(self) -> PlanRisk | None:
        """What all the parties' uncertain durations can do together, if every party shares its risk."""
        agreed, timeline = self.game.agreed, self.timeline
        if not agreed or not timeline or not all(said.outline for said in agreed.acceptances.values()):
            return None
        task = JointTiming(timeline, agreed).added_to(handovers_task(timeline))
        return plan_risk(task, timeline.plan, agreed.draft.makespan, wording.titles(timeline))

    @property
    def settlements(self) -> list[Settlement]:
        return list(self.game.common.settlements.values())

    @property
    def at_risk(self) -> list[str]:
        """The parties whose uncertain durations can break the agreed plan."""
        verdicts = self.game.agreed.verdicts if self.game.agreed else {}
        return sorted(party for party, move in verdicts.items() if move.content.at_risk)

    @property
    def revisions(self) -> list[Revision]:
        return revisions_in(self.settlements)

    @property
    def disagreements(self) -> Sequence[Settlement]:
        return self.game.common.disputes

    @property
    def learned(self) -> list[tuple[str, str]]:
        """The gaps filled: each belief that a party had no position on, though it knows the predicate or function."""
        entries = self.game.common.entries
        return [
            (party, about)
            for about, settlement in self.game.common.settlements.items()
            for party, entry in entries.items()
            if about[1:-1].split()[0] in entry.arities and party not in settlement.positions
            if not settlement.final(party).is_fact or not set(about[1:-1].split()[1:]) <= entry.objects.keys()
        ]

    @property
    def questions(self) -> int:
        """The number of question and challenge moves."""
        return sum(move.locution in ("question", "challenge") for move in self.record.moves)

    @property
    def counts(self) -> dict[str, Any]:
        return {
            "proposals": len(self.game.table),
            "questions": self.questions,
            "revisions": len(self.revisions),
            "disagreements": len(self.disagreements),
        }

    @cached_property
    def obstacles(self) -> Sequence[str]:
        """Without agreement, what stood in the way of the best plan found. These sentences prove nothing."""
        state, timeline = self.game, self.timeline
        if self.agreed:
            return ()
        if state.left:
            return [f"{state.left} left."]
        if state.standing and timeline:
            return [text for move in state.standing.objections for text in wording.obstacle(move, timeline)]
        if state.refused:
            return [wording.inability(state.refused.inability, state.refused.party)]
        return ["The parties kept asking each other for more." if state.drafts else "Nobody opened a draft."]

    def as_json(self) -> dict[str, Any]:
        """The result as `argue --json` prints it, with its numbers still exact. It has only what was said."""
        return {
            "agreed": self.agreed,
            "out_of_time": self.out_of_time,
            "cut_short": self.cut_short,
            "plan": self._plan_json(),
            "values": {party: {} for party in self.record.context.agents},
            "proposals": [
                {"plan": p.name, "by": p.move.speaker, "accepted": self._is_accepted(p)}
                for p in self.game.table
            ],
            "questions": self.questions,
            "moves": [move.as_json() for move in self.record.moves],
            **beliefs_json(self.revisions, self.learned, self.disagreements),
            "trade_offs": [],  # Each party keeps its measures to itself.
            "estimates": [],
            "at_risk": self.at_risk,
            "reconvened": change.as_json() if (change := self.rearrangement) else None,
            "unblock": None if self.agreed else self._unblock_json(),
            "disclosed": {name: self._disclosed(agent) for name, agent in self.agents.items()},
        }

    def _is_accepted(self, proposed: Proposed) -> bool:
        return len(proposed.acceptances) == len(self.record.context.agents)

    def _plan_json(self) -> dict[str, Any] | None:
        if self.plan is None or self.timeline is None:
            return None
        timeline = self.timeline
        steps = self.plan.as_json()["steps"]
        for number, (step, placed) in enumerate(zip(steps, timeline.draft.handovers, strict=True), 1):
            latest = self.latest_starts[number - 1]
            step.update(
                by=placed.party,
                slack=latest - placed.start,
                window=[placed.start, latest],
                waits_for=timeline.waits_for[number],
                awaited_by=timeline.awaited_by[number],
                handover={key: uses for key, uses in to_json(placed.handover).items() if key != "duration"},
            )
        return {
            "name": self.plan.name,
            "steps": steps,
            "makespan": self.makespan,
            "ends": timeline.draft.ends,
        }

    def _unblock_json(self) -> dict[str, Any]:
        standing, disputed = self.game.standing, {settlement.about for settlement in self.disagreements}
        objections = [move.content for move in standing.objections] if standing else []
        named = {about for said in objections if isinstance(said, Objection) for about in said.about}
        late = [
            {
                "handover": wording.label(standing.draft.handovers[one.number - 1].handover)
                if one.number
                else None,
                "by": one.party,
                "late": one.amount,
            }
            for one in (standing.draft.late if standing else ())
            if standing
        ]
        return {"because": self.obstacles, "late": late, "disputes": sorted(named & disputed or disputed)}

    def _disclosed(self, agent: Agent) -> dict[str, int]:
        held = set(map(str, holdings(agent.party.task)))
        said = (about for about, stated in self.game.common.positions.items() if agent.name in stated)
        return {"said": len(held.intersection(said)), "held": len(held)}


def _assignments(timeline: Timeline) -> list[Assignment]:
    pairs = zip(timeline.plan.steps, timeline.draft.handovers, strict=True)
    return [Assignment(step, wording.label(placed.handover), placed.party) for step, placed in pairs]
