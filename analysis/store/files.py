"""Whole files under one root, on any pyarrow file system."""

import errno
import os
import re
import secrets
import sys
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from urllib.parse import parse_qs, quote, urlsplit

import pyarrow as pa
from pyarrow import fs

from analysis.errors import AnalysisError
from analysis.store.keys import with_keys_escaped, without_keys

Out = str | os.PathLike[str]
"""A folder, or a URI such as s3://bucket/prefix."""
T = TypeVar("T")

TEMPORARY = ".tmp"
_OBJECT_STORES = ("s3", "gcs", "abfs")
_NO_FSYNC = (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS, errno.EBADF, errno.EACCES, errno.EPERM)
"""How file systems such as CIFS and some FUSE mounts say that they cannot sync a folder."""
# pyarrow raises a plain OSError for every S3 fault, so only its text tells them apart.
_BUSY = re.compile(
    r"AWS Error (SERVICE_UNAVAILABLE|SLOW_DOWN|THROTTLING|INTERNAL_FAILURE|REQUEST_TIMEOUT)"
    r"|AWS Error NO_SUCH_UPLOAD"  # SeaweedFS, under load, forgets an upload that it has begun
    r"|HTTP status (429|5\d\d)"
)
_UNREACHABLE = "AWS Error NETWORK_CONNECTION"
_GONE = re.compile(r"AWS Error (NO_SUCH_KEY|RESOURCE_NOT_FOUND)")
_OVERFLOW = re.compile(r"during GetObject .*(Failed to flush response stream|curlCode: 23\b)")
"""The store's refusal was longer than the bytes that were asked for, and so was not read."""
_LONGEST_PAUSE = 4.0


class Files:
    shown: str
    """The root for messages, records and commands: all that leads there, and no keys."""
    identity: Hashable
    """Equal for two spellings of one place, and different for two endpoints."""
    patience = 300.0
    """Seconds for which a request is repeated while an object store is busy or out of reach."""

    def __init__(self, out: Out) -> None:
        out = os.fspath(out)
        self._reached = self._waiting = False
        if "://" not in out:
            self.filesystem = fs.LocalFileSystem()
            self.root = Path(out).expanduser().absolute().as_posix()
            self.shown, self.identity = str(Path(out)), os.path.realpath(self.root)
            return
        out = with_keys_escaped(out)
        address = urlsplit(out)
        place, mark, options = without_keys(out).partition("?")
        self.shown = f"{place.rstrip('/')}{mark}{options}"
        uri = out.replace(address.path, quote(address.path, safe="/%:"), 1)  # people type spaces
        if address.scheme == "s3" and "allow_delayed_open" not in address.query:
            # A file of up to 10 MB then takes one PUT, in place of three requests.
            uri += f"{'&' if address.query else '?'}allow_delayed_open=true"
        try:
            self.filesystem, root = fs.FileSystem.from_uri(uri)
        except (pa.ArrowException, OSError) as error:
            reason = without_keys(str(error).replace(uri, self.shown))
            raise AnalysisError(f"cannot open {self.shown}: {reason}") from None
        self.root = root.rstrip("/")
        endpoint = parse_qs(address.query).get("endpoint_override", [""])[0].rpartition("//")[2]
        host = address.netloc.rpartition("@")[2]
        self.identity = os.path.realpath(self.root) if self.local else (endpoint, host, self.root)

    @property
    def local(self) -> bool:
        return self.filesystem.type_name == "local"

    def path(self, name: str) -> str:
        """Where the file system knows `name`."""
        return f"{self.root}/{name}" if name else self.root

    def show(self, name: str) -> str:
        """Where the user finds `name`."""
        if "://" not in self.shown:
            return f"{self.shown}/{name}"
        place, mark, options = self.shown.partition("?")
        return f"{place}/{name}{mark}{options}"

    def kind(self, name: str = "") -> fs.FileType:
        return self._request(lambda: self.filesystem.get_file_info(self.path(name))).type

    def entries(self, name: str = "", *, recursive: bool = False) -> dict[str, fs.FileInfo]:
        """What lies under `name`, by path within the root."""
        selector = fs.FileSelector(self.path(name), allow_not_found=True, recursive=recursive)
        found = self._request(lambda: self.filesystem.get_file_info(selector))
        return dict(sorted((info.path[len(self.root) + 1 :], info) for info in found))

    def fetch(self, name: str, reader: Callable[[pa.NativeFile], T]) -> T:
        """What `reader` takes from the open file. It runs again if the store was busy."""

        def attempt() -> T:
            try:
                with self.filesystem.open_input_file(self.path(name)) as file:
                    return reader(file)
            except OSError as error:
                if _OVERFLOW.search(str(error)):
                    self._raise_refusal(name)
                raise

        return self._request(attempt)

    def read(self, name: str) -> bytes:
        """From an object store this takes two requests, since pyarrow first asks for the size."""
        return self.fetch(name, pa.NativeFile.read)

    def read_range(self, name: str, offset: int, length: int) -> bytes:
        return self.fetch(name, lambda file: file.read_at(length, offset))

    def write(self, name: str, data: bytes) -> None:
        """Readers see the old file or all of the new one, whenever this process dies."""
        path = self.path(name)
        if self.filesystem.type_name in _OBJECT_STORES:  # an object appears when it is complete
            self._request(lambda: self._put(path, data))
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

    def rename(self, name: str, new_name: str) -> None:
        with suppress(FileNotFoundError):  # another sweep was first
            self._request(lambda: self.filesystem.move(self.path(name), self.path(new_name)))

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._request(lambda: self.filesystem.delete_file(self.path(name)))

    def _request(self, request: Callable[[], T]) -> T:
        """Wait out a passing fault. An address that has never answered is taken to be wrong."""
        began, pause = time.monotonic(), 0.25
        while True:
            try:
                answer = request()
            except OSError as error:
                if _GONE.search(str(error)):
                    raise FileNotFoundError(errno.ENOENT, str(error)) from None
                passing = _BUSY.search(str(error)) or (self._reached and _UNREACHABLE in str(error))
                if self.local or not passing or time.monotonic() - began >= self.patience:
                    raise
                if not self._waiting:
                    self._waiting = True
                    wait = f"trying again for up to {self.patience:g} s"
                    print(f"note: {self.shown} is not available; {wait}.", file=sys.stderr)
                time.sleep(pause)
                pause = min(2 * pause, _LONGEST_PAUSE)
            else:
                self._reached, self._waiting = True, False
                return answer

    def _raise_refusal(self, name: str) -> None:
        """Ask again, with room for the store's reason.

        pyarrow asks for more bytes than an object has only when it is told a Parquet file's size.
        """
        from pyarrow.dataset import ParquetFileFormat

        file = ParquetFileFormat().make_fragment(self.path(name), self.filesystem, file_size=2**16)
        with suppress(pa.ArrowInvalid):  # it was read, so the fault has passed
            file.ensure_complete_metadata()

    def _put(self, path: str, data: bytes) -> None:
        with self.filesystem.open_output_stream(path, compression=None) as stream:
            stream.write(data)

    def _sync(self, path: str) -> None:
        if not (self.local and os.name == "posix"):
            return
        try:
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        except OSError as error:
            if error.errno not in _NO_FSYNC:
                raise
