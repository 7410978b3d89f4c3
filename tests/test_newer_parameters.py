"""Parameters that scikit-learn has from 1.10, and that change a df or what can be shared."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from samples import (
    VERSION,
    assert_same_table,
    classification,
    criteria,
    divergence,
    refitter,
    regression,
)
from sklearn import config_context, ensemble
from sklearn import linear_model as linear
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from sklearn_ic import ICSearchCV, ICSubsetSearch
from sklearn_ic._fit.data import Data
from sklearn_ic._fit.describe import describe
from sklearn_ic._fit.provenance import holds_these_rows, other_training_data

pytestmark = [
    pytest.mark.skipif(VERSION < (1, 10), reason="the parameters do not exist"),
    pytest.mark.filterwarnings("ignore:.*deprecated:FutureWarning"),
]
TIGHT = {"tol": 1e-12, "max_iter": 1000}


def both_ways(model, grid, X, y, params=None, **options):
    return [
        ICSearchCV(model, grid, share_work=share, error_score="raise", **options).fit(
            X, y, **(params or {})
        )
        for share in (True, False)
    ]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("ratio", [0, 0.5, 1])
def test_logistic_alpha_is_one_over_C(classes, ratio):
    X, y = classification(classes=classes)
    model, alphas = linear.LogisticRegression(l1_ratio=ratio), np.logspace(-1, 1, 6)
    by_alpha, by_C = (
        ICSearchCV(model, grid).fit(X, y)
        for grid in ({"alpha": alphas}, {"C": 1 / alphas})
    )
    assert_same_table(by_alpha, by_C, 1e-6)


@pytest.mark.filterwarnings("error::FutureWarning")
def test_a_logistic_cv_has_the_df_of_the_alpha_that_it_chose():
    X, y = classification()
    tuned = linear.LogisticRegressionCV(alphas=[5, 20], scoring="neg_log_loss", **TIGHT)
    found = criteria(tuned, X, y)
    plain = criteria(linear.LogisticRegression(alpha=tuned.alpha_, **TIGHT), X, y)
    assert found.df == approx(plain.df, rel=1e-5)


def test_a_logistic_alpha_of_zero_is_no_penalty():
    X, y = classification()
    model = linear.LogisticRegression(alpha=0, l1_ratio=1)
    assert criteria(model, X, y).df == approx(X.shape[1] + 1)
    with pytest.warns(UserWarning, match="separated"):
        search = ICSearchCV(model, {}).fit(X, X[:, 0] > 0)
    assert search.cv_results_["status"][0] == "separated"


def counts():
    X, y = regression(40, 6)
    return X, np.ceil(np.exp(y / y.std()) / 3)


@pytest.mark.parametrize("ratio", [0.5, 1])
def test_df_of_a_poisson_elastic_net_is_its_divergence(ratio):
    X, y = counts()
    model = linear.PoissonRegressor(alpha=0.6, l1_ratio=ratio, **TIGHT)
    found = criteria(model, X, y)
    assert 0 < np.count_nonzero(model.coef_) < X.shape[1]
    assert found.df == approx(divergence(refitter(model, X), y), abs=0.01)


def test_a_poisson_lasso_does_not_take_the_ridge_path():
    model, grid = linear.PoissonRegressor(l1_ratio=0.5), np.logspace(-2, 0, 7)
    assert_same_table(*both_ways(model, {"alpha": grid}, *counts()), 1e-10)


@pytest.mark.parametrize("kind", [linear.PoissonRegressor, linear.LogisticRegression])
def test_subsets_of_a_lasso_glm(kind):
    X, y = classification(60, 3)
    shared, plain = (
        ICSubsetSearch(kind(alpha=0.01, l1_ratio=1), share_work=share).fit(X, y)
        for share in (True, False)
    )
    assert_same_table(shared, plain)
    assert set(shared.cv_results_["status"]) == {"ok"}


@pytest.mark.parametrize("settings", [{}, {"l1_ratio": 1}, {"solver": "newton-cg"}])
def test_an_iterative_normal_glm_is_taken_as_fitted_to_its_rows(settings):
    X, y = regression()
    model = linear.TweedieRegressor(power=0, alpha=0.1, tol=0.05, **settings)
    assert not other_training_data(model.fit(X, y), Data(X, y))


def with_categories(as_text):
    X, y = regression(150, 3)
    codes = np.random.default_rng(0).integers(0, 4, len(y))
    y = y + np.array([0, 6, -5, 3])[codes]
    if not as_text:
        return np.column_stack([X, 7 + 10 * codes]), y, [3]
    site = pd.Categorical(np.array(list("dacb"))[codes])
    return pd.DataFrame(X, columns=list("uvw")).assign(site=site), y, "from_dtype"


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("has_classes", [False, True])
def test_a_forest_with_categories_has_its_own_out_of_bag_values(as_text, has_classes):
    X, y, categorical = with_categories(as_text)
    kind, scoring = ensemble.RandomForestRegressor, "neg_mean_squared_error"
    if has_classes:
        y, kind, scoring = y > 3, ensemble.RandomForestClassifier, "neg_log_loss"
    model = kind(40, max_depth=2, categorical_features=categorical, random_state=0)
    fitted = clone(model).set_params(oob_score=True).fit(X, y)
    expected = fitted.oob_decision_function_ if has_classes else fitted.oob_prediction_
    assert_allclose(describe(fitted, Data(X, y)).holdout(), expected)
    assert holds_these_rows(fitted, Data(X, y))
    assert not holds_these_rows(fitted, Data(X[::-1], y[::-1]))
    grid = {"n_estimators": [30, 40]}
    assert_same_table(*both_ways(model, grid, X, y, scoring=scoring, cv=2))


@pytest.mark.parametrize("as_text", [False, True])
def test_trees_with_categories(as_text):
    X, y, categorical = with_categories(as_text)
    model = DecisionTreeRegressor(categorical_features=categorical, random_state=0)
    assert_same_table(*both_ways(model, {"ccp_alpha": [0.11, 0.53, 2.1]}, X, y))
    search = ICSubsetSearch(model.set_params(max_depth=2), max_terms=1).fit(X, y)
    assert search.best_terms_ == ["site" if as_text else "x3"]
    assert search.score(X, y) > 0.6


@pytest.mark.parametrize("name", ["histgradientboostingregressor__X_val", "rows"])
def test_a_pipeline_transforms_its_validation_rows(name):
    (X, y), (X_val, y_val) = regression(), regression(50, seed=1)
    last = ensemble.HistGradientBoostingRegressor(early_stopping=True, random_state=0)
    model, is_routed = make_pipeline(StandardScaler(), last), name == "rows"
    prefix = "" if is_routed else "histgradientboostingregressor__"
    params = {name: 100 * X_val, f"{prefix}y_val": y_val}
    with config_context(enable_metadata_routing=is_routed):
        if is_routed:
            last.set_fit_request(X_val=name, y_val=True)
        search = ICSearchCV(model, {}, scoring="neg_mean_squared_error", cv=2)
        found = search.fit(100 * X, y, **params).best_estimator_[-1]
        expected = clone(model).fit(100 * X, y, **params)[-1]
    assert_allclose(found.validation_score_, expected.validation_score_)


@pytest.mark.parametrize("share_work", [True, False])
def test_weights_are_routed_without_a_request_as_in_gridsearchcv(share_work):
    X, y = regression()
    weights = np.random.default_rng(0).uniform(0.1, 5, len(y))
    model = make_pipeline(StandardScaler(), linear.Ridge())
    options = {
        "param_grid": {"ridge__alpha": [10, 100]},
        "scoring": "neg_mean_absolute_error",
        "cv": [(np.arange(40), np.arange(40, len(y)))],
    }
    with config_context(enable_metadata_routing=True):
        ours, peer = (
            search.fit(X, y, sample_weight=weights).cv_results_["mean_test_score"]
            for search in (
                ICSearchCV(model, **options, share_work=share_work),
                GridSearchCV(model, **options),
            )
        )
    assert_allclose(ours, peer)
