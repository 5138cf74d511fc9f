"""One outcome for all games: its text, its JSON, its page and its exports say the same."""

import csv
from dataclasses import dataclass

import pytest
from mypy import api

from dialogue import GameOutcome, export
from dialogue.referee.game import game_of, outcome_of
from dialogue.referee.summary import summary
from tests.dialogue.report.records import KINDS
from tests.pages import ROOT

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
        assert [row["id"] for row in csv.DictReader(export(record, "csv").splitlines())] == ids
    if data.get("unblock"):
        assert set(data["unblock"]["because"]) <= set(page.findings)
        assert all(sentence in " ".join(text.split()) for sentence in data["unblock"]["because"])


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
