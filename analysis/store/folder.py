"""A results folder: its format version, its parts and its runs. There is no manifest."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.fs import FileType

from analysis.errors import AnalysisError
from analysis.store.files import TEMPORARY, Files, Out
from analysis.store.overlap import Block, Share, shares
from analysis.store.parts import (
    FOOTER_KEY,
    FORMAT,
    SCHEMAS,
    Encoded,
    Footer,
    Part,
    encode_columns,
    fresh_name,
)
from analysis.store.runs import Run

MARKER = "format.json"
_OURS = {*SCHEMAS, "runs", "figures", "summary.csv", "rates.csv", "report.html"}
_ABANDONED_SECONDS = 3600
_CUT = "it is cut short, or is not Parquet"
_CORRUPT = "its pages cannot be read"


class DamagedPart(AnalysisError):
    def __init__(self, name: str, shown: str, reason: str) -> None:
        super().__init__(name, shown, reason)
        self.name, self.shown, self.reason = name, shown, reason

    def __str__(self) -> str:
        return f"{self.shown} is damaged ({self.reason})"


class Listing(NamedTuple):
    parts: list[Part]
    damaged: list[DamagedPart]


class Folder:
    """Make one with `open`, `create` or `peek`, which check what the folder is."""

    def __init__(self, out: Out) -> None:
        self.files = Files(out)
        self._footers: dict[str, tuple[int, Part]] = {}
        self._format = 1

    @classmethod
    def open(cls, out: Out) -> Self:
        """A folder that a sweep has written to."""
        folder = cls(out)
        if not folder._marked():
            files = folder.files
            if files.kind() == FileType.NotFound:
                raise AnalysisError(f"{files.shown} does not exist")
            if not files.entries():
                raise AnalysisError(f"{files.shown} is empty: no sweep has written to it")
            raise AnalysisError(f"{files.shown} is not a results folder: it has no {MARKER}")
        return folder

    @classmethod
    def peek(cls, out: Out) -> Self:
        """A folder that a sweep may write to, which need not exist. Nothing is written."""
        folder = cls(out)
        if not folder._marked():
            taken = sorted(_OURS.intersection(folder.files.entries()))
            if taken and not folder._marked():  # a racing sweep writes its marker first
                raise AnalysisError(
                    f"{folder.files.shown} is not a results folder (it has no {MARKER}), and a"
                    f" sweep would write over its {taken[0]}: choose another folder"
                )
        return folder

    @classmethod
    def create(cls, out: Out) -> Self:
        """As `peek`, and then mark the folder as one of results."""
        folder = cls.peek(out)
        if not folder._marked():
            try:
                folder._mark(1)
            except OSError as error:
                raise AnalysisError(f"cannot write to {folder.files.shown}: {error}") from None
        return folder

    def _mark(self, version: int) -> None:
        marker = json.dumps({"product": "minimax-sweep", "format": version})
        self.files.write(MARKER, f"{marker}\n".encode())
        self._format = version

    def _marked(self) -> bool:
        files = self.files
        try:
            if files.kind() == FileType.File:
                raise AnalysisError(f"{files.shown} is a file, not a folder")
            if files.kind(MARKER) == FileType.NotFound:
                return False
            text = files.read(MARKER)
        except OSError as error:
            raise AnalysisError(f"cannot read {files.shown}: {error}") from None
        try:
            version = int(json.loads(text)["format"])
        except (ValueError, KeyError, TypeError):
            raise AnalysisError(f"{files.show(MARKER)} does not give a format version") from None
        _refuse_newer(files.shown, version)
        self._format = version
        return True

    def publish(self, encoded: Encoded) -> Part:
        if encoded.footer.format > self._format:  # first, so that an older release keeps out
            self._mark(encoded.footer.format)
        part = Part(fresh_name(encoded.footer), encoded.footer)
        self.files.write(part.name, encoded.data)
        self._footers[part.name] = len(encoded.data), part
        return part

    def listing(self, curve_folder: str | None = None) -> Listing:
        """Every part, or those under `<table>/<curve id>`. Each footer is read only once."""
        with ThreadPoolExecutor(1 if self.files.local else 16) as pool:
            while True:
                sizes = {
                    name: info.size
                    for folder in ([curve_folder] if curve_folder else SCHEMAS)
                    for name, info in self.files.entries(folder, recursive=True).items()
                    if info.is_file and name.endswith(".parquet") and info.base_name[0] != "."
                }
                # A part vanishes when a sweep tidies. Its rows are then under newer names.
                with suppress(FileNotFoundError):
                    found = list(pool.map(self._inspect, sizes, sizes.values()))
                    parts = [part for part in found if isinstance(part, Part)]
                    return Listing(parts, [d for d in found if isinstance(d, DamagedPart)])

    def _inspect(self, name: str, size: int) -> Part | DamagedPart:
        known_size, part = self._footers.get(name, (None, None))
        if part is not None and known_size == size:
            return part
        try:
            with self._parquet(name, footer_only=True) as file:
                metadata = file.metadata
        except DamagedPart as damage:
            return damage
        try:
            record = json.loads(metadata.metadata[FOOTER_KEY])
            _refuse_newer(self.files.show(name), record["format"])
            footer = Footer.from_record(record)
        except (KeyError, TypeError, json.JSONDecodeError, UnicodeDecodeError):
            return DamagedPart(name, self.files.show(name), "it has no footer of a sweep")
        if footer.rows != metadata.num_rows:
            return DamagedPart(name, self.files.show(name), "its rows disagree with its footer")
        self._footers[name] = size, Part(name, footer)
        return Part(name, footer)

    @contextmanager
    def _parquet(self, name: str, *, footer_only: bool = False) -> Iterator[pq.ParquetFile]:
        # pyarrow raises OSError for bad bytes and for a lost connection alike. Fetching the bytes
        # first tells them apart, so that a sound part is never called damaged.
        files = self.files
        data = files.fetch(name, _footer_bytes if footer_only else pa.NativeFile.read_buffer)
        try:
            yield pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True)
        except (pa.ArrowInvalid, OSError) as error:
            raise DamagedPart(name, files.show(name), _CUT if footer_only else _CORRUPT) from error

    def read(
        self, share: Share, columns: Sequence[str]
    ) -> Iterator[tuple[Block, dict[str, np.ndarray]]]:
        """Each block of a share, with these columns in the shape (budgets, trials)."""
        footer = share.part.footer
        with self._parquet(share.part.name) as file:
            grids = footer.grids(file, columns)
        for block in share.blocks:
            rows = slice(None) if share.whole else np.searchsorted(footer.budgets, block.budgets)
            first = block.trials.start - footer.trials.start
            trials = slice(first, first + len(block.trials))
            yield block, {name: grid[rows, trials] for name, grid in grids.items()}

    def set_aside(self, damaged: Iterable[DamagedPart]) -> None:
        """Rename damaged parts to `*.damaged`, out of every reader's way."""
        for damage in damaged:
            self.files.rename(damage.name, f"{damage.name}.damaged")

    def tidy(self) -> Listing:
        """Leave each row in one part, for readers that don't know the overlap rule.

        Returns the parts that remain, and the damaged ones that were set aside.
        """
        damaged = []
        while True:
            listing = self.listing()
            self.set_aside(listing.damaged)
            damaged += listing.damaged
            everyone = shares(listing.parts)
            losers = [share for share in everyone if not share.whole]
            if not losers:
                break
            contested = {share.part.footer.curve.id for share in losers}
            try:
                for share in everyone:  # a copy is deleted only if the one that stays is sound
                    if share.part.footer.curve.id in contested:
                        self.verify(share.part)
                for share in losers:
                    self._replace(share)
            except DamagedPart as damage:
                self.set_aside([damage])
                damaged.append(damage)
            except FileNotFoundError:  # another sweep is tidying too
                continue
        abandoned = time.time() - _ABANDONED_SECONDS
        for table in SCHEMAS:
            for name, info in self.files.entries(table, recursive=True).items():
                if name.endswith(TEMPORARY) and info.mtime_ns / 1e9 < abandoned:
                    self.files.delete(name)
        return Listing(listing.parts, damaged)

    def verify(self, part: Part) -> None:
        """Raise `DamagedPart` unless every page of the part matches its checksum."""
        with self._parquet(part.name) as file:
            for _ in file.iter_batches():
                pass

    def _replace(self, loser: Share) -> None:
        footer = loser.part.footer
        for block, values in self.read(loser, footer.value_columns):
            self.publish(encode_columns(footer.narrowed(*block), values))
        self.files.delete(loser.part.name)

    def record(self, run: Run) -> None:
        """Store a run's record, or replace the one with its id."""
        self.files.write(f"runs/{run.id}.json", run.to_json().encode())

    def runs(self) -> list[Run]:
        """Oldest first."""
        runs = []
        for name, info in self.files.entries("runs").items():
            if name.endswith(".json") and info.base_name[0] != ".":
                try:
                    runs.append(Run.from_json(self.files.read(name)))
                except (ValueError, KeyError, TypeError):
                    raise AnalysisError(
                        f"{self.files.show(name)} is not the record of a run: delete it"
                    ) from None
        return runs


def _footer_bytes(file: pa.NativeFile) -> bytes:
    """A Parquet file ends with its footer, the footer's length, and four magic bytes."""
    size = file.size()
    length = int.from_bytes(file.read_at(4, size - 8), "little") + 8 if size >= 8 else size
    return file.read_at(length, size - length) if 0 < length <= size else b""


def _refuse_newer(shown: str, version: int) -> None:
    if version > FORMAT:
        raise AnalysisError(
            f"{shown} has result format {version}, and this release reads up to {FORMAT}:"
            " upgrade minimax-sweep"
        )
