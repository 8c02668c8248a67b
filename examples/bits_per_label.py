"""How many bits does each learner gain from a label, and how often does it lose its way?

python examples/bits_per_label.py results/guessed_noise
"""

import sys

import polars as pl

import analysis

(out,) = sys.argv[1:]

rates = (
    analysis.fit_rates(out)
    .filter(metric="error", statistic="typical", law="exponential")
    .select("curve", "algorithm", "channel", "p", "ci_low", "ci_high", bits="exponent")
)
# The trials are a lazy table, for questions that no built-in statistic answers.
lost = (
    analysis.load(out)
    .filter(pl.col("n") == pl.col("n").max().over("curve"))
    .group_by("curve")
    .agg(lost=(pl.col("error") > 1e-6).mean())
    .collect()
)
table = rates.join(lost, on="curve").sort("channel", "p", "algorithm")
with pl.Config(tbl_rows=-1, tbl_hide_column_data_types=True, float_precision=3):
    print(table.select("channel", "p", "algorithm", "bits", "ci_low", "ci_high", "lost"))
