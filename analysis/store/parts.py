"""A part: one immutable Parquet file with one curve, a list of n and a range of trials.

Its rows run through the trials of the first n, then of the next. Its footer says what it covers.
"""

import json
import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from algorithms.spec import CurveSpec
from analysis.store.curve import columns_of

if TYPE_CHECKING:
    from algorithms.simulation.setting import Setting
    from algorithms.simulation.stopping import Searches
    from algorithms.simulation.trials import Outcomes

FORMAT = 3
"""The newest format that this release reads. A part is written in the oldest that can hold it."""
FOOTER_KEY = b"minimax-sweep"
METRICS = ("error", "excess_risk", "regret")

_FORMAT_1_FIELDS = (
    *("seed", "estimator", "population", "algorithm", "algorithm_version", "algorithm_parameters"),
    *("channel", "channel_version", "channel_parameters", "d", "target"),
)
_CURVE_FIELDS = [
    ("curve", pa.string()),
    ("algorithm", pa.string()),
    ("channel", pa.string()),
    ("p", pa.float64()),
    ("kappa", pa.float64()),
    ("mu", pa.float64()),
    ("d", pa.int64()),
    ("target", pa.string()),
    ("params", pa.string()),
    ("seed", pa.uint64()),
]


def _schema(counters: Sequence[str], metrics: Sequence[str]) -> pa.Schema:
    return pa.schema(
        [
            *_CURVE_FIELDS,
            *((name, pa.int64()) for name in counters),
            *((metric, pa.float64()) for metric in metrics),
            *((f"{metric}_floored", pa.bool_()) for metric in metrics),
        ]
    )


_SEARCH_VALUES = {
    **{"labels": pa.int64(), "error": pa.float64()},
    **{"covered": pa.bool_(), "capped": pa.bool_()},
}
SCHEMAS = {
    "trials": _schema(("n", "trial"), METRICS),
    "populations": _schema(("size", "n", "population"), METRICS[:2]),
    "searches": pa.schema(
        {
            **dict(_CURVE_FIELDS),
            **{"tolerance": pa.float64(), "delta": pa.float64()},
            **{"n": pa.int64(), "trial": pa.int64(), **_SEARCH_VALUES},
        }
    ),
    "measures": pa.schema(
        {
            **{"curve": pa.string(), "n": pa.int64(), "trial": pa.int64()},
            **{"metric": pa.string(), "version": pa.string(), "value": pa.float64()},
        }
    ),
}
INDEX = {**dict.fromkeys(SCHEMAS, "trial"), "populations": "population"}


@dataclass(frozen=True)
class Footer:
    curve: CurveSpec
    budgets: tuple[int, ...]
    trials: range
    """Trial indices, or those of the populations."""
    regret: bool
    code: str
    """The sweep's digest of the code that made the rows."""
    facts: Mapping[str, Any]
    """`algorithms.simulation.facts.curve_facts`."""
    cells: tuple[Mapping[str, float], ...]
    """`algorithms.simulation.facts.cell_facts` for each budget."""
    measures: tuple[str, ...] = ()
    """In the table of measures, the metrics that it holds, each with a block of rows."""

    @property
    def format(self) -> int:
        """The oldest format that can hold the part."""
        keys = self.curve.record().keys()
        return 1 if keys <= set(_FORMAT_1_FIELDS) else 3 if keys & {"model", "final_model"} else 2

    @property
    def rows(self) -> int:
        return len(self.budgets) * len(self.trials) * max(len(self.measures), 1)

    @property
    def metrics(self) -> tuple[str, ...]:
        if self.curve.table == "searches":  # an error at a random time has no rate
            return ("labels",)
        return self.measures or (METRICS if self.regret else METRICS[:2])

    @property
    def value_columns(self) -> list[str]:
        if self.curve.table == "searches":
            return list(_SEARCH_VALUES)
        flags = () if self.measures else (f"{metric}_floored" for metric in self.metrics)
        return [*self.metrics, *flags]

    def grids(self, file: pq.ParquetFile, columns: Sequence[str]) -> dict[str, np.ndarray]:
        """Some of the part's `value_columns`, in the shape (budgets, trials)."""
        shape = len(self.budgets), len(self.trials)
        table = file.read(["value"] if self.measures else list(columns), use_threads=False)
        if not self.measures:
            return {name: table[name].to_numpy().reshape(shape) for name in columns}
        blocks = table["value"].to_numpy().reshape(-1, *shape)
        return {name: blocks[self.measures.index(name)] for name in columns}

    def narrowed(self, budgets: Sequence[int], trials: range) -> Self:
        cells = dict(zip(self.budgets, self.cells))
        return replace(
            self, budgets=tuple(budgets), trials=trials, cells=tuple(cells[n] for n in budgets)
        )

    def to_json(self) -> str:
        record = {**vars(self), "curve": self.curve.record()}
        record["trials"] = [self.trials.start, self.trials.stop]
        return json.dumps({"format": self.format, **record})

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        return cls(
            CurveSpec.from_record(record["curve"]),
            tuple(record["budgets"]),
            range(*record["trials"]),
            record["regret"],
            record["code"],
            record["facts"],
            tuple(record["cells"]),
            tuple(record.get("measures", ())),
        )


