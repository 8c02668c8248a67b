"""The index saves opening files, and never changes an answer. So do stored digests."""

import os
import shutil

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import analysis
from analysis.store import digest, parquet
from analysis.store.folder import Folder
from analysis.store.index import INDEX
from analysis.store.overlap import shares
from tests.analysis.folders import invent, setting

PBA = setting("pba", "bsc", p=0.1)
ERRORS = np.random.default_rng(0).random((2, 3000))


@pytest.fixture
def out(tmp_path):
    for first in (0, 10, 20):
        invent(tmp_path / "a", PBA, [5, 10], ERRORS[:, first : first + 10], first=first)
    folder = Folder.open(tmp_path / "a")
    folder.verified(folder.listing(), {PBA.id})
    folder.tidy()
    return tmp_path / "a"


@pytest.fixture
def opened(monkeypatch):
    """The names of the files that Parquet's reader is given."""
    names, original = [], parquet.opened
    monkeypatch.setattr(parquet, "opened", lambda *a: names.append(a[0]) or original(*a))
    return names


def checked(out):
    folder = Folder.open(out)
    return folder.verified(folder.listing(), {PBA.id})


def flip(path, at):
    """As a failing disk does: the file's size and time stay."""
    before, data = path.stat(), bytearray(path.read_bytes())
    data[at] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_only_the_files_that_it_lacks_are_opened(out, opened):
    assert len(checked(out).parts) == 3
    assert opened == []
    new = invent(out, PBA, [20], ERRORS[:1, :5])
    assert len(checked(out).parts) == 4
    assert set(opened) == {new.name}


@pytest.mark.parametrize(
    "harm",
    [
        os.unlink,
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-20]),
        lambda path: flip(path, 100),
    ],
    ids=["deleted", "empty", "cut", "flipped"],
)
def test_a_lost_index_is_made_again(out, harm, opened):
    before = Folder.open(out).listing()
    harm(out / INDEX)
    assert Folder.open(out).tidy() == before
    opened.clear()
    assert Folder.open(out).listing() == before
    assert opened == []


def test_a_deleted_file_is_gone_though_the_index_has_it(out):
    first, *rest = Folder.open(out).listing().parts
    (out / first.name).unlink()
    assert Folder.open(out).listing().parts == rest


@pytest.mark.parametrize("copied", [False, True])
def test_a_flipped_bit_is_found_wherever_it_lies(out, copied):
    name = Folder.open(out).listing().parts[0].name
    if copied:
        out = shutil.copytree(out, out.with_name("copy"), copy_function=shutil.copy)
    for at in range(0, (out / name).stat().st_size, 97):
        flip(out / name, at)
        assert [damage.name for damage in checked(out).damaged] == [name], at
        flip(out / name, at)
    assert checked(out).damaged == []


def test_a_large_part_keeps_its_digest_where_plain_readers_do_not_look(tmp_path, opened):
    stored = invent(tmp_path, PBA, [5, 10], ERRORS)
    folder = Folder.open(tmp_path)
    [share] = shares(folder.tidy().parts)
    [(_, _, grids)] = folder.rows([share])
    opened.clear()
    [(_, data)] = Folder.open(tmp_path).digests([share])
    assert data == digest.pack("trials", stored.footer.facts["floor"], grids)
    assert opened == []
    assert np.array_equal(pl.read_parquet(tmp_path / stored.name)["error"], ERRORS.ravel())

    flip(tmp_path / stored.name, stored.digest.offset + 50)
    with pytest.raises(parquet.DamagedFile):
        list(folder.digests([share]))
    assert [damage.name for damage in checked(tmp_path).damaged] == [stored.name]


def test_a_part_that_has_lost_rows_is_not_read_by_its_digest(tmp_path):
    invent(tmp_path / "whole", PBA, [5, 10], ERRORS)
    invent(tmp_path / "twice", PBA, [5, 10], ERRORS)
    invent(tmp_path / "twice", PBA, [5, 10], ERRORS[:, :100])
    for _ in ("overlapping", "tidy"):
        assert_frame_equal(*(analysis.summarize(tmp_path / name) for name in ("twice", "whole")))
        Folder.open(tmp_path / "twice").tidy()
