"""Verdicts beside VAL's: the same on random tasks, and different only where docs/pddl.md says so."""

import subprocess
from collections import Counter

import pytest

from planning import check, parse_plan, parse_task
from planning.model.preferences import insisting_on
from tests.planning.random_pddl import CONSTRUCTS, case, rich_case, tank_case
from tests.planning.simulation.test_simulator import texts
from tests.support import VAL, needs_val, val_accepts

pytestmark = needs_val


def val_on_text(folder, *contents):
    return b"Plan valid" in val_output(folder, *contents)


def val_output(folder, *contents):
    files = [folder / name for name in ("domain", "problem", "plan")]
    for file, text in zip(files, contents, strict=True):
        file.write_text(text)
    return subprocess.run([VAL, "-t", "0.001", *files], capture_output=True).stdout


def common_verdict(folder, seed, domain, problem, steps):
    """Our verdict, which must be VAL's. VAL gets the original text for even seeds, and our writer's for odd."""
    task, plan = parse_task(domain, problem), parse_plan(steps)
    theirs = val_accepts(task, plan) if seed % 2 else val_on_text(folder, domain, problem, steps)
    assert check(task, plan).valid == theirs, f"seed {seed}"
    return theirs


def test_random_plans_get_the_verdict_that_val_gives(tmp_path):
    verdicts = Counter(common_verdict(tmp_path, seed, *case(seed)) for seed in range(500))
    assert min(verdicts[True], verdicts[False]) > 100


@pytest.mark.parametrize("construct", [*CONSTRUCTS, "tanks"])
def test_so_do_random_plans_with_each_further_construct(tmp_path, construct):
    verdicts = Counter()
    for seed in range(250):
        domain, problem, steps = tank_case(seed) if construct == "tanks" else rich_case(seed, [construct])
        task = parse_task(domain, problem)
        strict = check(insisting_on(task, task.preferences), parse_plan(steps))
        if task.preferences and any(fault.question == "CQAC-04" for fault in strict.faults):
            continue  # VAL counts a preference as a read.
        if "within 6.1 (>= (level" in problem:
            continue  # VAL tests a constraint only at happenings.
        verdicts[common_verdict(tmp_path, seed, domain, problem, steps)] += 1
    assert min(verdicts[True], verdicts[False]) > 35


DIFFERENCES = {  # Our verdict, then the case. VAL gives the other verdict.
    "strict comparison of equals": (False, {"condition": "(at start (< (f) 1))"}),
    "comparison that nearly holds": (False, {"condition": "(at start (>= (f) 1.00005))"}),
    "increase of an undefined fluent": (False, {"effect": "(at end (increase (u) 1))"}),
    "false guard that another step writes": (
        False,
        {"effect": "(when (at start (q)) (at start (p)))", "other": "(q)", "plan": "1: (a) [2]\n1: (b)\n"},
    ),
    "hold-during broken inside its window": (
        False,
        {"effect": "(at end (q))", "constraints": "(hold-during 0 5 (not (q)))"},
    ),
    "hold-during past the end of the plan": (False, {"constraints": "(hold-during 10 50 (q))"}),
    "hold-after met in time": (True, {"effect": "(at end (q))", "constraints": "(hold-after 4 (q))"}),
    "timed literals that contradict": (True, {"init": "(at 5 (q)) (at 5 (not (q)))"}),
    "strict bound on a duration": (True, {"duration": "(> ?duration 1)"}),
    "when inside a time tag": (True, {"effect": "(at end (when (p) (q)))"}),
    "preference that another step writes": (
        True,
        {"condition": "(preference calm (at start (q)))", "other": "(q)", "plan": "1: (a) [2]\n1: (b)\n"},
    ),
    "constraint met between two happenings": (
        True,
        {"effect": "(increase (g) (* #t 1))", "constraints": "(within 2.5 (>= (g) 1))"},
    ),
    "sum of three": (True, {"condition": "(at start (> (+ 1 2 3) 1))"}),
}


@pytest.mark.parametrize("name", DIFFERENCES)
def test_deliberate_differences(tmp_path, name):
    ours, parts = DIFFERENCES[name]
    domain, problem, plan = texts(**parts)
    assert check(parse_task(domain, problem), parse_plan(plan)).valid is ours
    assert val_on_text(tmp_path, domain, problem, plan) is not ours


def test_val_counts_a_violated_invariant_at_each_happening(tmp_path):
    domain, problem, plan = texts(
        condition="(preference calm (over all (q)))", plan="1: (a) [2]\n1.5: (b)\n2: (b)\n"
    )
    problem = problem.rstrip()[:-1] + "(:metric minimize (is-violated calm)))"
    assert check(parse_task(domain, problem), parse_plan(plan)).violated == {"calm": 1}
    assert b"Final value: 3" in val_output(tmp_path, domain, problem, plan)
