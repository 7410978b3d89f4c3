"""Single fits and whole searches against R and statsmodels."""

import numpy as np
import pytest
from pytest import approx
from samples import TIGHT, reference, table
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import all_estimators

from sklearn_ic import (
    ICAverage,
    ICLagSearch,
    ICSearchCV,
    ICSubsetSearch,
    information_criteria,
)

NAMES = dict(all_estimators(), make_pipeline=make_pipeline, np=np)
COLUMNS = ("log_likelihood", "df", "aic", "aicc", "bic", "hqic")


def searches(kind):
    cases = [case for case in reference("searches") if case["kind"] == kind]
    assert cases
    return pytest.mark.parametrize("case", cases, ids=lambda case: case["id"])


def inputs(case):
    d = table(case["data"])
    return d[case["features"]], d[case["target"]] if case["target"] else None


def assert_row(results, row, expected, rtol):
    for name in expected.keys() & {*COLUMNS, "n", "delta", "weight"}:
        found = results["n_obs" if name == "n" else name][row]
        assert found == approx(expected[name], rel=rtol, abs=1e-9), name


@pytest.mark.parametrize("case", reference("fits"), ids=lambda case: case["id"])
def test_single_fit(case):
    (X, y), model = inputs(case), eval(case["estimator"], NAMES)
    column = case.get("weights") or case.get("exposure")
    weights = table(case["data"])[column] if column else None
    params = {f"{model.steps[-1][0]}__sample_weight": weights} if column else {}
    reading = "precision" if "weights" in case else "auto"
    search = ICSearchCV(model, {}, weight_type=reading).fit(X, y, **params)
    assert_row(search.cv_results_, 0, case["expected"], case["rtol"])
    alone = information_criteria(
        model.fit(X, y, **params), X, y, sample_weight=weights, weight_type=reading
    )
    assert_row(
        {name: [v] for name, v in vars(alone).items()},
        0,
        case["expected"],
        case["rtol"],
    )


@searches("mixture_order")
def test_mixture_search(case):
    rows = case["expected"]["table"]
    grid = [
        {name: [row[name]] for name in ("covariance_type", "n_components")}
        for row in rows
    ]
    search = ICSearchCV(eval(case["estimator"], NAMES), grid).fit(inputs(case)[0])
    for index, row in enumerate(rows):
        expected = row if row["sklearn_agrees"] else {"df": row["df"]}
        assert_row(search.cv_results_, index, expected, case["rtol"])
    best = dict(case["expected"]["best_bic"])
    assert -search.best_score_ == approx(best.pop("bic"), rel=case["rtol"])
    assert search.best_params_ == best


@searches("dredge")
@pytest.mark.parametrize("share_work", [True, False])
def test_dredge_and_average(case, share_work):
    model = {
        "gaussian": LinearRegression(),
        "binomial": LogisticRegression(C=np.inf, **TIGHT),
    }[case["family"]]
    search = ICSubsetSearch(model, scoring="aicc", share_work=share_work)
    average = ICAverage(search, weights="akaike").fit(*inputs(case))
    expected, results = case["expected"], average.search_.cv_results_
    assert len(results["terms"]) == expected["n_models"]
    for row, top in zip(np.argsort(results["rank"]), expected["top"], strict=False):
        assert results["terms"][row] == top["terms"]
        assert_row(results, row, top, case["rtol"])
    assert average.search_.term_weights_ == approx(
        expected["importance"], rel=case["rtol"]
    )
    names = [name.replace("[", "").rstrip("]") for name in average.coef_names_]
    for kind, prefix in (("average_full", ""), ("average_conditional", "conditional_")):
        for key, suffix in (("estimate", "_"), ("se", "_se_")):
            found = dict(
                zip(
                    names,
                    getattr(average, f"{prefix}coef{suffix}").ravel(),
                    strict=True,
                )
            )
            found["(Intercept)"] = getattr(average, f"intercept{suffix}").item()
            assert found == approx(
                {n: v[key] for n, v in expected[kind].items()}, rel=case["rtol"]
            )


@searches("best_subset")
def test_best_subset(case):
    X, y = inputs(case)
    results = ICSubsetSearch(LinearRegression(), scoring="bic").fit(X, y).cv_results_
    sizes = np.array(list(map(len, results["terms"])))
    for expected in case["expected"]["by_size"]:
        row = np.where(sizes == expected["size"], results["bic"], np.inf).argmin()
        assert results["terms"][row] == expected["terms"]
        assert_row(results, row, expected, case["rtol"])
    for name, terms in case["expected"]["best"].items():
        search = ICSubsetSearch(
            LinearRegression(), scoring=name, strategy="branch_and_bound"
        )
        assert search.fit(X, y).best_terms_ == terms


@searches("stepwise")
def test_stepwise(case):
    for run in case["expected"]["runs"]:
        strategy = run["direction"].replace("both", "stepwise")
        search = ICSubsetSearch(
            LinearRegression(), scoring=run["criterion"], strategy=strategy
        )
        results = search.fit(*inputs(case)).cv_results_
        for row, step in zip(search.paths_[run["start"]], run["path"], strict=True):
            assert set(results["terms"][row]) == set(step["terms"])
            assert results[run["criterion"]][row] == approx(
                step["value"], rel=case["rtol"]
            )
        if strategy != "stepwise":
            assert search.best_terms_ == run["selected"]
        assert -search.best_score_ <= run["path"][-1]["value"] + 1e-6


@searches("ar_order")
def test_autoregression_order(case):
    y = table(case["data"])[case["target"]]
    for name, order in case["expected"]["best"].items():
        search = ICLagSearch(max_lag=case["max_lag"], scoring=name).fit(y)
        assert search.best_lag_ == order
    for expected in case["expected"]["by_order"]:
        assert search.cv_results_["param_lag"][expected["order"]] == expected["order"]
        assert_row(search.cv_results_, expected["order"], expected, case["rtol"])
