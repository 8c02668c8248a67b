"""What the page's words mean: those of the field, and the names of the plug-ins that were run."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from analysis.store.results import Results

GENERAL = {
    "learner": "An algorithm that asks for the labels of points, and then names a boundary.",
    "channel": "The noise on the labels.",
    "target": "The true boundary. Unless it is fixed, each trial draws its own.",
    "trial": "One run of a learner, on one random problem. All learners meet the same problems.",
    "setting": "The problem: its channel, task and their parameters, whatever the learner.",
    "curve": "One learner in one setting, at each n.",
    "n": "The number of labels that the learner may ask for.",
    "d": "The dimension of the points.",
    "p": "In a setting, the chance that a label is flipped or erased. For a test, its p-value.",
    "κ": "How fast labels get noisy near the boundary. At a distance t from it, a label is right"
    " with a chance of at least ½ + μ·t^(κ−1). A larger κ is harder.",
    "μ": "How clean the labels are: see κ. A larger μ is easier.",
    "member": "One of the many noises that have this κ and μ.",
    "η": "The chance that a point gets the label 1.",
    "bsc": "A channel that flips each label with probability p.",
    "bec": "A channel that erases each label with probability p.",
    "passive": "It does not choose its points, but takes them at random. It is the baseline.",
    "error": "How much the learner's answer disagrees with the truth, from 0 to 1.",
    "typical": "The geometric mean over the trials. Unlike the mean, rare bad runs do not set it.",
    "excess risk": "How much more often the answer mislabels a noisy point than the truth does.",
    "regret": "The log loss of the learner's predicted labels, less that of the truth.",
    "exponent": "How fast a value falls: the a in 2^(−a·n) or in n^(−a). A larger a is faster.",
    "95% interval": "It covers the luck of the trials, and not the distance from an asymptote.",
    "unreliable": "A value with too few trials or events, one that a few rare trials dominate, or"
    " one that is floored. It is drawn hollow, and neither fitted nor ranked.",
    "floored": "As small as the arithmetic can hold, so that the value is only rounding.",
    "a few trials dominate": "Rare bad runs set this mean, and too few of them were seen.",
    "slope of": "Only the slope of this mark has a meaning, and not its height.",
    "asymptote": "What the theory gives as n grows. It need not hold at any one n.",
    "capacity": "C, the most bits that one noisy label can carry. It is the best exponent of the"
    " typical error. In d dimensions the boundary's d − 1 angles share it.",
    "C": "The capacity: the most bits that one noisy label can carry.",
    **dict.fromkeys(
        ("cutoff rate", "cutoff-rate bound", "R₀"),
        "The cutoff rate R₀ is the best exponent of a mean error, which rare bad runs set.",
    ),
    "minimax": "The best that a learner which chooses its points can be sure of, on every noise"
    " with this κ and μ.",
    "passive rate": "The best exponent that a learner can be sure of on random points.",
    "Cramér–Rao": "The least that an unbiased estimate's risk tends to, on one smooth noise.",
    "whole pool labelled": "The mean error of the model when it has the label of every point in the"
    " pool. It is a reference and not a bound: a learner that picks well can beat it.",
    "always the largest class": "The error of giving every point the most common class.",
    "model": "What is fitted to the labelled points, and then scored. The learner picks them.",
    "pool": "A finite set of points, from which the learner picks those to be labelled.",
    "Shayovitz and Feder": "S. Shayovitz and M. Feder, “Minimax active learning via minimal model"
    " capacity”.",
    "Castro and Nowak": "R. M. Castro and R. D. Nowak, “Upper and lower error bounds for active"
    " learning”.",
    "Burnashev and Zigangirov": "M. V. Burnashev and K. Sh. Zigangirov, who bounded the error of"
    " bisection on a grid.",
}
"""A section adds its own. A plug-in's own `about` takes the place of a meaning here."""

_AUTHORS = {
    "SF ": "Shayovitz and Feder's ",
    "CN ": "Castro and Nowak's ",
    "BZ's ": "Burnashev and Zigangirov's ",
}
_COLUMNS = {
    **{group: [group] for group in ("algorithm", "channel", "task")},
    "model": ["model", "final_model"],
}
"""For each kind of plug-in, the columns in which a curve names it."""


def cited(text: str) -> str:
    """With papers by their authors, where the CSV files have initials.

    >>> cited("It is 0.5 (SF Theorem 5.1).")
    "It is 0.5 (Shayovitz and Feder's Theorem 5.1)."
    """
    for initials, names in _AUTHORS.items():
        text = text.replace(initials, names)
    return text


def used(meanings: Mapping[str, str], texts: Iterable[str]) -> dict[str, str]:
    """Those of the words that occur in the texts, in alphabetical order.

    >>> used({"d": "…", "trial": "…", "n": "…"}, ["d=3", "100 trials in all"])
    {'d': '…', 'trial': '…'}
    """
    everything = "\n".join(texts)

    def occurs(word: str) -> bool:
        # The word comes before the look behind it, which lets the search skip ahead.
        literal, plural = re.escape(word), "s?" * (len(word) > 3)
        return bool(re.search(rf"{literal}(?<![\w'’-]{literal}){plural}(?![\w-])", everything))

    return {word: meanings[word] for word in sorted(meanings, key=str.lower) if occurs(word)}


def plugins(results: Results) -> dict[str, str]:
    """By name, what each of the curves' plug-ins says of itself, where a run stored that."""
    names = {
        group: {info.columns.get(column) for info in results.infos for column in columns}
        for group, columns in _COLUMNS.items()
    }
    kinds: dict[str, dict[str, str]] = defaultdict(dict)
    for run in results.runs:
        for group, abouts in (run.config.get("about") or {}).items():
            for name, about in abouts.items():
                if about and name in names.get(group, abouts):
                    kinds[name]["learner" if group == "algorithm" else group] = about
    return {
        name: " ".join(f"({kind}) {about}" for kind, about in abouts.items())
        for name, abouts in kinds.items()
    }


def tables_read(results: Results) -> list[str]:
    """A sentence for each of the user's tables, on what was read from its file."""
    read = {info.data: info.facts.table_reading for info in results.infos if info.data}
    return [f"{name}: {reading}" for name, reading in read.items() if reading]
