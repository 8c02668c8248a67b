"""Whole files under one root, on any pyarrow file system."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

import pyarrow as pa
from pyarrow import fs

from analysis.errors import AnalysisError

Out = str | os.PathLike[str]
"""A folder, or a URI such as s3://bucket/prefix."""

TEMPORARY = ".tmp"
_OBJECT_STORES = ("s3", "gcs", "abfs")


class Files:
    def __init__(self, out: Out) -> None:
        out = os.fspath(out)
        if "://" not in out:
            self.filesystem = fs.LocalFileSystem()
            self.root = Path(out).expanduser().absolute().as_posix()
            self.shown = str(Path(out))
            return
        address = urlsplit(out)
        # Keys and options can be part of a URI, and have no place in messages or reports.
        self.shown = f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}"
        uri = out.replace(address.path, quote(address.path, safe="/%:"), 1)  # people type spaces
        try:
            self.filesystem, root = fs.FileSystem.from_uri(uri)
        except (pa.ArrowException, OSError) as error:
            reason = str(error).replace(uri, self.shown)
            raise AnalysisError(f"cannot open {self.shown}: {reason}") from None
        self.root, self.shown = root.rstrip("/"), self.shown.rstrip("/")

    @property
    def local(self) -> bool:
        return self.filesystem.type_name == "local"

    def path(self, name: str) -> str:
        """Where the file system knows `name`."""
        return f"{self.root}/{name}" if name else self.root

    def show(self, name: str) -> str:
        """Where the user finds `name`."""
        return f"{self.shown}/{name}"

    def kind(self, name: str = "") -> fs.FileType:
        return self.filesystem.get_file_info(self.path(name)).type

    def entries(self, name: str = "", *, recursive: bool = False) -> dict[str, fs.FileInfo]:
        """What lies under `name`, by path within the root."""
        selector = fs.FileSelector(self.path(name), allow_not_found=True, recursive=recursive)
        found = {i.path[len(self.root) + 1 :]: i for i in self.filesystem.get_file_info(selector)}
        return dict(sorted(found.items()))

    def open(self, name: str) -> pa.NativeFile:
        return self.filesystem.open_input_file(self.path(name))

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            return file.read()

    def write(self, name: str, data: bytes) -> None:
        """Readers see the old file or all of the new one, whenever this process dies."""
        path = self.path(name)
        if self.filesystem.type_name in _OBJECT_STORES:  # an object appears when it is complete
            self._put(path, data)
            return
        parent, _, leaf = path.rpartition("/")
        temporary = f"{parent}/.{leaf}.{secrets.token_hex(4)}{TEMPORARY}"
        self.filesystem.create_dir(parent)
        try:
            self._put(temporary, data)
            self._sync(temporary)
            self.filesystem.move(temporary, path)
        except BaseException:
            with suppress(OSError):
                self.filesystem.delete_file(temporary)
            raise
        self._sync(parent)

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError):  # another sweep was first
            self.filesystem.delete_file(self.path(name))

    def _put(self, path: str, data: bytes) -> None:
        with self.filesystem.open_output_stream(path, compression=None) as stream:
            stream.write(data)

    def _sync(self, path: str) -> None:
        if self.local and os.name == "posix":
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
