"""How many CPUs this process may use, which under SLURM or in a container is not the machine's."""

import os


def usable() -> int:
    """The least of the CPU affinity, the container's quota and SLURM's grant."""
    import joblib  # a fifth of a second, which a sweep with nothing to run is spared

    granted = os.environ.get("SLURM_CPUS_ON_NODE", "")
    return min(joblib.cpu_count(), int(granted)) if granted.isdecimal() else joblib.cpu_count()
