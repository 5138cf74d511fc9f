"""The nine performatives at both of their levels, the four kinds of dialogue, and the negotiate command."""

import json
from dataclasses import replace
from itertools import combinations, product
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogue.argumentation.arguments import Argument, BeliefBase, merged
from dialogue.argumentation.formulas import Formula, conjunction, conjuncts, implication, negation
from dialogue.argumentation.formulas import parse_formula as f
from dialogue.games.negotiation.attitudes import Reasoner
from dialogue.games.negotiation.game import negotiate
from dialogue.games.negotiation.performatives import PERFORMATIVES, Claim, CommitmentStore, Grounds, premises
from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import Refusal, referee
from dialogue.referee.record import read_record
from dialogue.scenario.negotiation import KINDS, Negotiation, Negotiator, read_negotiation
from tests.pages import ROOT
from tests.support import SAMPLES, run

ATTITUDES = {
    key: get_args(Negotiator.model_fields[key].annotation)
    for key in ("asserts", "accepts", "asks", "challenges")
}

BARTER = ROOT / "problems/barter/scenario.toml"


def agent(*strata, holds=(), intends=(), **attitudes):
    beliefs = {str(number): texts for number, texts in enumerate(strata, 1)}
    return Negotiator(beliefs=beliefs, holds=list(holds), intends=list(intends), **attitudes)


def believer(beliefs, **more):
    """An agent whose formulas are parsed already."""
    return Negotiator().model_copy(update={"beliefs": beliefs, **more})


def between(kind, topic, a, b):
    return Negotiation(kind=kind, topic=topic, agents={"a": a, "b": b})


def meet(kind, topic, a, b, **options):
    return negotiate(between(kind, topic, a, b), **options)


def spoken(outcome):
    return [
        f"{m.speaker} {m.locution} {m.content.formula}" for m in outcome.record.moves if m.locution != "pass"
    ]


def played(*moves):
    """The state after these moves, each made as if its speaker had the floor."""
    setting = {"kind": "negotiation", "holds": {"a": ["screw"], "b": ["nail"]}}
    state = PERFORMATIVES.start(Context("performatives", ("a", "b"), "a", options=setting))
    for number, (speaker, locution, *content) in enumerate(moves, 1):
        said = Grounds(*content) if locution == "argue" else Claim(*content)
        state = referee(
            PERFORMATIVES, replace(state, floor=(speaker,)), Move(number, speaker, locution, said)
        )
    return state


def store(**parts):
    return CommitmentStore(**{part: frozenset(map(f, texts)) for part, texts in parts.items()})


ASSERTED, REQUESTED = [("a", "assert", "p")], [("a", "request", "nail")]
CHALLENGED, PROMISED = [*ASSERTED, ("b", "challenge", "p")], [("a", "promise", "screw", "nail")]


@pytest.mark.parametrize(
    ("moves", "a", "b"),
    [
        ([("a", "question", "p")], store(), store(questions=["p"])),
        ([("a", "question", "p"), ("b", "assert", "not p")], store(), store(statements=["not p"])),
        (CHALLENGED, store(statements=["p"], challenges=["p"]), store()),
        (
            [*CHALLENGED, ("a", "argue", {"q": 1, "q -> p": 2}, "p")],
            store(statements=["p", "q", "q -> p"]),
            store(),
        ),
        ([*CHALLENGED, ("a", "retract", "p")], store(), store()),
        ([*ASSERTED, ("b", "accept", "p")], store(statements=["p"]), store(statements=["p"])),
        (REQUESTED, store(), store(requests=["nail"])),
        ([*REQUESTED, ("b", "accept", "nail")], store(), store(statements=["nail"])),
        ([*REQUESTED, ("b", "refuse", "nail")], store(), store()),
        (PROMISED, store(statements=["screw"]), store()),
        ([*PROMISED, ("a", "retract", "screw")], store(), store()),
    ],
)
def test_each_performative_has_its_effect_on_the_stores(moves, a, b):
    assert played(*moves).stores == {"a": a, "b": b}


