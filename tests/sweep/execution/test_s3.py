"""Results on S3, served by moto on loopback."""

import boto3
import polars as pl
import pytest
from moto.server import ThreadedMotoServer

import analysis
import sweep
from tests.sweep.harness import inline, rows

SMALL = ("grid.p=[0.1,0.2]", "grid.n=[10,20]")


@pytest.fixture(scope="module")
def endpoint():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


def uri(endpoint, path):
    return f"s3://key:hunter2@{path}?endpoint_override={endpoint}&scheme=http&region=us-east-1"


def test_a_sweep_resumes_and_heals_on_s3_and_stores_no_key(endpoint, capsys):
    s3 = boto3.resource("s3", endpoint_url=f"http://{endpoint}")
    bucket, out = s3.create_bucket(Bucket="results"), uri(endpoint, "results/run")
    assert inline(*SMALL, "trials=50", f"out={out}") == out
    next(iter(bucket.objects.filter(Prefix="run/trials/"))).put(Body=b"")
    inline(*SMALL, "trials=100", f"out={out}")

    found = analysis.load(out).drop("task").sort("curve", "n", "trial").collect()
    assert found.equals(pl.from_arrow(rows(inline(*SMALL, "trials=100", "out=local"))))
    assert not any(b"hunter2" in item.get()["Body"].read() for item in bucket.objects.all())
    assert "hunter2" not in "".join(capsys.readouterr())


def test_a_missing_bucket_is_refused(endpoint):
    with pytest.raises(sweep.SweepError, match="s3://absent/run"):
        inline(*SMALL, f"out={uri(endpoint, 'absent/run')}")
