"""The classic rules against the published tables, under every strategy, and the bundled study."""

import csv
import re

import pytest

from dialogue import STRATEGIES, argue, copy_example, read_scenario, run_experiment
from dialogue.experiment.published import read_published
from planning import InputError
from tests.pages import ROOT
from tests.support import CASES, SAMPLES, run

with (CASES / "travel/results.tsv").open() as table:
    EXPECTED = {(r["case"] + r["run"], r["starter"]): r for r in csv.DictReader(table, delimiter="\t")}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return run_experiment(
        copy_example("study", tmp_path_factory.mktemp("study")).with_name("experiment.toml")
    )


def rows(study, strategy):
    return [row for row in study.rows if row.strategy == strategy]


@pytest.mark.parametrize("strategy", ["decisive", "s1", "s2", "shuffled", "random"])
def test_every_strategy_gives_the_40_outcomes_and_sequences(study, strategy):
    ours = {(row.scenario, row.starter): (row.plan or "none", row.sequence) for row in rows(study, strategy)}
    assert ours == {key: (row["plan"], row["sequence"]) for key, row in EXPECTED.items()}


def test_so_does_learned_on_the_cases_as_they_were_first_written():
    for (name, starter), row in EXPECTED.items():
        scenario = read_scenario(CASES / "travel" / name[0] / f"run-{name[1]}.toml")
        outcome = argue(scenario, starter=starter, rules="classic", strategy="learned")
        assert (outcome.plan.name if outcome.agreed else "none") == row["plan"]
        assert not outcome.revisions


def test_no_strategy_is_left_out(study):
    assert {row.strategy for row in study.rows} | {"learned"} == set(STRATEGIES)


@pytest.mark.parametrize("strategy", ["s1", "s2"])
def test_case_a_takes_as_many_questions_as_published(study, strategy):
    assert [row.questions for row in rows(study, strategy) if row.scenario[0] == "A"] == [1] * 8 + [3] * 2


@pytest.mark.parametrize(("strategy", "published"), [("s1", 113), ("s2", 137)])
def test_case_d_is_a_tie_although_the_published_one_is_not(study, strategy, published):
    assert sum(row.questions for row in rows(study, strategy) if row.scenario[0] == "D") == 42
    assert sum(row.questions[strategy] for row in study.published if row.scenario[0] == "D") == published


def test_the_floor_is_the_rejections_and_one_question_about_alternatives(study):
    assert all(row.floor == row.sequence.count("x") + 1 <= row.questions for row in study.rows)
    assert sum(row.floor for row in rows(study, "decisive")) == 119
    assert sum(row.questions for row in rows(study, "decisive")) <= 1.1 * 119


def test_the_published_file_has_the_printed_figures_and_marks_just_the_misprints(study):
    assert len(study.published) == 40
    for printed in study.published:
        row = EXPECTED[printed.scenario, printed.starter]
        assert printed.questions == {name: int(row[f"printed_{name}"]) for name in ("s1", "s2", "random")}
        assert (printed.plan or "none") == row["printed_plan"]
        assert bool(printed.misprint) == row["note"].startswith("misprint")
        assert printed.misprint or printed.sequence == row["sequence"]


def test_the_page_shows_lines_that_the_command_prints(study):
    shown = re.search(r"(?s)```text\n(.*?)```", (ROOT / "docs/study.md").read_text())[1].splitlines()
    assert len(shown) > 5
    assert set(shown) - set(str(study).splitlines()) == {"..."}


def test_the_classic_rules_are_for_two():
    result = run("argue", CASES / "dialogues/three-parties/scenario.toml", "--rules", "classic")
    assert (result.exit_code, result.stderr) == (2, "The classic rules are for two agents, not 3.\n")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [(",23,", ",many,", ":2:1: the column s1"), ('"', "", ":2:1: .* Put a sequence in quotes")],
)
def test_a_bad_published_row_names_its_line(tmp_path, old, new, message):
    (tmp_path / "p.csv").write_text((SAMPLES / "experiment-1/published.csv").read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        read_published(tmp_path / "p.csv")
