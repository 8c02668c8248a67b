"""From the column of classes to labels 0, 1, 2 and so on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sweep.tables.cells import FEW, MISSING, mostly_different, translated, value_of, word
from sweep.tables.raw import MOST_CLASSES, Column, RawTable, plain

_HINT = ". If the classes are in another column, name it in task.table.label"


class Classes(NamedTuple):
    labels: np.ndarray
    """Those of the table, and then those of the test set."""
    names: list[str]


class _Values(NamedTuple):
    """A column's different cells."""

    texts: list[str]
    first_rows: list[int]
    places: np.ndarray
    """For each row, its cell's place among the `texts`."""


def code_classes(columns: Sequence[tuple[RawTable, Column]], guessed: bool) -> Classes:
    """Classes are numbered in the order of their numbers, or else of the alphabet.

    `columns` has the table's and, if one is given, the test set's. A class that only the test
    set has comes last, so that it changes no other's number. `guessed`: nobody named the column.
    """
    hint = _HINT if guessed else ""
    found = [_values(raw, column, hint) for raw, column in columns]
    keys = _keys([text for values in found for text in values.texts])
    numbers: dict[float | str, int] = {}
    names: dict[float | str, str] = {}
    labels = []
    for (raw, column), values in zip(columns, found):
        for text, row in zip(values.texts, values.first_rows):
            if _is_missing(text, list(keys)):
                raise raw.fault(row, column, f"the class is missing. Delete the row{hint}")
            names.setdefault(keys[text], text)
        for key in sorted({keys[text] for text in values.texts}, key=_alphabetical):
            numbers.setdefault(key, len(numbers))
        labels.append(np.array([numbers[keys[text]] for text in values.texts])[values.places])
    _check(*columns[0], found[0], labels[0], hint)
    for (raw, column), values, tested in zip(columns[1:], found[1:], labels[1:]):
        if (unknown := tested > labels[0].max()).mean() > 0.5:
            row = int(unknown.argmax())
            problem = f"{values.texts[values.places[row]]!r} is no class of {columns[0][0].source}"
            raise raw.fault(row, column, problem)
    kind = np.int8 if len(numbers) <= 128 else np.int16
    return Classes(np.concatenate(labels).astype(kind), [names[key] for key in numbers])


def _values(raw: RawTable, column: Column, hint: str) -> _Values:
    cells = column.cells
    if column.is_text:
        cells = translated(cells, {cell: i for i, cell in enumerate(dict.fromkeys(cells))}, int)
    _, rows, places = np.unique(cells, return_index=True, return_inverse=True)
    if len(rows) > MOST_CLASSES:
        problem = f"it has {len(rows):,} different values; the limit is {MOST_CLASSES:,} classes"
        raise raw.fault(0, column, problem + hint)
    texts = [*column.cells[rows]]
    if not column.is_text:
        texts = ["" if np.isnan(value) else str(value).removesuffix(".0") for value in texts]
    return _Values(texts, rows.tolist(), places)


def _keys(texts: Sequence[str]) -> dict[str, float | str]:
    """Spellings of one class, such as 1 and +1.0, or Benign and benign, get one key."""
    numbers = {text: value_of(text) for text in texts}
    if None not in numbers.values():
        return {text: number or 0.0 for text, number in numbers.items()}
    lowered: dict[str, float | str] = {text: plain(text).lower() for text in texts}
    return lowered if len(set(lowered.values())) == 2 else {text: word(text) for text in texts}


def _alphabetical(key: float | str) -> tuple[float | str, ...]:
    return (key.lower(), key) if isinstance(key, str) else (key,)


def _is_missing(text: str, texts: Sequence[str]) -> bool:
    """Some words for a missing value are also classes: - beside +, and NA beside EU."""
    if text.lower() not in MISSING or text in ("", "?"):
        return text in ("", "?")
    others = [other for other in texts if other != text]
    if text == "-" and "+" in others:
        return False
    if all(value_of(other) is not None for other in others):
        return True
    codes = text == "NA" and all(len(other) == 2 and other.isupper() for other in others)
    return not (codes or len(others) == 1 or text.lower() == "none")


def _check(raw: RawTable, column: Column, values: _Values, labels: np.ndarray, hint: str) -> None:
    """Refuse a column that cannot be meant as classes, and a cell that cannot be one of them."""
    count, numbers = int(labels.max()) + 1, [*map(value_of, values.texts)]
    if count == 1:
        problem = f"every row has the class {values.texts[0]!r}; at least two are needed"
        raise raw.fault(0, column, problem + hint)
    sizes = np.bincount(labels)
    words = [text for text, number in zip(values.texts, numbers) if number is None]
    for text, row in zip(values.texts, values.first_rows):
        alone = sizes[labels[row]] == 1 and count > 2
        bare = text.strip(".,;:!\"'")
        causes = {
            "a quote is not closed": "\n" in text or "\r" in text,
            "the other classes are numbers": alone and words == [text],
            "it is another one, mistyped": alone and bare != text and bare in words,
        }
        for cause in filter(causes.get, causes):
            raise raw.fault(row, column, f"{text[:40]!r} is no class: {cause}")
    fractions = any(number is not None and number % 1 for number in numbers)
    if mostly_different(count, len(labels)) or (fractions and count > (2 if hint else FEW)):
        problem = f"its {count:,} different values in {len(labels):,} rows are hardly classes"
        raise raw.fault(0, column, problem + hint)
