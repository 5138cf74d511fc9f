"""Strong and dynamic controllability of small networks, against a search of every way to play them."""

from functools import cache
from itertools import combinations, product
from unittest.mock import patch

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from planning.timing.network import Gap, Network, Within, between
from planning.uncertainty.dispatch import Dispatcher
from planning.uncertainty.dynamic import Conflict, Precedence, controlled
from planning.uncertainty.guarantee import control_of, narrowed
from planning.uncertainty.links import ContingentLink, UncertainNetwork

HORIZON = 7


@st.composite
def networks(draw, windows=False):
    """Up to five points, of which one or two are the ends of links. All points lie from 0 to the horizon."""
    free, ends = draw(st.integers(1, 3)), draw(st.integers(1, 2))
    points = free + ends
    links = []
    for end in range(free, points):
        shortest = draw(st.integers(1, 2))
        links.append(
            ContingentLink(draw(st.integers(0, free - 1)), end, shortest, shortest + draw(st.integers(0, 3)))
        )
    constraints = [between(point, 0, HORIZON) for point in range(points)]
    for _ in range(draw(st.integers(1, 3))):
        a, b = draw(st.permutations(range(points)))[:2]
        least = draw(st.integers(-2, 2))
        constraints.append(Gap(a, b, least))
        if draw(st.booleans()):
            constraints.append(Gap(b, a, -least - draw(st.integers(0, 3))))
    if windows:
        point, closes = draw(st.integers(0, free - 1)), draw(st.integers(0, 3))
        constraints.append(Within(point, point, ((0, closes), (closes + draw(st.integers(2, 3)), HORIZON))))
    return UncertainNetwork(Network(range(points), constraints), links)


def holds(uncertain, times):
    """Whether the constraints among the points that have times hold."""
    for c in uncertain.network.constraints:
        a, b = times[c[0]], times[c[1]]
        if a is not None and b is not None:
            is_kept = b - a >= c.least if isinstance(c, Gap) else any(x <= a and b <= y for x, y in c.windows)
            if not is_kept:
                return False
    return True


def outcomes(uncertain):
    return list(product(*(range(link.shortest, link.longest + 1) for link in uncertain.links)))


def has_fixed_times(uncertain):
    free = uncertain.zero - len(uncertain.links)
    return any(
        all(
            holds(
                uncertain,
                [*times, *(times[k.start] + d for k, d in zip(uncertain.links, outcome, strict=True))],
            )
            for outcome in outcomes(uncertain)
        )
        for times in product(range(HORIZON + 1), repeat=free)
    )


def has_strategy(uncertain):
    """A game on whole times. At each time the world ends some links, and then the player places some points."""

    def subsets(points):
        return (set(some) for size in range(len(points) + 1) for some in combinations(points, size))

    def placed(times, points, now):
        return tuple(now if point in points else time for point, time in enumerate(times))

    @cache
    def wins(now, times):
        if not holds(uncertain, times) or None not in times or now > HORIZON:
            return None not in times and holds(uncertain, times)
        running = [k for k in uncertain.links if times[k.start] is not None and times[k.end] is None]
        must = {k.end for k in running if now == times[k.start] + k.longest}
        may = [k.end for k in running if times[k.start] + k.shortest <= now < times[k.start] + k.longest]
        waiting = [p for p, time in enumerate(times) if time is None and p not in uncertain.link_to]
        return all(
            any(wins(now + 1, placed(times, must | ended | chosen, now)) for chosen in subsets(waiting))
            for ended in subsets(may)
        )

    return wins(0, (None,) * uncertain.zero)


def every_outcome_works(uncertain, choice):
    dispatcher = Dispatcher(uncertain, [], choice)
    times = dispatcher.times(np.array(outcomes(uncertain), dtype=float).T)
    works = [holds(uncertain, list(column)) for column in times.T]
    assert list(dispatcher.keeps_constraints(times)) == works
    return all(works)


