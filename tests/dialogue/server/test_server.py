"""The referee as an HTTP server: its operations, and who may use them."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from time import sleep

import httpx
import psutil
import pytest

from benchmarks.server_kills import server
from dialogue import PROTOCOLS, QUESTIONS, argue, read_record, read_scenario
from dialogue.games.plan.protocol.content import Farewell
from dialogue.referee.move import Move
from tests.dialogue.report.records import BAKERY, PROBLEMS
from tests.dialogue.server.served import Dialogue, ask, refusal
from tests.support import run

SCENARIO = read_scenario(BAKERY)
RECORD = argue(SCENARIO).record
MOVES = RECORD.moves
CHALLENGE = next(move for move in MOVES if move.locution == "challenge")
READS = ["moves", "participants", "commitments", "legal-moves", "record"]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with server(folder, "--max-move-size", 50_000) as (process, url):
        yield process, url, folder
    assert "Traceback" not in (folder / "server.log").read_text()


@pytest.fixture
def new(running):
    return lambda: Dialogue(*running[1:], SCENARIO)


@pytest.fixture
def dialogue(new):
    return new()


def host_key(folder):
    return (folder / "host.key").read_text().strip()


def test_it_listens_on_loopback_only(running):
    listening = [c for c in psutil.Process(running[0].pid).net_connections() if c.status == "LISTEN"]
    assert [connection.laddr.ip for connection in listening] == ["127.0.0.1"]


def test_the_record_is_the_file_that_report_reads(dialogue, tmp_path):
    dialogue.replay(MOVES)
    (tmp_path / "record.json").write_bytes(dialogue.ask("owner", "GET", "record").content)
    assert read_record(tmp_path / "record.json") == RECORD


def test_a_repeated_request_makes_no_second_move(dialogue):
    with ThreadPoolExecutor(6) as pool:
        assert sorted(r.status_code for r in pool.map(dialogue.post, [MOVES[0]] * 6)) == [200] * 5 + [201]
    dialogue.replay(MOVES[1:])
    again = dialogue.post(MOVES[2])
    assert (again.status_code, again.json()) == (200, {"id": 3})
    assert dialogue.get("baker", "record") == RECORD.as_json()


def test_a_past_move_cannot_be_changed(dialogue):
    dialogue.replay(MOVES[:3])
    assert refusal(dialogue.post(replace(MOVES[0], text="I never said that."))) == (409, "sequence")
    assert {dialogue.ask("baker", method, "moves").status_code for method in ("PUT", "PATCH", "DELETE")} == {
        405
    }
    assert dialogue.get("baker", "moves")["moves"] == [move.as_json() for move in MOVES[:3]]


@pytest.mark.parametrize(
    ("move", "rule"),
    [
        (replace(MOVES[1], id=1), "speaker-order"),
        (replace(MOVES[2], id=1), "combination"),
        (replace(MOVES[0], id=2), "sequence"),
        (replace(MOVES[0], locution="shout"), "locution"),
    ],
)
def test_an_illegal_move_is_refused_by_name(dialogue, move, rule):
    assert refusal(dialogue.post(move)) == (409, rule)
    assert dialogue.get("baker", "moves")["moves"] == []


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"\xff\xfe",
        b"[]",
        b"[" * 20_000,
        b'{"id": 1, "speaker": "baker", "locution": "open_dialogue", "content": {"goal": 7}}',
        b'{"id": 1, "speaker": "baker", "locution": "open_dialogue", "content": {"goal": "", "file": "x"}}',
    ],
    ids=lambda body: str(body[-16:]),
)
def test_a_malformed_move_is_refused(dialogue, body):
    assert refusal(dialogue.ask("baker", "POST", "moves", content=body)) == (400, "form")


def test_a_move_over_the_size_limit_is_refused(dialogue):
    response = dialogue.post(replace(MOVES[0], text="x" * 1_000_000))
    assert refusal(response) == (413, "size")
    assert "50000 bytes" in response.json()["detail"]
    dialogue.replay(MOVES[:1])


def test_moves_are_read_by_pattern(dialogue):
    dialogue.replay(MOVES)

    def found(**pattern):
        return [move["id"] for move in dialogue.get("baker", "moves", **pattern)["moves"]]

    assert found(locution="challenge") == found(question="CQPP-04", speaker="owner") == [CHALLENGE.id]
    assert found(speaker="owner", after=4) == [m.id for m in MOVES[4:] if m.speaker == "owner"]
    assert found(reply_to=CHALLENGE.id) == [CHALLENGE.id + 1]
    assert found(content=json.dumps({"beliefs": [{"source": "this month's bill"}]})) == [CHALLENGE.id]
    assert found(locution="reject_proposal", wait=60) == []  # It is over, so there is nothing to wait for.
    assert refusal(dialogue.ask("baker", "GET", "moves", params={"wait": 61})) == (400, "form")


def test_a_reader_waits_for_the_first_match(dialogue):
    assert dialogue.get("baker", "moves", wait=0.05) == {"moves": [], "last": 0, "floor": ["baker"]}
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(dialogue.get, "baker", "moves", locution="challenge", wait=30)
        dialogue.replay(MOVES[: CHALLENGE.id - 1])
        sleep(0.1)
        assert not waiting.done()
        dialogue.post(CHALLENGE)
        assert waiting.result()["moves"] == [CHALLENGE.as_json()]


def test_participants_commitments_and_legal_moves_follow_the_record(dialogue):
    dialogue.replay(MOVES[: CHALLENGE.id])
    assert dialogue.get("owner", "participants") == {
        "agents": ["baker", "owner"],
        "present": ["baker", "owner"],
        "floor": ["baker"],
    }
    stores = dialogue.get("owner", "commitments")
    assert (stores["baker"]["(price gas)"], stores["owner"]["(price gas)"]) == ("8", "14")
    legal = dialogue.get("baker", "legal-moves")
    assert (legal["id"], legal["turn"]["duty"], legal["turn"]["state"]) == (8, "defend", ["(price gas)"])
    assert {"justify", "retract"} < {entry["locution"] for entry in legal["locutions"]}
    assert [entry["locution"] for entry in dialogue.get("owner", "legal-moves")["locutions"]] == [
        "leave_dialogue"
    ]
    dialogue.replay([Move(8, "owner", "leave_dialogue", Farewell())])
    assert (
        list(dialogue.get("baker", "commitments"))
        == dialogue.get("baker", "participants")["present"]
        == ["baker"]
    )


def test_openapi_describes_every_locution_in_the_catalogue(dialogue):
    catalogue = ask(dialogue.url, dialogue.tokens["baker"], "GET", "catalogue").json()
    assert [question["id"] for question in catalogue["questions"]] == list(QUESTIONS)
    assert catalogue["protocols"].keys() == PROTOCOLS.keys()
    described = httpx.get(f"{dialogue.url}/openapi.json", verify=False, trust_env=False)
    named = {locution["content"] for protocol in catalogue["protocols"].values() for locution in protocol}
    named.update(re.findall(r'"#/components/schemas/([^"]+)"', described.text))
    assert named <= described.json()["components"]["schemas"].keys()
    assert {f"/v1/dialogues/{{name}}/{read}" for read in READS} < described.json()["paths"].keys()


def test_the_manual_has_every_route_and_option(dialogue):
    page = (PROBLEMS.parent / "docs/server.md").read_text()
    paths = httpx.get(f"{dialogue.url}/openapi.json", verify=False, trust_env=False).json()["paths"]
    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    assert set(re.findall(r"^\| `([A-Z]+ /\S+)`", page, re.MULTILINE)) == routes
    options = re.findall(r"^  (--[\w-]+)", run("serve", "-h").stdout + run("join", "-h").stdout, re.MULTILINE)
    assert {option for option in options if f"`{option}" not in page} == set() != set(options)


def test_nobody_speaks_as_another(dialogue):
    assert refusal(dialogue.ask("owner", "POST", "moves", json=MOVES[0].as_json())) == (403, "identity")


@pytest.mark.parametrize(("method", "path"), [*(("GET", read) for read in READS), ("POST", "moves")])
def test_only_a_dialogues_own_tokens_open_it(running, new, method, path):
    ours, theirs = new(), new()
    own = ours.tokens["baker"]

    def tried(token, name=ours.name):
        return ask(ours.url, token, method, f"dialogues/{name}/{path}", json=MOVES[0].as_json())

    altered = own[:-1] + "01"[own[-1] == "0"]
    assert {refusal(tried(token)) for token in (None, "nonsense", altered)} == {(401, "token")}
    assert refusal(tried(theirs.tokens["baker"])) == refusal(tried(host_key(running[2]))) == (403, "access")
    assert tried(own, theirs.name).json() == tried(own, "no-such-dialogue").json()
    assert tried(own).is_success


def test_tokens_are_stored_hashed_and_written_for_their_owner_alone(running, dialogue):
    folder = running[2]
    stored = b"".join(file.read_bytes() for file in folder.glob("moot.db*"))
    for token in (host_key(folder), *dialogue.tokens.values()):
        selector, secret = token.split(".")
        assert selector.encode() in stored
        assert secret.encode() not in stored
        assert bytes.fromhex(secret) not in stored
    assert {(folder / name).stat().st_mode & 0o777 for name in ("host.key", "moot.db")} == {0o600}


def test_only_the_host_opens_dialogues_and_only_sound_ones(running, dialogue):
    def opening(name, token=None, **changes):
        context = {"protocol": "fair", "agents": ["a", "b"], "starter": "a"} | changes
        key = token or host_key(running[2])
        return refusal(ask(dialogue.url, key, "POST", "dialogues", json={"name": name, "context": context}))

    assert opening("fresh", dialogue.tokens["baker"]) == (403, "access")
    assert opening(dialogue.name) == (409, "name")
    assert opening("../fresh") == opening("fresh", agents=["a", "../b"]) == (400, "form")
    assert opening("fresh", protocol="fare") == opening("fresh", starter="c") == (400, "form")
