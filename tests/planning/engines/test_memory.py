"""A container's limit on memory, in the layouts of Linux's control groups."""

import psutil
import pytest

from planning.engines import workers
from planning.engines.memory import usable_memory

MB = 2**20
V1, V2 = "cgroup cgroup rw,memory", "cgroup2 cgroup2 rw"
V1_NO_LIMIT = 9223372036854771712


@pytest.mark.parametrize(
    ("groups", "top", "file_system", "files", "expected"),
    [
        ("0::/", "/", V2, {"memory.max": 300 * MB}, 300 * MB),
        ("0::/", "/", V2, {"memory.max": "max", "memory.high": 200 * MB}, 200 * MB),
        ("0::/pod/job", "/", V2, {"pod/job/memory.max": "max", "pod/memory.max": 100 * MB}, 100 * MB),
        ("0::/pod", "/", V2, {"pod/memory.max": "max", "other/memory.max": MB}, None),
        ("3:cpu:/\n2:memory:/docker/a", "/docker/a", V1, {"memory.limit_in_bytes": 300 * MB}, 300 * MB),
        ("2:memory:/docker/a/b", "/docker/a", V1, {"b/memory.limit_in_bytes": 50 * MB}, 50 * MB),
        ("2:cpu,memory:/job\n0::/", "/", V1, {"job/memory.limit_in_bytes": 70 * MB}, 70 * MB),
        ("2:memory:/", "/", V1, {"memory.limit_in_bytes": V1_NO_LIMIT}, None),
        ("nonsense", "/", V2, {}, None),
    ],
)
def test_the_lowest_limit_above_the_process_counts(groups, top, file_system, files, expected, tmp_path):
    (tmp_path / "cgroup").write_text(f"{groups}\n")
    mounts = (
        f"1 0 8:1 / / rw - ext4 /dev/sda rw\n2 1 0:2 {top} {tmp_path}/groups rw shared:4 - {file_system}\n"
    )
    (tmp_path / "mountinfo").write_text(mounts)
    for name, limit in files.items():
        (file := tmp_path / "groups" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{limit}\n")
    assert usable_memory(tmp_path) == (expected or psutil.virtual_memory().total)


def test_a_system_without_control_groups_has_all_its_memory(tmp_path):
    assert usable_memory(tmp_path) == psutil.virtual_memory().total


@pytest.mark.parametrize(("megabytes", "slots"), [(400, 2), (1536, 3), (64_000, 8)])
def test_little_memory_is_not_cut_into_a_share_for_each_of_many_cores(megabytes, slots, monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 64)
    monkeypatch.setattr(workers, "_memory_for_jobs", lambda: megabytes * MB)
    assert workers.slots() == slots
