"""No domain, problem, plan or scenario raises anything but our own error."""

import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzzing import CASES, SAMPLES, judge, judge_mutant, read_scenario_mutant

samples = st.integers(0, 99)
edits = st.lists(
    st.tuples(st.integers(0, 999), st.integers(0, 4), st.integers(0, 999)), min_size=1, max_size=3
)


@settings(max_examples=1000)
@given(samples, st.integers(0, 2), edits)
def test_mutated_files(sample, which, edits):
    judge_mutant(sample, which, edits)


@given(st.integers(0, 2), st.text() | st.text("()[]:;.-? \n01ae"))
def test_arbitrary_text(which, text):
    judge(*(text if index == which else clean for index, clean in enumerate(SAMPLES[0])))


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    return shutil.copytree(CASES / "dialogues", tmp_path_factory.mktemp("fuzzing") / "dialogues")


@settings(max_examples=400)
@given(samples, edits)
def test_mutated_scenarios(copies, sample, edits):
    read_scenario_mutant(copies, sample, edits)
