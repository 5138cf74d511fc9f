"""A step keeps one id in every table, page, option, meeting and calendar."""

import csv
import json
import re
import shutil
from pathlib import Path
from random import Random

import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st
from icalendar import Calendar

from dialogue import ask, read_result
from planning import as_of, parse_plan, repair_plan, risk, schedule
from planning.model.plan import continued_steps
from tests.dialogue.games.handover.firms import Firm, Job, step
from tests.dialogue.games.plan.small_jobs import Job as SharedJob
from tests.dialogue.games.plan.small_jobs import act
from tests.dialogue.results.gates import CLOCK, GATE, agreed, answer, edit, stand
from tests.support import run

TESTS = Path(__file__).parents[2]


def yard():
    """Two firms share a crane. To others, all the lifts of one firm look the same."""

    def firm(name, first):
        crane = "(at start (not (crane))) (at end (crane))"
        lifts = [
            step(f"lift-{name}{n}", 10, "(at start (crane))", f"{crane} (at end (up{n}))") for n in (1, 2)
        ]
        chores = [step(f"sweep-{name}{n}", 7, "(at start (up1))", f"(at end (swept{n}))") for n in (1, 2)]
        starts = {
            f"lift-{name}1": first,
            f"sweep-{name}1": first + 11,
            f"lift-{name}2": first + 22,
            f"sweep-{name}2": first + 20,
        }
        plan = "".join(
            f"{at}: ({action}) [{7 if 'sweep' in action else 10}]\n" for action, at in starts.items()
        )
        return Firm(lifts + chores, facts="up1 up2 swept1 swept2", goal="(up1) (swept1)", plan=plan)

    return Job({"ann": firm("a", 0), "bob": firm("b", 11)}, "crane", init="(crane)", table=CLOCK)


def chores():
    """One model for both agents. Each chore earns money, but no goal needs it, so it may fail."""
    actions = act("clean", 10, "", "(at end (done))") + "".join(
        act(f"chore{n}", 6, "(at start (done))", "(at end (decrease (spent) 1))") for n in range(4)
    )
    plan = "0: (clean) [10]; " + "; ".join(f"{11 + 8 * n}: (chore{n}) [6]" for n in range(4))
    return SharedJob(actions, plan=plan, first='prefers = ["money"]', second='prefers = ["money"]\n' + CLOCK)


def exported(folder, format, *options):
    return run("export", folder, "--format", format, *options).stdout


def events(text):
    """Each event by its UID, as the id of its step and its status."""
    found = Calendar.from_ical(text).walk("VEVENT")
    assert len({each["uid"] for each in found}) == len(found)
    return {str(e["uid"]): (re.match(r"Step (\w+)", e["description"])[1], str(e["status"])) for e in found}


def view(folder, agent):
    """The action and the start of each step by its id. Every way to see the plan must give the same ids."""
    options = ("--agent", agent) if agent else ()
    steps = answer("timing", "--result", folder, *options)["steps"]
    ids = [each["id"] for each in steps]
    assert len(set(ids)) == len(ids)
    table = run("timing", "--result", folder, *options).stdout
    assert re.findall(r"^ *(\w+) \|", table, re.MULTILINE) == ids
    rows = list(csv.DictReader(exported(folder, "csv", *options).splitlines()))
    assert all(ids[int(row["step"]) - 1] == row["id"] for row in rows)
    page = (folder / (f"{agent}/part.html" if agent else "report.html")).read_text()
    assert all(re.search(rf"(step|handover) {row['id']}\b", page, re.IGNORECASE) for row in rows)
    confirmed = [
        name for name, status in events(exported(folder, "ics", *options)).values() if status == "CONFIRMED"
    ]
    assert sorted(confirmed) == sorted(row["id"] for row in rows)
    return {each["id"]: (each["action"], round(each["start"], 3)) for each in steps}


