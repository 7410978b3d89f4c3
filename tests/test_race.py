"""The race: who is refitted, on which rows, and how the results are ranked."""

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from pytest import approx
from samples import assert_same_table, classification, regression
from scipy import stats
from scripted import ROWS, N, Scripted, Y
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.datasets import make_friedman1, make_regression
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import check_random_state

from sklearn_ic import ICSearchCV, compare_models, information_criteria
from sklearn_ic._evaluation.race import Gap
from sklearn_ic._fit.data import Data
from sklearn_ic._fit.resampling import dealt_splits
from sklearn_ic.criteria import Criterion

SPLITS = dealt_splits(Data(ROWS, Y).target(Ridge()), 5, seed=0)


def errors(seed, *sizes):
    """Errors whose root mean square in each of the first five folds is as given."""
    values = np.random.default_rng(seed).normal(size=N)
    for split, size in zip(SPLITS, np.broadcast_to(sizes, 5), strict=False):
        values[split.test] *= size / np.sqrt(np.mean(values[split.test] ** 2))
    return values


def race(*scripts, **options):
    search = ICSearchCV(Scripted(), {"errors": list(scripts)}, **options)
    return search.fit(ROWS, Y).cv_results_


def deviance(mean_square):
    return N * np.log(2 * np.pi * np.e * mean_square)


def test_those_that_clearly_trail_get_one_refit_and_the_winner_every_row():
    results = race(errors(0, 3), errors(1, 1), errors(2, 2))
    assert list(results["n_refits"]) == [1, 5, 1]
    assert results["loo"] == approx(deviance(np.array([9, 1, 4])))
    assert set(results["holdout_method"]) == {"refit"}


@pytest.mark.parametrize(("scoring", "expected"), [("auto", [1, 2]), ("aic", [1, 5])])
def test_with_many_rows_a_clear_winner_needs_every_row_only_for_its_df(
    scoring, expected
):
    X, y = make_friedman1(1000, random_state=0)
    search = ICSearchCV(DecisionTreeRegressor(), {"max_depth": [1, 4]}, scoring=scoring)
    assert list(search.fit(X, y).cv_results_["n_refits"]) == expected


def test_a_close_rival_stays_and_can_win():
    results = race(errors(0, 1), errors(1, 1.1, 0.5, 0.5, 0.5, 0.5), errors(2, 5))
    assert list(results["rank"]) == [2, 1, 3]
    assert list(results["n_refits"]) == [2, 5, 1]


def test_a_candidate_is_compared_on_the_rows_that_it_predicted():
    """The first fold is easy for all; the loser's own mean there beats the winner's total."""
    results = race(errors(0, 1, 9, 9, 9, 9), errors(1, 2))
    assert list(results["n_refits"]) == [5, 1]
    assert results["delta"][1] == approx(N * np.log(4))


def test_one_that_left_early_does_not_outrank_one_that_beat_it():
    """The third trails the first on fold 1 and leaves; the first then does badly."""
    first = errors(0, 1, 4, 4, 4, 4)
    results = race(first, errors(1, 1.1, 1, 1, 1, 1), first * 1.05, *[errors(2, 9)] * 3)
    assert list(results["n_refits"][:3]) == [2, 5, 1]
    assert list(results["rank"][:3]) == [2, 1, 3]


def test_the_budget_is_two_refits_a_candidate_and_goes_to_the_best():
    sizes = np.linspace(1, 1.02, 40)
    n_refits = race(*(errors(seed, size) for seed, size in enumerate(sizes)))[
        "n_refits"
    ]
    assert 70 <= np.minimum(n_refits, 5).sum() <= 80  # the last two may go on
    assert np.all(np.diff(n_refits) <= 0)
    assert list(np.bincount(n_refits)[1:3]) == [20, 10]


def test_the_last_two_get_one_round_beyond_the_budget(monkeypatch):
    """The budget of four candidates is three rounds for the last two."""
    scripts = errors(0, 1, 1, 1, 2, 1), errors(1, 1.01), errors(2, 9), errors(3, 9)
    results = race(*scripts)
    assert list(results["n_refits"]) == [4, 5, 1, 1]
    assert list(results["rank"][:2]) == [2, 1]
    monkeypatch.setattr("sklearn_ic._evaluation.deviance_race.FEW_ROWS", 240)
    assert list(race(*scripts)["n_refits"]) == [5, 3, 1, 1]


