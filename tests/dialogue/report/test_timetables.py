"""The agreed plan for people: times on a clock, a spreadsheet and a calendar, each read back by another library."""

import csv
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from io import StringIO

import pytest
import vobject

from dialogue.referee.timetable import Assignment, Timetable
from dialogue.report.timetables import csv_text, ics_text, rows_of
from dialogue.support.clock import Clock, latest_moment, showing
from planning import parse_plan
from tests.dialogue.games.handover.firms import Firm, Job, step
from tests.dialogue.results.gates import CLOCK, GATE, TWO_ESTIMATES, agreed, answer, edit, stand, starts
from tests.support import run

SIX = datetime(2027, 3, 1, 6, tzinfo=UTC)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return agreed(TWO_ESTIMATES._replace(values=CLOCK), tmp_path_factory.mktemp("clock"))


def table(text):
    return list(csv.DictReader(StringIO(text, newline="")))


def events(text):
    return vobject.readOne(text).contents.get("vevent", [])


def exported(result, format, *options):
    printed = run("export", result, "--format", format, *options)
    assert printed.exit_code == 0, printed.output
    return printed.stdout_bytes.decode()


def test_a_table_has_each_step_with_its_performer(result):
    assert [list(row.values()) for row in table(exported(result, "csv"))] == [
        [
            "1",
            "(clean)",
            "second",
            "0",
            "16",
            "16",
            "2027-03-01 06:00:00+00:00",
            "2027-03-01 06:16:00+00:00",
            "S1",
        ],
        [
            "2",
            "(board)",
            "first",
            "16",
            "36",
            "20",
            "2027-03-01 06:16:00+00:00",
            "2027-03-01 06:36:00+00:00",
            "S2",
        ],
    ]


def test_a_calendar_can_be_for_one_agent(result):
    (event,) = events(exported(result, "ics", "--agent", "first"))
    assert (event.summary.value, event.dtstart.value - SIX, event.dtend.value - SIX) == (
        "first: (board)",
        timedelta(minutes=16),
        timedelta(minutes=36),
    )


def test_an_event_keeps_its_id_when_it_is_moved(result, tmp_path):
    answer("reconvene", result, "--now", "06:05", "--took", "1=25", "--out", tmp_path / "later")
    old, new = (events(exported(folder, "ics"))[1] for folder in (result, tmp_path / "later"))
    assert (new.uid.value, new.dtstart.value - old.dtstart.value) == (old.uid.value, timedelta(minutes=9))
    assert int(new.sequence.value) > int(old.sequence.value)


def test_a_private_party_exports_its_own_steps_and_nobody_elses(tmp_path):
    result = agreed(stand(), tmp_path)
    assert [row["action"] for row in table(exported(result, "csv", "--agent", "cleaner"))] == [
        "(fetch-mop)",
        "(swab)",
    ]
    text = exported(result, "csv")
    assert [row["by"] for row in table(text)] == ["cleaner", "airline"]
    assert "swab" not in text


def test_a_record_with_no_clock_needs_a_start_and_a_unit(tmp_path):
    result = agreed(GATE, tmp_path)
    assert run("export", result, "--format", "ics").exit_code == 2
    last = events(exported(result, "ics", "--start", "2027-03-01T07:00+01:00", "--unit", "hour"))[1]
    assert last.dtstart.value - SIX == timedelta(hours=10)


def test_an_export_replaces_an_earlier_one_but_not_a_users_file(result, tmp_path):
    for format in ("csv", "ics", "csv"):
        exported(result, format, "--out", tmp_path / "plan")
    (tmp_path / "plan").write_text("step,action\n1,mine\n")
    assert run("export", result, "--format", "csv", "--out", tmp_path / "plan").exit_code == 2


@pytest.mark.parametrize("name", ["=1+1", "@SUM(A1)", "-x", 'a,"b";c\\d', "x\r\nBEGIN:VEVENT", "é" * 90])
def test_a_users_text_stays_text(name):
    timetable = Timetable.first([Assignment(parse_plan("0: (a) [1]").step(1), name, name)])
    rows = list(rows_of(timetable.steps, None))
    (row,), (event,) = (
        table(csv_text(timetable, None, None)),
        events(ics_text(timetable, Clock(SIX, "day"), [name], None, None)),
    )
    assert row["by"] == row["action"] == "'" * (name[0] in "=@-") + rows[0].by
    assert event.summary.value == f"{rows[0].by}: {rows[0].title}"


