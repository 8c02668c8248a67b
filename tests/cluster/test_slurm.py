"""The manual's sbatch script, under a real SLURM on three hosts."""

import re
import shutil

import pytest

from tests.sweep.harness import ROOT, rows, wait_for, write

CONFIG = """
    ClusterName=test
    SlurmctldHost=h4
    SlurmUser=root
    AuthType=auth/munge
    ProctrackType=proctrack/linuxproc
    TaskPlugin=task/none
    MpiDefault=none
    SlurmdParameters=config_overrides
    SlurmdTimeout=0
    MessageTimeout=60
    StateSaveLocation=/tmp/slurm
    SlurmdSpoolDir=/tmp/slurm
    NodeName=h[1-3] CPUs=1
    PartitionName=all Nodes=ALL Default=YES
"""
SLURM = {"SLURM_CONF": "/mnt/shared/slurm.conf"}
SMALL = "trials=50 analysis.figures=0"


@pytest.mark.skipif(not shutil.which("slurmctld"), reason="needs SLURM and munge")
def test_the_sbatch_script_gives_the_inline_rows_and_leaves_no_ray_behind(network):
    write(network.shared / "slurm.conf", CONFIG)
    write(network.shared / "cgroup.conf", "CgroupPlugin=cgroup/v1")  # version 2 needs systemd
    (network.shared / "munge.key").write_bytes(32 * b"test")
    (network.shared / "examples").symlink_to(ROOT / "examples")
    munge = "mkdir /run/munge; munged --force --key-file=/mnt/shared/munge.key --syslog"
    munge += " --seed-file=/tmp/munge.seed"
    *nodes, login = network.hosts.values()
    login.run(f"{munge}; mkdir /tmp/slurm; slurmctld -L /tmp/slurm.log", **SLURM)
    for node in nodes:
        node.run(f"{munge}; mkdir /tmp/slurm; slurmd -L /tmp/slurm.log", **SLURM)

    [typed] = re.findall(r"(?m)^sbatch .*", (ROOT / "docs/clusters.md").read_text())
    login.run(f"python -m sweep {typed.split()[-1]} {SMALL} cluster=inline out=inline")
    login.run(f"cd /mnt/shared; {typed} {SMALL}", SBATCH_WAIT="1", **SLURM)
    assert rows(network.shared / "results/spm_d3") == rows(login.work / "inline")
    for node in nodes:
        assert list(node.tmp.glob("ray/session_*/logs/raylet.out"))
        wait_for(lambda node=node: "raylet" not in node.run("cat /proc/*/comm || true"))
