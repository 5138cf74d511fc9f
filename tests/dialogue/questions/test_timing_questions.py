"""The questions of layers 2, 3 and 5: each with a good answer and a bad one, or with two values."""

import json
from fractions import Fraction

import pytest

from dialogue.questions.asking import ask
from dialogue.questions.catalogue import BUILT_IN
from dialogue.scenario.reader import read_scenario
from planning import UsageError, check, parse_plan, read_plan, read_task
from tests.support import CASES, HAS_VALIDATOR, others_accept, run

FOLDERS = sorted((CASES / "timing").iterdir())
KITCHEN, COURIER, CELLAR = "fork-and-join", "two-windows", "under-one-lamp"
WEAK, STRONG = "supply-for-one", "supply-for-two"

TOO_EARLY = "0: (pack) [10]\n11: (ride) [45]\n60: (sign) [15]"
TOO_QUICK = "0: (pack) [10]\n11: (ride) [40]\n125: (sign) [15]"
LAMP_OUT = "0: (burn-lamp) [8]\n0: (mend f1) [6]\n6.5: (mend f2) [4]"
TOGETHER = "0: (run saw) [20]\n0: (run lathe) [8]"
STAGGERED = "0: (run saw) [20]\n1: (run lathe) [8]"
BOTH_POTS = "0: (roast) [30]\n5: (boil) [12]\n31: (serve) [5]"


def loaded(case, plan=None):
    folder = CASES / "timing" / case
    task = read_task(folder / "domain.pddl", folder / "problem.pddl")
    return task, parse_plan(plan) if plan else read_plan(folder / "plan.txt")


def exactly(value):
    if isinstance(value, tuple):
        return tuple(map(exactly, value))
    return Fraction(str(value)) if type(value) in (int, float) else value


