"""Tables of coefficients, of one model and of an average. R's are from MuMIn 1.48."""

import re

import matplotlib
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pytest import approx
from samples import TIGHT, dataset, reference, regression
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import (
    HuberRegressor,
    Lasso,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    PowerTransformer,
    StandardScaler,
)
from sklearn.tree import DecisionTreeRegressor

from sklearn_ic import (
    FormulaRegressor,
    ICAverage,
    ICDisplay,
    ICLagSearch,
    ICSearchCV,
    ICSubsetSearch,
)
from sklearn_ic.exceptions import SelectionWarning
from sklearn_ic.terms import TermEncoder

matplotlib.use("Agg")
CARS, MPG = dataset("datasets/mtcars", "mpg")
QUINE, DAYS = dataset("MASS/quine", "Days")
TWO, FACTORS = CARS[["wt", "hp"]], ["Eth", "Sex", "Age", "Lrn"]
NUMBERS = ["estimate", "std_error", "lower", "upper"]


def coefficients(model, X, y, **options):
    return ICSearchCV(model, {}, **options).fit(X, y).coefficients()


def akaike(search, X, y):
    return ICAverage(search.set_params(scoring="aicc"), weights="akaike").fit(X, y)


def assert_same_numbers(table, expected, rtol=1e-7):
    for name in NUMBERS:
        assert_allclose(table[name], expected[name], rtol=rtol, err_msg=name)


def of_statsmodels(result):
    columns = result.params, result.bse, *np.asarray(result.conf_int()).T
    return dict(zip(NUMBERS, columns, strict=True))


def r_name(term):
    plain = re.sub(r"\[T\.(.*?)\]", r"\1", term).replace("C(", "factor(")
    return ":".join(sorted(plain.split(":"))).replace("Intercept", "(Intercept)")


@pytest.mark.parametrize("case", reference("averages"), ids=lambda case: case["call"])
def test_averages_match_mumin(case):
    X, y = dataset(case["table"], case["target"])
    average = akaike(ICSubsetSearch(FormulaRegressor(**case["arguments"])), X, y)
    search = average.search_
    assert_allclose(np.sort(search.cv_results_["aicc"]), case["aicc"], rtol=1e-8)
    assert_allclose(sorted(search.term_weights_.values()), case["importance"], 1e-5)
    for form in ("full", "conditional"):
        table = average.coefficients(conditional=form == "conditional").to_pandas()
        table = table.set_index(table.term.map(r_name)).loc[case[form]["term"]]
        assert_same_numbers(table, case[form], rtol=2e-4)
        assert np.unique(table.importance.round(5)) == approx(
            np.unique(np.round([1, *case["importance"]], 5))
        )


def test_least_squares_and_logistic_match_statsmodels():
    design = sm.add_constant(TWO)
    table = coefficients(LinearRegression(), TWO, MPG)
    assert list(table) == ["term", *NUMBERS]
    assert table["term"] == ["Intercept", "wt", "hp"]
    assert_same_numbers(table, of_statsmodels(sm.OLS(MPG, design).fit()))
    table = coefficients(LinearRegression(fit_intercept=False), TWO, MPG)
    assert_same_numbers(table, of_statsmodels(sm.OLS(MPG, TWO).fit()))
    table = coefficients(LogisticRegression(C=np.inf, **TIGHT), TWO, CARS.vs)
    assert_same_numbers(
        table, of_statsmodels(sm.Logit(CARS.vs, design).fit(disp=0)), 1e-5
    )
    assert "penalised" not in str(table)


def test_names_pass_through_encoders_scalers_and_a_transformed_target():
    X = TWO.assign(gear=CARS.gear.astype(str))
    encoder = make_column_transformer(
        (OneHotEncoder(drop="first"), ["gear"]),
        remainder=StandardScaler(),
        verbose_feature_names_out=False,
    )
    model = TransformedTargetRegressor(
        make_pipeline(encoder, LinearRegression()), func=np.log, inverse_func=np.exp
    )
    table = coefficients(model, X, MPG)
    assert table["term"] == ["Intercept", "gear_4", "gear_5", "wt", "hp"]
    expected = sm.OLS(np.log(MPG), sm.add_constant(encoder.fit_transform(X))).fit()
    assert_same_numbers(table, of_statsmodels(expected))
    assert "transformed y" in str(table)
    assert "after ColumnTransformer" in str(table)