def exported_starts(text, unit):
    timetable = [Assignment(s, "a", None) for s in parse_plan(text).steps]
    return [row.start for row in rows_of(timetable, unit and Clock(SIX, unit))]


def test_the_gaps_of_a_chain_do_not_add_up_and_no_step_moves_by_over_half_a_minute():
    found = exported_starts("".join(f"{5.01 * n:.2f}: (a) [5]\n" for n in range(300)), "minute")
    assert found[:50] == list(range(0, 250, 5))
    assert found[-1] == Fraction("5.01") * 299 - Fraction(1, 2)


@pytest.mark.parametrize(
    ("unit", "start"), [("minute", "0.5"), ("hour", "0.51"), ("day", "0.51"), (None, "0.51")]
)
def test_a_wait_is_closed_only_on_a_clock_on_which_it_is_nothing(unit, start):
    assert exported_starts("0: (a) [0.5]\n0.51: (a) [1]", unit)[1] == Fraction(start)


@pytest.mark.parametrize(
    ("unit", "latest", "text"),
    [
        ("second", "19.999", "06:00:19"),
        ("minute", "19.999", "06:19:59"),
        ("hour", "1.999", "07:59"),
        ("day", "0.509", "18:12"),
    ],
)
def test_a_latest_start_is_rounded_down(unit, latest, text):
    with showing(Clock(SIX, unit)):
        assert latest_moment(Fraction(0), Fraction(latest)) == text


def test_a_table_in_a_file_opens_in_excel(result, tmp_path):
    exported(result, "csv", "--out", tmp_path / "plan.csv")
    data = (tmp_path / "plan.csv").read_bytes()
    assert (data[:7], data.count(b"\r\n"), data.count(b"\n")) == (b"\xef\xbb\xbfstep", 3, 3)


def presses():
    """Ann makes the part on her fast press, or on her spare one if that turns up."""
    ready, part = "(at start (ready))", "(at end (part))"
    actions = [
        step("prep", 10, "", "(at end (ready))"),
        step("fast", 5, ready, part + "(at end (sample))"),
        step("slow", 20, ready + "(at start (spare))", part),
    ]
    bob = Firm([step("fit", 5, "(at start (part))", "(at end (fitted))")], "fitted", goal="(fitted)")
    return Job({"ann": Firm(actions, "ready spare"), "bob": bob}, "part sample", table=CLOCK)


def versions(text):
    return {e.summary.value: (int(e.sequence.value), e.status.value) for e in events(text)}


def test_each_meeting_overrules_the_calendar_before_and_a_dropped_step_stays_cancelled(tmp_path):
    first, late, later = agreed(presses(), tmp_path), tmp_path / "late", tmp_path / "later"
    news = ["--agent", "ann", "--now", "06:05"]
    answer("reconvene", first, *news, "--fails", "fast", "--observe", "(spare)", "--out", late)
    answer("reconvene", late, *news, "--took", "prep=25", "--out", later)
    for options, dropped in ([], "ann: gives (part) and (sample)"), (["--agent", "ann"], "ann: (fast)"):
        one, two, three = (versions(exported(folder, "ics", *options)) for folder in (first, late, later))
        assert [own[dropped] for own in (one, two, three)] == [
            (0, "CONFIRMED"),
            (301, "CANCELLED"),
            (302, "CANCELLED"),
        ]
        assert [status for _, status in three.values()].count("CONFIRMED") == 2
    assert abs(events(exported(later, "ics"))[0].dtstamp.value - datetime.now(UTC)) < timedelta(minutes=5)


def test_a_calendar_overrules_the_one_that_it_replaces_though_from_another_dialogue(result, tmp_path):
    sequences = []
    for took in (25, 25, 30):
        answer("reconvene", result, "--now", 5, "--took", f"1={took}", "--out", tmp_path / "later")
        exported(tmp_path / "later", "ics", "--out", tmp_path / "plan.ics")
        sequences.append(versions((tmp_path / "plan.ics").read_text())["first: (board)"][0])
    assert sequences == [301, 301, 302]


