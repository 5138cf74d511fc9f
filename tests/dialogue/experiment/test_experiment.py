"""Grids, their results, and what is left of them after a failure or a kill."""

import json
import re
import shutil
import signal
import subprocess
import sys
import threading
from xml.etree import ElementTree

import pytest
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dialogue import argue, copy_example, perturb, read_scenario, run_experiment, strategy
from dialogue.experiment.grid import read_grid
from dialogue.experiment.results import ExperimentResults
from dialogue.experiment.rows import HEADER, Row, read_rows, row_text
from dialogue.support.intervals import interval, proportion
from dialogue.support.registry import Registry
from planning import InputError, UsageError, parse_plan, read_task
from tests.dialogue.experiment.grids import COUNTING, grid, lines, started, untimed
from tests.dialogue.scenario.test_perturb import FILES, PLAN
from tests.pages import ROOT
from tests.planning.engines.processes import eventually, gone, noted
from tests.support import SAMPLES, run

SAMPLE = SAMPLES / "experiment-1"


def quickly(path, out=None, **options):
    return run_experiment(path, out, plots=False, **options)


def test_a_row_is_the_dialogue_that_argue_holds(tmp_path):
    path = grid(tmp_path, rules=["classic", "fair"], strategies=["s1", "shuffled"], starters="*", seeds=[3])
    rows = quickly(path, seed=10).rows
    assert len({row.cell for row in rows}) == 8
    for row in rows:
        settings = {"starter": row.starter, "strategy": row.strategy, "rules": row.rules}
        outcome = argue(read_scenario(tmp_path / "B1.toml"), seed=13, **settings)
        assert (row.seed, row.questions, row.floor) == (13, outcome.questions, outcome.floor)
        assert (row.status == "agreed", row.moves) == (outcome.agreed, len(outcome.record.moves))
    assert list(read_rows(tmp_path / "grid-results/runs.csv")) == rows


def test_the_seed_decides_the_rows_and_the_number_of_processes_does_not(tmp_path):
    path = grid(tmp_path, scenarios="B[12]*.toml", strategies="shuffled", seeds=4)
    for out, jobs, seed in (("one", 1, 0), ("three", 3, 0), ("other", 1, 4)):
        quickly(path, tmp_path / out, jobs=jobs, seed=seed)
    one, three, other = (untimed(tmp_path / out) for out in ("one", "three", "other"))
    assert one == three
    assert [row["questions"] for row in one] != [row["questions"] for row in other]


def test_the_command_writes_a_summary_and_plots(tmp_path):
    result = run("experiment", grid(tmp_path, strategies=["decisive", "s1"], seeds=2), "--json")
    printed, folder = json.loads(result.stdout), tmp_path / "grid-results"
    assert printed == {**json.loads((folder / "summary.json").read_text()), "folder": str(folder)}
    decisive, s1 = printed["summary"]
    assert (result.exit_code, decisive["over_floor"], decisive["extra"]) == (0, 1, None)
    assert s1["extra"]["mean"] == s1["questions"]["mean"] - decisive["questions"]["mean"] > 0
    assert "95% intervals over the 2 seeds" in (folder / "summary.txt").read_text()
    for plot in ("questions.svg", "distribution.svg"):
        assert ElementTree.parse(folder / plot).getroot().tag.endswith("svg")
        assert "<!-- decisive -->" in (folder / plot).read_text()


def test_each_seed_plants_other_errors_in_a_perturbed_problem(tmp_path):
    (tmp_path / "known.plan").write_text(PLAN)
    table = f'[[perturb]]\ndomain = "{FILES[0]}"\nproblems = ["{FILES[1]}"]\nplan = "known.plan"\n'
    results = quickly(grid(tmp_path, table, scenarios=[], rules="fair", seeds=[4, 5]))
    assert "over the 2 scenarios" in str(results)
    for row in results.rows:
        outcome = argue(perturb(read_task(*FILES), parse_plan(PLAN), seed=row.seed), seed=row.seed)
        assert (row.status, row.revisions) == ("agreed", len(outcome.revisions))
        assert row.makespan == pytest.approx(float(outcome.plan.makespan))


