"""However a command is cut short, it ends with its own status, one clear line, and no traceback."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from dialogue import copy_example, read_record
from planning.library import Planner
from planning.limits import TimeLimit
from planning.simulation.execution import Execution
from tests.support import CASES, COMMAND, RELEASED, run

STORED = RELEASED / "haulage/stored.toml"
MODEL = [RELEASED / "haulage/domains/haulage/domain.pddl", RELEASED / "haulage/carrier.pddl"]
PLAN = RELEASED / "library/plan-1.plan"
QUANTIFIER = CASES / "faults/limit-quantifier"


def forever(*args, **more):
    while True:
        pass


LIMITED = {
    "argue": [STORED],
    "team": [STORED],
    "negotiate": [STORED],
    "plans": [*MODEL, "--no-cache"],
    "ask": [*MODEL, PLAN, "CQPP-01"],
    "why": [*MODEL, PLAN, "--instead", PLAN],
    "repair": [*MODEL, PLAN, "--now", 3],
    "perturb": [*MODEL, "--plan", PLAN, "--out", "out"],
}


@pytest.mark.parametrize("command", LIMITED)
def test_work_that_never_ends_is_stopped_at_the_limit(command, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Execution, "run", forever)
    result = run(command, *LIMITED[command], "--time-limit", 0.05)
    assert result.exit_code == 3 and "limit" in result.output


def test_reading_counts_toward_the_limit(monkeypatch):
    monkeypatch.setattr("dialogue.cli.models.read_task", forever)
    assert run("ask", *LIMITED["ask"], "--time-limit", 0.05).exit_code == 3


@pytest.mark.parametrize("command", ["argue", "team", "negotiate"])
def test_a_dialogue_that_is_stopped_keeps_its_record(command, monkeypatch, tmp_path):
    monkeypatch.setattr(Execution, "run", forever)
    monkeypatch.setattr("dialogue.cli.argue._warn_of_failing_plans", lambda scenario: None)
    monkeypatch.setattr("dialogue.report.results.report_html", lambda record: "")
    result = run(command, STORED, "--time-limit", 1, "--json", "--out", tmp_path)
    data = json.loads(result.stdout)
    assert (result.exit_code, data["agreed"], data["out_of_time"]) == (3, False, True)
    assert read_record(tmp_path / "dialogue.json").final_state().floor


@pytest.mark.parametrize("command", ["argue", "team", "negotiate"])
def test_a_report_that_takes_too_long_does_not_cost_the_outcome(command, monkeypatch, tmp_path):
    words = [command, STORED, "--json", "--out", tmp_path]
    first = run(*words)
    assert (tmp_path / "report.html").exists()
    (tmp_path / "dialogue.json").unlink()
    monkeypatch.setattr("dialogue.report.results.report_html", forever)
    monkeypatch.setattr(TimeLimit, "with_grace", lambda limit, grace: TimeLimit(0.05))
    second = run(*words)
    assert second.exit_code == first.exit_code
    assert json.loads(second.stdout)["agreed"] == json.loads(first.stdout)["agreed"]
    assert "No time was left for the report" in second.stderr
    assert read_record(tmp_path / "dialogue.json").moves
    assert not (tmp_path / "report.html").exists()


def test_the_report_is_stopped_before_the_command_is(monkeypatch, tmp_path):
    monkeypatch.setattr("dialogue.report.results.report_html", forever)
    result = run("argue", STORED, "--json", "--out", tmp_path, "--time-limit", 2)
    assert json.loads(result.stdout)["moves"] and "No time was left for the report" in result.stderr


@pytest.mark.parametrize(
    "words",
    [
        ["plans", QUANTIFIER / "domain.pddl", QUANTIFIER / "problem.pddl"],
        ["argue", CASES / "faults/limit-agents/c1000.toml"],
    ],
    ids=["a large quantifier", "2,000 agents"],
)
def test_a_large_job_is_stopped(words):
    assert run(*words, "--time-limit", 0.2).exit_code == 3


def test_a_plugin_that_sleeps_is_stopped(tmp_path):
    (tmp_path / "slow.py").write_text(
        "import time\nfrom dialogue import strategy\nstrategy('slow')(lambda hearing: time.sleep(10**6))"
    )
    words = ["argue", STORED, "--plugin", tmp_path / "slow.py", "--strategy", "slow", "--time-limit", "3"]
    assert subprocess.run([*COMMAND, *words], capture_output=True).returncode == 3


@pytest.mark.parametrize(
    "words",
    [
        *([command, *words, "--time-limit"] for command, words in LIMITED.items()),
        ["experiment", RELEASED / "experiment/grid.toml", "--time-limit"],
        ["join", "http://127.0.0.1:1", STORED, "--token-file", "none", "--patience"],
        ["serve", "--db", "none", "--tokens", "none", "--timeout"],
    ],
    ids=lambda words: words[0],
)
def test_nan_is_no_limit(words):
    result = run(*words, "nan")
    assert result.exit_code == 2 and "nan is not a number of seconds" in result.stderr


@pytest.mark.parametrize(
    "words", [["questions"], ["--help"], ["export", RELEASED / "argue.json", "--format", "aif"]]
)
def test_a_closed_pipe_is_not_a_no(words):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *words], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="There is no /dev/full")
@pytest.mark.parametrize("words", [["check", *MODEL], ["--version"]])
def test_a_full_disk_under_the_output_is_one_line(words):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, *words], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "Input or output failed: no space left on device.\n")


@pytest.mark.parametrize("proxy", ["socks5://127.0.0.1:1", "socks4://127.0.0.1:1"])
def test_a_proxy_that_cannot_be_used_is_named(proxy, monkeypatch, tmp_path):
    monkeypatch.setenv("ALL_PROXY", proxy)
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setattr("dialogue.server.client._LOOPBACK", ())  # The proxy is not used for this machine.
    (tmp_path / "token").write_text(f"{'0' * 16}.{'0' * 64}")
    result = run(
        "join", "http://127.0.0.1:1", STORED, "--agent", "carrier", "--token-file", tmp_path / "token"
    )
    assert result.exit_code == 2 and "The proxy that ALL_PROXY" in result.stderr


NASTY = "x\\u001b[2J\\u009b\\nforged"


@pytest.mark.parametrize(
    "words",
    [["check"], ["timing"], ["repair", "--now", 5], ["ask", "CQPPT-03"], ["why", "--instead", PLAN]],
    ids=lambda words: words[0],
)
@pytest.mark.parametrize("deadline", [100, 200])
def test_names_cannot_steer_the_terminal_or_forge_a_line(words, deadline, tmp_path):
    text = (
        STORED.read_text()
        .replace('= "domains', f'= "{STORED.parent}/domains')
        .replace('"../', f'"{RELEASED}/')
    )
    text = re.sub(r'problem = "', f'problem = "{STORED.parent}/', text)
    text = text.replace("values.money", f'values."{NASTY}"').replace('"money"', f'"{NASTY}"')
    (tmp_path / "s.toml").write_text(
        f'{text}\n[[agents.shipper.norms]]\nname = "{NASTY}"\ndeadline = {deadline}'
    )
    result = run(words[0], "--scenario", tmp_path / "s.toml", PLAN, *words[1:])
    assert result.exit_code != 2 and not re.search("[\x1b\x9b]|^forged", result.output, re.MULTILINE)


def test_an_error_cannot_steer_the_terminal(tmp_path):
    (tmp_path / "s.toml").write_text(f'"{NASTY}" = 1')
    (tmp_path / "p.plan").write_text("0: (fly\x1b[2J van) [1]")
    for result in (run("argue", tmp_path / "s.toml"), run("check", *MODEL, tmp_path / "p.plan")):
        assert result.exit_code and not re.search("[\x1b\x9b]|^forged", result.output, re.MULTILINE)


@pytest.mark.parametrize("command", ["argue", "team"])
@pytest.mark.parametrize("cut_short", [True, False])
def test_an_agreement_says_whether_the_limit_cut_a_search_short(command, cut_short, monkeypatch, tmp_path):
    def solve(*args, real=Planner.solve, **options):
        return replace(real(*args, **options), cut_short=cut_short)

    monkeypatch.setattr(Planner, "solve", solve)
    scenario = copy_example("haulage", tmp_path / "example")
    result = run(command, scenario, "--out", tmp_path / "out")
    assert result.exit_code == 0 and ("The time limit cut the search short" in result.stdout) is cut_short
    assert ("time limit cut" in (tmp_path / "out/report.html").read_text()) is cut_short
    assert json.loads(run(command, scenario, "--json").stdout)["cut_short"] is cut_short
