"""From a result and some news to the scenario in which its agents meet again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dialogue.referee.timetable import Assignment
from dialogue.results.final_side import FinalSide
from dialogue.scenario.model import Party, Scenario
from dialogue.scenario.running import Running, stability
from planning.errors import UsageError
from planning.timing.news import News, Observation, readable, renamed, require_readable


def reconvening(
    scenario: Scenario,
    sides: Mapping[str, FinalSide],
    steps: Sequence[Assignment],
    news: News,
    reporter: str | None,
) -> Scenario:
    """The `news` is of these `steps`. It is the `reporter`'s, or else that of each step's performer."""
    listeners = [sides[reporter]] if reporter else list(sides.values())
    require_readable(news.observed, [task for side in listeners for task in (side.model, side.party.task)])
    for number in (*news.took, *news.starts, *news.fails):
        step = steps[number - 1]
        if scenario.shared and reporter not in (None, step.by):
            raise UsageError(f"Step {step.id} is a handover of {step.by}, who alone can report on it.")

    parties = {}
    for name, side in sides.items():
        # Each agent numbers the steps by its own plan, and only the ids are the same for all.
        own_numbers = {one.id: number for number, one in enumerate(side.timetable.steps, 1)}
        reported = {
            number: own_numbers[one.id]
            for number, one in enumerate(steps, 1)
            if name == (reporter or one.by or scenario.agents[0]) and one.id in own_numbers
        }
        observed = _own_observations(scenario, side, listeners, news.observed)
        parties[name] = _running_party(
            scenario, side, replace(news.with_numbers(reported), observed=observed)
        )
    return replace(scenario, parties=parties)


def _own_observations(
    scenario: Scenario, side: FinalSide, listeners: Sequence[FinalSide], observed: Sequence[Observation]
) -> tuple[Observation, ...]:
    """What will be said to all is given to the first agent that can read it. What is private goes to each that can."""
    found = []
    for observation in observed:
        readings = [(each, common) for each in listeners for common in _in_common_names(each, [observation])]
        for place, (listener, common) in enumerate(readings):
            if listener is side and (place == 0 or _is_private(scenario, side, common)):
                found.append(common)
    return tuple(found)


def _is_private(scenario: Scenario, side: FinalSide, observation: Observation) -> bool:
    read = readable(observation.text, side.party.task)
    return bool(read and scenario.shared and not scenario.shared.covers(read.variable, side.party.task))


def _in_common_names(side: FinalSide, observed: Sequence[Observation]) -> list[Observation]:
    """An observation may use either the agent's own names or the common ones."""
    in_own = renamed(observed, side.model, side.party.names)
    return in_own or [each for each in observed if readable(each.text, side.party.task)]


def _running_party(scenario: Scenario, side: FinalSide, news: News) -> Party:
    party, earlier = side.party, side.news or News()
    earlier = replace(
        earlier, observed=tuple(_in_common_names(side, earlier.observed)), barred=party.names(earlier.barred)
    )
    earlier.then(news)  # This refuses a time that is before the last meeting.
    plan, steps = party.names(side.plan), side.timetable.steps
    running = Running(plan, tuple(one.by for one in steps), earlier, news, tuple(one.id for one in steps))
    if scenario.shared:
        return replace(
            party, running=running._replace(agreed_steps=side.timetable.as_earlier(party.name).steps)
        )
    steady = stability(plan)
    return replace(
        party, prefers=(steady, *party.prefers), values={**party.values, steady.name: steady}, running=running
    )