def test_a_problem_with_no_plan_is_a_failed_row(tmp_path):
    (tmp_path / "stuck.pddl").write_text(FILES[1].read_text().replace("(stocked depot)", ""))
    table = f'[[perturb]]\ndomain = "{FILES[0]}"\nproblems = ["stuck.pddl"]\n'
    fine, stuck = quickly(grid(tmp_path, table)).rows
    assert (fine.status, stuck.status, stuck.scenario) == ("agreed", "failed", "stuck:2x3")
    assert "supplied" in stuck.error


def test_a_run_that_raises_or_kills_its_process_is_a_row(tmp_path):
    (tmp_path / "bad.py").write_text(
        "import os\nfrom dialogue import strategy\n"
        "strategy('raises')(lambda hearing: 1 / 0)\n"
        "strategy('dies')(lambda hearing: os._exit(9))\n"
    )
    path = grid(tmp_path, strategies=["raises", "s1", "dies", "s2"])
    result = run("experiment", path, "--plugin", tmp_path / "bad.py")
    raises, s1, dies, s2 = untimed(tmp_path / "grid-results")
    assert [row["status"] for row in (raises, s1, dies, s2)] == ["failed", "agreed", "failed", "agreed"]
    assert re.search(r"bad.py:3:\d+: ZeroDivisionError", raises["error"])
    assert result.exit_code == 1
    assert f"1 failed: {dies['error']}" in result.stdout
    assert "process died" in dies["error"]


@pytest.mark.parametrize(("how", "status"), [(signal.SIGKILL, -9), (signal.SIGTERM, 130)])
def test_a_killed_experiment_leaves_no_worker_and_resumes_with_only_the_rest(
    tmp_path, monkeypatch, how, status
):
    path, out, log = grid(tmp_path, strategies="counted", seeds=8), tmp_path / "out", tmp_path / "log"
    (plugin := tmp_path / "counting.py").write_text(COUNTING)
    command = ("planmoot", "experiment", path, "--plugin", plugin, "--out", out, "--jobs", 1)
    with started(*command, cwd=tmp_path, STARTED=log, STALLED=tmp_path / "pid", PYTHONHASHSEED=1) as process:
        worker = noted(tmp_path / "pid")
        assert eventually(lambda: lines(out / "runs.csv") == 1 + 4)
        process.send_signal(how)
        assert process.wait() == status
    assert eventually(lambda: gone(worker))
    before = (out / "runs.csv").read_text()
    (out / "runs.csv").write_text(before + "B1,classic,counted,john,4,agr")
    log.unlink()
    monkeypatch.setenv("STARTED", str(log))
    quickly(path, out, plugins=[plugin], resume=True)
    assert lines(log) == 1 + 4  # Once to read the grid, and once for each run.
    assert (out / "runs.csv").read_text().startswith(before)
    quickly(path, tmp_path / "whole", plugins=[plugin])
    assert untimed(out) == untimed(tmp_path / "whole")


def test_resuming_extends_a_grid_and_keeps_rows_that_it_no_longer_has(tmp_path):
    first = quickly(grid(tmp_path, seeds=[0, 1])).rows
    second = quickly(grid(tmp_path, seeds=[1, 2]), resume=True).rows
    assert second[0] == first[1]
    assert [row["seed"] for row in untimed(tmp_path / "grid-results")] == ["1", "2", "0"]


def test_results_are_never_lost_or_mixed_unasked(tmp_path):
    path, beliefs = grid(tmp_path), tmp_path / "beliefs/slow-train-no-flight.pddl"
    rows = quickly(path).rows
    with pytest.raises(UsageError, match="Add --resume"):
        quickly(path)
    with FileLock(tmp_path / "grid-results/.lock"), pytest.raises(UsageError, match="Another experiment"):
        quickly(path, resume=True)
    with pytest.raises(UsageError, match="a change to the time limit"):
        quickly(path, resume=True, time_limit=5)
    beliefs.write_text(f"; Only a remark.\n{beliefs.read_text()}")
    assert quickly(path, resume=True).rows == rows
    beliefs.write_text(beliefs.read_text().replace("(hours j4) 8", "(hours j4) 6"))
    with pytest.raises(UsageError, match="a change to B1"):
        quickly(path, resume=True)
    assert quickly(path, overwrite=True).rows[0].plan != rows[0].plan


