"""What the live searches share: their labels, why they stop, and their saved form.

A saved search is its settings and its history. Restoring replays the history, so the text says
nothing of how a posterior is stored, and later releases can read it.
"""

import json
import numbers
import warnings
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from algorithms.arguments import flips
from algorithms.errors import BadParameter, number
from algorithms.noise import Flips

FORMAT = 1
UNUSED_KEY = np.uint64(0)
"""Neither bisection draws random numbers."""

_ENDINGS = {
    "tolerance": "stopped at the tolerance",
    "precision": "stopped at the end of float precision",
    "budget": "stopped because a stage has spent its share of the budget",
}


class Search(ABC):
    _KIND: ClassVar[str]

    def __init__(self, noise: Flips, tolerance: float | None, confidence: float) -> None:
        if tolerance is not None:
            tolerance = number("tolerance", tolerance, "at least 0", lambda value: value >= 0)
        self._tolerance = tolerance
        self._confidence = number(
            "confidence", confidence, "above 0 and below 1, as 0.95", lambda c: 0 < c < 1
        )
        self._settings: dict[str, Any] = {
            **noise._asdict(),
            "tolerance": self._tolerance,
            "confidence": self._confidence,
        }
        self._history: list[tuple[Any, int | None]] = []
        self._warned = False

    @abstractmethod
    def tell(self, x: Any, label: Any) -> None: ...

    @abstractmethod
    def _reason(self) -> str | None: ...

    @abstractmethod
    def _finding(self) -> str: ...

    @property
    def labels(self) -> int:
        """How many labels were told, erasures included."""
        return len(self._history)

    @property
    def history(self) -> list[tuple[Any, int | None]]:
        """Every (x, label) that was told, in order."""
        return list(self._history)

    @property
    def reason(self) -> str | None:
        """Why the search is done: "tolerance", "precision" or "budget". None until then."""
        reason = self._reason()
        if reason == "precision" and self._tolerance and not self._warned:
            self._warned = True
            message = f"{_ENDINGS[reason]}: the tolerance {self._tolerance:g} cannot be reached"
            warnings.warn(f"the search {message}", stacklevel=2)
        return reason

    @property
    def done(self) -> bool:
        return self.reason is not None

    def __repr__(self) -> str:
        reason = self._reason()
        ending = "" if reason is None else f"; {_ENDINGS[reason]}"
        return f"{self._finding()} after {self.labels} label{'s' * (self.labels != 1)}{ending}"

    def to_json(self) -> str:
        saved = {"format": FORMAT, "search": self._KIND, "settings": self._settings}
        return json.dumps({**saved, "history": self._history})

    @classmethod
    def from_json(cls, text: str | bytes, **changes: Any) -> Self:
        """Restore a search. `changes` replace its settings, and the same labels are read anew."""
        try:
            saved = json.loads(text.encode() if isinstance(text, str) else text)
            version = saved["format"]
            if version != FORMAT:
                raise ValueError(f"its format is {version!r}, and this release reads {FORMAT}")
            if saved["search"] != cls._KIND:
                raise ValueError(f"it holds a {saved['search']} search")
            settings, history = dict(saved["settings"]), [(x, y) for x, y in saved["history"]]
            cls(**settings)
        except (KeyError, TypeError, ValueError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"this is not a saved {cls._KIND} search: {cause}") from None
        if "p" in changes:
            settings |= {"p0": None, "p1": None}
        search = cls(**settings | changes)
        for index, (x, label) in enumerate(history, start=1):
            try:
                search.tell(x, label)
            except ValueError as error:
                raise ValueError(f"label {index} of the saved search: {error}") from None
        return search


def informative_flips(p: float | None, p0: float | None, p1: float | None) -> Flips:
    noise = flips(p, p0, p1)
    if noise.p0 + noise.p1 < 1:
        return noise
    if p is not None:
        raise BadParameter("p", p, "below 0.5, or the labels say nothing")
    raise BadParameter("p1", p1, "below 1 − p0, or the labels say nothing")


def checked_label(label: Any) -> int | None:
    """−1 is refused: it could mean the negative class as well as an erasure."""
    if label is None:
        return None
    if isinstance(label, numbers.Real | np.bool_) and label in (0, 1):
        return int(label == 1)
    raise BadParameter("label", label, "1 or True, 0 or False, or None for no answer")
