"""The link exchange: its utility, the social rules, whole runs, and the `learn` command."""

import json
from dataclasses import replace
from math import inf
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogue.games.links.goals import Goal, GoalGraph
from dialogue.games.links.reader import LinkExchange, read_link_exchange
from dialogue.games.links.regimes import CLAIMS, REGIMES, About
from dialogue.games.links.society import Society
from dialogue.games.links.study import CONDITIONS, StudyFinding, learn
from dialogue.games.links.web import CHOICES, ONWARD, Link, Utility, Web, link_traffic
from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import Refusal
from dialogue.referee.record import Record, read_record, record_text
from dialogue.support.intervals import Interval
from dialogue.support.wire import to_json
from tests.pages import ROOT
from tests.support import SAMPLES, run

SAMPLE = SAMPLES / "link-exchange-1.toml"


def utilities_from_scratch(web):
    sites, weights = web.sites, web.utility
    draws = np.array([[link_traffic(web.links[a].get(b)) for a in sites] for b in sites])
    traffic = np.linalg.solve(np.identity(len(sites)) - ONWARD / (len(sites) - 1) * draws, draws.sum(axis=1))
    traffic = dict(zip(sites, traffic, strict=True))
    return [
        traffic[a]
        + sum(weights.care * opinion / 3 * traffic[b] for b, opinion in web.opinions[a].items())
        - sum(
            weights.upkeep + weights.sincerity * abs(r - web.opinions[a][b]) for b, r in web.links[a].items()
        )
        for a in sites
    ]


@settings(max_examples=20)
@given(st.integers(2, 6), st.integers(0, 10**6))
def test_utilities_and_foreseen_gains_match_a_fresh_solution(size, seed):
    random, web = Random(seed), Web(LinkExchange(size).opinions_for(str(seed)), Utility())
    for _ in range(30):
        link = Link(*random.sample(web.sites, 2), random.choice(CHOICES))
        foreseen = [now + web.gain(site, link) for site, now in zip(web.sites, web.utilities(), strict=True)]
        web.set_link(link)
        assert web.utilities() == pytest.approx(utilities_from_scratch(web), abs=1e-7)
        assert web.utilities() == pytest.approx(foreseen, abs=1e-7)


X, UP, DOWN = Link("b", "c", 3), Goal("raise", "c"), Goal("lower", "c")
REQUEST = [("a", "request", X)]
JUSTIFIED = [*REQUEST, ("b", "ask-reason", X), ("a", "inf-goal", UP)]
BOUND = GoalGraph(bound={"b": ("c",)})
PROBLEM = [*REQUEST, ("b", "reject", X), ("a", "ask-reason", X)]
OPEN = GoalGraph()


def play(graph, said, regime="interest-based"):
    moves = (
        Move(number, speaker, word, About(goal=term) if isinstance(term, Goal) else About(link=term))
        for number, (speaker, word, term) in enumerate(said, 1)
    )
    return Record(Context(regime, ("a", "b"), "a", options=to_json(graph)), tuple(moves)).final_state()


@pytest.mark.parametrize(
    ("rule", "graph", "said"),
    [
        ("viability", BOUND, [*REQUEST, ("b", "do", X)]),
        ("viability", BOUND, [*PROBLEM, ("b", "inf-problem", Link("b", "a", None))]),
        ("viability", OPEN, [*REQUEST, ("b", "reject", X)]),
        ("achievement", GoalGraph({"b": {"c": 3}}), REQUEST),
        ("achievement", OPEN, [*JUSTIFIED, ("b", "att-goal", UP)]),
        ("threat", GoalGraph(identities={"a": (DOWN,)}), REQUEST),
        ("threat", GoalGraph(identities={"b": (DOWN,)}), [*REQUEST, ("b", "do", X)]),
        ("threat", OPEN, [*JUSTIFIED, ("b", "att-threat", UP)]),
        ("means", OPEN, [*JUSTIFIED[:2], ("a", "inf-goal", Goal("raise", "a"))]),
        ("means", OPEN, [*JUSTIFIED, ("b", "att-means", Link("b", "c", -3))]),
        ("means", OPEN, [*JUSTIFIED, ("b", "att-means", X)]),
        ("combination", OPEN, [*JUSTIFIED, ("b", "att-means", Link("b", "c", 0)), ("a", "reject", X)]),
        ("identity", GoalGraph({"b": {"c": 1}}), [*JUSTIFIED, ("b", "att-threat", DOWN)]),
        ("identity", GoalGraph(identities={"b": (UP,)}), [*JUSTIFIED, ("b", "att-threat", DOWN)]),
        ("ownership", OPEN, [("a", "request", Link("c", "a", 3))]),
        ("ownership", OPEN, [("a", "request", Link("b", "a", 7))]),
        ("subject", OPEN, [*REQUEST, ("b", "do", Link("b", "c", 1))]),
        ("subject", OPEN, [("a", "request", UP)]),
    ],
)
def test_the_referee_names_the_rule_that_the_last_move_breaks(rule, graph, said):
    play(graph, said[:-1])
    with pytest.raises(Refusal) as refusal:
        play(graph, said)
    assert refusal.value.rule == rule


def test_proposals_may_be_rejected_without_a_reason():
    assert not play(OPEN, [*REQUEST, ("b", "reject", X)], "proposal-based").floor


