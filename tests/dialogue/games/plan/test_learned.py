"""`--strategy learned`: its memory file, what it does with what it knows, and the five promises."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogue import Memory, argue, read_memory, read_scenario, write_memory
from dialogue.beliefs.belief import Belief
from dialogue.beliefs.settlement import Settlement
from dialogue.games.plan.learning.memory import SPAN
from tests.dialogue.games.plan.random_scenarios import scenario
from tests.dialogue.games.plan.test_promises import broken_promises
from tests.support import CASES, SAMPLES, run

ALIGNED, DIFFERING = (CASES / f"travel/{case}/run-1.toml" for case in "AB")
SAMPLE = SAMPLES / "memory-1.json"


def trained(*worlds):
    memory = Memory()
    for world in worlds:
        argue(world, strategy="learned", memory=memory)
    return memory


def asked_ahead(outcome):
    """The topics raised before any plan that rests on them."""
    ahead = (move for move in outcome.record.moves if move.text.startswith("We have differed before"))
    return {belief.about for move in ahead for belief in move.content.beliefs}


def test_a_first_meeting_goes_as_with_decisive():
    for world in (read_scenario(DIFFERING), *map(scenario, range(5))):
        assert argue(world, strategy="learned", memory=Memory()).record == argue(world).record


def test_a_second_meeting_asks_ahead_and_reaches_the_same_plan_with_fewer_challenges():
    world = read_scenario(DIFFERING)
    usual, learned = argue(world), argue(world, strategy="learned", memory=trained(world))
    assert set() < asked_ahead(learned) <= {settlement.about for settlement in usual.settlements}
    assert learned.plan == usual.plan
    challenges = [
        [move.locution for move in each.record.moves].count("challenge") for each in (learned, usual)
    ]
    assert challenges[0] < challenges[1]


@settings(max_examples=8)
@given(seed=st.integers(0, 10**6), same_partner=st.booleans())
def test_the_promises_hold_whether_the_memory_is_right_or_wrong(seed, same_partner):
    """Other seeds have agents of the same names, with other beliefs and values."""
    world = scenario(seed)
    memory = trained(*([world] * 2 if same_partner else map(scenario, range(seed + 1, seed + 5))))

    def learned(starter):
        return argue(world, starter=starter, strategy="learned", memory=deepcopy(memory))

    assert broken_promises(world, learned) == []


def test_a_memory_that_the_dialogue_does_not_confirm_costs_no_move():
    memory, aligned = trained(*[read_scenario(DIFFERING)] * 3), read_scenario(ALIGNED)
    assert argue(aligned, strategy="learned", memory=memory).record == argue(aligned).record


def test_a_partner_that_changes_its_mind_is_in_time_believed():
    def heard(claim):
        return [
            Settlement("(hours j4)", {"john": Belief("(hours j4)", "6"), "paul": Belief("(hours j4)", claim)})
        ]

    johns = read_memory(SAMPLE).of("john")
    assert johns.are_as_remembered("john", heard("8")) and not johns.are_as_remembered("john", heard("7"))
    for _ in range(SPAN):
        johns = johns.after("john", heard("7"))
    assert johns.are_as_remembered("john", heard("7")) and not johns.are_as_remembered("john", heard("8"))


def test_what_was_discussed_with_one_partner_is_not_raised_with_a_stranger(tmp_path):
    shutil.copytree(CASES / "travel", tmp_path, dirs_exist_ok=True)
    file = tmp_path / "B/run-1.toml"
    file.write_text(file.read_text().replace("agents.paul", "agents.ringo"))
    assert not asked_ahead(argue(read_scenario(file), strategy="learned", memory=read_memory(SAMPLE)))


def test_the_sample_knows_what_paul_defends(tmp_path):
    memory = read_memory(SAMPLE)
    johns = memory.of("john")
    assert johns.contests("paul", Belief("(hours j4)", "6")) == 1
    assert johns.contests("paul", Belief("(hours j4)", "8")) == 0
    assert asked_ahead(argue(read_scenario(DIFFERING), strategy="learned", memory=deepcopy(memory)))
    write_memory(tmp_path / "again.json", memory)
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(SAMPLE.read_text())


def test_the_command_keeps_in_its_file_all_that_the_agents_learn(tmp_path):
    file, world = tmp_path / "memory.json", read_scenario(DIFFERING)
    for _ in range(3):
        assert run("argue", DIFFERING, "--strategy", "learned", "--memory", file).exit_code == 0
    assert read_memory(file) == trained(world, world, world)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "reads memories of format 1, not 2"),
        ('"format": 1,', '"format": 1', r"memory.json:3:2: this is not JSON"),
        ('"agents"', '"moves"', "this is not a memory"),
        ('"opening"', '"closing"', "an agent's frames are position and opening"),
        ('"Y"', '"Z"', "does not fit the frame position"),
        ('"count": ', '"count": -', "count"),
    ],
)
def test_a_bad_memory_gets_status_2_and_is_left_as_it_is(tmp_path, old, new, message):
    text, file = SAMPLE.read_text().replace(old, new), tmp_path / "memory.json"
    file.write_text(text)
    result = run("argue", DIFFERING, "--strategy", "learned", "--memory", file)
    assert (result.exit_code, file.read_text()) == (2, text)
    assert re.search(message, result.stderr)


def test_a_memory_and_the_strategy_need_each_other(tmp_path):
    assert "acts as decisive" in run("argue", ALIGNED, "--strategy", "learned").stderr
    assert "is for --strategy learned" in run("argue", ALIGNED, "--memory", tmp_path / "m.json").stderr


def test_runs_that_share_a_file_keep_each_others_lessons(tmp_path):
    file, worlds = tmp_path / "memory.json", [read_scenario(DIFFERING), scenario(1)]
    memories = [read_memory(file) for _ in worlds]
    for world, memory in zip(worlds, memories, strict=True):
        argue(world, strategy="learned", memory=memory)
    for memory in [*memories, *memories]:  # Writing again adds nothing twice.
        write_memory(file, memory)
    assert read_memory(file) == trained(*worlds)


def test_many_runs_at_once_are_all_counted(tmp_path):
    file, world = tmp_path / "memory.json", read_scenario(DIFFERING)
    memories = [read_memory(file) for _ in range(6)]
    for memory in memories:
        argue(world, strategy="learned", memory=memory)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(partial(write_memory, file), memories))

    def counters(memory):
        return [frame.counters for frame in memory.of(world.agents[0]).frames.values()]

    assert counters(read_memory(file)) == [tuple(6 * n for n in once) for once in counters(trained(world))]
    assert any(map(any, counters(trained(world))))
