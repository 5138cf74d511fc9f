"""`planmoot risk` as users type it."""

from xml.etree import ElementTree

import pytest

from dialogue import copy_example
from tests.dialogue.results.gates import answer
from tests.support import run

BAKERY = ("risk", "domains/bakery/domain.pddl", "baker.pddl", "gas.plan")


@pytest.fixture(autouse=True)
def in_the_bakery(tmp_path, monkeypatch):
    monkeypatch.chdir(copy_example("bakery", tmp_path).parent)


def test_a_number_and_a_pattern_name_the_same_step():
    by_number, by_pattern = (
        answer(*BAKERY, "--vary", f"{step}=10..30", "--deadline", 65) for step in (1, "(mix ?loaf)")
    )
    assert by_number == by_pattern
    assert (by_number["guarantee"], by_number["on_time"]) == ("none", pytest.approx(0.75, abs=0.01))


def test_the_plot_is_a_picture_that_replaces_only_a_plot(tmp_path):
    words = (*BAKERY, "--vary", "1=10..12..30", "--deadline", 65, "--plot", plot := tmp_path / "risk.svg")
    assert [run(*words).exit_code for _ in range(2)] == [0, 0]
    assert "(mix rye)" in "".join(ElementTree.parse(plot).getroot().itertext())
    plot.write_text("<svg/>")
    assert (run(*words).exit_code, plot.read_text()) == (2, "<svg/>")


@pytest.mark.parametrize(
    "text",
    ["1", "1=10", "1=10-25", "1=25..10", "1=a..b", "1=1...2", "1=1..nan", "=1..2", "7=1..2", "mixx=1..2"],
)
def test_a_bad_range_has_status_2(text):
    result = run(*BAKERY, "--vary", text)
    assert (result.exit_code, result.stdout) == (2, "")


def test_something_has_to_vary():
    result = run(*BAKERY)
    assert (result.exit_code, "--vary" in result.stderr) == (2, True)


def test_a_plan_that_is_wrong_in_its_steps_has_status_1(tmp_path):
    (plan := tmp_path / "short.plan").write_text("0: (mix rye) [20]")
    assert answer(*BAKERY[:-1], plan, "--vary", "1=10..30", status=1)["on_time"] == 0
