"""`planmoot check`."""

import json

import pytest

from tests.support import CASES, run


def files(name):
    return [CASES / "plans" / name / file for file in ("domain.pddl", "problem.pddl", "plan.txt")]


@pytest.mark.parametrize("name", sorted(folder.name for folder in (CASES / "plans").iterdir()))
def test_the_cases_get_their_verdicts(name):
    expect = json.loads((CASES / "plans" / name / "expect.json").read_text())
    result = run("check", *files(name), "--json")
    assert result.exit_code == ["valid", "invalid", "error"].index(expect["verdict"])
    if expect["verdict"] == "error":
        assert f"{expect['file']}:{expect['line']}:" in result.stderr
    elif expect["verdict"] == "valid":
        assert json.loads(result.stdout)["makespan"] == expect["makespan"]
    else:
        assert json.loads(result.stdout)["faults"]


def test_without_a_plan_the_model_is_only_read():
    result = run("check", *files("til-after-plan-end")[:2])
    assert result.exit_code == 0
    assert "is well formed: " in result.stdout


def test_the_tolerance_is_an_option():
    result = run("check", *files("duration-rounded-by-planner"), "--tolerance", "0.00001")
    assert result.exit_code == 1
    assert result.stdout.startswith("The plan is invalid: 1 fault.\n  CQAT-02  Step 1 ")


@pytest.fixture
def cubing(tmp_path):
    def write(metric, steps):
        texts = {
            "d": "(define (domain d) (:functions (f) (u)) (:action cube :effect (scale-up (f) (* (f) (f)))))",
            "p": f"(define (problem p) (:init (= (f) 10.5)) (:goal (and)) (:metric maximize {metric}))",
            "plan": "(cube)\n" * steps,
        }
        for name, text in texts.items():
            (tmp_path / name).write_text(text)
        return [tmp_path / name for name in texts]

    return write


@pytest.mark.parametrize(
    ("metric", "text", "value"), [("(+ (f) (total-time))", "1158.625", 1158.625), ("(u)", "undefined", None)]
)
def test_the_metric_is_printed(cubing, metric, text, value):
    paths = cubing(metric, 1)
    assert (
        run("check", *paths).stdout
        == f"The plan is valid: 1 step, ending at 1.\n  metric: {text} (maximize {metric})\n"
    )
    assert json.loads(run("check", *paths, "--json").stdout)["metric"] == value


def test_a_metric_too_large_for_a_float_is_still_printed(cubing):
    assert json.loads(run("check", *cubing("(* (f) (f))", 5), "--json").stdout)["metric"] > 10**400


def test_a_plan_is_valid_in_a_scenario_only_if_it_is_for_every_agent(tmp_path):
    (tmp_path / "scenario.toml").write_text(
        "format = 1\n[values.speed]\npromoted_if = '(< (total-time) 9)'\n"
        + "".join(
            "[agents.{}]\ndomain = '{}'\nproblem = '{}'\nprefers = ['speed']\n".format(
                agent, *files("til-after-plan-end")
            )
            for agent in ("easy", "hasty")
        )
        + "[[agents.hasty.norms]]\nname = 'soon'\ndeadline = 5\n"
    )
    arguments = ["check", "--scenario", tmp_path / "scenario.toml", files("til-after-plan-end")[2]]
    result = run(*arguments, "--json")
    data = json.loads(result.stdout)
    assert (result.exit_code, data["valid"]) == (1, False)
    assert [(fault["agent"], fault["question"]) for fault in data["faults"]] == [("hasty", "CQPPT-03")]
    assert data["agents"]["easy"]["values"] == {"speed": {"status": "+", "measure": None}}
    alone = run(*arguments, "--agent", "easy")
    assert alone.exit_code == 0
    assert "  speed: promoted" in alone.stdout
