"""A plan that all have accepted stands for all, whoever runs out of time. And no party loses its own steps."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpx
import pytest

from benchmarks.server_kills import server
from dialogue import argue, join, read_record, read_scenario, write_outcome
from dialogue.games.handover.agents.agent import PartyAgent
from dialogue.games.handover.agents.journal import Journal
from dialogue.games.plan.agents.agent import Agent
from dialogue.referee.game import outcome_of
from dialogue.report.page import report_html
from dialogue.server import client
from dialogue.server.client import PeerError
from dialogue.server.versions import VERSION, VERSION_HEADER
from dialogue.support.wire import to_json
from planning import PlanmootError
from tests.dialogue.results.gates import GATE, edit, stand
from tests.dialogue.server.served import Dialogue, ask
from tests.support import SAMPLES, run


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with server(folder) as (_, url):
        yield url, folder


@pytest.fixture(params=["handover", "fair"])
def scenario(request, tmp_path):
    return read_scenario(stand().write(tmp_path)) if request.param == "handover" else GATE.scenario(tmp_path)


def hang(monkeypatch, when):
    """Make any agent think for ever in a state for which `when` is true."""
    for kind in (Agent, PartyAgent):

        def speak(agent, state, real=kind.speak):
            while when(state):
                time.sleep(0.01)
            return real(agent, state)

        monkeypatch.setattr(kind, "speak", speak)


def is_accepted(state):
    return state.agreed or getattr(state, "accepted", None)


def test_an_accepted_plan_outlives_the_limit_in_one_process(scenario, tmp_path, monkeypatch):
    hang(monkeypatch, is_accepted)
    done = run("argue", tmp_path / "scenario.toml", "--out", tmp_path / "out", "--time-limit", 1.5)
    assert (done.exit_code, "longer --time-limit" in done.stdout) == (0, True)
    record = read_record(tmp_path / "out/dialogue.json")
    assert (outcome_of(record).agreed, record.final_state().floor, "Agreed" in report_html(record)) == (
        True,
        (),
        True,
    )
    assert run("check", "--result", tmp_path / "out").exit_code == 0


@pytest.mark.parametrize("agreed", [True, False])
def test_all_have_one_outcome_when_one_runs_out_of_time(running, scenario, monkeypatch, agreed):
    hang(monkeypatch, is_accepted if agreed else lambda state: state.moves > 1)
    dialogue = Dialogue(*running, scenario)
    with ThreadPoolExecutor() as pool:
        jobs = [
            pool.submit(join, dialogue.url, scenario, a, t, time_limit=1.5)
            for a, t in dialogue.tokens.items()
        ]
    first, second = (job.result() for job in jobs)
    assert (first.record, first.plan) == (second.record, second.plan)
    assert (first.agreed, first.out_of_time, first.record.moves[-1].text) == (
        agreed,
        not agreed,
        "My time is up.",
    )


def test_silence_does_not_take_an_acceptance_back(scenario, tmp_path):
    record = argue(scenario).record
    accepted = next(move.id for move, state in record.replay() if is_accepted(state))
    with server(tmp_path, "--timeout", 1) as (_, url):
        dialogue = Dialogue(url, tmp_path, scenario)
        dialogue.replay(record.moves[:accepted])
        agent = scenario.agents[0]
        assert dialogue.get(agent, "moves", after=accepted, wait=10)["floor"] == []
        assert join(url, scenario, agent, dialogue.tokens[agent]).agreed


def written(dialogue, scenario, folder):
    with ThreadPoolExecutor() as pool:
        outcomes = dialogue.joined(scenario).values()
        list(pool.map(lambda outcome: write_outcome(outcome, folder), outcomes))
    return {file: file.read_bytes() for file in folder.glob("*/*.*")}


def test_no_join_removes_a_partys_files(running, tmp_path, monkeypatch):
    scenario, out = read_scenario(stand().write(tmp_path)), tmp_path / "out"
    dialogue = Dialogue(*running, scenario)
    files = written(dialogue, scenario, out)
    assert {out / name / "part.plan" for name in scenario.agents} <= files.keys()
    for variable in ("PLANMOOT_CACHE", "PLANMOOT_DATA"):  # With the second, the steps are lost.
        monkeypatch.setenv(variable, str(tmp_path / "empty"))
        assert written(dialogue, scenario, out) == files
    assert ((out / "next.toml").exists(), run("check", "--result", out).exit_code) == (True, 0)
    assert list(out.glob("*.old*")) == []


def test_a_folder_from_another_dialogue_is_refused(tmp_path):
    scenario = stand().write(tmp_path)
    write_outcome(argue(read_scenario(scenario)), tmp_path / "monday")
    edit(tmp_path / "airline/domain.pddl", "?duration 30", "?duration 25")
    write_outcome(argue(read_scenario(scenario)), tmp_path / "tuesday")
    shutil.copytree(tmp_path / "monday/cleaner", tmp_path / "tuesday/cleaner", dirs_exist_ok=True)
    checked = run("check", "--result", tmp_path / "tuesday")
    assert (checked.exit_code, "from another dialogue" in checked.stderr) == (2, True)


def test_a_party_accepts_nothing_that_it_cannot_save(running, tmp_path, monkeypatch):
    scenario = read_scenario(stand().write(tmp_path))
    moves, dialogue = argue(scenario).record.moves, Dialogue(*running, scenario)
    accept = next(move for move in moves if move.locution == "accept")
    other = next(name for name in scenario.agents if name != accept.speaker)
    monkeypatch.setenv("PLANMOOT_DATA", str(tmp_path / "scenario.toml"))
    with ThreadPoolExecutor() as pool:
        pool.submit(join, dialogue.url, scenario, other, dialogue.tokens[other])
        with pytest.raises(PlanmootError, match="accepts no plan before its steps are saved"):
            join(dialogue.url, scenario, accept.speaker, dialogue.tokens[accept.speaker])
        assert dialogue.get(other, "moves", locution="accept")["moves"] == []
        leaving = {"id": accept.id, "speaker": accept.speaker, "locution": "leave", "content": {}}
        assert dialogue.ask(accept.speaker, "POST", "moves", json=leaving).status_code == 201


def answering(monkeypatch, change):
    real = httpx.HTTPTransport.handle_request

    def handle(transport, request):
        (response := real(transport, request)).read()
        return change(request, response) or response

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", handle)


def test_an_answer_of_a_newer_server_names_both_versions(running, tmp_path, monkeypatch):
    scenario = GATE.scenario(tmp_path)
    dialogue = Dialogue(*running, scenario)

    def newer(request, response):
        seat = response.json()
        return httpx.Response(
            200, json=seat | {"context": seat["context"] | {"novelty": 1}}, headers={VERSION_HEADER: "9.9"}
        )

    answering(monkeypatch, newer)
    with pytest.raises(PeerError, match=f"novelty.*The agent has planmoot {VERSION}, and the server has 9.9"):
        join(dialogue.url, scenario, "first", dialogue.tokens["first"])


def test_a_move_that_the_server_cannot_read_names_both_versions(running, tmp_path, monkeypatch):
    dialogue = Dialogue(*running, GATE.scenario(tmp_path))
    monkeypatch.setattr(client, "VERSION", "9.9")
    connection = client.Connection(dialogue.url, dialogue.tokens["first"], patience=1)
    move = argue(GATE.scenario(tmp_path)).record.moves[0]
    with pytest.raises(PlanmootError, match=f"The agent has planmoot 9.9, and the server has {VERSION}"):
        connection.submit(dialogue.name, replace(move, locution="haggle"))
    connection.close()


def test_a_seat_has_no_field_that_the_first_release_would_refuse(running):
    dialogue = Dialogue(*running, ["ann", "bob"])
    seat = ask(dialogue.url, dialogue.tokens["ann"], "GET", "seat").json()
    assert list(seat["context"]) == ["protocol", "agents", "starter", "proposers", "values", "options"]


def test_a_proxy_that_refuses_a_move_for_its_size_is_named(running, tmp_path, monkeypatch):
    scenario = GATE.scenario(tmp_path)
    dialogue = Dialogue(*running, scenario)
    answering(
        monkeypatch,
        lambda request, _: request.method == "POST" and httpx.Response(413, text="<h1>Too large</h1>"),
    )
    with pytest.raises(PeerError, match=r"A proxy in front of .* refuses a move of \d+ bytes"):
        join(dialogue.url, scenario, "first", dialogue.tokens["first"])


def test_a_stored_journal_is_read_whole(monkeypatch):
    file = SAMPLES / "journal-1.json"
    monkeypatch.setattr(Journal, "_path", lambda *_: file)
    assert to_json(Journal(None).work_behind(None)) == json.loads(file.read_text())["work"]