class Part(NamedTuple):
    name: str
    """Its path within the results folder."""
    footer: Footer


class Encoded(NamedTuple):
    """A part that is ready for `Folder.publish`."""

    footer: Footer
    data: bytes


def encode(
    setting: "Setting",
    budgets: Sequence[int],
    trials: range,
    outcomes: "Outcomes | Searches",
    *,
    code: str = "",
) -> Encoded:
    """Make a part of what `simulate`, `search`, or `resample` returned."""
    from algorithms.simulation.facts import (  # loads numba, which readers don't need
        cell_facts,
        curve_facts,
    )

    budgets, values = tuple(map(int, budgets)), outcomes._asdict()
    footer = Footer(
        setting.plain(),
        budgets,
        trials,
        values.get("regret") is not None,
        code,
        curve_facts(setting, budgets[0]),
        tuple(cell_facts(setting, n) for n in budgets),
    )
    return encode_columns(footer, values)


def encode_measures(
    trials: Footer, sources: Mapping[str, str], measures: Mapping[tuple[str, str], np.ndarray]
) -> Iterator[Encoded]:
    """A part for each source of measures, which has a version, on the trials of another part."""
    for source, version in sources.items():
        values = {name: grid for (owner, name), grid in measures.items() if owner == source}
        curve = trials.curve.measured_by(source, version)
        footer = replace(trials, curve=curve, regret=False, measures=tuple(sorted(values)))
        yield encode_columns(footer, values)


def encode_columns(footer: Footer, values: Mapping[str, np.ndarray | None]) -> Encoded:
    """`values` has each metric and its `_floored` flags, in the shape (budgets, trials)."""
    curve, rows = footer.curve, footer.rows
    shape: tuple[int, ...] = (len(footer.budgets), len(footer.trials))
    constants = {**columns_of(curve), "size": curve.population}
    if curve.measure:
        constants = {"curve": curve.measured_by(None).id, "version": curve.measure.version}
        shape = (len(footer.measures), *shape)
        names = np.array(footer.measures, dtype=object)[:, None, None]
        blocks: list[Any] = [values[name] for name in footer.measures]
        values = {"metric": np.broadcast_to(names, shape), "value": np.stack(blocks)}
    grids = {
        "n": np.broadcast_to(np.array(footer.budgets)[:, None], shape),
        INDEX[curve.table]: np.broadcast_to(np.arange(shape[-1]) + footer.trials.start, shape),
        **values,
    }
    first = pa.array(np.zeros(rows, dtype=np.int32))
    columns = {}
    for field in SCHEMAS[curve.table]:
        grid, constant = grids.get(field.name), constants.get(field.name)
        if grid is not None:
            if grid.shape != shape:
                raise ValueError(f"{field.name} has the shape {grid.shape}, not {shape}")
            columns[field.name] = pa.array(grid.ravel(), field.type)
        elif constant is None:
            columns[field.name] = pa.nulls(rows, field.type)
        else:  # as a dictionary, a constant is neither copied nor hashed for each row
            columns[field.name] = pa.DictionaryArray.from_arrays(
                first, pa.array([constant], field.type)
            )
    table = pa.table(columns)
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        table.schema,
        compression="zstd",
        # Common readers misread version 2 pages, and the delta and byte-stream encodings.
        data_page_version="1.0",
        use_dictionary=[name for name in (*constants, "n", "metric") if name in columns],
        write_statistics=["curve", "n", INDEX[curve.table]],
        write_page_checksum=True,
        store_schema=False,  # so that every reader sees plain columns, not dictionaries
    ) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({FOOTER_KEY: footer.to_json()})
    return Encoded(footer, sink.getvalue().to_pybytes())


def fresh_name(footer: Footer) -> str:
    """A name that is never used twice, so that no sweep can delete what another just wrote."""
    curve, trials = footer.curve, footer.trials
    stem = f"{trials.start:09d}-{trials.stop:09d}-{secrets.token_hex(6)}"
    return f"{curve.table}/{curve.id}/{stem}.parquet"
