"""The handover rules through the commands: what is written where, and across machines."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.server_kills import server
from dialogue import argue, copy_example, export, join, read_record, read_scenario, run_experiment
from dialogue.referee.game import outcome_of
from dialogue.scenario.reader import NOBODY
from planning import PlanmootError, UsageError, check, parse_plan, read_plan, read_task
from tests.dialogue.games.handover.firms import random_job
from tests.dialogue.server.served import Dialogue
from tests.support import CASES, SAMPLES, needs_validator, others_accept, run

THEATRE = CASES / "private/theatre-2"
SECRETS = json.loads((THEATRE / "expect.json").read_text())["secrets"]


@pytest.fixture(scope="module")
def theatre(tmp_path_factory):
    """The folder of results, and the JSON that was printed."""
    out = tmp_path_factory.mktemp("out")
    result = run("argue", THEATRE / "scenario.toml", "--out", out, "--json", "--time-limit", 20)
    assert result.exit_code == 0
    return out, result.stdout


def parts(out, parties):
    return parse_plan("".join((out / party / "part.plan").read_text() for party in parties))


def test_the_parts_are_valid_in_the_pooled_model(theatre):
    out, printed = theatre
    pooled = check(
        read_task(THEATRE / "pooled/domain.pddl", THEATRE / "pooled/problem.pddl"), parts(out, SECRETS)
    )
    assert pooled.valid
    assert float(pooled.makespan) == json.loads(printed)["plan"]["makespan"]


@pytest.mark.parametrize("owner", SECRETS)
def test_private_words_stay_in_their_own_folder(theatre, owner):
    out, printed = theatre
    texts = {file.relative_to(out): file.read_text() for file in out.rglob("*") if file.is_file()}
    exports = [export(read_record(out / "dialogue.json"), kind) for kind in ("xaif", "dot", "aats")]
    heard = " ".join([printed, *exports, *(text for file, text in texts.items() if file.parts[0] != owner)])
    own = " ".join(text for file, text in texts.items() if file.parts[0] == owner)
    assert [word for word in SECRETS[owner] if word in heard] == []
    assert [word for word in SECRETS[owner] if word not in own] == []
    assert "own--" not in heard + own


@needs_validator
@pytest.mark.parametrize("party", SECRETS)
def test_any_validator_can_check_a_partys_folder(theatre, party):
    folder = theatre[0] / party
    assert others_accept(
        read_task(folder / "domain.pddl", folder / "problem.pddl"), read_plan(folder / "agreed.plan")
    )


def test_a_folder_is_in_the_partys_own_names_with_a_page_of_its_steps(theatre):
    ward = theatre[0] / "ward"
    assert "(sent-down ?c)" in (ward / "domain.pddl").read_text()
    assert "in-holding" not in (ward / "domain.pddl").read_text()
    assert "(wheel-down p1)" in (ward / "part.html").read_text()
    assert "gives (in-holding p1)" in (theatre[0] / "report.html").read_text()


def test_the_exports_have_the_shared_timeline(theatre):
    record = read_record(theatre[0] / "dialogue.json")
    assert re.search(r"From [\d.]+ to [\d.]+, ward gives \(in-holding p1\)", export(record, "aif"))
    assert "ward: start (handover-" in export(record, "aats")


def test_the_bundled_example_reads_on_two_screens(tmp_path):
    result = run(
        "argue", copy_example("turnaround", tmp_path / "t"), "--out", tmp_path / "out", "--time-limit", 12
    )
    lines = result.stdout.splitlines()
    assert (result.exit_code, len(lines) <= 100, max(map(len, lines)) <= 120) == (0, True, True)
    pooled = read_task(
        *(CASES / "private/turnaround-pooled" / name for name in ("domain.pddl", "problem.pddl"))
    )
    assert check(pooled, parts(tmp_path / "out", ["airline", "handler", "fuel"])).valid


def test_old_parts_go_when_there_is_no_agreement_and_a_users_part_stays(tmp_path):
    job, out = random_job(1), tmp_path / "out"
    assert run("argue", job.write(tmp_path), "--out", out).exit_code == 0
    job.firms["ann"].table = "[[agents.ann.norms]]\ndeadline = 0.5"
    assert run("argue", job.write(tmp_path), "--out", out, "--time-limit", 3).exit_code == 3
    assert sorted(out.glob("*/*.plan")) + sorted(out.glob("*/*.html")) == []
    (out / "bob/part.plan").write_text("mine")
    assert (
        run("argue", job.write(tmp_path), "--out", out).exit_code,
        (out / "bob/part.plan").read_text(),
    ) == (2, "mine")


def test_a_stored_record_is_read_whole():
    file = SAMPLES / "handover-record-1.json"
    stored, outcome = json.loads(file.read_text()), outcome_of(read_record(file))
    again = json.loads(json.dumps(outcome.as_json(), default=float))
    assert [step.pop("id") for step in again["plan"]["steps"]] == [f"H{n}" for n in range(1, 19)]
    assert (again["plan"].pop("latest_end"), again["plan"].pop("lower_bound")) == (
        stored["plan"]["makespan"],
        None,
    )
    assert (again["plan"], again["moves"], again["revisions"]) == (
        stored["plan"],
        stored["moves"],
        stored["revisions"],
    )


def test_the_rules_need_a_shared_table(tmp_path):
    result = run("argue", copy_example("haulage", tmp_path), "--rules", "handover")
    assert (result.exit_code, "need a [shared] table" in result.stderr) == (2, True)


def test_other_rules_warn_that_they_say_everything(tmp_path):
    result = run("argue", random_job(1).write(tmp_path), "--rules", "fair", "--time-limit", 2)
    assert "The fair rules ignore [shared]." in result.stderr


def test_a_grid_argues_each_scenario_under_its_own_rules(tmp_path):
    scenario, grid = random_job(1).write(tmp_path / "firms"), tmp_path / "grid.toml"
    copy_example("study", tmp_path / "study")
    grid.write_text('scenarios = ["firms/scenario.toml", "study/B1.toml"]')
    rows = run_experiment(grid, jobs=1).rows
    assert [(row.rules, row.status) for row in rows] == [("handover", "agreed"), ("fair", "agreed")]
    scenario.write_text(scenario.read_text().replace('"lock", ', ""))
    with pytest.raises(PlanmootError, match="firms/scenario"):
        run_experiment(grid, jobs=1, resume=True)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with server(folder) as (_, url):
        yield url, folder


def apart(job, folder):
    """For each firm, a scenario that is read in a folder with only its own files."""
    whole = job.write(folder / "all")
    for name in job.firms:
        shutil.copytree(whole.parent / name, folder / name / name)
        shutil.copy(whole, folder / name)
    return whole, {name: read_scenario(folder / name / "scenario.toml", only=name) for name in job.firms}


def joined(dialogue, scenarios):
    with ThreadPoolExecutor(len(scenarios)) as pool:
        jobs = {
            n: pool.submit(join, dialogue.url, s, n, dialogue.tokens[n], patience=5)
            for n, s in scenarios.items()
        }
    return {name: job.result() for name, job in jobs.items()}


def words(outcome):
    """Parties that think at the same time may answer in any order."""
    return sorted((move.speaker, move.locution, move.text) for move in outcome.record.moves)


def test_parties_with_only_their_own_files_make_the_same_moves_and_can_come_back(running, tmp_path):
    whole, scenarios = apart(random_job(5), tmp_path)
    dialogue, expected = Dialogue(*running, read_scenario(whole, only=NOBODY)), argue(read_scenario(whole))
    for outcomes in (
        joined(dialogue, scenarios),
        joined(dialogue, scenarios),
    ):  # The second time, it is over.
        for name, outcome in outcomes.items():
            assert (words(outcome), list(outcome.models)) == (words(expected), [name])
            assert outcome.part_for(name) == expected.part_for(name)


def test_parties_that_have_lost_their_steps_plan_again(running, tmp_path, monkeypatch):
    monkeypatch.setenv("PLANMOOT_DATA", str(tmp_path / "empty"))
    job = random_job(5)
    whole, scenarios = apart(job, tmp_path)
    dialogue, moves = (
        Dialogue(*running, read_scenario(whole, only=NOBODY)),
        argue(read_scenario(whole)).record.moves,
    )
    dialogue.replay(moves[: next(move.id for move in moves if move.locution == "propose")])
    outcomes = joined(dialogue, scenarios)
    text = "".join(str(outcome.part_for(name)) for name, outcome in outcomes.items())
    assert check(job.pooled, parse_plan(text)).valid
    assert any("no longer have the steps" in move.text for move in outcomes["ann"].record.moves)


def test_a_party_does_not_join_a_server_whose_rules_would_make_it_tell_all(running, tmp_path):
    _, scenarios = apart(random_job(5), tmp_path)
    dialogue = Dialogue(*running, list(scenarios))
    with pytest.raises(UsageError, match="would say more than"):
        join(dialogue.url, scenarios["ann"], "ann", dialogue.tokens["ann"])
    assert dialogue.get("ann", "moves")["moves"] == []


def test_a_stored_record_with_a_chair_is_read_whole():
    file = SAMPLES / "handover-record-chaired.json"
    stored, outcome = json.loads(file.read_text()), outcome_of(read_record(file))
    again = json.loads(json.dumps(outcome.as_json(), default=float))
    assert {move["locution"] for move in stored["moves"]} >= {"suggest", "object", "answer", "conclude"}
    assert (again["plan"], again["moves"]) == (stored["plan"], stored["moves"])
