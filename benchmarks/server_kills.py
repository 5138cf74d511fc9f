"""Kill the server with SIGKILL at random moments while agents argue, and check every record afterwards.

python -m benchmarks.server_kills [--kills 100] [--seed 0]
"""

import argparse
import json
import logging
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from random import Random
from threading import Event
from time import sleep
from typing import NamedTuple

import httpx

from dialogue import Move, Scenario, argue, read_scenario
from dialogue.games.plan.agents.agent import Agent
from dialogue.referee.game import scenario_context
from dialogue.server.client import Connection, take_part
from dialogue.server.store import Store
from dialogue.support.search import Search
from dialogue.support.wire import to_json

TRAVEL = Path(__file__).parent.parent / "tests/cases/travel"
AT_ONCE = 4


class Tally(NamedTuple):
    """`repeats` are moves that a kill left stored but unacknowledged, so that their agent sent them again."""

    dialogues: int
    acknowledged: int
    repeats: int
    lost: int
    different: int


@contextmanager
def server(folder: Path, *options: object) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """`planmoot serve` and its URL. Leaving the block sends it SIGKILL."""
    command = [sys.executable, "-c", "from dialogue.cli import main; main()", "serve", "--port", "0"]
    command += ["--db", str(folder / "moot.db"), "--tokens", str(folder), *map(str, options)]
    with (
        (folder / "server.log").open("a") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            line = process.stdout.readline() if process.stdout else ""
            assert line, Path(log.name).read_text()
            yield process, line.split()[-1]
        finally:
            process.kill()


def open_dialogue(url: str, folder: Path, name: str, context: object) -> dict[str, str]:
    key = {"Authorization": f"Bearer {(folder / 'host.key').read_text().strip()}"}
    opening = {"name": name, "context": to_json(context)}
    response = httpx.post(f"{url}/v1/dialogues", json=opening, headers=key, verify=False, timeout=60)
    tokens: dict[str, str] = response.raise_for_status().json()["tokens"]
    return tokens


class Trial:
    def __init__(self, folder: Path, url: str) -> None:
        self.folder, self.url = folder, url
        self.acknowledged: list[tuple[str, Move]] = []
        self.statuses: list[int] = []
        self.held: dict[str, Scenario] = {}
        self.traffic, self.enough = Event(), Event()
        self._names = count()

    def hold_dialogues(self, scenarios: list[Scenario]) -> None:
        while not self.enough.is_set():
            number = next(self._names)
            name, scenario = f"d{number}", scenarios[number % len(scenarios)]
            try:
                tokens = open_dialogue(self.url, self.folder, name, scenario_context(scenario, "fair", None))
            except httpx.TransportError:
                sleep(0.1)
                continue
            self.held[name] = scenario
            with ThreadPoolExecutor() as agents:
                for job in [agents.submit(self._speak, scenario, *seat) for seat in tokens.items()]:
                    job.result()

    def _speak(self, scenario: Scenario, agent: str, token: str) -> None:
        trial = self

        class Logged(Connection):
            def say(self, dialogue: str, move: Move) -> None:
                super().say(dialogue, move)
                trial.acknowledged.append((dialogue, move))
                trial.traffic.set()

        def note(response: httpx.Response) -> None:
            self.statuses += [response.status_code] * (response.request.method == "POST")

        with closing(Logged(self.url, token, patience=60)) as connection:
            connection._http.event_hooks["response"].append(note)
            take_part(connection, connection.admission(), Agent(scenario.party(agent), Search(3600)))

    def tally(self) -> Tally:
        with closing(Store(self.folder / "moot.db")) as store:
            stored = {name: list(map(json.loads, store.moves(name))) for name in self.held}
        scenarios = {id(scenario): scenario for scenario in self.held.values()}
        expected = {key: argue(scenario).record.as_json()["moves"] for key, scenario in scenarios.items()}
        return Tally(
            dialogues=len(stored),
            acknowledged=len(self.acknowledged),
            repeats=self.statuses.count(200),
            lost=sum(stored[name][m.id - 1 : m.id] != [m.as_json()] for name, m in self.acknowledged),
            different=sum(stored[name] != expected[id(scenario)] for name, scenario in self.held.items()),
        )


def survive(folder: Path, kills: int, seed: int = 0) -> Tally:
    """Each kill comes up to 0.2 s after moves have begun to flow again."""
    random, scenarios = Random(seed), [read_scenario(path) for path in sorted(TRAVEL.glob("*/run-[12].toml"))]
    trial, jobs = None, []
    with ThreadPoolExecutor(AT_ONCE) as pool:
        for life in range(kills + 1):
            with server(folder, "--port", httpx.URL(trial.url).port if trial else 0) as (_, url):
                if trial is None:
                    trial = Trial(folder, url)
                    jobs = [pool.submit(trial.hold_dialogues, scenarios) for _ in range(AT_ONCE)]
                trial.traffic.clear()
                if not trial.traffic.wait(60) or life == kills:
                    trial.enough.set()
                    for job in jobs:
                        job.result()
                    assert life == kills, "The agents did not resume."
                sleep(random.uniform(0, 0.2))
    assert trial is not None
    return trial.tally()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        tally = survive(Path(folder), options.kills, options.seed)
    print(f"{options.kills} kills, {tally.dialogues} dialogues, {tally.acknowledged} moves acknowledged")
    print(f"{tally.repeats} moves were stored, sent again after a kill, and recognised")
    print(f"{tally.lost} acknowledged moves lost; {tally.different} records differ from argue's")
    sys.exit(bool(tally.lost or tally.different))


if __name__ == "__main__":
    main()
