"""Libraries on disk: the folders that users keep, and the cache."""

import json
from dataclasses import replace
from fractions import Fraction

import pytest

from planning import InputError, Value, parse_plan
from planning.library import Library, Planner, read_library, write_library
from planning.library.attempt import Found
from planning.library.budget import Budget
from planning.library.cache import load_entry, store_entry
from planning.model.expression import Atom
from planning.model.norm import Deadline
from tests.planning.small_tasks import routes, stops
from tests.support import SAMPLES

PLANS = tuple(
    parse_plan(f"0: (drive home stop{n}) [{n}.25]\n{n}.251: (drive stop{n} town) [{n}.25]") for n in (1, 2)
)
LIBRARY = Library(PLANS, ("tamer", "aries"), "enough")


def test_a_library_of_format_1_opens():
    library = read_library(SAMPLES / "library-1")
    assert library == LIBRARY and [plan.name for plan in library] == ["plan-1", "plan-2"]


def test_a_library_reads_back_from_its_folder_or_its_index(tmp_path):
    write_library(LIBRARY, tmp_path / "new")
    assert read_library(tmp_path / "new") == read_library(tmp_path / "new" / "index.json") == LIBRARY


def test_what_is_known_of_the_optimum_reads_back_exactly(tmp_path):
    library = replace(LIBRARY, lower_bound=Fraction(7, 3), optimal=True, proved_by="kairos", cut_short=True)
    write_library(library, tmp_path)
    store_entry(tmp_path / "entry", library, None)
    assert read_library(tmp_path) == load_entry(tmp_path / "entry", routes(), 60) == library


def test_a_smaller_library_replaces_the_old_one_and_spares_other_files(tmp_path):
    write_library(LIBRARY, tmp_path)
    (tmp_path / "plan-3.plan").write_text("; mine")
    write_library(Library(PLANS[1:], ("aries",)), tmp_path)
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == [
        "index.json",
        "plan-1.plan",
        "plan-3.plan",
    ]
    assert stops(read_library(tmp_path)) == [2]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"format": 2, "plans": []}', "has format 2, and this planmoot reads format 1"),
        ('{"format": 1,\n "plans": [}', "index.json:2:12: this is not JSON"),
        ('{"format": 1, "plans": ["a.plan"]}', "each of the plans must look like"),
        ('{"format": 1, "plans": [], "stopped": []}', "stopped must be one of"),
        ('{"format": 1, "plans": [], "lower_bound": "1e999999999"}', "lower_bound must look like"),
        ('{"name": "my-package"}', "not the index of a plan library"),
    ],
)
def test_a_bad_index_is_refused_and_never_overwritten(tmp_path, text, words):
    (tmp_path / "index.json").write_text(text)
    with pytest.raises(InputError, match=words):
        read_library(tmp_path)
    with pytest.raises(InputError, match="would replace this file"):
        write_library(LIBRARY, tmp_path)
    assert (tmp_path / "index.json").read_text() == text


def test_a_cache_entry_of_format_1_opens():
    assert load_entry(SAMPLES / "cached-library-1.json", routes(), 60) == LIBRARY


def test_a_cached_plan_that_is_not_valid_is_a_miss():
    assert load_entry(SAMPLES / "cached-library-1.json", routes(1), 60) is None


def test_a_library_cut_short_is_not_used_when_there_is_more_time(tmp_path):
    short = replace(LIBRARY, stopped="time-limit")
    store_entry(tmp_path / "entry", short, cut_at=10)
    assert [load_entry(tmp_path / "entry", routes(), limit) for limit in (5, 10, 20)] == [short, short, None]


@pytest.fixture
def searches(tmp_path, monkeypatch):
    """The searches made, each of which finds the first route."""

    def search(scheduler, *_):
        made.append(scheduler)
        scheduler.receive(scheduler.take(), Found(PLANS[0]), 0.1)
        return False

    made = []
    monkeypatch.setenv("PLANMOOT_CACHE", str(tmp_path))
    monkeypatch.setattr("planning.library.planner.search", search)
    return made


def test_the_same_request_is_searched_once(searches):
    assert Planner().solve(routes(), Budget(plans=5)) == Planner().solve(routes(), Budget(plans=5))
    assert len(searches) == 1


def test_any_change_to_the_request_is_searched_anew(searches):
    Planner().solve(routes(), Budget(plans=5))
    Planner().solve(routes(5), Budget(plans=5))
    Planner().solve(routes().with_norms(Deadline("noon", Fraction(12))), Budget(plans=5))
    Planner().solve(routes(), Budget(plans=2))
    Planner().solve(routes(), Budget(plans=5), values=[Value("safety", promoted_if=Atom("insured"))])
    Planner(seed=1).solve(routes(), Budget(plans=5))
    Planner(cache=False).solve(routes(), Budget(plans=5))
    assert len(searches) == 7


def test_what_a_command_finds_is_not_cached(searches, tmp_path):
    assert Planner(["sh {domain} {problem}"]).solve(routes(), Budget(plans=5))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: "\0" * len(text),
        lambda text: "[]",
        lambda text: text.replace("no-more-found", "enough"),
        lambda text: json.dumps(json.loads(text) | {"format": 99}),
    ],
)
def test_a_damaged_entry_is_a_miss_and_is_mended(searches, tmp_path, damage):
    first = Planner().solve(routes(), Budget(plans=5))
    (entry,) = tmp_path.rglob("*.json")
    entry.write_text(damage(entry.read_text()))
    assert Planner().solve(routes(), Budget(plans=5)) == Planner().solve(routes(), Budget(plans=5)) == first
    assert len(searches) == 2


def test_a_cache_that_cannot_be_written_is_no_error(searches, tmp_path):
    (tmp_path / "libraries").touch()
    assert stops(Planner().solve(routes(), Budget(plans=5))) == [1]
