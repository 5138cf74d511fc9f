"""Compare the server's speed with a bare endpoint's, and measure the cost of a move as the record grows.

    python -m benchmarks.server [--dialogues 200] [--rounds 3] [--folder DIR]

Both servers are FastAPI under uvicorn, on SQLite with the same settings, and get the same requests. The bare one
commits each body as a row. A folder in memory, such as /dev/shm, takes the disk out of the comparison.
"""

import argparse
import asyncio
import gc
import json
import multiprocessing
import socket
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import NamedTuple

import httpx
import psutil
import uvicorn
from fastapi import FastAPI, Request, Response

from benchmarks.server_kills import TRAVEL, open_dialogue, server
from dialogue import Move, Record, argue, read_scenario
from dialogue.cli.serve import GC_THRESHOLD
from dialogue.games.plan.protocol.content import Query, Statement, Verdict
from dialogue.games.plan.protocol.state import Duty, PlanState
from dialogue.referee.loop import converse


class Cost(NamedTuple):
    moves_a_second: float
    cpu_ms_a_move: float


def _run_bare_server(path: Path, listener: socket.socket) -> None:
    gc.set_threshold(GC_THRESHOLD)
    db, app = sqlite3.connect(path), FastAPI()
    db.executescript(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "PRAGMA fullfsync = ON; CREATE TABLE moves (dialogue TEXT, move BLOB)"
    )

    @app.post("/v1/dialogues/{name}/moves")
    async def commit(name: str, request: Request) -> Response:
        body = await request.body()
        with db:
            db.execute("INSERT INTO moves VALUES (?, ?)", (name, body))
        return Response("{}", 201)

    uvicorn.Server(uvicorn.Config(app, log_level="error", access_log=False)).run([listener])


@contextmanager
def bare_server(folder: Path) -> Iterator[tuple[int, int]]:
    with socket.create_server(("127.0.0.1", 0), backlog=2048) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        process = multiprocessing.Process(target=_run_bare_server, args=(folder / "bare.db", listener))
        process.start()
        try:
            httpx.get(f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=60)
            yield process.pid or 0, listener.getsockname()[1]
        finally:
            process.kill()
            process.join()


def requests(url: str, folder: Path, name: str, record: Record) -> list[bytes]:
    """Open a dialogue, and build the bytes of its requests in advance, so that the clients use almost no CPU."""
    tokens, found = open_dialogue(url, folder, name, record.context), []
    for move in record.moves:
        body = json.dumps(move.as_json())
        head = f"POST /v1/dialogues/{name}/moves HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n"
        found.append(f"{head}Authorization: Bearer {tokens[move.speaker]}\r\n\r\n{body}".encode())
    return found


async def _send(port: int, dialogue: Sequence[bytes]) -> None:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for request in dialogue:
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(head.split(b"content-length: ")[1].split(b"\r")[0]))
        assert head.startswith(b"HTTP/1.1 201"), body
    writer.close()


def cost(pid: int, port: int, dialogues: Sequence[Sequence[bytes]]) -> Cost:
    """Send all the dialogues at once. Each waits until a move is acknowledged before it sends the next."""

    async def send_all() -> None:
        await asyncio.gather(*(_send(port, dialogue) for dialogue in dialogues))

    def cpu() -> float:
        return sum(psutil.Process(pid).cpu_times()[:2])

    moves, began, used = sum(map(len, dialogues)), perf_counter(), cpu()
    asyncio.run(send_all())
    return Cost(moves / (perf_counter() - began), 1000 * (cpu() - used) / moves)


class _NeverAgreeing:
    """The starter proposes one plan at later and later times. The other agent questions and rejects each proposal."""

    def __init__(self, model: Record, proposals: int) -> None:
        self.model, self.proposals = model, proposals
        self.first = next(move for move in model.moves if move.locution == "propose_plan")

    def hear(self, move: Move, state: PlanState) -> None:
        pass

    def speak(self, state: PlanState) -> Move:
        agent, duty, number, _ = state.turn
        made, move = len(state.table), Move(state.moves + 1, agent, "assert", Statement(number))
        if duty in (Duty.OPEN, Duty.ENTER):
            return self.model.moves[state.moves]
        if duty is Duty.TABLE and agent == self.first.speaker and made < min(state.round, self.proposals):
            scheme = self.first.content.scheme
            later = tuple(replace(step, start=step.start + made) for step in scheme.steps)
            return replace(
                self.first,
                id=move.id,
                content=replace(self.first.content, scheme=replace(scheme, steps=later)),
            )
        if duty is Duty.EVALUATE and number and not state.entry(number).asked:
            return replace(move, locution="question", content=Query(number), question="CQAO-05")
        if duty is Duty.EVALUATE and number:
            return replace(move, locution="reject_proposal", content=Verdict(number))
        return self.model.protocol.silence(state, agent) if duty is Duty.LEAVE else move


def long_record(model: Record, proposals: int) -> Record:
    return converse(model.context, dict.fromkeys(model.context.agents, _NeverAgreeing(model, proposals)))[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dialogues", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--proposals", type=int, default=990, help="in the long dialogue")
    parser.add_argument("--folder", help="where the databases go")
    options = parser.parse_args()
    records = [argue(read_scenario(path)).record for path in sorted(TRAVEL.glob("*/run-1.toml"))]
    with (
        tempfile.TemporaryDirectory(dir=options.folder) as name,
        server(folder := Path(name), "--rate", 10**6) as (process, url),
        bare_server(folder) as bare,
    ):
        ours, costs = (process.pid, httpx.URL(url).port or 0), []
        for turn in range(options.rounds):
            load = [
                requests(url, folder, f"d{turn}-{n}", records[n % len(records)])
                for n in range(options.dialogues)
            ]
            costs.append((cost(*ours, load), cost(*bare, load)))
            for label, (rate, cpu) in zip(("planmoot", "bare"), costs[-1], strict=True):
                print(f"{label:9}{sum(map(len, load))} moves  {rate:6.0f} a second  {cpu:.2f} ms of CPU each")
        speed = median(own.moves_a_second / peer.moves_a_second for own, peer in costs)
        cpu_speed = median(peer.cpu_ms_a_move / own.cpu_ms_a_move for own, peer in costs)
        print(f"Moves a second, as a ratio to bare: {speed:.2f}")
        print(f"Moves a CPU second, as a ratio to bare: {cpu_speed:.2f}\n")
        long = requests(url, folder, "long", long_record(records[0], options.proposals))
        size = len(long) // 5
        for start in range(0, 5 * size, size):
            part = [long[start : start + size]]
            own, peer = cost(*ours, part).cpu_ms_a_move, cost(*bare, part).cpu_ms_a_move
            print(
                f"Moves {start + 1:5} to {start + size:5}: {own:.2f} ms of CPU each, {own / peer:.2f} times bare"
            )


if __name__ == "__main__":
    main()
