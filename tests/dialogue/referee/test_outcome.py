"""One outcome for all games: its text, its JSON, its page and its exports say the same."""

import csv
import json
import re
from dataclasses import dataclass

import pytest
from mypy import api

from dialogue import GameOutcome, export
from dialogue.referee.game import game_of, outcome_of
from dialogue.referee.summary import summary
from tests.dialogue.games.plan.small_jobs import BOTH, DONE, OTHER, Job, act, norm
from tests.dialogue.report.records import KINDS
from tests.pages import ROOT
from tests.support import run

USE = """
from dialogue import argue, bargain, deliberate, join, play, read_scenario

scenario = read_scenario("scenario.toml")
for outcome in argue(scenario, rules="handover"), play(scenario, "mine"), join("", scenario, "", ""), bargain(scenario):
    if outcome.plan and outcome.entry:
        print(outcome.plan.step(2), outcome.makespan, outcome.entry.proposal, outcome.part_for("fuel"))
    print([revision.about for revision in outcome.revisions], deliberate(scenario).attitudes.common)
argue(scenario).revisons
"""


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"markup"}))
def test_the_text_the_json_the_page_and_the_export_agree(kind):
    record = KINDS[kind]()
    outcome = outcome_of(record)
    text, data, page = summary(outcome), outcome.as_json(), game_of(record.context.protocol).report(outcome)
    assert text.startswith(f"{page.headline}.") and page.agreed is data["agreed"]
    if data["plan"]:
        ids = [step["id"] for step in data["plan"]["steps"]]
        assert [row.split()[0] for row in text.splitlines()[2 : 2 + len(ids)]] == ids
        assert [bar.id for bar in page.chart.bars] == ids
        assert [(bar.leeway.slack, list(bar.waits_for)) for bar in page.chart.bars] == [
            (step["slack"], step["waits_for"]) for step in data["plan"]["steps"]
        ]
        assert [row["id"] for row in csv.DictReader(export(record, "csv").splitlines())] == ids
    if data.get("unblock"):
        assert set(data["unblock"]["because"]) <= set(page.findings)
        assert all(sentence in " ".join(text.split()) for sentence in data["unblock"]["because"])


def test_a_norm_that_was_never_invoked_changes_no_slack_and_only_the_terminal_tells_of_it(tmp_path):
    """The norm makes `sand` end before `saw` does, and `saw` is followed by `post`."""
    actions = act("saw", 30, "", "(at end (ready))") + act("post", 20, "(at start (ready))", DONE)
    job = Job(
        actions + act("sand", 10, "", OTHER), "0: (sand) [10]; 0: (saw) [30]; 30.001: (post) [20]", goal=BOTH
    )
    texts, pages = [], []
    for name, rule in (("free", ""), ("bound", norm('always = "(imply (ready) (other))"'))):
        job._replace(second=rule).scenario(tmp_path / name)
        texts.append(run("argue", tmp_path / name / "scenario.toml", "--out", tmp_path / name / "out").stdout)
        pages.append((tmp_path / name / "out/report.html").read_text())
        steps = json.loads((tmp_path / name / "out/dialogue.json").read_text())["plan"]["steps"]
        assert [(round(step["slack"]), step["waits_for"]) for step in steps] == [(40, []), (0, []), (0, [2])]
    assert re.search(r"S1 +0 +10 +40 +\(sand\)", texts[0])
    warning = "  The slack counts only what was said. An agent's own model leaves less for S1 (20).\n"
    assert warning in texts[1] and texts[1].replace(warning, "") == texts[0]
    printed = json.loads(run("argue", tmp_path / "bound/scenario.toml", "--json").stdout)
    assert round(printed["own_slack"]["S1"]) == 20
    assert "own_slack" not in (tmp_path / "bound/out/dialogue.json").read_text()
    assert pages[0] == pages[1] and "Slack and latest starts count only what was said." in pages[0]


def test_a_record_with_no_deal_does_not_count_as_agreed():
    assert not outcome_of(KINDS["no deal"]()).agreed


def test_a_users_game_may_give_a_member_as_a_field_or_as_a_property():
    @dataclass(frozen=True)
    class Lost(GameOutcome):
        reason: str

        @property
        def obstacles(self):
            return ["Nobody bid."]

    assert (
        summary(Lost(KINDS["agreement"](), "It was late.")) == "No agreement. It was late.\n  Nobody bid.\n"
    )


def test_mypy_knows_the_outcome_under_any_rules(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    (tmp_path / "use.py").write_text(USE)
    report, _, _ = api.run([str(tmp_path / "use.py")])
    (error,) = (line for line in report.splitlines() if ": error:" in line)
    assert 'has no attribute "revisons"' in error
