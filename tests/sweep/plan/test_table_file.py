"""Tables as people save them."""

import numpy as np
import polars as pl
import pytest

from sweep.errors import SweepError
from sweep.plan import table_file

CLEAN = "size,depth,kind\n1.5,-2,0\n0.25,1000,1\n3,7,1\n"
FEATURES, LABELS = [[1.5, -2], [0.25, 1000], [3, 7]], [0, 1, 1]


def read(folder, text, label=None):
    path = folder / "my [table].csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return [array.tolist() for array in table_file.read_table(path, label)]


def with_classes(first, second, third=None):
    return f"size,depth,kind\n1.5,-2,{first}\n0.25,1000,{second}\n3,7,{third or second}\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").rstrip(),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("1.5", '"1,5"').replace("0.25", '"0,25"'),
        CLEAN.replace(",", " , ").replace("-", "−"),
        CLEAN.replace("\n", ",,\n\n"),
        "My measurements,,\n\n" + CLEAN + ",,\n",
        CLEAN.replace("size,depth", "400,410"),
        CLEAN.replace("size,depth,kind", "0,1,2"),
        ",size,depth,kind\n0,1.5,-2,0\n1,0.25,1e3,1\n2,3,7,1\n",
        with_classes("-1", "+1", "1.0"),
        with_classes("2", "10"),
        with_classes("FALSE", "True"),
        with_classes("benign", '"malignant"', " Malignant"),
    ],
)
def test_it_reads_the_same_table_however_it_is_saved(tmp_path, text):
    assert read(tmp_path, text) == [FEATURES, LABELS]


def test_a_first_row_that_is_a_point_is_not_taken_for_a_header(tmp_path):
    text = "1.5,-2,rock\n0.25,1000,mine\n3,7,rock\n"
    assert read(tmp_path, text) == read(tmp_path, text, "3") == [FEATURES, [1, 0, 1]]


def test_the_label_column_can_be_named(tmp_path):
    text = "Kind,size,depth\nno,1.5,-2\nyes,0.25,1000\nyes,3,7\n"
    assert read(tmp_path, text, "Kind") == read(tmp_path, text, "kind") == [FEATURES, LABELS]


@pytest.mark.parametrize(
    ("text", "label", "message"),
    [
        (CLEAN.replace("1000", ""), None, "row 3, column 'depth': the value is missing"),
        ("Title\n\n" + CLEAN.replace("\n3,", "\n\nNaN,"), None, "row 7, column 'size': .* missing"),
        (CLEAN.replace("7", "deep"), None, "row 4, column 'depth': 'deep' is not a number"),
        (CLEAN.replace("1000", '"1,000"'), None, "row 3, column 'depth': '1,000' is not a number"),
        ("a;b;c\n1,5;1.000;0\n2;3;1\n", None, "row 2, column 'a': '1,5' is not a number"),
        (CLEAN.replace("7", "inf"), None, "row 4, column 'depth': inf is too large"),
        (CLEAN + "1,1,2\n1,1,0\n", None, "row 5, column 'kind': '2' is a third class"),
        (CLEAN + "1,1,NA\n", None, "row 5, column 'kind': the class is missing"),
        (CLEAN + "1,1\n", None, "row 5, column 'kind': the class is missing"),
        (CLEAN + "1,1,1,0,1\n", None, "row 5, column 4: a value under no name"),
        (with_classes("a", "a"), None, "column 'kind': every row has the class 'a'"),
        (CLEAN, "knd", r"unknown column \(did you mean kind\?\). Known: size, depth, kind"),
        (CLEAN.replace("size", "kind"), "kind", "2 columns are called 'kind'"),
        ("size,kind\n", None, "needs rows"),
        ("", None, "needs rows"),
        (CLEAN.encode("utf-16"), None, "save it as 'CSV UTF-8'"),
        ("x," * 501 + "y\n" + "1," * 501 + "0\n", None, "has 501 features; the limit is 500"),
    ],
)
def test_a_fault_is_refused_with_its_place(tmp_path, text, label, message):
    with pytest.raises(SweepError, match=message):
        read(tmp_path, text, label)


def test_parquet_gives_the_same_table_and_faults(tmp_path):
    path = tmp_path / "table.parquet"
    frame = pl.DataFrame({"size": [1.5, 0.25, 3], "depth": [-2, 1000, 7], "kind": LABELS})
    for kinds in (frame["kind"], frame["kind"] > 0, pl.Series("abb", list("abb"), pl.Categorical)):
        frame.with_columns(kind=kinds, __index_level_0__=pl.lit(3)).write_parquet(path)
        assert [array.tolist() for array in table_file.read_table(path)] == [FEATURES, LABELS]
    frame.with_columns(size=pl.Series([1, np.nan, None], dtype=pl.Float64)).write_parquet(path)
    with pytest.raises(SweepError, match="row 2, column 'size': the value is missing"):
        table_file.read_table(path)
    with pytest.raises(SweepError, match=r"cannot read .*absent\.csv: No such file"):
        table_file.read_table(tmp_path / "absent.csv")


def test_too_many_rows_are_refused_before_the_rest_is_looked_at(tmp_path, monkeypatch):
    monkeypatch.setattr(table_file, "MOST_VALUES", 6)
    assert read(tmp_path, CLEAN) == [FEATURES, LABELS]
    with pytest.raises(SweepError, match="more than 3 rows"):
        read(tmp_path, CLEAN + "x,x,x\n" * 10)
