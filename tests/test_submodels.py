"""The subset search over a formula's terms."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from samples import assert_same_table, dataset
from scipy import optimize, stats
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from sklearn_ic import FormulaRegressor, ICAverage, ICSubsetSearch
from sklearn_ic._formula import design
from sklearn_ic._likelihood.overdispersion import gain_over_binomial

CARS, MPG = dataset("datasets/mtcars", "mpg")
QUINE, DAYS = dataset("MASS/quine", "Days")
CBPP, CASES = dataset("lme4/cbpp", "incidence")

MODELS = [
    (CARS, MPG, FormulaRegressor("wt * hp + C(cyl)", offset="qsec")),
    (CARS, MPG, FormulaRegressor("0 + wt + {hp / 2} + I(2 * wt)")),
    (CARS, MPG, FormulaRegressor("wt + log(hp) + am", family="gamma")),
    (CARS, MPG, FormulaRegressor("wt * hp", groups="carb")),
    (QUINE, DAYS, FormulaRegressor("Eth * Sex + Age", family="poisson", link="sqrt")),
    (QUINE, DAYS, FormulaRegressor("Age * Lrn", family="negative_binomial")),
    (QUINE, DAYS, FormulaRegressor("Eth + Lrn", family="zero_inflated_poisson")),
    (
        CBPP,
        CASES,
        FormulaRegressor("C(period) + herd", family="binomial", trials="size"),
    ),
    # In these a term's columns depend on which other terms there are.
    (QUINE, DAYS, FormulaRegressor("0 + Eth + Age")),
    (QUINE, DAYS, FormulaRegressor("Eth:Sex + Eth:Lrn", family="poisson")),
    (CARS, MPG, FormulaRegressor("wt:C(am) + wt:C(cyl)")),
]


@pytest.mark.parametrize("scoring", ["auto", "aic", "loo"])
@pytest.mark.parametrize(
    ("X", "y", "model"), MODELS, ids=[m.formula for *_, m in MODELS]
)
def test_shared_work_gives_the_plain_loops_table(X, y, model, scoring):
    shared, plain = (
        ICSubsetSearch(model, scoring=scoring, share_work=share).fit(X, y)
        for share in (True, False)
    )
    assert_same_table(shared, plain, rtol=1e-5 if scoring == "loo" else 1e-7)
    assert_allclose(
        clone(shared.best_estimator_).fit(X, y).predict(X), shared.predict(X)
    )
    assert shared.best_estimator_.terms_ == shared.best_terms_
    if scoring != "loo":
        assert shared.scorer_(shared, X, y) == approx(shared.best_score_)


@pytest.mark.parametrize(("X", "y", "model"), MODELS[:8], ids=range(8))
def test_the_design_is_not_built_for_each_submodel(X, y, model, monkeypatch):
    built, evaluate = set(), design._evaluated

    def spy(spec, *arguments):
        built.add(str(getattr(spec, "formula", spec)))
        return evaluate(spec, *arguments)

    monkeypatch.setattr(design, "_evaluated", spy)
    search = ICSubsetSearch(model, scoring="aicc")
    average = ICAverage(search, weights="akaike").fit(X, y)
    assert len(built) <= 2 + bool(model.offset)  # the whole formula, and the winner
    for member in average.estimators_:
        real = clone(member).fit(X, y)
        assert (member.terms_, member.coef_names_) == (real.terms_, real.coef_names_)
        assert_allclose(member.predict(X), real.predict(X))


def test_factors_are_whole_and_marginality_is_kept():
    search = ICSubsetSearch(FormulaRegressor("Eth * Sex * Age")).fit(QUINE, DAYS)
    subsets = [set(terms) for terms in search.cv_results_["terms"]]
    assert len(subsets) == 19  # the hierarchical models of three factors
    assert all({"Eth", "Age"} <= s for s in subsets if "Eth:Age" in s)
    assert search.cv_results_["df"][subsets.index({"Age"})] == 5


def test_keep_and_the_chosen_columns():
    X = CARS[["wt", "hp", "drat", "qsec", "cyl"]]
    model = FormulaRegressor("log(wt) * hp + drat", offset="qsec / 9")
    search = ICSubsetSearch(model, keep=["hp : log(wt)"], max_terms=3).fit(X, MPG)
    assert search.best_estimator_.formula == "log(wt) + hp + log(wt):hp"
    assert search.get_feature_names_out().tolist() == ["wt", "hp", "qsec"]
    with pytest.raises(ValueError, match="not one of the terms"):
        search.set_params(keep="cyl").fit(X, MPG)
    with pytest.raises(ValueError, match="leave out terms="):
        search.set_params(terms=["wt"]).fit(X, MPG)


@pytest.mark.parametrize("strategy", ["branch_and_bound", "stepwise", "backward"])
def test_other_strategies_find_the_best(strategy):
    search = ICSubsetSearch(FormulaRegressor("wt * hp + qsec + C(gear)"), scoring="bic")
    best = search.fit(CARS, MPG).best_terms_
    assert search.set_params(strategy=strategy).fit(CARS, MPG).best_terms_ == best


def test_a_formula_inside_a_wrapper():
    model = FormulaRegressor("wt * hp + qsec")
    direct = ICSubsetSearch(model, scoring="aic").fit(CARS, np.log(MPG))
    logged = TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp)
    imputed = make_pipeline(SimpleImputer().set_output(transform="pandas"), logged)
    for wrapper in (logged, imputed):
        search = ICSubsetSearch(wrapper, scoring="aic").fit(CARS, MPG)
        assert_allclose(
            search.cv_results_["delta"], direct.cv_results_["delta"], atol=1e-6
        )
        assert_allclose(search.coefficients()["upper"], direct.coefficients()["upper"])


def test_a_submodel_that_cannot_be_fitted_is_reported():
    model = FormulaRegressor("0 + wt + hp", family="gamma")
    with pytest.warns(Warning, match="1 fits failed"):
        results = ICSubsetSearch(model).fit(CARS, MPG).cv_results_
    assert results["status"].tolist() == ["failed", "ok", "ok", "ok"]


def test_overdispersed_successes_do_not_bring_in_noise():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(150, 6)), columns=list("abcdef")).assign(n=80)
    p = 1 / (1 + np.exp(-X.a))
    y = rng.binomial(80, rng.beta(4 * p, 4 * (1 - p)))
    search = ICSubsetSearch(FormulaRegressor(family="binomial", trials="n"))
    assert search.fit(X, y).best_terms_ == ["a"]
    assert search.c_hat_ > 10
    assert len(search.set_params(scoring="aicc").fit(X, y).best_terms_) > 3

    def loss(theta):
        return -stats.betabinom.logpmf(y, 80, theta * p, theta * (1 - p)).sum()

    best = -optimize.minimize_scalar(loss, bounds=(1, 50)).fun
    gain = gain_over_binomial(y * 1.0, X.n.to_numpy(float), p.to_numpy(), np.ones(150))
    assert gain == approx(best - stats.binom.logpmf(y, 80, p).sum())
