"""A figure of two panels for a paper. It runs its own sweep, and writes paper_figure.pdf."""

import matplotlib.pyplot as plt

import analysis
import sweep

grid = "grid.algorithm=[pba,bz,passive]", "grid.p=[0.1,0.2]", "grid.n={from:10,to:100,step:10}"
out = sweep.run(*grid, "cluster=inline", "analysis.figures=0", "out=results/paper")
names = {"pba": "Bisection", "bz": "Burnashev–Zigangirov", "passive": "Random queries"}
figure, panels = plt.subplots(1, 2, figsize=(6.8, 2.8), sharey=True, layout="constrained")
for ax, p, capacity in zip(panels, (0.1, 0.2), (0.531, 0.278)):
    bound = {"$2^{-nC}$": lambda n, c=capacity: 2.0 ** (-c * n)}
    analysis.plot(out, where={"p": p}, labels=names, bound=bound, theory=False, ax=ax)
    ax.set_title(f"{p:.0%} of labels flipped")
    ax.label_outer()
panels[0].get_legend().remove()
figure.savefig("paper_figure.pdf")