@pytest.mark.parametrize(
    ("old", "new"),
    [("(spent) 100", "(spent) 90"), ('"friendship", "comfort"', '"comfort", "friendship"'), ("p5", "p3")],
)
def test_a_change_to_values_or_plans_is_a_change(tmp_path, old, new):
    path, scenario = grid(tmp_path), tmp_path / "B1.toml"
    quickly(path)
    scenario.write_text(scenario.read_text().replace(old, new))
    with pytest.raises(UsageError, match="a change to B1"):
        quickly(path, resume=True)


def test_the_sample_folder_is_resumed_without_a_run(tmp_path):
    shutil.copytree(SAMPLE / "results", tmp_path, dirs_exist_ok=True)
    results = quickly(SAMPLE / "grid.toml", tmp_path, resume=True)
    assert list(read_rows(tmp_path / "runs.csv")) == list(read_rows(SAMPLE / "results/runs.csv"))
    stored = json.loads((SAMPLE / "results/summary.json").read_text())
    assert results.as_json()["comparison"] == stored["comparison"]
    for group, kept in zip(results.as_json()["summary"], stored["summary"], strict=True):
        assert group.keys() >= kept.keys()
        assert group["questions"] == pytest.approx(kept["questions"])


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("runs.csv", ",7,agreed", ",seven,agreed", "runs.csv:2:1: this row is not as it was written"),
        ("runs.csv", "scenario,", "name,", "runs.csv:1:1: the output would replace this file"),
        ("inputs.json", '"format": 1', '"format": 3', "not a list of inputs in format 1 or 2"),
    ],
)
def test_a_damaged_folder_is_refused_at_its_place(tmp_path, file, old, new, message):
    shutil.copytree(SAMPLE / "results", tmp_path, dirs_exist_ok=True)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        quickly(SAMPLE / "grid.toml", tmp_path, resume=True)


@given(text=st.text(st.sampled_from("=+-@'\",; \t\r\nä1a")))
def test_any_name_survives_the_file_and_is_never_a_formula(tmp_path_factory, text):
    row, file = Row(text, "fair", "s1", "a", -1, "failed"), tmp_path_factory.getbasetemp() / "names.csv"
    file.write_text(HEADER + row_text(row), encoding="utf-8")
    assert list(read_rows(file)) == [row]
    assert not row_text(row).removeprefix('"').startswith(tuple("=+-@\t\r"))


@given(st.lists(st.integers(0, 50), min_size=2, max_size=30).filter(lambda xs: len(set(xs)) > 1))
def test_intervals_match_scipy(samples):
    ours, share = interval(samples), proportion(x > 25 for x in samples)
    assert (ours.low, ours.high) == pytest.approx(tuple(stats.ttest_1samp(samples, 0).confidence_interval()))
    wilson = stats.binomtest(sum(x > 25 for x in samples), len(samples)).proportion_ci(method="wilson")
    assert (share.low, share.high) == pytest.approx(tuple(wilson))


def test_more_seeds_of_the_same_scenarios_do_not_narrow_an_interval(tmp_path):
    def questions(seeds):
        rows = [
            Row(f"s{n}", "fair", "s1", "a", seed, "agreed", "", 1, "", 1, n, 1, 9, 0, 0, 0.1)
            for n in (10, 12, 14)
            for seed in range(seeds)
        ]
        return ExperimentResults(tmp_path, rows).groups[0].means["questions"]

    assert questions(1) == questions(20) == interval([10, 12, 14])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"strategies": ["decisve"]}, r"grid.toml:4:1: .* Did you mean decisive\?"),
        ({"stategies": []}, r"Did you mean strategies\?"),
        ({"rules": ["team"]}, "B1 cannot be argued under team"),
        ({"starters": ["jon"]}, r"Did you mean john\?"),
        ({"scenarios": ["Z*.toml"]}, "grid.toml:2:1: no file matches"),
        ({"scenarios": ["plans"]}, "is a folder"),
        ({"scenarios": []}, "a grid needs scenarios"),
        ({"seeds": 0}, "seeds is how many"),
        ({"seeds": 10**6, "starters": "*"}, "2,000,000 runs, and the limit is 1,000,000"),
        ({"seeds": 10**30}, "the limit is 1,000,000"),
        ({"time_limit": 0}, "time_limit is a number of seconds above 0"),
        ({"format": 2}, "this release reads format 1"),
        ({"published": "B1.toml"}, "B1.toml:1:1: the first line must name the columns"),
    ],
)
def test_a_bad_grid_gets_its_place_and_status_2_before_any_run(tmp_path, keys, message):
    result = run("experiment", grid(tmp_path, **keys))
    assert (result.exit_code, len(result.stderr.splitlines())) == (2, 1)
    assert re.search(message, result.stderr)
    assert not (tmp_path / "grid-results").exists()


