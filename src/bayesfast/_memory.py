"""How much more memory this process can take, so that a job is refused before the system would end it."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

_ROOT = Path("/")
_UNCHECKED_BYTES = 1 << 22  # asking the system takes about as long as filling this much
_SPARE_BYTES = 1 << 25  # for the interpreter, and for all that is too small to check


class _GroupFiles(NamedTuple):
    """Where one version of Linux's control groups keeps a group's figures."""

    limit: str
    usage: str
    file_cache: tuple[str, str]  # lines of memory.stat. The usage includes them, but they are given up on demand


_GROUP_FILES = {
    "cgroup": _GroupFiles(
        "memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")
    ),
    "cgroup2": _GroupFiles("memory.max", "memory.current", ("active_file", "inactive_file")),
}


class Room(NamedTuple):
    n_bytes: float
    limited_by: str


def free_memory() -> Room:
    """The least that the machine, the container and the process's own limits leave."""
    n_bytes, limited_by = min(
        [*_machine_room(), *_container_room(), *_process_room()], default=Room(float("inf"), "this machine")
    )
    return Room(max(n_bytes - _SPARE_BYTES, 0), limited_by)


def has_memory(n_bytes: float) -> bool:
    return n_bytes <= _UNCHECKED_BYTES or n_bytes <= free_memory().n_bytes


def require_memory(n_bytes: float, job: str, advice: str) -> None:
    """Raise a ValueError unless the process can take this many bytes more than it holds now."""
    if not has_memory(n_bytes):
        room = free_memory()
        raise ValueError(
            f"{job} needs at least {_shown(n_bytes)} more memory, but {room.limited_by} leaves {_shown(room.n_bytes)}. "
            + advice
        )


def _shown(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:.0f} MB"


def _lines(path: Path) -> list[str]:
    """None of these files need exist."""
    try:
        return os.fsdecode(path.read_bytes()).splitlines()
    except OSError:
        return []


def _figures(path: Path) -> dict[str, int]:
    """From lines such as "MemAvailable: 12 kB" or "active_file 12288", in bytes."""
    return {
        words[0].rstrip(":"): int(words[1]) * (1024 if words[-1] == "kB" else 1)
        for words in map(str.split, _lines(path))
        if len(words) > 1 and words[1].isdecimal()
    }


def _machine_room() -> Iterator[Room]:
    figures = _figures(_ROOT / "proc/meminfo")
    if "MemAvailable" in figures:
        yield Room(figures["MemAvailable"] + figures.get("SwapFree", 0), "this machine")
    elif hasattr(os, "sysconf"):
        yield Room(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), "this machine")


def _process_room() -> Iterator[Room]:
    if sys.platform != "win32":
        import resource

        held = _figures(_ROOT / "proc/self/status")
        for kind, figure, option in ((resource.RLIMIT_AS, "VmSize", "-v"), (resource.RLIMIT_DATA, "VmData", "-d")):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                yield Room(limit - held.get(figure, 0), f"the process's limit (ulimit {option})")


def _container_room() -> Iterator[Room]:
    for folder, files in _memory_groups():
        with suppress(ValueError):  # the limit is "max", or the group has none
            (limit,), (usage,) = (map(int, _lines(folder / name)) for name in (files.limit, files.usage))
            figures = _figures(folder / "memory.stat")
            yield Room(limit - usage + sum(figures.get(name, 0) for name in files.file_cache), "the container's limit")


def _memory_groups() -> Iterator[tuple[Path, _GroupFiles]]:
    """The folders of the process's control group and of those above it, since the limit of each applies."""
    own_groups = {}
    for line in _lines(_ROOT / "proc/self/cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            own_groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _lines(_ROOT / "proc/self/mountinfo"):
        words = line.split(" ")
        mounted_group, mount_point, kind, options = words[3], words[4], words[-3], words[-1]
        if kind in own_groups and (kind == "cgroup2" or "memory" in options.split(",")):
            group = own_groups[kind]
            # A container often sees only its own part of the tree.
            inner = group.relative_to(mounted_group) if group.is_relative_to(mounted_group) else PurePosixPath()
            for each in (inner, *inner.parents):
                yield _ROOT / mount_point.lstrip("/") / each, _GROUP_FILES[kind]
