"""The questions of layers 1, 4, 6 and 7: for each, an answer that favours the plan and one that does not.

The owner asks about the baker's plan. They start from one model, and each case edits the files.
"""

import re
from dataclasses import replace

import pytest

from dialogue.games.plan.game import argue
from dialogue.questions.asking import ask, scenario_case
from dialogue.questions.catalogue import QUESTIONS
from dialogue.questions.question import Subject
from dialogue.scenario.reader import read_scenario
from planning import OutOfTime, UsageError, check, parse_plan, read_plan
from planning.model.numbers import TOLERANCE
from tests.pages import ROOT

BAKERY = ROOT / "problems" / "bakery"
SCENARIO = """
[values.money]
minimize = "(spent)"
promoted_if = "(< (spent) 10)"
demoted_if = "(> (spent) 12)"

[agents.baker]
domain = "baker-domain"
problem = "baker-problem"
library = 0
prefers = ["time"]
# baker

[agents.owner]
domain = "owner-domain"
problem = "owner-problem"
library = 0
prefers = ["money", "time"]
# owner
"""


@pytest.fixture
def bakery(tmp_path):
    """The scenario and the plan after the edits, each of which is (the end of a file's name, old, new)."""

    def edited(*edits):
        files = {"scenario": SCENARIO, "plan": (BAKERY / "gas.plan").read_text()}
        files["wood"] = (BAKERY / "wood.plan").read_text()
        for agent in ("baker", "owner"):
            files[f"{agent}-domain"] = (ROOT / "domains" / "bakery" / "domain.pddl").read_text()
            files[f"{agent}-problem"] = (BAKERY / "baker.pddl").read_text()
        for suffix, old, new in edits:
            for name in (name for name in files if name.endswith(suffix)):
                assert old in files[name]
                files[name] = files[name].replace(old, new)
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        return read_scenario(tmp_path / "scenario"), read_plan(tmp_path / "plan")

    return edited


def says(agent, text):
    return "scenario", f"# {agent}", f"{text}\n# {agent}"


def norm(agent, rule):
    return says(agent, f"[[agents.{agent}.norms]]\nname = 'rule'\n{rule}")


def action(text):
    return "domain", "(:durative-action mix", f"{text} (:durative-action mix"


def appended(step):
    return "plan", "52:", f"{step}\n52:"


DEAR_GAS = ("owner-problem", "(price gas) 8", "(price gas) 14")
NO_FLOUR = ("owner-problem", "(flour) 10", "(flour) 3")
NOT_COLD = ("owner-problem", "(cold gas)", "")
MIXED = ("owner-problem", "(:init", "(:init (mixed rye)")
KNOWS_WOOD = says("owner", "plans = ['wood']")
THRIFT = says("owner", "[values.thrift]\npromoted_if = '(> (flour) 1)'\ndemoted_if = '(< (flour) 1)'")
PREFERS_THRIFT = ("scenario", '["money", "time"]', '["money", "thrift"]')
PRIVATE_STOCK = [  # Only the owner's model counts what has been shelved.
    ("owner-domain", "(:functions", "(:functions (stock)"),
    ("owner-domain", "(at end (shelved ?b))", "(at end (shelved ?b)) (at end (increase (stock) 1))"),
    ("owner-problem", "(:init", "(:init (= (stock) 0)"),
    says("owner", "[values.display]\npromoted_if = '(> (stock) 0)'"),
    ("scenario", '["money", "time"]', '["money", "display"]'),
]
SELL_FLOUR = action(
    "(:action sell :precondition (>= (flour) 10) :effect (and (assign (flour) 0) (decrease (spent) 3)))"
)
WANTS_PROFIT = ("scenario", "(< (spent) 10)", "(< (spent) 0)")
BUY_DOUGH = action("(:action buy :parameters (?b - batch) :effect (and (mixed ?b) (increase (spent) 1)))")


def differently(old, new):
    return [("owner-domain", old, new)]


