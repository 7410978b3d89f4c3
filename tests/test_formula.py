"""FormulaRegressor on its own: R's numbers, and data as users hold it.

The references are from R 4.5.3 with MASS 7.3, lme4 2.0 and pscl 1.5.9.
"""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pytest import approx
from samples import dataset, reference
from scipy import optimize, sparse, stats
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_ic import (
    FormulaRegressor,
    ICSearchCV,
    ICSubsetSearch,
    compare_models,
    make_ic_scorer,
)
from sklearn_ic import information_criteria as criteria
from sklearn_ic._likelihood.links import LINKS
from sklearn_ic.exceptions import MissingValueError, NotComparableError
from sklearn_ic.families import Binomial, NegativeBinomial, Target, ZeroInflated

CARS, MPG = dataset("datasets/mtcars", "mpg")
QUINE, DAYS = dataset("MASS/quine", "Days")
CBPP, CASES = dataset("lme4/cbpp", "incidence")


def scored(X, y, formula=None, **arguments):
    return criteria(FormulaRegressor(formula, **arguments).fit(X, y), X, y)


@parametrize_with_checks(
    [FormulaRegressor(), ICSubsetSearch(FormulaRegressor(), max_terms=1)]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("case", reference("formulas"), ids=lambda case: case["call"])
def test_matches_r(case):
    X, y = dataset(case["table"], case["target"])
    search = ICSearchCV(FormulaRegressor(**case["arguments"]), {}, scoring="aic")
    results, table = search.fit(X, y).cv_results_, search.coefficients()
    assert results["log_likelihood"][0] == approx(case["log_likelihood"], abs=1e-6)
    assert (results["df"][0], results["status"][0]) == (case["df"], "ok")
    shares = search.predict(X) / np.array(X.get(case["arguments"].get("trials"), 1))
    assert_allclose(shares[:3], case["fitted"], rtol=2e-4)
    # pscl differences its gradient with steps of 0.001, whatever the columns' units.
    is_rough = "zeroinfl" in case["call"]
    assert_allclose(table["std_error"], case["std_error"], 1e-3 if is_rough else 1e-4)
    gaps = (table["estimate"] - case["estimate"]) / table["std_error"]
    assert np.abs(gaps).max() < 1e-3


@pytest.mark.parametrize("name", LINKS)
def test_a_link_has_its_inverse_and_slope(name):
    link, mean = LINKS[name], np.array([0.05, 0.4, 0.9])
    eta = link.eta(mean)
    assert_allclose(link.mean(eta), mean)
    slope = (link.mean(eta + 1e-6) - link.mean(eta - 1e-6)) / 2e-6
    assert_allclose(link.slope(eta, mean), slope, rtol=1e-6)


def test_count_families_are_scipys():
    rng = np.random.default_rng(0)
    mu, ones = rng.uniform(1, 6, 400), np.ones(400)
    y = rng.negative_binomial(2, 2 / (2 + mu)) * (rng.random(400) > 0.3) * 1.0
    target = Target(y, ones, ones, "frequency", trials=y + 7)

    def counts(mean):
        return stats.nbinom.pmf(y, 2.5, 2.5 / (2.5 + mean))

    for family, dispersion, expected in [
        (Binomial(), 1, stats.binom.pmf(y, y + 7, mu / (y + 7))),
        (NegativeBinomial(), 2.5, counts(mu)),
        (ZeroInflated(True), (0.2, 2.5), 0.2 * (y == 0) + 0.8 * counts(mu / 0.8)),
        (ZeroInflated(), (0, np.inf), stats.poisson.pmf(y, mu)),
    ]:
        rows = family.log_likelihoods(target, mu, dispersion)
        assert_allclose(rows, np.log(expected))
        assert family.profile(target, mu).log_likelihood >= rows.sum() - 1e-9


def test_a_family_on_its_edge_has_the_simpler_ones_likelihood():
    """The carburettors are underdispersed, and none is zero."""
    families = ["poisson", "negative_binomial", "zero_inflated_poisson"]
    found = [
        scored(CARS, CARS.carb, "hp + wt", family=family)
        for family in [*families, "zero_inflated_negative_binomial"]
    ]
    assert [f.df for f in found] == [3, 4, 4, 5]
    assert [f.log_likelihood for f in found] == approx([found[0].log_likelihood] * 4)
    assert {f.status for f in found} == {"ok"}


@pytest.mark.parametrize("seed", range(6))
def test_a_larger_count_family_never_fits_worse(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 3)) * [1, 1e4, 1e-4] + [0, 1e6, 0]
    mean = (
        10.0 ** (seed - 1) * np.exp(X[:, 0]) * rng.gamma(1 + seed, 1 / (1 + seed), 60)
    )
    y = rng.poisson(mean) * (rng.random(60) > 0.1 * (seed % 3))
    poisson, nb, zip_, zinb = (
        scored(X, y, family=prefix + counts).log_likelihood
        for prefix in ("", "zero_inflated_")
        for counts in ("poisson", "negative_binomial")
    )
    assert poisson - 1e-6 <= min(nb, zip_) <= max(nb, zip_) <= zinb + 1e-6


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize(
    "arguments", [{"link": "log"}, {"family": "gamma"}, {"groups": "carb"}], ids=str
)
def test_the_unit_of_y_only_shifts_the_likelihood(arguments, unit):
    plain, scaled = (scored(CARS, MPG * u, "wt + hp", **arguments) for u in (1, unit))
    expected = plain.log_likelihood - 32 * np.log(unit)
    assert scaled.log_likelihood == approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "family", ["gaussian", "poisson", "negative_binomial", "zero_inflated_poisson"]
)
def test_frequency_weights_are_repeated_rows(family):
    repeats = np.arange(len(DAYS)) % 3
    rows = np.repeat(np.arange(len(DAYS)), repeats)
    search = ICSearchCV(FormulaRegressor("Eth + Age", family=family), {})
    weighted = clone(search).fit(QUINE, DAYS, sample_weight=repeats)
    search.fit(QUINE.iloc[rows], DAYS.iloc[rows])
    assert weighted.cv_results_["bic"] == approx(search.cv_results_["bic"])
    for name in ("estimate", "upper"):
        assert_allclose(
            weighted.coefficients()[name], search.coefficients()[name], 1e-5
        )


