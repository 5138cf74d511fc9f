"""`timing`, `ask`, `why` and `repair` over other orders, on the workshop example."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from dialogue import copy_example
from planning import check, parse_plan, read_task
from planning.ordering.search import BestSoFar
from tests.support import run

DOMAIN, PLAN = "domains/workshop/domain.pddl", "table-first.plan"
JOB = (DOMAIN, "orders.pddl", PLAN)
DRIVER = ("--scenario", "scenario.toml", "--agent", "driver")
BEST = 135.002


@pytest.fixture(autouse=True)
def _workshop(tmp_path, monkeypatch):
    monkeypatch.chdir(copy_example("workshop", tmp_path).parent)


def result(*args, status=0):
    done = run(*args, "--json")
    assert done.exit_code == status, done.output
    data = json.loads(done.stdout)
    return data["agents"]["driver"] if "agents" in data else data


def test_timing_gives_the_witness_and_its_own_windows():
    best = result("timing", *JOB, "--any-order")
    assert [best[key] for key in ("shortest", "lower_bound", "proved", "scope")] == [
        BEST,
        BEST,
        True,
        "any-order",
    ]
    Path("best.plan").write_text(best["witness"])
    own = result("timing", *JOB[:2], "best.plan")
    assert [step.pop("id") for step in best["steps"]] == list(map(str, best["given_steps"]))
    assert [step.pop("id") for step in own["steps"]] == ["1", "2", "3", "4", "5", "6"]
    assert (own["valid"], own["makespan"], own["steps"]) == (True, BEST, best["steps"])
    given = result("timing", *JOB)["steps"]
    assert [given[n - 1]["action"] for n in best["given_steps"]] == [step["action"] for step in best["steps"]]


def test_a_deadline_that_no_order_meets_is_a_proved_answer():
    none = result("timing", *JOB, "--any-order", "--deadline", 130)
    assert (none["shortest"], none["witness"], none["proved"]) == (None, None, True)


def test_ctrl_c_prints_the_best_order_so_far(monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(BestSoFar, "offer_steps", interrupt)
    best = result("timing", *JOB, "--any-order")
    assert (best["shortest"], best["proved"]) == (result("timing", *JOB)["shortest"], False)
    assert "The search was interrupted." in best["because"]


@pytest.mark.parametrize("command", [("timing", "--deadline", 150), ("ask", "CQPPT-06", "--time", 150)])
def test_a_no_for_this_order_points_to_the_option(command):
    assert "Add --any-order" in run(command[0], *JOB, *command[1:]).stdout


def test_ask_finds_the_order_that_fits():
    answer = result("ask", *JOB, "CQPPT-06", "--time", 150, "--any-order")
    witness = check(read_task(*JOB[:2]), parse_plan(answer["witness"]))
    assert (answer["answer"], answer["scope"], witness.valid) == (True, "any-order", True)
    assert witness.makespan - witness.plan.step(1).start <= 150


def test_the_overrun_is_that_of_the_most_forgiving_order():
    assert result("ask", *JOB, "CQPPT-09", "--deadline", 200)["answer"] == 9.997
    assert result("ask", *JOB, "CQPPT-09", "--deadline", 200, "--any-order")["answer"] == 64.998


def test_with_neither_a_witness_nor_a_proof_the_status_is_3():
    text = Path(DOMAIN).read_text()
    Path(DOMAIN).write_text(text.replace("(>= (floor) (size ?p))", "(> (* (floor) (floor)) 20)"))
    done = run("ask", *JOB, "CQAC-01", "--step", 2, "--step", 5, "--any-order")
    assert done.exit_code == 3 and "the order of the uses of (floor)" in done.stdout


def test_a_question_of_another_layer_refuses_the_option():
    done = run("ask", *JOB, "CQA-01", "--step", 1, "--any-order")
    assert done.exit_code == 2 and "layers 2, 3 and 5" in done.stderr


def test_why_before_gives_the_best_such_order_or_a_proof():
    found = result("why", *JOB, "--before", "(dry table)", "(saw door)")
    assert (found["plan"]["makespan"], found["added"], found["dropped"]) == (225.004, [], [])
    assert result("why", *JOB, "--before", "(dry ?p)", "(saw door)", status=1)["outcome"] == "impossible"
    assert run("why", *JOB, "--before", "(saw door)", "(saw door)").exit_code == 2


def test_why_instead_tries_other_orders_and_proves_that_there_is_none():
    assert result("why", *DRIVER, PLAN, "--instead", PLAN)["plan"]["makespan"] == BEST
    Path("scenario.toml").write_text(Path("scenario.toml").read_text().replace("150", "134"))
    assert result("why", *DRIVER, PLAN, "--instead", PLAN, status=1)["outcome"] == "impossible"


def test_repair_reorders_with_no_planner_and_does_not_use_up_the_slack():
    no_planner = ("--engine", "false {domain} {problem}")
    found = result("repair", "--scenario", "scenario.toml", PLAN, "--now", 0, *no_planner)
    assert (found["plan"]["makespan"], found["added"], found["dropped"]) == (BEST, [], [])


def test_repair_keeps_a_started_step_when_it_reorders():
    Path("scenario.toml").write_text(Path("scenario.toml").read_text().replace("150", "180"))
    found = result("repair", "--scenario", "scenario.toml", PLAN, "--now", 10, "--took", "1=43")
    assert found["plan"]["steps"][0] == {"start": 0, "action": "(saw table)", "duration": 43}
    assert (found["plan"]["makespan"], found["added"]) == (178.003, [])


@pytest.mark.parametrize(
    "command", [("check",), ("timing",), ("ask", "CQPPT-04"), ("why", "--instead", PLAN)]
)
def test_or_tools_is_imported_only_for_a_search(command):
    program = "import atexit, sys; from dialogue.cli import main; "
    program += "atexit.register(lambda: print('ortools' in sys.modules)); main()"
    done = subprocess.run(
        [sys.executable, "-c", program, command[0], *JOB, *command[1:]], capture_output=True
    )
    assert (done.returncode, done.stdout.split()[-1]) == (0, b"False")
