"""A real object store on one host, and a sweep on another."""

import shutil

import pytest

from tests.sweep.harness import write

SERVER = (
    "weed server -dir=/tmp/work -ip=10.88.0.1 -s3 -master.telemetry=false"
    " -master.volumeSizeLimitMB=64 -volume.max=32"
)
BUCKET = """python -c "import urllib.request as u
u.urlopen(u.Request('http://h1:8333/bucket', method='PUT'))" 2> /dev/null"""
SWEEP = """
    import sys
    import analysis, sweep, sweep.execution.schedule
    from analysis.store.folder import Folder

    sweep.execution.schedule.FILE_ROWS = 1
    out = "s3://bucket/run?endpoint_override=h1:8333&scheme=http&region=us-east-1"
    job = "cluster=inline", "grid.n=10", "trials=2000", "analysis.figures=0"
    there = analysis.load(sweep.run(*job, f"out={out}")).sort("trial").collect()
    names = Folder.open(out).files.entries("trials", recursive=True)
    print(sum(name.endswith(".parquet") for name in names), "parts")
    sweep.execution.schedule.FILE_ROWS = 2000
    assert there.equals(analysis.load(sweep.run(*job, "out=here")).sort("trial").collect())
"""


@pytest.mark.skipif(not shutil.which("weed"), reason="needs SeaweedFS, which conda-forge has")
def test_two_thousand_parts_are_stored_and_read(network):
    server, client = network.hosts[1], network.hosts[2]
    server.start(SERVER)
    client.run(f"for _ in $(seq 100); do {BUCKET} && exit; sleep 2; done; exit 1")
    write(client.work / "parts.py", SWEEP)
    keys = {"AWS_ACCESS_KEY_ID": "any", "AWS_SECRET_ACCESS_KEY": "any"}
    assert "2000 parts" in client.run("python parts.py", **keys)
