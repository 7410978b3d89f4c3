"""What a GridSearchCV user relies on."""

import gc
import warnings
import weakref
from functools import partial

import numpy as np
import pytest
import sklearn
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from samples import VERSION, assert_same_table, classification, regression
from scipy import stats
from sklearn.cluster import DBSCAN
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import (
    Lasso,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
    SGDRegressor,
)
from sklearn.metrics import make_scorer, r2_score
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneOut,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ic import (
    ICSearchCV,
    RandomizedICSearchCV,
    information_criteria,
    make_ic_scorer,
)
from sklearn_ic._evaluation import run
from sklearn_ic._fit.summary import FitSummary, stack
from sklearn_ic._selection.scoring import default_criterion
from sklearn_ic.criteria import EBIC
from sklearn_ic.exceptions import UnsupportedEstimatorError

X, y = regression()
ALPHAS = {"alpha": [0.01, 3.0, 10.0, 300.0]}
ridge_search = partial(ICSearchCV, Ridge(), ALPHAS)
PIPELINE = Pipeline([("scale", StandardScaler()), ("model", Ridge())])
MIXED = [
    {
        "model__alpha": [0.1, 1],
        "scale": ["passthrough", StandardScaler()],
        "model__solver": ["svd"],
    },
    {"model": [Lasso(), SGDRegressor(random_state=0)], "model__max_iter": [500, 900]},
]


def test_results_have_grid_search_keys_types_and_masks():
    ours = ICSearchCV(PIPELINE, MIXED).fit(X, y).cv_results_
    theirs = (
        GridSearchCV(PIPELINE, MIXED, cv=[(np.arange(80), np.arange(80))])
        .fit(X, y)
        .cv_results_
    )
    assert ours["params"] == theirs.pop("params")
    for key, column in theirs.items():
        assert (ours[key].dtype, ours[key].shape) == (column.dtype, column.shape), key
        assert_array_equal(np.ma.getmaskarray(ours[key]), np.ma.getmaskarray(column))
    assert ours["weight"].sum() == approx(1)


def test_fitted_attributes():
    search = ridge_search(scoring="BiC").fit(X, y)
    assert (search.criterion_, search.n_splits_, search.multimetric_) == (
        "bic",
        1,
        False,
    )
    assert search.best_score_ == -search.cv_results_["bic"].min()
    assert search.scorer_(search.best_estimator_, X, y) == approx(search.best_score_)
    assert search.score(X, y) == approx(
        Ridge(**search.best_params_).fit(X, y).score(X, y)
    )


@pytest.mark.parametrize(
    ("model", "data", "criterion"),
    [
        (Ridge(), (X, y), "aicc_loo"),
        (LogisticRegression(), classification(), "cautious_loo"),
        (LogisticRegression(), classification(classes=3), "loo"),
        (LogisticRegression(), classification(30, 70), "loo"),
        (LogisticRegression(class_weight="balanced"), classification(), "loo"),
        (PoissonRegressor(), (X, abs(y).round()), "cautious_loo"),
        (Ridge(), (X, np.column_stack([y, X[:, 0] * y])), "loo"),
        (GaussianMixture(), (X,), "bic"),
    ],
)
def test_default_criterion(model, data, criterion):
    assert ICSearchCV(model, {}).fit(*data).criterion_ == criterion


def test_leave_one_out_overrules_aicc_when_there_is_no_noise():
    inputs = np.random.default_rng(0).normal(size=(60, 52))
    target = inputs.sum(axis=1) + 0.6 * regression(60)[1]
    grid = {"alpha": np.logspace(-2, 3, 11)}
    both = ICSearchCV(Ridge(), grid, scoring=["loo", "aicc_loo"], refit=False).fit(
        inputs, target
    )
    gap = (
        both.cv_results_["loo"][both.cv_results_["aicc_loo"].argmin()]
        - both.cv_results_["loo"].min()
    )
    assert gap > 4 * np.sqrt(60)
    assert ICSearchCV(Ridge(), grid).fit(inputs, target).criterion_ == "loo"


