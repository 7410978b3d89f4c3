"""Where held-out predictions come from, and when a closed form gives way to refits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from samples import classification, logistic, regression, value
from scipy import sparse, stats
from sklearn.base import clone, is_classifier
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    BaggingRegressor,
    ExtraTreesRegressor,
    RandomForestRegressor,
)
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import (
    Lasso,
    LinearRegression,
    PoissonRegressor,
    Ridge,
    RidgeClassifier,
)
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC
from sklearn.tree import DecisionTreeRegressor

from sklearn_ic import ICSearchCV, information_criteria
from sklearn_ic._fit.data import Data
from sklearn_ic._fit.resampling import dealt_splits
from sklearn_ic._linalg import hat

X, y = regression(100)


def method(model, X, y, **params):
    results = ICSearchCV(model, {}).fit(X, y, **params).cv_results_
    assert (results["n_refits"][0] > 0) == (results["holdout_method"][0] == "refit")
    return results["holdout_method"][0]


def normal_deviance(residuals):
    return -2 * stats.norm(scale=np.sqrt(np.mean(residuals**2))).logpdf(residuals).sum()


def first_pass(target):
    return [(s.train, s.test) for s in dealt_splits(target, 5, seed=0)[:5]]


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (Ridge(), "exact"),
        (KNeighborsClassifier(), "exact"),
        (RidgeClassifier(), "exact"),
        (make_pipeline(StandardScaler(), PCA(2), Ridge()), "exact"),
        (make_pipeline(SelectKBest(f_regression, k="all"), Ridge()), "exact"),
        (Lasso(0.1), "one_step"),
        (PoissonRegressor(), "one_step"),
        (logistic(), "one_step"),
        (LinearSVC(), "one_step"),
        (RandomForestRegressor(50), "out_of_bag"),
        (BaggingRegressor(n_estimators=50), "out_of_bag"),
        (RandomForestRegressor(18), "refit"),
        (ExtraTreesRegressor(5), "refit"),
        (SVC(), "refit"),
        (DecisionTreeRegressor(), "refit"),
        (make_pipeline(SelectKBest(f_regression, k=2), Ridge()), "refit"),
    ],
)
def test_holdout_method(model, expected):
    assert method(model, X, y > 3.5 if is_classifier(model) else np.abs(y)) == expected


@pytest.mark.parametrize(
    "model",
    [
        SVR(),
        DecisionTreeRegressor(max_depth=3, random_state=0),
        make_pipeline(SelectKBest(f_regression, k=3), LinearRegression()),
    ],
)
def test_refits_are_cross_validation(model):
    predicted = cross_val_predict(model, X, y, cv=first_pass(Data(X, y).target(model)))
    assert value("loo", model, X, y) == approx(normal_deviance(y - predicted))


def test_refits_of_a_transformed_target_get_its_jacobian():
    tree, amounts = DecisionTreeRegressor(max_depth=2, random_state=0), np.exp(y)
    model = TransformedTargetRegressor(tree, func=np.log, inverse_func=np.exp)
    assert value("loo", model, X, amounts) == approx(
        value("loo", tree, X, y) + 2 * y.sum()
    )


def test_refits_of_a_density_behind_a_scaler():
    model, total = GaussianMixture(reg_covar=0), 0.0
    for train, test in first_pass(Data(X, None).rows):
        total += clone(model).fit(X[train]).score_samples(X[test]).sum()
    assert value("loo", make_pipeline(StandardScaler(), model), X) == approx(-2 * total)


def test_rows_left_out_play_no_part_in_a_refitted_density():
    """One component of k-means is a round normal with the training rows' variance."""
    total = 0.0
    for train, test in first_pass(Data(X, None).rows):
        centre = X[train].mean(axis=0)
        total += stats.norm(centre, np.std(X[train] - centre)).logpdf(X[test]).sum()
    assert value("loo", KMeans(1), X) == approx(-2 * total)


def test_a_tree_that_makes_no_held_out_error_still_pays_for_its_leaves():
    steps = np.arange(100.0)[:, None] // 25
    tree = DecisionTreeRegressor().fit(steps, steps[:, 0] ** 2)
    assert information_criteria(tree, steps, steps[:, 0] ** 2).df == 4 + 1


