"""The record survives restarts, kills and a full disk."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import psutil
import pytest

from benchmarks.server_kills import run_with_kills, server
from dialogue import argue, join, read_scenario
from dialogue.server.store import StorageError, Store
from tests.dialogue.report.records import BAKERY
from tests.dialogue.server.served import Dialogue, ask, refusal
from tests.support import SAMPLES, run

SCENARIO = read_scenario(BAKERY)
RECORD = argue(SCENARIO).record
SAMPLE_TOKEN = f"{'0' * 16}.{'0' * 64}"
"""The baker's token in the sample database."""


@pytest.fixture
def sample(tmp_path):
    return shutil.copy(SAMPLES / "server-1.db", tmp_path / "moot.db")


def test_no_move_is_lost_or_doubled_by_sigkill(tmp_path):
    tally = run_with_kills(tmp_path, kills=3)
    assert (tally.lost, tally.different) == (0, 0)
    assert tally.acknowledged > 50


def test_the_same_command_resumes_and_a_waiting_agent_carries_on(tmp_path):
    with ThreadPoolExecutor() as pool:
        with server(tmp_path, "--scenario", BAKERY) as (process, url):
            tokens = {agent: (tmp_path / f"{agent}.token").read_text().strip() for agent in SCENARIO.agents}
            baker = pool.submit(join, url, SCENARIO, "baker", tokens["baker"], patience=30)
            assert ask(url, tokens["owner"], "GET", "dialogues/main/moves?wait=4").json()["last"] == 1
            process.terminate()
            assert process.wait(4) == 0  # The server does not wait for the readers that are waiting.
        changed = run(
            "serve", "--db", tmp_path / "moot.db", "--tokens", tmp_path, "--port", 0, "--agents", "a,b"
        )
        assert "with other agents or rules" in changed.stderr
        with server(tmp_path, "--scenario", BAKERY, "--port", httpx.URL(url).port) as (process, _):
            assert "has 1 move already" in process.stdout.readline()
            assert join(url, SCENARIO, "owner", tokens["owner"]).record == baker.result().record == RECORD


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="it limits another process's files")
def test_a_full_disk_is_an_error_and_leaves_the_record_whole(tmp_path):
    with server(tmp_path) as (process, url):
        dialogue, child = Dialogue(url, tmp_path, SCENARIO), psutil.Process(process.pid)
        dialogue.replay(RECORD.moves[:2])
        limits, log = child.rlimit(psutil.RLIMIT_FSIZE), tmp_path / "moot.db-wal"
        child.rlimit(psutil.RLIMIT_FSIZE, (log.stat().st_size + 5000, limits[1]))  # Room for part of a move.
        assert refusal(dialogue.post(RECORD.moves[2])) == (507, "storage")
        assert dialogue.get("owner", "moves")["last"] == 2
        child.rlimit(psutil.RLIMIT_FSIZE, limits)
        dialogue.replay(RECORD.moves[2:4])
        child.rlimit(psutil.RLIMIT_FSIZE, (log.stat().st_size + 5000, limits[1]))
        assert refusal(dialogue.post(RECORD.moves[4])) == (507, "storage")
    with server(tmp_path) as (_, dialogue.url):
        assert dialogue.get("owner", "moves")["last"] == 4
        assert dialogue.joined(SCENARIO)["owner"].record == RECORD


def test_moves_that_share_a_transaction_are_kept_all_or_none(sample):
    with closing(Store(sample)) as store:
        before = store.moves("main")
        store._db.execute("PRAGMA max_page_count = 1")  # SQLite's own full disk: no page beyond those in use.
        with pytest.raises(StorageError, match="disk is full"):
            store.append([("main", len(before) + 1, "{}"), ("other", 1, "x" * 100_000)])
        assert (store.moves("main"), store.moves("other")) == (before, [])


def test_the_sample_database_is_resumed(sample, tmp_path):
    with server(tmp_path) as (_, url):
        stores = ask(url, SAMPLE_TOKEN, "GET", "dialogues/main/commitments").json()
        assert stores["owner"]["(price gas)"] == "14"
        leaving = {"id": 8, "speaker": "baker", "locution": "leave_dialogue", "content": {}}
        assert ask(url, SAMPLE_TOKEN, "POST", "dialogues/main/moves", json=leaving).status_code == 201


@pytest.mark.parametrize("change", ["UPDATE moves SET move = '{}'", "DELETE FROM moves"])
def test_the_database_itself_keeps_moves_from_changing(sample, change):
    with (
        closing(sqlite3.connect(sample)) as db,
        pytest.raises(sqlite3.IntegrityError, match="a move cannot be"),
    ):
        db.execute(change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("PRAGMA user_version = 2", "databases of format 1, not 2"),
        ("PRAGMA application_id = 7", "some other program's database"),
        (None, "file is not a database"),
    ],
)
def test_a_file_that_is_not_ours_is_left_alone(sample, tmp_path, change, message):
    if change:
        with closing(sqlite3.connect(sample)) as db:
            db.execute(change)
    else:
        shutil.copy(BAKERY, sample)
    before = sample.read_bytes()
    result = run("serve", "--db", sample, "--tokens", tmp_path, "--port", 0)
    assert (result.exit_code, message in result.stderr, sample.read_bytes()) == (2, True, before)