@pytest.mark.parametrize("size", range(2, 6))
def test_a_short_grid_makes_fewer_fits_than_cross_validation(size):
    """Even if all are equally good, and a few large errors keep them in doubt."""
    scripts = [errors(seed, 1) ** 3 for seed in range(size)]
    for script in scripts:
        for split in SPLITS[:5]:
            script[split.test] /= np.sqrt(np.mean(script[split.test] ** 2))
    assert size + race(*scripts)["n_refits"].sum() < 5 * size + 1


def test_a_rival_that_is_all_but_the_leader_leaves():
    """It does not clearly trail, but nothing could be gained from telling them apart."""
    first, n_refits = errors(0, 1), []
    for size in (0.001, 0.3):
        second = first + size * errors(1, 1)
        for split in SPLITS[:5]:
            second[split.test] *= (1 + 1e-7) / np.sqrt(np.mean(second[split.test] ** 2))
        n_refits.append(race(first, second)["n_refits"][1])
    assert n_refits == [1, 3]
    blocks = np.stack([first, first + 0.001 * errors(1, 1)]).reshape(2, 5, -1)
    twins = (blocks / np.linalg.norm(blocks, axis=2, keepdims=True)).reshape(2, -1)
    assert list(race(*twins, cv=KFold())["n_refits"]) == [5, 5]


@pytest.mark.parametrize(("mean", "error", "left"), [(0, 1, 0.8), (0.3, 0.4, 0.2)])
def test_the_expected_gain_is_the_mean_of_the_gaps_negative_part(mean, error, left):
    expected = stats.norm(mean, error * np.sqrt(left)).expect(lambda gap: -gap, ub=0)
    assert Gap(mean, error).expected_gain(left) == approx(expected)


def test_copies_of_the_leader_are_not_refitted_again():
    """Not even though their df, from one easy fold, is lower than the winner's."""
    results = race(*[errors(0, 1, 2, 2, 2, 2)] * 10)
    assert list(results["n_refits"]) == [5] + [1] * 9
    assert results["rank"][0] == 1


def test_of_equal_predictors_the_one_with_fewer_df_stays():
    scripts = errors(0, 1), list(errors(0, 1)), errors(1, 1.01)
    results = race(*scripts, df=lambda model, X, y: 9 - isinstance(model.errors, list))
    assert list(results["rank"]) == [2, 1, 3]


def test_df_from_the_gap():
    """A ratio r of mean squares gives ``d = n (1 - r^(1 / (1 + 5/4)))``."""
    results = race(errors(0, 0.6), errors(1, 2), errors(2, 0.1))
    ratios = np.minimum(0.25 / np.array([0.36, 4, 0.01]), 1)
    assert results["df"] == approx(1 + N * (1 - ratios ** (4 / 9)))


def test_under_aic_refits_go_to_those_whose_df_could_change_the_winner():
    results = race(
        errors(0, 0.7),
        errors(1, 0.71, 0.55, 0.55, 0.55, 0.55),
        errors(2, 1.1),
        scoring="aic",
    )
    assert (results["rank"][1], results["n_refits"][1], results["n_refits"][2]) == (
        1,
        5,
        1,
    )


def test_a_costly_doubt_gets_a_second_pass():
    """Mirrored errors tie exactly; a few large ones make the difference uncertain."""
    rng = np.random.default_rng(0)
    for size, expected in ((1, [5, 5]), (6, [10, 10])):
        first = np.where(rng.random(N) < 0.03, size, 1) * rng.uniform(0.8, 1.2, N)
        second = first.copy()
        for split in SPLITS[:5]:
            second[split.test] = first[split.test[::-1]]
        n_refits = race(first, second, *[errors(0, 30)] * 4)["n_refits"]
        assert sorted(n_refits[:2]) == expected


def test_nested_sizes_cost_the_race_less(monkeypatch):
    monkeypatch.setattr("sklearn_ic._evaluation.race.NEGLIGIBLE_GAIN", 0)
    X, y = regression(300)
    model, sizes = GradientBoostingRegressor(max_depth=1), range(90, 102)
    rates = {"learning_rate": np.array(sizes) / 1000, "n_estimators": [95]}
    nested, apart = (
        ICSearchCV(model, grid).fit(X, y).cv_results_["n_refits"].sum()
        for grid in ({"n_estimators": sizes, "learning_rate": [0.2]}, rates)
    )
    assert apart <= 24 + 4 < nested


def test_splits_leave_out_each_row_once_a_pass_and_span_y():
    for first in (0, 5):
        tests = [split.test for split in SPLITS[first : first + 5]]
        assert_array_equal(np.sort(np.concatenate(tests)), np.arange(N))
        assert np.ptp([np.median(Y[test]) for test in tests]) < 0.05
    assert set(SPLITS[0].test) != set(SPLITS[5].test)
    assert all(not set(split.train) & set(split.test) for split in SPLITS)


