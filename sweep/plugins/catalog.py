"""The learners, channels and experiments that a sweep can name: ours, and a user's."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from algorithms.simulation.plugins import ChannelFamily, Learner
from sweep import yamlfile
from sweep.errors import SweepError, shown, unknown
from sweep.plugins.plugin import CODE_KEYS, Plugin

CONF = Path(__file__).resolve().parents[2] / "conf"
GROUPS = {
    "experiment": "experiment",
    "algorithm": "learner",
    "channel": "channel",
    "cluster": "cluster",
}
"""Each group's folder, and what messages call one of its files."""
SUFFIXES = (".yaml", ".yml")


class Catalog:
    """Files by group and name. A user's file takes the place of a built-in of the same name."""

    def __init__(self, folder: Path | None = None) -> None:
        self.files = {
            group: {path.stem: path for path in _yaml_files(CONF / group)} for group in GROUPS
        }
        self.folder = None if folder is None else folder.expanduser().resolve()
        self._built_in = {group: set(files) for group, files in self.files.items()}
        self._own: set[tuple[str, str]] = set()
        self._plugins: dict[tuple[str, str], Plugin] = {}
        if self.folder is not None:
            if not self.folder.is_dir():
                raise SweepError(f"--config-dir {folder}: there is no such folder")
            for group, path in _users_files(self.folder):
                self.add(group, path)

    def add(self, group: str, path: Path) -> None:
        """Offer a user's file."""
        other = self.files[group].get(path.stem)
        if other and other.samefile(path):
            return
        if self.is_own(group, path.stem):
            raise SweepError(f"{other} and {path} have the same name: rename one")
        self.files[group][path.stem] = path
        self._own.add((group, path.stem))

    def is_own(self, group: str, name: str) -> bool:
        return (group, name) in self._own

    def replaces(self, group: str, name: str) -> bool:
        return self.is_own(group, name) and name in self._built_in[group]

    def find(self, group: str, name: object, subject: str) -> Path:
        """The file of `name`, which the user gave in `subject`."""
        files, name = self.files[group], shown(name)  # the command line reads 2024 as a number
        if name not in files:
            hint = "" if self.folder else ". For your own, add --config-dir DIR"
            raise SweepError(f"{unknown(subject, GROUPS[group], name, sorted(files))}{hint}")
        return files[name]

    def plugin(self, group: str, name: str) -> Plugin:
        if (group, name) not in self._plugins:
            folder = self.folder if self.is_own(group, name) else None
            self._plugins[group, name] = Plugin.read(group, self.files[group][name], folder)
        return self._plugins[group, name]

    def about(self, group: str, name: str) -> str:
        """One line on a file. It runs none of its code."""
        try:
            if group in CODE_KEYS:
                return self.plugin(group, name).about
            return yamlfile.first_comment(self.files[group][name])
        except (SweepError, OSError) as error:
            return f"({error})"


def _yaml_files(folder: Path) -> list[Path]:
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    return [p for p in paths if p.suffix.lower() in SUFFIXES and not p.name.startswith(".")]


def _users_files(folder: Path) -> Iterator[tuple[str, Path]]:
    """A file's group is its subfolder; one that lies in `folder` itself is known by its keys."""
    for group in GROUPS:
        for subfolder in (group, f"{group}s"):
            yield from ((group, path) for path in _yaml_files(folder / subfolder))
    for path in _yaml_files(folder):
        try:
            keys = yamlfile.read(path).keys()
        except SweepError:  # whichever it was meant to be, using it will show what is wrong
            yield from ((group, path) for group in ("experiment", *CODE_KEYS))
        else:
            groups = (group for group, code in CODE_KEYS.items() if not keys.isdisjoint(code))
            yield next(groups, "experiment"), path


@cache
def learners() -> dict[str, Learner]:
    """The built-in learners, by name."""
    catalog = Catalog()
    return {
        name: catalog.plugin("algorithm", name).learner() for name in catalog.files["algorithm"]
    }


@cache
def channels() -> dict[str, ChannelFamily]:
    """The built-in channels, by name."""
    catalog = Catalog()
    return {name: catalog.plugin("channel", name).channel() for name in catalog.files["channel"]}
