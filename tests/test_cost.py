"""Closed forms give way where they cost more than refits, and quicker ways agree."""

import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from samples import classification, regression
from scipy import optimize, sparse, special
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.ensemble import ExtraTreesRegressor, VotingRegressor
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier, RidgeCV
from sklearn.neighbors import KernelDensity, NearestCentroid, RadiusNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, NuSVC

from sklearn_ic import ICAverage, ICSearchCV
from sklearn_ic._evaluation import retention
from sklearn_ic._fit import cost
from sklearn_ic._fit.data import Data
from sklearn_ic._fit.describe import describe
from sklearn_ic._fit.parameters import assign, deep_params
from sklearn_ic._fit.responding import respond
from sklearn_ic._likelihood import calibration
from sklearn_ic._linalg import multinomial
from sklearn_ic._linalg.design import Design
from sklearn_ic._linalg.hat import linear_hat
from sklearn_ic.rules import _kernel_density, _radius_neighbors


def text(n=600, p=2000):
    X = sparse.random(n, p, density=0.01, format="csr", random_state=0)
    return X, X @ np.random.default_rng(0).normal(size=p)


@pytest.mark.parametrize(
    ("model", "name"),
    [(Ridge(), "alpha"), (LogisticRegression(), "C"), (LinearSVC(), "C")],
)
def test_sparse_text_is_raced_unless_a_criterion_reads_its_df(model, name):
    X, y = text()
    y, grid = y if name == "alpha" else y > 0, {name: [0.3, 3]}
    raced, named = (
        ICSearchCV(model, grid, scoring=scoring).fit(X, y).cv_results_
        for scoring in ("auto", "bic")
    )
    assert raced["n_refits"].all() and set(raced["df_method"]) == {"estimated"}
    assert not named["n_refits"].any() and set(named["df_method"]) == {"exact"}
    assert np.all(np.abs(raced["df"] - named["df"]) < 3 * np.sqrt(2 * named["df"]))
    small = ICSearchCV(model, grid).fit(X[:150], y[:150]).cv_results_
    assert set(small["df_method"]) == {"exact"}


def test_a_class_that_cross_validates_itself_keeps_its_formula():
    search = ICSearchCV(RidgeCV(), {"alphas": [(1, 2), (30, 60)]}).fit(*text())
    assert set(search.cv_results_["df_method"]) == {"exact"}


def test_the_df_of_an_svm_is_the_sum_over_its_pairs_of_classes():
    X, y = classification(150, classes=4)
    model, df = NuSVC(gamma=0.2, tol=1e-9), []
    for rows in [y >= 0, *(np.isin(y, pair) for pair in combinations(range(4), 2))]:
        df.append(describe(model.fit(X[rows], y[rows]), Data(X[rows], y[rows])).df)
    assert df[0] == sum(df[1:])


def test_many_classes_are_raced_in_little_memory():
    X, y = make_blobs(1500, 4, centers=60, cluster_std=3, random_state=0)
    search = ICSearchCV(LogisticRegression(max_iter=10), {"C": [0.01, 1]})
    tracemalloc.start()
    search.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert set(search.cv_results_["holdout_method"]) == {"refit"}
    assert peak < 1500 * 60 * 60 * 8 / 2


def test_a_statistic_of_another_default_is_not_computed(monkeypatch):
    monkeypatch.delattr(multinomial.MultinomialHat, "times")
    search = ICSearchCV(LogisticRegression(), {"C": [0.1, 1]})
    assert search.fit(*classification(classes=3)).criterion_ == "loo"
    with pytest.raises(AttributeError, match="times"):
        search.set_params(scoring="cautious_loo", error_score="raise")
        search.fit(*classification(classes=3))


