"""What is computed once: the paths that reach a fit their own way, and pipeline steps."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import VERSION, assert_same_table, classification, regression
from scipy import sparse
from sklearn import linear_model as linear
from sklearn import naive_bayes
from sklearn.base import is_classifier
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import NMF, PCA
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import (
    KNeighborsRegressor,
    RadiusNeighborsClassifier,
    RadiusNeighborsRegressor,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, SVR, NuSVC
from sklearn.tree import DecisionTreeRegressor

from sklearn_ic import ICSearchCV
from sklearn_ic._evaluation.paths import neighbours, svm
from sklearn_ic._fit.report import Report

STRENGTHS = {"C": np.logspace(1, -2, 7)}
ALPHAS = {"alpha": np.logspace(-1.3, 0, 9)}
TIGHT = {"tol": 1e-10, "max_iter": 10_000}


@pytest.fixture
def calls(monkeypatch):
    """Record the estimator and the rows of each call of a method."""

    def record(kind, name="fit"):
        seen, method = [], getattr(kind, name)

        def spy(self, X, y=None, sample_weight=None, **options):
            if X is not None:
                seen.append((self, np.shape(X)[0]))
            weights = {} if sample_weight is None else {"sample_weight": sample_weight}
            return method(self, X, *[y] * (name != "transform"), **weights, **options)

        monkeypatch.setattr(kind, name, spy)
        return seen

    return record


def assert_shares(calls, model, grid, X, y, rtol, most=2, params=None, **options):
    """The plain loop's table, from at most so many fits to all the rows."""
    search = ICSearchCV(model, grid, share_work=False, **options)
    plain, fits = search.fit(X, y, **(params or {})), calls(type(model))
    shared = ICSearchCV(model, grid, **options).fit(X, y, **(params or {}))
    assert_same_table(shared, plain, rtol)
    assert 0 < sum(n_rows == len(y) for _, n_rows in fits) <= most


def weights(n):
    return {"sample_weight": np.random.default_rng(0).integers(0, 4, n)}


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("scoring", ["auto", "tic", "roc_auc_ovr"])
@pytest.mark.parametrize(
    "settings", [{}, {"class_weight": "balanced"}, {"fit_intercept": False}]
)
def test_logistic_path(calls, classes, scoring, settings):
    X, y = classification(200, classes=classes)
    model = linear.LogisticRegression(solver="newton-cg", **TIGHT, **settings)
    params = weights(200) if scoring == "auto" else None
    grid = ALPHAS if VERSION >= (1, 10) and classes == 2 else STRENGTHS
    assert_shares(calls, model, grid, X + 1, y, 1e-6, 2, params, scoring=scoring)


@pytest.mark.parametrize(
    "model",
    [
        linear.PoissonRegressor(**TIGHT),
        linear.GammaRegressor(**TIGHT),
        linear.TweedieRegressor(power=1.5, fit_intercept=False, **TIGHT),
        linear.TweedieRegressor(power=0, **TIGHT),
    ],
)
def test_glm_path(calls, model):
    X, y = regression(150)
    counts = np.ceil(np.exp(y / y.std()))
    assert_shares(calls, model, ALPHAS, X, counts, 1e-5, params=weights(150))


def test_a_glm_path_leaves_an_impossible_target_to_the_estimator():
    X, y = regression()
    with pytest.raises(ValueError, match="out of the valid range"):
        ICSearchCV(linear.GammaRegressor(), ALPHAS).fit(X, y - 5)


def test_fits_that_stop_short_of_the_optimum_are_real():
    X, y = classification(200)
    model, X = linear.LogisticRegression(max_iter=8), X * np.logspace(0, 3, X.shape[1])
    shared, plain = (
        ICSearchCV(model, STRENGTHS, share_work=share).fit(X, y)
        for share in (True, False)
    )
    assert set(shared.cv_results_["status"]) == {"unconverged"}
    assert_same_table(shared, plain, 1e-12)


def test_a_fit_that_stops_at_a_loose_tolerance_is_real(calls):
    X, y = classification(200)
    model, fits = linear.LogisticRegression(tol=0.1), calls(linear.LogisticRegression)
    shared = ICSearchCV(model, {"C": np.logspace(0, 3, 6)}).fit(X, y)
    assert len(fits) == 6  # and no second search, after a winner that disagrees
    assert set(shared.cv_results_["status"]) == {"ok"}


@pytest.mark.parametrize("form", ["wide", "sparse", "outputs"])
def test_warm_started_lasso(calls, form):
    X, y = regression(60, 90 if form == "wide" else 12)
    model = linear.ElasticNet(**TIGHT)
    if form == "sparse":
        X = sparse.csr_array(X * (np.abs(X) > 0.7))
    elif form == "outputs":
        model, y = linear.MultiTaskLasso(**TIGHT), np.column_stack([y, X[:, 1] - y**2])
    plain = ICSearchCV(model, ALPHAS, share_work=False).fit(X, y)
    fits = calls(type(model))
    shared = ICSearchCV(model, ALPHAS).fit(X, y)
    assert_same_table(shared, plain, 1e-5)
    assert sum(not fit.warm_start and n == 60 for fit, n in fits) == 1
    assert not shared.best_estimator_.warm_start


