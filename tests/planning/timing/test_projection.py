from fractions import Fraction
from itertools import product
from math import inf

from hypothesis import given
from hypothesis import strategies as st

from planning.timing.projection import Lag, earliest_times, latest_times, projected

SIZE = 7


@st.composite
def solvable_lags(draw):
    """Lags in both directions that some schedule keeps. Point 0 is time 0."""
    times = [0, *draw(st.lists(st.integers(0, 9), min_size=SIZE - 1, max_size=SIZE - 1))]
    pairs = draw(
        st.lists(
            st.tuples(st.integers(0, SIZE - 1), st.integers(0, SIZE - 1), st.integers(0, 2)), max_size=20
        )
    )
    lags = [Lag(a, b, Fraction(times[b] - times[a] - slack)) for a, b, slack in pairs]
    return lags + [Lag(0, point, Fraction(0)) for point in range(1, SIZE)]


def longest_paths(lags):
    """Floyd and Warshall's algorithm."""
    paths = {(a, b): 0 if a == b else -inf for a, b in product(range(SIZE), repeat=2)}
    for a, b, least in lags:
        paths[a, b] = max(paths[a, b], least)
    for middle, a, b in product(range(SIZE), repeat=3):
        paths[a, b] = max(paths[a, b], paths[a, middle] + paths[middle, b])
    return paths


@given(solvable_lags(), st.sets(st.integers(1, SIZE - 1)))
def test_a_projection_allows_exactly_the_same_times(lags, others):
    points = {0, *others}
    few = projected(lags, points)
    whole, kept = longest_paths(lags), longest_paths(few)
    assert {point for lag in few for point in lag[:2]} <= points
    assert all(kept[pair] == whole[pair] for pair in product(points, repeat=2))


@given(solvable_lags())
def test_earliest_and_latest_times_are_the_longest_paths(lags):
    paths = longest_paths(lags)
    assert earliest_times(lags) == {point: paths[0, point] for point in range(SIZE)}
    assert latest_times(lags) == {point: -paths[point, 0] for point in range(SIZE) if paths[point, 0] > -inf}


def test_a_cycle_that_is_too_long_has_no_times():
    assert earliest_times([Lag(0, 2, Fraction(0)), Lag(2, 3, Fraction(5)), Lag(3, 2, Fraction(-4))]) is None