def test_a_ridge_classifier_has_one_hat_matrix(monkeypatch):
    X, y = classification(classes=4)
    model, hats = RidgeClassifier(3).fit(X, y), []
    monkeypatch.setattr(cost, "linear_hat", lambda *a: hats.append(a) or linear_hat(*a))
    squares = np.linalg.svd(X - X.mean(axis=0), compute_uv=False) ** 2
    assert describe(model, Data(X, y)).df == approx(
        4 * (1 + sum(squares / (squares + 3)))
    )
    assert len(hats) == 1


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("ridge", [1e-10, 0.5, 1e7])
def test_a_wide_hat_matrix_with_tiny_weights(form, ridge):
    X, weights = regression(20, 50)[0] + 1, np.tile([1, 0.2, 1e-12, 3], 5)
    centred = X - np.average(X, axis=0, weights=weights)
    _, singular, axes = np.linalg.svd(np.sqrt(weights)[:, None] * centred)
    inverse = 1 / (np.pad(singular**2, (0, 30)) + ridge)
    influence = (centred @ axes.T) ** 2 @ inverse + 1 / weights.sum()
    hat, rows = (
        linear_hat(Design(form(X), weights, True), ridge),
        weights > ridge**-1 * 1e-11,
    )
    assert_allclose(hat.influence()[rows], influence[rows], rtol=1e-6)
    assert ridge < 0.1 or hat.df == approx(weights @ influence)


@pytest.mark.parametrize("model", [Ridge(30.0), LogisticRegression(tol=1e-10)])
def test_standard_errors_of_a_wide_model(model):
    X, y = regression(30, 60)
    is_ridge, A = isinstance(model, Ridge), np.column_stack([X + 1, np.ones(30)])
    average = ICAverage(ICSearchCV(model, {})).fit(X + 1, y if is_ridge else y > 3)
    p = special.expit(A @ np.append(average.coef_, average.intercept_))
    information = A.T @ A if is_ridge else A.T * (p * (1 - p)) @ A
    bread = np.linalg.inv(information + np.diag([30 if is_ridge else 1] * 60 + [0]))
    variances = np.diag(bread @ information @ bread)
    if is_ridge:
        squares = np.sum((y - average.predict(X + 1)) ** 2)
        variances = variances * squares / (30 - np.trace(bread @ information))
    errors = np.append(average.coef_se_, average.intercept_se_)
    assert_allclose(errors, np.sqrt(variances), rtol=1e-6)


