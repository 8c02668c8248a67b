"""Values that scale with the budget: c·n^γ."""

import re
from dataclasses import dataclass

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_LAW = re.compile(rf"(?:({_NUMBER})[*·])?n(?:(?:\^|\*\*)(?:({_NUMBER})|\(({_NUMBER})\)))?")


@dataclass(frozen=True)
class Law:
    """The value `constant * n ** power`."""

    constant: float
    power: float

    @classmethod
    def parse(cls, text: str) -> "Law | None":
        """Read `2*n^-0.5`, `2*n**-0.5` or `n^0.5`; None if `text` is no law."""
        found = _LAW.fullmatch(text.replace(" ", "").replace("−", "-"))
        if found is None:
            return None
        return cls(float(found[1] or 1), float(found[2] or found[3] or 1))

    def __call__(self, n: int) -> float:
        try:
            return self.constant * float(n) ** self.power
        except OverflowError:
            return self.constant * float("inf")

    def __str__(self) -> str:
        return f"{self.constant!r}*n^{self.power!r}"
