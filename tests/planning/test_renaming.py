import pytest

from planning import check, domain_text, parse_task, problem_text, read_plan, read_task
from planning.model.renaming import Renaming, declared_names
from tests.support import CASES, run


def is_well_formed(folder):
    return run("check", folder / "domain.pddl", folder / "problem.pddl").exit_code == 0


FOLDERS = sorted(path.parent for path in CASES.glob("plans/*/domain.pddl") if is_well_formed(path.parent))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_renamed_task_has_no_old_name_and_judges_plans_the_same(folder):
    task = read_task(folder / "domain.pddl", folder / "problem.pddl")
    names = Renaming(
        **{kind: {name: f"new-{name}" for name in own} for kind, own in declared_names(task).items()}
    )
    renamed = names(task)
    assert parse_task(domain_text(renamed), problem_text(renamed)) == renamed
    assert names.inverse(renamed) == task
    for plan in map(read_plan, folder.glob("*.plan")):
        assert [f.question for f in check(renamed, names(plan)).faults] == [
            f.question for f in check(task, plan).faults
        ]


def test_going_back_keeps_apart_an_old_name_that_is_now_in_use():
    assert Renaming(objects={"patient": "case"}).inverse.objects == {"case": "patient", "patient": "case"}
