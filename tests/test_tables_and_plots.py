"""Summaries, comparisons and plots."""

from html.parser import HTMLParser

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from samples import regression
from sklearn.exceptions import NotFittedError
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, PoissonRegressor, Ridge
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from sklearn_ic import (
    ICDisplay,
    ICLagSearch,
    ICSearchCV,
    ICSubsetSearch,
    compare_models,
    information_criteria,
)
from sklearn_ic.exceptions import NotComparableError

X, y = regression()
frame = pd.DataFrame(X, columns=list("abcde"))
NASTY = r"<b>&|$\frac{$_%*[x](y)"
ridges = ICSearchCV(Ridge(), {"alpha": np.logspace(-2, 3, 40)}).fit(X, y)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_summary_is_ranked_and_cut():
    table = ridges.summary()
    assert table["alpha"][0] == ridges.best_params_["alpha"]
    assert np.all(np.diff(table["delta"]) >= 0)
    assert "15 of 40 rows" in str(table)
    assert (
        table.to_pandas().shape[0]
        == len(table)
        == table.to_latex().count(r"\\") - 1
        == 40
    )
    assert table.to_markdown(3).count("\n|") == 4


def test_notes_apply():
    notes = " ".join(
        ICSearchCV(KNeighborsRegressor(), {"n_neighbors": [1, 2, 9]}, scoring="aicc")
        .fit(X, y)
        .summary()
        .notes
    )
    assert "agree on n_neighbors=9" in notes
    assert "1 set aside as saturated" in notes
    assert "Within 2" not in notes
    assert all(
        part in " ".join(ridges.summary().notes) for part in ("disagree", "Within 2")
    )


def test_notes_tell_of_interpolators_and_refits():
    grid = {"n_neighbors": [1, 9]}
    notes = " ".join(ICSearchCV(KNeighborsRegressor(), grid).fit(X, y).summary().notes)
    assert "1 of 2 candidates fit their training rows too closely" in notes
    assert "refitted" not in notes
    search = ICSearchCV(SVR(), {"C": [1e-3, 1]}).fit(X, y)
    assert f"{search.cv_results_['n_refits'].sum()} times" in " ".join(
        search.summary().notes
    )


def test_names_stay_text():
    table = compare_models(
        {NASTY: Ridge().fit(X, y), "two\nlines": Ridge(99).fit(X, y)}, X, y
    )
    tags, text, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = (
        lambda tag, _: tags.add(tag),
        text.append,
    )
    parser.feed(table._repr_html_())
    assert "b" not in tags
    assert NASTY in "".join(text)
    assert r"&lt;b&gt;&amp;\|\$\\frac{\$\_%\*\[x\](y)" in table.to_markdown()
    assert (
        r"\textless{}b\textgreater{}\&\textbar{}\$\textbackslash{}frac\{\$\_\%"
        in table.to_latex()
    )
    assert "two lines" in str(table)


def test_compare_models_gives_each_its_own_columns():
    models = {
        "small": LinearRegression().fit(frame[["b", "a"]], y),
        "all": LinearRegression().fit(frame, y),
    }
    table = compare_models(models, frame, y, scoring="bic")
    own = information_criteria(models["small"], frame[["b", "a"]], y)
    assert table["bic"][table["model"].index("small")] == approx(own.bic)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (LinearRegression().fit(X, np.log(y + 9)), "another target"),
        (LinearRegression().fit(X[:40], y[:40]), "other rows"),
        (DecisionTreeRegressor(max_depth=2).fit(X[:40], y[:40]), "saw 40 rows"),
        (LinearRegression().fit(X[:, :2], y), "2 columns"),
        (GaussianMixture().fit(X), "different things"),
        (PoissonRegressor().fit(X, np.abs(y).round()), "family="),
    ],
)
def test_compare_models_refuses(other, message):
    counts = np.abs(y).round()
    with pytest.raises(NotComparableError, match=message):
        compare_models({"ours": Ridge().fit(X, counts), "other": other}, X, counts)


def test_models_must_be_fitted_on_these_columns():
    with pytest.raises(NotFittedError):
        information_criteria(Ridge(), X, y)
    with pytest.raises(ValueError, match="feature names"):
        information_criteria(Ridge().fit(frame, y), frame[list("edcba")], y)


def test_curve_marks_each_minimum():
    display = ICDisplay.from_search(ridges)
    assert display.ax_.get_xscale() == "log"
    marked = [points.get_offsets()[0, 0] for points in display.ax_.collections]
    rows = [ridges.best_index_, *ridges.winners_.values()]
    assert marked == approx(list(ridges.cv_results_["param_alpha"][rows]))
    assert (
        ICDisplay.from_search(ICLagSearch(max_lag=5).fit(y)).ax_.get_xscale()
        == "linear"
    )


def test_heat_map_and_weights():
    search = ICSearchCV(
        KernelRidge(kernel="rbf"), {"alpha": [0.3, 1, 3], "gamma": [0.01, 0.1]}
    ).fit(X, y)
    image = ICDisplay.from_search(search).im_.get_array()
    assert np.asarray(image).T.ravel() == approx(search.cv_results_["delta"])
    ax = plt.subplots()[1]
    bars = ICDisplay.from_search(search, ax=ax, kind="weights").bars_
    assert [bar.get_width() for bar in bars] == approx(
        sorted(search.cv_results_["weight"])[::-1]
    )
    with pytest.raises(ValueError, match="param="):
        ICDisplay.from_search(search, kind="curve")


@pytest.mark.parametrize("kind", ["terms", "weights"])
def test_labels_are_not_read_as_mathematics(kind):
    search = ICSubsetSearch(LinearRegression()).fit(
        frame.rename(columns={"a": NASTY}), y
    )
    display = ICDisplay.from_search(search, kind=kind)
    display.figure_.canvas.draw()
    labels = display.ax_.get_xticklabels() + display.ax_.get_yticklabels()
    assert any(NASTY in label.get_text().replace(r"\$", "$") for label in labels)


@pytest.mark.parametrize(
    ("scoring", "sign"), [("neg_mean_absolute_error", -1), ("r2", 1)]
)
def test_a_curve_shows_a_metric_the_right_way_up(scoring, sign):
    X, y = regression()
    grid = {"alpha": [0.1, 10, 1000], "fit_intercept": [True, False]}
    search = ICSearchCV(Ridge(), grid, scoring=scoring).fit(X, y)
    display, results = ICDisplay.from_search(search, param="alpha"), search.cv_results_
    (line,), (bars, star) = display.lines_, display.ax_.collections
    assert_allclose(line.get_ydata(), sign * results["mean_test_score"][::2])
    assert ("higher" if sign > 0 else "lower") in display.ax_.get_ylabel()
    assert star.get_offsets()[0, 1] == sign * search.best_score_
    heights = [np.ptp(segment[:, 1]) for segment in bars.get_segments()]
    assert_allclose(heights, 2 * results["delta_se"][::2])
    bars = ICDisplay.from_search(search, kind="weights").bars_
    assert_allclose([bar.get_width() for bar in bars], np.sort(results["delta"]))
    image = ICDisplay.from_search(search).im_
    assert image.norm.vmax == results["delta"].max()
