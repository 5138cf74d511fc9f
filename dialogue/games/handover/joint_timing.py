"""One task for questions about the times of an agreed plan: all that its reader knows of the other parties' work."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property

from dialogue.games.handover.protocol.content import Outline
from dialogue.games.handover.protocol.state import Proposed
from dialogue.games.handover.timeline import Timeline
from planning.model.known_times import Instant, PartyLag, PrivateWork, StepKey
from planning.model.plan import Call, Step
from planning.model.task import Task
from planning.model.uncertain import DurationRange, Uncertain
from planning.timing.projection import Lag, without_points
from planning.timing.trace import BEGIN, FINISH, end, is_end, start, step_of


@dataclass(frozen=True, eq=False)
class JointTiming:
    """The `reader` is a party, whose `own` handovers are real steps in its task. With none, all are anonymous."""

    timeline: Timeline
    agreed: Proposed
    reader: str | None = None
    own: Mapping[int, StepKey] = field(default_factory=dict)

    def added_to(self, task: Task, outlines: Mapping[str, Outline] | None = None) -> Task:
        """The task with the other parties' timing. Where there is no outline, only what a party has said is known."""
        said = {party: a.outline for party, a in self.agreed.acceptances.items() if a.outline}
        others = [party for party in self.agreed.draft.parts if party != self.reader]
        seen = {party: own for party, own in {**said, **(outlines or {})}.items() if party in others}
        left_out = [party for party in self.timeline.common.entries if party in others and party not in seen]

        lags = list(self.timeline.party_lags(left_out))
        for party, number, time in self.agreed.latest_times:
            if party in left_out:
                lags += self._party_lags(party, [Lag(start(number), BEGIN, -time)], self._keys)
        works, uncertain = [], list(task.problem.uncertain)
        for party, outline in sorted(seen.items()):
            keys = self._keys | dict(self._private_keys(party, outline))
            lags += self._party_lags(party, self._among_handovers(outline), keys)
            works.append(self._work(party, outline, keys))
            uncertain += [
                Uncertain(keys[n].action, DurationRange(low, high, peak))
                for n, low, high, peak in outline.uncertain
            ]
        known = replace(
            task.problem.known, lags=tuple(lags), private_work=tuple(works), left_out=tuple(sorted(left_out))
        )
        return task.with_problem(known=known, uncertain=tuple(uncertain))

    @cached_property
    def _keys(self) -> dict[int, StepKey]:
        anonymous = {n: StepKey(step.action) for n, step in enumerate(self.timeline.plan.steps, 1)}
        return {**anonymous, **self.own}

    def _private_keys(self, party: str, outline: Outline) -> Iterable[tuple[int, StepKey]]:
        for place in range(1, len(outline.private) + 1):
            yield len(self._keys) + place, StepKey(Call(f"private-{place}-of-{party}"))

    def _work(self, party: str, outline: Outline, keys: Mapping[int, StepKey]) -> PrivateWork:
        private = enumerate(outline.private, len(self._keys) + 1)
        return PrivateWork(
            party,
            tuple(Step(begins, keys[number].action, duration) for number, (begins, duration) in private),
            {keys[number].action: (shortest, longest) for number, shortest, longest in outline.flexible},
            tuple(self._party_lags(party, (Lag(*lag) for lag in outline.lags), keys)),
            outline.is_narrow,
            frozenset(keys[number].action for number in outline.unchecked),
        )

    def _among_handovers(self, outline: Outline) -> list[Lag]:
        """The outline's lags between the starts and ends of handovers, if no private step overruns."""
        lags = [Lag(*lag) for lag in outline.lags]
        flexible = {n: (low, high) for n, low, high in outline.flexible}
        for number, (_, duration) in enumerate(outline.private, len(self._keys) + 1):
            shortest, longest = flexible.get(number, (duration or Fraction(0),) * 2)
            lags.append(Lag(start(number), end(number), shortest))
            lags += [] if longest is None else [Lag(end(number), start(number), -longest)]
        return without_points(lags, lambda point: step_of(point) > len(self._keys))

    def _party_lags(self, party: str, lags: Iterable[Lag], keys: Mapping[int, StepKey]) -> Iterable[PartyLag]:
        def instant(point: int) -> Instant:
            return Instant(None if point in (BEGIN, FINISH) else keys[step_of(point)], is_end(point))

        def is_foreign(point: int) -> bool:
            return step_of(point) in self._keys and self.timeline.party_of(step_of(point)) != party

        for before, after, least in lags:
            yield PartyLag(
                party, instant(before), instant(after), least, is_foreign(before) or is_foreign(after)
            )