@pytest.mark.parametrize(
    ("moves", "rule"),
    [
        ([("b", "challenge", "p")], "challenge"),
        ([("a", "retract", "p")], "retraction"),
        ([("b", "accept", "p")], "reaction"),
        (ASSERTED * 2, "no-repetition"),
        ([("a", "request", "screw")], "resources"),
        ([("a", "promise", "nail", "screw")], "resources"),
        ([*PROMISED, ("a", "retract", "screw"), ("b", "accept", "nail", "screw")], "reaction"),
        ([("a", "argue", {"q": 1}, "p")], "support"),
        ([("a", "argue", {"p": 1, "q": 1}, "p")], "support"),
    ],
)
def test_the_referee_names_the_rule_that_a_move_breaks(moves, rule):
    with pytest.raises(Refusal) as refusal:
        played(*moves)
    assert refusal.value.rule == rule


@pytest.mark.parametrize(
    ("test", "attitude", "allowed"),
    [
        (Reasoner.may_assert, {"asserts": "confident"}, "sure tied beaten"),
        (Reasoner.may_assert, {"asserts": "thoughtful"}, "sure"),
        (Reasoner.may_accept, {"accepts": "credulous"}, "sure tied beaten"),
        (Reasoner.may_accept, {"accepts": "cautious"}, "sure"),
        (Reasoner.may_question, {"asks": "ignorant"}, "unknown"),
        (Reasoner.may_question, {"asks": "exam"}, "sure tied beaten denied unknown"),
        (Reasoner.may_challenge, {"challenges": "ignorant"}, "denied unknown"),
        (Reasoner.may_challenge, {"challenges": "opposed"}, "tied beaten denied unknown"),
        (Reasoner.may_challenge, {"challenges": "always"}, "sure tied beaten denied unknown"),
        (Reasoner.may_retract, {}, "beaten"),
    ],
)
def test_what_each_attitude_allows(test, attitude, allowed):
    reasoner = Reasoner(
        agent(["sure", "tied", "not tied", "not beaten", "not denied"], ["beaten"], **attitude)
    )
    claims = ["sure", "tied", "beaten", "denied", "unknown"]
    assert [claim for claim in claims if test(reasoner, f(claim))] == allowed.split()


def test_information_seeking():
    outcome = meet("information-seeking", "wet", agent(), agent(["rain", "rain -> wet"]))
    assert spoken(outcome) == [
        "a question wet",
        "b assert wet",
        "a challenge wet",
        "b argue wet",
        "a accept wet",
    ]
    assert not meet("information-seeking", "wet", agent(), agent()).agreed


def test_an_inquiry_proves_what_neither_could_alone():
    a, b = agent(["rain", "wet -> slippery", "secret"]), agent(["rain -> wet"])
    outcome = meet("inquiry", "slippery", a, b)
    assert outcome.conclusion == f("slippery")
    assert f("secret") not in outcome.state.argued


def test_persuasion_goes_to_the_firmer_argument():
    a = agent([], ["bird", "bird -> flies"])
    outcome = meet("persuasion", "flies", a, agent(["penguin", "penguin -> bird and not flies"]))
    assert outcome.conclusion == f("not flies")
    assert "a retract flies" in spoken(outcome)


def test_a_claim_is_given_up_even_if_no_one_premise_is_to_blame():
    a, b = agent([], ["map", "map -> road"]), agent(["flood", "flood -> not road"])
    outcome = meet("persuasion", "road", a, b)
    assert "a retract road" in spoken(outcome)
    assert outcome.conclusion == f("not road")


PENGUIN = ["penguin", "penguin -> not flies"]


def test_an_exam_agent_leads_the_other_to_an_argument_by_questions():
    a = agent(["bird", *PENGUIN], ["bird -> flies"])
    outcome = meet("persuasion", "flies", a, agent(["bird", *PENGUIN]))
    assert [said for said in spoken(outcome) if said.startswith("b")][1:3] == [
        "b question penguin",
        "b question penguin -> not flies",
    ]
    assert {"a assert penguin", "a retract bird -> flies", "a assert not (bird -> flies)"} <= set(
        spoken(outcome)
    )
    assert outcome.conclusion == f("not flies")
    assert not any(store.questions for store in outcome.state.stores.values())


@pytest.mark.parametrize(("asks", "questions"), [("exam", ["b question penguin"]), ("ignorant", [])])
def test_the_argument_is_presented_when_the_other_cannot_answer(asks, questions):
    a, b = agent([], ["bird", "bird -> flies"]), agent(["bird", *PENGUIN], asks=asks)
    said = spoken(meet("persuasion", "flies", a, b))
    assert said[3 : 4 + len(questions)] == [*questions, "b argue not (bird -> flies)"]