@pytest.mark.parametrize(
    ("df", "gain", "expected"),
    [(80, 41, "loo"), (80, 39, "aicc_loo"), (2, 41, "aicc_loo")],
)
def test_only_a_larger_model_that_is_far_ahead_overrules_the_blend(df, gain, expected):
    """At n = 100, far is 40. A smaller model gains so much only by one wild row."""
    fits = stack(
        [
            FitSummary(
                ll,
                k,
                100,
                mean_df=k - 1,
                holdout_deviance=loo,
                default_criterion="aicc_loo",
            )
            for ll, k, loo in ((-100, 10, 300), (-200, df, 300 - gain))
        ]
    )
    assert default_criterion(fits).name == expected


def test_several_scorers():
    search = ridge_search(
        scoring=["AIC", EBIC(0.5), make_ic_scorer("gcv")], refit="AIC"
    ).fit(X, y)
    assert set(search.scorer_) == {"aic", "ebic", "gcv"}
    assert search.best_index_ == search.cv_results_["rank_test_aic"].argmin()
    assert (
        ridge_search(scoring=["aic", "bic"], refit="vote").fit(X, y).criterion_
        == "vote"
    )
    assert not hasattr(
        ridge_search(scoring=["aic", "bic"], refit=False).fit(X, y), "best_index_"
    )
    with pytest.raises(ValueError, match="refit"):
        ridge_search(scoring=["aic", "bic"]).fit(X, y)


def test_callable_scorers():
    def near_ten(estimator, X, y):
        return -abs(estimator.alpha - 10)

    assert ridge_search(scoring=near_ten).fit(X, y).best_params_ == {"alpha": 10}
    mixed = ridge_search(scoring={"mine": near_ten, "b": "bic"}, refit="mine").fit(X, y)
    assert (mixed.best_score_, mixed.criterion_) == (0, "mine")
    assert "mine" in mixed.summary().columns
    as_dict = ridge_search(
        scoring=lambda e, X, y: {"a": e.alpha, "b": -e.alpha}, refit="a"
    )
    assert as_dict.fit(X, y).best_params_ == {"alpha": 300}
    clusters = ICSearchCV(
        DBSCAN(), {"eps": [0.1, 9]}, scoring=lambda e, X: e.labels_.max()
    )
    assert clusters.fit(X).best_params_ == {"eps": 9}


def test_refit_false_and_callable():
    search = ridge_search(refit=False).fit(X, y)
    assert search.best_params_ == ridge_search().fit(X, y).best_params_
    assert not hasattr(search, "predict")
    assert ridge_search(refit=lambda results: 3).fit(X, y).best_estimator_.alpha == 300
    with pytest.raises(IndexError):
        ridge_search(refit=lambda results: 4).fit(X, y)


@pytest.mark.parametrize(
    "options", [{}, {"n_jobs": 2}, {"refit": lambda results: 9}, {"scoring": "cp"}]
)
def test_an_unseeded_winner_is_the_very_fit_that_was_scored(options):
    search = ICSearchCV(
        SGDRegressor(), {"alpha": np.logspace(-3, 0, 20)}, **options
    ).fit(X, y)
    own = information_criteria(search.best_estimator_, X, y)
    assert own.aic == approx(search.cv_results_["aic"][search.best_index_], rel=1e-12)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_workers_give_the_same_table(backend):
    with parallel_config(backend):
        parallel = ICSearchCV(PIPELINE, MIXED, n_jobs=2).fit(X, y)
    serial = ICSearchCV(PIPELINE, MIXED).fit(X, y)
    assert_same_table(parallel, serial, rtol=1e-12)
    assert_allclose(parallel.predict(X), serial.predict(X))


