"""Interaction frames: counting, merging, prediction, and learning which frame to use."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogue.frames.frame import ANY, MAX_CASES, FrameCase, Message, frame, similarity
from dialogue.frames.framing import Framing
from dialogue.frames.learner import Expectations, Learner, with_encounter
from dialogue.frames.q_learning import DISCOUNT, Estimate, QTable

GRANT = frame("grant", "request(A,X) do(B,X)", "can(B,X)")
REFUSE = frame("refuse", "request(A,X) reject(B,X)")
HAGGLE = frame("haggle", "request(A,X) propose(B,Y) accept(A,Y) do(B,Y)")
BEN, CY = ("partner ben", "role A"), ("partner cy", "role A")


def asked(amount, reply):
    return [Message("request", "A", ("pay", amount)), Message(reply, "B", ("pay", amount))]


def after(encounters, frames=(GRANT, REFUSE), facts=BEN):
    for encounter in encounters:
        frames = with_encounter(frames, encounter, facts)
    return frames


def continuations(expectations, messages):
    """For each frame that the messages begin, the probability that the encounter ends as that frame does."""
    matches = ((each, *each.match(messages)) for each in expectations.frames)
    weights = {
        f.name: expectations.weight(f, bound) for f, length, bound in matches if length == len(messages)
    }
    return {name: weight / sum(weights.values()) for name, weight in weights.items()}


def test_counters_and_cases_follow_the_papers_example():
    grant, _ = after([asked(100, "do")] * 2 + [asked(5, "do")] + [asked(9, "reject")] * 2)
    assert grant.counters == (5, 3)
    assert grant.cases == (FrameCase(BEN, {"X": ("pay", 100)}, 2), FrameCase(BEN, {"X": ("pay", 5)}, 1))


def test_a_variable_has_one_value_throughout():
    assert GRANT.match([asked(1, "do")[0], asked(2, "do")[1]]) == (1, {"X": ("pay", 1)})


def test_an_unforeseen_encounter_becomes_a_frame_once():
    _, new = after([asked(1, "do"), asked(2, "reject"), asked(3, "reject")], frames=(GRANT,))
    assert (new.trajectory, new.conditions, new.counters) == (REFUSE.trajectory, GRANT.conditions, (3, 2))


def test_a_full_frame_merges_a_case_with_its_nearest():
    grant, _ = after([asked(amount, "do") for amount in (10, 20, 30, 40, 21)])
    assert {case.substitution["X"][1]: case.count for case in grant.cases_when(BEN)} == {
        10: 1,
        30: 1,
        40: 1,
        ANY: 2,
    }


def test_old_cases_fade_past_the_span():
    grant = GRANT
    for amount in [1] * 9 + [2] * 3:
        grant = grant.with_case({"X": ("pay", amount)}, BEN, span=4)
    assert [case.count for case in grant.cases_when(BEN)] == [1, 3]


def test_continuations_go_by_similar_cases_whose_conditions_hold():
    frames = after([asked(1, "do")] * 3 + [asked(9, "reject")])

    def granted(amount, facts):
        return continuations(Expectations(frames, facts), asked(amount, "do")[:1])["grant"]

    assert granted(2, BEN) == pytest.approx((4 / 6 + 3 / 2) / (1 + 3 / 2 + 1 / 2**7))
    assert granted(9, BEN) < 0.5
    assert granted(1, CY) == granted(9, CY) == pytest.approx(4 / 6)


@given(st.lists(st.tuples(st.integers(0, 9), st.sampled_from(["do", "reject", "stall"]))), st.integers(0, 9))
def test_no_encounter_is_lost_and_probabilities_agree(history, amount):
    frames = after([asked(*each) for each in history])
    for each in frames:
        assert len(each.cases_when(BEN)) <= MAX_CASES
        assert sum(case.count for case in each.cases_when(BEN)) == each.completions
    assert sum(each.completions for each in frames) == len(history)
    expectations = Expectations(frames, BEN)
    chances = continuations(expectations, asked(amount, "do")[:1])
    assert sum(chances.values()) == pytest.approx(1)
    assert expectations.follow_probability(frames[0], 1, {"X": ("pay", amount)}) == pytest.approx(
        chances["grant"]
    )


terms = st.lists(st.sampled_from(["a", "b", ANY, None, 1, 3]), max_size=3).map(tuple)


@given(terms, terms)
def test_similarity_is_symmetric_and_1_only_for_equals(first, second):
    assert 0 <= similarity(first, second) == similarity(second, first) <= 1
    assert (similarity(first, second) == 1) == (first == second)


def test_values_converge_on_the_discounted_return_of_two_options():
    values = QTable()
    for _ in range(200):
        values.update("start", "first", [-1, -1], future=values.estimate("middle", "second").value)
        values.update("middle", "second", [10])
    assert values.estimate("start", "first").value == pytest.approx(-1 - DISCOUNT + 10 * DISCOUNT**2)


class Market:
    """Payments of 1 to 6, each worth `worth(amount)` to the agent, of which B can make those up to `limit`."""

    def __init__(self, worth=lambda amount: amount, limit=6):
        self.worth, self.limit = worth, limit

    def state(self, messages):
        return str(len(messages))

    def terms(self, variable, bound):
        return [("pay", amount) for amount in range(1, 7)]

    def holds(self, condition, bound):
        return bound["X"][1] <= self.limit

    def utility(self, action):
        return self.worth(action[1])


def framing(learner, role, *heard, seed=0, partner="ben"):
    result = Framing(learner, role, partner, Random(seed))
    for message in heard:
        result.perceive(message, 0)
    return result


def test_the_request_maximises_expected_utility_within_the_conditions():
    def request(frames, market):
        return framing(Learner(frames), "A").act(market, least=0.01).content[1]

    assert request(after([]), Market()) == 6
    assert request(after([]), Market(limit=4)) == 4
    # By hand: asking for 2 is worth 2 * 0.85, for 3 it is 3 * 0.65, and for 4 only 4 * 0.35.
    assert request(after([asked(2, "do")] * 9 + [asked(5, "reject")] * 9), Market()) == 3


def test_an_agent_reframes_when_its_partner_leaves_the_frame():
    learner = Learner((GRANT, HAGGLE))
    learner.values.estimates["0"] = {"grant": Estimate(5, visits=10**9)}
    agent = framing(learner, "A")
    agent.perceive(agent.act(Market()), 0)
    assert agent.active == GRANT
    agent.perceive(Message("propose", "B", ("pay", 2)), 0)
    assert agent.act(Market()) == Message("accept", "A", ("pay", 2))
    assert agent.active == HAGGLE
    assert learner.values.estimate("0", "grant").value < 5


def test_a_loss_is_taken_only_under_compulsion_and_the_impossible_never():
    def reply(market, must_reply):
        return framing(Learner((GRANT,)), "B", asked(3, "do")[0]).act(market, must_reply=must_reply)

    assert reply(Market(lambda amount: -amount), False) is None
    assert reply(Market(lambda amount: -amount), True) == asked(3, "do")[1]
    assert reply(Market(limit=2), True) is None


def test_no_offer_is_made_in_the_hope_that_it_will_be_rejected():
    rebuffed = frame("rebuffed", "request(A,X) propose(B,Y) reject(A,Y)")
    for seed in range(10):
        agent = framing(Learner((HAGGLE, rebuffed, REFUSE)), "B", asked(3, "do")[0], seed=seed)
        assert agent.act(Market(lambda amount: -amount)) == asked(3, "reject")[1]


@pytest.mark.parametrize(("learns", "least", "most"), [(True, 85, 100), (False, 35, 65)])
def test_an_agent_learns_that_haggling_with_this_partner_never_pays(learns, least, most):
    learner, granted = Learner((GRANT, HAGGLE), learns=learns), []
    for seed in range(200):
        agent = framing(learner, "B", asked(3, "do")[0], seed=seed)
        reply = agent.act(Market())
        granted.append(reply.performative == "do")
        agent.perceive(reply, 3 if granted[-1] else 0)
        if not granted[-1]:
            agent.perceive(Message("reject", "A", reply.content), 0)
        agent.finish()
    assert least <= sum(granted[100:]) <= most


def give_and_take(partner_gives, learns=True, loss=1):
    """Whether the agent grants each of 100 requests at a loss. Before each, it asks for something that is worth 3.

    `partner_gives` is told whether the agent granted the last request.
    """
    learner, granted = Learner((GRANT, REFUSE), learns=learns), [True]
    for seed in range(100):
        asker, given = framing(learner, "A", seed=seed), partner_gives(granted[-1], seed)
        asker.perceive(asker.act(Market(limit=3), least=0.01), 0)
        asker.perceive(asked(3, "do" if given else "reject")[1], 3 * given)
        asker.finish()
        giver = framing(learner, "B", asked(3, "do")[0], seed=seed)
        reply = giver.act(Market(lambda _: -loss))
        granted.append(reply.performative == "do")
        giver.perceive(reply, -loss * granted[-1])
        giver.finish()
    return granted[1:]


def returns_favours(granted, turn):
    """Tit for tat, which forgives at every fifth turn."""
    return granted or turn % 5 == 0


def test_an_agent_learns_to_give_to_a_partner_that_gives_back():
    assert sum(give_and_take(returns_favours)[50:]) >= 40
    assert not any(give_and_take(returns_favours, learns=False))


def test_an_agent_stops_giving_to_a_partner_that_only_takes():
    granted = give_and_take(lambda _, turn: turn < 3)
    assert any(granted) and not any(granted[50:])


def test_no_loss_is_taken_that_the_frame_does_not_repay():
    assert not any(give_and_take(lambda *_: True, loss=4))