def test_a_lone_class_and_rows_of_zero_weight_are_never_left_out():
    labels, weights = np.array([0, 1, 1, *[2] * 17]), np.r_[np.ones(19), 0]
    data = Data(ROWS[:20], labels, {"sample_weight": weights})
    for split in dealt_splits(data.target(DecisionTreeClassifier()), 5, 0):
        assert set(labels[split.train]) == {0, 1, 2}
        assert 19 not in split.test


class PlainRidge(Ridge):
    """The same model, with no rule."""


def test_a_closed_form_gives_no_edge_in_a_mixed_grid():
    X, y = regression(60, 25)
    grid = [{"m": [Ridge()], "m__alpha": [20, 1e4]}, {"m": [PlainRidge(20)]}]
    mixed = ICSearchCV(Pipeline([("m", Ridge())]), grid).fit(X, y).cv_results_
    alone = (
        ICSearchCV(Ridge(), {"alpha": [20, 1e4]}, scoring="loo").fit(X, y).cv_results_
    )
    assert list(mixed["holdout_method"]) == ["refit", "exact", "refit"]
    assert mixed["loo"][0] == approx(mixed["loo"][2]) != alone["loo"][0]
    assert mixed["loo"][1] - mixed["loo"][0] == approx(np.diff(alone["loo"])[0])


def test_a_lone_closed_form_that_trails_gets_one_refit_under_a_metric():
    grid = {"m": [Ridge(1e6), PlainRidge()]}
    search = ICSearchCV(Pipeline([("m", Ridge())]), grid, scoring="r2")
    assert list(search.fit(*regression(400)).cv_results_["n_refits"]) == [1, 5]


def test_a_team_whose_best_cannot_be_refitted_sends_its_next():
    X, y = ROWS[:50] * 1.0, np.tile([1.0, -1], 25)
    grid = [
        {"m": [KNeighborsRegressor()], "m__n_neighbors": [1, 45]},
        {"m": [PlainRidge()]},
    ]
    with pytest.warns(FitFailedWarning, match="n_neighbors"):
        results = ICSearchCV(Pipeline([("m", Ridge())]), grid).fit(X, y).cv_results_
    assert list(results["status"]) == ["ok", "failed", "ok"]
    assert results["n_refits"][0] > 0


def test_the_race_allows_for_the_penalty_of_a_blended_criterion():
    class Penalised(Criterion):
        name, uses_holdout = "penalised", True

        def __call__(self, fit):
            return (fit.holdout_deviance + 2000 * fit.df) / 2

    # The first predicts best but is penalised; the other two are close after one fold.
    scripts = errors(0, 1), errors(1, 2, 4, 4, 4, 4), errors(2, 2.1)
    results = race(
        *scripts,
        scoring=Penalised(),
        df=lambda model, X, y: 1 + (model.errors.std() < 1.5),
    )
    assert (list(results["n_refits"]), list(results["rank"])) == ([1, 2, 5], [3, 2, 1])


def test_when_the_blend_is_overruled_the_race_is_on_the_plain_deviance():
    X, y = make_regression(100, 90, n_informative=90, noise=1, random_state=0)
    default, plain = (
        ICSearchCV(
            Lasso(), {"alpha": [0.01, 0.02, 0.04, 0.08, 16, 100]}, scoring=scoring
        ).fit(X, y)
        for scoring in ("auto", "loo")
    )
    assert default.criterion_ == "loo"
    assert np.all(default.cv_results_["n_refits"] >= plain.cv_results_["n_refits"])
    assert default.best_index_ == plain.best_index_


def test_out_of_bag_is_not_compared_with_leave_one_out():
    X, y = regression()
    models = {"ridge": Ridge(), "forest": RandomForestRegressor(60, random_state=0)}
    search = ICSearchCV(Pipeline([("m", Ridge())]), {"m": list(models.values())}).fit(
        X, y
    )
    assert search.cv_results_["n_refits"].all()
    table = compare_models(
        {name: model.fit(X, y) for name, model in models.items()}, X, y
    )
    assert_allclose(table["loo"], np.sort(search.cv_results_["loo"]))