def test_precision_weights_match_lm():
    search = ICSearchCV(FormulaRegressor("wt + hp"), {})
    search.fit(CARS, MPG, sample_weight=CARS.disp)
    # R: lm(mpg ~ wt + hp, mtcars, weights = disp)
    assert search.cv_results_["log_likelihood"] == approx(-73.35330435)
    errors = [1.659586148350, 0.511455365699, 0.007522229993]
    assert_allclose(search.coefficients()["std_error"], errors)


def test_the_scale_of_survey_weights_does_not_count_as_evidence():
    weights = np.random.default_rng(0).uniform(1, 3, len(DAYS))
    search = ICSearchCV(FormulaRegressor("Eth", family="negative_binomial"), {})
    small, large = (
        search.fit(QUINE, DAYS, sample_weight=weights * k).cv_results_["aic"]
        for k in (1, 500)
    )
    assert small == approx(large)
    search.set_params(param_grid={"family": ["poisson", "negative_binomial"]})
    with pytest.raises(NotComparableError):
        search.fit(QUINE, DAYS, sample_weight=weights)


def test_every_form_of_table_gives_the_same_fit():
    frame = pd.DataFrame(
        {"wt": CARS.wt, "hp": CARS.hp, "s": "c" + CARS.cyl.astype(str)}
    )
    expected, before = scored(frame, MPG).aic, frame.copy()
    levels = pd.CategoricalDtype(["unused", "c8", "c4", "c6"])
    for X in [
        frame.convert_dtypes(),
        frame.astype({"s": levels, "hp": "uint16"}).set_axis([0] * 32),
        frame.set_axis([0, 1, 2], axis=1),
        frame.to_numpy().tolist(),
        pl.DataFrame(frame.to_dict("list")),
        sparse.csr_array(pd.get_dummies(frame, dtype=float).to_numpy()),
    ]:
        assert scored(X, MPG.tolist()).aic == approx(expected)
    pd.testing.assert_frame_equal(frame, before)
    model = FormulaRegressor("s").fit(frame.astype({"s": levels}), MPG)
    assert model.coef_names_ == ["s[T.c4]", "s[T.c6]"]
    assert_allclose(model.predict(frame[["s"]][2:4]), model.predict(frame)[2:4])


