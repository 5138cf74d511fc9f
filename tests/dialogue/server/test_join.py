"""`serve` and `join` together: they give the same dialogues as one process, even when requests fail."""

import json
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from fractions import Fraction

import httpx
import pytest

from benchmarks.server_kills import server
from dialogue import argue, join, read_record, read_scenario
from dialogue.games.negotiation.deals.game import bargain
from dialogue.games.negotiation.game import negotiate
from dialogue.games.team.game import deliberate
from dialogue.scenario.negotiation import read_negotiation
from dialogue.server.client import Connection, PeerError
from planning import check, read_plan, read_task
from tests.dialogue.report.records import BAKERY, PROBLEMS
from tests.dialogue.server.served import Dialogue, ask, refusal
from tests.support import CASES, run

SCENARIO = read_scenario(BAKERY)
EXPECTED = argue(SCENARIO)
MOVES = EXPECTED.record.moves


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with server(folder) as (_, url):
        yield url, folder


def token(folder, agent):
    return (folder / f"{agent}.token").read_text().strip()


def command_for(dialogue, agent, folder, scenario=BAKERY):
    (folder / "own.token").write_text(dialogue.tokens[agent])
    return ["join", dialogue.url, scenario, "--agent", agent, "--token-file", folder / "own.token"]


def copy_with_only(folder, *kept):
    """A copy of the bakery's scenario that has only these of its files, and the domain."""
    shutil.copytree(PROBLEMS.parent / "domains/bakery", folder / "domains/bakery")
    (own := folder / "problems/bakery").mkdir(parents=True)
    for name in ("scenario.toml", *kept):
        shutil.copy(BAKERY.with_name(name), own)
    return own / "scenario.toml"


def test_agents_with_only_their_own_files_agree_as_under_argue(tmp_path):
    bakers = read_scenario(copy_with_only(tmp_path / "b", "baker.pddl", "gas.plan"), only="baker")
    owners = copy_with_only(tmp_path / "o", "owner.pddl", "wood.plan")
    shutil.copy(BAKERY, tmp_path)
    with server(tmp_path, "--scenario", tmp_path / "scenario.toml") as (_, url), ThreadPoolExecutor() as pool:
        baker = pool.submit(join, url, bakers, "baker", token(tmp_path, "baker"), patience=5)
        identity = ["--agent", "owner", "--token-file", tmp_path / "owner.token"]
        result = run("join", url, owners, *identity, "--json", "--out", tmp_path / "out")
    got, alone = json.loads(result.stdout), json.loads(run("argue", BAKERY, "--json").stdout)
    assert result.exit_code == 0
    assert got == alone | {"disclosed": {"owner": alone["disclosed"]["owner"]}}
    assert baker.result().record == read_record(tmp_path / "out/dialogue.json") == EXPECTED.record
    assert sorted(path.name for path in (tmp_path / "out").glob("[!.]*")) == [
        "dialogue.json",
        "next.toml",
        "owner",
        "report.html",
    ]
    own = tmp_path / "out/owner"
    assert check(read_task(own / "domain.pddl", own / "problem.pddl"), read_plan(own / "agreed.plan")).valid


@pytest.mark.parametrize("rules", ["fair", "classic"])
@pytest.mark.parametrize("case", ["A/run-1", "B/run-2", "C/run-4", "D/run-5"])
def test_a_server_that_knows_only_names_gives_the_moves_of_argue(running, case, rules):
    scenario = read_scenario(CASES / f"travel/{case}.toml")
    outcomes = Dialogue(*running, scenario.agents, rules).joined(scenario)
    assert [o.record.moves for o in outcomes.values()] == [argue(scenario, rules=rules).record.moves] * 2


def test_a_negotiation_is_the_same_on_a_server(running, tmp_path):
    file = PROBLEMS / "barter/scenario.toml"
    negotiation = read_negotiation(file)
    dialogue = Dialogue(*running, negotiation)
    with ThreadPoolExecutor() as pool:
        ben = pool.submit(join, dialogue.url, negotiation, "ben", dialogue.tokens["ben"])
        result = run(*command_for(dialogue, "ada", tmp_path, file), "--out", tmp_path)
    assert ben.result().record == read_record(tmp_path / "dialogue.json") == negotiate(negotiation).record
    assert "A deal.\n  ada holds hammer, nail, picture; can reach picture-hung." in result.stdout


def test_a_deal_is_the_same_on_a_server(running):
    outcomes, alone = Dialogue(*running, SCENARIO, "deals").joined(SCENARIO), bargain(SCENARIO)
    assert alone.agreed
    assert [(o.record.moves, list(o.models)) for o in outcomes.values()] == [
        (alone.record.moves, [agent]) for agent in SCENARIO.agents
    ]


