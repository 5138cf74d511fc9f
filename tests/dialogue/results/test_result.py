"""`--result`: one answer about the agreed plan that holds for all the agents."""

import shutil
from dataclasses import replace

import pytest

from dialogue import read_result
from planning import check, parse_plan
from tests.dialogue.games.handover import firms
from tests.dialogue.results.gates import GATE, TWO_ESTIMATES, agreed, answer, edit, stand, starts
from tests.support import RELEASED, SAMPLES, run


@pytest.fixture(scope="module")
def estimates(tmp_path_factory):
    return agreed(TWO_ESTIMATES, tmp_path_factory.mktemp("estimates"))


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    return agreed(stand(), tmp_path_factory.mktemp("private"))


def window(data, number):
    return tuple(round(data["steps"][number - 1][key]) for key in ("earliest_start", "latest_start"))


def test_a_result_passes_its_own_check_though_the_agents_differ(estimates):
    assert answer("check", "--result", estimates)["valid"]
    assert window(answer("timing", "--result", estimates), 2) == (16, 40)
    assert window(answer("timing", "--result", estimates, "--agent", "first"), 2) == (10, 40)


def test_a_plan_that_suits_only_one_agent_is_invalid(estimates):
    assert not answer("check", "--result", estimates, estimates.with_name("job") / "given.plan", status=1)[
        "valid"
    ]


@pytest.mark.parametrize(("time", "is_possible"), [(12, False), (17, True), (41, False)])
def test_a_yes_holds_in_every_final_model(estimates, time, is_possible):
    found = answer("ask", "--result", estimates, "CQAT-05", "--step", 2, "--time", time)
    assert found["answer"] is is_possible


def test_the_window_is_where_all_agents_windows_meet(tmp_path):
    result = agreed(GATE._replace(differs=[("(at 60", "(at 45")]), tmp_path)
    assert window(answer("timing", "--result", result), 2) == (10, 25)


def test_a_norm_that_was_never_invoked_still_counts(tmp_path):
    result = agreed(GATE._replace(second="[[agents.second.norms]]\ndeadline = 35"), tmp_path)
    assert window(answer("timing", "--result", result), 2) == (10, 15)


def test_two_estimates_are_a_range(estimates):
    found = answer("risk", "--result", estimates, "--deadline", 33)
    assert [(step["step"], step["shortest"], step["longest"]) for step in found["steps"]] == [(1, 10, 16)]
    assert found["on_time"] == pytest.approx(0.5, abs=0.01)


def test_the_timing_commands_answer_for_what_is_left(estimates):
    news = ("--result", estimates, "--now", 10, "--took", "clean=25")
    assert window(answer("timing", *news), 2) == (25, 40)
    assert answer("ask", *news, "CQAT-05", "--step", 2, "--time", 20)["answer"] is False
    assert answer("risk", *news, "--deadline", 46)["on_time"] == 1


def test_a_repair_says_whose_steps_changed_and_passes_the_check_that_it_names(estimates, tmp_path):
    news = ("--result", estimates, "--now", 10, "--took", "1=25")
    found = answer("repair", *news)
    assert (starts(found), found["changed_for"]) == ([0, 25], ["first"])
    (plan := tmp_path / "new.plan").write_text(text := run("repair", *news).stdout)
    options = text.split("To ask about this plan, add ")[1].splitlines()[0].split()
    assert answer("check", "--result", estimates, plan, *options)["valid"]
    assert window(answer("timing", "--result", estimates, plan, *options), 2) == (25, 40)


def test_why_compares_with_the_agreed_plan(estimates):
    found = answer("why", "--result", estimates, "--instead", estimates.with_name("job") / "given.plan")
    assert starts(found) == [0, 16]


def test_private_parties_get_one_answer_with_no_private_word(private):
    for command in (
        ["check"],
        ["timing"],
        ["risk", "--vary", "1=5..40"],
        ["repair", "--now", 3, "--took", "1=40"],
    ):
        for form in ([], ["--json"]):
            result = run(*command, "--result", private, *form)
            assert result.exit_code == 0
            assert [word for word in ("mop", "swab", "brief", "seat") if word in result.output] == []
    assert window(answer("timing", "--result", private), 2) == (30, 70)