def test_a_higher_goal_may_be_given_and_claims_enter_the_public_identity():
    said = [*JUSTIFIED[:2], ("a", "inf-goal", Goal("raise", "a")), ("b", "att-threat", DOWN)]
    assert play(GoalGraph({"c": {"a": 2}}), said).graph.identity("b") == (Goal("raise", "b"), DOWN)


def society(regime, learns=True):
    web = Web(LinkExchange(6).opinions_for("1"), Utility())
    return Society(web, REGIMES[regime], learns=learns, term=5, seed="1")


@pytest.mark.parametrize("regime", REGIMES)
def test_a_run_uses_every_frame_keeps_its_word_and_can_be_replayed(regime, tmp_path):
    sites, agreed, claimed, kinds = society(regime), {}, {}, {}
    for now in range(60):
        for record in sites.play_round():
            kinds[tuple(move.locution for move in record.moves)] = record
            for move in record.moves:
                if move.locution == "do":
                    assert agreed.get(move.content.link[:2], (0,))[0] <= now
                    agreed[move.content.link[:2]] = now + 5, move.content.link.rating
                if move.locution in CLAIMS:
                    assert claimed.get((move.speaker, move.content.goal.opposite), 0) <= now
                    claimed[move.speaker, move.content.goal] = now + 5
        assert all(sites.web.links[a].get(b) == r for (a, b), (until, r) in agreed.items() if now < until)
    assert {tuple(p.performative for p in f.trajectory) for f in REGIMES[regime].frames} <= kinds.keys()
    for record in kinds.values():
        (tmp_path / "encounter.json").write_text(record_text(record))
        assert read_record(tmp_path / "encounter.json").moves == record.moves


@pytest.mark.parametrize(("learns", "frames"), [(True, 6), (False, 3)])
def test_only_learners_acquire_frames_for_rejections(learns, frames):
    sites = society("proposal-based", learns)
    for _ in range(40):
        sites.play_round()
    assert max(len(learner.repository.frames) for learner in sites.learners.values()) == frames
    assert any(learner.values.estimates for learner in sites.learners.values()) == learns


def test_results_depend_on_the_seed_and_not_on_the_processes():
    exchange = LinkExchange(agents=4, rounds=6, runs=3)
    alone = learn(exchange, jobs=1).as_json()
    assert alone == learn(exchange, jobs=2).as_json() != learn(exchange, jobs=1, seed=1).as_json()


def test_benchmarks_of_two_sites_by_hand():
    exchange = LinkExchange(2, 1, 1, utility=Utility(care=0), opinions={"a": {"b": 3}, "b": {"a": -1}})
    benchmarks = learn(exchange, jobs=1).as_json()["benchmarks"]
    assert benchmarks == pytest.approx({"politically_correct": 0.45, "honest": 0.4, "no_negotiation": 0})


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [(1, 2, "holds"), (-1, 1, "undecided"), (-2, -1, "fails"), (4, 5, "fails"), (-inf, inf, "undecided")],
)
def test_a_verdict_needs_the_whole_interval(low, high, verdict):
    assert StudyFinding("", "", Interval(0, low, high, 9), 0, 3).verdict == verdict


def test_the_command_prints_json_and_writes_its_folder(tmp_path):
    result = run("learn", SAMPLE, "--runs", 2, "--jobs", 1, "--json", "--out", tmp_path)
    data = json.loads(result.stdout)
    assert (result.exit_code, data["runs"], tuple(data["results"])) == (0, 2, CONDITIONS)
    assert all(row["worst"] < row["mean"] < row["best"] for row in data["results"].values())
    assert data == json.loads((tmp_path / "results.json").read_text())
    assert "worst site, no learning" in (tmp_path / "performance.svg").read_text()
    assert read_record(tmp_path / "interest-based/encounter-1.json").moves[0].locution == "request"


def test_one_run_decides_nothing():
    text = run("learn", SAMPLE, "--runs", 1, "--jobs", 1).stdout
    assert text.count("undecided") == 6 and "inf" not in text


def test_the_sample_and_the_example_are_read():
    assert read_link_exchange(SAMPLE).opinions["cy"] == {"ada": 2, "ben": 0, "dee": -3}
    example = read_link_exchange(ROOT / "problems/link-exchange/scenario.toml")
    assert example == replace(LinkExchange(), agents=10, runs=50)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ":1:1: the file needs the key agents"),
        ("agents = 5\nround = 3", ":2:1: unknown key round. Did you mean rounds?"),
        ("agents = 1", ":1:1: agents must be from 2 to 100."),
        ("[agents.ada]", "Is this a file for `argue` or `negotiate`"),
        ("agents = 3\n[utility]\ncare = -1", ":3:1: care must be a number of 0 or more."),
        ("[opinions]\nada = { ben = 4 }\nben = {}", ":2:1: a rating is from -3 to 3."),
        (
            "[opinions]\nada = { benn = 1 }\nben = {}",
            ":2:1: benn is not one of the other sites. Did you mean ben?",
        ),
        ("[opinions]\na.org = { b = 1 }\nb = {}", "a name with a dot needs quotes"),
        ("agents = 3\n[opinions]\nada = {}\nben = {}", ":1:1: [opinions] has 2 sites, not 3."),
    ],
)
def test_bad_input_names_its_place(tmp_path, text, message):
    (tmp_path / "x.toml").write_text(text)
    result = run("learn", tmp_path / "x.toml")
    assert result.exit_code == 2 and message in result.stderr