def test_a_trader_that_knows_the_other_way_is_only_asked_about_it():
    ada, ben = read_negotiation(BARTER).agents.values()
    rule = f("mirror and screw and screwdriver -> mirror-hung")
    outcome = meet("negotiation", None, ada, ben.model_copy(update={"beliefs": {**ben.beliefs, rule: 2}}))
    assert outcome.agreed and not any(said.startswith("a argue") for said in spoken(outcome))


def test_a_tie_persuades_only_the_credulous():
    a = agent(["p"])
    assert not meet("persuasion", "p", a, agent(["not p"])).agreed
    assert meet("persuasion", "p", a, agent(["not p"], accepts="credulous")).conclusion == f("p")


def test_a_request_is_met_with_a_promise_in_return():
    a = agent(["nail -> hung"], holds=["glue"], intends=["hung"])
    b = agent(["glue -> mended"], holds=["nail"], intends=["mended"])
    outcome = meet("negotiation", None, a, b)
    assert spoken(outcome) == ["a request nail", "b promise nail", "a accept glue"]
    assert outcome.state.holds == {"a": {f("nail")}, "b": {f("glue")}}


@pytest.mark.parametrize("starter", ["ada", "ben"])
def test_barter_takes_reasons(starter):
    barter = read_negotiation(BARTER)
    outcome = negotiate(barter, starter=starter)
    assert outcome.intentions == {"ada": {f("picture-hung"): True}, "ben": {f("mirror-hung"): True}}
    assert not negotiate(barter, starter=starter, plain=True).agreed


def test_every_attitude_runs_in_every_kind():
    ada, ben = read_negotiation(BARTER).agents.values()
    a, b = agent(["rain"]), agent(["rain", "rain -> wet"])
    for words in product(*ATTITUDES.values()):
        chosen = dict(zip(ATTITUDES, words, strict=True))
        ada, ben, a, b = (each.model_copy(update=chosen) for each in (ada, ben, a, b))
        assert meet("negotiation", None, ada, ben).agreed
        for kind, starter in zip(KINDS[:3], "aab", strict=True):
            assert meet(kind, "wet", a, b, starter=starter).conclusion == f("wet"), (kind, words)


def audit(negotiation):
    """Hold the dialogue, and check the reasoning condition of each move in the state that it was made in."""
    outcome = negotiate(negotiation, time_limit=20)
    state = PERFORMATIVES.start(outcome.record.context)
    for move, after in outcome.record.replay():
        me, content, before, state = move.speaker, move.content, state, after
        if move.locution == "pass":
            continue
        reasoner = Reasoner(
            negotiation.agents[me], before.argued, before.holds[me], before.holds[before.other(me)]
        )
        claim, price = f(content.formula), getattr(content, "in_return", None)
        trade = conjuncts(claim), conjuncts(f(price)) if price else frozenset()
        trading = negotiation.kind == "negotiation"
        match move.locution:
            case "argue":
                assert reasoner.may_argue(Argument(frozenset(premises(content)), claim, 0))
            case "request":
                assert any(conjuncts(claim) in reasoner.missing_resources(i) for i in reasoner.agent.intends)
            case "promise" | "accept" if trading:
                assert reasoner.may_promise(*trade)
            case "refuse":
                assert not (reasoner.may_promise(*trade) if trading else reasoner.may_accept(claim))
            case "retract" if trading:
                assert not before.offers[me]
            case word:
                assert getattr(reasoner, f"may_{word}")(claim), move
    assert not any(store.requests for store in state.stores.values())
    return outcome


attitudes = st.fixed_dictionaries({key: st.sampled_from(words) for key, words in ATTITUDES.items()})
literals = st.sampled_from([sign(Formula(name)) for name in "pqr" for sign in (lambda same: same, negation)])
beliefs = st.dictionaries(
    literals | st.builds(implication, literals, literals), st.integers(1, 3), max_size=5
)
THINGS = [Formula(name) for name in "vwxyz"]
ends = st.sampled_from([Formula("g"), Formula("h")])
means = st.sets(st.sampled_from(THINGS), min_size=1, max_size=2).map(conjunction)
recipes = st.builds(implication, means, ends | ends | ends.map(negation))


