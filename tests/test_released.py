"""What each release stored opens whole."""

import json
import re
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from dialogue import (
    Record,
    argue,
    export,
    read_memory,
    read_record,
    read_result,
    read_scenario,
    run_experiment,
    write_memory,
)
from dialogue.referee.game import outcome_of
from dialogue.referee.protocol import PROTOCOLS
from dialogue.server.store import Store
from planning import check, read_library, read_task
from tests.support import RELEASED, SAMPLES, run

MODEL = "haulage/domains/haulage/domain.pddl haulage/carrier.pddl"


@pytest.fixture(autouse=True)
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "copy"))


@pytest.mark.parametrize(
    "name", ["argue", "classic", "team", "barter", "deal", "study/interest-based/encounter-1"]
)
def test_a_record_is_read_whole_and_reported(name):
    record = read_record(f"{name}.json")
    assert record.as_json()["moves"] == json.loads(Path(f"{name}.json").read_text())["moves"]
    assert not record.final_state().floor
    assert run("report", f"{name}.json").exit_code == 0


def test_a_scenario_and_its_library():
    library, task = read_library("library"), read_task(*MODEL.split())
    assert len(library) == 2 and all(check(task, plan).valid for plan in library)
    assert argue(read_scenario("haulage/stored.toml")).plan.name == "plan-1"


def test_a_memory_is_written_back_the_same():
    write_memory("again.json", read_memory("memory.json"))
    assert Path("again.json").read_text() == Path("memory.json").read_text()


def test_a_servers_database():
    with closing(Store("server.db")) as store:
        context, stored, seats = store.context("main"), store.moves("main"), store.credentials()
    moves = tuple(PROTOCOLS[context.protocol].read_move(json.loads(text)) for text in stored)
    assert Record(context, moves).final_state().agreed
    assert sorted(view.agent for view in seats) == ["", "carrier", "shipper"]


def test_an_experiment_is_resumed_with_no_run_repeated():
    before = Path("experiment/results/runs.csv").read_text()
    assert len(run_experiment("experiment/grid.toml", "experiment/results", resume=True).rows) == 4
    after = Path("experiment/results/runs.csv").read_text()
    assert [
        line.rsplit(",", 2)[0] for line in after.splitlines()
    ] == before.splitlines()  # Two columns are new.


@pytest.mark.parametrize(
    "line",
    [
        "argue haulage/stored.toml --starter shipper --out result",
        f"plans {MODEL} -k 1 --out library",
        f"perturb {MODEL} --plan library/plan-2.plan --seed 5 --out perturbed",
        f"learn {SAMPLES / 'link-exchange-1.toml'} --runs 1 --seed 5 --out study",
    ],
    ids=lambda line: line.split()[0],
)
def test_a_folder_with_no_manifest_is_not_replaced(line):
    refused = run(*line.split())
    assert (refused.exit_code, "has no .planmoot.json" in refused.stderr) == (2, True)


def test_a_folder_with_no_manifest_opens():
    assert run("check", "--result", "result").exit_code == 0
    assert read_scenario("perturbed/scenario.toml").agents == ("agent1", "agent2")


@pytest.mark.parametrize(
    "line",
    [
        "report classic.json --out result/report.html",
        "experiment experiment/grid.toml --overwrite --seed 1 --out experiment/results",
    ],
    ids=lambda line: line.split()[0],
)
def test_a_report_or_a_summary_is_written_again(line):
    assert run(*line.split()).exit_code == 0


@pytest.fixture
def second_release(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED.with_name("fd42e49"), tmp_path / "second"))


@pytest.mark.parametrize(("folder", "end"), [("monday", 50.001), ("late", 62.002)])
def test_a_private_result_is_read_whole(second_release, folder, end):
    stored, result = json.loads(Path(folder, "dialogue.json").read_text()), read_result(folder)
    again = json.loads(json.dumps(outcome_of(result.record).as_json(), default=float))
    changes = again["reconvened"]["changes"] if again["reconvened"] else []
    ids = [each.pop("id") for each in (*again["plan"]["steps"], *changes)]  # That release had no ids.
    assert set(ids) == {"H1", "H2"}
    assert (again["plan"].pop("latest_end"), again["plan"].pop("lower_bound")) == (end, None)  # Nor these.
    assert (again["moves"], again["plan"], again["reconvened"]) == (
        stored["moves"],
        stored["plan"],
        stored["reconvened"],
    )
    assert (stored["plan"]["makespan"], [run.valid for run in result.runs().values()]) == (end, [True, True])


def test_its_parties_meet_again_in_its_folder_and_overrule_its_calendar(second_release):
    line = "reconvene late --agent cleaner --now 06:05 --took swab=45 --out monday"
    assert [run(*line.split()).exit_code, run("argue", "late/next.toml").exit_code] == [0, 0]
    old = Path("late.ics").read_text()
    new = export(read_record("monday/dialogue.json"), "ics")
    assert re.findall(r"UID:(\S+)", new) == re.findall(r"UID:(\S+)", old)
    assert [re.findall(r"SEQUENCE:(\d+)", text) for text in (old, new)] == [["300"] * 2, ["302"] * 2]


def test_its_link_exchange_runs(second_release):
    assert run("learn", "links.toml", "--runs", 1, "--jobs", 1).exit_code == 0
