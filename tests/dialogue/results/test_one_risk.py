"""A page and `planmoot risk --result` give one risk for one plan. A page that knows less says so, with no figure."""

import html
import json
import re

import pytest

from dialogue import read_record
from dialogue.referee.game import outcome_of
from tests.dialogue.results.gates import CLOCK, GATE, TWO_ESTIMATES, agreed, answer, stand, uncertain
from tests.support import SAMPLES, run

SHARES = "share_risk = true\n"
MOP = uncertain("cleaner", "fetch-mop", 1, 65)
DEADLINE = '[[agents.second.norms]]\nname = "shift"\ndeadline = 45\n'


def both_share():
    job = stand(SHARES + MOP)
    job.firms["airline"].table = SHARES + uncertain("airline", "seat", 15, 30)
    return job


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page.read_text())).split())


@pytest.mark.parametrize("news", [(), ("--now", 1, "--starts", "2=33")], ids=["agreed", "running"])
@pytest.mark.parametrize(
    ("job", "agent"),
    [
        (TWO_ESTIMATES._replace(second=GATE.second + uncertain("second", "board", 15, 50)), None),
        (GATE._replace(second=GATE.second + uncertain("second")), None),
        (both_share(), None),
        (both_share(), "airline"),
        (stand(MOP), "cleaner"),
    ],
    ids=["estimates", "range", "shared-page", "own-page-with-outline", "own-page"],
)
def test_the_page_says_what_the_command_says(tmp_path, job, agent, news):
    folder = agreed(job, tmp_path)
    if news:
        answer("reconvene", folder, *news, "--out", folder := tmp_path / "later")
    printed = run("risk", "--result", folder, *(("--agent", agent) if agent else ())).stdout
    page = text_of(folder / (f"{agent}/part.html" if agent else "report.html"))
    guarantee, chance = (
        re.search(rf"^{start}.*", printed, re.MULTILINE)[0] for start in ("Guar", ".*ends validly")
    )
    assert guarantee.partition(". ")[2] in page and chance in page
    assert re.search(r"It ends by .*, as agreed.*", printed)[0] in page
    assert f"95% of the outcomes end by {re.search('95% by (.*)', printed)[1]}." in page


def test_a_page_that_lacks_a_private_norm_says_so_and_gives_no_chance(tmp_path):
    folder = agreed(GATE._replace(second=GATE.second + uncertain("second", longest=30) + DEADLINE), tmp_path)
    assert answer("risk", "--result", folder)["guarantee"] == "none"
    page = text_of(folder / "report.html")
    assert "in a way that the record does not show" in page
    assert not re.search("validly|as agreed|every outcome|valid: |shift", page)


def test_a_deadline_that_only_looks_like_the_agreed_end_is_explained(tmp_path):
    folder = agreed(
        GATE._replace(second=GATE.second + uncertain("second", shortest=10, longest=12) + CLOCK), tmp_path
    )
    printed = run("risk", "--result", folder, "--deadline", "06:30").stdout
    assert "in 0.0% of" in printed and "Try --deadline 30.001." in printed


def test_a_stored_record_with_a_chance_is_read_whole():
    file = SAMPLES / "record-with-chance.json"
    stored, record = json.loads(file.read_text()), read_record(file)
    assert record.as_json() == {key: stored[key] for key in ("format", "context", "moves")}
    assert outcome_of(record).chances == {"first": 76, "second": 76}
