"""Write what a release gives into a folder, for later releases to be tested against.

Run it once, with that release installed, and never write the folder anew:

    python tests/release/record.py tests/release/<commit>
"""

import inspect
import json
import random
import shutil
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import numpy as np

import analysis
import sweep
from algorithms import HalfspaceSearch, ThresholdSearch

LEARNERS = (
    "grid.algorithm=[active_perceptron,bz,bz_three_grids,castro_nowak,epoch_erm,max_uncertainty,"
    "min_capacity,passive,pba,robbins_monro,spm,tempered_pba]"
)
SWEEPS = [
    [
        *(LEARNERS, "grid.channel=[noiseless,bsc,bec,bac,tsybakov,two_point]", "grid.d=[1,3]"),
        *("grid.n=[12,60]", "algorithm.active_perceptron.patience=5"),
    ],
    ["grid.channel=[bsc,tsybakov]", "grid.n=[12,60]", "metrics=regret", "target=[uniform,0.3]"],
    ["grid.algorithm=spm", "grid.d=3", "grid.n=30", "metrics=regret", "target=[uniform,[1,2,0]]"],
    ["algorithm.pba.alpha=n^-0.5", "target=0.5*n^-1", "grid.n=[12,60]", "seed=7"],
]
FOLDER = [
    *("grid.algorithm=[pba,spm,second_look]", "grid.channel=[bsc,lopsided]", "grid.d=[1,3]"),
    *("grid.n=[10,20,30]", "estimator=[plain,resampling]", "resampling={populations:4,size:20}"),
]
PATHS = [
    *("algorithms", "analysis", "sweep", "sweep.replay", "algorithms.channel"),
    *("algorithms.line", "algorithms.circle", "algorithms.grid", "algorithms.vectors"),
    *("algorithms.stream", "algorithms.problem", "algorithms.errors", "algorithms.steps"),
]
QUIET = ("cluster=inline", "analysis.figures=0")


def rows(arguments):
    """The first trials of a sweep, by curve id."""
    with tempfile.TemporaryDirectory() as out:
        table = analysis.load(sweep.run(*arguments, *QUIET, "trials=3", f"out={out}")).collect()
    curves = table.sort("curve", "n", "trial").partition_by("curve")
    return {
        curve["curve"][0]: curve.select("error", "excess_risk", "regret").to_dict(as_series=False)
        for curve in curves
    }


def names(path):
    """A module's public names, each with its arguments; a class's members are `Class.member`."""
    module = import_module(path)
    own = [name for name, value in vars(module).items() if _is_own(module, name, value)]
    found = {name: getattr(module, name) for name in getattr(module, "__all__", own)}
    for name, value in list(found.items()):
        if inspect.isclass(value) and not issubclass(value, Exception | tuple):
            members = [member for member in dir(value) if member[0] != "_"]
            found |= {f"{name}.{member}": getattr(value, member) for member in members}
    return {name: arguments_of(value) for name, value in sorted(found.items())}


def _is_own(module, name, value):
    return name[0] != "_" and (name.isupper() or inspect.getmodule(value) is module)


def arguments_of(value):
    try:
        return list(inspect.signature(value).parameters)
    except (TypeError, ValueError):
        return []


def searches():
    """A saved search of each kind, with what it would ask next and what it answers."""
    rng, normal = random.Random(0), np.array([0.6, 0.0, -0.8])
    kinds = {
        "reals": (ThresholdSearch(20, 80, p=0.1, tolerance=1e-6), lambda x: x > 36.6),
        "integers": (
            ThresholdSearch(0, 999, integer=True, p0=0.05, p1=0.3, direction="decreasing"),
            lambda x: x < 317,
        ),
        "halfspace": (HalfspaceSearch(3, 40, p=0.1), lambda x: x @ normal > 0),
    }
    found = {}
    for kind, (search, clean) in kinds.items():
        for count in range(25):
            x = search.ask()
            search.tell(x, None if count == 7 else bool(clean(x)) != (rng.random() < 0.1))
        answers = {"ask": search.ask(), "estimate": search.estimate}
        found[kind] = {"saved": search.to_json()}
        found[kind] |= {name: np.asarray(value).tolist() for name, value in answers.items()}
    return found


def main(folder):
    folder.mkdir()
    recorded = {
        "rows": [{"arguments": arguments, "curves": rows(arguments)} for arguments in SWEEPS],
        "names": {path: names(path) for path in PATHS},
        "searches": searches(),
    }
    for name, content in recorded.items():
        (folder / f"{name}.json").write_text(json.dumps(content) + "\n")
    examples = Path(sweep.__file__).parents[1] / "examples"
    for group in ("algorithm", "channel"):
        shutil.copytree(examples / group, folder / "mine" / group)
    results = folder / "results"
    sweep.run("--config-dir", folder / "mine", *FOLDER, *QUIET, "trials=8", f"out={results}")
    for name in ("report.html", "rates.tex", "scaling.csv", "rates.csv"):
        (results / name).unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