def test_a_team_keeps_its_leader_and_its_rule_on_a_server(running):
    scenario = replace(SCENARIO, team=replace(SCENARIO.team, leader="owner", rule="borda"))
    outcomes, alone = Dialogue(*running, scenario, "team").joined(scenario), deliberate(scenario)
    assert alone.agreed
    for outcome in outcomes.values():
        assert (outcome.record.context, outcome.plan.steps) == (alone.record.context, alone.plan.steps)


def test_an_agent_resumes_from_any_move(running):
    for made in (1, 3, 7, 8, len(MOVES)):
        dialogue = Dialogue(*running, SCENARIO)
        dialogue.replay(MOVES[:made])
        outcome = dialogue.joined(SCENARIO)["baker"]
        assert (outcome.record, outcome.models["baker"]) == (EXPECTED.record, EXPECTED.models["baker"])


def test_a_move_whose_answer_is_lost_is_sent_again_and_made_once(running, monkeypatch):
    send, statuses = httpx.HTTPTransport.handle_request, []

    def lossy(transport, request):
        response = send(transport, request)
        if request.url.path.endswith("moves") and request.method == "POST":
            statuses.append(response.status_code)
            if response.status_code == 201:
                response.close()
                raise httpx.ReadError("lost on the way")
        return response

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", lossy)
    assert Dialogue(*running, SCENARIO).joined(SCENARIO)["owner"].record == EXPECTED.record
    assert statuses.count(201) == statuses.count(200) == len(MOVES)


def test_a_person_plays_one_side(running, tmp_path):
    dialogue = Dialogue(*running, SCENARIO)
    with ThreadPoolExecutor() as pool:
        baker = pool.submit(join, dialogue.url, SCENARIO, "baker", dialogue.tokens["baker"])
        result = run(
            *command_for(dialogue, "owner", tmp_path), "--human", "owner", "--json", input="1\n" * 20
        )
    assert "Your move, owner. In your model gas works." in result.stderr
    assert json.loads(result.stdout.splitlines()[-1])["agreed"]
    assert baker.result().record == EXPECTED.record


def test_a_move_that_breaks_the_protocol_is_not_taken_from_the_server(running, monkeypatch):
    dialogue = Dialogue(*running, SCENARIO)
    monkeypatch.setattr(Connection, "moves", lambda *_, **__: [replace(MOVES[1], id=1).as_json()])
    with pytest.raises(PeerError, match="move 1 breaks the protocol: Refused by the rule speaker-order"):
        join(dialogue.url, SCENARIO, "owner", dialogue.tokens["owner"])


def test_a_peers_goal_that_makes_no_sense_is_an_error_and_no_crash(running, tmp_path):
    dialogue = Dialogue(*running, SCENARIO)
    dialogue.replay([replace(MOVES[0], content=replace(MOVES[0].content, goal="(shelved"))])
    result = run(*command_for(dialogue, "owner", tmp_path))
    assert (result.exit_code, result.stderr[:20]) == (2, "owner cannot take in")


def test_a_silent_agent_is_taken_to_have_left(tmp_path, caplog):
    with server(tmp_path, "--agents", "baker, owner", "--timeout", 2) as (_, url):
        outcome = join(url, SCENARIO, "baker", token(tmp_path, "baker"))
        late = join(url, SCENARIO, "owner", token(tmp_path, "owner"))
        assert [(move.speaker, move.locution) for move in outcome.record.moves] == [
            ("baker", "open_dialogue"),
            ("owner", "leave_dialogue"),
            ("baker", "leave_dialogue"),
        ]
        assert (outcome.agreed, late.record) == (False, outcome.record)
        assert "owner said nothing in time" in caplog.text


def test_members_that_are_silent_together_share_one_wait(running):
    names = ("ann", "bob", "cy")
    parties = {name: replace(SCENARIO.party("baker"), name=name) for name in names}
    team = replace(SCENARIO.team, leader="ann", wait=Fraction(2))
    scenario = replace(SCENARIO, agents=names, proposers=names, parties=parties, team=team)
    dialogue = Dialogue(*running, scenario, "team")
    dialogue.replay(deliberate(scenario).record.moves[:1])
    assert dialogue.get("ann", "moves", after=1, wait=4)["moves"]
    assert dialogue.get("ann", "moves", after=3, wait=2)["floor"] == ["ann"]  # Two more waits would take 4 s.
    assert [move["speaker"] for move in dialogue.get("ann", "moves", locution="silence")["moves"]] == [*names]