def test_a_power_of_small_integers_does_not_overflow():
    wide = scored(CARS, MPG, "I(hp**3)")
    assert scored(CARS.astype({"hp": "int16"}), MPG, "I(hp**3)") == wide


NAMES = [
    "my col", "a+b", "1", "0", "x`y", "log", "C", "Intercept", "a:b", "np.pi", "", "a\\",
    "1/0", "__import__('sys').exit()", "it's \"x\")", "lambda", "two\nlines", "offset(x)", "²",
]  # fmt: skip


@pytest.mark.parametrize("name", NAMES)
def test_column_names_stay_text(name):
    X = pd.DataFrame({name: CARS.wt, "hp": CARS.hp})
    expected = LinearRegression().fit(X.to_numpy(), MPG)
    search = ICSubsetSearch(FormulaRegressor()).fit(X, MPG)
    assert search.best_terms_ == search.best_estimator_.coef_names_ == [name, "hp"]
    assert_allclose(search.best_estimator_.coef_, expected.coef_)
    assert_allclose(search.predict(X), expected.predict(X.to_numpy()))


def test_a_column_may_share_its_name_with_an_unused_function():
    X = CARS.rename(columns={"wt": "scale", "qsec": "C", "hp": "horse power"})
    found = scored(X, MPG, "log(scale) + C(cyl) + log(`horse power`)")
    assert found == scored(CARS, MPG, "log(wt) + C(cyl) + log(hp)")


def test_contrasts_and_stateful_terms_are_kept_for_new_rows():
    model = FormulaRegressor("C(cyl, contr.treatment(8)) + center(wt) + C(hp > 150)")
    assert model.fit(CARS, MPG).coef_names_[0].endswith("[T.4]")
    assert_allclose(model.predict(CARS[:1].astype(float)), model.predict(CARS)[:1])


def test_none_leaves_out_the_columns_with_another_role():
    X = CBPP[["period", "size"]].assign(hours=2.0)
    model = FormulaRegressor(family="binomial", trials="size", offset="log(hours)")
    assert model.fit(X, CASES).terms_ == ["period"]


def test_an_aliased_column_is_not_counted():
    X = CARS.assign(twice=2 * CARS.wt, same=7.0)
    model = FormulaRegressor("wt + twice + same + hp", family="gamma").fit(X, MPG)
    assert model.aliased_.tolist() == [False, True, True, False]
    assert criteria(model, X, MPG).aic == approx(
        scored(X, MPG, "wt + hp", family="gamma").aic
    )


