import os

import pytest

from sweep.execution import cpus
from tests.sweep.harness import write

V1 = "sys/fs/cgroup/cpu/job/cpu.cfs_"


@pytest.mark.parametrize(
    ("group", "files", "usable"),
    [
        ("0::/", {"sys/fs/cgroup/cpu.max": "max 100000"}, 48),
        ("0::/", {"sys/fs/cgroup/cpu.max": "50000 100000"}, 1),
        ("0::/job/step", {"sys/fs/cgroup/job/cpu.max": "650000 100000"}, 6),
        ("3:memory:/\n2:cpu,cpuacct:/job", {f"{V1}quota_us": "400\n", f"{V1}period_us": "100"}, 4),
        ("2:cpu:/job", {f"{V1}quota_us": "-1\n", f"{V1}period_us": "100"}, 48),
    ],
)
def test_affinity_quotas_and_slurm_each_limit_the_cpus(group, files, usable, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(48), raising=False)
    monkeypatch.delenv("SLURM_CPUS_ON_NODE", raising=False)
    for name, text in {"proc/self/cgroup": group, **files}.items():
        write(tmp_path / name, text)
    assert cpus.usable(tmp_path) == usable
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "5")
    assert cpus.usable(tmp_path) == min(usable, 5)
