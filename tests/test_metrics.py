"""Metrics on held-out predictions, against brute force and GridSearchCV."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from samples import classification, logistic, regression
from sklearn import metrics
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_breast_cancer, make_blobs
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import (
    LogisticRegression,
    PoissonRegressor,
    Ridge,
    RidgeClassifier,
)
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneOut,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from sklearn_ic import ICAverage, ICSearchCV, compare_models, make_ic_scorer
from sklearn_ic.exceptions import SelectionWarning

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.FitFailedWarning")
X, Y = regression(60, 4)
Y = Y + 5
ALPHAS = {"alpha": [0.1, 10, 100]}
DEPTHS = {"max_depth": [1, 2, 4, None]}
MAE = "neg_mean_absolute_error"


class Stored:
    """Stands for a model that gives these predictions, whatever X is."""

    def __init__(self, model, y, **answers):
        self._model, self.classes_ = model, np.unique(y)
        for name, values in answers.items():

            def method(rows, values=values):
                return values[rows]

            method.__name__ = name
            setattr(self, name, method)

    def __sklearn_tags__(self):
        return self._model.__sklearn_tags__()


def leave_one_out(model, X, y):
    methods = [name for name in ("predict", "predict_proba") if hasattr(model, name)]
    answers = {
        name: cross_val_predict(model, X, y, cv=LeaveOneOut(), method=name)
        for name in methods
    }
    return Stored(model, y, **answers)


KINDS = {
    "values": (KNeighborsRegressor(), X, Y),
    "two classes": (KNeighborsClassifier(), *classification(60)),
    "three classes": (KNeighborsClassifier(), *classification(60, classes=3)),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", KINDS)
def test_every_metric_that_suits_is_that_of_brute_force_leave_one_out(kind):
    model, X, y = KINDS[kind]
    sizes, rows, expected = [4, 9], np.arange(len(y)), {}
    stored = [
        leave_one_out(clone(model).set_params(n_neighbors=k), X, y) for k in sizes
    ]
    for name in get_scorer_names():
        try:
            expected[name] = [get_scorer(name)(one, rows, y) for one in stored]
        except ValueError, AttributeError:
            continue
    assert len(expected) > 10
    search = ICSearchCV(
        model, {"n_neighbors": sizes}, scoring=list(expected), refit=False
    )
    results = search.fit(X, y).cv_results_
    for name, values in expected.items():
        assert_allclose(results[f"mean_test_{name}"], values, atol=1e-12, err_msg=name)
    assert not results["n_refits"].any()


@pytest.mark.parametrize("share_work", [True, False])
@pytest.mark.parametrize("model", [Ridge(), KernelRidge(kernel="rbf")])
def test_a_ridge_grid_by_absolute_error(model, share_work):
    search = ICSearchCV(model, ALPHAS, scoring=MAE, share_work=share_work).fit(X, Y)
    results, by_aic = (
        search.cv_results_,
        ICSearchCV(model, ALPHAS).fit(X, Y).cv_results_,
    )
    errors = np.abs(
        [
            Y
            - cross_val_predict(
                clone(model).set_params(alpha=a), X, Y, cv=LeaveOneOut()
            )
            for a in ALPHAS["alpha"]
        ]
    )
    assert_allclose(results["mean_test_score"], -errors.mean(axis=1))
    assert_allclose(results["std_test_score"], errors.std(axis=1, ddof=1) / np.sqrt(60))
    gaps = errors - errors[search.best_index_]
    assert_allclose(results["delta_se"], gaps.std(axis=1, ddof=1) / np.sqrt(60))
    on_splits = [results[f"split{k}_test_score"] for k in range(search.n_splits_)]
    assert_allclose(np.mean(on_splits, axis=0), results["mean_test_score"])
    assert np.ptp(on_splits, axis=0).min() > 0
    assert search.best_score_ == results["mean_test_score"].max()
    assert search.score(X, Y) == approx(-np.abs(Y - search.predict(X)).mean())
    assert set(results["holdout_method"]) == {"exact"}
    for name in ("aic", "bic", "hqic"):
        assert_allclose(results[name], by_aic[name])


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (Ridge, {"alpha": np.logspace(-2, 2, 9)}),
        (KNeighborsRegressor, {"n_neighbors": [2, 4, 8]}),
    ],
)
def test_a_metric_adds_no_fits_to_a_closed_form(model, grid, monkeypatch):
    calls, fit = [], model.fit

    def counted(self, X, y, **params):
        calls.append(X is not None)
        return fit(self, X, y, **params)

    monkeypatch.setattr(model, "fit", counted)
    ICSearchCV(model(), grid, scoring=MAE, cv=5, return_train_score=True).fit(X, Y)
    assert sum(calls) <= 2


@cache
def left_out_neighbours(kind):
    model = clone(KINDS[kind][0]).set_params(n_neighbors=25, weights="distance")
    classes = 2 + ("three" in kind)
    X, y = regression(150) if kind == "values" else classification(150, classes=classes)
    return model, X, y, leave_one_out(model, X, y)


@pytest.mark.parametrize(
    ("kind", "scoring"),
    [
        *(
            ("values", name)
            for name in (
                "r2",
                "neg_mean_squared_error",
                "neg_root_mean_squared_error",
                "neg_mean_absolute_percentage_error",
            )
        ),
        *(
            ("two classes", name)
            for name in (
                "accuracy",
                "f1",
                "precision",
                "recall",
                "roc_auc",
                "average_precision",
                "neg_brier_score",
                make_scorer(metrics.fbeta_score, beta=2, pos_label=0),
            )
        ),
        *(
            ("three classes", name)
            for name in ("f1_macro", "balanced_accuracy", "roc_auc_ovr", "neg_log_loss")
        ),
    ],
)
def test_the_standard_error_is_the_jackknifes(kind, scoring):
    model, X, y, stored = left_out_neighbours(kind)
    n, rows = len(y), np.arange(len(y))
    scorer = get_scorer(scoring)
    without = [scorer(stored, np.delete(rows, i), np.delete(y, i)) for i in rows]
    search = ICSearchCV(model, {}, scoring=scoring).fit(X, y)
    expected = np.std(without) * np.sqrt(n - 1)
    assert search.cv_results_["std_test_score"][0] == approx(expected, rel=0.05)


def test_a_metric_with_no_formula_takes_its_error_from_the_splits():
    scoring = "neg_median_absolute_error"
    for model in (Ridge(), DecisionTreeRegressor()):
        results = ICSearchCV(model, {}, scoring=scoring).fit(X, Y).cv_results_
        on_splits = [results[f"split{k}_test_score"][0] for k in range(5)]
        assert results["std_test_score"][0] == approx(
            np.std(on_splits, ddof=1) / 5**0.5
        )


def test_a_lookalike_of_a_known_metric_keeps_its_own_value():
    def capped(y, predicted):
        return np.minimum(np.abs(y - predicted), 30).mean()

    y = np.append(Y[:-1], 60)
    scorer = make_scorer(capped, greater_is_better=False)
    search = ICSearchCV(Ridge(), {}, scoring=scorer, cv=KFold(3)).fit(X, y)
    assert search.best_score_ == approx(
        cross_val_score(Ridge(), X, y, scoring=scorer, cv=KFold(3)).mean()
    )


def test_a_scorer_object_is_never_measured_on_the_training_rows():
    X, y = load_breast_cancer(return_X_y=True)
    forest, scores = RandomForestClassifier(30, random_state=0), []
    for scoring in ("f1", get_scorer("f1"), make_scorer(metrics.f1_score)):
        search = ICSearchCV(forest, {"max_depth": [2, None]}, scoring=scoring).fit(X, y)
        scores.append(search.best_score_)
        assert search.score(X, y) == approx(metrics.f1_score(y, search.predict(X)))
    assert np.ptp(scores) == 0
    assert scores[0] == approx(
        cross_val_score(forest, X, y, scoring="f1").mean(), abs=0.015
    )
    own = metrics.check_scoring(DecisionTreeRegressor())
    assert (
        ICSearchCV(DecisionTreeRegressor(), {}, scoring=own).fit(X, y).best_score_ < 0.9
    )


@pytest.mark.parametrize(
    ("model", "grid", "classes"),
    [
        (LogisticRegression(), {"C": [1e-7, 1e-5, 1e-3]}, 2),
        (LogisticRegression(), {"C": [1e-6, 1e-4]}, 3),
        (OneVsRestClassifier(LogisticRegression()), {"estimator__C": [1e-6, 1e-4]}, 3),
        (RidgeClassifier(), {"alpha": [1e4, 1e7]}, 2),
    ],
)
def test_auc_is_not_biased_against_a_heavy_penalty(model, grid, classes):
    """Pooled leave-one-out gives these an AUC near 0, though they rank the rows well."""
    X, y = classification(150, classes=classes)
    scoring = "roc_auc" if classes == 2 else "roc_auc_ovr"
    if hasattr(model, "tol"):
        model = clone(model).set_params(tol=1e-10)
    ours = ICSearchCV(model, grid, scoring=scoring).fit(X, y).cv_results_
    theirs = GridSearchCV(model, grid, scoring=scoring).fit(X, y).cv_results_
    assert_allclose(ours["mean_test_score"], theirs["mean_test_score"], atol=0.03)
    assert not ours["n_refits"].any()


@pytest.mark.parametrize("classes", [2, 3])
def test_auc_is_a_half_with_no_coefficients_or_no_signal(classes):
    X, y = classification(150, classes=classes)
    empty = logistic(1, C=1e-4, solver="saga")
    assert ICSearchCV(empty, {}, scoring="roc_auc_ovr").fit(X, y).best_score_ == 0.5
    rng, search = (
        np.random.default_rng(0),
        ICSearchCV(logistic(C=1e-3), {}, scoring="roc_auc_ovr"),
    )
    scores = [search.fit(X, rng.permutation(y)).best_score_ for _ in range(30)]
    assert np.mean(scores) == approx(0.5, abs=0.04)


def test_a_tie_in_accuracy_goes_to_the_better_probabilities():
    X, y = make_blobs(90, centers=[[0, 0], [9, 9]], random_state=0)
    for model, grid, expected in [
        (LogisticRegression(), {"C": [0.001, 1, 0.01]}, 1),
        (
            GradientBoostingClassifier(n_estimators=5),
            {"learning_rate": [0.1, 0.2, 0.9, 0.3]},
            2,
        ),
    ]:
        search = ICSearchCV(model, grid, scoring="accuracy").fit(X, y)
        assert set(search.cv_results_["mean_test_score"]) == {1.0}
        assert search.best_index_ == expected


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc_ovr", "matthews_corrcoef"])
def test_a_raced_winner_has_the_scores_of_cross_validation(scoring):
    X, y = classification(200, classes=3)
    grid = {"max_depth": [1, 2, 3, 5, 8], "min_samples_leaf": [1, 10, 60]}
    model, cv = (
        DecisionTreeClassifier(random_state=0),
        StratifiedKFold(shuffle=True, random_state=3),
    )
    search = ICSearchCV(model, grid, scoring=scoring, cv=cv).fit(X, y)
    ours = search.cv_results_
    theirs = GridSearchCV(model, grid, scoring=scoring, cv=cv).fit(X, y).cv_results_
    best = search.best_index_
    assert search.best_score_ == approx(theirs["mean_test_score"][best])
    assert search.best_score_ == ours["mean_test_score"].max()
    assert theirs["rank_test_score"][best] <= 2
    for k in range(5):
        key, was_refitted = f"split{k}_test_score", ours["n_refits"] > k
        assert_allclose(ours[key][was_refitted], theirs[key][was_refitted])
        assert np.isnan(ours[key][~was_refitted]).all()
    assert ours["n_refits"].sum() <= 3 * 15 + 4
    assert np.all(ours["std_test_score"] > 0)


def test_a_closed_form_is_compared_with_a_refit_only_through_its_own_refits():
    X, y = regression(200)
    grid = [
        {"model": [Ridge()], "model__alpha": [1, 100, 1000]},
        {"model": [DecisionTreeRegressor(random_state=0)], "model__max_depth": [2, 4]},
    ]
    cv, pipeline = KFold(shuffle=True, random_state=0), Pipeline([("model", Ridge())])
    results = ICSearchCV(pipeline, grid, scoring=MAE, cv=cv).fit(X, y).cv_results_
    alone = (
        ICSearchCV(Ridge(), {"alpha": [1, 100, 1000]}, scoring=MAE)
        .fit(X, y)
        .cv_results_
    )
    assert list(results["holdout_method"]) == [
        "refit",
        "exact",
        "exact",
        "refit",
        "refit",
    ]
    assert results["mean_test_score"][0] == approx(
        cross_val_score(Ridge(), X, y, scoring=MAE, cv=cv).mean()
    )
    assert_allclose(results["delta"][:3], alone["delta"])
    assert_allclose(results["delta_se"][:3], alone["delta_se"])


def test_metrics_mix_with_criteria_and_refit_names_the_one_that_decides():
    scoring = {"mae": MAE, "bic": "bic", "r2": make_scorer(metrics.r2_score)}
    search = ICSearchCV(Ridge(), ALPHAS, scoring=scoring, refit="r2").fit(X, Y)
    for key, one in scoring.items():
        alone = ICSearchCV(Ridge(), ALPHAS, scoring=one).fit(X, Y).cv_results_
        assert_allclose(
            search.cv_results_[f"mean_test_{key}"], alone["mean_test_score"]
        )
    assert search.score(X, Y) == approx(metrics.r2_score(Y, search.predict(X)))
    search.set_params(refit="mae").fit(X, Y)
    assert search.score(X, Y) == approx(-np.abs(Y - search.predict(X)).mean())
    search.set_params(refit="bic").fit(X, Y)
    assert search.score(X, Y) == search.best_estimator_.score(X, Y)
    listed = ICSearchCV(Ridge(), ALPHAS, scoring=["aic", MAE], refit=MAE).fit(X, Y)
    assert listed.best_score_ == approx(search.cv_results_["mean_test_mae"].max())


@pytest.mark.parametrize("share_work", [True, False])
def test_a_scorer_that_reads_the_scale_of_the_scores_gets_real_fits(share_work):
    X, y = classification()
    hinge = make_scorer(
        metrics.hinge_loss, response_method="decision_function", greater_is_better=False
    )
    options = {"scoring": hinge, "cv": StratifiedKFold(shuffle=True, random_state=0)}
    search = ICSearchCV(
        RidgeClassifier(), ALPHAS, share_work=share_work, **options
    ).fit(X, y)
    expected = cross_val_score(search.best_estimator_, X, y, **options).mean()
    assert search.best_score_ == approx(expected)


@pytest.mark.parametrize("weights", [np.arange(60) % 4 + 1, np.linspace(0.1, 3, 60)])
def test_a_weighted_row_is_left_out_whole(weights):
    model, params = KernelRidge(kernel="rbf", alpha=0.01), {"sample_weight": weights}
    search = ICSearchCV(model, {}, scoring=MAE).fit(X, Y, **params)
    errors = Y - cross_val_predict(model, X, Y, cv=LeaveOneOut(), params=params)
    assert search.best_score_ == approx(-np.average(np.abs(errors), weights=weights))
    with pytest.warns(UserWarning, match="does not support sample_weight"):
        search.set_params(scoring="neg_max_error").fit(X, Y, **params)
    assert search.best_score_ == approx(-np.abs(errors).max())


def test_frames_lists_and_text_labels_give_the_scores_of_arrays():
    X, y = classification()
    names = np.array(["no", "yes"])[y]
    for model, grid in [
        (LogisticRegression(), {"C": [0.1, 1]}),
        (SVC(), {"C": [0.1, 1]}),
    ]:
        search = ICSearchCV(model, grid, scoring=["roc_auc", "f1_macro"], refit=False)
        expected = search.fit(X, y).cv_results_
        index = np.arange(len(y))[::-1]
        for given in [
            (pd.DataFrame(X, index), pd.Series(names, index, "category")),
            (X.tolist(), names.tolist()),
        ]:
            results = search.fit(*given).cv_results_
            for key in ("mean_test_roc_auc", "mean_test_f1_macro", "std_test_f1_macro"):
                assert_allclose(results[key], expected[key])


def test_a_split_that_lacks_a_class_is_left_out_of_the_mean():
    X, y = classification(100)
    y[np.flatnonzero(y)[3:]] = 0
    with pytest.warns(SelectionWarning, match="not defined on 2 split"):
        search = ICSearchCV(DecisionTreeClassifier(), DEPTHS, scoring="roc_auc").fit(
            X, y
        )
    on_splits = [
        search.cv_results_[f"split{k}_test_score"][search.best_index_] for k in range(5)
    ]
    assert search.best_score_ == approx(np.nanmean(on_splits))


def test_a_candidate_that_cannot_be_scored_ranks_last():
    y = np.exp(2 * X[:, 0])
    grid = {"model": [Ridge(), PoissonRegressor()]}
    search = ICSearchCV(
        Pipeline([("model", Ridge())]), grid, scoring="neg_mean_gamma_deviance"
    )
    with pytest.warns(SelectionWarning, match="NaN for 1 of 2.*strictly positive"):
        search.fit(X, y)
    assert list(search.cv_results_["rank_test_score"]) == [2, 1]
    with pytest.raises(ValueError, match="strictly positive"):
        search.set_params(error_score="raise").fit(X, y)


def test_a_metric_ranks_models_whose_likelihoods_cannot_be_compared():
    y, grid = (
        np.round(np.exp(1 + X[:, 0])),
        {"model": [Ridge(), PoissonRegressor(alpha=0)]},
    )
    search = ICSearchCV(Pipeline([("model", Ridge())]), grid, scoring=MAE).fit(X, y)
    assert (search.best_index_, search.winners_) == (1, {})


def test_a_clusterer_is_scored_against_labels():
    X, y = make_blobs(90, random_state=1)
    search = ICSearchCV(
        KMeans(n_init=3), {"n_clusters": [2, 3, 6]}, scoring="adjusted_rand_score"
    )
    assert search.fit(X, y).best_params_ == {"n_clusters": 3}


@pytest.mark.parametrize("share_work", [True, False])
@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (KNeighborsClassifier(), {"n_neighbors": [1, 4, 9]}),
        (SVC(), {"C": [0.1, 1, 100]}),
        (GradientBoostingClassifier(random_state=0), {"n_estimators": [2, 10]}),
    ],
)
def test_train_scores_are_those_of_the_fit_to_all_the_rows(model, grid, share_work):
    X, y = classification(classes=4)
    search = ICSearchCV(
        model,
        grid,
        scoring=["accuracy", "aic"],
        refit=False,
        cv=3,
        share_work=share_work,
    )
    assert "mean_train_accuracy" not in search.fit(X, y).cv_results_
    results = search.set_params(return_train_score=True).fit(X, y).cv_results_
    expected = [
        clone(model).set_params(**p).fit(X, y).score(X, y) for p in results["params"]
    ]
    assert_allclose(results["mean_train_accuracy"], expected)
    assert_allclose(results["split2_train_accuracy"], expected)
    assert_array_equal(results["mean_train_aic"], 2 * results["log_likelihood"])


X_OTHER, Y_OTHER = regression(60, 4, seed=1)


@pytest.mark.parametrize(
    ("scoring", "warns"),
    [
        (lambda model, X, y: model.score(X, y), True),
        (lambda model, X, y: -np.abs(y - model.predict(X)).mean(), True),
        (lambda model, X, y: get_scorer("r2")(model, X, y), True),
        (lambda model, X, y: model.score(X, y) - model.get_n_leaves() / 100, False),
        (lambda model, X, y: model.score(X_OTHER, Y_OTHER), False),
        (make_ic_scorer("bic", family="laplace"), False),
    ],
)
def test_a_callable_that_tracks_the_training_fit_gets_a_warning(scoring, warns):
    model = DecisionTreeRegressor(random_state=0)
    for run in (
        lambda: ICSearchCV(model, DEPTHS, scoring=scoring).fit(X, Y),
        lambda: compare_models({"tree": clone(model).fit(X, Y)}, X, Y, scoring=scoring),
    ):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            run()
        assert any("Pass cv=" in str(w.message) for w in caught) == warns


@pytest.mark.filterwarnings("error")
def test_with_cv_a_callable_is_measured_on_held_out_rows():
    def scores(model, X, y):
        return {"r2": model.score(X, y), "leaves": -model.get_n_leaves()}

    model, cv = (
        DecisionTreeRegressor(random_state=0),
        KFold(shuffle=True, random_state=0),
    )
    search = ICSearchCV(model, DEPTHS, scoring=scores, refit="r2", cv=cv).fit(X, Y)
    assert search.best_score_ == approx(
        cross_val_score(search.best_estimator_, X, Y, cv=cv).mean()
    )
    assert search.cv_results_["rank_test_leaves"][0] == 1
    assert search.score(X, Y) == search.best_estimator_.score(X, Y)
    mixtures = ICSearchCV(
        GaussianMixture(),
        {"n_components": [1, 6]},
        scoring=lambda m, X: m.score(X),
        cv=cv,
    )
    expected = cross_val_score(GaussianMixture(), X, cv=cv).mean()
    assert mixtures.fit(X).best_score_ == approx(expected)


def test_the_table_shows_a_metric_the_right_way_up():
    search = ICSearchCV(Ridge(), ALPHAS, scoring=[MAE, "r2"], refit=MAE).fit(X, Y)
    table, results = search.summary(), search.cv_results_
    order = np.argsort(results["rank"])
    assert table.criterion == search.criterion_ == "mean_absolute_error"
    assert_allclose(table["mean_absolute_error"], -results[f"mean_test_{MAE}"][order])
    assert_allclose(table["r2"], results["mean_test_r2"][order])
    assert_allclose(table["delta"], table["mean_absolute_error"] + search.best_score_)
    assert_allclose(table["se"], results[f"std_test_{MAE}"][order])
    assert table["delta_se"][0] == 0 < table["delta_se"][1]
    assert f"{-search.best_score_:.4f}" in table.to_text()
    assert "weight" not in list(table)


def test_compare_models_and_an_average_take_a_metric():
    models = {f"ridge {alpha}": Ridge(alpha).fit(X, Y) for alpha in ALPHAS["alpha"]}
    table = compare_models(models, X, Y, scoring=MAE, return_train_score=True)
    search = ICSearchCV(Ridge(), ALPHAS, scoring=MAE)
    assert_allclose(table[table.criterion], search.fit(X, Y).summary()[table.criterion])
    fitted = [-get_scorer(MAE)(models[name], X, Y) for name in table["model"]]
    assert_allclose(table["train_mean_absolute_error"], fitted)
    average = ICAverage(search).fit(X, Y)
    assert average.score(X, Y) == approx(-np.abs(Y - average.predict(X)).mean())


def test_an_average_by_a_metric_is_half_stacking_and_half_its_standard_errors():
    search = ICSearchCV(KNeighborsRegressor(), {"n_neighbors": [2, 4, 8]}, scoring=MAE)
    stacked, auto = np.zeros((2, 3))
    for weights, method in ((stacked, "stacking"), (auto, "auto")):
        average = ICAverage(search, weights=method).fit(X, Y)
        weights[average.indices_] = average.weights_
    results, best = average.search_.cv_results_, average.search_.best_index_
    steady = np.exp(-np.sqrt(2) * results["delta"] / results["std_test_score"][best])
    assert_allclose(auto, (stacked + steady / steady.sum()) / 2, atol=2e-3)
    with pytest.raises(ValueError, match="not a metric"):
        ICAverage(search, weights="akaike").fit(X, Y)


def test_a_forests_log_loss_comes_from_refits():
    X, y = classification()
    search = ICSearchCV(RandomForestClassifier(50), {})
    for scoring, method in (("roc_auc", "out_of_bag"), ("neg_log_loss", "refit")):
        results = search.set_params(scoring=scoring).fit(X, y).cv_results_
        assert results["holdout_method"][0] == method


def test_a_metric_needs_y():
    with pytest.raises(ValueError, match="y is None"):
        ICSearchCV(GaussianMixture(), {}, scoring=MAE).fit(X)


def test_a_transformed_target_is_scored_on_its_own_scale():
    model = TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp)
    expected = cross_val_score(model, X, Y, scoring=MAE, cv=LeaveOneOut()).mean()
    assert ICSearchCV(model, {}, scoring=MAE).fit(X, Y).best_score_ == approx(expected)


def test_a_log_loss_lets_the_intercept_move():
    X, y = classification(60)
    model = LogisticRegression(C=1e-4)
    expected = -metrics.log_loss(
        y, leave_one_out(model, X, y).predict_proba(slice(None))
    )
    search = ICSearchCV(model, {}, scoring="neg_log_loss").fit(X, y)
    assert search.best_score_ == approx(expected, abs=1e-3)


def test_a_model_that_interpolates_can_win_by_a_metric():
    y = np.sin(X[:, 0])
    search = ICSearchCV(DecisionTreeRegressor(), {"max_depth": [1, None]}, scoring=MAE)
    assert search.fit(X, y).best_params_ == {"max_depth": None}


def test_a_callable_is_given_the_whole_pipeline_and_raw_rows():
    model, cv = make_pipeline(PCA(2), Ridge()), KFold(shuffle=True, random_state=0)
    search = ICSearchCV(model, {}, scoring=lambda m, X, y: m.score(X, y), cv=cv)
    assert search.fit(X, Y).best_score_ == approx(
        cross_val_score(model, X, Y, cv=cv).mean()
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
def test_where_a_ratio_is_zero_by_zero_the_scorer_decides():
    X, y = classification(classes=3)
    without_a_class = [(np.arange(60), 60 + np.flatnonzero(y[60:] < 2))]
    lenient = make_scorer(metrics.precision_score, zero_division=1, average="macro")
    for scoring, cv in (("recall_macro", without_a_class), (lenient, KFold(3))):
        model = DummyClassifier(strategy="constant", constant=0)
        expected = cross_val_score(model, X, y, scoring=scoring, cv=cv).mean()
        assert ICSearchCV(model, {}, scoring=scoring, cv=cv).fit(
            X, y
        ).best_score_ == approx(expected)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_an_svcs_training_labels_are_its_own_and_not_its_probabilities():
    X, y = classification(classes=3)
    model, grid = SVC(probability=True, random_state=0), {"C": [0.01, 0.1]}
    search = ICSearchCV(model, grid, scoring="accuracy", return_train_score=True).fit(
        X, y
    )
    expected = [clone(model).set_params(C=C).fit(X, y).score(X, y) for C in grid["C"]]
    assert_allclose(search.cv_results_["mean_train_score"], expected)


def test_candidates_whose_refits_cannot_predict_are_failed():
    X, y = classification()
    grid = {"n_neighbors": [3, 100, 110]}
    search = ICSearchCV(KNeighborsClassifier(), grid, scoring="accuracy", cv=KFold(3))
    with pytest.warns(FitFailedWarning, match="2 fits failed"):
        search.fit(X, y)
    assert list(search.cv_results_["status"]) == ["ok", "failed", "failed"]
    with pytest.raises(ValueError, match="n_neighbors"):
        search.set_params(error_score="raise").fit(X, y)
