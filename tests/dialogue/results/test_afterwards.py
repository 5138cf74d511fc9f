"""What is said of an agreed private plan, on small jobs whose right answers are worked out by hand."""

import json
import re
import shutil

import pytest

from dialogue import read_result
from planning import risk
from tests.dialogue.games.handover.firms import Firm, Job, step
from tests.dialogue.results.gates import CLOCK, agreed, answer, edit, uncertain
from tests.support import SAMPLES, run

SHARES = "share_risk = true\n"
OPEN = "(open) (at 17 (not (open)))"


def firm(*steps, **rest):
    """A firm with these steps as its plan. Each is a name, a duration, its needs and its effects."""
    clock = rest.pop("start", 0)
    plan = "".join(f"{clock + 60 * n}: ({own[0]}) [{own[1]}]\n" for n, own in enumerate(steps))
    return Firm([step(*own) for own in steps], plan=plan, **rest)


def fitter(duration=5, **rest):
    return firm(
        ("fit", duration, "(at start (part))", "(at end (fitted))"), facts="fitted", goal="(fitted)", **rest
    )


def sawing(table=""):
    """Each step takes 5 to 10, and the shop shuts at 17. Alone neither can be late. Together 18% are."""
    ann = firm(("saw", 5, "", "(at end (cut))"), table=table + uncertain("ann", "saw", 5, 10))
    paint = ("paint", 5, "(at start (cut)) (over all (open))", "(at end (painted))")
    bob = firm(paint, goal="(painted)", table=table + uncertain("bob", "paint", 5, 10), start=6)
    return Job({"ann": ann, "bob": bob}, "cut open painted", init=OPEN)


def curing(shared, longest):
    """Packing must end after the curing, which takes at least 10. Fitting then takes 15."""
    cure = ("cure", 10, "", "(at end (cured))" + "(at end (mark))" * shared)
    pack = ("pack", 8, "(at end (cured))", "(at end (part))")
    ann = firm(cure, pack, facts="cured", goal="(part)", table=uncertain("ann", "cure", 10, longest))
    return Job({"ann": ann, "bob": fitter(15, start=100)}, "part mark")


def page(folder, name):
    return " ".join(re.sub(r"<[^>]*>", " ", (folder / name).read_text().split("</style>")[-1]).split())


@pytest.mark.parametrize("shared", [True, False])
def test_risk_follows_a_lag_from_the_end_of_a_step_be_it_private_or_not(tmp_path, shared):
    result = agreed(curing(shared, 30), tmp_path)
    found = answer("risk", "--result", result, "--deadline", 35)
    assert (found["guarantee"], found["proved"], round(found["worst_makespan"])) == ("none", True, 45)
    assert "cure" not in run("risk", "--result", result, "--deadline", 35).stdout
    assert answer("risk", "--result", result, "--deadline", 46)["guarantee"] == "fixed"
    loaded = read_result(result)
    assert risk(loaded.task, loaded.plan, deadline=35).guarantee == "none"


@pytest.mark.parametrize("is_there", [True, False])
def test_timing_follows_a_lag_from_the_end_of_a_step(tmp_path, is_there):
    result = agreed(curing(True, 30), tmp_path)
    if not is_there:
        shutil.rmtree(result / "ann")
    assert round(answer("timing", "--result", result, "--took", "1=30")["shortest"]) == 45


def test_a_party_that_sees_only_its_own_ranges_is_promised_nothing(tmp_path):
    result = agreed(sawing(), tmp_path)
    assert answer("risk", "--result", result)["on_time"] == pytest.approx(0.82, abs=0.01)
    alone = answer("risk", "--result", result, "--agent", "ann")
    assert (alone["proved"], alone["left_out"]) == (False, ["bob"])
    assert "all outcomes" not in run("risk", "--result", result, "--agent", "ann").stdout + page(
        result, "ann/part.html"
    )
    assert not re.search("outline|Risk", (result / "dialogue.json").read_text() + page(result, "report.html"))
    shutil.rmtree(result / "bob")
    assert answer("risk", "--result", result)["left_out"] == ["bob"]


def test_parties_that_share_their_risk_all_get_the_joint_chance(tmp_path):
    result = agreed(sawing(SHARES), tmp_path)
    for name in ("report.html", "ann/part.html"):
        assert re.search(r"It ends validly in 8(1.9|2.0|2.1)% of 20,000 outcomes", page(result, name))
    shutil.rmtree(result / "bob")
    alone = answer("risk", "--result", result, "--agent", "ann")
    assert (alone["guarantee"], alone["proved"], round(alone["on_time"], 2)) == ("none", True, 0.82)


def test_a_step_that_is_over_is_not_varied(tmp_path):
    answer("reconvene", agreed(sawing(), tmp_path), "--now", 7, "--out", later := tmp_path / "later")
    found = answer("risk", "--result", later)
    assert (found["on_time"], [each["step"] for each in found["steps"]]) == (1, [2])
    assert "Risk" not in page(later, "ann/part.html")