ANSWERS = [
    ("CQAT-01", COURIER, {"steps": [3]}, True, "inside the windows of (desk-open)"),
    ("CQAT-01", COURIER, {"steps": [3], "plan": TOO_EARLY}, False, "It next holds from 120"),
    ("CQAT-02", CELLAR, {"steps": [1]}, True, "allows 5 to 20"),
    ("CQAT-02", COURIER, {"steps": [2], "plan": TOO_QUICK}, False, "asks for 45"),
    ("CQAT-03", CELLAR, {"steps": [1]}, 10.001, "Step 2 (mend f1) lasts 6"),
    ("CQAT-03", CELLAR, {"steps": [3]}, 4, "(mend f2)"),
    ("CQAT-04", CELLAR, {"steps": [1]}, 20, "at most 20"),
    ("CQAT-04", CELLAR, {"steps": [1], "deadline": 15}, 15, "must end by 15"),
    ("CQAT-05", COURIER, {"steps": [3], "time": 310}, True, "can start at 310"),
    ("CQAT-05", COURIER, {"steps": [3], "time": 190}, False, "from 120 to 165 and from 300 to 345"),
    ("CQAT-06", COURIER, {"steps": [3]}, 120, "needs (desk-open) throughout"),
    ("CQAT-06", COURIER, {"steps": [2]}, 10.001, "reads (packed)"),
    ("CQAT-07", COURIER, {"steps": [3]}, 345, "and end at 360"),
    ("CQAT-07", KITCHEN, {"steps": [3]}, None, "Nothing limits"),
    ("CQAT-08", COURIER, {"steps": [3], "time": 180}, True, "can end at 180"),
    ("CQAT-08", COURIER, {"steps": [3], "time": 133}, False, "lasts 15"),
    ("CQAT-09", COURIER, {"steps": [3]}, 135, "(desk-open)"),
    ("CQAT-09", KITCHEN, {"steps": [2]}, 12, "(boil)"),
    ("CQAC-01", STRONG, {"steps": [1, 2]}, True, "can overlap"),
    ("CQAC-01", WEAK, {"steps": [1, 2]}, False, "(power) is 5"),
    ("CQAC-02", CELLAR, {"steps": [2, 3]}, True, "can run wholly before"),
    ("CQAC-02", COURIER, {"steps": [1, 2]}, False, "needs (packed)"),
    ("CQAC-03", CELLAR, {"steps": [1, 3]}, True, "Neither"),
    ("CQAC-03", CELLAR, {"steps": [1, 3], "plan": LAMP_OUT}, False, "needs (lit) throughout"),
    ("CQAC-04", STRONG, {"steps": [1, 2], "plan": STAGGERED}, True, "No mutex"),
    ("CQAC-04", STRONG, {"steps": [1, 2], "plan": TOGETHER}, False, "need a gap"),
    ("CQAC-05", STRONG, {"steps": [1, 2], "plan": STAGGERED}, True, "one after the other"),
    ("CQAC-05", CELLAR, {"steps": [1, 2]}, False, "needs (lit) throughout"),
    ("CQAC-06", CELLAR, {"steps": [1, 2]}, 6, "lasts 6"),
    ("CQAC-06", KITCHEN, {"steps": [1, 2], "plan": BOTH_POTS}, 12, "lasts 12"),
    ("CQAC-07", CELLAR, {"steps": [1, 3]}, 4, "needs (lit) throughout"),
    ("CQAC-07", KITCHEN, {"steps": [1, 2], "plan": BOTH_POTS}, 0, "shortest overlap"),
    ("CQAC-08", CELLAR, {"steps": [2, 3]}, 0.001, "(hand-free)"),
    ("CQAC-08", COURIER, {"steps": [1, 3]}, 45.002, "Step 2 (ride) lasts 45"),
    ("CQAC-09", CELLAR, {"steps": [2, 3]}, 10, "lasts at most 20"),
    ("CQAC-09", KITCHEN, {"steps": [1, 3]}, None, "unbounded"),
    ("CQAC-10", STRONG, {"steps": [1, 2], "plan": STAGGERED}, True, "uses up or undoes nothing"),
    ("CQAC-10", WEAK, {"steps": [1, 2], "plan": STAGGERED}, False, "(power) is 5"),
    ("CQPPT-01", COURIER, {}, (0, 289.998), "(desk-open)"),
    ("CQPPT-01", KITCHEN, {}, (0, None), "from 0 on"),
    ("CQPPT-02", COURIER, {}, (135, 360), "from 135 to 180 and from 315 to 360"),
    ("CQPPT-02", KITCHEN, {"deadline": 50}, (35.001, 50), "(roasted)"),
    ("CQPPT-03", COURIER, {"deadline": 140}, True, "within the deadline of 140"),
    ("CQPPT-03", COURIER, {"deadline": 138}, False, "it can end at 135"),
    ("CQPPT-04", COURIER, {}, 70.002, "Step 2 (ride) lasts 45"),
    ("CQPPT-04", KITCHEN, {}, 35.001, "Step 1 (roast) lasts 30"),
    ("CQPPT-05", CELLAR, {}, 20, "lasts at most 20"),
    ("CQPPT-05", KITCHEN, {}, None, "unbounded"),
    ("CQPPT-06", KITCHEN, {"time": 36}, True, "fits in 36"),
    ("CQPPT-06", KITCHEN, {"time": 35}, False, "reads (roasted)"),
    ("CQPPT-07", COURIER, {}, True, "(at 120 (desk-open))"),
    ("CQPPT-07", KITCHEN, {}, True, "no timed literal"),
    ("CQPPT-08", KITCHEN, {}, [1, 3], "step 1 (roast) and step 3 (serve)"),
    ("CQPPT-08", COURIER, {}, [3], "(desk-open)"),
    ("CQPPT-09", COURIER, {}, 45, "Step 3 (sign) can bear no more"),
    ("CQPPT-09", KITCHEN, {"deadline": 50}, 14.999, "must end by 50"),
    ("CQPPT-16", COURIER, {"time": 289}, True, "can start at 289"),
    ("CQPPT-16", COURIER, {"time": 291}, False, "only from 0 to 289.998"),
]