# The question, its step, the edits, the answer, whether that is good, and words that its reasons must have.
ANSWERS = [
    ("CQA-01", 1, [], True, True, "needs (>= (flour) 5) at its start, and that is so"),
    ("CQA-01", 1, [NO_FLOUR], False, False, "at 0 (flour) is 3"),
    ("CQA-02", 3, differently("(at start (mixed ?b)) (over all (hot ?o))", "(over all (hot ?o)) (at start (mixed ?b))"),
     True, True, "as stated"),
    ("CQA-02", 3, differently("?o", "?oven"), True, True, "as stated"),
    ("CQA-02", 1, differently("(>= (flour) 5)", "(>= (flour) 6)"),
     False, False, "has (<= 6 (flour)) and lacks (<= 5 (flour))"),
    ("CQA-03", 3, [("plan", "0: (mix rye) [20]", "30: (mix rye) [20]")], True, True, "can be reached"),
    ("CQA-03", 2, [NOT_COLD], False, False, "(cold gas), which no sequence of actions brings about"),
    ("CQA-04", 3, [], True, True, "The invariants of bake are as stated"),
    ("CQA-04", 3, differently("(over all (hot ?o))", ""), False, False, "lacks (hot ?o)"),
    ("CQA-05", 3, [], True, True, "needs (hot gas) throughout, and that is so"),
    ("CQA-05", 3, [("plan", "[40]", "[30]")], False, False, "the end of step 2 (fire gas) made it false at 45"),
    ("CQA-06", 4, [], True, True, "The end conditions of shelve are as stated"),
    ("CQA-06", 4, differently("(at end (open))", ""), False, False, "lacks (open)"),
    ("CQA-07", 4, [], True, True, "needs (open) at its end, and that is so"),
    ("CQA-07", 4, [("owner-problem", "(at 120", "(at 60")], False, False, "(at 60 (not (open)))"),
    ("CQA-08", 1, [], True, True, "has mix, with 1 argument."),
    ("CQA-08", 1, differently("action mix", "action knead"), False, False, "mix"),
    ("CQA-08", 1, [("plan", "(mix rye)", "(mix rye gas)")], False, False, "Step 1 (mix rye gas)"),
    ("CQA-09", 1, [], True, True, "The start effects of mix are as stated"),
    ("CQA-09", 1, differently("(decrease (flour) 5)", "(decrease (flour) 4)"),
     False, False, "has (decrease (flour) 4)"),
    ("CQA-10", 1, [], True, True, "can all be applied"),
    ("CQA-10", 1, differently("(decrease (flour) 5)", "(decrease (flour) (/ 5 (spent)))"), False, False, "zero"),
    ("CQA-11", 4, [], True, True, "The end effects of shelve are as stated"),
    ("CQA-11", 4, PRIVATE_STOCK, False, False, "has (increase (stock) 1)"),
    ("CQA-12", 2, [], True, True, "can all be applied"),
    ("CQA-12", 2, [("owner-problem", "(= (price gas) 8)", "")], False, False, "(price gas) has no value"),
    ("CQA-13", 3, [], True, True, "rye is of type batch and gas is of type oven"),
    ("CQA-13", 2, [("owner-problem", "gas", "coal")], False, False, "gas"),
    ("CQA-13", 1, [("plan", "(mix rye)", "(mix gas)")], False, False, "batch"),
    ("CQA-14", 1, [], True, True, "Step 4 (shelve rye) supplies (shelved rye) to the goal"),
    ("CQA-14", 1, [SELL_FLOUR, ("plan", "(mix rye) [20]", "(sell)"), MIXED], True, True, "does worse on money"),
    ("CQA-14", 4, [appended("22: (fire wood) [30]")], False, False, "Without step 4 (fire wood) the plan is valid"),
    ("CQA-15", 1, [], True, True, "brings about (mixed rye)"),
    ("CQA-15", 1, [MIXED], False, False, "holds before it starts: (mixed rye)"),
    ("CQA-16", 2, [norm("owner", "forbid = '(fire wood)'")], True, True, "No norm forbids step 2"),
    ("CQA-16", 2, [norm("owner", "forbid = '(fire ?any)'")], False, False, "breaks the norm rule"),
    ("CQPP-01", None, [], True, True, "the plan ends at 62"),
    ("CQPP-01", None, [NO_FLOUR], False, False, "Step 1 (mix rye) needs (>= (flour) 5)"),
    ("CQPP-02", None, [norm("baker", "deadline = 90"), norm("owner", "deadline = 80")],
     True, True, "bound by rule too"),
    ("CQPP-02", None, [norm("baker", "deadline = 90"), norm("owner", "deadline = 95")],
     False, False, "rule is not one that binds"),
    ("CQPP-03", None, [norm("owner", "always = '(<= (spent) 8)'")], True, True, "No state"),
    ("CQPP-03", None, [norm("owner", "always = '(not (hot gas))'")],
     False, False, "Step 2 (fire gas) breaks the norm rule"),
    ("CQPP-04", None, [("owner-problem", "(price wood) 4", "(price wood) 5")], True, True, "as stated"),
    ("CQPP-04", None, [DEAR_GAS], False, False, "(price gas) is stated to be 8, but in this model it is 14"),
    ("CQPP-05", None, [], True, True, "needs (shelved rye)"),
    ("CQPP-05", None, [("owner-problem", "(:init", "(:init (shelved rye)")], False, False, "holds already"),
    ("CQPP-06", None, [("baker-problem", "(shelved rye)", "(and (cold wood) (shelved rye))")],
     True, True, "asks for all"),
    ("CQPP-06", None, [("owner-problem", "(shelved rye)", "(and (cold wood) (shelved rye))")],
     False, False, "leaves out (cold wood)"),
    ("CQPP-07", None, [], True, True, "lets baker propose"),
    ("CQPP-07", None, [says("baker", "may_propose = false")], False, False, "does not let baker propose"),
    ("CQPP-12", None, [DEAR_GAS], True, True, "ends as stated"),
    ("CQPP-12", None, differently("(decrease (flour) 5)", "(decrease (flour) 4)"),
     False, False, "(flour) is stated to end as 5, but in this model it ends as 6"),
    ("CQPP-14", None, [NOT_COLD], True, True, "if deletes are ignored"),
    ("CQPP-14", None, [NOT_COLD, ("owner-problem", "(cold wood)", "")], False, False, "(shelved rye)"),
    ("CQPP-15", None, [], True, True, "promotes money: (spent) is 8"),
    ("CQPP-15", None, [DEAR_GAS], False, False, "demotes money: (spent) is 14"),
    ("CQPP-16", None, [], True, True, "defines time and money"),
    ("CQSE-01", None, [], True, True, "promotes money"),
    ("CQSE-01", None, [DEAR_GAS], False, False, "demotes money: (spent) is 14"),
    ("CQSE-02", None, [THRIFT, PREFERS_THRIFT], False, True, "demotes no other value"),
    ("CQSE-02", None, [THRIFT, PREFERS_THRIFT, ("owner-problem", "(flour) 10", "(flour) 5")],
     True, False, "demotes thrift"),
    ("CQSE-03", None, [], False, True, "promotes no value that the proposal is silent on"),
    ("CQSE-03", None, PRIVATE_STOCK, True, True, "does not say that the plan promotes display"),
    ("CQSE-04", None, [SELL_FLOUR, WANTS_PROFIT, ("problem", "(flour) 10", "(flour) 15")],
     True, True, "rules out no action"),
    ("CQSE-04", None, [SELL_FLOUR, WANTS_PROFIT], False, False, "(sell) is possible now and would promote money"),
    ("CQSE-05", None, [], False, True, "changes nothing but"),
    ("CQSE-05", None, PRIVATE_STOCK, True, False, "leaves (stock) 1"),
    ("CQAO-01", 1, [BUY_DOUGH], True, True, "(buy rye) would bring about (mixed rye)"),
    ("CQAO-01", 1, [], False, True, "nothing else can bring about (mixed rye)"),
    ("CQAO-03", None, [KNOWS_WOOD, ("problem", "(price wood) 4", "(price wood) 9")],
     True, True, "promotes money too, but does no better"),
    ("CQAO-03", None, [KNOWS_WOOD], True, False, "does better on money: 4 against 8"),
    ("CQAO-05", None, [("problem", "(cold wood)", ""), ("problem", "(cold gas)", "")], False, True, "never be reached"),
    ("CQAO-05", None, [KNOWS_WOOD], True, True, "the best one found is no better"),
    ("CQAO-05", None, [KNOWS_WOOD, DEAR_GAS], True, False, "does better on money: 4 against 14"),
    ("CQAO-09", 4, [says("baker", "performs = ['shelve']"), says("owner", "performs = ['(shelve rye)']")],
     True, True, "by owner in place of baker"),
    ("CQAO-09", 4, [says("baker", "performs = ['shelve']")], False, True, "Only baker"),
]  # fmt: skip