def test_a_new_group_gets_the_common_intercept():
    X, y = dataset("lme4/sleepstudy", "Reaction")
    model = FormulaRegressor("Days", groups="Subject").fit(X, y)
    model = pickle.loads(pickle.dumps(model))
    assert model.predict(pd.DataFrame({"Days": [0], "Subject": [-1]})) == approx(
        251.4051
    )
    # R: VarCorr(lmer(Reaction ~ Days + (1 | Subject), sleepstudy, REML = FALSE))
    assert (model.group_variance_, model.residual_variance_) == approx(
        (1296.870, 954.528), rel=1e-5
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"formula": "mpg ~ wt"}, "right-hand side"),
        ({"formula": "wt + (1 | cyl)"}, "groups="),
        ({"formula": "wt + offset(log(hp))"}, "offset="),
        ({"formula": "."}, "formula=None"),
        ({"formula": "wt +"}, "Cannot read"),
        ({"formula": "I(hp^2)"}, r"power as \*\*"),
        ({"formula": "weight"}, r"lacks the columns \['weight'\]"),
        ({"formula": "log(weight)"}, "needs backticks"),
        ({"formula": "log(am)"}, r"'log\(am\)' is NaN or infinite in 19 of 32"),
        ({"formula": ["wt"]}, "None or text"),
        ({"family": "quasi"}, "family must be one of"),
        ({"link": "probit"}, "link of the gaussian"),
        ({"trials": "cyl"}, "needs family='binomial'"),
        ({"trials": "n", "family": "binomial"}, "must name one of the columns"),
        ({"trials": "wt", "family": "binomial"}, "whole numbers"),
        ({"groups": np.arange(32)}, "got an array"),
        ({"groups": "cyl", "family": "gamma"}, "only to the gaussian"),
        ({"offset": np.ones(32)}, "an expression"),
        ({"offset": "C(am)"}, "one number a row"),
        ({"family": "negative_binomial"}, "fractions in place of counts"),
        ({"family": "binomial"}, "fractions in place of successes"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        FormulaRegressor(**arguments).fit(CARS, MPG)


def test_bad_data_are_named():
    with pytest.raises(ValueError, match="pass y == label"):
        FormulaRegressor("Age", family="binomial").fit(QUINE, QUINE.Sex)
    ids = pd.DataFrame({"a": np.arange(30_000), "b": np.arange(30_000) % 200})
    for formula in ("C(a)", "C(b):C(c)"):
        with pytest.raises(ValueError, match="the limit is"):
            FormulaRegressor(formula).fit(ids.assign(c=ids.a // 150), ids.a)
    with pytest.raises(ValueError, match="more successes than trials"):
        FormulaRegressor("period", family="binomial").fit(CBPP, CASES)
    with pytest.raises(ValueError, match="zeros, which the gamma"):
        FormulaRegressor("period", family="gamma").fit(CBPP, CASES)
    with pytest.raises(ValueError, match="fewer groups than rows"):
        FormulaRegressor("wt", groups="id").fit(CARS.assign(id=range(32)), MPG)
    with pytest.raises(ValueError, match="no sample weights"):
        FormulaRegressor("wt", groups="cyl").fit(CARS, MPG, CARS.gear)
    for formula, new in [("Eth", {"Eth": ["Z"]}), ("C(n)", {"n": [9]})]:
        model = FormulaRegressor(formula).fit(QUINE.assign(n=DAYS % 3), DAYS)
        with pytest.raises(ValueError, match=r"levels that fit did not see.*[Z9]"):
            model.predict(pd.DataFrame(new))
        with pytest.raises(ValueError, match="lacks the columns"):
            model.predict(CARS)


def test_missing_values_end_the_search_only_if_a_formula_reads_them():
    X, y = dataset("datasets/airquality", "Temp")
    assert scored(X, y, "Wind + Month").n_obs == 153
    for search in [
        ICSearchCV(FormulaRegressor(), {"formula": ["Wind", "Wind + log(Ozone)"]}),
        ICSubsetSearch(FormulaRegressor("Wind + Ozone")),
    ]:
        with pytest.raises(MissingValueError, match=r"\['Ozone'\] have missing"):
            search.fit(X, y)


def test_fits_without_a_maximum_are_flagged():
    X = pd.DataFrame({"x": np.arange(12.0), "site": list("aabbccaabbcc")})
    counts = [0, 0, 1, 3, 2, 6, 0, 0, 4, 2, 7, 9]
    assert scored(X, X.x > 4, "x", family="binomial").status == "separated"
    assert scored(X, counts, "x + site", family="poisson").status == "separated"
    assert scored(X, counts, "x", family="poisson").status == "ok"
    rising = [0] * 8 + [5, 9, 20, 30]  # the best line would pass below zero
    assert (
        scored(X, rising, "x", family="poisson", link="identity").status == "boundary"
    )
    with pytest.warns(ConvergenceWarning):  # nothing varies within a site
        found = scored(X, X.site.map(ord) ** 2, "1", groups="site")
    assert found.status == "unconverged"


@pytest.mark.parametrize(
    "arguments",
    [
        {"formula": "period", "offset": "size / 9"},
        {"formula": "period", "family": "binomial", "trials": "size", "link": "probit"},
    ],
    ids=str,
)
def test_closed_forms_are_near_leave_one_out(arguments):
    model = FormulaRegressor(**arguments)
    search = ICSearchCV(model, {}, scoring="neg_mean_squared_error").fit(CBPP, CASES)
    held_out = cross_val_predict(model, CBPP, CASES, cv=LeaveOneOut())
    assert search.cv_results_["n_refits"] == 0
    assert -search.best_score_ == approx(np.mean((CASES - held_out) ** 2), rel=3e-3)


def test_a_level_with_one_row_does_not_fail_a_refit():
    grid = {"formula": ["wt", "C(carb) + bs(hp, df=4)"]}
    results = (
        ICSearchCV(FormulaRegressor(), grid, scoring="loo").fit(CARS, MPG).cv_results_
    )
    assert results["n_refits"][1] > 0
    assert results["status"].tolist() == ["ok", "ok"]


def test_the_default_is_aicc_and_allows_for_overdispersion():
    formulas = ["Eth", "Eth + Sex + Age + Lrn"]
    search = ICSearchCV(FormulaRegressor(family="poisson"), {"formula": formulas})
    # R: MuMIn::QAICc(glm(Days ~ Eth + Sex + Age + Lrn, poisson, quine), chat = 13.16691)
    assert search.fit(QUINE, DAYS).cv_results_["qaicc"][1] == approx(
        190.6060983, rel=1e-5
    )
    search.param_grid["family"] = ["poisson", "negative_binomial"]
    assert search.fit(QUINE, DAYS).criterion_ == "aicc"
    assert search.best_params_["family"] == "negative_binomial"
    assert search.scorer_(search, QUINE, DAYS) == approx(search.best_score_)
    search.param_grid["family"] = ["poisson", "gaussian"]
    with pytest.raises(NotComparableError):
        search.fit(QUINE, DAYS)


def test_a_comparison_refuses_a_model_of_other_data():
    plain = {"plain": FormulaRegressor("wt").fit(CARS, MPG)}
    for X, y in [(CARS, np.log(MPG)), (CARS[1:], MPG[1:])]:
        with pytest.raises(NotComparableError, match="'other' was not fitted"):
            compare_models(
                plain | {"other": FormulaRegressor("wt").fit(X, y)}, CARS, MPG
            )


def test_a_statsmodels_result_of_the_same_model_gets_the_same_row():
    ours = FormulaRegressor("C(period)", family="binomial", trials="size").fit(
        CBPP, CASES
    )

    def table(trials):
        d = CBPP.assign(y=CASES, rest=trials - CASES)
        theirs = smf.glm("y + rest ~ C(period)", d, family=sm.families.Binomial()).fit()
        return compare_models(
            {"ours": ours, "theirs": theirs}, CBPP, CASES, scoring="qaicc"
        )

    assert table(CBPP["size"])["delta"] == approx([0, 0], abs=1e-6)
    with pytest.raises(NotComparableError, match="other numbers of trials"):
        table(CBPP["size"] + 1)


def test_a_missing_extra_is_named():
    code = """
import sys
sys.modules["formulaic"] = None
from sklearn_ic import FormulaRegressor
assert "statsmodels" not in sys.modules
FormulaRegressor().fit([[1], [2]], [1, 2])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "ImportError" in done.stderr.splitlines()[-1]
    assert "sklearn_ic[stats]" in done.stderr.splitlines()[-1]


def test_groups_that_do_not_differ_have_no_variance():
    model = FormulaRegressor("1", groups="Batch").fit(
        *dataset("lme4/Dyestuff2", "Yield")
    )
    assert model.group_variance_ == 0


def test_theta_is_found_where_pearsons_statistic_understates_the_overdispersion():
    mu = np.repeat([1e-9, 50.0], [300, 60])  # the first rows add nothing to it
    y = np.append(np.zeros(300), np.tile([35, 65], 30))
    best = optimize.minimize_scalar(
        lambda theta: -stats.nbinom.logpmf(y, theta, theta / (theta + mu)).sum(),
        bounds=(1, 99),
    )
    target = Target.read(y, np.ones(len(y)), "frequency")
    assert NegativeBinomial().profile(target, mu).dispersion == approx(best.x, rel=1e-4)


def test_a_scorer_of_one_poisson_model_and_a_given_family():
    model = FormulaRegressor("Eth", family="poisson").fit(QUINE, DAYS)
    assert make_ic_scorer()(model, QUINE, DAYS) == approx(
        -criteria(model, QUINE, DAYS).aicc
    )
    model.set_params(formula="Eth + Age", family="negative_binomial").fit(QUINE, DAYS)
    expected = stats.poisson.logpmf(DAYS, model.predict(QUINE)).sum()
    assert criteria(model, QUINE, DAYS, family="poisson").log_likelihood == approx(
        expected
    )
