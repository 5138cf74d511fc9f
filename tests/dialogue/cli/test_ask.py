"""`planmoot ask` and `planmoot questions`."""

import json

import pytest

from tests.pages import ROOT
from tests.support import run

BAKERY = ROOT / "problems" / "bakery"
FILES = [ROOT / "domains" / "bakery" / "domain.pddl", BAKERY / "baker.pddl", BAKERY / "gas.plan"]
SCENARIO = ["--scenario", BAKERY / "scenario.toml", BAKERY / "gas.plan"]


def test_the_catalogue_is_listed():
    questions = json.loads(run("questions", "--json").stdout)["questions"]
    assert len({question["id"] for question in questions}) == len({q["text"] for q in questions}) == 65
    assert {"id", "layer", "category", "text"} <= questions[0].keys()
    assert "  CQAT-05   Can the step start at this time?  --step N --time T\n" in run("questions").stdout


def test_an_id_may_be_in_any_letter_case():
    data = json.loads(run("ask", *FILES, "cqa-05", "--step", 3, "--json").stdout)
    assert (data["question"], data["answer"]) == ("CQA-05", True)
    assert data["witness"] == FILES[2].read_text()


def test_each_agent_answers_and_a_no_has_the_status_0():
    result = run("ask", *SCENARIO, "CQPP-04", "--json")
    agents = json.loads(result.stdout)["agents"]
    assert (result.exit_code, agents["baker"]["answer"], agents["owner"]["answer"]) == (0, True, False)


def test_one_agent_asks_about_what_another_states():
    result = run("ask", *SCENARIO, "CQPP-04", "--agent", "baker", "--proponent", "owner")
    assert result.stdout.splitlines()[1:] == [
        "baker: No.",
        "  (price gas) is stated to be 14, but in this model it is 8.",
    ]


def test_one_agent_without_an_answer_does_not_hide_the_other():
    result = run("ask", *SCENARIO, "CQAO-05")
    assert result.exit_code == 3
    assert "baker: No answer." in result.stdout
    assert "owner: Yes." in result.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "Give PLAN and then one question's id"),
        ("CQA-1 --step 1", "There is no question CQA-1. Did you mean CQA-"),
        ("why", "`planmoot questions` lists them"),
        ("CQA-01 --step 5", "no step 5: its steps are 1 to 4"),
        ("CQA-01 --step 0", "no step 0: its steps are 1 to 4"),
        ("CQA-01", "CQA-01 is about one step: give --step N."),
        ("CQAT-06 --step 1 --time 3", "Questions about one step and a time include CQAT-05, CQAT-08."),
        ("CQPP-01 --step 1", "give no --step and no --time"),
        ("CQAC-01 --step 1 --step 1", "two different steps"),
        ("CQAC-01 --step 2 --step 3", "CQAC-05"),
        ("CQAC-06 --step 1 --step 4", "CQAC-01"),
        ("CQAT-05 --step 1 --time -1", "not a number of 0 or more"),
        ("CQAO-09 --step 1", "Give a scenario"),
        ("CQPP-07 --proponent baker", "only be named with a scenario"),
    ],
)
def test_bad_input_says_what_would_apply(arguments, words):
    result = run("ask", *FILES, *arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


def test_a_timing_question_on_an_invalid_plan_reports_the_faults_and_the_mend(tmp_path):
    (tmp_path / "plan").write_text(FILES[2].read_text().replace("52:", "115:"))
    result = run("ask", *FILES[:2], tmp_path / "plan", "CQAT-06", "--step", 4, "--json")
    data = json.loads(result.stdout)
    assert (result.exit_code, data["answer"]) == (0, 50.002)
    assert any("needs (open) at its end" in reason for reason in data["because"])
    (tmp_path / "plan").write_text(data["witness"])
    assert run("check", *FILES[:2], tmp_path / "plan").exit_code == 0