def test_a_lasso_that_does_not_converge_starts_cold(calls):
    X, y = regression(40, 90, correlation=0.9)
    plain = ICSearchCV(linear.Lasso(max_iter=2), ALPHAS, share_work=False).fit(X, y)
    fits = calls(linear.Lasso)
    assert_same_table(ICSearchCV(linear.Lasso(max_iter=2), ALPHAS).fit(X, y), plain)
    assert sum(fit.warm_start and n_rows == 40 for fit, n_rows in fits) == 2


@pytest.mark.parametrize("scoring", ["auto", "neg_log_loss"])
@pytest.mark.parametrize(
    "name", ["MultinomialNB", "BernoulliNB", "ComplementNB", "CategoricalNB"]
)
def test_naive_bayes_counts_once(calls, name, scoring):
    X, y = classification(150, classes=3)
    X, model = np.digitize(X, [0, 0.7]), getattr(naive_bayes, name)()
    X = X if name == "CategoricalNB" else sparse.csr_array(X)
    params = {"sample_weight": 1 + weights(150)["sample_weight"]}
    grid, labels = {"alpha": [0.1, 1, 10, 100]}, np.array(["a", "b", "c"])[y]
    assert_shares(calls, model, grid, X, labels, 1e-9, 1, params, scoring=scoring)


@pytest.mark.parametrize("shape", [(80, 8), (30, 70)])
@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("n_outputs", [1, 2])
def test_one_fit_of_partial_least_squares(calls, shape, scale, n_outputs):
    X, y = regression(*shape, correlation=0.5)
    y = 5 + 3 * (y if n_outputs == 1 else np.column_stack([y, X[:, 1] + np.sin(9 * y)]))
    X = pd.DataFrame(X * np.linspace(1, 3, shape[1])).add_prefix("x")
    grid = {"n_components": [3, 1, 2, 5]}
    assert_shares(calls, PLSRegression(scale=scale), grid, X, y, 1e-7)


@pytest.mark.parametrize("share_work", [True, False])
def test_a_fit_that_centres_y_in_place_gets_a_copy(share_work):
    (X, y), grid = regression(), {"n_components": [1, 2]}
    search = ICSearchCV(PLSRegression(copy=False), grid, share_work=share_work).fit(
        X, y
    )
    assert_allclose(y, regression()[1])
    assert_same_table(search, ICSearchCV(PLSRegression(), grid).fit(X, y))


@pytest.mark.parametrize("kind", [RadiusNeighborsRegressor, RadiusNeighborsClassifier])
@pytest.mark.parametrize("weighting", ["uniform", "distance"])
def test_one_query_for_every_radius(calls, kind, weighting):
    model = kind(weights=weighting)
    X, y = classification(120) if is_classifier(model) else regression(120)
    X[:10] = X[10:20]
    assert_shares(calls, model, {"radius": [1.5, 3.0, 0.5]}, X, y, 1e-9)


def test_rows_at_the_very_radius(calls):
    X = np.random.default_rng(0).integers(0, 12, (150, 2)) * 0.1
    grid = {"radius": [0.1, 0.2, 0.3, 0.5, 0.7]}
    assert_shares(calls, RadiusNeighborsRegressor(), grid, X, regression(150)[1], 1e-9)


def test_few_kernel_ridges_need_no_eigenvectors(calls, monkeypatch):
    X, y = regression()
    monkeypatch.delattr(np.linalg, "eigh")
    model, grid = KernelRidge(kernel="rbf"), {"alpha": [0.1, 1, 10]}
    assert_shares(calls, model, grid, X, y, 1e-8, 1, weights(len(y)))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (SVR(tol=1e-9), {"C": [0.1, 3], "gamma": ["scale", 0.002]}),
        (SVC(tol=1e-9), {"C": [0.5, 3], "kernel": ["rbf", "linear", "sigmoid"]}),
        (NuSVC(tol=1e-9), {"nu": [0.2, 0.5], "kernel": ["rbf", "poly"]}),
    ],
)
def test_one_matrix_of_inner_products_for_all_refits(monkeypatch, model, grid, form):
    X, y = classification(90, 120, 3) if is_classifier(model) else regression(90, 120)
    plain = ICSearchCV(model, grid, share_work=False).fit(form(X), y)
    shapes, times = [], svm._times
    monkeypatch.setattr(
        svm, "_times", lambda a, b: shapes.append(a.shape) or times(a, b)
    )
    assert_same_table(ICSearchCV(model, grid).fit(form(X), y), plain, 1e-5)
    assert shapes == [(90, 120)]


