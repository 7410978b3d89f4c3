"""Imports point one way, and use only scikit-learn's public names."""

import ast
from pathlib import Path

import pytest

import sklearn_ic

LAYERS = [
    {"exceptions", "table", "_compat", "_linalg"},
    {"_likelihood"},
    {"families"},
    {"_fit"},
    {"_formula", "_arima"},
    {"criteria", "rules", "_metrics", "formula"},
    {"_evaluation", "_inference"},
    {"_selection", "scorer"},
    {"_subsets", "_series", "terms"},
    {"_plots"},
    {
        "search",
        "subset",
        "lag",
        "arima",
        "arima_model",
        "average",
        "compare",
        "display",
        "__init__",
    },
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}
PACKAGE = Path(sklearn_ic.__file__).parent


@pytest.mark.parametrize("part", sorted(LEVEL))
def test_imports(part):
    paths = [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]
    assert paths
    for path in paths:
        depth = len(path.relative_to(PACKAGE).parts)
        for node in ast.walk(ast.parse(path.read_text())):
            if not isinstance(node, ast.ImportFrom) or not node.module:
                continue
            first = node.module.split(".")[0]
            if node.level == depth:
                assert LEVEL[first] <= LEVEL[part], (path, node.module)
            elif first == "sklearn":
                assert "._" not in node.module, path
                assert not any(alias.name.startswith("_") for alias in node.names), path
