"""The race on a metric or on dependent rows, with scripted predictions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scripted import ROWS, N, Scripted, Y
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, RepeatedKFold, TimeSeriesSplit
from sklearn.tree import DecisionTreeRegressor

from sklearn_ic import ICSearchCV
from sklearn_ic.exceptions import SelectionWarning

MAE = "neg_mean_absolute_error"
FOLD = np.arange(N) // 80


class ScriptedClassifier(ClassifierMixin, BaseEstimator):
    """Gives each row a set probability of class 1."""

    def __init__(self, p=None):
        self.p = p

    def fit(self, X, y):
        self.classes_ = np.array([0, 1])
        return self

    def predict_proba(self, X):
        return np.column_stack([1 - self.p, self.p])[X[:, 0]]

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


def errors(seed, *sizes):
    """Errors whose mean size in each block of 80 rows is as given."""
    values = np.random.default_rng(seed).exponential(size=N)
    return values * (np.broadcast_to(sizes, 5) / np.bincount(FOLD, values) * 80)[FOLD]


def race(*scripts, groups=None, **options):
    options = {"scoring": MAE, "cv": KFold()} | options
    search = ICSearchCV(Scripted(), {"errors": list(scripts)}, **options)
    return search.fit(ROWS, Y, groups=groups).cv_results_


def race_of_classifiers(y, scoring, *scripts):
    search = ICSearchCV(
        ScriptedClassifier(), {"p": list(scripts)}, scoring=scoring, cv=KFold()
    )
    return search.fit(ROWS, y).cv_results_


def test_an_early_leaver_is_the_winner_plus_their_difference():
    winner, loser = errors(0, 1, 3, 3, 3, 3), errors(1, 4)
    results = race(winner, loser)
    assert list(results["n_refits"]) == [5, 1]
    assert_allclose(results["mean_test_score"], [-2.6, -5.6])
    assert results["split0_test_score"][1] == approx(-4)


@pytest.mark.parametrize(("cv", "budget"), [(5, 3), (KFold(), 4)])
def test_the_budget_of_refits_is_larger_for_dependent_rows(cv, budget):
    scripts = (errors(seed, 1 + seed / 2000) for seed in range(40))
    assert budget - 0.6 < race(*scripts, cv=cv)["n_refits"].mean() <= budget


@pytest.mark.parametrize("scoring", [MAE, "auto"])
def test_rows_of_one_group_count_once_in_a_standard_error(scoring):
    """The rival trails by much in four groups of the first fold, and leads in the others."""
    rival = np.where(FOLD == 0, np.where(np.arange(N) < 40, 1.8, 0.5), 0.1)
    groups, leader = np.arange(N) // 10, np.ones(N)
    assert list(race(leader, rival, scoring=scoring, groups=groups)["rank"]) == [2, 1]
    # Spread evenly over the groups, the same errors are clear evidence.
    rival[:80] = np.tile([1.8, 0.5], 40)
    assert list(race(leader, rival, scoring=scoring, groups=groups)["n_refits"]) == [
        5,
        1,
    ]


def test_the_standard_error_of_a_series_comes_from_runs_of_rows():
    sizes = np.repeat(np.random.default_rng(0).exponential(size=N // 20), 20)
    by_runs = np.bincount(np.arange(N) // 7, sizes - sizes.mean()) / N
    expected = np.linalg.norm(by_runs) * np.sqrt(58 / 57)
    assert race(sizes)["std_test_score"][0] == approx(expected)
    assert expected > 2 * sizes.std() / np.sqrt(N)


def test_repeating_the_folds_does_not_shrink_the_standard_error():
    sizes = errors(0, 1)
    cv = RepeatedKFold(n_splits=5, n_repeats=8, random_state=0)
    for scoring, expected in (
        (MAE, sizes.std() / 20),
        ("neg_median_absolute_error", 0.05),
    ):
        error = race(sizes, cv=cv, scoring=scoring)["std_test_score"][0]
        assert error == approx(expected, rel=0.25)


def test_the_df_from_given_splits_allows_for_their_training_share():
    results = race(np.ones(N), cv=TimeSeriesSplit(3))
    assert results["df"][0] == approx(1 + N * (1 - np.exp(-np.log(4) / (1 + 1 / 0.5))))
    assert [results[f"split{k}_test_score"][0] for k in range(3)] == approx([-1] * 3)


@pytest.mark.parametrize(
    ("scoring", "cv"), [(MAE, KFold()), (MAE, 5), ("auto", KFold())]
)
def test_a_clear_winner_still_gets_every_split(scoring, cv):
    X, y = make_friedman1(2500, random_state=0)
    search = ICSearchCV(
        DecisionTreeRegressor(), {"max_depth": [1, 5]}, scoring=scoring, cv=cv
    )
    assert list(search.fit(X, y).cv_results_["n_refits"]) == [1, 5]


def test_equal_labels_on_the_first_split_drop_nobody():
    y = np.arange(N) % 2
    sure, right = (
        np.where((FOLD == 0) | (np.arange(N) % 5 > 0), y, 1 - y),
        0.3 + 0.4 * y,
    )
    results = race_of_classifiers(y, "accuracy", 0.01 + 0.98 * sure, right)
    assert list(results["rank"]) == [2, 1]


def test_two_rows_of_a_rare_class_drop_nobody():
    y = 1 * (np.arange(N) % 40 == 0)
    noise = np.random.default_rng(0).uniform(0.2, 0.8, (2, N))
    lucky = np.where(y, np.where(FOLD == 0, 0.9, 0.1), noise[0])
    results = race_of_classifiers(y, "roc_auc", lucky, np.where(y, 0.7, noise[1]))
    assert list(results["rank"]) == [2, 1]


def test_the_race_waits_for_a_split_on_which_the_metric_is_defined():
    y = (np.arange(N) % 2) * (FOLD > 0)
    noise = np.random.default_rng(0).uniform(0, 0.5, N)
    with pytest.warns(SelectionWarning, match="not defined on 1 split"):
        results = race_of_classifiers(
            y, "roc_auc", noise, noise + 0.1 * y, noise + 0.5 * y
        )
    assert list(results["rank"]) == [3, 2, 1]
    assert results["mean_test_score"][2] == 1


def test_tiny_errors_are_not_ties():
    results = race(
        *(1e-6 * errors(0, size) for size in (2, 1, 3)),
        scoring="neg_mean_squared_error",
    )
    assert list(results["rank"]) == [2, 1, 3]
    search = ICSearchCV(
        Ridge(), {"alpha": [1e-3, 1e9]}, scoring="neg_mean_squared_error"
    )
    assert search.fit(ROWS, 1e-9 * (ROWS[:, 0] + Y)).best_index_ == 0


def test_an_early_leavers_accuracy_is_not_negative():
    y = np.arange(N) % 2
    first_fold_only = np.where(FOLD == 0, y, 0.6)
    results = race_of_classifiers(y, "accuracy", first_fold_only, 1.0 - y)
    assert_allclose(results["mean_test_score"], [0.6, 0])
