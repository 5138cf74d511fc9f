"""The link exchange: the social rules, whole runs, and the `learn` command."""

import json
from dataclasses import replace
from math import inf

import pytest

from dialogue.games.links.goals import SiteGoal, WebGraph
from dialogue.games.links.reader import LinkExchange, read_link_exchange
from dialogue.games.links.regimes import CLAIMS, REGIMES, About
from dialogue.games.links.society import Society
from dialogue.games.links.study import CONDITIONS, StudyFinding, learn
from dialogue.games.links.web import Link, Utility, Web
from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import Refusal
from dialogue.referee.record import Record, read_record, record_text
from dialogue.support.intervals import Interval
from dialogue.support.wire import to_json
from tests.pages import ROOT
from tests.support import SAMPLES, run

SAMPLE = SAMPLES / "link-exchange-1.toml"


X, UP, DOWN = Link("b", "c", 3), SiteGoal("raise", "c"), SiteGoal("lower", "c")
REQUEST = [("a", "request", X)]
JUSTIFIED = [*REQUEST, ("b", "ask-reason", X), ("a", "inf-goal", UP)]
BOUND = WebGraph(bound={"b": ("c",)})
PROBLEM = [*REQUEST, ("b", "reject", X), ("a", "ask-reason", X)]
OPEN = WebGraph()
CROWDED = WebGraph(aims=("raise", "omit", "rate-truly"), no_link=-4, crowding=True)
RATED = replace(CROWDED, links={"b": {"c": -3, "a": 1}})
OMIT, TRULY = SiteGoal("omit", "c"), SiteGoal("rate-truly", "c")
DELETE = [("a", "request", Link("b", "c", None)), ("b", "ask-reason", Link("b", "c", None))]


def play(graph, said, regime="interest-based"):
    moves = (
        Move(number, speaker, word, About(goal=term) if isinstance(term, SiteGoal) else About(link=term))
        for number, (speaker, word, term) in enumerate(said, 1)
    )
    return Record(Context(regime, ("a", "b"), "a", options=to_json(graph)), tuple(moves)).final_state()


