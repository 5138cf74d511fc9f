"""The utility of the link exchange: it is computed exactly, and it fits what the paper says of its setting."""

import json
from dataclasses import replace
from itertools import combinations, product
from random import Random
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogue.games.links.goals import SiteGoal, WebGraph
from dialogue.games.links.reader import LinkExchange, read_link_exchange
from dialogue.games.links.society import Society
from dialogue.games.links.study import NEAR, learn
from dialogue.games.links.web import CHOICES, DeterredVisitors, Link, Utility, Web, actions_on, sincere_web
from tests.support import RELEASED, SAMPLES

FORMAT_1 = Utility(care=0.5, upkeep=0.1, sincerity=0.5, spite=0.5, visitors=DeterredVisitors())
WORLDS = [LinkExchange().opinions_for(f"fit {number}") for number in range(20)]


def utilities_from_scratch(web):
    sites, links, weights, others = web.sites, web.links, web.utility, len(web.sites) - 1
    if weights == FORMAT_1:
        arrivals = [2 * others for _ in sites]
        flows = [[(links[a].get(b, -1) + 1) / 4 / (2 * others) for a in sites] for b in sites]
    else:
        arrivals = [sum(web.opinions[a][b] + 4 for a in sites if a != b) / 4 for b in sites]
        flows = [[(links[a].get(b, -4) + 4) / 7 / (len(links[a]) + others / 2) for a in sites] for b in sites]
    traffic = dict(
        zip(sites, np.linalg.solve(np.identity(len(sites)) - flows, arrivals) - arrivals, strict=True)
    )
    return [
        traffic[a]
        + sum(
            (weights.care if o > 0 else weights.spite) * o / 3 * traffic[b]
            for b, o in web.opinions[a].items()
        )
        - sum(weights.upkeep + weights.sincerity * abs(r - web.opinions[a][b]) for b, r in links[a].items())
        for a in sites
    ]


def random_changes(web, seed, count=30):
    random = Random(seed)
    return [Link(*random.sample(web.sites, 2), random.choice(CHOICES)) for _ in range(count)]


@settings(max_examples=30)
@given(
    st.integers(2, 6), st.integers(0, 10**6), st.sampled_from([Utility(), Utility(1, 0.2, 0, 0.3), FORMAT_1])
)
def test_utilities_and_foreseen_gains_match_a_fresh_solution(size, seed, utility):
    web = Web(LinkExchange(size).opinions_for(str(seed)), utility)
    for link in random_changes(web, seed):
        foreseen = [now + web.gain(site, link) for site, now in zip(web.sites, web.utilities(), strict=True)]
        web.set_link(link)
        assert web.utilities() == pytest.approx(utilities_from_scratch(web), abs=1e-7)
        assert web.utilities() == pytest.approx(foreseen, abs=1e-7)


@settings(max_examples=30)
@given(st.integers(2, 6), st.integers(0, 10**6))
def test_traffic_is_never_negative_and_a_new_link_of_any_rating_brings_some(size, seed):
    web = Web(LinkExchange(size).opinions_for(str(seed)), Utility())
    for link in random_changes(web, seed):
        is_new = link.rating is not None and link.target not in web.links[link.owner]
        before = web.traffic()[link.target]
        web.set_link(link)
        assert min(web.traffic().values()) > -1e-9
        assert not is_new or web.traffic()[link.target] > before


def test_a_link_from_a_site_of_high_standing_is_worth_more():
    opinions = {"high": {"low": -3, "c": 0}, "low": {"high": 3, "c": 0}, "c": {"high": 3, "low": -3}}
    web = Web(opinions, Utility())
    assert web.gain("c", Link("high", "c", 0)) == pytest.approx(7 * web.gain("c", Link("low", "c", 0)))


def mean_utility(webs):
    return fmean(fmean(web.utilities()) for web in webs)


def left_alone(opinions):
    """The web once no site can gain by changing a link of its own."""
    society = Society(Web(opinions, Utility()), None, learns=False, term=1, seed="")
    for _ in range(120):
        society.play_round()
    return society.web


def test_honest_links_are_a_little_worse_than_politically_correct_ones():
    upper = mean_utility(sincere_web(opinions, Utility(), 0) for opinions in WORLDS)
    assert 0.85 < mean_utility(sincere_web(opinions, Utility(), -3) for opinions in WORLDS) / upper < 1


def test_there_are_gains_that_only_agreement_brings():
    webs = list(map(left_alone, WORLDS))
    upper = mean_utility(sincere_web(opinions, Utility(), 0) for opinions in WORLDS)
    assert mean_utility(webs) < (1 - NEAR) * upper
    for web in webs:
        swaps = (
            swap
            for a, b in combinations(web.sites, 2)
            for swap in product(actions_on(a, b), actions_on(b, a))
        )
        assert any(
            all(
                web.gain(x.owner, x) < 0 < web.gain(x.owner, x) + web.gain(x.owner, y)
                for x, y in (swap, swap[::-1])
            )
            for swap in swaps
        )


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.sampled_from([Utility(), FORMAT_1]))
def test_a_site_can_cite_a_goal_against_any_new_link_or_new_rating(seed, utility):
    web = Web(LinkExchange(4).opinions_for(str(seed)), utility)
    graph = replace(WebGraph.empty(utility), links=web.links)
    for link in random_changes(web, seed):
        if graph.changes(link) and link.rating is not None:
            goals = (SiteGoal(aim, link.target) for aim in graph.aims)
            assert any(graph.threatens(link.owner, link, g) and graph.may_claim(link.owner, g) for g in goals)
        web.set_link(link)


def test_only_the_terms_of_the_utility_are_goals():
    assert WebGraph.empty(Utility()).aims == ("raise", "omit", "rate-truly")
    assert WebGraph.empty(Utility(sincerity=0, spite=1)).aims == ("raise", "lower", "omit")


@pytest.mark.parametrize("line", ["format = 1", ""])
def test_a_file_of_format_1_keeps_its_utility(tmp_path, line):
    (tmp_path / "links.toml").write_text(f"{line}\nagents = 3")
    assert read_link_exchange(tmp_path / "links.toml") == LinkExchange(3, 60, 50, 20, FORMAT_1)


def test_the_samples_are_read():
    assert read_link_exchange(SAMPLES / "link-exchange-1.toml").utility == Utility(
        0.4, 0.1, 0.5, 0.4, DeterredVisitors()
    )
    assert read_link_exchange(SAMPLES / "link-exchange-2.toml").utility == Utility(0.4, 0.05, 0.5, 0.1)


def test_format_1_gives_the_benchmarks_that_it_was_released_with():
    released = json.loads((RELEASED / "study/results.json").read_text())
    study = learn(read_link_exchange(SAMPLES / "link-exchange-1.toml"), runs=released["runs"], jobs=1)
    assert study.as_json()["benchmarks"] == pytest.approx(released["benchmarks"])
