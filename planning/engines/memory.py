"""How much memory this process and its children may use. In a container that is less than the machine has."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_LIMIT_FILES = {"cgroup2": ("memory.max", "memory.high"), "cgroup": ("memory.limit_in_bytes",)}
"""By the type of file system, which is version 2 or version 1 of Linux's control groups."""


def usable_memory(process: Path = Path("/proc/self")) -> int:
    """The machine's memory in bytes, or the lowest limit of the process's control groups if that is less."""
    least: int = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # Other systems have no control groups.
        for file in _limit_files(process):
            with suppress(OSError, ValueError):  # A group with no limit has no such file, or says "max".
                least = min(least, int(file.read_text()))
    return least


def _limit_files(process: Path) -> Iterator[Path]:
    """The files for the process's own group and for each group above it, since all their limits apply."""
    groups = {}
    for line in (process / "cgroup").read_text(errors="replace").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            groups["cgroup2"] = PurePosixPath(group)
        elif "memory" in controllers.split(","):
            groups["cgroup"] = PurePosixPath(group)
    for line in (process / "mountinfo").read_text(errors="replace").splitlines():
        mount, _, file_system = line.partition(" - ")
        top, folder = mount.split()[3:5]
        if (kind := file_system.partition(" ")[0]) not in groups:
            continue
        # A container often sees only its own part of the tree of groups, which starts at `top`.
        own = groups[kind].relative_to(top) if groups[kind].is_relative_to(top) else PurePosixPath()
        for level in (own, *own.parents):
            for name in _LIMIT_FILES[kind]:
                yield Path(folder, level, name)