def test_candidate_sets_are_matched_by_name():
    sets = [["wt"], ["hp", "wt"], ["wt", "qsec", "am"]]
    pipeline = make_pipeline(TermEncoder(), LinearRegression())
    by_terms = akaike(ICSearchCV(pipeline, {"termencoder__terms": sets}), CARS, MPG)
    grid = {"formula": [" + ".join(terms) for terms in sets]}
    by_formula = akaike(ICSearchCV(FormulaRegressor(), grid), CARS, MPG)
    assert by_terms.coef_names_ == by_formula.coef_names_ == ["wt", "hp", "qsec", "am"]
    assert_same_numbers(by_terms.coefficients(), by_formula.coefficients())
    assert_allclose(
        CARS[by_terms.coef_names_] @ by_terms.coef_ + by_terms.intercept_,
        by_terms.predict(CARS),
    )
    grid = {"formula": ["wt * hp", "hp * wt"]}
    table = akaike(ICSearchCV(FormulaRegressor(), grid), CARS, MPG).coefficients()
    assert table["importance"] == approx([1, 1, 1, 1])


def test_members_on_other_scales_are_converted_or_refused():
    pipeline = Pipeline([("scale", StandardScaler()), ("model", LinearRegression())])
    search = ICSearchCV(pipeline, {"scale": [StandardScaler(), MinMaxScaler()]})
    expected = coefficients(LinearRegression(), TWO, MPG)
    assert_same_numbers(akaike(search, TWO, MPG).coefficients(), expected)

    logged = TransformedTargetRegressor(func=np.log, inverse_func=np.exp)
    gamma = FormulaRegressor(family="gamma")
    for search, reason in [
        (ICSearchCV(pipeline, {"scale": [None, PowerTransformer()]}), "'wt' is not"),
        (ICSearchCV(pipeline, {"model": [Ridge(), logged]}), "transforms of y"),
        (ICSearchCV(gamma, {"link": ["log", "inverse"]}), r"scales \(inverse, log\)"),
    ]:
        average = akaike(search, TWO, MPG)
        with pytest.raises(ValueError, match=reason):
            average.coefficients()
        with pytest.raises(AttributeError, match=reason):
            average.coef_  # noqa: B018


def test_a_column_that_is_rarely_not_zero_is_converted_too():
    X, y = regression(3000, 2)
    X[:, 1] = np.isin(np.arange(3000), [7, 8, 9])
    pipeline = make_pipeline(StandardScaler(with_mean=False), LinearRegression())
    search = ICSearchCV(pipeline, {"standardscaler__with_std": [True, False]})
    assert_same_numbers(
        akaike(search, X, y).coefficients(), coefficients(LinearRegression(), X, y)
    )


def test_many_penalised_columns_have_errors_only_in_an_average():
    X, y = regression(400, 305)
    search = ICSearchCV(LogisticRegression(**TIGHT), {}, scoring="aic")
    assert np.isnan(search.fit(X, y > 3).coefficients()["std_error"]).all()
    p, A = search.predict_proba(X)[:, 1], sm.add_constant(X)
    information = A.T * (p * (1 - p)) @ A
    bread = np.linalg.inv(information + np.diag([0] + [1] * 305))
    errors = (
        ICAverage(search, weights="akaike").fit(X, y > 3).coefficients()["std_error"]
    )
    assert_allclose(errors**2, np.diag(bread @ information @ bread))