@pytest.mark.parametrize("signal", [-1, 0.02, 1, 50])
@pytest.mark.parametrize("classes", [2, 20])
def test_the_slope_and_the_shrinkage_are_the_best(signal, classes):
    rng = np.random.default_rng(classes)
    data = Data(np.zeros((300, 1)), np.arange(300) % classes)
    target = data.target(LogisticRegression())
    scores = 1e3 * (signal * target.y + rng.normal(size=target.y.shape))
    soft = (target.y + 1 / 151) / (1 + classes / 151)
    best = optimize.minimize_scalar(
        lambda b: -np.sum(soft * special.log_softmax(b * scores / 1e3, axis=1)),
        bounds=(0, 20),
        options={"xatol": 1e-10},
    )
    assert 1e3 * calibration.fit_slope(scores, target) == approx(best.x, abs=1e-5)
    p = special.softmax(scores / 300, axis=1)
    mixes = [
        np.sum(((1 - a) * p + a / classes) * target.y, axis=1)
        for a in np.geomspace(0.002, 1, 28)
    ]
    best_mix = max(mixes, key=lambda mix: np.log(mix).sum())
    assert_allclose(calibration.shrunk(p, target)[:, 0], best_mix)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(
    ("model", "method"),
    [
        (SVC(), "decision_function"),
        (SVC(decision_function_shape="ovo"), "decision_function"),
        (SVC(kernel="precomputed"), "decision_function"),
        (NuSVC(nu=0.2, kernel="precomputed"), "decision_function"),
        (SVR(kernel="precomputed"), "predict"),
        (NearestCentroid(shrink_threshold=0.3, priors="empirical"), "predict_proba"),
    ],
)
def test_a_quick_method_gives_the_estimators_own_result(model, method, classes):
    X, y = classification(classes=classes)
    forms = [X + 5, (X + 5).tolist(), sparse.csr_matrix(X)]
    if getattr(model, "kernel", "") == "precomputed":
        forms = [(X @ X.T + 1) ** 2]
    for X in forms:
        fitted = clone(model).fit(X, y)
        own = getattr(fitted, method)(X[:50])
        assert_allclose(respond(fitted, method, X[:50], {}), own, atol=1e-8)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize(
    ("kernel", "log_height"),
    [
        ("gaussian", lambda u: -u * u / 2),
        ("exponential", lambda u: -u),
        ("linear", lambda u: np.log(np.maximum(1 - u, 1e-300))),
    ],
)
def test_a_kernel_density_that_skips_far_blocks(
    monkeypatch, kernel, log_height, metric
):
    monkeypatch.setattr(_kernel_density, "_BLOCK", 2)
    X = np.random.default_rng(0).standard_t(3, (300, 2)) * [5, 1]
    model = KernelDensity(bandwidth=0.2, kernel=kernel, metric=metric).fit(X)
    heights = log_height(cdist(X, X, metric.replace("manhattan", "cityblock")) / 0.2)
    described, everyone = describe(model, Data(X, None)), special.logsumexp(heights, 1)
    peak = clone(model).fit(X[:1]).score(X[:1])
    assert_allclose(described.prediction, peak + everyone - np.log(300))
    np.fill_diagonal(heights, -np.inf)
    others = special.logsumexp(heights, 1)
    reached = others > -680 if kernel == "linear" else slice(None)
    assert_allclose(
        described.holdout()[reached], (peak + others - np.log(299))[reached]
    )


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda d: 1 / (1 + d)])
def test_radius_neighbours_in_blocks_against_leaving_each_row_out(monkeypatch, weights):
    monkeypatch.setattr(_radius_neighbors, "_MAX_PAIRS", 0)
    X, y = regression(130, 2)
    X[:5] = X[125:]
    model = RadiusNeighborsRegressor(2.5, weights=weights).fit(X, y)
    described, rows = describe(model, Data(X, y)), np.arange(0, 130, 9)
    assert_allclose(described.prediction, model.predict(X))
    others = (clone(model).fit(np.delete(X, i, 0), np.delete(y, i)) for i in rows)
    expected = [fit.predict(X[[i]])[0] for i, fit in zip(rows, others, strict=True)]
    assert_allclose(described.holdout()[rows], expected)


def test_parameters_are_read_and_set_as_scikit_learn_does():
    inner = make_pipeline(StandardScaler(), SVR())
    for model in (
        Ridge(),
        inner,
        VotingRegressor([("a", inner)]),
        ICSearchCV(inner, {}),
    ):
        for _ in range(2):
            assert list(deep_params(model).items()) == list(model.get_params().items())
    assert assign(Ridge(), {"alpha": 3}).alpha == 3
    with pytest.raises(ValueError, match="Invalid parameter 'beta'"):
        assign(Ridge(), {"beta": 3})


def test_large_models_are_let_go(monkeypatch):
    X, y = regression(300)
    model, grid = ExtraTreesRegressor(20), {"max_features": [1, 2, 3]}
    size = retention.array_bytes(make_pipeline(clone(model).fit(X, y)))
    assert size == approx(20 * 599 * 72, rel=0.1)
    counts, fit = [], ExtraTreesRegressor.fit
    monkeypatch.setattr(
        ExtraTreesRegressor,
        "fit",
        lambda m, X, y: counts.append(len(y)) or fit(m, X, y),
    )
    kept = ICSearchCV(model, grid).fit(X, y)
    assert counts.count(300) == 3
    monkeypatch.setattr(retention, "_MAX_BYTES", size / 2)
    assert_allclose(
        ICSearchCV(model, grid).fit(X, y).predict(X / 2), kept.predict(X / 2)
    )
    assert counts.count(300) == 3 + 4