@settings(max_examples=800, derandomize=True, deadline=None)
@given(networks())
def test_the_guarantee_is_that_of_the_game(uncertain):
    control = control_of(uncertain)
    expected = "fixed" if has_fixed_times(uncertain) else "reactive" if has_strategy(uncertain) else "none"
    assert (control.guarantee, control.proved) == (expected, True)
    assert every_outcome_works(uncertain, {}) == (expected != "none")


@settings(max_examples=600, derandomize=True, deadline=None)
@given(networks(windows=True))
def test_with_windows_a_guarantee_and_a_proof_are_both_right(uncertain):
    control = control_of(uncertain)
    assert (control.guarantee == "fixed") == has_fixed_times(uncertain)
    if control.guarantee != "none":
        assert every_outcome_works(uncertain, control.choice)
    elif control.proved:
        assert not has_strategy(uncertain)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(networks())
def test_narrowed_links_have_a_strategy_and_less_than_the_excess_is_not_enough(uncertain):
    conflict = control_of(uncertain).conflict
    if conflict is None:
        return
    if links := narrowed(uncertain, conflict):
        assert has_strategy(UncertainNetwork(uncertain.network, links))
    times = max([1, *conflict.long.values(), *conflict.short.values()])
    for place, link in enumerate(uncertain.links if conflict.is_one_outcome else ()):
        cut = min((conflict.excess - 1) // times, link.width)
        for less in (link._replace(longest=link.longest - cut), link._replace(shortest=link.shortest + cut)):
            assert not has_strategy(
                UncertainNetwork(
                    uncertain.network, [*uncertain.links[:place], less, *uncertain.links[place + 1 :]]
                )
            )


def test_a_chain_of_thousands_of_links_needs_no_deep_recursion():
    links = [ContingentLink(2 * n, 2 * n + 1, 1, 2) for n in range(3000)]
    gaps = [Gap(2 * n + 1, 2 * n + 2, 1) for n in range(2999)]
    assert not isinstance(controlled(6000, [*gaps, Gap(5999, 0, -8999)], links), Conflict)
    conflict = controlled(6000, [*gaps, Gap(5999, 0, -8998)], links)
    assert (conflict.excess, len(conflict.long), conflict.short) == (1, 3000, {})


@st.composite
def larger_networks(draw):
    """Gaps around one schedule of up to 24 points. Many of them are in order by other gaps too."""
    random = draw(st.randoms(use_true_random=True))
    times = sorted(random.randint(0, 30) for _ in range(random.randint(8, 24)))
    starts = [p for p in range(0, len(times) - 1, 2) if random.random() < 0.4 and times[p] < times[p + 1]]
    links = [ContingentLink(p, p + 1, n := times[p + 1] - times[p], n + random.randint(0, 3)) for p in starts]
    gaps = []
    for a, b in (random.sample(range(len(times)), 2) for _ in range(2 * len(times))):
        least = times[b] - times[a] - random.choice([0, 1, 3, 6, 9])
        gaps.append(Gap(a, b, random.choice([least, min(least, 0), min(least, 1)])))
    points = range(len(times))
    return UncertainNetwork(Network(points, [*gaps, *(between(p, 0) for p in points)]), links)


@settings(max_examples=300)
@given(larger_networks())
def test_leaving_out_implied_gaps_changes_no_verdict(uncertain):
    def is_controlled():
        return not isinstance(controlled(uncertain.zero + 1, uncertain.gaps({}), uncertain.links), Conflict)

    with patch.object(Precedence, "holds", return_value=False):
        expected = is_controlled()
    assert is_controlled() == expected
    assert not expected or len(uncertain.links) > 4 or every_outcome_works(uncertain, {})


def test_the_rules_of_a_long_plan_grow_with_its_length():
    """Each point comes at most 1 before the last one, which a long gap already ensures."""
    gaps = [gap for p in range(300) for gap in (Gap(p, p + 1, 1000), Gap(p, p + 1, -1))]
    bounds = controlled(301, gaps, [])
    assert sum(map(len, bounds.values())) <= len(gaps)
