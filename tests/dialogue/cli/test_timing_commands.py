"""`timing`, `why` and `repair`, from plain files and from a scenario."""

import json

import pytest

from dialogue import copy_example
from planning import check, parse_plan, read_task, repair_plan
from tests.planning.small_tasks import lasting, small
from tests.support import CASES, run

HAULAGE = CASES / "dialogues/budget-and-deadline"
MODEL = (HAULAGE / "domain.pddl", HAULAGE / "carrier.pddl")
SCENARIO = ("--scenario", HAULAGE / "scenario.toml")
COURIER = (CASES / "timing/two-windows/domain.pddl", CASES / "timing/two-windows/problem.pddl")
CELLAR = [CASES / "timing/under-one-lamp" / name for name in ("domain.pddl", "problem.pddl", "plan.txt")]

BY_MILL = """0: (load van depot) [10]
11: (drive van depot mill) [45]
57: (drive van mill market) [45]
110: (unload van market) [15]"""
BY_BRIDGE = "(load van depot)\n(drive van depot bridge)\n(drive van bridge market)\n(unload van market)"
MILL_ROADS = ["(drive van depot mill)", "(drive van mill market)"]
BRIDGE_ROADS = ["(drive van depot bridge)", "(drive van bridge market)"]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="plan.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def result(*args, status=0):
    done = run(*args, "--json")
    assert done.exit_code == status, done.output
    return json.loads(done.stdout)


def test_timing_prints_windows_the_critical_path_and_a_chart(saved):
    plan = saved("0: (pack) [10]\n11: (ride) [45]\n125: (sign) [15]")
    lines = run("timing", *COURIER, plan, "--deadline", 200).stdout.splitlines()
    assert "3 (sign) 125 120 to 165 135 to 180 15 0" in [" ".join(line.split()) for line in lines]
    assert "Critical path: 3" in lines
    assert f"   3 |{'######':>50}| (sign)" in lines


def test_the_slack_of_a_flexible_step_stays_inside_the_chart(tmp_path):
    scenario = copy_example("bakery", tmp_path)
    chart = run("timing", "--scenario", scenario, "--agent", "baker", tmp_path / "gas.plan").stdout
    assert f"|{'=' * 42}........| (fire gas)" in chart


def test_timing_gives_the_chain_that_forbids_a_deadline(saved):
    got = result("timing", *MODEL, saved(BY_MILL), "--deadline", 100)
    assert got["shortest"] is None and "Step 2 (drive van depot mill) lasts 45." in got["because"]


def test_timing_offers_the_schedule_that_mends_wrong_times(saved):
    text = run("timing", *COURIER, saved("0: (pack) [10]\n11: (ride) [45]\n60: (sign) [15]")).stdout
    faults, mended = text.split("This schedule mends them:")
    assert "CQAT-01" in faults and check(read_task(*COURIER), parse_plan(mended)).valid


def test_timing_has_no_answer_for_a_plan_that_lacks_a_step(saved):
    got = result("timing", *COURIER, saved("0: (ride) [45]\n125: (sign) [15]"), status=1)
    assert [fault["question"] for fault in got["faults"]] == ["CQA-01"] and got["mended"] is None


def test_timing_answers_under_each_agents_norms(saved):
    agents = result("timing", *SCENARIO, saved(BY_MILL))["agents"]
    assert {name: got["steps"][3]["latest_end"] for name, got in agents.items()} == {
        "carrier": None,
        "shipper": 150,
    }


def test_why_without_a_step(saved):
    got = result("why", *MODEL, saved(BY_MILL), "--forbid", "(drive van ?from mill)")
    assert (got["outcome"], got["added"], got["dropped"]) == ("found", BRIDGE_ROADS, MILL_ROADS)
    assert got["values"][0]["difference"] == pytest.approx(85 - 125, abs=0.01)


def test_why_with_a_step_that_the_goal_does_not_need(saved):
    got = result(
        "why", *MODEL, saved(BY_MILL), "--require", "(weigh ?truck)", "--forbid", "(drive van ?a bridge)"
    )
    assert (got["added"], got["dropped"]) == (["(weigh van)"], [])


def test_why_keeps_impossible_and_not_found_apart(saved):
    got = result("why", *MODEL, saved(BY_MILL), "--forbid", "(load ?t ?p)", status=1)
    assert got["outcome"] == "impossible" and "(loaded van)" in got["because"][1]
    got = result("why", *MODEL, saved(BY_MILL), "--forbid", MILL_ROADS[0], "--time-limit", 1e-6, status=3)
    assert (got["outcome"], got["plan"]) == ("not-found", None)


def test_why_names_the_norm_that_stands_in_the_way(saved):
    hill = ("--require", "(drive van depot hill)")
    done = run("why", *SCENARIO, "--agent", "shipper", saved(BY_MILL), *hill)
    assert done.exit_code in (1, 3) and "With the norms set aside" in done.stdout and "in-time" in done.stdout


