"""The notes of a table: what a reader needs to trust it."""

import numpy as np
import pytest
from pytest import approx
from samples import TIGHT, VERSION, regression, table
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import (
    HuberRegressor,
    Lasso,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from sklearn_ic import ICAverage, ICSearchCV, ICSubsetSearch, compare_models

X, Y = regression(60)
FACTORS = ["Eth", "Sex", "Age", "Lrn"]


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        (None, "n = 60. Family: normal (Gaussian)."),
        (
            2 + np.arange(60) % 2,
            "n = 150. Family: normal (Gaussian). Weights were read as freq",
        ),
        (
            1.5 + np.arange(60),
            "n = 60. Family: normal (Gaussian). Weights were read as prec",
        ),
    ],
)
def test_n_the_family_and_the_weights(weights, expected):
    search = ICSearchCV(Ridge(), {"alpha": [1, 9]}).fit(X, Y, sample_weight=weights)
    compared = compare_models({"ridge": search}, X, Y, sample_weight=weights)
    for note in (search.summary().notes[-1], compared.notes[-1]):
        assert note.startswith(expected)
        assert ("Weights" in note) == (weights is not None)


def test_each_family_of_a_mixed_grid_is_named():
    logged = TransformedTargetRegressor(func=np.log, inverse_func=np.exp)
    search = ICSearchCV(Pipeline([("m", Ridge())]), {"m": [HuberRegressor(), logged]})
    assert search.fit(X, np.exp(Y)).summary().notes[-1] == (
        "n = 60. Families: Huber; normal (Gaussian), after a transform of y."
    )


def test_c_hat_is_stated_and_explains_the_winner():
    quine = table("quine")
    search = ICSubsetSearch(PoissonRegressor(alpha=0), scoring="qaicc")
    notes = search.fit(quine[FACTORS], quine.Days).summary().notes
    # R: summary(glm(Days ~ Eth + Sex + Age + Lrn, quasipoisson))$dispersion
    assert notes[-1] == "n = 146. Family: Poisson. The overdispersion c-hat is 13.17."
    assert notes[:2] == [
        "AIC, BIC and HQIC agree on Eth + Sex + Age + Lrn.",
        "By qaicc, Eth + Age + Lrn wins instead, because it allows for overdispersion, "
        "and they do not.",
    ]


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        (LogisticRegression(), "alpha=0" if VERSION >= (1, 10) else "C=numpy.inf"),
        (make_pipeline(StandardScaler(), Lasso(0.01)), "alpha=0"),
        (PoissonRegressor(), "alpha=0"),
        (LogisticRegression(C=np.inf), None),
        (LinearRegression(positive=True), None),
    ],
)
def test_a_subset_search_says_when_coefficients_are_penalised(model, advice):
    notes = (
        ICSubsetSearch(model, keep=["x0"]).fit(X[:, :2], (Y > 3) * 1).summary().notes
    )
    said = [note for note in notes if "are penalised" in note]
    assert [advice in note for note in said] == [True] * bool(advice)


def test_agreement_on_the_winner_needs_no_explanation():
    search = ICSearchCV(Ridge(), {"alpha": [1, 1e4]}).fit(X, Y)
    assert search.summary().notes[0] == "AIC, BIC and HQIC agree on alpha=1."
    assert "instead" not in str(search.summary())


def test_an_interpolating_winner_is_explained():
    x = np.arange(60.0)[:, None]
    search = ICSearchCV(DecisionTreeRegressor(), {"max_depth": [1, None]}).fit(
        x, x[:, 0]
    )
    assert (
        "max_depth=None wins instead, because they leave out"
        in search.summary().notes[1]
    )


@pytest.mark.parametrize(
    ("depths", "is_advised"), [([1, 2], True), ([1, 2, None], False)]
)
def test_a_range_that_holds_none_is_not_to_be_extended(depths, is_advised):
    A, y = regression(200, 3)
    search = ICSearchCV(DecisionTreeRegressor(), {"max_depth": depths}, scoring="aic")
    assert search.fit(A, y).best_params_ == {"max_depth": 2}
    assert ("extend the range" in " ".join(search.summary().notes)) == is_advised


@pytest.mark.parametrize(
    ("scoring", "dispersion"),
    [("qaicc", 13.167), ("auto", 13.167), ("loo", 13.167), ("aicc", 1)],
)
def test_standard_errors_allow_for_overdispersion(scoring, dispersion):
    quine = table("quine")
    search = ICSubsetSearch(
        PoissonRegressor(alpha=0, **TIGHT), keep=FACTORS, scoring=scoring
    )
    average = ICAverage(search, weights="akaike").fit(quine[FACTORS], quine.Days)
    # R: summary(glm(Days ~ Eth + Sex + Age + Lrn, quasipoisson))
    expected = np.array([0.152, 0.154, 0.254, 0.226, 0.246, 0.189])
    assert average.coef_se_ == approx(expected * np.sqrt(dispersion / 13.167), rel=5e-3)