@settings(max_examples=8, deadline=None)
@pytest.mark.parametrize("is_private", [False, True], ids=["fair", "handover"])
@given(seed=st.integers(0, 10**6))
def test_over_several_meetings_an_id_names_the_same_step_everywhere(tmp_path_factory, is_private, seed):
    random, base = Random(seed), tmp_path_factory.mktemp("day")
    folder = agreed(yard() if is_private else chores(), base)
    readers = ["ann", "bob"] if is_private else [None]
    meanings, uids, gone, now = {}, {}, set(), 0
    for meeting in range(4):
        shared = view(folder, None)
        printed = json.loads((folder / "dialogue.json").read_text())["plan"]["steps"]
        assert [each["id"] for each in printed] == list(shared)
        own = {}
        for reader in readers:
            seen = view(folder, reader)
            assert {name: seen[name][1] for name in shared} == {
                name: start for name, (_, start) in shared.items()
            }
            own[reader] = {name: each for name, each in seen.items() if "handover" not in each[0]}
            assert gone.isdisjoint((reader, name) for name in own[reader])
            # Each action has one step, so the action is the truth about which step this is.
            for name, (action, _) in own[reader].items():
                assert meanings.setdefault((reader, name), action) == action
                assert meanings.setdefault((reader, action), name) == name
        for reader in {None, *readers}:
            found = events(exported(folder, "ics", *(("--agent", reader) if reader else ())))
            assert all(uids.setdefault((reader, uid), name) == name for uid, (name, _) in found.items())
            assert {uid for whose, uid in uids if whose == reader} == found.keys()

        now += random.randint(0, 3)
        reader = random.choice(readers)
        waiting = [name for name, (_, start) in own[reader].items() if start > now]
        assert waiting or meeting
        if meeting == 3 or not waiting:
            break
        name = random.choice(waiting)
        action, start = own[reader][name]
        fails = random.random() < 0.4 and not action.endswith(("a1)", "b1)", "clean)"))
        late = round(start) + random.choice([4, 30, 60])
        news = ("--fails", name.lower()) if fails else ("--starts", f"{name.lower()}={late}")
        event(f"{name[0]} {news[0]}")
        later, who = base / f"meeting-{meeting}", ("--agent", reader) if reader else ()
        answer("reconvene", folder, *who, "--now", now, *news, "--out", later, "--time-limit", 20)
        folder, after = later, view(later, reader)
        assert name not in after if fails else after[name][1] >= late
        gone |= {(reader, name)} if fails else set()


def test_handovers_that_look_the_same_keep_their_ids_when_they_swap(tmp_path):
    result = agreed(yard(), tmp_path)
    names = {action: name for name, (action, _) in view(result, "ann").items()}
    first, second = sorted((names["(lift-a1)"], names["(lift-a2)"]))
    found = answer("reconvene", result, "--now", 0, "--starts", f"{first}=80", "--out", tmp_path / "later")
    after = view(tmp_path / "later", "ann")
    assert after[second][1] < after[first][1] == 80
    assert {action: name for name, (action, _) in after.items() if "lift" in action}.items() <= names.items()
    assert [(each["id"], each["start"]) for each in found["reconvened"]["changes"]] == [(first, 80)]
    assert not re.search(r"\bP\d", (tmp_path / "later/dialogue.json").read_text())


def test_a_new_step_gets_a_new_id_and_a_dropped_id_is_refused(tmp_path):
    stairs = act("climb", 35, "(at start (ready))", "(at end (done))")
    result = agreed(GATE._replace(actions=GATE.actions + stairs, first="library = 1", second=""), tmp_path)
    later = tmp_path / "later"
    found = answer("reconvene", result, "--now", 5, "--fails", "S2", "--time-limit", 20, "--out", later)
    assert {each["id"]: each["action"] for each in found["plan"]["steps"]} == {
        "S1": "(clean)",
        "S3": "(climb)",
    }
    assert answer("timing", "--result", later, "--took", "2=40") == answer(
        "timing", "--result", later, "--took", "s3=40"
    )
    for options, cause in [
        (["--took", "S2=5"], "Step S2 was dropped"),
        (["--took", "S9=5"], "no step S9, and the model no such action. It has S1 and S3."),
        (["--took", "2=5", "--took", "S3=6"], "Step S3 is given twice"),
    ]:
        refused = run("timing", "--result", later, *options)
        assert (refused.exit_code, cause in refused.stderr) == (2, True)


def test_options_and_reasons_use_the_same_id_for_every_party(tmp_path):
    result = agreed(stand(), tmp_path)
    for reader in ((), ("--agent", "cleaner"), ("--agent", "airline")):
        said = run("ask", "--result", result, *reader, "CQAT-05", "--step", "h2", "--time", 1).stdout
        assert re.search(r"Step H2 \((seat|airline uses)", said)
        assert not re.search(r"step \d|handover-", said, re.IGNORECASE)
        varied = answer("risk", "--result", result, *reader, "--vary", "H1=8..12")
        assert [(each["id"], varied["ids"][each["step"] - 1]) for each in varied["steps"]] == [("H1", "H1")]
    assert "no step P1" in run("timing", "--result", result, "--took", "P1=5").stderr


def test_a_repair_shows_ids_with_which_its_plan_can_be_checked(tmp_path):
    options = ("--result", agreed(stand(), tmp_path), "--agent", "cleaner")
    printed = run("repair", *options, "--now", 1, "--took", "p1=25").stdout
    assert "moved    step H1 (swab) of cleaner" in printed and "(swab) [10]  ; H1" in printed
    (tmp_path / "new.plan").write_text(printed)
    assert "add --now 1 --took P1=25" in printed
    assert answer("check", *options, tmp_path / "new.plan", "--now", 1, "--took", "P1=25")["valid"]