@pytest.mark.parametrize(("question", "case", "subject", "expected", "reason"), ANSWERS)
def test_answer(question, case, subject, expected, reason):
    task, plan = loaded(case, subject.get("plan"))
    answer = ask(task, plan, question, **{key: value for key, value in subject.items() if key != "plan"})
    assert answer.value == exactly(expected) and isinstance(answer.value, bool) == isinstance(expected, bool)
    assert answer.good == (expected is not False)
    assert reason in " ".join(answer.because)
    assert answer.witness or expected is False or expected is None
    if answer.witness:
        assert answer.witness.actions == plan.actions and check(task, answer.witness).valid
        assert not HAS_VALIDATOR or others_accept(task, answer.witness)


def test_every_question_is_answered_twice_above():
    questions = [question for question in BUILT_IN if question.layer in (2, 3, 5)]
    assert [row[0] for row in ANSWERS] == [question.id for question in questions for _ in range(2)]


def test_timed_literals_that_differ_from_the_proponents_tell_against_the_plan():
    scenario = read_scenario(CASES / "dialogues/moved-window/scenario.toml")
    plan = parse_plan(
        "(load van depot)\n(drive van depot bridge)\n(drive van bridge market)\n(unload van market)"
    )
    answer = ask(scenario, plan, "CQPPT-07", agent="shipper", proponent="carrier")
    assert answer.value is False and not answer.good and "(open market)" in answer.because[0]


def test_a_plan_wrong_in_its_times_is_answered_as_mended():
    task, plan = loaded(COURIER, TOO_EARLY)
    answer = ask(task, plan, "CQAT-09", steps=[3])
    assert answer.value == 135 and check(task, answer.witness).valid
    assert check(task, plan).faults[0].message in answer.because


def test_a_plan_wrong_in_its_steps_has_only_its_faults():
    task, plan = loaded(COURIER, "0: (ride) [45]\n125: (sign) [15]")
    answer = ask(task, plan, "CQAT-06", steps=[1])
    assert (answer.value, answer.witness, answer.good) == (False, None, False)
    assert "needs (packed)" in answer.because[0]


def test_an_overlap_can_meet_a_deadline_that_the_sequence_misses():
    task, plan = loaded(STRONG)
    assert not ask(task, plan, "CQPPT-02", deadline=25).good
    assert ask(task, plan, "CQAC-01", steps=[1, 2], deadline=25).witness.makespan <= 25


def test_a_series_of_questions_follows_a_change_of_plan_or_deadline():
    task, plan = loaded(KITCHEN)
    latest = [ask(task, plan, "CQAT-07", steps=[3], deadline=time).value for time in (60, 70, None)]
    assert latest == [55, 65, None]
    swapped = parse_plan("0: (boil) [12]\n1: (roast) [30]\n32: (serve) [5]")
    assert [ask(task, each, "CQPPT-08").value for each in (plan, swapped)] == [[1, 3], [2, 3]]


@pytest.mark.parametrize(
    ("question", "steps", "message"),
    [
        ("CQAC-01", [1, 2], "these overlap. Ask CQAC-03"),
        ("CQAC-06", [2, 3], "these are in sequence. Ask CQAC-01"),
        ("CQAT-06", [4], "its steps are 1 to 3"),
    ],
)
def test_a_question_that_does_not_apply_says_what_would(question, steps, message):
    with pytest.raises(UsageError, match=message):
        ask(*loaded(CELLAR), question, steps=steps)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_the_commands_on_the_cases(folder):
    def result(command, *args):
        files = (folder / name for name in ("domain.pddl", "problem.pddl", "plan.txt"))
        done = run(command, *files, *args, "--json")
        assert done.exit_code == 0
        return json.loads(done.stdout)

    expect = json.loads((folder / "expect.json").read_text())
    for case in expect["timing"]:
        got = result("timing", *case["args"])
        assert "shortest" not in case or got["shortest"] == pytest.approx(case["shortest"], abs=0.01)
        for number, fields in case["steps"].items():
            assert {name: got["steps"][int(number) - 1][name] for name in fields} == pytest.approx(
                fields, abs=0.01
            )
    for case in expect["ask"]:
        got = result("ask", case["question"], *case["args"])
        assert got["answer"] == pytest.approx(case["answer"], abs=0.01)
