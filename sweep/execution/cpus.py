"""How many CPUs this process may use, which under SLURM or in a container is not the machine's."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def usable(root: Path = Path("/")) -> int:
    """The least of the CPU affinity, SLURM's grant and the control groups' quotas."""
    limits = [os.cpu_count() or 1, *map(math.floor, _quotas(root))]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    if (granted := os.environ.get("SLURM_CPUS_ON_NODE", "")).isdecimal():
        limits.append(int(granted))
    return max(1, min(limits))


def _quotas(root: Path) -> Iterator[float]:
    """In CPUs, for this process's control groups and those above them, of versions 2 and 1."""
    groups = root / "proc/self/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        mount = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # no such file, or "max"
                text = " ".join((mount / folder / name).read_text() for name in names)
                quota, period = map(int, text.split())
                if quota > 0:
                    yield quota / period