@pytest.mark.parametrize(
    ("rule", "graph", "said"),
    [
        ("viability", BOUND, [*REQUEST, ("b", "do", X)]),
        ("viability", BOUND, [*PROBLEM, ("b", "inf-problem", Link("b", "a", None))]),
        ("viability", OPEN, [*REQUEST, ("b", "reject", X)]),
        ("achievement", WebGraph({"b": {"c": 3}}), REQUEST),
        ("achievement", OPEN, [*JUSTIFIED, ("b", "att-goal", UP)]),
        ("threat", WebGraph(identities={"a": (DOWN,)}), REQUEST),
        ("threat", WebGraph(identities={"b": (DOWN,)}), [*REQUEST, ("b", "do", X)]),
        ("threat", OPEN, [*JUSTIFIED, ("b", "att-threat", UP)]),
        ("means", OPEN, [*JUSTIFIED[:2], ("a", "inf-goal", SiteGoal("raise", "a"))]),
        ("means", OPEN, [*JUSTIFIED, ("b", "att-means", Link("b", "c", -3))]),
        ("means", OPEN, [*JUSTIFIED, ("b", "att-means", X)]),
        ("combination", OPEN, [*JUSTIFIED, ("b", "att-means", Link("b", "c", 0)), ("a", "reject", X)]),
        ("identity", WebGraph({"b": {"c": 1}}), [*JUSTIFIED, ("b", "att-threat", DOWN)]),
        ("identity", WebGraph(identities={"b": (UP,)}), [*JUSTIFIED, ("b", "att-threat", DOWN)]),
        ("identity", CROWDED, [*JUSTIFIED, ("b", "att-threat", DOWN)]),
        ("identity", OPEN, [*JUSTIFIED, ("b", "att-threat", OMIT)]),
        ("threat", CROWDED, [*JUSTIFIED, ("b", "att-threat", TRULY)]),
        ("threat", RATED, [*JUSTIFIED, ("b", "att-threat", OMIT)]),
        ("threat", replace(CROWDED, identities={"b": (OMIT,)}), [*REQUEST, ("b", "do", X)]),
        ("threat", replace(RATED, identities={"b": (TRULY,)}), [*REQUEST, ("b", "do", X)]),
        ("means", RATED, [*DELETE, ("a", "inf-goal", DOWN)]),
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
    said = [*JUSTIFIED[:2], ("a", "inf-goal", SiteGoal("raise", "a")), ("b", "att-threat", DOWN)]
    assert play(WebGraph({"c": {"a": 2}}), said).graph.identity("b") == (SiteGoal("raise", "b"), DOWN)


@pytest.mark.parametrize(
    ("graph", "said"),
    [
        (CROWDED, [*JUSTIFIED, ("b", "att-threat", OMIT)]),
        (RATED, [*JUSTIFIED, ("b", "att-threat", TRULY)]),
        (RATED, [*DELETE, ("a", "inf-goal", SiteGoal("raise", "a"))]),
        (replace(CROWDED, identities={"a": (OMIT,)}), JUSTIFIED),
    ],
)
def test_each_cost_of_a_link_can_be_cited(graph, said):
    speaker, _, goal = said[-1]
    assert goal in play(graph, said).graph.identity(speaker)


def society(regime, learns=True, utility=None):
    web = Web(LinkExchange(6).opinions_for("1"), utility or Utility())
    return Society(web, REGIMES[regime], learns=learns, term=5, seed="1")


def kinds_of_encounter(sites):
    """An encounter of each kind in 60 rounds, in which the sites must keep their word."""
    agreed, claimed, kinds = {}, {}, {}
    for now in range(60):
        for record in sites.play_round():
            kinds[tuple(move.locution for move in record.moves)] = record
            for move in record.moves:
                if move.locution == "do":
                    assert agreed.get(move.content.link[:2], (0,))[0] <= now
                    agreed[move.content.link[:2]] = now + 5, move.content.link.rating
                if move.locution in CLAIMS:
                    claimed[move.speaker, move.content.goal] = now + 5
        assert all(
            c not in sites.web.links[b]
            for (b, (aim, c)), until in claimed.items()
            if aim == "omit" and now < until
        )
        assert all(sites.web.links[a].get(b) == r for (a, b), (until, r) in agreed.items() if now < until)
    return kinds


@pytest.mark.parametrize("regime", REGIMES)
def test_runs_use_every_frame_keep_their_word_and_can_be_replayed(regime, tmp_path):
    kinds = {}
    for utility in (Utility(), Utility(sincerity=0), read_link_exchange(SAMPLE).utility):
        kinds |= kinds_of_encounter(society(regime, utility=utility))
    assert {tuple(p.performative for p in f.trajectory) for f in REGIMES[regime].frames} <= kinds.keys()
    for record in kinds.values():
        (tmp_path / "encounter.json").write_text(record_text(record))
        assert read_record(tmp_path / "encounter.json").moves == record.moves


@pytest.mark.parametrize(("learns", "frames"), [(True, 6), (False, 3)])
def test_only_learners_acquire_frames_for_rejections(learns, frames):
    sites = society("proposal-based", learns)
    for _ in range(40):
        sites.play_round()
    assert max(len(learner.frames) for learner in sites.learners.values()) == frames
    assert any(learner.values.estimates for learner in sites.learners.values()) == learns


def test_results_depend_on_the_seed_and_not_on_the_processes():
    exchange = LinkExchange(agents=4, rounds=6, runs=3)
    alone = learn(exchange, jobs=1).as_json()
    assert alone == learn(exchange, jobs=2).as_json() != learn(exchange, jobs=1, seed=1).as_json()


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
    assert text.count("undecided") == 8 and "inf" not in text


def test_the_sample_and_the_example_are_read():
    assert read_link_exchange(SAMPLE).opinions["cy"] == {"ada": 2, "ben": 0, "dee": -3}
    example = read_link_exchange(ROOT / "problems/link-exchange/scenario.toml")
    assert example == replace(LinkExchange(), agents=10, rounds=200, runs=50)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ":1:1: the file needs the key agents"),
        ("agents = 5\nround = 3", ":2:1: unknown key round. Did you mean rounds?"),
        ("agents = 1", ":1:1: agents must be from 2 to 100."),
        ("agents = 3\n[utility]\nspite = 1", ":3:1: spite needs the line format = 2"),
        ("format = 3", ":1:1: this release reads format 2, not 3."),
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
