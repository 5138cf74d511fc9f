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
    """The counts of a trial. `repeats` are moves that were stored just before a kill, and so were sent again."""

    dialogues: int
    acknowledged: int
    repeats: int
    lost: int
    different: int


@contextmanager
def server(folder: Path, *options: object) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """Start `planmoot serve`, and yield its process and its URL. Leaving the block sends the process SIGKILL."""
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
    """Open a dialogue with the host's key in `folder`, and return each agent's token."""
    key = {"Authorization": f"Bearer {(folder / 'host.key').read_text().strip()}"}
    opening = {"name": name, "context": to_json(context)}
    response = httpx.post(f"{url}/v1/dialogues", json=opening, headers=key, verify=False, timeout=60)
    tokens: dict[str, str] = response.raise_for_status().json()["tokens"]
    return tokens


class Trial:
    """Agents that hold one dialogue after another on a server, and a log of the moves that it acknowledged."""

    def __init__(self, folder: Path, url: str) -> None:
        self.folder, self.url = folder, url
        self.acknowledged: list[tuple[str, Move]] = []
        self.statuses: list[int] = []
        self.scenario_of: dict[str, Scenario] = {}
        self.move_acknowledged, self.stop = Event(), Event()
        self._names = count()

    def hold_dialogues(self, scenarios: list[Scenario]) -> None:
        while not self.stop.is_set():
            number = next(self._names)
            name, scenario = f"d{number}", scenarios[number % len(scenarios)]
            try:
                tokens = open_dialogue(self.url, self.folder, name, scenario_context(scenario, "fair", None))
            except httpx.TransportError:
                sleep(0.1)
                continue
            self.scenario_of[name] = scenario
            with ThreadPoolExecutor() as pool:
                jobs = [
                    pool.submit(self._run_agent, scenario, agent, token) for agent, token in tokens.items()
                ]
            for job in jobs:
                job.result()

    def _run_agent(self, scenario: Scenario, agent: str, token: str) -> None:
        trial = self

        class Logged(Connection):
            def submit(self, dialogue: str, move: Move) -> None:
                super().submit(dialogue, move)
                trial.acknowledged.append((dialogue, move))
                trial.move_acknowledged.set()

        def log_status(response: httpx.Response) -> None:
            self.statuses += [response.status_code] * (response.request.method == "POST")

        with closing(Logged(self.url, token, patience=60)) as connection:
            connection._http.event_hooks["response"].append(log_status)
            take_part(connection, connection.admission(), Agent(scenario.party(agent), Search(3600)))

    def tally(self) -> Tally:
        with closing(Store(self.folder / "moot.db")) as store:
            stored = {name: list(map(json.loads, store.moves(name))) for name in self.scenario_of}
        scenarios = {id(scenario): scenario for scenario in self.scenario_of.values()}
        expected = {key: argue(scenario).record.as_json()["moves"] for key, scenario in scenarios.items()}
        return Tally(
            dialogues=len(stored),
            acknowledged=len(self.acknowledged),
            repeats=self.statuses.count(200),
            lost=sum(stored[name][m.id - 1 : m.id] != [m.as_json()] for name, m in self.acknowledged),
            different=sum(
                stored[name] != expected[id(scenario)] for name, scenario in self.scenario_of.items()
            ),
        )


def run_with_kills(folder: Path, kills: int, seed: int = 0) -> Tally:
    """Kill and restart the server this many times. Each kill is up to 0.2 s after it acknowledges its first move."""
    random, scenarios = Random(seed), [read_scenario(path) for path in sorted(TRAVEL.glob("*/run-[12].toml"))]
    trial, jobs = None, []
    with ThreadPoolExecutor(AT_ONCE) as pool:
        for restarts in range(kills + 1):
            with server(folder, "--port", httpx.URL(trial.url).port if trial else 0) as (_, url):
                if trial is None:
                    trial = Trial(folder, url)
                    jobs = [pool.submit(trial.hold_dialogues, scenarios) for _ in range(AT_ONCE)]
                trial.move_acknowledged.clear()
                if not trial.move_acknowledged.wait(60) or restarts == kills:
                    trial.stop.set()
                    for job in jobs:
                        job.result()
                    assert restarts == kills, "The agents did not resume."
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
        tally = run_with_kills(Path(folder), options.kills, options.seed)
    print(f"{options.kills} kills, {tally.dialogues} dialogues, {tally.acknowledged} moves acknowledged")
    print(f"{tally.repeats} moves were stored, sent again after a kill, and recognised")
    print(f"{tally.lost} acknowledged moves lost; {tally.different} records differ from argue's")
    sys.exit(bool(tally.lost or tally.different))


if __name__ == "__main__":
    main()