@pytest.mark.parametrize("backend", ["loky", "threading"])
@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (MLPRegressor(max_iter=5), {"alpha": np.logspace(-3, 1, 10)}),
        (
            RandomForestRegressor(bootstrap=False, max_features=1),
            {"n_estimators": [2, 4], "max_depth": [2, 4]},
        ),
    ],
)
def test_unseeded_models_give_one_result_for_any_n_jobs(model, grid, backend):
    X, y = regression()
    serial = ICSearchCV(model, grid).fit(X, y)
    with joblib.parallel_config(backend):
        parallel = ICSearchCV(model, grid, n_jobs=2).fit(X, y)
    assert_same_table(serial, parallel, rtol=1e-10)
    assert_allclose(serial.predict(X), parallel.predict(X))
    assert serial.best_estimator_.random_state is None
    other = ICSearchCV(model, grid, random_state=1).fit(X, y)
    assert other.best_score_ != serial.best_score_


@pytest.mark.parametrize("scoring", ["auto", "bic"])
def test_the_winner_of_a_race_reproduces_its_row(scoring):
    X, y = make_friedman1(200, random_state=0)
    grid = {"max_depth": [1, 2, 3, 5], "min_samples_leaf": [2, 6, 15]}
    search = ICSearchCV(DecisionTreeRegressor(), grid, scoring=scoring).fit(X, y)
    winner = search.best_estimator_
    assert search.scorer_(winner, X, y) == approx(search.best_score_)
    assert information_criteria(winner, X, y).df == approx(
        search.cv_results_["df"][search.best_index_]
    )


class AppendsY(TransformerMixin, BaseEstimator):
    """Looks y up by the first column, and gives 0 for a row that it has not seen."""

    def fit(self, X, y):
        self.table_ = dict(zip(X[:, 0], y, strict=True))
        return self

    def transform(self, X):
        return np.array([[self.table_.get(key, 0.0)] for key in X[:, 0]])


class Doubles(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return 2 * X


def test_only_an_unknown_step_that_follows_y_is_refitted():
    X, y = regression()
    pipeline = Pipeline([("step", None), ("m", LinearRegression())])
    search = ICSearchCV(pipeline, {"step": [AppendsY(), Doubles()]}).fit(X, y)
    assert search.best_index_ == 1
    assert list(search.cv_results_["df_method"]) == ["estimated", "exact"]


def test_the_global_generator_is_left_as_it_was():
    state = check_random_state(None).get_state()
    ICSearchCV(DecisionTreeRegressor(), {"max_depth": [1, 2]}).fit(*regression())
    assert_equal(check_random_state(None).get_state(), state)


def test_a_level_that_only_a_held_out_row_has_is_no_failure():
    frame = pd.DataFrame({"g": [*"ab" * 20, "rare"]})
    model = make_pipeline(OneHotEncoder(), DecisionTreeRegressor())
    search = ICSearchCV(
        model, {"decisiontreeregressor__max_depth": [1, 2]}, error_score="raise"
    )
    assert np.isfinite(search.fit(frame, Y[:41]).best_score_)


def test_a_precomputed_kernel_is_cut_in_both_directions():
    X, y = regression()
    given, linear = (
        ICSearchCV(SVR(kernel=kernel, tol=1e-9), {"C": [0.01, 1]}).fit(inputs, y)
        for kernel, inputs in (("precomputed", X @ X.T), ("linear", X))
    )
    assert_same_table(given, linear, rtol=1e-5)


@pytest.mark.parametrize("form", [np.asarray, list, pd.Series])
def test_weights_follow_their_rows_into_refits(form):
    """Rows of zero weight hold nonsense, which no refit may see."""
    X, y = regression(100)
    weights, grid = np.tile([1.5, 0.5, 0, 1], 25), {"m__alpha": [1, 100]}
    search = ICSearchCV(Pipeline([("m", PlainRidge())]), grid)
    clean = search.fit(X, y, m__sample_weight=weights).cv_results_["loo"]
    search.fit(X, np.where(weights > 0, y, 1e4), m__sample_weight=form(weights))
    assert_allclose(search.cv_results_["loo"], clean)
    alone = information_criteria(search.best_estimator_, X, y, sample_weight=weights)
    assert alone.df == approx(search.cv_results_["df"][search.best_index_])


def test_a_candidate_whose_refit_fails_is_reported_and_never_wins():
    class Greedy(DecisionTreeClassifier):
        def fit(self, X, y):
            if self.max_depth == 2 and len(y) < 120:
                raise RuntimeError("needs more rows")
            return super().fit(X, y)

    search = ICSearchCV(Greedy(), {"max_depth": [2, 30]})
    with pytest.warns(FitFailedWarning, match="refit.*needs more rows"):
        search.fit(*classification())
    assert (search.best_index_, search.cv_results_["status"][0]) == (1, "failed")
    with pytest.raises(RuntimeError):
        search.set_params(error_score="raise").fit(*classification())
