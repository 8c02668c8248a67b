"""Imports run one way: sweep -> analysis -> algorithms."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FORBIDDEN = {
    "analysis": {"sweep", "conf", "ray", "hydra", "omegaconf"},
    "algorithms": {"sweep", "analysis", "conf", "ray", "hydra", "omegaconf", "pyarrow", "polars"}
    | {"yaml", "pathlib"},
}


def imports(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module.partition(".")[0]


@pytest.mark.parametrize("package", FORBIDDEN)
def test_a_package_imports_nothing_above_it(package):
    found = {(file.name, name) for file in (ROOT / package).rglob("*.py") for name in imports(file)}
    assert "numpy" in {name for _, name in found}
    assert {pair for pair in found if pair[1] in FORBIDDEN[package]} == set()
