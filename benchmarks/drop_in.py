"""Run the installed scikit-learn's tests of its searches, with ours in their place.

    python benchmarks/drop_in.py [pytest options]

Only the tests that create one of our searches are counted. docs/from_gridsearchcv.md
has a row for each kind of failure.
"""

import sys
from collections import Counter

import pytest
from sklearn import model_selection
from sklearn.experimental import enable_halving_search_cv  # noqa: F401

from sklearn_ic import ICSearchCV, RandomizedICSearchCV
from sklearn_ic._selection.base import BaseICSearch


class Swap:
    """A pytest plugin that notes which tests use the swapped classes, and how they end."""

    def __init__(self):
        self.is_used, self.outcomes = False, Counter()
        model_selection.GridSearchCV = ICSearchCV
        model_selection.RandomizedSearchCV = RandomizedICSearchCV
        for name in ("_store", "_search"):
            setattr(BaseICSearch, name, self.noting(getattr(BaseICSearch, name)))

    def noting(self, method):
        def noted(*args, **kwargs):
            self.is_used = True
            return method(*args, **kwargs)

        return noted

    def pytest_runtest_setup(self):
        self.is_used = False

    def pytest_runtest_logreport(self, report):
        if report.when == "call" and (self.is_used or report.failed):
            self.outcomes[report.outcome] += 1


if __name__ == "__main__":
    swap = Swap()
    tests = ["--pyargs", "sklearn.model_selection.tests.test_search"]
    options = ["-q", "--tb=line", "-o", "addopts=", "-p", "no:cacheprovider"]
    pytest.main([*tests, *options, *sys.argv[1:]], plugins=[swap])
    print("Tests that use our searches:", dict(swap.outcomes))