def test_a_scenario_in_place_of_a_grid_is_explained():
    assert "A grid lists it" in run("experiment", ROOT / "problems/study/scenario.toml").stderr


def test_the_grid_in_the_docs_is_read(tmp_path):
    text = re.search(r"(?s)```toml\n(format.*?)```", (ROOT / "docs/experiments.md").read_text())[1]
    copy_example("haulage", tmp_path).rename(tmp_path / "haulage.toml")
    copy_example("haulage", tmp_path / "sites")
    (tmp_path / "rovers").mkdir()
    for file, name in zip(FILES, ("domain.pddl", "instance-1.pddl"), strict=True):
        shutil.copy(file, tmp_path / "rovers" / name)
    (tmp_path / "grid.toml").write_text(text)
    read = read_grid(tmp_path / "grid.toml")
    assert list(read.sources) == ["haulage", "sites/scenario", "rovers/instance-1:2x3"]
    assert len(read.cells) == 3 * 3 * 2 * 2 * 10


SCRIPT = """
from dialogue import plugged_in, run_experiment, strategy
print("started")
strategy("in-script")(lambda hearing: hearing.doubts)
with plugged_in("mine.py"):
    print([row.status for row in run_experiment("grid.toml", jobs=1, plots=False).rows])
"""


def test_a_script_needs_no_main_guard_and_its_workers_have_what_it_registers(tmp_path):
    grid(tmp_path, strategies=["in-script", "backwards"], rules=["classic", "brief"])
    examples = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/extending.md").read_text())
    (tmp_path / "mine.py").write_text("\n".join(examples))
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    # The plug-in's question defeats every plan that the agents would otherwise agree on.
    assert (done.stdout.splitlines(), done.stderr) == (["started", str(["no-agreement"] * 4)], "")


def test_a_strategy_that_cannot_be_sent_to_a_worker_is_named(tmp_path):
    lock = threading.Lock()
    with Registry.restoring(), pytest.raises(UsageError, match="The strategy locked cannot be sent"):
        strategy("locked")(lambda hearing: [] if lock.locked() else hearing.doubts)
        quickly(grid(tmp_path))


TWO_AGENTS = "".join(f'[agents.{name}]\ndomain = "{FILES[0]}"\nproblem = "{FILES[1]}"\n' for name in "ab")


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("[AB][12].toml", ["A1", "A2", "B1", "B2"]),
        ("A[!2-5].toml", ["A1"]),
        ("B[1].toml", ["B[1]"]),
        ("week[1]/[xy].toml", ["week[1]/x"]),
        ("week[1]/*.toml", ["week[1]/x", "week[1]/y[2]"]),
        ("*/y[2].toml", ["week[1]/y[2]"]),
    ],
)
def test_brackets_are_a_pattern_unless_they_are_in_a_real_name(pattern, expected, tmp_path):
    path = grid(tmp_path, scenarios=[pattern])
    (tmp_path / "week[1]").mkdir()
    for name in ("B[1].toml", "week[1]/x.toml", "week[1]/y[2].toml"):
        (tmp_path / name).write_text(TWO_AGENTS)
    assert list(read_grid(path).sources) == expected


def test_no_strategy_is_charged_for_the_planning_that_all_use(tmp_path):
    """The planner takes two seconds for its plan, and the dialogue around it takes a moment."""
    (tmp_path / "job.toml").write_text(TWO_AGENTS.replace("domain =", "library = 1\ndomain ="))
    (known := tmp_path / "known.plan").write_text(PLAN)
    path = grid(tmp_path, scenarios=["job.toml"], strategies=["s1"])
    engine = f"sh -c 'sleep 2; cp {known} {{plan}}' {{domain}} {{problem}}"
    (row,) = quickly(path, jobs=1, engines=[engine], time_limit=20).rows
    assert row.status == "agreed" and 0 < row.seconds < 2