def test_a_scaler_that_the_search_added_is_undone():
    units = np.array([1e-9, 1e9])
    search = ICSubsetSearch(LinearRegression()).fit(TWO * units, MPG)
    assert isinstance(search.best_estimator_[-1], Pipeline)
    table, expected = search.coefficients(), coefficients(LinearRegression(), TWO, MPG)
    assert_allclose(table["upper"] * [1, *units], expected["upper"])


def test_errors_allow_for_overdispersion():
    # R: glm(Days ~ Eth + Sex + Age + Lrn, quasipoisson, quine)
    errors = [0.23471, 0.151978, 0.154342, 0.254342, 0.226496, 0.245608, 0.188845]
    formula = FormulaRegressor(family="poisson")
    for model in (formula, PoissonRegressor(alpha=0, **TIGHT)):
        for scoring in ("auto", "qaicc"):
            search = ICSubsetSearch(model, keep=FACTORS, scoring=scoring)
            table = search.fit(QUINE[FACTORS], DAYS).coefficients()
            assert_allclose(table["std_error"], errors, rtol=1e-4)
            assert "allow for an overdispersion of 13.17" in str(table)
    assert_allclose(
        coefficients(formula, QUINE[FACTORS], DAYS)["std_error"], errors, 1e-4
    )
    table = coefficients(formula, QUINE[FACTORS], DAYS, scoring="aicc")
    assert_allclose(table["std_error"] * 13.1669**0.5, errors, rtol=1e-4)
    assert "The criterion assumes none" in str(table)
    # R: glm(cbind(incidence, size - incidence) ~ factor(period), quasibinomial, cbpp)
    model = FormulaRegressor("C(period)", family="binomial", trials="size")
    table = coefficients(model, *dataset("lme4/cbpp", "incidence"))
    assert_allclose(table["std_error"], [0.214469, 0.431348, 0.463038, 0.611289], 1e-4)


def test_the_scale_of_sampling_weights_does_not_shrink_the_errors():
    weights = CARS.disp / CARS.disp.mean()
    design, family = sm.add_constant(TWO), sm.families.Binomial()
    expected = sm.GLM(CARS.vs, design, family, var_weights=weights).fit(tol=1e-12).bse
    for model in (
        LogisticRegression(C=np.inf, **TIGHT),
        FormulaRegressor(family="binomial"),
    ):
        search = ICSearchCV(model, {}).fit(TWO, CARS.vs, sample_weight=500 * weights)
        assert_allclose(search.coefficients()["std_error"], expected, rtol=1e-4)


def test_a_ridges_errors_are_its_sampling_errors():
    X, y = regression(40, 3)
    table = coefficients(Ridge(30), X, y)
    assert "penalised" in str(table)
    # The estimates are linear in y, so unit targets give the map from y to them.
    fit = Ridge(30).fit(X, np.eye(40))
    linear_map, hat = np.column_stack([fit.intercept_, fit.coef_]), fit.predict(X)
    variance = np.sum((y - hat @ y) ** 2) / (40 - hat.trace())
    assert_allclose(table["std_error"] ** 2, variance * np.sum(linear_map**2, axis=0))
    search = ICSearchCV(Ridge(30), {})
    average = ICAverage(search).fit(X, y)  # which takes the principal axes
    assert_same_numbers(average.coefficients(), table)
    assert_allclose(average.predict_interval(X), search.fit(X, y).predict_interval(X))


def test_errors_that_do_not_exist_are_blank():
    X = pd.get_dummies(TWO.assign(am=CARS.am.astype(str)), dtype=float)
    errors = coefficients(LinearRegression(), X, MPG)["std_error"]
    expected = sm.OLS(MPG, X).fit().bse
    assert_allclose(errors, [np.nan, expected.wt, expected.hp, np.nan, np.nan])
    table = coefficients(Lasso(30), TWO, MPG)
    assert (table["estimate"][1], np.isnan(table["std_error"][1])) == (0, True)
    table = coefficients(HuberRegressor(), TWO, MPG)
    assert np.isnan(table["lower"]).all()
    assert "Standard errors need" in str(table)


