"""How much memory the process may still take, read from mock system files."""

import pytest

from bayesfast import _memory

resource = pytest.importorskip("resource")

GB = 10**9
MOUNT_1 = "40 36 0:36 {} /sys/fs/cgroup/memory rw,relatime - cgroup cgroup rw,memory"
MOUNT_2 = "46 36 0:42 {} /sys/fs/cgroup rw,relatime shared:4 - cgroup2 cgroup2 rw"


@pytest.fixture
def system(tmp_path, monkeypatch):
    """Writes files below a mock root. It starts with 20 GB available and no limits."""

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    monkeypatch.setattr(_memory, "_ROOT", tmp_path)
    monkeypatch.setattr(_memory, "_SPARE_BYTES", 0)
    monkeypatch.setattr(resource, "getrlimit", lambda _: (resource.RLIM_INFINITY,) * 2)
    write({"proc/meminfo": f"MemTotal: 99000000 kB\nMemAvailable: {20 * GB // 1024} kB\nSwapFree: 0 kB"})
    return write


def group_1(path, limit, usage, cache=0):
    folder = f"sys/fs/cgroup/memory/{path}"
    return {
        f"{folder}/memory.limit_in_bytes": limit,
        f"{folder}/memory.usage_in_bytes": usage,
        f"{folder}/memory.stat": f"inactive_file 7\ntotal_inactive_file {cache}",
    }


def group_2(path, limit, usage, cache=0):
    folder = f"sys/fs/cgroup/{path}"
    return {
        f"{folder}/memory.max": limit,
        f"{folder}/memory.current": usage,
        f"{folder}/memory.stat": f"anon 7\ninactive_file {cache}",
    }


VERSIONS = pytest.mark.parametrize(
    ("mount", "membership", "group", "unlimited"),
    [(MOUNT_1, "5:cpu:/other\n4:memory:{}\n0::/", group_1, 2**63 - 4096), (MOUNT_2, "0::{}", group_2, "max")],
    ids=["version 1", "version 2"],
)


def test_without_limits_the_machine_decides(system):
    assert _memory.free_memory() == (20 * GB, "this machine")


@VERSIONS
def test_the_tightest_group_above_the_process_decides(system, mount, membership, group, unlimited):
    system({"proc/self/mountinfo": mount.format("/"), "proc/self/cgroup": membership.format("/pods/one/job")})
    system(group("pods", unlimited, 9 * GB) | group("pods/one/job", unlimited, GB) | group("pods/two", GB, GB))
    assert _memory.free_memory() == (20 * GB, "this machine")
    system(group("pods/one/job", 8 * GB, GB))
    assert _memory.free_memory() == (7 * GB, "the container's limit")
    system(group("pods/one", 6 * GB, 4 * GB))
    assert _memory.free_memory().n_bytes == 2 * GB


@VERSIONS
@pytest.mark.parametrize(("mounted", "own"), [("/docker/abc", "/docker/abc"), ("/", "/"), ("/docker/abc", "/")])
def test_a_container_that_sees_only_its_own_group_can_use_its_file_cache(
    system, mount, membership, group, unlimited, mounted, own
):
    system({"proc/self/mountinfo": mount.format(mounted), "proc/self/cgroup": membership.format(own)})
    system(group("", 4 * GB, 4 * GB, cache=3 * GB))
    assert _memory.free_memory() == (3 * GB, "the container's limit")


def test_a_limit_on_address_space_counts_what_is_mapped_already(system, monkeypatch):
    limits = {resource.RLIMIT_AS: 3 * GB + 1024}
    monkeypatch.setattr(resource, "getrlimit", lambda kind: (limits.get(kind, resource.RLIM_INFINITY),) * 2)
    system({"proc/self/status": "Name:\tpython\nVmSize:\t 1 kB"})
    _memory.require_memory(3 * GB, "The job", "Do less.")
    with pytest.raises(ValueError, match=r"The job needs at least 3.1 GB more .*ulimit -v\) leaves 3.0 GB. Do less"):
        _memory.require_memory(3.1 * GB, "The job", "Do less.")


def test_the_real_system_can_be_read():
    assert 0 < _memory.free_memory().n_bytes < 2**50
