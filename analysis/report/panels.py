"""Share curves out among panels and charts, and name them there. Any section may use these."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TypeVar

from analysis.report.content import Chart, Diagram, Entry, Panel
from analysis.store.curve_info import Name, joined

T = TypeVar("T")

MOST_CURVES, MOST_PANELS = 8, 6
_PAIR = re.compile(r"([\w.]+)=(.*?)(?=,? [\w.]+=|$)")


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """The items that have the same key, in the order in which they first appear."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def setting(name: Name) -> Entry:
    """A curve's setting in a sheet, where a reader can choose rows by each of its values."""
    return _setting(name[1:])


@lru_cache(maxsize=2**14)
def _setting(pieces: tuple[str, ...]) -> Entry:
    choices = []
    for kind, piece in zip(Name._fields[1:], pieces):
        if not piece:
            continue
        if plain := _PAIR.sub("", piece).strip(", "):
            choices.append((kind, plain))
        choices += _PAIR.findall(piece)
    return Entry(joined(pieces), choices=tuple(choices))


def where(some: Sequence[Name], among: Sequence[Name]) -> str:
    """Which of the settings these are, such as "in 9 of 10 bsc settings"."""
    ours, every = (list(dict.fromkeys(map(setting, names))) for names in (some, among))
    if len(ours) == 1 or len(ours) == 2 < len(every) < 5:
        return " and ".join(f"on {one.text}" for one in ours)
    shared = set.intersection(*(set(one.choices) for one in ours))
    counts = Counter(choice for one in every for choice in one.choices if choice in shared)
    (key, value), count = min(counts.items(), key=lambda item: item[1], default=(("", ""), 0))
    if count in (0, len(every)):
        kind, count = "settings", len(every)
    else:
        kind = f"{value} settings" if key in ("channel", "task") else f"settings with {key}={value}"
    if len(ours) < count:
        return f"in {len(ours):,} of {count:,} {kind}"
    return f"in both {kind}" if count == 2 else f"in all {count:,} {kind}"


def into_panels(curves: Iterable[T], name: Callable[[T], Name]) -> Iterator[list[T]]:
    """A panel has one task, channel, κ and d. Rival learners get a panel for each setting."""

    def kind(one: T) -> Name:
        task = name(one).task.partition(" ")[0]  # without its parameters
        return name(one)._replace(learner="", noise="", target="", task=task)

    for family in grouped(curves, kind):
        rivals = len({name(one).learner for one in family}) > 1
        for alike in grouped(family, lambda one: name(one).setting) if rivals else [family]:
            count = math.ceil(len(alike) / MOST_CURVES)
            # Neighbouring settings would lie on top of each other, so they are dealt out.
            yield from (alike[start::count] for start in range(count))


def titled(learners: Sequence[str], names: Sequence[Name]) -> tuple[str, list[tuple[str, int]]]:
    """A panel's title, which is what the names share, and each curve's label and look.

    Where it can, a learner has the look of its place in `learners`, and so the same in every panel.
    """
    shared = [len(set(pieces)) == 1 for pieces in zip(*names)]
    shared[0] &= not all(shared)  # a lone curve goes by its learner
    labels = [joined(piece for piece, same in zip(name, shared) if not same) for name in names]
    title = joined(piece for piece, same in zip(names[0], shared) if same)
    looks = [learners.index(name.learner) % MOST_CURVES for name in names]
    if len(set(looks)) < len(looks):
        looks = list(range(len(looks)))
    return title, [(label or "uniform target", look) for label, look in zip(labels, looks)]


def paged(
    stem: str,
    title: str,
    panels: Sequence[Callable[[], Panel | Diagram]],
    caption: str = "",
    size: int = MOST_PANELS,
) -> list[Chart]:
    """Charts named stem, stem-2 and so on, with up to `size` panels each."""
    pages = [panels[start : start + size] for start in range(0, len(panels), size)]
    charts = [Chart(stem, title, page, caption=caption) for page in pages]
    return charts[:1] + [
        chart._replace(name=f"{stem}-{number}", continues=stem)
        for number, chart in enumerate(charts[1:], 2)
    ]
