"""From a results folder to summaries, exponents, verdicts and a report. See docs/results.md.

The public names are listed in __init__.pyi. Each loads on first use, so a worker that only encodes
rows does not wait for polars, SciPy or matplotlib.

In the calls' examples, `example` is the folder that this sweep gives:

    python -m sweep 'grid.algorithm=[pba,passive]' 'grid.n=[10,20,30,40]' trials=200
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
