"""Every package that the source imports is declared, with its lowest version."""

import ast
import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = (ROOT / "pyproject.toml").read_text().partition("[project]")[2]
FLOORS = dict(re.findall(r'"([\w-]+)>=([\d.]+)"', PROJECT))


def test_every_import_has_a_floor():
    imported = set()
    for path in (ROOT / "sklearn_ic").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module)
    packages = {name.partition(".")[0] for name in imported} - sys.stdlib_module_names
    assert {
        name.replace("sklearn", "scikit-learn") for name in packages
    } == FLOORS.keys()