def test_a_token_over_its_rate_is_refused_and_join_waits(tmp_path):
    with server(tmp_path, "--agents", "baker,owner", "--rate", 2) as (_, url):
        answers = (ask(url, token(tmp_path, "baker"), "GET", "seat") for _ in range(50))
        refused = next(answer for answer in answers if not answer.is_success)
        assert (refusal(refused), refused.headers["retry-after"]) == ((429, "rate"), "1")
        assert ask(url, token(tmp_path, "owner"), "GET", "seat").is_success
        with closing(Connection(url, token(tmp_path, "baker"), patience=5)) as connection:
            assert connection.admission().agent == "baker"


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not on PATH")
def test_tls_needs_a_trusted_certificate(tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    making = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=moot -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*making.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    options = "--agents", "baker,owner", "--certificate", certificate, "--key", key
    with server(tmp_path, *options) as (_, url), ThreadPoolExecutor() as pool:
        command = "join", url, BAKERY, "--agent", "owner", "--token-file", tmp_path / "owner.token"
        untrusted = run(*command)
        assert (url[:6], untrusted.exit_code) == ("https:", 2)
        assert "is not trusted" in untrusted.stderr
        pool.submit(join, url, SCENARIO, "baker", token(tmp_path, "baker"), ca=certificate, patience=5)
        assert "Agreed: plan 3" in run(*command, "--ca", certificate).stdout


def test_join_gives_up_on_a_server_that_does_not_answer(running, tmp_path):
    dialogue = Dialogue(*running, SCENARIO)
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        dialogue.url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        result = run(*command_for(dialogue, "owner", tmp_path), "--patience", 0.1)
    assert result.exit_code == 3
    assert "Run the same command again to resume." in result.stderr


@pytest.mark.parametrize(
    ("position", "value", "message"),
    [
        (1, "localhost 8765", "is not a server's URL"),
        (2, PROBLEMS / "missing.toml", "cannot read this file"),
        (4, "baker", "This token is owner's, not baker's."),
        (4, "ownr", "Did you mean owner?"),
        (6, BAKERY, "this is not a token"),
    ],
)
def test_a_mistake_in_joining_is_named(running, tmp_path, position, value, message):
    command = command_for(Dialogue(*running, SCENARIO), "owner", tmp_path)
    command[position] = value
    result = run(*command)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_rules_that_the_agent_cannot_play_are_named(running, tmp_path):
    command = command_for(Dialogue(*running, SCENARIO, "team"), "owner", tmp_path)
    assert "not the team rules" in run(*command, "--human", "owner").stderr
    command = command_for(
        Dialogue(*running, ["ada", "ben"]), "ada", tmp_path, PROBLEMS / "barter/scenario.toml"
    )
    assert "fair rules are not for a file of formulas" in run(*command).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--agents", "a"], "two or more agents"),
        (["--agents", "a,../b"], "cannot be a name"),
        (["--agents", "a,A"], "differ in more than case"),
        (["--agents", "a,b", "--starter", "c"], "There is no agent c"),
        (["--agents", "a,b", "--rules", "fare"], "Did you mean fair?"),
        (["--rules", "team"], "go with --agents or --scenario"),
        (["--scenario", BAKERY, "--rules", "performatives"], "need a negotiation file"),
        (["--certificate", BAKERY], "not a matching pair in PEM"),
    ],
)
def test_a_mistake_in_serving_is_named_before_anything_is_written(tmp_path, options, message):
    result = run("serve", "--db", tmp_path / "moot.db", "--tokens", tmp_path, "--port", 0, *options)
    assert (result.exit_code, message in result.stderr, list(tmp_path.iterdir())) == (2, True, [])


def test_a_second_server_gets_neither_the_port_nor_the_database(running, tmp_path):
    url, folder = running
    taken = run("serve", "--db", tmp_path / "moot.db", "--tokens", tmp_path, "--port", httpx.URL(url).port)
    assert "address already in use" in taken.stderr
    busy = run("serve", "--db", folder / "moot.db", "--tokens", tmp_path, "--port", 0)
    assert "another server is using it" in busy.stderr


def test_without_the_extra_the_api_imports_and_a_call_says_what_to_install(tmp_path):
    script = """import sys
sys.modules.update(fastapi=None, httpx=None, uvicorn=None)
from dialogue import join, serve
serve("moot.db", "tokens", port=0)"""
    failure = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert failure.stderr.endswith("needs uvicorn. Install it with: pip install 'planmoot[server]'\n")
