"""The Linux control groups, of version 1 or 2, whose limits bind this process."""

import functools
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")


def read_words(path: Path) -> list[str]:
    """No words if the file is missing, as it is wherever a controller is off."""
    return _read(path).split()


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="surrogateescape")
    except OSError:
        return ""


@functools.cache
def folders(controller: str) -> list[Path]:
    """The folders of this process's group and of each one above it, for "cpu" or "memory"."""
    groups = {}  # By file system type. Version 2 has one hierarchy, and names no controller.
    for line in _read(_PROCESS / "cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(group)
    found = []
    for line in _read(_PROCESS / "mountinfo").splitlines():
        mount, _, system = (part.split(" ") for part in line.partition(" - "))
        kind, root, point = system[0], mount[3], mount[4]
        if kind in groups and (kind == "cgroup2" or controller in system[-1].split(",")):
            # A container may see only its own part of the hierarchy, mounted as the top.
            own = groups[kind].relative_to(root) if groups[kind].is_relative_to(root) else Path()
            found += [Path(point, each) for each in (own, *own.parents)]
    return found
