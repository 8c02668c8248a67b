"""The Ray actor. It is sent by value and imports none of our code until it has the right copy."""

import gc
import hashlib
import os
import pickle
import shutil
import sys
import tempfile
import threading
from importlib import import_module, metadata, util
from pathlib import Path

import ray

PACKAGES = ("algorithms", "analysis", "sweep")
DISTRIBUTION = "minimax-sweep"
_NUMERICAL = ("numba", "numpy", "scipy")


def versions() -> dict[str, str]:
    """Of the product and of the libraries that its numbers depend on, where installed."""
    found = (next(iter(metadata.distributions(name=n)), None) for n in (DISTRIBUTION, *_NUMERICAL))
    return {package.name: package.version for package in found if package}


def code_under(root: Path) -> dict[str, bytes]:
    files = (path for package in PACKAGES for path in (root / package).rglob("*"))
    paths = sorted(path for path in files if path.suffix in (".py", ".pyi"))
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


class Worker:
    def start(self, code: str | dict[str, bytes], home: str | None) -> dict[str, str]:
        """Load the driver's code, from its folder or as files. Returns this node's versions."""
        if home is not None:
            os.environ["HOME"] = home
        gc.disable()  # imports make many objects and no garbage
        package = (Path(code) if isinstance(code, str) else _copy_of(code)) / "sweep"
        spec = util.spec_from_file_location("sweep", package / "__init__.py")
        assert spec is not None
        assert spec.loader is not None
        sys.modules["sweep"] = util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sweep"])
        self._work = import_module("sweep.execution.worker").work
        self._position = import_module("algorithms.simulation.position").position
        self._thread = threading.get_ident()
        gc.freeze()
        gc.enable()
        return versions()

    def work(self, batch: bytes) -> bytes:
        # As bytes, batches can pass through a Ray Client server that lacks our classes.
        return pickle.dumps(self._work(pickle.loads(batch)))

    @ray.method(concurrency_group="watch")  # Ray Client refuses this as an option of the call
    def position(self) -> bytes:
        """This runs on a second thread, beside `work`."""
        return pickle.dumps(self._position(self._thread))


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
