"""Plans as planners print them. Each log keeps the shape of that planner's output."""

import pytest

from planning import InputError, check, parse_plan, parse_task
from planning.pddl import plans

TIMED = "0: (load van) [2]\n2.001: (drive van mill) [45]\n"
UNTIMED = "(load van)\n(drive van mill)\n"
SLOW = "0.000: (load van)  [2.000]\n9.000: (drive van mill)  [45.000]\n"
STEPS = "0.000: (load van)  [2.000]\n2.001: (drive van mill)  [45.000]\n"

LOGS = {
    "popf": (
        "Number of literals: 4\nConstructing lookup tables: [10%] [20%]\n"
        "(fuel van) has a finite lower bound: [0.000,inf]\n92% of the ground actions are compression-safe\n"
        f"b (1.000 | 2.000);;;; Solution Found\n; States evaluated: 3\n; Time 0.00\n{STEPS}",
        TIMED,
    ),
    "optic": (
        "Looking for achievers for goal index 0, fact (at van mill) with fID 1\n (drive van mill)\n"
        f"b (1.000 | 2.000)(G)\n; Plan found with metric 54.000\n{SLOW}\n * All goal deadlines now no later than 54\n"
        f"(G)\n; Plan found with metric 47.001\n{STEPS}\nResorting to best-first search\n(G)\nb (1.000 | 2.000)",
        TIMED,
    ),
    "optic stopped after a header": (
        f"; Plan found with metric 47\n{STEPS}(G)\n; Plan found with metric 40\n",
        TIMED,
    ),
    "lpg screen": (
        "Searching ('.' = every 50 search steps):\n solution found: \n\nPlan computed:\n"
        "   Time: (ACTION) [action Duration; action Cost]\n 0.0000: (load van) [D:2.00; C:0.10]\n"
        " 2.0010: (drive van mill) [D:45.00; C:13.56]\n\nMETRIC_VALUE = 27.26\nSolution found:\nTotal time:  0.06\n",
        TIMED,
    ),
    "lpg file": (
        "; Version LPG-td-1.4\n\n0.0000:   (LOAD VAN) [2.0000])\n2.0010:   (DRIVE VAN MILL) [45.0000])\n",
        TIMED,
    ),
    "tfd": (
        f"[g: 2, h: 1]\nFound new plan:\n{SLOW}Rescheduled Plan:\n"
        "2.00100000: (drive van mill) [45.00000000]\n0.00000000: (load van) [2.00000000]\n"
        "Solution with original makespan 54 found (ignoring no-moving-targets-rule).\nPlan length: 2 step(s).\n",
        TIMED,
    ),
    "fast downward": (
        "[t=0.01s, 9 KB] Solution found!\n[t=0.01s, 9 KB] Actual search time: 0.00s\nload van (1)\n"
        "drive van mill (45)\n[t=0.01s, 9 KB] Plan length: 2 step(s).\nSolution found.\nPeak memory: 9 KB\n",
        UNTIMED,
    ),
    "sas_plan": (UNTIMED + "; cost = 2 (unit cost)\n", UNTIMED),
    "ff": (
        "Cueing down from goal distance:    2 into depth [1]\n          1            [1]\n\n"
        "ff: found legal plan as follows\n\nstep    0: LOAD VAN\n        1: DRIVE VAN MILL\n        2: REACH-GOAL\n"
        "     \n\ntime spent:    0.00 seconds instantiating 2 easy, 0 hard action templates\n"
        "               0.00 seconds total time\n",
        UNTIMED,
    ),
    "unified planning": (
        "TimeTriggeredPlan:\n    0.0: load(van) [2.0]\n    2.001: drive(van, mill) [45.0]",
        TIMED,
    ),
    "unified planning, sequential": ("SequentialPlan:\n    load(van)\n    drive(van, mill)", UNTIMED),
    "clock times in a log": (f"12:30:01 searching\n{STEPS}12:30:02 done\n", TIMED),
    "one line": ("0:(load van)[2] 2001e-3 : ( drive  van mill ) [45.]\r\n", TIMED),
    "popf's dots": (f"..;;;; Solution Found\n{SLOW}....;;;; Solution Found\n{STEPS}", TIMED),
    "a step's comment": (TIMED.replace("\n", " ; plan found\n"), TIMED),
    "a terminal's colours": (
        "\x1b[01;34mSearching\x1b[00m\n(load van)\n\x1b[32m(drive van mill)\x1b[0m",
        UNTIMED,
    ),
    "nothing": ("", ""),
    "an empty plan": ("Initial heuristic = 0\n;;;; Solution Found\n; Time 0.00\n", ""),
    "ff's empty plan": ("ff: goal can be simplified to TRUE. The empty plan solves it\n", ""),
    "a comment that is no header": (TIMED.replace("\n", "\n; plan found by hand\n"), TIMED),
}


