"""From a result and some news to the scenario in which its agents meet again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dialogue.referee.timetable import Assignment
from dialogue.results.final_side import FinalSide
from dialogue.scenario.earlier import Earlier, EarlierStep
from dialogue.scenario.model import Party, Scenario
from dialogue.scenario.performing import is_anonymous
from dialogue.scenario.running import Running, stability
from planning.errors import UsageError
from planning.model.plan import Plan
from planning.timing.news import News, Observation, readable, renamed, require_fit, require_readable


def reconvening(
    scenario: Scenario,
    sides: Mapping[str, FinalSide],
    timetable: Sequence[Assignment],
    news: News,
    reporter: str | None,
) -> Scenario:
    """The `news` numbers steps as the `timetable` does. That is the reporter's own plan, if a `reporter` is named."""
    require_fit(next(iter(sides.values())).model, Plan(tuple(one.step for one in timetable)), news)
    listeners = [sides[reporter]] if reporter else list(sides.values())
    require_readable(news.observed, [task for side in listeners for task in (side.model, side.party.task)])
    for number in (*news.took, *news.starts, *news.fails):
        if scenario.shared and reporter not in (None, by := timetable[number - 1].by):
            raise UsageError(f"Step {number} is a handover of {by}, who alone can report on it.")
    parties = {}
    for name, side in sides.items():
        own = news.with_numbers(_own_numbers(scenario, side, timetable, reporter))
        observed = _own_observations(scenario, side, listeners, news.observed)
        parties[name] = _running_party(scenario, side, replace(own, observed=observed), timetable)
    return replace(scenario, parties=parties)


def _own_numbers(
    scenario: Scenario, side: FinalSide, timetable: Sequence[Assignment], reporter: str | None
) -> dict[int, int]:
    """For each step on which this agent reports, its number in the agent's own plan."""
    if scenario.shared and not reporter:
        return {handover: step for step, handover in side.handovers.items()}
    reporters = (reporter or one.by or scenario.agents[0] for one in timetable)
    return {number: number for number, name in enumerate(reporters, 1) if name == side.party.name}


def _own_observations(
    scenario: Scenario, side: FinalSide, listeners: Sequence[FinalSide], observed: Sequence[Observation]
) -> tuple[Observation, ...]:
    """What will be said to all is given to the first agent that can read it. What is private goes to each that can."""
    found = []
    for observation in observed:
        readings = [(each, common) for each in listeners for common in _in_common_names(each, [observation])]
        for place, (each, common) in enumerate(readings):
            read = readable(common.text, each.party.task)
            is_private = (
                read and scenario.shared and not scenario.shared.covers(read.variable, each.party.task)
            )
            found += [common] if each is side and (is_private or not place) else []
    return tuple(found)


def _in_common_names(side: FinalSide, observed: Sequence[Observation]) -> list[Observation]:
    """An observation may use either the agent's own names or the common ones."""
    in_own = renamed(observed, side.model, side.party.names)
    return in_own or [each for each in observed if readable(each.text, side.party.task)]


def _running_party(scenario: Scenario, side: FinalSide, news: News, timetable: Sequence[Assignment]) -> Party:
    party, earlier = side.party, side.news or News()
    earlier = replace(
        earlier, observed=tuple(_in_common_names(side, earlier.observed)), barred=party.names(earlier.barred)
    )
    earlier.then(news)  # This refuses a time that is before the last meeting.
    plan = party.names(side.plan)
    if scenario.shared:
        own = (step for step in side.plan.steps if not is_anonymous(step.action.name))
        steps = [EarlierStep(str(step.action), party.name, step.start, step.end) for step in own]
        agreed = Earlier(steps=side.earlier).then(steps).steps
        return replace(party, running=Running(plan, (), earlier, news, agreed, frozenset(side.handovers)))
    steady = stability(plan)
    return replace(
        party,
        prefers=(steady, *party.prefers),
        values={**party.values, steady.name: steady},
        running=Running(plan, tuple(one.by for one in timetable), earlier, news),
    )