@pytest.mark.parametrize("share_work", [True, False])
def test_weights_reach_the_likelihood_by_name_or_by_routing(share_work):
    w = np.random.default_rng(0).uniform(0.2, 2, len(y))
    grid, options = {"model__alpha": ALPHAS["alpha"]}, {"share_work": share_work}
    named = ICSearchCV(PIPELINE, grid, **options).fit(X, y, model__sample_weight=w)
    assert named.weight_type_ == "precision"
    assert_same_table(
        named, ridge_search().fit(StandardScaler().fit_transform(X), y, sample_weight=w)
    )
    assert (
        ICSearchCV(PIPELINE, grid, **options)
        .fit(X, y, scale__sample_weight=w)
        .weight_type_
        == "frequency"
    )
    with sklearn.config_context(enable_metadata_routing=True):
        steps = [
            ("scale", StandardScaler().set_fit_request(sample_weight=False)),
            ("model", Ridge().set_fit_request(sample_weight="alias")),
        ]
        assert_same_table(
            named, ICSearchCV(Pipeline(steps), grid, **options).fit(X, y, alias=w)
        )
        aliased = ICSearchCV(steps[1][1], ALPHAS, **options).fit(X, y, alias=w)
        assert_same_table(
            aliased,
            ridge_search(**options)
            .set_params(estimator=Ridge().set_fit_request(sample_weight=True))
            .fit(X, y, sample_weight=w),
        )
        scorer = make_scorer(r2_score).set_score_request(sample_weight="alias")
        scored = ICSearchCV(steps[1][1], ALPHAS, scoring=scorer).fit(X, y, alias=w)
        held_out = cross_val_predict(
            scored.best_estimator_, X, y, cv=LeaveOneOut(), params={"alias": w}
        )
        assert scored.best_score_ == approx(r2_score(y, held_out, sample_weight=w))
        assert scored.score(X, y, alias=w) == approx(
            r2_score(y, scored.predict(X), sample_weight=w)
        )
        with pytest.raises(ValueError, match="sample_weight"):
            unrouted = Ridge().set_fit_request(sample_weight=None)
            ICSearchCV(unrouted, ALPHAS, **options).fit(X, y, sample_weight=w)


def test_candidates_that_a_path_declines_are_spread_over_workers(monkeypatch):
    sizes, work = [], run._evaluate_task
    monkeypatch.setattr(
        run,
        "_evaluate_task",
        lambda units, *rest: sizes.append(len(units)) or work(units, *rest),
    )
    model = Ridge(solver="sag", random_state=0)
    with parallel_config("threading"):
        search = ICSearchCV(model, ALPHAS, n_jobs=2).fit(X, y)
    assert sizes == [1, 1, 1, 1]
    assert_same_table(search, ICSearchCV(model, ALPHAS).fit(X, y))


def test_nesting():
    scores = cross_val_score(
        make_pipeline(StandardScaler(), ridge_search()), X, y, cv=3
    )
    assert scores.min() > 0
    reducer = ICSearchCV(PCA(), {"n_components": [1, 2]})
    assert (
        make_pipeline(reducer, LinearRegression()).fit(X, y).predict(X).shape == y.shape
    )
    assert reducer.inverse_transform(reducer.transform(X)).shape == X.shape


def test_methods_follow_the_winner():
    search = ICSearchCV(PIPELINE, {"model": [LogisticRegression()]})
    assert not hasattr(search, "predict_proba")
    assert search.fit(*classification()).predict_proba(X[:, :4]).shape == (80, 2)


