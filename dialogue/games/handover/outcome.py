"""What the final state of a handover dialogue gives to its outcome, and what each party here takes home."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any

from dialogue.beliefs.settlement import Settlement
from dialogue.display.chart import Leeway
from dialogue.display.costs import amount
from dialogue.display.risk import PlanRisk, plan_risk
from dialogue.games.handover import labels, wording
from dialogue.games.handover.agents.agent import PartyAgent
from dialogue.games.handover.agents.journal import journal_folder
from dialogue.games.handover.agreement import AgreedHandovers, handover_timetable
from dialogue.games.handover.own_account import Reasons, items_of
from dialogue.games.handover.own_results import OwnResult
from dialogue.games.handover.protocol.content import Conclusion, Objection
from dialogue.games.handover.protocol.payments import Account, accounts_of, in_cents
from dialogue.games.handover.protocol.requirements import Requirements
from dialogue.games.handover.protocol.state import HandoverState
from dialogue.games.handover.timeline import Timeline
from dialogue.referee.account import OwnAccount, declined_jobs
from dialogue.referee.findings import TabledPlan
from dialogue.referee.outcome import GameOutcome
from dialogue.referee.timetable import Timetable
from dialogue.referee.transcript import wrapped
from dialogue.scenario.hearsay import after_dialogue
from dialogue.scenario.model import Party
from dialogue.scenario.running import RunningFile, StatedNews
from dialogue.support.clock import moment, round_latest
from dialogue.support.tables import aligned
from dialogue.support.wire import to_json
from planning.model.numbers import decimal
from planning.model.plan import Call, Plan
from planning.model.task import Task
from planning.simulation.run import Run
from planning.words import listed

_log = logging.getLogger(__name__)
_OWN_STAKES = "its cost, its late facts and its declined jobs"


@dataclass(frozen=True, eq=False)
class HandoverOutcome(GameOutcome):
    """`plan` is the shared timeline: one anonymous step for each handover. `part_for` has a party's own steps.

    `game` is the final public state, and `agents` are the parties that ran in this process.
    """

    argues_plans = True
    hides_steps = True

    game: HandoverState = field(repr=False)
    agents: Mapping[str, PartyAgent] = field(repr=False)

    @property
    def agreed(self) -> bool:
        return self.game.agreed is not None

    @cached_property
    def cut_short(self) -> bool:
        return self.game.cut_short or bool(self.to_speak)

    @property
    def proved(self) -> bool:
        """Whether the chair has shown that no plan exists that all could accept."""
        return bool(self.game.conclusion and self.game.conclusion.proved)

    @property
    def questions(self) -> int:
        """An objection answers a question that its party has asked of its share."""
        return super().questions + sum(move.locution == "object" for move in self.record.moves)

    @property
    def undecided(self) -> bool:
        return not (self.agreed or self.proved or self.game.left)

    @property
    def lower_bound(self) -> Fraction | None:
        """No plan that all could accept ends before this time. None if the requirements give no bound."""
        return self.game.conclusion.bound if self.game.conclusion else None

    @cached_property
    def money(self) -> str | None:
        return self.game.common.money

    @cached_property
    def accounts(self) -> Mapping[str, Account]:
        """With money and an agreement, each party's stated cost, its best case and its share of the rest."""
        return accounts_of(self.game.agreed) if self.game.agreed else {}

    @cached_property
    def payments(self) -> Mapping[str, Fraction]:
        return in_cents(self.accounts)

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
    def agreed_steps(self) -> Timetable:
        return handover_timetable(self.record.context, self.game, self.timeline)

    @cached_property
    def private_steps(self) -> AgreedHandovers | None:
        agreed, timeline = self.game.agreed, self.timeline
        return AgreedHandovers(timeline, agreed, self.agreed_steps) if agreed and timeline else None

    @cached_property
    def leeway(self) -> Sequence[Leeway]:
        """The slack of a handover is the width of the window in which its party may start it."""
        waits_for = self.timeline.waits_for if self.timeline else {}
        return [
            window_leeway(one.step.start, one.latest_start or one.step.start, waits_for[number])
            for number, one in enumerate(self.timetable, 1)
        ]

    @property
    def latest_starts(self) -> list[Fraction]:
        return [leeway.latest_start for leeway in self.leeway]

    @cached_property
    def proposals(self) -> list[TabledPlan]:
        count = len(self.record.context.agents)
        return [
            TabledPlan(plan=each.name, by=each.move.speaker, accepted=len(each.acceptances) == count)
            for each in self.game.table
        ]

    @cached_property
    def at_risk(self) -> list[str]:
        acceptances = self.game.agreed.acceptances if self.game.agreed else {}
        return sorted(party for party, said in acceptances.items() if said.at_risk)

    @cached_property
    def joint_risk(self) -> PlanRisk | None:
        """What all the parties' uncertain durations can do together, if every party shares its risk."""
        handovers = self.private_steps
        if not handovers or not all(said.outline for said in handovers.agreed.acceptances.values()):
            return None
        return plan_risk(
            handovers.task_for(None, {}), handovers.timeline.plan, handovers.agreed.draft.latest_end
        )

    @cached_property
    def settlements(self) -> list[Settlement]:
        return list(self.game.common.settlements.values())

    @property
    def learned(self) -> list[tuple[str, str]]:
        """Each belief that a party had no position on, though it knows the predicate or the function."""
        found = []
        for about, settlement in self.settled.items():
            symbol, *objects = about[1:-1].split()
            for party, entry in self.game.common.entries.items():
                if symbol not in entry.arities or party in settlement.positions:
                    continue
                # To leave out a fact about known objects is to deny it, so that is no gap.
                if not settlement.final(party).is_fact or not set(objects) <= entry.objects.keys():
                    found.append((party, about))
        return found

    @property
    def reason(self) -> str:
        if self.proved:
            return "It is proved that no plan exists that all could accept."
        standing = self.game.standing
        is_near = standing and not self.agreed and not self.game.left
        return f"The nearest plan found is {standing.name}." if standing and is_near else ""

    @property
    def obstacles(self) -> Sequence[str]:
        """The reason of the proof. With no proof, what stood in the way of the best plan found."""
        state, timeline = self.game, self.timeline
        if self.agreed:
            return ()
        if state.left:
            return [f"{state.left} left."]
        if state.conclusion and self.proved:
            said = [f"{party}: {text}" for party, text in state.conclusion.because]
            ways = "; or ".join(state.conclusion.give)
            return [*said, *([f"What would have to give: {ways}."] if ways else [])]
        if state.standing and timeline:
            return [text for move in state.standing.objections for text in wording.obstacle(move, timeline)]
        if state.refused:
            return [wording.inability(state.refused.inability, state.refused.party)]
        if state.conclusion:
            return ["No plan over the offers was found that every party could do. That proves nothing."]
        return ["The parties kept asking each other for more." if state.drafts else "Nobody opened a draft."]

    @property
    def details(self) -> list[str]:
        if (agreed := self.game.agreed) is None:
            return []
        ends = (f"{party} at {moment(agreed.draft.ends[party])}" for party in self.record.context.agents)
        bound = (
            [f"No plan that all could accept ends before {moment(self.lower_bound)}."]
            if self.lower_bound
            else []
        )
        table = aligned(self.payment_table, "<>", indent="  ") if self.accounts else []
        return [f"Work ends for {listed(ends, 12)}.", *bound, *([self.total_text, *table] if table else [])]

    @property
    def total_text(self) -> str:
        assert self.game.agreed
        total = amount(self.game.agreed.total or 0, self.money)
        return f"The costs add up to {total}, which is the least of the plans that were found."

    @property
    def payment_table(self) -> list[list[str]]:
        """A head, and a row for each party. All of it follows from what was said."""
        rows = [["Party", "Cost", "Best case", "Share", "Pays", "Gets", "Bears"]]
        for party, account in self.accounts.items():
            paid = self.payments[party]
            sides = (amount(sign * paid) if sign * paid > 0 else "" for sign in (-1, 1))
            first = map(amount, (account.cost, account.best.total, account.share))
            rows.append([party, *first, *sides, amount(account.cost - paid)])
        return rows

    @property
    def postscript(self) -> list[str]:
        """Where to look next."""
        if not self.agreed:
            advice = "`planmoot check --scenario` looks for what keeps the models from meeting."
            return [] if self.game.standing or self.game.left else [advice]
        if self.folder is None:
            lines = ["Each party's own steps are private. --out DIR writes them to DIR/NAME/part.plan."]
            return lines + [f"It also tells each party {_OWN_STAKES}."] * self._has_stakes
        if not (written := list(self.own_results)):
            return []
        path = Path(self.folder, written[0] if len(written) == 1 else "NAME", "part.plan")
        stakes = f" Beside that, account.txt has {_OWN_STAKES}." * self._has_stakes
        return wrapped(f"Each party's own steps are private. They are in {path}.{stakes}", 2)

    @property
    def _has_stakes(self) -> bool:
        return any(self.account_for(party) for party in self.own_results)

    @property
    def disclosed(self) -> dict[str, dict[str, int]]:
        """Besides its initial facts, how many offers, parts and requirements of each kind a party has stated."""
        found, state = super().disclosed, self.game
        for party, counts in found.items():
            requires = state.requires.get(party, Requirements())
            counts["offers"], counts["requirements"] = len(state.offers.get(party, ())), len(requires)
            counts |= {kind: len(own) for kind, own in vars(requires).items()}
            counts["wishes"] = len(
                {one for p in state.table if party in p.acceptances for one in p.acceptances[party].wishes}
            )
            if said := state.stakes.get(party):
                counts["stakes"], counts["prices"] = len(said.stakes), len(said.prices)
            counts["parts"] = len({part for giver, part in state.parts.values() if giver == party})
        return found

    @property
    def counts(self) -> Mapping[str, Any]:
        columns = {
            "costs": {party: one.cost for party, one in self.accounts.items()},
            "payments": self.payments,
        }
        return dict(super().counts) | {
            column: " ".join(f"{party}={decimal(number, 2)}" for party, number in numbers.items())
            for column, numbers in columns.items()
        }

    # What each party in this process takes home.

    @cached_property
    def own_results(self) -> Mapping[str, OwnResult]:
        """The private result of each party that ran in this process, and that got as far as settling its beliefs.

        A party that has lost the steps behind its agreed part has none, so that its files are left as they are.
        """
        if not self.game.offers and not self.game.running.parts:
            return {}
        results = {}
        for name, agent in self.agents.items():
            verdict = agent.verdict_on_standing(self.game) if self.agreed else None
            if self.agreed and verdict is None:
                _log.warning(
                    "The steps behind %s's part are not in %s, so none of its own files is written or changed.",
                    name,
                    journal_folder(),
                )
            else:
                results[name] = OwnResult(agent.model, verdict, self.private_steps)
        return results

    @property
    def models(self) -> dict[str, Task]:
        return {name: own.task for name, own in self.own_results.items()}

    def plan_for(self, agent: str) -> Plan | None:
        """The party's own steps with the others' handovers, as a plan for its final model."""
        return own.plan if (own := self.own_results.get(agent)) else None

    def part_for(self, agent: str) -> Plan | None:
        return own.part if (own := self.own_results.get(agent)) else None

    def account_of(self, party: Party, run: Run) -> OwnAccount:
        declined = declined_jobs(run, Reasons(party, self.game, run).against)
        account = self.accounts.get(party.name)
        items = list(items_of(account)) if account else []
        return OwnAccount(party.name, run, declined, self.money, self.payments.get(party.name), items)

    def running_file(self, agent: str) -> RunningFile:
        own = self.own_results[agent]
        handovers = own.verdict.own_handovers if own.verdict else {}
        news = StatedNews.of(own.news) if own.news else None
        return RunningFile(handovers, news, earlier=own.timetable.as_earlier(agent).steps)

    def party_after(self, party: Party) -> Party:
        """The party's model now has the others' handovers as actions, so it must say which actions are its own."""
        after = after_dialogue(party, party.names(self.models[party.name]), self.settlements)
        own = (Call(a.name, tuple(p.name for p in a.parameters)) for a in party.task.domain.actions.values())
        performs = tuple(own) if party.performs is None else party.performs
        return replace(after, performs=performs, heard_of={**after.heard_of, "actions": frozenset()})

    # The JSON fields that only handovers have. Like the others, they hold only what was said.

    def _plan_json(self) -> dict[str, Any] | None:
        data, timeline = super()._plan_json(), self.timeline
        if data is None or timeline is None:
            return None
        for number, (step, placed) in enumerate(zip(data["steps"], timeline.draft.handovers, strict=True), 1):
            step.update(
                window=[placed.start, self.leeway[number - 1].latest_start],
                awaited_by=timeline.awaited_by[number],
                handover={
                    key: uses
                    for key, uses in to_json(placed.handover).items()
                    if key not in ("duration", "twin")
                },
            )
        return data | {
            "ends": timeline.draft.ends,
            "latest_end": timeline.draft.latest_end,
            "lower_bound": self.lower_bound,
        }

    def _unblock_json(self) -> dict[str, Any]:
        """The `disputes` are those that an objection names, or else all that are left."""
        disputed, named, late = {dispute.about for dispute in self.disagreements}, set[str](), []
        if standing := self.game.standing:
            for move in standing.objections:
                named.update(move.content.about if isinstance(move.content, Objection) else ())
            for delay, party, number in standing.draft.late:
                label = labels.label(standing.draft.handovers[number - 1].handover) if number else None
                late.append({"handover": label, "by": party, "late": delay})
        said = self.game.conclusion or Conclusion()
        return {
            "proved": said.proved,
            "because": self.obstacles,
            "statements": [{"by": party, "says": text} for party, text in said.because],
            "give": list(said.give),
            "late": late,
            "disputes": sorted(named & disputed or disputed),
        }


def window_leeway(start: Fraction, latest: Fraction, waits_for: Sequence[int]) -> Leeway:
    """The leeway of a step that may start at any time from `start` to `latest`."""
    return Leeway(latest, latest - start, round_latest(start, latest) == start, tuple(waits_for))
