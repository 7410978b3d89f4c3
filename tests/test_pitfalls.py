"""Ways in which information criteria go wrong, each with its right answer."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from samples import TIGHT, classification, criteria, regression
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.datasets import make_blobs, make_regression
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.linear_model import (
    GammaRegressor,
    Lasso,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
    SGDRegressor,
)
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    PolynomialFeatures,
    PowerTransformer,
    StandardScaler,
)

from sklearn_ic import (
    ICAverage,
    ICLagSearch,
    ICSearchCV,
    ICSubsetSearch,
    information_criteria,
)
from sklearn_ic.criteria import BY_NAME, Criterion
from sklearn_ic.exceptions import NotComparableError, SelectionWarning

x = np.arange(1.0, 9)[:, None]
y = np.array([1.2, 1.9, 3.4, 3.9, 5.8, 7.1, 10.4, 13.0])
w = np.array([1, 2, 1, 3, 1, 2, 1, 4.0])
counts = np.array([0, 1, 1, 3, 2, 6, 7, 12])
s, u = np.tile([1.0, -1], 4), np.repeat([1.0, -1], 4)
e = 0.1 * np.array([1, 1, -1, -1, -1, -1, 1, 1])


def near(expected):
    return approx(expected, abs=1e-4)


def polynomials(degrees, **options):
    steps = [
        ("scale", StandardScaler()),
        ("powers", PolynomialFeatures()),
        ("fit", LinearRegression()),
    ]
    return ICSearchCV(Pipeline(steps), {"powers__degree": list(degrees)}, **options)


def either(*models, **options):
    return ICSearchCV(Pipeline([("m", models[0])]), {"m": list(models)}, **options)


def test_variance_is_counted_and_constants_are_kept():
    found = criteria(LinearRegression(), x, y)
    assert (found.log_likelihood, found.df) == near((-10.7582, 3))
    assert (found.aic, found.aicc, found.bic, found.hqic) == near(
        (27.5165, 33.5165, 27.7548, 25.9091)
    )


def test_likelihood_is_not_deviance():
    found = criteria(PoissonRegressor(alpha=0, **TIGHT), x, counts)
    assert (found.aic, found.bic) == near((27.7253, 27.8842))


def test_dispersion_is_estimated():
    assert criteria(GammaRegressor(alpha=0, **TIGHT), x, y).aic == near(17.3865)


def test_overdispersion_is_shared_and_counted():
    search = ICSearchCV(PoissonRegressor(**TIGHT), {"alpha": [100, 0]}, scoring="qaic")
    results = search.fit(x, [0, 5, 0, 9, 1, 14, 2, 25]).cv_results_
    assert results["c_hat"] == near([5.6025] * 2)
    assert results["qaic"][1] == near(17.2165)


@pytest.mark.parametrize(
    ("weights", "reading", "name", "expected"),
    [
        (w, "auto", "bic", 50.3657),
        (w, "precision", "bic", 29.9248),
        (w * 10, "precision", "aic", 29.6865),
        (w / w.sum(), "auto", "aic", 29.6865),
        (w / w.sum(), "auto", "n_obs", 8),
        (w * (x[:, 0] > 1), "precision", "aic", 25.0024),
        (w * (x[:, 0] > 1), "precision", "n_obs", 7),
    ],
)
def test_weights(weights, reading, name, expected):
    found = criteria(
        LinearRegression(), x, y, sample_weight=weights, weight_type=reading
    )
    assert getattr(found, name) == near(expected)


def test_transformed_target_gets_its_jacobian():
    model = TransformedTargetRegressor(
        LinearRegression(), func=np.log, inverse_func=np.exp
    )
    assert criteria(model, x, y).aic == near(17.2333)
    box_cox = PowerTransformer("box-cox")
    found = criteria(
        TransformedTargetRegressor(LinearRegression(), transformer=box_cox), x, y
    )
    power = box_cox.fit(y[:, None]).lambdas_[0]
    inner = criteria(LinearRegression(), x, stats.boxcox(y, power))
    assert found.log_likelihood == approx(
        inner.log_likelihood + (power - 1) * np.log(y).sum()
    )
    assert found.df == 4


def test_a_transform_without_a_jacobian_is_compared_only_with_itself():
    model = TransformedTargetRegressor(Ridge(), func=np.sqrt, inverse_func=np.square)
    search = ICSearchCV(model, {"regressor__alpha": [1, 100]}).fit(x, counts)
    assert (search.best_index_, set(search.cv_results_["status"])) == (
        0,
        {"transformed"},
    )
    with pytest.raises(NotComparableError, match="Jacobian"):
        either(model, Ridge()).fit(x, counts)


def test_collinear_design_counts_its_rank():
    assert criteria(
        LinearRegression(), np.column_stack([x, s > 0, s < 0]), y
    ).aic == near(29.1777)


@pytest.mark.parametrize(("C", "df"), [(0.01, 1.0946), (1, 1.8627), (np.inf, 2)])
def test_penalty_lowers_df(C, df):
    assert criteria(
        LogisticRegression(C=C, **TIGHT), x, [0, 0, 1, 0, 1, 0, 1, 1]
    ).df == near(df)


def test_aicc_never_turns_negative():
    search = polynomials(range(7), scoring="aicc").fit(x, y)
    assert list(np.isinf(search.cv_results_["aicc"])) == list(
        search.cv_results_["df"] >= 7
    )
    assert search.best_params_ == {"powers__degree": 2}


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize("scoring", ["auto", "aic", "bic"])
def test_exact_fit_goes_to_the_simplest(scale, scoring):
    search = polynomials([4, 3, 2, 1], scoring=scoring).fit(
        x, scale * (2 * x[:, 0] + 1)
    )
    assert search.best_params_ == {"powers__degree": 1}
    assert set(search.cv_results_["status"]) == {"exact"}


@pytest.mark.parametrize("scale", [1e-12, -3, 1e12])
def test_units_change_no_difference(scale):
    first, second = (
        polynomials(range(4)).fit(x, y * c).cv_results_ for c in (1, scale)
    )
    assert second["delta"] == approx(first["delta"])


def test_weights_do_not_overflow():
    class Fixed(Criterion):
        name = "fixed"

        def __call__(self, fit):
            return {2: -2000, 3: -1998, 4: 5}[round(fit.df)]

    results = polynomials(range(3), scoring=Fixed()).fit(x, y).cv_results_
    assert results["weight"] == near([0.7311, 0.2689, 0])


@pytest.mark.parametrize(
    "scoring",
    [
        "auto",
        *sorted(BY_NAME.keys() - {"icl", "cautious_loo", "qaic", "qaicc", "marginal"}),
    ],
)
def test_no_criterion_picks_a_near_interpolating_lasso(scoring):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 100))
    target = X[:, :3] @ [3, -2, 2] + rng.normal(size=40)
    search = ICSearchCV(
        Lasso(max_iter=20_000), {"alpha": np.logspace(-3, 0.5, 20)}, scoring=scoring
    )
    search.fit(X, target)
    assert search.cv_results_["df"].max() > 39
    assert np.count_nonzero(search.best_estimator_.coef_) < 30


def test_small_least_squares_problems_rank_by_the_plain_criterion():
    results = polynomials(range(7), scoring="aic").fit(x, y).cv_results_
    assert list(np.argsort(results["rank"])) == list(np.argsort(results["aic"]))


@pytest.mark.parametrize("labels", [x[:, 0] > 4, np.array([0, 0, 1, 1, 1, 2, 2, 2])])
def test_separation_is_flagged(labels):
    with pytest.warns(SelectionWarning, match="separated"):
        search = ICSearchCV(LogisticRegression(), {"C": [np.inf]}).fit(x, labels)
    assert search.cv_results_["status"][0] == "separated"


def test_separation_by_one_level_is_flagged():
    X, labels = classification()
    rare = (np.arange(len(X)) < 20) & (labels == 1)
    model = LogisticRegression(C=np.inf)
    assert criteria(model, X, labels).status == "ok"
    assert criteria(model, np.column_stack([X, rare]), labels).status == "separated"


@pytest.mark.parametrize("shape", ["full", "tied", "diag", "spherical"])
@pytest.mark.parametrize(("seed", "spread"), [(0, 1), (1, 1.5), (2, 2)])
def test_collapsed_mixture_does_not_win(shape, seed, spread):
    X = np.random.default_rng(seed).normal(0, spread, (200, 1)).round()
    mixture = GaussianMixture(covariance_type=shape, random_state=0)
    search = ICSearchCV(mixture, {"n_components": range(1, 11)}).fit(X)
    assert search.best_params_ == {"n_components": 1}


def test_k_means_finds_three_clusters():
    X, _ = make_blobs(300, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)
    search = ICSearchCV(
        KMeans(n_init=3, random_state=0), {"n_clusters": range(1, 11)}
    ).fit(X)
    assert search.best_params_ == {"n_clusters": 3}


def test_density_behind_a_transformer():
    X = regression(p=3)[0] * [1, 10, 100]
    pipeline = Pipeline([("t", "passthrough"), ("m", GaussianMixture(reg_covar=0))])
    steps = ["passthrough", StandardScaler(), MinMaxScaler(), PCA(whiten=True)]
    likelihoods = (
        ICSearchCV(pipeline, {"t": steps}).fit(X).cv_results_["log_likelihood"]
    )
    assert likelihoods == approx([likelihoods[0]] * 4)
    with pytest.raises(NotComparableError, match="PCA"):
        ICSearchCV(pipeline, {"t": [PCA(1), PCA(2)]}).fit(X)
    fixed = ICSearchCV(
        pipeline, {"t": [PCA(2)], "m__n_components": [1, 2]}, share_work=False
    )
    assert fixed.fit(X).best_params_["m__n_components"] == 1


def test_all_candidates_have_the_same_rows():
    frame = pd.DataFrame({"a": x[:, 0], "b": [np.nan, *s[1:]]})
    pickers = [
        ColumnTransformer([("keep", "passthrough", own)]) for own in (["a"], ["a", "b"])
    ]
    with pytest.warns(FitFailedWarning, match="NaN"):
        search = ICSearchCV(
            Pipeline([("c", None), ("m", Ridge())]), {"c": pickers}
        ).fit(frame, y)
    assert list(search.cv_results_["status"]) == ["ok", "failed"]
    for search in (ICSubsetSearch(Ridge()), ICSearchCV(Ridge(), {"alpha": [1, 2]})):
        with pytest.raises(ValueError, match=r"\['b'\]"):
            search.fit(frame, y)
    assert set(ICLagSearch(max_lag=2).fit(y).cv_results_["n_obs"]) == {6}


def test_several_outputs_need_a_full_rank_covariance():
    X, first = regression()
    second = regression(seed=1)[1]
    sound = criteria(LinearRegression(), X, np.column_stack([first, second]))
    assert (sound.df, sound.status) == (2 * 6 + 3, "ok")
    singular = np.column_stack([first, second, 0.3 * first - 7 * second])
    assert criteria(LinearRegression(), X, singular).status == "collapsed"


def test_failed_fit_never_wins():
    with pytest.warns(FitFailedWarning):
        search = ICSearchCV(Ridge(), {"alpha": [-1, 1, 2]}, error_score=0).fit(x, y)
    assert search.cv_results_["mean_test_score"][0] == 0 > search.best_score_
    assert (
        search.cv_results_["rank_test_score"][0],
        search.cv_results_["weight"][0],
    ) == (3, 0)


@pytest.mark.parametrize("is_classifier", [False, True])
def test_a_selector_pays_for_its_search(is_classifier):
    chosen = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X, target = rng.normal(size=(80, 300)), rng.normal(size=80)
        steps = (SelectKBest(f_regression), LinearRegression())
        if is_classifier:
            steps, target = (SelectKBest(f_classif), LogisticRegression()), target > 0
        search = ICSearchCV(
            make_pipeline(*steps), {"selectkbest__k": [1, 5, 10, 20]}
        ).fit(X, target)
        assert search.cv_results_["df"][1] > 12
        chosen.append(search.best_params_["selectkbest__k"])
    assert np.median(chosen) == 1


def test_likelihood_is_a_total():
    assert criteria(GaussianMixture(), y[:, None]).log_likelihood == near(-22.1976)


def test_probabilities_are_not_ranked_against_densities():
    models = PoissonRegressor(alpha=0), LinearRegression()
    with pytest.raises(NotComparableError, match="family"):
        either(*models).fit(x, counts)
    assert either(*models, family="gaussian").fit(x, counts).best_index_ == 0


@pytest.mark.parametrize("share_work", [True, False])
def test_grid_values_are_not_fitted_in_place(share_work):
    r = Ridge()
    grid = {"m": [r], "m__alpha": [0.1, 10]}
    search = ICSearchCV(Pipeline([("m", Lasso())]), grid, share_work=share_work).fit(
        x, y
    )
    for model in (r, *search.cv_results_["param_m"]):
        assert model.alpha == 1
        assert not hasattr(model, "coef_")


def test_the_winner_lends_its_interface():
    X, labels = classification()
    labels = np.array(["no", "yes"])[labels]
    search = ICSearchCV(LogisticRegression(), {"C": [0.1, 1]})
    assert cross_val_predict(search, X, labels, method="predict_proba").shape == (
        120,
        2,
    )
    assert list(search.fit(X, labels).classes_) == ["no", "yes"]


def test_summary_names_the_edge_of_the_grid():
    X, target = regression()
    assert "lower edge" in str(
        ICSearchCV(Ridge(), {"alpha": [100, 1000]}).fit(X, target).summary()
    )
    assert "edge" not in str(
        ICSearchCV(Ridge(), {"alpha": [1e-3, 2, 1000]}).fit(X, target).summary()
    )


def test_least_squares_beats_sgd_on_every_criterion():
    X, target = make_regression(100, 6, noise=0.1, random_state=0)
    search = either(
        SGDRegressor(random_state=0), LinearRegression(), scoring="vote"
    ).fit(X, target)
    assert search.cv_results_["df"] == approx([8, 8], abs=1e-3)
    assert search.winners_ == {"aic": 1, "bic": 1, "hqic": 1}
    assert search.best_index_ == 1


def subsets(columns, target, scoring="aic", **options):
    search = ICSubsetSearch(LinearRegression(), scoring=scoring, **options)
    return search.fit(pd.DataFrame(columns), target)


def test_a_factor_enters_whole():
    search = subsets({"g": list("aaabbbcc")}, [1, 2, 3, 1, 2, 3, 8, 9])
    assert (search.best_terms_, -search.best_score_) == (["g"], near(26.1001))


def test_an_interaction_brings_its_parts():
    search = subsets({"s": s, "u": u}, s * u + e, terms=["s", "u", "s:u"])
    assert (search.best_terms_, -search.best_score_) == (
        ["s", "u", "s:u"],
        near(-4.1383),
    )


def test_the_default_strategy_does_not_stop_early():
    columns = {"a": x[:, 0], "b": x[:, 0] + s}
    assert -subsets(columns, s + e).best_score_ == near(-6.1383)
    assert subsets(columns, s + e, scoring="auto").best_terms_ == ["a", "b"]
    greedy = subsets(columns, s + e, strategy="forward")
    assert (greedy.best_terms_, -greedy.best_score_, greedy.is_optimal_) == (
        [],
        near(26.7826),
        False,
    )


def test_order_zero_is_a_candidate():
    search = ICLagSearch(max_lag=1).fit([1, 1, -1, -1, 1, 1, -1, -1, 1])
    assert (search.best_lag_, search.cv_results_["aic"]) == (
        0,
        near([26.7030, 28.7030]),
    )


def test_absent_terms_count_as_zero_in_an_average():
    search = ICSubsetSearch(LinearRegression(), scoring="aic")
    average = ICAverage(search, weights="akaike").fit(x, [2, 1, 3, 2, 4, 2, 3, 4])
    assert average.weights_ == near([0.2607, 0.7393])
    assert (average.coef_[0], average.predict([[9]])[0]) == near((0.2024, 3.5359))


def test_an_average_is_on_the_response_scale():
    average = ICAverage(
        ICSearchCV(PoissonRegressor(), {"alpha": [1, 1]}), weights="akaike"
    ).fit(x, counts)
    for member, mean in zip(average.estimators_, (1, 9), strict=True):
        member.coef_, member.intercept_ = np.zeros(1), np.log(mean)
    assert average.predict([[3]]) == approx([5])


def test_truncated_least_squares_is_described_as_fitted():
    X = np.column_stack([x, s * 1e-9])
    model = LinearRegression().fit(X, y)
    found = information_criteria(model, X, y)
    assert found.df == model.rank_ + 2
    assert found.status == ("truncated" if model.rank_ == 1 else "ok")