@pytest.mark.parametrize("model", [PLSRegression(1), HuberRegressor()], ids=str)
def test_the_estimates_give_the_predictions(model):
    search = ICSearchCV(model, {}).fit(TWO, MPG)
    estimates = search.coefficients()["estimate"]
    assert_allclose(sm.add_constant(TWO) @ estimates, np.ravel(search.predict(TWO)))


def test_flagged_fits_are_noted():
    X, y = dataset("DAAG/moths", "A")  # no moth was seen on the bank
    search = ICSubsetSearch(FormulaRegressor("habitat + meters", family="poisson"))
    with pytest.warns(SelectionWarning):
        average = akaike(search, X, y)
    assert "2 of the models are flagged as separated" in str(average.coefficients())
    assert "The model is flagged as separated" in str(average.search_.coefficients())


def test_the_empty_subset_has_only_its_intercept():
    for model in (LinearRegression(), FormulaRegressor()):
        table = ICSubsetSearch(model, max_terms=0).fit(TWO, MPG).coefficients()
        assert table["term"] == ["Intercept"]
        assert table["std_error"] == approx(MPG.sem())


def test_lags_and_several_outputs():
    noise = np.random.default_rng(0).normal(size=(80, 2))
    y = pd.DataFrame(noise + 0.7 * np.roll(noise, 1, axis=0), columns=["a", "b"])
    table = ICLagSearch(lags=[[1]]).fit(y).coefficients()
    assert table["term"] == ["Intercept", "a.L1", "b.L1"] * 2
    assert table["output"] == list("aaabbb")
    assert_allclose(
        table["std_error"], sm.tsa.VAR(y).fit(1).stderr.T.to_numpy().ravel()
    )


def test_searches_without_coefficients_say_why():
    search = ICSearchCV(DecisionTreeRegressor(), {"max_depth": [1, 2]})
    with pytest.raises(NotFittedError):
        search.coefficients()
    for fitted in (search.fit(TWO, MPG), ICAverage(search).fit(TWO, MPG)):
        with pytest.raises(ValueError, match="DecisionTreeRegressor is not a linear"):
            fitted.coefficients()
    with pytest.raises(ValueError, match="refit=True"):
        ICSearchCV(Ridge(), {}, refit=False).fit(TWO, MPG).coefficients()
    with pytest.raises(ValueError, match="level"):
        ICSearchCV(Ridge(), {}).fit(TWO, MPG).coefficients(level=95)


def test_an_averages_summary_has_its_members_and_weights():
    average = ICAverage(ICSubsetSearch(FormulaRegressor("wt + hp + qsec"))).fit(
        CARS, MPG
    )
    table, results = average.summary(), average.search_.cv_results_
    expected = {
        " + ".join(results["terms"][index]): weight
        for index, weight in zip(average.indices_, average.weights_, strict=True)
    }
    assert dict(zip(table["terms"], table["weight"], strict=True)) == expected
    assert f"{len(expected)} of the 8 candidates" in str(table)


def test_exports_and_the_plot_keep_names_as_text():
    X = TWO.set_axis(["<b>$x^{$", "a_b & c"], axis=1).assign(qsec=CARS.qsec)
    average = akaike(ICSubsetSearch(FormulaRegressor()), X, MPG)
    table = average.coefficients()
    assert "<b>" not in table.to_html() + table.to_markdown()
    assert r"a\_b \& c" in table.to_latex()
    assert "Showing 2 of 4 rows." in table.to_text(2)
    display = ICDisplay.from_search(average)
    display.figure_.canvas.draw()
    points, _, (bars,) = display.errorbars_
    assert_allclose(points.get_xdata().astype(float), table["estimate"][1:])
    assert_allclose([bar[0, 0] for bar in bars.get_segments()], table["lower"][1:])
    (label,) = ICDisplay.from_coefficients(table, top=1).ax_.get_yticklabels()
    assert label.get_text() == r"<b>\$x^{\$"
    matplotlib.pyplot.close("all")
