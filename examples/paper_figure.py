"""A figure of three panels and a table of exponents, for a paper.

It runs its own sweep, and writes paper_figure.pdf and paper_table.tex.
"""

from pathlib import Path

import matplotlib.pyplot as plt

import analysis
import sweep

grid = "+experiment=margin_rates", "grid.mu=0.5", "grid.n=[300,600,1200,2400,4800]", "trials=200"
out = sweep.run(*grid, "cluster=inline", "analysis.figures=0", "out=results/paper")

names = {"pba": "Bisection", "castro_nowak": "Castro–Nowak", "passive": "Random queries"}
figure, panels = plt.subplots(1, 3, figsize=(6.8, 2.9), sharey=True, layout="constrained")
for ax, kappa in zip(panels, (1.5, 2, 3)):
    analysis.plot(out, "excess_risk", "mean", {"kappa": kappa}, names, ax=ax, legend="figure")
    ax.set_title(f"κ = {kappa}")
    ax.label_outer()
figure.savefig("paper_figure.pdf")
exponents = analysis.table(out, rows="algorithm", columns="kappa", labels=names, theory=True)
Path("paper_table.tex").write_text(analysis.latex(exponents))
