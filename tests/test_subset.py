"""The subset search: its terms, its strategies and its shared work."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pytest import approx
from samples import TIGHT, assert_same_table, classification, regression, table
from sklearn.linear_model import (
    GammaRegressor,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ic import ICSubsetSearch, information_criteria
from sklearn_ic._subsets import strategies


def search(**options):
    return ICSubsetSearch(LinearRegression(), **options)


def random_problem(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.choice([9, 25, 200]), rng.integers(5, 12)
    X = regression(n, p, seed, correlation=rng.choice([0, 0.6, 0.98]))[0]
    if seed % 2:
        X[:, 1] = X[:, 2] - 2 * X[:, 3] + rng.choice([0, 1e-6]) * rng.normal(size=n)
        X[:, 4] = rng.choice([X[:, 0], np.ones(n), X[:, 4]])
    y = X @ (rng.normal(size=p) * (rng.random(p) < 0.5)) * rng.choice(
        [0.1, 1]
    ) + rng.normal(size=n)
    frame = pd.DataFrame(X * 10.0 ** rng.integers(-7, 8, p)).add_prefix("x")
    options = {
        "scoring": str(
            rng.choice(["aic", "aicc", "bic", "hqic", "ebic", "gcv", "vote"])
        )
    }
    if seed % 3 == 0:
        frame["g"] = rng.choice(list("abc"), n)
        options["terms"] = [*frame.columns[2:], ["x0", "x1"], "x2:g", "x3^2", "x3:x4"]
    if seed % 5 == 0:
        options |= {"keep": ["x2"], "max_terms": 4}
    return frame, y, options


@pytest.mark.filterwarnings("ignore::sklearn_ic.exceptions.SelectionWarning")
@pytest.mark.parametrize("seed", range(90))
def test_branch_and_bound_equals_exhaustive(seed, monkeypatch):
    X, y, options = random_problem(seed)
    every = search(strategy="exhaustive", **options).fit(X, y)
    if seed % 4:  # with no greedy head start, the tree alone must find the best
        monkeypatch.setattr(
            strategies, "_walk", lambda ledger, space, *_: ledger.rows(space.kept[None])
        )
    bounded = search(strategy="branch_and_bound", **options).fit(X, y)
    assert bounded.best_score_ == approx(every.best_score_, rel=1e-7)
    assert bounded.is_optimal_
    residuals = y - bounded.predict(X)
    own = -len(y) / 2 * (np.log(2 * np.pi * np.mean(residuals**2)) + 1)
    assert own == approx(
        bounded.cv_results_["log_likelihood"][bounded.best_index_], rel=1e-5
    )


@pytest.mark.parametrize(
    "model",
    [
        LinearRegression(),
        LinearRegression(fit_intercept=False),
        LogisticRegression(C=0.5, **TIGHT),
        PoissonRegressor(alpha=0.1, **TIGHT),
        GammaRegressor(alpha=0, **TIGHT),
    ],
)
@pytest.mark.parametrize("strategy", ["exhaustive", "stepwise"])
def test_shared_work_gives_the_plain_table(model, strategy):
    X, y = regression(p=4)
    X = pd.DataFrame(X).add_prefix("x").assign(g=np.tile(list("abcd"), 20))
    y = y > 3.5 if isinstance(model, LogisticRegression) else np.abs(y)
    weights = np.random.default_rng(0).uniform(0.5, 2, 80)
    shared, plain = (
        ICSubsetSearch(model, strategy=strategy, share_work=share).fit(
            X, y, sample_weight=weights
        )
        for share in (True, False)
    )
    assert_same_table(shared, plain, rtol=1e-6)
    assert_allclose(
        shared.best_estimator_[-1].coef_, plain.best_estimator_[-1].coef_, rtol=1e-5
    )


def test_small_subsets_of_many_terms():
    X, y = regression(40, 25)
    shared, plain = (
        search(max_terms=2, share_work=share).fit(X, y) for share in (True, False)
    )
    assert len(shared.cv_results_["terms"]) == 1 + 25 + 300
    assert_same_table(shared, plain)


def test_terms_match_a_formula():
    d = table("mtcars")
    terms = {"size": ["wt", "disp"], "curve": "hp^2", "cross": "qsec:cylinders"}
    fitted = search(terms=terms, keep=list(terms)).fit(d.drop(columns="mpg"), d.mpg)
    peer = smf.ols("mpg ~ wt + disp + hp + I(hp**2) + qsec * cylinders", d).fit()
    assert fitted.cv_results_["log_likelihood"] == approx([peer.llf])
    assert set(fitted.best_terms_) == {*terms, "hp", "qsec", "cylinders"}
    assert set(fitted.get_feature_names_out()) == {
        "wt",
        "disp",
        "hp",
        "qsec",
        "cylinders",
    }


@pytest.mark.parametrize("strategy", strategies.STRATEGIES)
def test_constraints_hold_for_every_candidate(strategy):
    terms = ["x0", "x1", "x2", "x3", "x0:x1", "x2^2", "x2^3"]
    fitted = search(terms=terms, keep=[3], max_terms=4, strategy=strategy).fit(
        *regression()
    )
    for subset in map(set, fitted.cv_results_["terms"]):
        assert "x3" in subset and len(subset) <= 4
        assert "x0:x1" not in subset or {"x0", "x1"} <= subset
        assert "x2^3" not in subset or {"x2", "x2^2"} <= subset


@pytest.mark.parametrize(("n", "p"), [(100, 50), (30, 12), (50, 200)])
def test_the_default_usually_keeps_no_noise(n, p):
    draws = (np.random.default_rng(seed).normal(size=(n, p + 1)) for seed in range(8))
    assert sum(not search().fit(d[:, 1:], d[:, 0]).best_terms_ for d in draws) >= 6


def test_the_default_does_not_favour_the_full_model():
    d = table("airquality").dropna()
    X = d[["Solar.R", "Wind", "Temp", "Month", "Day"]]
    assert "Day" in search(scoring="ebic").fit(X, d.Ozone).best_terms_
    assert "Day" not in search().fit(X, d.Ozone).best_terms_


def test_auto_says_whether_it_is_exact(monkeypatch):
    X, y = regression(300, 30)
    exact = search().fit(X, y)
    assert (exact.strategy_, exact.is_optimal_, exact.best_terms_[:2]) == (
        "branch_and_bound",
        True,
        ["x0", "x1"],
    )
    monkeypatch.setattr(strategies, "_AUTO_BUDGET", 10)
    assert "not exact" in str(search().fit(X, y).summary())


@pytest.mark.parametrize(
    "model",
    [KNeighborsRegressor(15), make_pipeline(StandardScaler(), Ridge()), GaussianNB()],
)
def test_any_estimator(model):
    X, y = (
        classification(200, 3) if isinstance(model, GaussianNB) else regression(200, 3)
    )
    fitted = ICSubsetSearch(model, n_jobs=2).fit(X, y)
    assert "x0" in fitted.best_terms_
    own = information_criteria(fitted.best_estimator_, X, y)
    assert own.aic == approx(fitted.cv_results_["aic"][fitted.best_index_])


def test_as_a_selector_in_a_pipeline():
    X, y = regression(300)
    frame = pd.DataFrame(X, columns=list("abcde"))
    pipeline = (
        make_pipeline(search(), Ridge()).set_output(transform="pandas").fit(frame, y)
    )
    assert (
        list(pipeline[-1].feature_names_in_)
        == pipeline[0].best_terms_
        == ["a", "b", "c"]
    )
    assert list(pipeline[0].get_support(indices=True)) == [0, 1, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": "exhaustive"}, "branch_and_bound.*stepwise"),
        ({"strategy": "greedy"}, "strategy must"),
        ({"strategy": "branch_and_bound", "estimator": Ridge()}, "LinearRegression"),
        ({"terms": ["x0:z"]}, "x0:z"),
        ({"keep": ["x0", "x1"], "max_terms": 1}, "max_terms"),
        ({"terms": ["x0"], "keep": ["x1"]}, "not one of the terms"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        search().set_params(**options).fit(*regression(100, 60))


def test_an_unseen_level_is_named():
    fitted = search(keep=["g"]).fit(
        pd.DataFrame({"g": list("ababab")}), [1, 5, 2, 6, 1, 7]
    )
    with pytest.raises(ValueError, match=r"'g'.*'z'"):
        fitted.predict(pd.DataFrame({"g": ["z"]}))
