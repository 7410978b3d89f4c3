"""Every example in the manual runs, and prints what the manual says."""

import doctest
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx
from samples import VERSION

import sklearn_ic

ROOT = Path(__file__).parents[1]
PAGES = [
    p
    for p in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if "```python" in p.read_text()
]
NUMBER = r"(-?\d+\.\d+(?:e[-+]\d+)?)"


def run(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def words(text):
    parts = re.split(NUMBER, text)
    return ["".join(part.split()) for part in parts[::2]], list(map(float, parts[1::2]))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    """A page's Python blocks are one program, and its text blocks are the output."""
    if VERSION < (1, 10) and "LogisticRegression()" in page.read_text():
        pytest.skip("the page tunes a logistic regression's alpha")
    code, shown = (
        "\n".join(re.findall(rf"```{kind}\n(.*?)```", page.read_text(), re.S))
        for kind in ("python", "text")
    )
    (text, numbers), (expected_text, expected_numbers) = (
        words(run("-c", code)),
        words(shown),
    )
    assert text == expected_text
    assert numbers == approx(expected_numbers, rel=0.01, abs=0.011)


def test_quick_start_needs_no_optional_package():
    blocked = """
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in ("pandas", "polars", "matplotlib"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
"""
    script = ROOT / "docs" / "examples" / "quickstart.py"
    assert "times as fast" in run("-c", f"{blocked}\n{script.read_text()}")


def test_plots(tmp_path):
    run(ROOT / "docs" / "examples" / "plots.py", tmp_path)
    assert {p.name for p in tmp_path.iterdir()} == {
        p.name for p in (ROOT / "docs" / "images").iterdir()
    }


def test_table_of_estimators_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "estimator_table.py"))
    assert script["TARGET"].read_text() == script["table"]()


def test_docstring_examples():
    runner = doctest.DocTestRunner()
    for name in sklearn_ic.__all__:
        for test in doctest.DocTestFinder().find(
            getattr(sklearn_ic, name), globs=dict(vars(sklearn_ic))
        ):
            runner.run(test)
    assert runner.tries > 10
    assert runner.failures == 0
