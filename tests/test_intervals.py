"""Intervals for predictions: R's for one model, and coverage for the rest."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pytest import approx
from samples import TIGHT, dataset
from scipy import stats
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import HuberRegressor, LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ic import FormulaRegressor, ICAverage, ICSearchCV, ICSubsetSearch

CARS, MPG = dataset("datasets/mtcars", "mpg")
TWO, NEW = CARS[["wt", "hp"]], pd.DataFrame({"wt": [2, 5], "hp": [100, 300]})


@pytest.mark.parametrize(
    "search",
    [
        ICSearchCV(make_pipeline(StandardScaler(), LinearRegression()), {}),
        ICSubsetSearch(LinearRegression()),
        ICSubsetSearch(FormulaRegressor()),
        ICAverage(ICSearchCV(FormulaRegressor(), {"formula": ["wt + hp", "hp + wt"]})),
    ],
)
def test_least_squares_matches_r(search):
    # R: predict(lm(mpg ~ wt + hp, mtcars), new, interval = ...)
    expected = [[20.776321154, 2.497107639], [31.81230671, 14.11535698]]
    assert_allclose(search.fit(TWO, MPG).predict_interval(NEW), expected)
    expected = [[25.030407497, 6.338115726], [27.55822037, 10.27434889]]
    assert_allclose(
        search.predict_interval(NEW, level=0.9, kind="confidence"), expected
    )


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_powers_of_a_year_keep_their_digits(family):
    X = pd.DataFrame({"t": np.arange(1990.0, 2020)})
    y = np.random.default_rng(0).poisson(20, 30)
    raw, orthogonal = (
        ICSearchCV(FormulaRegressor(formula, family=family), {})
        .fit(X, y)
        .predict_interval(X, kind="confidence")
        for formula in ("t + I(t**2) + I(t**3)", "poly(t, 3)")
    )
    assert_allclose(raw, orthogonal, rtol=1e-6)


def test_a_transformed_target_and_a_probability_match_r():
    # R: exp(predict(lm(log(mpg) ~ wt + hp, mtcars), new, interval = "prediction"))
    for sign in (1, -1):
        model = TransformedTargetRegressor(
            func=lambda y, s=sign: s * np.log(y),
            inverse_func=lambda z, s=sign: np.exp(s * z),
        )
        limits = ICSearchCV(model, {}).fit(TWO, MPG).predict_interval(NEW)
        assert_allclose(limits, [[20.8350734, 8.27982413], [33.47241855, 13.63879911]])
    # R: plogis(fit -/+ qnorm(0.975) * se.fit) of glm(am ~ wt, binomial, mtcars)
    expected = [[0.6584174392, 1.352704291e-06], [0.99934394514, 0.06626339694]]
    for model in (
        FormulaRegressor(family="binomial"),
        LogisticRegression(C=np.inf, **TIGHT),
    ):
        search = ICSearchCV(model, {}).fit(CARS[["wt"]], CARS.am)
        limits = search.predict_interval(NEW[["wt"]], kind="confidence")
        assert_allclose(limits, expected, rtol=1e-5)
    with pytest.raises(ValueError, match="kind='confidence'"):
        search.predict_interval(NEW[["wt"]])


def test_an_averages_limits_leave_the_right_tail_areas():
    grid = {"formula": ["wt + hp", "wt"], "link": ["log", "inverse"]}
    search = ICSearchCV(FormulaRegressor(family="gamma"), grid)
    average = ICAverage(search, weights="akaike").fit(TWO, MPG)
    assert len(average.estimators_) == 4
    limits, areas = np.array(average.predict_interval(NEW, kind="confidence")), 0
    for weight, member in zip(average.weights_, average.estimators_, strict=True):
        link = {"log": sm.families.links.Log, "inverse": sm.families.links.InversePower}
        link, terms = link[member.link](), member.terms_
        fit = sm.GLM(MPG, sm.add_constant(TWO[terms]), sm.families.Gamma(link)).fit()
        rows = sm.add_constant(NEW[terms]).to_numpy()
        error = np.sqrt(np.sum(rows @ fit.cov_params().to_numpy() * rows, axis=1))
        z = (link(limits) - rows @ fit.params.to_numpy()) / error
        areas += weight * stats.t.cdf(z if member.link == "log" else -z, fit.df_resid)
    assert_allclose(areas, [[0.025] * 2, [0.975] * 2], rtol=1e-4)


def overdispersed_successes(rng, X, eta):
    p = 1 / (1 + np.exp(3 - eta))
    return 200 * p, rng.binomial(200, rng.beta(30 * p, 30 * (1 - p)))


def of_mean(draw):
    return lambda rng, X, eta: (np.exp(eta), draw(rng, np.exp(eta)))


def with_groups(rng, X, eta):
    mean = eta + rng.normal(size=60)[X.g]
    return mean, rng.normal(mean)


def with_zeros(rng, X, eta):
    return 0.6 * np.exp(eta), rng.poisson(np.exp(eta)) * (rng.random(len(X)) < 0.6)


TRUTHS = [
    ({"family": "poisson"}, of_mean(lambda rng, m: rng.poisson(m))),
    ({"family": "poisson"}, of_mean(lambda rng, m: rng.negative_binomial(m / 3, 0.25))),
    (
        {"family": "negative_binomial"},
        of_mean(lambda r, m: r.poisson(r.gamma(5, m / 5))),
    ),
    ({"family": "gamma", "link": "log"}, of_mean(lambda rng, m: rng.gamma(3, m / 3))),
    ({"family": "binomial", "trials": "n"}, overdispersed_successes),
    ({"family": "zero_inflated_poisson"}, with_zeros),
    ({"groups": "g"}, with_groups),
]


@pytest.mark.parametrize(("arguments", "truth"), TRUTHS, ids=range(len(TRUTHS)))
def test_coverage(arguments, truth):
    rng, covered = np.random.default_rng(0), []
    grid = {"formula": ["a", "a + b"]}
    search = ICSearchCV(FormulaRegressor(**arguments), grid)
    for _ in range(40):
        X = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"]).assign(n=200)
        X["g"] = np.append(
            np.arange(120) % 30, np.arange(180) % 60
        )  # some groups are new
        mean, y = map(np.asarray, truth(rng, X, 3.5 + 0.4 * X.a))
        average = ICAverage(search, weights="akaike").fit(X[:120], y[:120])
        for kind, values in (("prediction", y[120:]), ("confidence", mean[120:])):
            lower, upper = average.predict_interval(X[120:], level=0.8, kind=kind)
            covered.append((np.mean(lower <= values), np.mean(values <= upper)))
    of_values, of_means = np.mean(covered[::2], axis=0), np.mean(covered[1::2], axis=0)
    lowest = 1 if truth is with_zeros else 0.91  # more than a tenth of the values are 0
    # Whole-number limits cover a little more than they must.
    assert of_values == approx([lowest, 0.91], abs=0.025)
    assert of_means == approx([0.9, 0.9], abs=0.08)


@pytest.mark.parametrize("family", ["poisson", "binomial"])
def test_with_many_rows_the_limits_are_the_familys_quantiles(family):
    truth = stats.poisson(3.0) if family == "poisson" else stats.binom(12, 0.3)
    X, y = pd.DataFrame({"n": [12] * 5000}), truth.ppf((np.arange(5000) + 0.5) / 5000)
    model = FormulaRegressor(
        "1", family=family, trials="n" * (family != "poisson") or None
    )
    search = ICSearchCV(model, {}, scoring="aic").fit(X, y)
    for level in (0.5, 0.8, 0.99):
        limits = search.predict_interval(X[:1], level=level)
        assert tuple(np.ravel(limits)) == truth.interval(level)


def test_refusals():
    with pytest.raises(ValueError, match="This HuberRegressor has none"):
        ICSearchCV(HuberRegressor(), {}).fit(TWO, MPG).predict_interval(NEW)
    with pytest.raises(ValueError, match="kind must be"):
        ICSearchCV(LinearRegression(), {}).fit(TWO, MPG).predict_interval(
            NEW, kind="mean"
        )


def test_few_counts_widen_the_limits_by_the_error_of_their_mean():
    X, model = np.zeros((2, 1)), FormulaRegressor("1", family="poisson")
    search = ICSearchCV(model, {}, scoring="aic").fit(X, [90, 110])
    # The variance is 100 + 100 / 2.
    assert tuple(np.ravel(search.predict_interval(X[:1]))) == stats.nbinom(
        200, 2 / 3
    ).interval(0.95)


def test_the_mean_of_zero_inflated_counts_has_the_error_of_their_average():
    X, y = dataset("pscl/bioChemists", "art")
    search = ICSearchCV(FormulaRegressor("1", family="zero_inflated_poisson"), {}).fit(
        X, y
    )
    share, mean = search.best_estimator_.zero_share_, y.mean()
    error = np.sqrt(mean * (1 + share * mean / (1 - share)) / len(y)) / mean
    limits = np.ravel(search.predict_interval(X[:1], kind="confidence"))
    assert_allclose(
        limits, mean * np.exp(stats.norm(0, error).interval(0.95)), rtol=1e-6
    )


def test_a_groups_mean_has_the_error_of_hendersons_equations():
    search = ICSearchCV(FormulaRegressor("wt", groups="cyl"), {}).fit(CARS, MPG)
    model, groups = search.best_estimator_, pd.get_dummies(CARS.cyl, dtype=float)
    A = np.column_stack([np.ones(32), CARS.wt, groups])
    penalty = np.diag([0, 0, 1, 1, 1]) / model.variance_ratio_
    variances = model.residual_variance_ * np.diag(
        A @ np.linalg.solve(A.T @ A + penalty, A.T)
    )
    expected = stats.norm(model.predict(CARS), np.sqrt(variances)).interval(0.95)
    assert_allclose(search.predict_interval(CARS, kind="confidence"), expected)