def test_why_reschedules_the_users_plan_and_judges_it_for_each_agent(saved):
    agents = result("why", *SCENARIO, saved(BY_MILL), "--instead", saved(BY_BRIDGE, "other.txt"), status=1)[
        "agents"
    ]
    assert agents["carrier"]["outcome"] == "impossible" and "budget" in " ".join(agents["carrier"]["because"])
    differences = {value["value"]: value["difference"] for value in agents["shipper"]["values"]}
    assert differences == pytest.approx({"money": 24, "time": -40}, abs=0.01)


def test_why_knows_when_no_times_can_help(saved):
    other = saved(BY_BRIDGE.replace("(load van depot)", ""), "other.txt")
    assert "at any times" in result("why", *MODEL, saved(BY_MILL), "--instead", other, status=1)["because"][0]


def test_repair_moves_only_the_steps_that_are_pushed(saved):
    got = result("repair", *MODEL, saved(BY_MILL), "--now", 30, "--took", "2=50")
    assert [step["start"] for step in got["plan"]["steps"]] == [0, 11, 61.001, 110]
    assert (got["started"], [move["step"] for move in got["moved"]], got["added"]) == ([1, 2], [3], [])


def test_a_step_that_an_overrun_held_up_has_not_started(saved):
    got = result("repair", *MODEL, saved(BY_MILL), "--now", 70, "--took", "2=55")
    assert got["started"] == [1, 2] and got["plan"]["steps"][2]["start"] == 70


def test_repair_lengthens_a_flexible_step_that_is_under_way():
    plan = parse_plan(run("repair", *CELLAR, "--now", 3, "--took", "2=11").stdout)
    assert plan.step(1).start == 0 and plan.step(1).end == plan.step(3).end > 15


def test_repair_names_the_limit_that_an_overrun_meets():
    got = json.loads(
        run("repair", *CELLAR, "--now", 3, "--took", "2=17", "--time-limit", 1e-6, "--json").stdout
    )
    assert got["plan"] is None and "Step 1 (burn-lamp) lasts at most 20." in got["because"]


def test_repair_replans_when_a_norm_leaves_no_time(saved):
    late = (saved(BY_MILL), "--now", 5, "--took", "1=50")
    assert result("repair", *MODEL, *late)["added"] == []
    got = result("repair", *SCENARIO, "--agent", "shipper", *late)
    assert (got["added"], got["dropped"]) == (BRIDGE_ROADS, MILL_ROADS)
    assert got["plan"]["steps"][0] == {"start": 0, "action": "(load van depot)", "duration": 50}
    assert got["plan"]["makespan"] <= 150


def test_repair_offers_no_plan_that_another_agent_forbids(saved):
    done = run("repair", *SCENARIO, saved(BY_MILL), "--now", 5, "--took", "1=50", "--time-limit", 5, "--json")
    assert done.exit_code in (1, 3) and json.loads(done.stdout)["plan"] is None


def test_repair_is_impossible_once_the_last_window_is_out_of_reach(saved):
    plan = saved("0: (pack) [10]\n11: (ride) [45]\n125: (sign) [15]")
    assert (
        result("repair", *COURIER, plan, "--now", 20, "--took", "2=170")["plan"]["steps"][2]["start"] == 300
    )
    assert (
        result("repair", *COURIER, plan, "--now", 370, "--took", "2=355", status=1)["outcome"] == "impossible"
    )


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("timing", ["--deadline", "soon"], "not a number"),
        ("why", [], "Give --require or --forbid"),
        ("why", ["--forbid", "(drive van depot mil)"], "Did you mean mill?"),
        ("repair", ["--now", "5", "--took", "9=3"], "its steps are 1 to 4"),
        ("repair", ["--now", "5", "--took", "1:3"], "such as 2=47.5"),
        ("repair", ["--now", "5", "--took", "1=0"], "Give more than 0"),
        ("repair", ["--now", "5", "--took", "1=3", "--took", "1=4"], "given twice"),
    ],
)
def test_bad_input(saved, command, options, message):
    done = run(command, *MODEL, saved(BY_MILL), *options)
    assert done.exit_code == 2 and message in done.stderr


def test_repair_keeps_the_steps_toward_the_part_of_the_goal_that_is_safe():
    """The planner would rather have `quick` than `slow`, but there is no need to touch it."""
    actions = [
        lasting("prepare", "(= ?duration 2)", "", "(at end (ready))"),
        lasting("early", "(= ?duration 1)", "(at start (ready)) (over all (open))", "(at end (p))"),
        lasting("late", "(= ?duration 5)", "(at start (ready))", "(at end (p))"),
        lasting("slow", "(= ?duration 30)", "(at start (ready))", "(at end (q))"),
        lasting("quick", "(= ?duration 1)", "(at start (ready))", "(at end (q))"),
    ]
    facts = "(:predicates (ready) (open) (p) (q))"
    task = small("".join(actions), "(open) (at 6 (not (open)))", "(and (p) (q))", facts)
    plan = parse_plan("0: (prepare) [2]\n3: (early) [1]\n3: (slow) [30]")
    repair = repair_plan(task, plan, now=1, took={1: 8})
    assert (list(map(str, repair.added)), list(map(str, repair.dropped))) == (["(late)"], ["(early)"])