def test_neighbours_are_queried_once_and_checked_on_a_sample(monkeypatch):
    X, y = regression(1000)
    sizes, query = [], KNeighborsRegressor.kneighbors
    monkeypatch.setattr(
        KNeighborsRegressor,
        "kneighbors",
        lambda self, X, *a, **k: sizes.append(len(X)) or query(self, X, *a, **k),
    )
    grid = {"n_neighbors": [3, 9], "weights": ["uniform", "distance"]}
    right = ICSearchCV(KNeighborsRegressor(), grid).fit(X, y)
    assert sizes == [1000, 250]
    new_query = neighbours._new_query
    monkeypatch.setattr(
        neighbours, "_new_query", lambda job, X, k: new_query(job, X + 0.3, k)
    )
    assert_same_table(ICSearchCV(KNeighborsRegressor(), grid).fit(X, y), right)


def test_neighbours_under_two_distances(calls):
    grid = {"n_neighbors": [3, 9], "p": [1, 2]}
    assert_shares(calls, KNeighborsRegressor(), grid, *regression(), 1e-9, most=3)


def test_the_sampled_check_of_an_svm_fits_its_link_to_the_sample(calls):
    X, y = classification(800)
    y[::4] = np.random.default_rng(0).integers(0, 2, 200)  # the rows of the sample
    fits = calls(SVC)
    ICSearchCV(SVC(), {"C": [0.01, 0.1, 1]}).fit(X, y)
    assert sum(fit.kernel == "rbf" for fit, _ in fits) == 1


def test_a_step_under_another_earlier_step_is_fitted_again():
    X, y = regression()
    model = make_pipeline(
        PolynomialFeatures(), PCA(), DecisionTreeRegressor(max_depth=2)
    )
    grid = {"polynomialfeatures__degree": [1, 2], "pca__n_components": [1, 2]}
    shared, plain = (
        ICSearchCV(model, grid, share_work=share)
        .fit(X, y)
        .cv_results_["log_likelihood"]
        for share in (True, False)
    )
    assert_allclose(shared, plain)


def test_a_step_whose_transform_is_not_its_fit_transform():
    X, y = regression(500)
    model = make_pipeline(NMF(2, max_iter=3), linear.LinearRegression())
    search = ICSearchCV(model, {}).fit(np.abs(X), y)
    variance = np.mean((y - search.predict(np.abs(X))) ** 2)
    own = search.cv_results_["log_likelihood"][search.best_index_]
    assert_allclose(own, -250 * np.log(2 * np.pi * np.e * variance))


def test_the_largest_booster_is_not_fitted_again(calls):
    X, y = regression()
    model = make_pipeline(StandardScaler(), GradientBoostingRegressor(random_state=0))
    fits = calls(GradientBoostingRegressor)
    grid = {"gradientboostingregressor__n_estimators": [1, 9, 3]}
    winner = ICSearchCV(model, grid).fit(X, y).best_estimator_
    assert [fit for fit, n_rows in fits if n_rows == len(y)] == [winner[-1]]
    assert winner[-1].n_estimators == 9


def test_a_split_fits_each_distinct_run_of_steps_once(calls):
    X, y = regression(100, 8)
    steps = StandardScaler(), SelectKBest(f_regression), PCA(), DecisionTreeRegressor()
    model = make_pipeline(*steps).set_params(decisiontreeregressor__random_state=0)
    grid = {"selectkbest__k": [3, 6], "pca__n_components": [1, 2, 3]}
    split = next(GroupKFold().split(X, y, np.arange(100) % 10))
    options = {"cv": [split], "scoring": "r2", "refit": False}
    peer = GridSearchCV(model, grid, **options).fit(X, y).cv_results_
    scalers, selectors = calls(StandardScaler), calls(SelectKBest)
    ours = ICSearchCV(model, grid, **options).fit(X, y).cv_results_
    assert_allclose(ours["mean_test_score"], peer["mean_test_score"])
    assert [n_rows for _, n_rows in scalers] == [100, 80]
    assert [n_rows for _, n_rows in selectors] == [100, 100, 80, 80]


def test_the_race_does_not_fit_or_apply_leading_steps_again(calls):
    X, y = regression(600)
    model = make_pipeline(StandardScaler(), DecisionTreeRegressor(max_depth=3))
    fits, applied = calls(StandardScaler), calls(StandardScaler, "transform")
    grid = {"standardscaler__with_std": [True, False]}
    assert ICSearchCV(model, grid).fit(X, y).cv_results_["n_refits"].all()
    assert [n_rows for _, n_rows in fits] == [600, 600]
    assert [n_rows for _, n_rows in applied] == [600, 100] * 2


def test_a_ridge_grid_is_summarised_at_once(monkeypatch):
    summarised = []
    monkeypatch.setattr(Report, "summary", lambda *_: summarised.append(1))
    ICSearchCV(linear.Ridge(), {"alpha": np.logspace(-2, 2, 20)}).fit(*regression())
    assert not summarised