def test_randomized_search():
    search = RandomizedICSearchCV(
        Ridge(), {"alpha": stats.loguniform(0.01, 100)}, n_iter=7
    )
    drawn = list(search.fit(X, y).cv_results_["param_alpha"])
    assert_same_table(search, ICSearchCV(Ridge(), {"alpha": drawn}).fit(X, y))
    assert list(search.fit(X, y).cv_results_["param_alpha"]) == drawn


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"scoring": r2_score}, TypeError, "make_scorer"),
        ({"scoring": "accuracy"}, ValueError, "continuous"),
        ({"scoring": "neg_log_loss"}, AttributeError, "Ridge has none.*predict_proba"),
        ({"return_train_score": "yes"}, TypeError, "return_train_score"),
        ({"scoring": "aik"}, ValueError, "'aic'"),
        ({"family": "poison"}, ValueError, "poisson"),
        ({"family": "binomial"}, ValueError, "classifiers"),
        ({"df": -1}, ValueError, "df must"),
        ({"weight_type": "freq"}, ValueError, "frequency"),
        ({"error_score": "nan"}, ValueError, "error_score"),
        ({"param_grid": {"alhpa": [1]}}, ValueError, "alhpa"),
        ({"param_grid": {"alpha": [-1, -2]}}, ValueError, "'alpha' parameter of Ridge"),
        (
            {"param_grid": {"alpha": [1, -2]}, "error_score": "raise"},
            ValueError,
            "'alpha' parameter",
        ),
        (
            {"param_grid": dict.fromkeys("abcdefgh", range(1000))},
            ValueError,
            "RandomizedICSearchCV",
        ),
        (
            {"estimator": DBSCAN(), "param_grid": {}},
            UnsupportedEstimatorError,
            "df=.*family=.*register",
        ),
    ],
)
def test_bad_arguments_are_named_and_leave_no_fit(options, error, message):
    search = ridge_search().fit(X, y).set_params(**options)
    with pytest.raises(error, match=message):
        search.fit(X, y)
    with pytest.raises(NotFittedError):
        search.summary()


@pytest.mark.parametrize(
    "options", [{}, {"share_work": False}, {"share_work": False, "n_jobs": 2}]
)
def test_a_warning_comes_once_with_a_count(options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        search = ICSearchCV(
            Lasso(max_iter=1), {"alpha": [1e-3, 2e-3, 3e-3]}, **options
        ).fit(X, y)
    assert [item.category for item in caught] == [ConvergenceWarning]
    assert "3 time(s)" in str(caught[0].message)
    assert set(search.cv_results_["status"]) == {"unconverged"}


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_progress(capsys, n_jobs):
    ridge_search(n_jobs=n_jobs, share_work=False).fit(X, y)
    assert capsys.readouterr().out == ""
    ridge_search(n_jobs=n_jobs, share_work=False, verbose=2).fit(X, y)
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("[1/4]", "[4/4]", "left", "'alpha': 300.0"))
    ICSearchCV(SGDRegressor(), ALPHAS, n_jobs=n_jobs, verbose=1).fit(X, y)
    assert "4 more refit(s)" in capsys.readouterr().out


@pytest.mark.skipif(VERSION < (1, 9), reason="scikit-learn has no callbacks")
@pytest.mark.parametrize("n_jobs", [None, 2])
def test_callbacks(n_jobs):
    events = []

    from sklearn.callback import FitCallback

    class Recorder(FitCallback):
        def setup(self, estimator, context):
            events.append(context.max_subtasks)

        def on_fit_task_begin(self, estimator, context):
            pass

        def on_fit_task_end(self, estimator, context):
            events.append(context.task_name)

        def teardown(self, estimator, context):
            events.append("teardown")

    ridge_search(n_jobs=n_jobs, share_work=False).set_callbacks(Recorder()).fit(X, y)
    assert events == [4, *["candidate"] * 4, "fit", "teardown"]


def test_models_that_cannot_win_are_let_go(monkeypatch):
    alive, most, fit = [], [], SGDRegressor.fit

    def tracked(self, *arguments):
        gc.collect(0)
        alive.append(weakref.ref(self))
        most.append(sum(own() is not None for own in alive))
        return fit(self, *arguments)

    monkeypatch.setattr(SGDRegressor, "fit", tracked)
    search = ICSearchCV(SGDRegressor(), {"alpha": np.logspace(0, -4, 150)}).fit(X, y)
    # The winner is fitted once more if its model was let go.
    assert len(most) - 150 - search.cv_results_["n_refits"].sum() in (0, 1)
    assert max(most) < 12
