"""Read a table of numeric features and two classes, from a CSV or a Parquet file."""

import csv
import unicodedata
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import NamedTuple

import numpy as np
import polars as pl

from sweep.errors import SweepError, unknown

MOST_ROWS, MOST_FEATURES, MOST_VALUES = 1_000_000, 500, 20_000_000
LARGEST = 1e100
"""Above this the squares of a feature, and so its variance, could overflow."""

_SEPARATORS = ",;\t|"
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "?", "-")
_TRUTH = {"false": "0", "true": "1"}
_INDEX_NAMES = ("", "Unnamed: 0", "__index_level_0__")  # what pandas and R call row numbers
_ROW = "row"


class _Sheet(NamedTuple):
    """A file's cells. The frame's columns are `_ROW`, and "0", "1", ... for the `names`."""

    path: Path
    names: list[str]
    frame: pl.DataFrame
    separator: str = ""

    def fault(self, row: int, column: int, problem: str) -> SweepError:
        """`row` counts the frame's rows; the message counts as a spreadsheet does."""
        name = repr(self.names[column]) if self.names[column] else column + 1
        return SweepError(f"{self.path}, row {self.frame[_ROW][row]}, column {name}: {problem}")


def read_table(path: Path, label: str | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The features, as a row for each point, and the labels, as 0 and 1.

    `label` names the column of classes; None is the last one. Class 1 is the larger number, or
    the word that is later in the alphabet. Raises `SweepError` for a file that it cannot take.
    """
    try:
        sheet = _parquet(path) if path.suffix.lower() in (".parquet", ".pq") else _csv(path)
    except OSError as error:
        raise SweepError(f"cannot read {path}: {error.strerror or error}") from None
    except UnicodeError:
        raise SweepError(f"{path} is not CSV in UTF-8: save it as 'CSV UTF-8'") from None
    except (csv.Error, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise SweepError(f"cannot read {path} as Parquet or as CSV in UTF-8: {cause}") from None
    columns = _named_columns(sheet)
    if len(columns) < 2 or sheet.frame.is_empty():
        raise SweepError(f"{path} needs rows with at least one feature and a class")
    target = columns[-1] if label is None else _find(sheet, columns, label)
    columns.remove(target)
    _check_size(path, len(sheet.frame), len(columns))
    return _features(sheet, columns), _labels(sheet, target, guessed=label is None)


def _check_size(path: Path, rows: int, features: int) -> None:
    if features > MOST_FEATURES:
        raise SweepError(f"{path} has {features:,} features; the limit is {MOST_FEATURES}")
    if rows > _most_rows(features):
        raise SweepError(
            f"{path} has more than {_most_rows(features):,} rows. The limits are {MOST_ROWS:,} "
            f"rows, and {MOST_VALUES:,} rows times features. Take a random sample of the rows"
        )


def _most_rows(features: int) -> int:
    return min(MOST_ROWS, MOST_VALUES // max(features, 1))


def _count_features(names: list[str]) -> int:
    return sum(name not in _INDEX_NAMES for name in names) - 1


def _parquet(path: Path) -> _Sheet:
    scan = pl.scan_parquet(path, glob=False)
    schema = scan.collect_schema()
    _check_size(path, scan.select(pl.len()).collect().item(), _count_features(schema.names()))
    for name, kind in schema.items():
        if kind.is_nested() or kind == pl.Binary:
            raise SweepError(f"{path}, column {name!r}: a cell must be one number, not {kind}")
    cells = [
        pl.nth(i).cast(pl.Float64 if kind.is_numeric() else pl.String).alias(str(i))
        for i, kind in enumerate(schema.dtypes())
    ]
    return _Sheet(path, schema.names(), scan.select(cells).with_row_index(_ROW, 1).collect())


def _csv(path: Path) -> _Sheet:
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = list(islice(file, 50))
    separator, skipped, names = _header(path, lines)
    _check_size(path, 0, _count_features(names))
    names.append("")  # to catch rows that are too long
    cells = pl.exclude(_ROW)
    frame = (
        pl.scan_csv(
            path,
            has_header=False,
            separator=separator,
            eol_char="\r" if lines[0].endswith("\r") else "\n",
            skip_lines=skipped,
            schema={str(i): pl.String for i in range(len(names))},
            truncate_ragged_lines=True,
            missing_columns="insert",
            glob=False,
        )
        .with_row_index(_ROW, skipped + 1)
        .with_columns(cells.str.strip_chars().str.strip_chars('"').fill_null(""))
        .filter(pl.any_horizontal(cells != ""))
        .head(_most_rows(_count_features(names)) + 2)
        .collect()
    )
    *features, last = [i for i, name in enumerate(names) if name] or [0]
    numeric = pl.Series(names).gather(features).cast(pl.Float64, strict=False).null_count() == 0
    if numeric and names[last] in frame[str(last)][1:]:  # the first row is a point, not a header
        return _Sheet(path, [name and str(i + 1) for i, name in enumerate(names)], frame, separator)
    return _Sheet(path, names, frame[1:], separator)


def _header(path: Path, lines: list[str]) -> tuple[str, int, list[str]]:
    """The separator, the number of lines above the header, and the header's names.

    The header is the first row that is about as wide as most rows; a title is narrower.
    """
    choices = []
    for separator in _SEPARATORS:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
        usual = mode([width for width in reversed(widths) if width] or [0])
        if usual > 1:
            top = next(i for i, width in enumerate(widths) if width > usual // 2)
            # With decimal commas, a comma splits the rows too, but not the header.
            choices.append((widths.count(usual), -top, separator != ",", separator, rows[top]))
    if not choices:
        raise SweepError(
            f"{path} needs rows with at least one feature and a class, "
            "separated by commas, semicolons or tabs"
        )
    _, top, _, separator, names = max(choices)
    return separator, -top, [_plain(name) for name in names]


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


def _named_columns(sheet: _Sheet) -> list[int]:
    """All the columns but one of row numbers, and empty ones without a name."""
    columns = []
    for column, name in enumerate(sheet.names):
        if name not in _INDEX_NAMES:
            columns.append(column)
        elif column and not name and (filled := _text(sheet, column) != "").any():
            raise sheet.fault(filled.arg_true()[0], column, "a value under no name in the header")
    return columns


def _find(sheet: _Sheet, columns: list[int], label: str) -> int:
    names = {column: _plain(sheet.names[column]) for column in columns}
    found = [column for column in columns if names[column] == _plain(label)]
    found = found or [column for column in columns if names[column].lower() == label.lower()]
    if len(found) > 1:
        raise SweepError(f"{sheet.path}: {len(found)} columns are called {label!r}")
    if not found:
        raise unknown(f"{sheet.path}: label={label}", "column", label, names.values())
    return found[0]


def _text(sheet: _Sheet, column: int) -> pl.Series:
    return sheet.frame[str(column)].cast(pl.String).fill_null("").str.strip_chars()


def _numbers(text: pl.Series, decimal_comma: bool) -> pl.Series:
    """Null where a cell is not a number."""
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.has_nulls():
        text = text.str.to_lowercase().replace(_TRUTH).str.replace("−", "-", literal=True)
        text = text.str.replace(",", ".", literal=True) if decimal_comma else text
        numbers = text.cast(pl.Float64, strict=False)
    return numbers


def _has_decimal_commas(sheet: _Sheet) -> bool:
    """Whether the commas in numbers are decimal ones. In 1,234 alone that is not clear."""
    if not sheet.separator:
        return False

    def some(pattern: str) -> bool:
        found = pl.any_horizontal(pl.exclude(_ROW).str.contains(pattern).any())
        return sheet.frame.select(found).item()

    certain = r"^[-+−]?(0,\d+|\d+,(\d\d?|\d{4,})|\d+,\d+[eE][-+]?\d+)$"
    usual = sheet.separator == ";" and not some(r"\d\.\d")
    return usual or (some(certain) and not some(r"^[-+−]?[1-9]\d{0,2}(\.\d{3})+(,|$)"))


def _features(sheet: _Sheet, columns: list[int]) -> np.ndarray:
    features, decimal_comma = np.empty((len(sheet.frame), len(columns))), _has_decimal_commas(sheet)
    for place, column in enumerate(columns):
        cells = sheet.frame[str(column)]
        numbers = cells if cells.dtype.is_numeric() else _numbers(cells, decimal_comma)
        features[:, place] = numbers.to_numpy() + 0.0  # −0 and 0 must give one digest
    for row, place in np.argwhere(~(abs(features) <= LARGEST))[:1].tolist():
        text = _text(sheet, columns[place])[row]
        if text.lower() in _MISSING:
            problem = "the value is missing. Fill it in, or delete the row"
        elif not np.isnan(features[row, place]):
            problem = f"{text} is too large; the limit is {LARGEST:g}"
        else:
            problem = (
                f"{text[:40]!r} is not a number. Write numbers with a decimal point and no unit or "
                "thousands separator, and code words as numbers or delete their column. If this "
                "column holds the classes, name it in task.table.label"
            )
        raise sheet.fault(row, columns[place], problem)
    return features


def _labels(sheet: _Sheet, column: int, guessed: bool) -> np.ndarray:
    text = _text(sheet, column)
    words = text.str.normalize("NFC").str.to_lowercase()
    if (missing := words.is_in(_MISSING)).any():
        raise sheet.fault(missing.arg_true()[0], column, "the class is missing. Delete the row")
    numbers = _numbers(words, decimal_comma=True)
    classes = words if numbers.has_nulls() else numbers
    _, rows, labels, counts = np.unique(
        classes.rank("dense").to_numpy(), return_index=True, return_inverse=True, return_counts=True
    )
    if len(rows) == 2:
        return labels.astype(np.int8)
    hint = ". If the classes are in another column, name it in task.table.label" if guessed else ""
    if len(rows) == 1:
        raise sheet.fault(0, column, f"every row has the class {text[0]!r}; two are needed{hint}")
    first, second, *others = rows[np.lexsort((rows, -counts))].tolist()
    third = min(others)
    problem = f"{text[third]!r} is a third class, after {text[first]!r} and {text[second]!r}"
    raise sheet.fault(third, column, f"{problem}; there must be two, not {len(rows):,}{hint}")
