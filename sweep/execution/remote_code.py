"""The Ray actor. It is sent by value and imports none of our code until it has the right copy."""

import gc
import hashlib
import os
import pickle
import shutil
import socket
import sys
import tempfile
import threading
from importlib import import_module, metadata, util
from pathlib import Path
from typing import Any

PACKAGES = ("algorithms", "analysis", "sweep")
DISTRIBUTION = "minimax-sweep"
_NUMERICAL = ("numba", "numpy", "scipy", "scikit-learn", "scikit-activeml")
_ONE_THREAD = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")},
    **dict.fromkeys(("VECLIB_MAXIMUM_THREADS", "POLARS_MAX_THREADS", "LOKY_MAX_CPU_COUNT"), "1"),
}
"""A worker has one CPU, and further threads would take those of its neighbours."""


def versions() -> dict[str, str]:
    """Of the product and of the libraries that its numbers depend on, where installed."""
    found = (next(iter(metadata.distributions(name=n)), None) for n in (DISTRIBUTION, *_NUMERICAL))
    return {package.name: package.version for package in found if package}


def code_under(root: Path) -> dict[str, bytes]:
    files = (path for package in PACKAGES for path in (root / package).rglob("*"))
    paths = sorted(path for path in files if path.suffix in (".py", ".pyi"))
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


class Worker:
    def start(self, setup: dict[str, Any]) -> dict[str, Any]:
        """Get ready for a sweep, and describe this node.

        `setup` has the driver's `code`: its folder, or its files. On the embedded Ray it also has
        the driver's `environment`, working `folder` and import `path`.
        """
        os.environ.update(setup.get("environment", {}) | _ONE_THREAD)
        os.chdir(setup.get("folder", "."))
        sys.path += [folder for folder in setup.get("path", ()) if folder not in sys.path]
        if not hasattr(self, "_worker"):  # else it is kept from an earlier sweep
            self._load(setup["code"])
        self._parcel.forget_tables()
        import ray

        return {
            "node": ray.get_runtime_context().get_node_id(),
            "name": f"{socket.gethostname()} ({ray.util.get_node_ip_address()})",
            "versions": versions(),
        }

    def _load(self, code: str | dict[str, bytes]) -> None:
        gc.disable()  # imports make many objects and no garbage
        package = (Path(code) if isinstance(code, str) else _copy_of(code)) / "sweep"
        spec = util.spec_from_file_location("sweep", package / "__init__.py")
        assert spec is not None
        assert spec.loader is not None
        sys.modules["sweep"] = util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sweep"])
        self._worker = import_module("sweep.execution.worker")
        self._parcel = import_module("sweep.execution.parcel")
        self._thread = threading.get_ident()
        import_module("threadpoolctl").threadpool_limits(1)  # for libraries that Ray had loaded
        gc.freeze()
        gc.enable()

    def work(self, batch: bytes, *tables: Any) -> bytes:
        # As bytes, batches can pass through a Ray Client server that lacks our classes.
        try:
            opened = self._parcel.unpack(batch, tables)
        except Exception as error:  # this loads the user's plug-ins, whose imports a node may lack
            cause = import_module("sweep.plugins.loading").users_traceback(error)
            return pickle.dumps(self._worker.Report(lost=cause))
        return pickle.dumps(self._worker.work(opened))

    def position(self) -> bytes:
        """This runs on a second thread, beside `work`."""
        return pickle.dumps(self._worker.position(self._thread))


def _copy_of(code: dict[str, bytes]) -> Path:
    """A folder with exactly this code: the node's own install, or a copy in its cache."""
    spec = util.find_spec("sweep")
    if spec and spec.origin and code_under(installed := Path(spec.origin).parents[1]) == code:
        return installed
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", DISTRIBUTION)
    root = cache / hashlib.sha256(repr(code).encode()).hexdigest()[:16]
    if not root.exists():
        cache.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=cache))
        for name, text in code.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(text)
        try:
            draft.rename(root)
        except OSError:  # another worker on this node was first
            shutil.rmtree(draft)
    return root