@settings(max_examples=200)
@given(st.sampled_from(KINDS[:3]), beliefs, beliefs, attitudes, attitudes)
def test_a_debate_ends_and_keeps_to_the_attitudes(kind, first, second, one, two):
    debate = between(kind, "p", believer(first, **one), believer(second, **two))
    assert audit(debate).conclusion in (None, f("p"), f("not p"))


@settings(max_examples=200)
@given(beliefs, beliefs, beliefs)
def test_exam_questions_do_not_change_the_conclusion(shared, first, second):
    def concluded(asks):
        agents = (believer(shared | own, asks=asks) for own in (first, second))
        return meet("persuasion", "p", *agents).conclusion

    assert concluded("exam") == concluded("ignorant")


@settings(max_examples=200)
@given(beliefs, beliefs)
def test_an_inquiry_concludes_what_the_pooled_beliefs_make_acceptable(first, second):
    pooled = BeliefBase(merged(first, second))
    expected = next((side for side in (f("p"), f("not p")) if pooled.status(side) == "acceptable"), None)
    assert meet("inquiry", "p", believer(first), believer(second)).conclusion == expected


@settings(max_examples=200)
@given(st.data(), st.frozensets(st.sampled_from(THINGS)))
def test_a_negotiation_ends_and_loses_no_resource(data, share):
    agents = [
        believer(
            data.draw(st.dictionaries(recipes, st.integers(1, 2), min_size=1, max_size=4)),
            holds=sorted(holds),
            intends=data.draw(st.lists(ends, min_size=1, unique=True)),
            **data.draw(attitudes),
        )
        for holds in (share, frozenset(THINGS) - share)
    ]
    holds = audit(between("negotiation", None, *agents)).state.holds
    assert sorted([*holds["a"], *holds["b"]]) == THINGS


def test_the_command_writes_a_record_that_replays(tmp_path):
    result = run("negotiate", BARTER, "--json", "--out", tmp_path)
    data = json.loads(result.stdout)
    stores = read_record(tmp_path / "dialogue.json").final_state().stores
    assert (result.exit_code, data["agreed"]) == (0, True)
    assert data["commitments"] == {name: store.as_json() for name, store in stores.items()}
    assert run("negotiate", BARTER, "--plain").exit_code == 1


def test_the_samples_of_format_1_still_open():
    assert negotiate(read_negotiation(SAMPLES / "negotiation-1.toml")).conclusion == f(
        "not (road bridge market)"
    )
    assert read_record(SAMPLES / "negotiation-record-1.json").final_state().trades == 1


def test_the_status_of_a_claim():
    result = run("negotiate", SAMPLES / "negotiation-1.toml", "--claim", "road(bridge, market)", "--json")
    statuses = {name: verdict["status"] for name, verdict in json.loads(result.stdout)["agents"].items()}
    assert statuses == {"carrier": "acceptable", "shipper": "unsupported"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "hammer and nail -> picture",
            "hammer and -> picture",
            ":10:30: this is not a formula: expected an atom",
        ),
        ("format = 1", "format = 2", ":2:1: this release reads format 1"),
        ('intends = ["mirror', 'intend = ["mirror', ":15:1: unknown key intend. Did you mean intends?"),
        ('["mirror", "nail"]', '["mirror", "hammer"]', ":14:1: ada holds hammer too"),
        ("2 = [", "0 = [", ":11:1: a stratum is a number from 1"),
        ('"negotiation"', '"persuasion"', "needs the key topic"),
    ],
)
def test_bad_input_has_its_place(tmp_path, old, new, message):
    (file := tmp_path / "bad.toml").write_text(BARTER.read_text().replace(old, new))
    result = run("negotiate", file)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_tangled_base_gives_status_3(tmp_path):
    holes, pigeons = range(13), range(14)
    placed = [" or ".join(f"in({p}, {h})" for h in holes) for p in pigeons]
    alone = [f"not in({p}, {h}) or not in({q}, {h})" for h in holes for p, q in combinations(pigeons, 2)]
    text = f'kind = "persuasion"\ntopic = "in(0, 0)"\n[agents.a]\nbeliefs = {json.dumps(placed + alone)}\n[agents.b]'
    (file := tmp_path / "pigeons.toml").write_text(text)
    result = run("negotiate", file, "--time-limit", 0.5)
    assert (result.exit_code, "too tangled" in result.stderr) == (3, True)
