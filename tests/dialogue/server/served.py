"""Helpers that open a dialogue on a running server, and run its agents in threads."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx

from benchmarks.server_kills import open_dialogue
from dialogue import join
from dialogue.server.hosting import context_among

_names = count()


class Dialogue:
    """A new dialogue on a running server, with each agent's token."""

    def __init__(self, url, folder, among, rules=None):
        self.url, self.name = url, f"d{next(_names)}"
        self.tokens = open_dialogue(url, folder, self.name, context_among(among, None, rules))

    def ask(self, agent, method, path, **request):
        return ask(self.url, self.tokens[agent], method, f"dialogues/{self.name}/{path}", **request)

    def get(self, agent, path, **params):
        return self.ask(agent, "GET", path, params=params).raise_for_status().json()

    def post(self, move):
        return self.ask(move.speaker, "POST", "moves", json=move.as_json())

    def replay(self, moves):
        assert [self.post(move).status_code for move in moves] == [201] * len(moves)

    def joined(self, scenario):
        """Let every agent join the dialogue, and return each agent's outcome."""
        with ThreadPoolExecutor(len(self.tokens)) as pool:
            jobs = {
                a: pool.submit(join, self.url, scenario, a, t, patience=5) for a, t in self.tokens.items()
            }
        return {agent: job.result() for agent, job in jobs.items()}


def ask(url, token, method, path, **request):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.request(
        method, f"{url}/v1/{path}", headers=headers, verify=False, trust_env=False, **request
    )


def refusal(response):
    return response.status_code, response.json()["rule"]