@pytest.mark.parametrize("name", LOGS)
def test_the_last_plan_of_a_log_is_read(name, caplog):
    log, plan = LOGS[name]
    assert str(parse_plan(log)) == plan
    assert not caplog.text


def test_time_running_backwards_after_other_text_starts_a_new_plan_with_a_warning(caplog):
    assert str(parse_plan(f"{SLOW}A better one:\n{STEPS}")) == TIMED
    assert "plan:3:1: time runs backwards" in caplog.text


@pytest.mark.parametrize("header", ["", ";;;; Solution Found"])
@pytest.mark.parametrize(
    "line",
    [
        "50",
        "50.0:",
        "50.0: (",
        "50.0: (unload va",
        "50.0: (unload van) [",
        "50.0: (unload van) [2.0",
        "50.0 (unload van) [2]",
        "50,5: (unload van) [2]",
        "5O.0: (unload van) [2]",
        "-1: (unload van) [2]",
        "50: (unload van) [-2]",
        "1.2.3: (unload van) [2]",
        "50: unload van [2]",
        "50: (unload van) 2",
        "50: () [2]",
        "(unload van) [2]",
        "(unload van)",
        "[2]",
        "9" * 5000 + ": (unload van) [2]",
    ],
    ids=lambda line: line[:24],
)
def test_a_broken_step_is_an_error_at_its_line(header, line):
    with pytest.raises(InputError, match=r"^plan:4:"):
        parse_plan(f"{header}\n{STEPS}{line}\n")


@pytest.mark.parametrize("text", [";; Problem unsolvable!\nNo solution found\n", "(define (problem p)\n"])
def test_text_without_a_plan_is_not_an_empty_plan(text):
    with pytest.raises(InputError):
        parse_plan(text)


def test_the_limit_on_steps(monkeypatch):
    assert plans.MAX_STEPS >= 100_000
    monkeypatch.setattr(plans, "MAX_STEPS", 3)
    assert len(parse_plan("(a)\n" * 3).steps) == 3
    with pytest.raises(InputError, match="plan:4:1: the plan is over the limit of 3 steps"):
        parse_plan("(a)\n" * 4)


def test_three_plain_columns_are_a_plan():
    log = "> get plan\nplan: \n0\t(old)\t1\n> get plan\nplan: \n0\t(move r2d2 hall)\t5\n5.001  (dock r2d2)  2.5\n> "
    assert parse_plan(log) == parse_plan("0: (move r2d2 hall) [5]\n5.001: (dock r2d2) [2.5]")
    with pytest.raises(InputError, match="plan:2:1: expected a whole step"):
        parse_plan("0\t(move r2d2 hall)\t5\n5.001\t(dock r2d2)")


def test_a_last_reach_goal_is_left_out_unless_the_domain_has_that_action():
    def task(action):
        domain = f"(define (domain d) (:predicates (done)) (:action {action} :effect (done)))"
        return parse_task(domain, "(define (problem p) (:goal (done)))")

    for text in ("(work)\n(REACH-GOAL)", "0: (work)\n1: (reach-goal ) [0.001]"):
        run = check(task("work"), parse_plan(text))
        assert run.valid and len(run.plan.steps) == 1
    assert not check(task("work"), parse_plan("(reach-goal)")).valid
    assert not check(task("work"), parse_plan("(reach-goal)\n(work)")).valid
    assert check(task("reach-goal"), parse_plan("(reach-goal)")).valid
