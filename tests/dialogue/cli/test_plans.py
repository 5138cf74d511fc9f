"""`planmoot plans`, as a user runs it."""

import json
import re
import signal
import subprocess
import sys

import pytest

from planning.engines.portfolio import installed
from planning.library import Library, read_library
from planning.library.budget import QUICK
from tests.planning.engines.processes import eventually, gone, noted
from tests.planning.small_tasks import ROUTES, routes_text, stops
from tests.support import COMMAND, run

PLAN = "printf '0: (drive home stop1) [1.25]\\n2: (drive stop1 town) [1.25]\\n'"


@pytest.fixture
def files(tmp_path):
    (tmp_path / "domain.pddl").write_text(ROUTES)
    (tmp_path / "problem.pddl").write_text(routes_text(3))
    return tmp_path / "domain.pddl", tmp_path / "problem.pddl"


def engine(folder, script):
    (folder / "planner.sh").write_text(script)
    return "--engine", f"sh {folder}/planner.sh {{domain}} {{problem}}"


def test_the_default_install_gives_json_and_files_that_check_accepts(files, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "up_lpg", None)
    result = run("plans", *files, "--json", "--out", tmp_path / "library")
    found = json.loads(result.stdout)
    assert (result.exit_code, result.stderr, found["stopped"]) == (0, "", "no-more-found")
    assert [plan["makespan"] for plan in found["plans"]] == [2.501, 4.501, 6.501]
    assert found["plans"][0]["steps"][0] == {"start": 0, "action": "(drive home stop1)", "duration": 1.25}
    assert {plan["engine"] for plan in found["plans"]} <= set(installed()) - {"lpg"}
    assert stops(read_library(tmp_path / "library")) == [1, 2, 3]
    assert run("check", *files, tmp_path / "library" / "plan-3.plan").exit_code == 0


def test_the_text_gives_each_plan_with_its_metric(files, tmp_path):
    files[1].write_text(routes_text(1)[:-1] + "(:metric minimize (spent)))")
    assert run("plans", *files, "-k", 2, *engine(tmp_path, PLAN)).stdout == (
        "; Plan 1: 2 steps, ends at 2.501, metric 18, found by sh\n"
        "0: (drive home stop1) [1.25]\n"
        "1.251: (drive stop1 town) [1.25]\n\n"
        "; The best plan is optimal: no plan has metric below 18.\n"
        "; Found 1 plan of the 2 asked for before the engines had nothing more to try.\n"
    )


def test_a_proof_that_there_is_no_plan_is_status_1(files):
    files[1].write_text(routes_text(1).replace("(road stop1 town)", ""))
    result = run("plans", *files)
    assert result.exit_code == 1 and "(at town) can never be reached" in result.stdout


def test_no_plan_in_time_is_status_3_and_claims_nothing(files, tmp_path):
    result = run("plans", *files, "--time-limit", 0.5, *engine(tmp_path, "sleep 600"))
    assert result.exit_code == 3 and "does not prove that there is none" in result.stdout


def test_a_folder_with_another_index_is_refused_before_the_search(files, tmp_path):
    (tmp_path / "index.json").write_text("{}")
    result = run("plans", *files, "--out", tmp_path, *engine(tmp_path, f"touch {tmp_path}/ran"))
    assert result.exit_code == 2 and "index.json:1:1: the output would replace this file" in result.stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("sent", "after_a_plan", "status", "words"),
    [
        (signal.SIGINT, True, 0, "Found 1 plan of the 5 asked for before the search was interrupted."),
        (signal.SIGTERM, False, 130, ""),
        (signal.SIGKILL, False, -signal.SIGKILL, ""),
    ],
)
def test_however_the_command_is_stopped_no_planner_is_left(
    files, tmp_path, sent, after_a_plan, status, words
):
    first = f"grep -q allowed $2 || {{ {PLAN}; exit; }}\n" if after_a_plan else ""
    script = f"{first}mkdir {tmp_path}/once && echo $$ > {tmp_path}/pid; exec sleep 600"
    command = [*COMMAND, "plans", *files, *engine(tmp_path, script)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        server = noted(tmp_path / "pid").parents()[1]
        family = [server, *server.children(recursive=True)]
        process.send_signal(sent)
        assert words in process.communicate(timeout=60)[0]
    assert process.returncode == status
    assert eventually(lambda: all(map(gone, family)))


def test_a_deadline_leaves_only_the_plans_that_meet_it(files):
    found = json.loads(run("plans", *files, "--deadline", 5, "--json").stdout)
    assert ([plan["makespan"] for plan in found["plans"]], found["lower_bound"]) == ([2.501, 4.501], 2.5)
    result = run("plans", *files, "--deadline", 2)
    assert result.exit_code == 1 and "cannot be reached in time" in result.stdout


def test_a_party_gets_its_own_library_by_its_own_values_and_norms(files, tmp_path):
    (tmp_path / "other.pddl").write_text("not even PDDL, and not read")
    (tmp_path / "scenario.toml").write_text("""format = 1
        values.money.minimize = "(spent)"
        [agents.ann]
        domain = "domain.pddl"
        problem = "problem.pddl"
        prefers = ["money", "time"]
        norms = [{name = "no-third", forbid = "(drive ?a stop3)"}]
        [agents.bob]
        domain = "domain.pddl"
        problem = "other.pddl"
    """)
    lines = run("plans", "--scenario", tmp_path / "scenario.toml", "--agent", "ann").stdout.splitlines()
    heads = [line.partition(", found by")[0] for line in lines if line.startswith(("; Plan", "; The best"))]
    assert heads == [
        "; Plan 1: 2 steps, ends at 4.501, money 16",
        "; Plan 2: 2 steps, ends at 2.501, money 18",
        "; The best plan is optimal: no plan has money below 16.",
    ]


def test_a_scenario_needs_an_agent_and_takes_no_files(files):
    scenario = "problems/travel/scenario.toml"
    for arguments, words in (
        (["--scenario", scenario], "Give --agent"),
        ([*files, "more"], "extra argument (more)"),
    ):
        result = run("plans", *arguments)
        assert result.exit_code == 2 and words in result.stderr


@pytest.mark.parametrize(("limit", "quick"), [((), True), (("--time-limit", 60), False)])
def test_one_plan_comes_quickly_unless_a_time_limit_is_given(files, monkeypatch, limit, quick):
    budgets = []
    monkeypatch.setattr(
        "planning.library.Planner.solve", lambda *given, **_: budgets.append(given[2]) or Library()
    )
    assert run("plans", *files, "-k", 1, *limit).exit_code == 3 and (budgets[0].effort == QUICK) is quick


def test_verbose_logs_each_phase_with_its_time_and_leaves_the_result_alone(files):
    command = [*COMMAND, "plans", *map(str, files), "-k", "1", "--no-cache", "--json"]
    quiet, verbose = (
        subprocess.run(command + more, capture_output=True, text=True) for more in ([], ["--verbose"])
    )
    assert quiet.stderr == "" and json.loads(verbose.stdout)["status"] in ("found", "optimal")
    assert all(re.match(r" *\d+\.\d\d s  ", line) for line in verbose.stderr.splitlines())
    assert "on the whole task: found plans" in verbose.stderr
    assert "solving for 1 plan: " in verbose.stderr.splitlines()[-1]
