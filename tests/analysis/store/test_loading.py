"""`analysis.load`, from a disk and from a store across a network."""

import subprocess
import sys
import urllib.request
from contextlib import ExitStack

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import analysis
from analysis.store.files import Files
from analysis.store.folder import Folder
from analysis.store.parquet import encode
from analysis.store.results import Results
from tests.analysis.store.test_storage import rows, spelt, store

SERVER = """if True:
    import sys
    from moto.server import ThreadedMotoServer
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    print(server.get_host_and_port()[1], flush=True)
    sys.stdin.read()"""
"""A process for each, since moto's servers in one process share their buckets."""


@pytest.fixture
def out(tmp_path):
    """Two seeds share a file, of which a smaller one takes some rows."""
    shared = [spelt(0, [5, 10], range(20)), spelt(1, [5], range(30), regret=True)]
    Folder.create(tmp_path).publish(encode(shared))
    store(tmp_path, [10, 20], range(15, 25))
    return tmp_path


@pytest.fixture
def far(out, monkeypatch):
    """The rows as a disk gives them. From here on the folder is taken for an object store."""
    expected = analysis.load(out).collect()
    monkeypatch.setattr(Files, "local", False)
    return expected


@pytest.mark.parametrize(
    "query",
    [
        lambda rows: rows,
        lambda rows: rows.select(pl.len()),
        lambda rows: rows.select("error", "task", "n"),
        lambda rows: rows.filter(pl.col("trial") > 17).select("regret"),
        lambda rows: rows.filter(n=10).head(7),
        lambda rows: rows.head(25).filter(n=10),
        lambda rows: rows.head(0),
    ],
)
def test_a_query_has_the_same_answer_from_afar(out, far, query):
    assert_frame_equal(query(analysis.load(out)).collect(), query(far))


def test_a_busy_store_is_waited_for(out, far, monkeypatch):
    frame, request, faults = analysis.load(out), Files._request, [1, 2, 3]

    def busy(call):
        if faults:
            raise OSError(f"AWS Error SLOW_DOWN during GetObject operation {faults.pop()}")
        return call()

    monkeypatch.setattr(Files, "_request", lambda files, call: request(files, lambda: busy(call)))
    monkeypatch.setattr("analysis.store.files.time.sleep", lambda seconds: None)
    assert_frame_equal(frame.collect(), far)
    assert not faults


def test_rows_that_a_sweep_moves_after_the_call_are_followed(out, far):
    frame = analysis.load(out)
    store(out, [5], range(10, 40))
    Folder.open(out).tidy()
    assert rows(frame) == rows(far)


def test_an_analysis_follows_them_too(out):
    results = Results(out)
    Folder.open(out).tidy()

    def count(found):
        return sum(block.rows for _, block, _ in results.folder.rows(found[0]))

    assert results.read_many(results.infos, count) == 20 + 25 + 10


@pytest.mark.slow
def test_two_endpoints_with_one_bucket_and_prefix_are_both_read():
    with ExitStack() as stack:
        outs, pipes = [], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        for trials in (range(3), range(3, 5)):
            server = stack.enter_context(subprocess.Popen([sys.executable, "-c", SERVER], **pipes))
            endpoint = f"127.0.0.1:{int(server.stdout.readline())}"
            bucket = urllib.request.Request(f"http://{endpoint}/bucket", method="PUT")
            urllib.request.urlopen(bucket).close()
            outs.append(f"s3://bucket/run?endpoint_override={endpoint}&scheme=http")
            store(outs[-1], [5], trials)
        assert rows(analysis.load(outs)) == [(0, 5, trial, False) for trial in range(5)]
        assert set(analysis.summarize(outs)["trials"]) == {5}
