"""A table's file as bytes: unpacked, measured before it is parsed, and known by how it begins."""

import codecs
import gzip
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

from sweep.errors import SweepError
from sweep.tables.raw import check_size

UNPACKED = 2**27, 2**31
"""A gzipped file may unpack to `_GROWTH` times its size, but always to the first of these numbers
of bytes and never past the second. So a small file cannot keep us unpacking for long."""
_GROWTH = 100
_BLOCK = 2**22
"""Bytes that are read at once. No line may be longer."""

_SAVE = "save it as 'CSV UTF-8'"
_SIGNATURES = [
    (rb"PAR1", "Parquet", "parquet"),
    (rb"(?i)(\s*%.*\n)*\s*@relation\s", "ARFF", "arff"),
    (rb"(\s*#.*\n)*\s*[-+.,\de]+([ \t]+(qid|\d+):[-+.\deE]+)+[ \t]*(#|\r?$)", "LIBSVM", "libsvm"),
    (rb"(?s)PK\x03\x04.{26}[\w/]+\.npy", "NumPy's npz", "npz"),
    (rb"\x93NUMPY", "one NumPy array (.npy)", "save np.savez('table.npz', X=features, y=classes)"),
    (rb"(?s)PK\x03\x04.*(\[Content_Types]\.xml|xl/)", "an Excel workbook (.xlsx)", _SAVE),
    (rb"(?s)PK\x03\x04.*opendocument", "an OpenDocument spreadsheet (.ods)", _SAVE),
    (rb"\xd0\xcf\x11\xe0", "an Excel workbook (.xls)", _SAVE),
    (rb"PK\x03\x04|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd", "packed, and not by gzip", "unpack it"),
    (rb"ARROW1", "Arrow or Feather", "save it as Parquet"),
    (rb"\x89HDF|MATLAB \d", "HDF5 or MATLAB's", "save it as Parquet, npz or CSV"),
    (rb"\x80[\x02-\x05]", "a pickle", "save it as Parquet, npz or CSV"),
    (rb'\s*\[?\s*\{\s*"', "JSON", "save it as Parquet or CSV"),
    (rb"\xff\xfe|\xfe\xff", "text in UTF-16", _SAVE),
]
"""How a file begins, what it then is, and the format that reads it or else what to do."""


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(path.open("rb"))
        if head(file).startswith(b"\x1f\x8b"):
            file = cast(IO[bytes], stack.enter_context(gzip.open(file)))
        yield file


def head(file: IO[bytes]) -> bytes:
    """The first bytes. The file is left at its start, past any byte-order mark."""
    file.seek(0)
    start = file.read(2**16)
    file.seek(len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0)
    return start.removeprefix(codecs.BOM_UTF8)


def check_kind(source: str, file: IO[bytes], format: str) -> None:
    """Refuse a file that is plainly not in this format."""
    start = head(file)
    for pattern, kind, remedy in _SIGNATURES:
        if re.match(pattern, start, re.MULTILINE):
            if remedy == format:
                return
            remedy = remedy if " " in remedy else f"add task.table.format={remedy}"
            raise SweepError(f"{source} is {kind}: {remedy}")


def blocks(source: str, file: IO[bytes]) -> Iterator[bytes]:
    """All its bytes, within the limit on unpacking. The file is then back at its start."""
    most = min(max(_GROWTH * os.fstat(file.fileno()).st_size, UNPACKED[0]), UNPACKED[1])
    head(file)
    while block := file.read(_BLOCK):
        if isinstance(file, gzip.GzipFile) and file.tell() > most:
            raise SweepError(
                f"{source} unpacks to more than {most / 2**20:,.0f} MiB, which is the limit for a"
                " gzipped file of its size: unpack it first"
            )
        yield block
    head(file)


def check_lines(source: str, file: IO[bytes], features: int, spare: int) -> None:
    """Refuse a text that is past a limit, unparsed. Up to `spare` of its lines are no rows."""
    lines = -spare
    for block in blocks(source, file):
        ends = block.count(b"\n") or block.count(b"\r")
        if not ends and len(block) == _BLOCK:
            raise SweepError(f"{source} has a line of more than {_BLOCK // 2**20} MiB")
        lines += ends
        check_size(source, lines, features)
