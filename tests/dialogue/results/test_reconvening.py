"""Agents that meet again keep what has started, change little, and end with a plan that is valid with the news."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.server_kills import server
from dialogue import argue, join, read_record, read_result, write_outcome
from dialogue.referee.game import outcome_of
from planning import check
from planning.model.known_times import KnownTimes, StepKey
from tests.dialogue.games.handover.firms import random_job, together
from tests.dialogue.games.plan.small_jobs import act
from tests.dialogue.results.gates import GATE, TWO_ESTIMATES, agreed, answer, stand, starts
from tests.dialogue.server.served import Dialogue
from tests.support import run


def test_a_delay_moves_only_what_it_must(tmp_path):
    result = agreed(TWO_ESTIMATES, tmp_path)
    assert starts(answer("reconvene", result, "--now", 5, "--took", "1=14")) == [0, 16]
    found = answer("reconvene", result, "--now", 5, "--took", "1=25", "--out", later := tmp_path / "later")
    assert (starts(found), found["reconvened"]["changed_for"]) == ([0, 25], ["first"])
    assert round(answer("timing", "--result", later)["steps"][1]["earliest_start"]) == 25
    assert outcome_of(read_record(later / "dialogue.json")).reconvened.now == 5


def test_a_second_meeting_remembers_the_first(tmp_path):
    answer(
        "reconvene",
        agreed(GATE, tmp_path),
        "--now",
        5,
        "--took",
        "1=25",
        "--out",
        later := tmp_path / "later",
    )
    found = answer("reconvene", later, "--now", 20, "--starts", "board=30")
    assert [(round(s["start"]), s["duration"]) for s in found["plan"]["steps"]] == [(0, 25), (30, 20)]
    refused = run("reconvene", later, "--now", 4)
    assert (refused.exit_code, "cannot be earlier" in refused.stderr) == (2, True)


def test_a_failed_step_is_replaced(tmp_path):
    stairs = act("climb", 35, "(at start (ready))", "(at end (done))")
    result = agreed(GATE._replace(actions=GATE.actions + stairs, first="library = 1", second=""), tmp_path)
    found = answer("reconvene", result, "--now", 5, "--fails", "board", "--time-limit", 20)
    assert [step["action"] for step in found["plan"]["steps"]] == ["(clean)", "(climb)"]


@pytest.mark.parametrize("job", [GATE, stand()], ids=["fair", "handover"])
def test_news_that_nothing_can_meet_ends_with_no_agreement(tmp_path, job):
    fact = "open" if job is GATE else "gate"
    news, status = ("--now", 5, "--observe", f"(at 25 (not ({fact})))"), 1 if job is GATE else 3
    answer("reconvene", agreed(job, tmp_path), *news, status=status)


@pytest.mark.parametrize(
    ("took", "expected", "changed"), [(12, [12, 30], ["cleaner"]), (25, [25, 35], ["cleaner", "airline"])]
)
def test_a_private_delay_is_told_only_by_its_effect(tmp_path, took, expected, changed):
    news = (
        "--agent",
        "cleaner",
        "--now",
        1,
        "--took",
        f"fetch-mop={took}",
        "--out",
        later := tmp_path / "later",
    )
    found = answer("reconvene", agreed(stand(), tmp_path), *news)
    assert (starts(found), found["reconvened"]["changed_for"]) == (expected, changed)
    heard = "".join(f.read_text() for f in later.rglob("*") if f.is_file() and "cleaner" not in f.parts[-3:])
    assert [word for word in ("mop", "swab") if word in heard] == []
    for whose in ([], ["--agent", "cleaner"], ["--agent", "airline"]):
        assert answer("check", "--result", later, *whose)["valid"]
    assert "(handover-2)" in (later / "cleaner/agreed.plan").read_text()


def test_a_party_cannot_report_on_anothers_step(tmp_path):
    result = run("reconvene", agreed(stand(), tmp_path), "--agent", "cleaner", "--now", 1, "--took", "3=25")
    assert (result.exit_code, "airline, who alone can report" in result.stderr) == (2, True)


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.integers(0, 99), st.sampled_from([1, 4, 20]))
def test_after_an_overrun_the_parts_are_valid_in_the_pooled_model(tmp_path_factory, seed, pick, delay):
    job, folder = random_job(seed), tmp_path_factory.mktemp("job")
    write_outcome(first := job.argue(folder), folder / "result")
    old = together(first)
    late = old.steps[pick % len(old.steps)]
    name = next(name for name in job.firms if late in first.part_for(name).steps)
    result, now = read_result(folder / "result", name), late.start + Fraction(1, 2)
    number = [step.action for step in result.plan.steps].index(late.action) + 1
    second = argue(result.reconvening(now, took={number: late.duration + delay}))
    has_begun = [step for step in old.steps if step.start < now]
    if not second.agreed:
        assert any(step.end > now for step in has_begun if step != late), "Waiting would have mended it."
        return
    known = KnownTimes(took={StepKey(late.action): late.duration + delay})
    new = together(second)
    assert check(job.pooled.with_problem(known=known), new).faults == ()
    times = {step.action: step.start for step in new.steps}
    assert times.keys() == {step.action for step in old.steps}
    assert [step for step in has_begun if times[step.action] != step.start] == []
    assert [step for step in old.steps if step.start >= now > times[step.action]] == []


@pytest.mark.parametrize(
    ("job", "rules", "news"),
    [(stand(), "handover", {"cleaner": {1: 25}}), (GATE, "fair", {"second": {1: 25}})],
    ids=["handover", "fair"],
)
def test_parties_reconvene_across_machines_with_only_their_own_folders(tmp_path, job, rules, news):
    result = agreed(job, tmp_path)
    names, ((reporter, took),) = read_result(result).record.context.agents, news.items()
    expected = argue(read_result(result, reporter).reconvening(1, took=took))

    def take_part(name):
        others = shutil.ignore_patterns(*set(names) - {name})
        own = read_result(shutil.copytree(result, tmp_path / name, ignore=others), name)
        scenario = own.reconvening(1, took=news.get(name), alone=True)
        outcome = join(url, scenario, name, dialogue.tokens[name], patience=5)
        write_outcome(outcome, tmp_path / name / "later")
        return outcome.plan, run("check", "--result", tmp_path / name / "later", "--agent", name).exit_code

    with server(tmp_path) as (_, url), ThreadPoolExecutor() as pool:
        dialogue = Dialogue(url, tmp_path, list(names), rules)
        assert list(pool.map(take_part, names)) == [(expected.plan, 0)] * 2


@pytest.mark.parametrize(
    ("job", "fact", "now", "whose", "took"),
    [(GATE, "open", 15, "first", "board=55"), (stand(), "gate", 35, "airline", "seat=65")],
    ids=["fair", "handover"],
)
@pytest.mark.parametrize("overruns", [False, True])
def test_a_running_step_that_the_news_breaks_is_done_again(tmp_path, job, fact, now, whose, took, overruns):
    """The gate shuts while passengers board. It opens again at 100."""
    news = ["--agent", whose, "--took", took] if overruns else ["--observe", f"(not ({fact}))"]
    news += ["--observe", f"(at 100 ({fact}))", "--out", later := tmp_path / "later"]
    found = answer("reconvene", agreed(job, tmp_path), "--now", now, *news)
    last = found["plan"]["steps"][-1]
    assert (round(last["start"]), last["duration"]) == (100, int(took[-2:]) if overruns else 20)
    for agent in ([], ["--agent", whose]):
        assert answer("check", "--result", later, *agent)["valid"]
    assert answer("reconvene", later, "--now", 50)["plan"]["steps"] == found["plan"]["steps"]


def test_a_running_step_that_the_news_breaks_is_replaced(tmp_path):
    stairs = act("climb", 35, "(at start (ready))", "(at end (done))")
    result = agreed(GATE._replace(actions=GATE.actions + stairs, first="library = 1", second=""), tmp_path)
    news = (
        "--now",
        15,
        "--observe",
        "(not (open))",
        "--time-limit",
        20,
        "--out",
        later := tmp_path / "later",
    )
    found = answer("reconvene", result, *news)
    assert [step["action"] for step in found["plan"]["steps"]] == ["(clean)", "(climb)"]
    assert answer("check", "--result", later)["valid"]
    assert "(board) cannot go on, so it has failed" in (later / "dialogue.json").read_text()