def test_out_of_bag_is_the_forests_own():
    forest = RandomForestRegressor(60, oob_score=True, random_state=0)
    residuals = y - clone(forest).fit(X, y).oob_prediction_
    assert value("loo", forest, X, y) == approx(normal_deviance(residuals))
    inside = np.sum((y - forest.fit(X, y).predict(X)) ** 2) / np.sum(residuals**2)
    assert information_criteria(forest, X, y).df == approx(
        1 + 100 * (1 - np.sqrt(inside))
    )


def test_a_row_that_is_in_every_bag_sends_a_forest_to_refits(monkeypatch):
    bags = RandomForestRegressor.estimators_samples_.fget
    with_row = property(lambda self: [np.insert(bag, 0, 0) for bag in bags(self)])
    monkeypatch.setattr(RandomForestRegressor, "estimators_samples_", with_row)
    assert method(RandomForestRegressor(50, max_depth=2), *regression(300)) == "refit"


def test_a_step_from_a_fit_that_nearly_interpolates_gives_way():
    wide, target = regression(40, 100)
    assert method(Lasso(0.5), wide, target) == "one_step"
    assert method(Lasso(0.02), wide, target) == "refit"
    assert method(LinearRegression(), wide, target) == "refit"
    path = ICSearchCV(Ridge(), {"alpha": [1e-11, 1e-10, 1]}).fit(wide, target)
    assert path.cv_results_["n_refits"][:2].all()


@pytest.mark.parametrize("classes", [2, 3])
def test_a_step_is_trusted_only_where_it_is_accurate(classes):
    inputs, labels = classification(50, 20, classes)
    methods = set()
    for C in (0.02, 0.2, 30, 3000):
        model = logistic(C=C, solver="newton-cg", tol=1e-7)
        methods.add(found := method(model, inputs, labels))
        if found == "one_step":
            p = cross_val_predict(
                model, inputs, labels, cv=LeaveOneOut(), method="predict_proba"
            )
            exact = -2 * np.log(p[np.arange(50), labels]).sum()
            assert value("loo", model, inputs, labels) == approx(exact, rel=0.04)
    assert methods == {"one_step", "refit"}


def test_one_row_with_a_column_of_its_own_spoils_only_a_small_table():
    for n, expected in ((100, "refit"), (1000, "one_step")):
        inputs, target = regression(n)
        target[0] += 8
        inputs = np.column_stack([inputs, np.sqrt(n) * (np.arange(n) == 0)])
        assert method(Lasso(0.01), inputs, target) == expected
    predicted = cross_val_predict(Lasso(0.01), inputs, target, cv=20)
    assert value("loo", Lasso(0.01), inputs, target) == approx(
        normal_deviance(target - predicted), rel=0.03
    )


def test_a_design_too_large_for_leverages_is_refitted(monkeypatch):
    monkeypatch.setattr(hat, "EXACT_SPARSE_SIZE", 3)
    assert method(Ridge(), sparse.csr_array(X), y) == "refit"
    assert method(logistic(), sparse.csr_array(X), y > 3.5) == "refit"


def test_an_interpolator_competes_by_default_and_is_set_aside_by_aic():
    inputs = np.random.default_rng(0).uniform(size=(150, 1))
    target, grid = np.sin(9 * inputs[:, 0]), {"weights": ["uniform", "distance"]}
    default = ICSearchCV(KNeighborsRegressor(), grid).fit(inputs, target)
    assert (default.best_index_, set(default.cv_results_["status"])) == (1, {"ok"})
    assert "150.0 degrees of freedom for 150 rows" in default.cv_results_["reason"][1]
    assert set(default.winners_.values()) == {0}
    for scoring in ("aic", "aicc", "bic", "hqic", "vote"):
        search = ICSearchCV(KNeighborsRegressor(), grid, scoring=scoring).fit(
            inputs, target
        )
        assert (search.best_index_, search.cv_results_["status"][1]) == (0, "saturated")


def test_a_classifier_that_separates_its_rows_is_set_aside_by_aic():
    inputs, labels = classification(40, 60)
    inputs[:, 0] += 12 * labels
    search = ICSearchCV(logistic(), {"C": [0.001, 1]}, scoring="aic").fit(
        inputs, labels
    )
    assert search.cv_results_["df"][1] < 20
    assert list(search.cv_results_["status"]) == ["ok", "saturated"]


def test_several_outputs_are_held_out_with_a_variance_each():
    outputs = np.column_stack([y, y + 0.1 * regression(100, seed=1)[1]])
    apart = [value("loo", Ridge(), X, column) for column in outputs.T]
    assert_allclose(value("loo", Ridge(), X, outputs), sum(apart))