@pytest.mark.parametrize(
    ("id", "step", "edits", "value", "good", "words"), ANSWERS, ids=[a[0] for a in ANSWERS]
)
def test_answers(bakery, id, step, edits, value, good, words):
    scenario, plan = bakery(*edits)
    answer = ask(scenario, plan, id, steps=[step] if step else [], agent="owner")
    assert words in " ".join(answer.because)
    assert (answer.value, answer.good) == (value, good)
    assert answer.witness is None or check(scenario.party("owner").task, answer.witness).valid


def test_a_value_that_the_scenario_does_not_define(bakery):
    """Only a proposal from outside the scenario, as over a network, can claim one."""
    scenario, plan = bakery()
    case = scenario_case(scenario, plan, scenario.party("owner"), scenario.party("baker"), TOLERANCE)
    case = replace(case, proposal=replace(case.proposal, values={"glory": "+"}))
    answer = QUESTIONS["CQPP-16"].answer(case, Subject())
    assert (answer.value, answer.good) == (False, False)
    assert answer.because == ("The scenario defines no value glory.",)
    assert list(QUESTIONS["CQPP-16"].raised(case)) == [Subject()]


def test_each_question_of_these_layers_is_tested_both_ways():
    outcomes = {(id, value, good) for id, _, _, value, good, _ in ANSWERS} | {("CQPP-16", False, False)}
    for id in (question.id for question in QUESTIONS.values() if question.layer in (1, 4, 6, 7)):
        assert sum(id == tested for tested, _, _ in outcomes) >= 2, id


