"""Showing that no plan meets the statements, with few of them as the reason, and finding what would have to give."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from math import inf
from typing import TypeAlias

from dialogue.games.handover import explaining
from dialogue.games.handover.chair.exhaustive import explore
from dialogue.games.handover.chair.knowledge import Knowledge, Statement, limit_of
from dialogue.games.handover.chair.scheduling import lower_bound
from dialogue.games.handover.protocol.content import Conclusion
from dialogue.games.handover.protocol.requirements import Closed, DeadEnd, Due
from planning.limits import TimeLimit
from planning.model.numbers import TOLERANCE, common_divisor
from planning.reachability import reachable

Prover: TypeAlias = Callable[[Knowledge, float], bool]
"""Whether it shows, in so many seconds, that no plan meets the statements."""


_MOST_UNITS = 2**30


def is_out_of_reach(knowledge: Knowledge, _seconds: float) -> bool:
    """Some goal cannot be reached even if nothing is ever used up."""
    task = replace(knowledge, chosen={}).task(in_time=False)
    goals = [task.problem.goal, *(condition for condition, _ in knowledge.dues)]
    found = reachable(task.with_problem(timed=knowledge.offered.task.problem.timed))
    return not all(map(found.possible, goals))


def is_too_late(knowledge: Knowledge, seconds: float) -> bool:
    return knowledge.has_limits and lower_bound(knowledge, seconds, only_if_none=True) == inf


def is_exhausted(knowledge: Knowledge, seconds: float) -> bool:
    return (
        can_exhaust(knowledge)
        and explore(knowledge, knowledge.has_limits, inf, seconds, lambda _: True).proved
    )


def can_exhaust(knowledge: Knowledge) -> bool:
    """Whether the exhaustive search covers every plan: no offer is a guess, and no party has a choice of lists."""
    offered = knowledge.offered
    return not any(offer.rough for offer in offered.offers) and all(
        len(own) == 1 for own in offered.lists.values()
    )


def conclusion(knowledge: Knowledge, prover: Prover, seconds: float) -> Conclusion:
    """The `prover` has shown that there is no plan. Leave out every statement that it can do without in this time."""
    limit = TimeLimit(seconds)

    def proves(statements: Sequence[Statement]) -> bool:
        left = limit.left
        return left > 0 and prover(replace(knowledge, statements=tuple(statements)), left / 3)

    # A party's dead ends go or stay together, since one is told in terms of the others.
    dead_ends = {
        party: [s for s in knowledge.statements if s.party == party and isinstance(s.said, DeadEnd)]
        for party, _ in knowledge.dead_ends
    }
    groups = [[one] for one in knowledge.statements if isinstance(one.said, Due)] + list(dead_ends.values())
    groups += [[one] for one in reversed(knowledge.statements) if not isinstance(one.said, Due | DeadEnd)]
    size = max(len(groups) // 8, 1)
    while size:
        place = 0
        while place < len(groups):
            rest = groups[:place] + groups[place + size :]
            if proves([one for group in rest for one in group]):
                groups = rest
            else:
                place += size
        size //= 2
    core = [one for group in groups for one in group]
    offers = knowledge.offered.offers
    because = [
        (own[0].party, explaining.statement([one.said for one in own], offers, own[0].window))
        for own in groups
    ]
    give = list(_to_give(knowledge, core, proves))
    return Conclusion(proved=True, because=tuple(sorted(because)), give=tuple(give))


def _to_give(
    knowledge: Knowledge, core: Sequence[Statement], proves: Callable[[Sequence[Statement]], bool]
) -> Iterator[str]:
    """For each time limit in the reason, how much later it must at least be, if it alone gives way."""
    offers = knowledge.offered.offers
    times = [offer.work.length for offer in offers] + [time for one in core for time in _times(one)]
    unit = max(common_divisor(times), TOLERANCE)
    for place, one in enumerate(core):
        if isinstance(one.said, Due) and one.said.by is None:
            yield explaining.giving_up(one.party, one.said)
        if limit_of(one.said) is None:
            continue

        def is_too_little(units: int, place: int = place) -> bool:
            return proves([*core[:place], _eased(core[place], units * unit), *core[place + 1 :]])

        # Double the slack until the proof fails, and then halve the difference.
        low, high = 0, 1
        while high < _MOST_UNITS and is_too_little(high):
            low, high = high, 2 * high
        if high == _MOST_UNITS:  # The proof does not need this limit.
            continue
        while high - low > 1:
            low, high = (middle, high) if is_too_little(middle := (low + high) // 2) else (low, middle)
        yield explaining.giving_way(one.party, one.said, offers, one.window, high * unit)


def _times(one: Statement) -> list[Fraction]:
    return [time for name in ("since", "until", "by", "delay") if (time := getattr(one.said, name, None))]


def _eased(one: Statement, slack: Fraction) -> Statement:
    said, limit = one.said, limit_of(one.said)
    assert limit is not None and not isinstance(said, DeadEnd)
    return one._replace(
        said=replace(said, since=limit + slack)
        if isinstance(said, Closed)
        else replace(said, by=limit + slack)
    )
