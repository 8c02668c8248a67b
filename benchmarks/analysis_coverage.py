"""How often do the 95% intervals cover the truth?

    python benchmarks/analysis_coverage.py [--repetitions 500]

Each repetition is the same sweep with another seed. The truth is pba's closed form on the erasure
channel; for resampling, the average of all repetitions, since each population is unbiased.
"""

import argparse
import math
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace

import polars as pl

import analysis
from algorithms.simulation.setting import Setting
from tests.analysis.folders import run, run_populations, setting


def repeat(
    chosen: Setting, n: Sequence[int], trials: range, seeds: Iterable[int], size: int | None = None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The summary and the rates of one curve for each seed; with `size`, by resampling."""
    with tempfile.TemporaryDirectory() as out:
        for one in (replace(chosen, seed=seed) for seed in seeds):
            if size:
                run_populations(out, one, n, len(trials), size)
            else:
                run(out, one, n, trials)
        return analysis.summarize(out), analysis.fit_rates(out)


def report(what: str, table: pl.DataFrame, truth: float | pl.Expr) -> None:
    covered = table.select(((pl.col("ci_low") <= truth) & (pl.col("ci_high") >= truth)).mean())
    print(f"  {what:32} {covered.item() or math.nan:6.1%} of {table.height:,}")


def report_means(summary: pl.DataFrame, truth: pl.Expr) -> None:
    means = summary.filter(metric="error", statistic="mean").with_columns(truth=truth)
    report("means called reliable", means.filter("reliable"), pl.col("truth"))
    report("means called unreliable", means.filter(~pl.col("reliable")), pl.col("truth"))


def erasures(p: float, repetitions: int) -> None:
    n, rho = [2, 4, 6, 8, 10, 12, 16, 24, 40, 80], (1 + p) / 2
    print(f"pba on BEC({p}), 1,500 trials, n from 2 to 80")
    summary, rates = repeat(setting("pba", "bec", p=p), n, range(1500), range(repetitions))
    rates = rates.filter(metric="error").drop_nulls("exponent")
    report("typical exponent", rates.filter(statistic="typical"), 1 - p)
    report("mean exponent", rates.filter(statistic="mean"), -math.log2(rho))
    typical = 2 ** (-pl.col("n") * (1 - p) - 1) / math.e
    report("typical errors", summary.filter(metric="error", statistic="typical"), typical)
    report_means(summary, rho ** pl.col("n") / 4)


def populations(size: int, repetitions: int) -> None:
    print(f"pba on BSC(0.1), 16 populations of {size}, n from 10 to 80")
    n = range(10, 81, 10)
    summary, _ = repeat(setting("pba", "bsc", p=0.1), n, range(16), range(repetitions), size)
    report_means(summary, pl.col("value").mean().over("n"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repetitions", type=int, default=500)
    repetitions = parser.parse_args().repetitions
    for p in (0.1, 0.3, 0.6):
        erasures(p, repetitions)
    for size in (50, 200):
        populations(size, max(repetitions // 5, 2))


if __name__ == "__main__":
    main()
