"""`python -m sweep capacity`: the conditional model capacity of a finite class."""

import argparse
import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from algorithms.capacity.model import ModelCapacity, Policy, model_capacity, threshold_table
from algorithms.capacity.policies import History
from sweep.commands import capacity_files
from sweep.commands.capacity_files import NamedClass
from sweep.errors import SweepError

_NOISE = ("p", "p0", "p1", "erasure")
_MOST_SHOWN = 40


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m sweep capacity",
        description="The least worst-case log-loss regret after n labels, its least favourable "
        "prior and the optimal learner (Shayovitz and Feder, Theorem 3.1).",
        epilog="example: python -m sweep capacity --thresholds 3 --p 0.1 --n 2 --policy best",
        allow_abbrev=False,
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("table", nargs="?", type=Path, help="CSV of theta, x, y, probability")
    source.add_argument("--thresholds", type=float, metavar="K", help="thresholds on K points")
    parser.add_argument("--n", type=float, required=True, help="the number of labels")
    policy = parser.add_mutually_exclusive_group()
    policy.add_argument(
        "--policy", default="passive", help="passive (the default), best, or a CSV of labels, x"
    )
    policy.add_argument("--queries", nargs="+", metavar="X", help="ask these n points in turn")
    parser.add_argument(
        "--weights", nargs="+", metavar="X=W", help="how often each point is tested (default 1)"
    )
    parser.add_argument(
        "--history", nargs="+", metavar="X=Y", help="show the learner after these examples"
    )
    parser.add_argument("--out", type=Path, help="a folder for the results as CSV files")
    noise = parser.add_argument_group("noise of --thresholds")
    noise.add_argument("--p", type=float, help="P(a label is flipped)")
    noise.add_argument("--p0", type=float, help="P(1 | clean 0)")
    noise.add_argument("--p1", type=float, help="P(0 | clean 1)")
    noise.add_argument("--erasure", type=float, help="P(a label is erased)")
    return parser


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)
    try:
        _run(arguments)
    except ValueError as error:
        raise SweepError(str(error)) from None
    except OSError as error:
        raise SweepError(f"cannot write {error.filename}: {error.strerror}") from None
    return 0


def _run(arguments: argparse.Namespace) -> None:
    named = _named_class(arguments)
    weights = [1.0] * len(named.points)
    for x, weight in _pairs(named, arguments.weights, "--weights"):
        try:
            weights[x] = float(weight)
        except ValueError:
            raise SweepError(f"--weights: {weight!r} is not a number") from None
    pairs = _pairs(named, arguments.history, "--history")
    history = tuple((x, named.label(y, "--history")) for x, y in pairs)
    result = model_capacity(named.table, arguments.n, _policy(arguments, named), weights)
    tables: dict[str, tuple[tuple[str, ...], list[Any]]] = {
        "prior": (
            ("theta", "prior", "regret"),
            list(zip(named.thetas, result.prior.tolist(), result.regrets.tolist())),
        ),
        "learner": (("x", "y", "probability"), list(_forecasts(named, result, history))),
    }
    if isinstance(result.policy, Mapping):
        tables["policy"] = (("labels", "x"), list(_tree(named, result.policy)))
    titles = {
        "prior": "The least favourable prior, and the learner's regret in bits under each theta",
        "learner": "The optimal learner, the Bayes mixture of that prior, "
        + (f"after {' '.join(arguments.history)}" if history else "with no --history"),
        "policy": "The policy: the x to ask after the labels so far",
    }
    print(f"capacity {result.bits:.6g} bits at n = {arguments.n:.0f}; gap {result.gap:.1e}")
    for name, (header, rows) in tables.items():
        _show(titles[name], header, rows)
    if arguments.out is not None:
        tables["capacity"] = (("n", "bits", "gap"), [(int(arguments.n), result.bits, result.gap)])
        arguments.out.mkdir(parents=True, exist_ok=True)
        for name, (header, rows) in tables.items():
            capacity_files.write(arguments.out / f"{name}.csv", header, rows)
        print(f"\nWrote {', '.join(f'{name}.csv' for name in tables)} to {arguments.out}")


def _named_class(arguments: argparse.Namespace) -> NamedClass:
    noise = {name: value for name in _NOISE if (value := getattr(arguments, name)) is not None}
    if arguments.table is not None:
        if noise:
            raise SweepError(f"--{min(noise)} is for --thresholds: a table holds its own noise")
        return capacity_files.read_class(arguments.table)
    if noise.keys() == {"erasure"}:
        noise["p"] = 0
    table = threshold_table(arguments.thresholds, **noise)
    thetas = [str(index) for index in range(len(table))]
    return NamedClass(table, thetas, thetas[:-1], ["0", "1", "erased"][: table.shape[2]])


def _pairs(named: NamedClass, texts: list[str] | None, flag: str) -> Iterator[tuple[int, str]]:
    for text in texts or ():
        x, equals, value = text.rpartition("=")
        if not equals:
            raise SweepError(f"{flag}: {text!r} must be a point, then =, then its value")
        yield named.point(x, flag), value


def _policy(arguments: argparse.Namespace, named: NamedClass) -> Policy:
    if arguments.queries is not None:
        if len(arguments.queries) != arguments.n:
            raise SweepError(f"--queries must name n = {arguments.n:g} points, with spaces between")
        return [named.point(x, "--queries") for x in arguments.queries]
    if arguments.policy in ("passive", "best"):
        return arguments.policy
    if not Path(arguments.policy).exists():
        raise SweepError(f"--policy {arguments.policy}: must be passive, best or a CSV file")
    tree = capacity_files.read_policy(Path(arguments.policy), named)

    def follow(history: History) -> int:
        labels = tuple(y for _, y in history)
        if labels not in tree:
            seen = _joined(named, labels)
            raise SweepError(f"{arguments.policy} has no row for the labels {seen!r}")
        return tree[labels]

    return follow


def _joined(named: NamedClass, labels: tuple[int, ...]) -> str:
    return " > ".join(named.labels[y] for y in labels)


def _tree(named: NamedClass, tree: Mapping[tuple[int, ...], int]) -> Iterator[tuple[str, str]]:
    for labels, x in tree.items():
        yield _joined(named, labels), named.points[x]


def _forecasts(
    named: NamedClass, result: ModelCapacity, history: History
) -> Iterator[tuple[str, str, float]]:
    forecasts = result.predict(history).ravel().tolist()
    for (x, y), probability in zip(itertools.product(named.points, named.labels), forecasts):
        yield x, y, probability


def _show(title: str, header: tuple[str, ...], rows: list[Any]) -> None:
    table = Table(*header, box=None)
    for row in rows[:_MOST_SHOWN]:
        table.add_row(*(f"{cell:.6g}" if isinstance(cell, float) else cell for cell in row))
    print(f"\n{title}")
    Console(markup=False, emoji=False, highlight=False).print(table)
    if len(rows) > _MOST_SHOWN:
        print(f" and {len(rows) - _MOST_SHOWN:,} more rows, which --out writes")