def test_the_catalogue_has_the_published_shape():
    layers = [question.layer for question in QUESTIONS.values()]
    assert [layers.count(layer) for layer in range(1, 8)] == [16, 9, 10, 11, 10, 5, 4]
    assert sum(question.published for question in QUESTIONS.values()) == 31


def test_a_plan_that_both_see_alike_raises_nothing(bakery):
    scenario, plan = bakery()
    case = scenario_case(scenario, plan, scenario.party("owner"), scenario.party("baker"), TOLERANCE)
    assert [q.id for q in QUESTIONS.values() if q.raised and list(q.raised(case))] == []


def test_witnesses_are_the_plans_that_the_answers_speak_of(bakery):
    scenario, plan = bakery(BUY_DOUGH, KNOWS_WOOD, appended("22: (fire wood) [30]"))

    def actions(id, *steps):
        return set(map(str, ask(scenario, plan, id, steps=steps, agent="owner").witness.actions))

    own = set(map(str, plan.actions))
    assert actions("CQA-14", 4) == own - {"(fire wood)"}
    assert actions("CQAO-01", 1) == own - {"(mix rye)"} | {"(buy rye)"}
    assert "(bake rye wood)" in actions("CQAO-05")


def test_not_found_is_not_a_no(bakery):
    scenario, plan = bakery()
    for id, steps in (("CQAO-01", [3]), ("CQAO-05", [])):
        with pytest.raises(OutOfTime, match=r"nor a proof .* with no search"):
            ask(scenario, plan, id, steps=steps)


def test_the_planner_finds_a_sequence_to_take_the_place_of_a_step(bakery):
    scenario, plan = bakery()
    task = scenario.party("owner").task
    answer = ask(task, plan, "CQAO-01", steps=[3])
    orders = (
        "(fire wood) and (bake rye wood)",
        "(bake rye wood) and (fire wood)",
    )  # They may start together.
    assert any(f"{steps} would bring about (baked rye)" in answer.because[0] for steps in orders)
    assert check(task, answer.witness).valid


def test_only_another_valid_plan_from_a_search_counts(bakery):
    scenario, plan = bakery()
    case = scenario_case(scenario, plan, scenario.party("owner"), scenario.party("baker"), TOLERANCE)
    found = [plan, parse_plan("0: (shelve rye) [10]"), read_plan(BAKERY / "wood.plan")]
    answer = QUESTIONS["CQAO-05"].answer
    assert answer(replace(case, find=lambda *_: found), Subject()).witness == found[2]
    with pytest.raises(OutOfTime):
        answer(replace(case, find=lambda *_: found[:2]), Subject())


PLANS = [
    "",
    "(mix rye)\n(shelve rye)",
    "0: (mix spelt) [20]\n1: (fry)\n2: (sell)\n2: (sell)\n9: (fire gas) [0]",
]


@pytest.mark.parametrize("text", PLANS)
@pytest.mark.parametrize("question", QUESTIONS.values(), ids=list(QUESTIONS))
def test_any_plan_and_subject_get_an_answer_or_a_reason(bakery, question, text):
    """In a dialogue the subject is another agent's choice, and need not suit the question."""
    scenario, plan = bakery(SELL_FLOUR, DEAR_GAS)[0], parse_plan(text)
    case = scenario_case(scenario, plan, scenario.party("owner"), scenario.party("baker"), TOLERANCE)
    numbers = range(1, len(plan.steps) + 1)
    for steps in [(), *((n,) for n in numbers), *((n, n + 1) for n in numbers[:-1])]:
        try:
            because = question.answer(case, Subject(steps, plan.makespan)).because
        except (UsageError, OutOfTime) as error:
            because = [str(error)]
        assert because and all(re.search(r"\w.*\.$", reason) for reason in because)


def test_every_question_can_be_put_in_a_dialogue():
    moves = argue(read_scenario(BAKERY / "scenario.toml"), strategy="random").record.moves
    assert {move.question for move in moves if move.locution in ("question", "challenge")} == set(QUESTIONS)
