"""Cores and memory under control groups and Slurm, from files laid out as the kernel's are."""

import os
import sys
from types import SimpleNamespace

import psutil
import pytest

from engine.device.selection import free_bytes
from kernels import cgroups, thread_count, threads

GB = 1 << 30
V2 = "0::/job/step", "30 24 0:26 / {0} rw shared:4 - cgroup2 cgroup2 rw"
V1 = (
    "4:memory:/job/step\n2:cpu,cpuacct:/job/step\n1:cpuset:/\n0::/",
    "36 27 0:33 / {0}/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
    "37 27 0:34 / {0}/memory rw - cgroup cgroup rw,memory\n"
    "38 27 0:35 / /mnt rw - tmpfs  rw",
)
DOCKER_V1 = "2:cpu,memory:/docker/ab", "36 27 0:33 /docker/ab {0} ro - cgroup cgroup rw,cpu,memory"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """64 cores and 100 GB free, of which this process may use 48 and holds 1 GB."""

    def forget():
        cgroups.folders.cache_clear()
        threads._quotas.cache_clear()

    def lay_out(layout=("", ""), files=None, **variables):
        listing = {"cgroup": layout[0], "mountinfo": layout[1].format(tmp_path)}
        for name, text in (listing | (files or {})).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(str(text))
        monkeypatch.setattr(os, "environ", variables)
        forget()

    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)
    monkeypatch.setattr(threads, "_MACHINE_CORES", 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(48)), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=100 * GB))
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: SimpleNamespace(rss=GB))
    monkeypatch.setattr(psutil.Process, "children", lambda *_, **__: [])
    yield lay_out
    forget()


def quota_v1(folder, quota):
    return {f"{folder}cpu.cfs_quota_us": quota, f"{folder}cpu.cfs_period_us": 100000}


@pytest.mark.parametrize("torch", [None, SimpleNamespace(get_num_threads=lambda: 64)])
@pytest.mark.parametrize(
    ("layout", "files", "variables", "cores"),
    [
        (V2, {"job/step/cpu.max": "max 100000"}, {}, 48),
        (V2, {"job/step/cpu.max": "max 100000", "job/cpu.max": "250000 100000"}, {}, 3),
        (V2, {"job/step/cpu.max": "5000 100000"}, {}, 1),
        (V1, quota_v1("cpu/job/step/", -1) | quota_v1("cpu/job/", 400000), {}, 4),
        (DOCKER_V1, quota_v1("", 200000), {}, 2),
        (V2, {}, {"SLURM_CPUS_ON_NODE": "16"}, 16),
        (V2, {}, {"SLURM_CPUS_ON_NODE": "16", "SLURM_CPUS_PER_TASK": "4"}, 4),
        (V2, {}, {"OMP_NUM_THREADS": "", "SLURM_CPUS_ON_NODE": "96"}, 48),
        (V2, {"job/cpu.max": "100000 100000"}, {"OMP_NUM_THREADS": "64,2"}, 64),
    ],
)
def test_threads_follow_the_tightest_limit(
    machine, monkeypatch, torch, layout, files, variables, cores
):
    machine(layout, files, **variables)
    monkeypatch.setitem(sys.modules, "torch", torch)
    assert thread_count() == cores


@pytest.mark.parametrize(
    ("layout", "files", "free"),
    [
        (V2, {"job/step/memory.max": "max", "job/step/memory.current": GB}, 100),
        (V2, {"job/step/memory.high": 4 * GB, "job/step/memory.current": 5 * GB}, 0),
        (
            V2,
            {
                "job/step/memory.max": 6 * GB,
                "job/step/memory.current": GB,
                "job/memory.max": 8 * GB,
                "job/memory.current": 7 * GB,
                "job/memory.stat": f"anon {5 * GB}\nactive_file {GB}\ninactive_file {GB}\n",
            },
            3,
        ),
        (
            V1,
            {
                "memory/job/step/memory.limit_in_bytes": 9223372036854771712,
                "memory/job/memory.limit_in_bytes": 8 * GB,
                "memory/job/memory.usage_in_bytes": 5 * GB,
                "memory/job/memory.stat": f"inactive_file 0\ntotal_inactive_file {GB}\n",
            },
            4,
        ),
        (DOCKER_V1, {"memory.limit_in_bytes": 8 * GB, "memory.usage_in_bytes": 2 * GB}, 6),
    ],
)
def test_a_groups_memory_is_free_only_where_it_is_not_in_use(machine, layout, files, free):
    machine(layout, files)
    assert free_bytes() == free * GB


@pytest.mark.parametrize(
    ("variables", "free"),
    [
        ({"SLURM_MEM_PER_NODE": "8192"}, 7),
        ({"SLURM_MEM_PER_NODE": "0"}, 100),
        ({"SLURM_MEM_PER_CPU": "2048", "SLURM_CPUS_ON_NODE": "3"}, 5),
        ({"SLURM_MEM_PER_GPU": "10240", "SLURM_GPUS_ON_NODE": "2"}, 19),
        ({"SLURM_MEM_PER_CPU": "2048"}, 100),  # salloc's shell, which is not on the job's node.
    ],
)
def test_a_slurm_jobs_memory(machine, variables, free):
    machine(**variables)
    assert free_bytes() == free * GB