def test_a_party_needs_only_its_own_folder(private, tmp_path):
    shutil.copytree(private, own := tmp_path / "own", ignore=shutil.ignore_patterns("airline"))
    assert "(swab)" in run("timing", "--result", own, "--agent", "cleaner").stdout


@pytest.mark.parametrize(
    ("took", "fits", "changed"), [(12, True, ["cleaner"]), (25, False, ["cleaner", "airline"])]
)
def test_a_delay_inside_a_partys_window_bothers_nobody_else(private, took, fits, changed):
    news = ("--result", private, "--agent", "cleaner", "--now", 1, "--took", f"fetch-mop={took}")
    found = answer("repair", *news)
    assert (found["within_windows"], found["changed_for"]) == (fits, changed)
    if fits:
        own = [line for line in run("repair", *news).stdout.splitlines() if "handover-" not in line]
        pooled = stand()
        pooled.firms["cleaner"].actions[0] = pooled.firms["cleaner"].actions[0].replace(" 2)", f" {took})")
        plan = parse_plan("\n".join(own) + "\n" + (private / "airline/part.plan").read_text())
        assert check(pooled.pooled, plan).valid


def test_an_edit_of_an_agents_files_is_read(tmp_path):
    result = agreed(GATE, tmp_path)
    edit(result / "second/problem.pddl", "(at 60", "(at 25")
    assert not answer("check", "--result", result, status=1)["valid"]


def test_a_folder_of_the_first_release_can_be_asked_about_but_has_no_scenario():
    (folder,) = {file.parents[1] for file in RELEASED.glob("*/*/agreed.plan")}
    assert answer("check", "--result", folder)["valid"]
    refused = run("reconvene", folder, "--now", 1)
    assert (refused.exit_code, "has no next.toml" in refused.stderr) == (2, True)


def test_a_stored_result_is_read_whole():
    result = read_result(SAMPLES / "result-1", "cleaner")
    assert check(result.task, result.plan).valid
    assert [round(step.duration) for step in result.plan.steps] == [25, 10, 20]
    assert (result.task.problem.known.now, len(result.task.problem.uncertain)) == (1, 1)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 1', '"format": 4', "format 1 to 3"),
        ('"2": 1', '"2": 7', "a handover that dialogue.json lacks"),
        ('"2": 1', '"9": 1', "not about agreed.plan"),
        ("{", "", "JSON"),
    ],
)
def test_a_damaged_file_is_refused_with_its_name(tmp_path, old, new, cause):
    edit(shutil.copytree(SAMPLES / "result-1", tmp_path / "r") / "cleaner/running.json", old, new)
    result = run("check", "--result", tmp_path / "r")
    assert (result.exit_code, "running.json" in result.stderr, cause in result.stderr) == (2, True, True)


def test_a_folder_with_no_agreed_plan_is_refused(tmp_path):
    GATE._replace(differs=[("(at 60", "(at 5")]).scenario(tmp_path)
    assert "has no dialogue.json" in run("timing", "--result", tmp_path).stderr
    assert run("argue", tmp_path / "scenario.toml", "--out", tmp_path / "out").exit_code == 1
    result = run("timing", "--result", tmp_path / "out")
    assert (result.exit_code, "agreed on no plan" in result.stderr) == (2, True)


def test_the_plan_ends_when_the_private_work_after_the_last_handover_does(private):
    """The airline's last handover is its boarding. Here it then has 40 of paperwork."""
    job, folder = stand(), private.with_name("paperwork")
    airline = job.firms["airline"]
    filing = firms.step("file", 40, "(at start (seated))", "(at end (filed))")
    job.firms["airline"] = replace(
        airline,
        actions=[*airline.actions, filing],
        facts="briefed seated filed",
        goal="(filed)",
        plan=f"{airline.plan}\n52: (file) [40]",
    )
    result = agreed(job, folder)
    assert "ending at 90." in run("check", "--result", result).stdout
    assert "The plan ends at 90." in run("timing", "--result", result, "--agent", "cleaner").stdout
    repaired = run("repair", "--result", result, "--agent", "cleaner", "--now", 1, "--took", "1=25").stdout
    assert "The plan now ends at 95." in repaired and "handover-" not in repaired.split("The plan now")[0]
