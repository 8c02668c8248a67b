"""Write what a release gives into a folder, for later releases to be tested against.

Put the plug-ins and the table that the sweeps below name into the folder, and add sweeps for what
the release brings. Then run this once, with that release installed, and never again:

    python tests/release/record.py tests/release/<commit>

The folder holds the arguments of its sweeps, so those of earlier releases are not kept here.
"""

import contextlib
import inspect
import json
import random
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import numpy as np

import analysis
import sweep
from algorithms import HalfspaceSearch, ThresholdSearch

POOL = ("grid.task=pool", "task.pool.size=200", "grid.n=[12,30]")
TABLE = ("grid.task=table", "task.table.path=table.csv", "task.table.initial=4", "grid.n=[12,30]")
STOP = ("stop.tolerance=[1e-2,1e-3]", "grid.n=60")
SWEEPS = {
    "classes": [
        *("grid.algorithm=[halving,voting,logistic_boundary]", "grid.d=[1,3]", "grid.n=[12,30]"),
        "grid.channel=[bec,tsybakov,drifting,uneven]",
    ],
    "metrics": ["grid.algorithm=[pba,halving]", "metrics=[overshoot,history]", "grid.n=[12,30]"],
    "metrics of halfspaces": [
        *("grid.algorithm=[spm,logistic_boundary]", "grid.d=3", "metrics=history", "grid.n=[12,30]")
    ],
    "channels": [
        *("grid.algorithm=[pba,spm]", "grid.channel=[logistic,probit,uneven,drifting]"),
        *("grid.d=[1,3]", "grid.n=[12,60]"),
    ],
    "searches": ["grid.algorithm=[pba,confirming_pba,adaptive_pba,voting]", *STOP],
    "pools": [
        *(*POOL, "grid.algorithm=[passive,margin,min_capacity,pba,a2,farthest,nearest]"),
        *("grid.d=[1,3]", "task.pool.batch=[1,4]", "task.pool.initial=3", "metrics=regret"),
    ],
    "gaussian pools": [
        *(*POOL, "grid.algorithm=[passive,margin]", "grid.d=4", "grid.channel=bec"),
        *("task.pool={features:gaussian,condition:10,bias:0.3}", "algorithm.margin.ridge=0.1"),
    ],
    "table": [*TABLE, "grid.algorithm=[passive,margin,nearest]", "grid.channel=[noiseless,bsc]"],
    "skactiveml": [*TABLE, "grid.algorithm=skactiveml", "algorithm.skactiveml.model=GaussianNB"],
    "fragments": [
        *("grid.task=fragment", "grid.algorithm=[line_search,passive]", "grid.d=[2,3]"),
        *("task.fragment.smoothness=[0.5,1.5]", "grid.n=[100,300]"),
    ],
    "tasks": [
        *("grid.task=[bump,steps]", "grid.algorithm=[voting,pba]", "grid.channel=[bsc,drifting]"),
        "grid.n=[12,30]",
    ],
    "searches on a task": ["grid.task=steps", "grid.algorithm=voting", *STOP],
}
FOLDER = [
    ["grid.algorithm=[pba,halving]", "metrics=overshoot", "grid.n=[10,20,30]"],
    ["grid.algorithm=[confirming_pba,voting]", "stop.tolerance=1e-2", "grid.n=60"],
    [*POOL, "grid.algorithm=[passive,margin]", "grid.d=3", "metrics=regret"],
    [*TABLE, "grid.algorithm=[passive,margin]"],
    ["grid.task=fragment", "grid.algorithm=line_search", "grid.d=2", "grid.n=[100,300]"],
]
PATHS = [
    *("algorithms", "analysis", "sweep", "sweep.replay", "algorithms.channel"),
    *("algorithms.line", "algorithms.circle", "algorithms.grid", "algorithms.vectors"),
    *("algorithms.stream", "algorithms.problem", "algorithms.errors", "algorithms.steps"),
]
VALUES = {
    "trials": ("error", "excess_risk", "regret"),
    "searches": ("labels", "error", "covered", "capped"),
    "measures": ("value",),
}


def run(arguments, trials, out):
    """A sweep, from within a release's folder."""
    quiet = ("cluster=inline", "analysis.figures=0")
    return sweep.run("--config-dir", "mine", *arguments, *quiet, f"trials={trials}", f"out={out}")


def rows(arguments):
    """The first trials of a sweep, by curve id and then by column or metric."""
    curves = {}
    with tempfile.TemporaryDirectory() as out:
        run(arguments, 3, out)
        for table in (table for table in VALUES if Path(out, table).is_dir()):
            found = analysis.load(out, table).collect().sort("curve", "n", "trial")
            for row in found.iter_rows(named=True):
                for column in VALUES[table]:
                    name = row["metric"] if table == "measures" else column
                    curves.setdefault(row["curve"], {}).setdefault(name, []).append(row[column])
    return curves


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
    if name in ("LINK_ONLY", "TYPE_CHECKING"):  # imported, and no part of the interface
        return False
    return name[0] != "_" and (name.isupper() or inspect.getmodule(value) is module)


def arguments_of(value):
    try:
        return list(inspect.signature(value).parameters)
    except (TypeError, ValueError):
        return []


def searches():
    """A saved search of each kind, with what it would ask next and what it answers."""
    rng, normal = random.Random(0), np.array([0.6, 0.0, -0.8])
    integers = {"lo": 0, "hi": 999, "integer": True}
    kinds = {
        "unknown": (ThresholdSearch(20, 80, p="unknown", tolerance=1e-6), lambda x: x > 36.6),
        "two unknown": (
            ThresholdSearch(**integers, p0="unknown", p1="unknown", no_change=0.05),
            lambda x: x >= 317,
        ),
        "prior": (ThresholdSearch(p=0.1, prior=[(0, 1), (0.25, 3)]), lambda x: x > 0.3),
        "skipped": (ThresholdSearch(**integers, p=0.1), lambda x: x >= 317),
        "halfspace": (HalfspaceSearch(3, 40, p=0.1), lambda x: x @ normal > 0),
    }
    found = {}
    for kind, (search, clean) in kinds.items():
        for count in range(25):
            if kind == "skipped" and count in (2, 3):
                search.skip(search.ask())
            x = search.ask()
            search.tell(x, None if count == 7 else bool(clean(x)) != (rng.random() < 0.1))
        answers = {"ask": search.ask(), "estimate": search.estimate}
        found[kind] = {"saved": search.to_json()}
        found[kind] |= {name: np.asarray(value).tolist() for name, value in answers.items()}
    return found


def main():
    recorded = {
        "rows": [
            {"name": name, "arguments": arguments, "curves": rows(arguments)}
            for name, arguments in SWEEPS.items()
        ],
        "names": {path: names(path) for path in PATHS},
        "searches": searches(),
    }
    for name, content in recorded.items():
        Path(f"{name}.json").write_text(json.dumps(content) + "\n")
    for arguments in FOLDER:
        run(arguments, 8, "results")
    for name in ("report.html", "rates.tex"):
        Path("results", name).unlink()


if __name__ == "__main__":
    with contextlib.chdir(sys.argv[1]):
        main()