def test_the_functions_take_ids(tmp_path):
    result = read_result(agreed(stand(), tmp_path), "cleaner")
    task, plan = result.task, result.plan
    assert schedule(task, plan).window("h1") == schedule(task, plan).window(step=2)
    assert as_of(task, plan, 1, took={"P1": 9}) == as_of(task, plan, 1, took={1: 9})
    assert repair_plan(task, plan, now=1, took={"P1": 9}).plan.step(1).duration == 9
    assert [each.step for each in risk(task, plan, {"H1": (8, 12)}).steps] == [2]
    assert ask(task, plan, "CQAT-06", steps=["H1"]) == ask(task, plan, "CQAT-06", steps=[2])


def test_an_action_that_is_named_like_an_id_can_still_be_given(tmp_path):
    job = SharedJob(
        act("s2", 10, "", "(at end (ready))") + act("s1", 5, "(at start (ready))", "(at end (done))"),
        plan="0: (s2) [10]; 11: (s1) [5]",
    )
    result = agreed(job, tmp_path)
    varied = (answer("risk", "--result", result, "--vary", f"{name}=4..12")["steps"] for name in ("s1", "S1"))
    assert [steps[0]["action"] for steps in varied] == ["(s1)", "(s2)"]


@pytest.mark.parametrize(
    ("new", "lost", "expected"),
    [
        ([5, 15, 25], (), {1: 1, 2: 2, 3: 3}),
        ([10, 21], (), {2: 1, 3: 2}),
        ([0, 4, 10, 20], (), {1: 1, 2: 3, 3: 4}),
        ([9, 20], (2,), {1: 1, 3: 2}),
    ],
)
def test_of_like_steps_the_times_show_which_have_gone(new, lost, expected):
    old, new = (
        parse_plan("".join(f"{time}: (a) [1]\n" for time in times)).steps for times in ([0, 10, 20], new)
    )
    assert continued_steps(old, new, lost) == expected


def test_a_released_folder_gets_ids_and_its_calendar_is_still_updated(tmp_path):
    released = TESTS / "released/fd42e49"
    first, second = (view_ids(released / name, "cleaner") for name in ("monday", "late"))
    assert first == second == {"P1": "(fetch-mop)", "H1": "(swab)", "H2": "uses (cleaned) and (gate)"}
    answer("reconvene", released / "late", "--now", 10, "--starts", "H2=45", "--out", tmp_path / "later")
    old = Calendar.from_ical((released / "late.ics").read_bytes()).walk("VEVENT")
    assert events(exported(tmp_path / "later", "ics")).keys() == {str(each["uid"]) for each in old}


def view_ids(folder, agent):
    return {one.id: one.title for one in read_result(folder, agent).timetable.steps}


def test_a_stored_result_with_ids_is_read_whole():
    folder = TESTS / "samples/result-3"
    stored, result = json.loads((folder / "dialogue.json").read_text()), read_result(folder, "ann")
    assert result.record.as_json() == {key: stored[key] for key in ("format", "context", "moves")}
    own = {one.title: one.id for one in result.timetable.steps if one.by == "ann"}
    assert own == {"(lift-a1)": "H1", "(sweep-a1)": "P2", "(lift-a2)": "H2"}
    assert [(one.id, one.title) for one in result.timetable.dropped] == [("P3", "(sweep-a2)")]


def test_a_damaged_id_is_refused(tmp_path):
    folder = shutil.copytree(TESTS / "samples/result-3", tmp_path / "result")
    edit(folder / "ann/running.json", '"H1"', '"<b>"')
    refused = run("timing", "--result", folder, "--agent", "ann")
    assert (refused.exit_code, "running.json" in refused.stderr) == (2, True)


def test_a_failed_private_action_is_not_planned_again_at_a_later_meeting(tmp_path):
    ways = [step(name, 10, "", "(at end (part))") for name in ("fast", "slow")]
    job = Job(
        {
            "ann": Firm(ways),
            "bob": Firm([step("fit", 5, "(at start (part))", "(at end (done))")], "done", goal="(done)"),
        },
        "part",
    )
    folder = agreed(job, tmp_path)
    (first,) = (title for title in view_ids(folder, "ann").values() if title.startswith("("))
    answer(
        "reconvene",
        folder,
        "--now",
        0,
        "--fails",
        "H1",
        "--out",
        later := tmp_path / "later",
        "--time-limit",
        20,
    )
    assert first not in view_ids(later, "ann").values()
    answer("reconvene", later, "--now", 0, "--fails", "H1", "--time-limit", 20, status=3)