def test_a_page_says_how_often_the_agreed_end_is_met(tmp_path):
    ann = firm(("make", 10, "", "(at end (part))"), table=uncertain("ann", "make", 5, 30))
    text = page(agreed(Job({"ann": ann, "bob": fitter(start=11)}, "part"), tmp_path), "ann/part.html")
    assert ("It ends by 15, as agreed, in 20.0% of the outcomes." in text, "on time" in text) == (True, False)


@pytest.mark.parametrize(
    ("rule", "latest"),
    [
        ("", 45),
        ("(within 10 (part))", 5),
        ("(hold-after 12 (part))", 7),
        ("(hold-during 14 30 (part))", 9),
        ("(always-within 3 (worked) (part))", 2),
        ("(preference soon (within 10 (part)))", 5),
    ],
)
def test_a_window_keeps_to_another_partys_constraint(tmp_path, rule, latest):
    ann = firm(("work", 4, "", "(at end (worked))"), facts="worked", goal="(worked)", constraints=rule)
    bob = Firm([step("deliver", 5, "", "(at end (part))"), step("cure", 50, "", "(at end (cured))")], "cured")
    bob.goal, bob.plan = "(part) (cured)", "0: (deliver) [5]\n0: (cure) [50]"
    found = answer("argue", Job({"ann": ann, "bob": bob}, "part").write(tmp_path))
    assert found["plan"]["steps"][0]["window"] == [0, latest]


def tells(result, *news, agent="ann"):
    found = answer("repair", "--result", result, "--agent", agent, "--now", 0, *news)
    assert found["within_windows"] == (not found["tell_because"])
    return " ".join(found["tell_because"])


def test_news_of_a_shared_value_or_of_an_amount_must_be_told(tmp_path):
    make = ("make", 5, "", "(at end (increase (stock) (batch))) (at end (part))")
    ann = firm(make, fluents="batch wage", init="(= (batch) 10) (= (wage) 1)")
    job = Job({"ann": ann, "bob": fitter(start=6)}, "part", "stock uplift", "(= (stock) 0) (= (uplift) 8)")
    result = agreed(job, tmp_path)
    assert "(uplift) is shared" in tells(result, "--observe", "(= (uplift) 12)")
    assert "no longer do just what was agreed" in tells(result, "--observe", "(= (batch) 3)")
    assert [tells(result, "--observe", seen) for seen in ("(= (wage) 2)", "(= (uplift) 8)")] == ["", ""]
    assert tells(result, "--took", "make=4") == ""
    edit(result / "ann/problem.pddl", "(uplift) 8", "(uplift) 9")
    assert "(uplift) is shared" in tells(result)


def test_another_step_may_take_over_a_handover_in_silence(tmp_path):
    ann = Firm([step(name, 5, f"(at start ({name}-up))", "(at end (part))") for name in ("press", "lathe")])
    ann.facts, ann.init = "press-up lathe-up", "(press-up)"
    result = agreed(Job({"ann": ann, "bob": fitter(start=6)}, "part"), tmp_path)
    assert tells(result, "--observe", "(not (press-up))", "--observe", "(lathe-up)") == ""


def gate():
    ann = firm(
        ("hold", 20, "", "(at start (open)) (at end (not (open))) (at end (held))"),
        facts="held",
        goal="(held)",
    )
    bob = firm(
        ("pass", 5, "(over all (open))", "(at end (through))"), facts="through", goal="(through)", start=1
    )
    return Job({"ann": ann, "bob": bob}, "open")


def test_an_early_end_that_cuts_another_partys_window_must_be_told(tmp_path):
    result = agreed(gate(), tmp_path)
    assert "would end too early for the window of handover H2" in tells(result, "--took", "hold=10")
    met = run("reconvene", result, "--agent", "ann", "--now", 0, "--took", "hold=10").stdout
    assert ("bob: uses (open) must start by 5, not 15" in met, "stay as they were" in met) == (True, False)


def test_an_early_end_that_another_partys_constraint_forbids_must_be_told(tmp_path):
    ann = firm(("make", 10, "", "(at end (part))"), goal="(part)")
    bob = fitter(start=11, constraints="(hold-during 0 9 (not (part)))")
    assert "which another party has ruled out" in tells(
        agreed(Job({"ann": ann, "bob": bob}, "part"), tmp_path), "--took", "make=5"
    )


def test_a_partys_page_says_that_its_private_step_has_moved(tmp_path):
    steps = ("make", 10, "", "(at end (part))"), ("sweep", 2, "(at start (ready))", "(at end (swept))")
    ann = firm(*steps, facts="swept ready", init="(at 10 (ready))", goal="(swept)")
    result = agreed(Job({"ann": ann, "bob": fitter(50, start=11)}, "part"), tmp_path)
    answer(
        "reconvene",
        result,
        "--agent",
        "ann",
        "--now",
        5,
        "--starts",
        "sweep=30",
        "--out",
        later := tmp_path / "later",
    )
    assert "What changes ann moved: P2 (sweep) from 10 to 30." in page(later, "ann/part.html")
    assert "What changes Nothing." in page(later, "bob/part.html")
    assert "sweep" not in (later / "report.html").read_text() + (later / "dialogue.json").read_text()


