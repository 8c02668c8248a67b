"""The examples in the docstrings of the analysis."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

import analysis
from tests.analysis.folders import run, run_searches, setting

ROOT = Path(analysis.__file__).parents[1]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in sorted(ROOT.glob("analysis/**/*.py"))
    if ">>>" in path.read_text("utf-8")
]


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    out = tmp_path_factory.mktemp("example")
    for learner in ("pba", "passive"):
        run(out, setting(learner, "bsc", p=0.1), [10, 20, 30, 40], 200)
    return out


@pytest.fixture(scope="module")
def searches(tmp_path_factory):
    out = tmp_path_factory.mktemp("searches")
    for tolerance in (1e-3, 1e-12):
        run_searches(out, setting("confirming_pba", "bsc", p=0.1), (tolerance, 0.001), 500, 500)
    return out


@pytest.mark.parametrize("name", MODULES)
def test_examples(name, example, searches):
    module, names = import_module(name), {"example": example, "searches": searches}
    failed, tried = doctest.testmod(module, extraglobs=names, optionflags=doctest.ELLIPSIS)
    assert (failed, tried > 0) == (0, True)