@pytest.mark.parametrize(("day", "shown"), [("03-28", "03:20"), ("10-31", "02:20\N{NO-BREAK SPACE}CEST")])
def test_a_clock_in_a_zone_follows_summer_time(tmp_path, day, shown):
    clock = f'[clock]\nstart = 2027-{day}T01:50:00\nunit = "minute"\nzone = "Europe/Berlin"\n'
    result = agreed(GATE._replace(values=clock), tmp_path)
    clean, board = events(exported(result, "ics"))
    assert board.dtend.value - clean.dtstart.value == timedelta(minutes=30)
    for scenario in (tmp_path / "job/scenario.toml", result / "next.toml"):
        assert f"ends at {shown}" in run("argue", scenario).stdout
    unclear = run("timing", "--result", result, "--deadline", "02:30")
    assert (unclear.exit_code, "Add its offset" in unclear.stderr) == (2, True)
    assert Clock(datetime(2027, 3, 28, 1, 50), "minute", "Europe/Berlin").time_of("03:20") == 30


def test_an_unknown_zone_is_refused_with_its_place(tmp_path):
    GATE._replace(values=CLOCK).scenario(tmp_path)
    edit(tmp_path / "scenario.toml", "[clock]", '[clock]\nzone = "Europe/Berln"')
    assert "scenario.toml:5:1: There is no time zone Europe/Berln. Did you mean Europe/Berlin?" in (
        run("argue", tmp_path / "scenario.toml").stderr
    )


def test_people_see_the_clock_and_programs_the_exact_times(result):
    scenario = result.with_name("job") / "scenario.toml"
    for text in (run("argue", scenario).stdout, run("timing", "--result", result).stdout):
        assert ("06:16" in text, "16.001" in text) == (True, False)
    assert "06:36" in (result / "report.html").read_text()
    assert "16.001: (board)" in (result / "first/agreed.plan").read_text()
    assert answer("argue", scenario)["plan"]["steps"][1]["start"] == 16.001


def test_a_time_can_be_typed_as_on_the_clock(result):
    for time in ("30", "06:30", "6:30", "2027-03-01T07:30+01:00"):
        assert starts(answer("repair", "--result", result, "--now", 1, "--starts", f"2={time}")) == [0, 30]
    assert answer("risk", "--result", result, "--deadline", "06:33")["on_time"] == pytest.approx(
        0.5, abs=0.01
    )


@pytest.mark.parametrize(
    ("unit", "time", "text"),
    [
        ("second", "61.002", "06:01:01"),
        ("minute", "88.008", "07:28"),
        ("hour", "18.503", "Tue 2 Mar 00:30"),
        ("day", "366.002", "Wed 1 Mar 2028 06:03"),
        ("day", "0.511", "18:16"),
        ("day", "1e9", "1000000000"),
    ],
)
def test_a_time_is_shown_without_its_gaps(unit, time, text):
    assert Clock(SIX, unit).text(Fraction(time)) == text


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"minute"', '"minuet"', "minute"),
        ("2027-03-01T06:00:00Z", '"1/3/2027"', "date and time"),
        ("2027-03-01T06:00:00Z", "06:00:00", "date and time"),
        ("03-01T", "02-30T", ""),
    ],
)
def test_a_bad_clock_is_refused_with_its_place(tmp_path, old, new, cause):
    GATE._replace(values=CLOCK).scenario(tmp_path)
    edit(path := tmp_path / "scenario.toml", old, new)
    line = next(n for n, text in enumerate(path.read_text().splitlines(), 1) if new in text)
    refused = run("argue", path)
    assert (refused.exit_code, f"scenario.toml:{line}:" in refused.stderr, cause in refused.stderr) == (
        2,
        True,
        True,
    )


@pytest.mark.parametrize("option", [("--start", "soon"), ("--unit", "week"), ("--agent", "third")])
def test_a_bad_option_is_refused(result, option):
    refused = run("export", result, "--format", "ics", *option)
    assert (refused.exit_code, option[1] in refused.stderr) == (2, True)