@pytest.mark.parametrize(
    "need",
    [
        "(easy)",
        "(or (vip) (>= (stock) 4711))",
        "(imply (not (vip)) (> (* 2 (stock)) 4711))",
        "(>= (stock) (+ (cut) 4711))",
    ],
)
def test_a_number_in_a_partly_private_condition_is_not_said(tmp_path, need):
    ann = firm(
        ("work", 5, f"(at start {need})", "(at end (worked))"), facts="worked vip easy", goal="(worked)"
    )
    ann.fluents, ann.init = "cut", "(= (cut) 1)"
    ann.actions.append("(:derived (easy) (>= (stock) 4711))")
    bob = firm(
        ("take", 5, "", "(at start (decrease (stock) 1)) (at end (taken))"),
        facts="taken",
        goal="(taken)",
        start=1,
    )
    result = agreed(Job({"ann": ann, "bob": bob}, "", "stock", "(= (stock) 9000)"), tmp_path)
    seen = [
        file
        for file in result.rglob("*.*")
        if "ann" not in file.relative_to(result).parts and file.name[0] != "."
    ]
    assert [file.name for file in seen if re.search(r"(?<![\w.])4711\b", file.read_text())] == []


PLUGIN = """
from dialogue import QUESTIONS, Answer, Question, Subject

def is_allowed(case, subject):
    fine = all(step.action.name != "{}" for step in case.plan.steps)
    return Answer(fine, ("A secret reason.",), good=fine)

mine = Question("MINE", 4, "plan-suitability", "Allowed?", "plan", is_allowed, lambda case: [Subject()], True)
QUESTIONS.add("MINE", mine)
"""


@pytest.mark.parametrize(("action", "status"), [("saw", 3), ("juggle", 0)])
def test_a_plugins_defeating_question_is_asked_in_the_partys_own_names(tmp_path, action, status):
    (tmp_path / "mine.py").write_text(PLUGIN.format(action))
    argued = run("argue", sawing().write(tmp_path), "--plugin", tmp_path / "mine.py")
    assert (argued.exit_code, "MINE" in argued.stdout, "secret" in argued.stdout) == (
        status,
        bool(status),
        False,
    )


def test_the_summary_offers_out_only_if_it_was_not_given(tmp_path):
    scenario = sawing().write(tmp_path)
    assert "--out DIR" in run("argue", scenario).stdout
    assert "--out" not in run("argue", scenario, "--out", tmp_path / "out").stdout


def test_timing_names_the_gap_in_a_window(tmp_path):
    job = Job({"ann": firm(("enter", 6, "(over all (open))", ""), start=2)}, "open")
    job.init = "(at 2 (open)) (at 23 (not (open))) (at 47 (open)) (at 70 (not (open)))"
    files = [
        job.write(tmp_path).parent / "ann" / name for name in ("domain.pddl", "problem.pddl", "own.plan")
    ]
    assert "Step 1 cannot start between 17 and 47." in run("timing", *files).stdout
    assert answer("timing", *files)["steps"][0]["gaps"] == [[17, 47]]


def test_a_stored_result_with_outlines_and_a_history_is_read_whole():
    folder = SAMPLES / "result-2"
    stored, result = json.loads((folder / "dialogue.json").read_text()), read_result(folder, "cleaner")
    assert result.record.as_json() == {key: stored[key] for key in ("format", "context", "moves")}
    assert {one.id: one.title for one in result.timetable.steps} == {
        "P1": "(fetch-mop)",
        "H1": "(swab)",
        "H2": "uses (cleaned) and (gate)",
    }
    found = risk(result.task, result.plan)  # The swab starts at 5, and the airline needs it done by 28.
    assert (found.proved, round(found.on_time, 2)) == (True, round((23 - 8) / (25 - 8), 2))


def test_no_text_or_chart_rounds_the_end_of_a_window_up(tmp_path):
    """The delivery must end before the gate shuts at 06:25, so it cannot start at 06:20."""
    ann = firm(("deliver", 5, "(at end (open))", "(at end (part))"), goal="(part)")
    bob = firm(("cure", 50, "", "(at end (cured))"), facts="cured", goal="(cured)")
    job = Job({"ann": ann, "bob": bob}, "part open", init="(open) (at 25 (not (open)))", table=CLOCK)
    result = agreed(job, tmp_path)
    timing = run("timing", "--result", result).stdout
    for text in (timing, *(page(result, name) for name in ("report.html", "ann/part.html"))):
        assert "06:19:59" in text
        assert not re.search(r"(to|as|06:00) 06:20 (?!06:30)", text)
