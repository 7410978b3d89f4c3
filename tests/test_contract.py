"""The contract over losses, objectives, solvers and weights.

The likelihood is SciPy's density of the model's own predictions, in the family of its
loss. A df that is called exact is the divergence of those predictions.
"""

import numpy as np
import pytest
from imblearn.pipeline import make_pipeline as make_imblearn_pipeline
from lightgbm import LGBMClassifier, LGBMRegressor
from pytest import approx
from samples import (
    TIGHT,
    VERSION,
    assert_same_table,
    classification,
    divergence,
    refitter,
    regression,
)
from scipy import integrate, optimize, special, stats
from sklearn import ensemble, linear_model, svm
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import RFE, RFECV
from sklearn.frozen import FrozenEstimator
from sklearn.isotonic import IsotonicRegression
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor, RegressorChain
from sklearn.neighbors import KNeighborsRegressor, RadiusNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PowerTransformer, StandardScaler
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor
from sklearn.utils.validation import has_fit_parameter
from xgboost import XGBClassifier, XGBRegressor, XGBRFRegressor

from sklearn_ic import ICAverage, ICSearchCV, information_criteria
from sklearn_ic.exceptions import UnsupportedEstimatorError

pytestmark = pytest.mark.filterwarnings("ignore")
N = 60
X, NOISY = regression(N, 3)
RNG = np.random.default_rng(0)
AMOUNTS = RNG.gamma(3, np.exp(0.4 * X[:, 0]))
COUNTS = RNG.poisson(AMOUNTS)
REPEATS = RNG.integers(1, 4, N)


def at_best_scale(log_density):
    """``(y, mu, counts)`` to the total of ``log_density(y, mu, scale)`` at its maximum."""

    def total(y, mu, counts):
        return -optimize.minimize_scalar(
            lambda s: -counts @ log_density(y, mu, np.exp(s)), bounds=(-5, 5)
        ).fun

    return total


def quantile(q):
    kappa = np.sqrt(q / (1 - q))
    return at_best_scale(
        lambda y, mu, s: stats.laplace_asymmetric.logpdf(y, kappa, mu, s)
    )


def huber(epsilon=1.35):
    area, _ = integrate.quad(lambda z: np.exp(-special.huber(epsilon, z)), -50, 50)
    return at_best_scale(
        lambda y, mu, s: -special.huber(epsilon, (y - mu) / s) - np.log(area * s)
    )


def tweedie(p):
    """A Poisson number of gamma terms, for y above zero."""
    terms = np.arange(1, 150)[:, None]
    return at_best_scale(
        lambda y, mu, phi: special.logsumexp(
            stats.poisson.logpmf(terms, mu ** (2 - p) / (phi * (2 - p)))
            + stats.gamma.logpdf(
                y, terms * (2 - p) / (p - 1), scale=phi * (p - 1) * mu ** (p - 1)
            ),
            axis=0,
        )
    )


def lognormal(shift):
    return at_best_scale(
        lambda y, mu, s: stats.lognorm.logpdf(y, s, -shift, mu + shift)
    )


#: Each family's target, and SciPy's log-likelihood of it.
FAMILIES = {
    "normal": (NOISY, at_best_scale(stats.norm.logpdf)),
    "laplace": (NOISY, at_best_scale(stats.laplace.logpdf)),
    "quantile 0.8": (NOISY, quantile(0.8)),
    "quantile 0.9": (NOISY, quantile(0.9)),
    "huber": (NOISY, huber()),
    "huber 2": (NOISY, huber(2)),
    "poisson": (COUNTS, lambda y, mu, counts: counts @ stats.poisson.logpmf(y, mu)),
    "bernoulli": (
        (NOISY > 3) * 1,
        lambda y, mu, counts: counts @ stats.bernoulli.logpmf(y, mu),
    ),
    "gamma": (
        AMOUNTS,
        at_best_scale(lambda y, mu, phi: stats.gamma.logpdf(y, 1 / phi, 0, mu * phi)),
    ),
    "inverse gaussian": (
        AMOUNTS,
        at_best_scale(
            lambda y, mu, phi: stats.invgauss.logpdf(y, mu * phi, 0, 1 / phi)
        ),
    ),
    "tweedie 1.2": (AMOUNTS, tweedie(1.2)),
    "tweedie 1.5": (AMOUNTS, tweedie(1.5)),
    "lognormal": (AMOUNTS, lognormal(0)),
    "log1p": (AMOUNTS, lognormal(1)),
}


def lgbm(kind=LGBMRegressor, **options):
    return kind(n_estimators=4, min_child_samples=5, n_jobs=1, verbose=-1, **options)


def xgb(kind=XGBRegressor, **options):
    return kind(n_estimators=4, max_depth=2, n_jobs=1, **options)


def hist(**options):
    return ensemble.HistGradientBoostingRegressor(
        max_iter=4, min_samples_leaf=5, **options
    )


def boosted(**options):
    return ensemble.GradientBoostingRegressor(n_estimators=4, random_state=0, **options)


def trees(criterion):
    options = {"criterion": criterion, "max_depth": 2, "random_state": 0}
    return [
        DecisionTreeRegressor(**options),
        ExtraTreeRegressor(**options),
        ensemble.RandomForestRegressor(4, **options),
        ensemble.ExtraTreesRegressor(4, **options),
    ]


def sgd(loss):
    return linear_model.SGDRegressor(loss=loss, random_state=0)


class OwnPoisson(linear_model.PoissonRegressor):
    pass


class OwnPipeline(Pipeline):
    pass


class OwnWrapper(RegressorMixin, BaseEstimator):
    def __init__(self, estimator, classifier=None):
        self.estimator, self.classifier = estimator, classifier

    def fit(self, X, y):
        self.estimator_ = clone(self.estimator).fit(X, y)
        return self

    def predict(self, X):
        return self.estimator_.predict(X)


def wrappers(model):
    def first(fitted):
        return np.arange(fitted.n_features_in_)

    return [
        make_imblearn_pipeline(StandardScaler(), model),
        OwnPipeline([("model", model)]),
        OwnWrapper(model),
        make_pipeline(GridSearchCV(model, {}, cv=2)),
        RFE(model, n_features_to_select=2, importance_getter=first),
        RFECV(model, cv=2, step=2, importance_getter=first),
        ensemble.BaggingRegressor(model, 3, random_state=0),
        ensemble.AdaBoostRegressor(model, n_estimators=2, random_state=0),
        ensemble.VotingRegressor([("a", model), ("b", "drop"), ("c", model)]),
        ensemble.StackingRegressor([("a", linear_model.Ridge())], model, cv=2),
    ]


POISSON = linear_model.PoissonRegressor()
LOGGED = TransformedTargetRegressor(
    linear_model.Ridge(), func=np.log, inverse_func=np.exp
)
BY_FAMILY = {
    "normal": [
        sgd("squared_epsilon_insensitive"),
        svm.LinearSVR(loss="squared_epsilon_insensitive", random_state=0),
        linear_model.TweedieRegressor(power=0, link="log"),
        ensemble.AdaBoostRegressor(loss="square", n_estimators=3, random_state=0),
        lgbm(objective="rmse"),
        lgbm(objective=lambda y, f: (f - y, np.ones_like(y))),
        xgb(booster="gblinear", updater="coord_descent"),
    ],
    "laplace": [
        *trees("absolute_error"),
        hist(loss="absolute_error"),
        boosted(loss="absolute_error"),
        sgd("epsilon_insensitive"),
        svm.LinearSVR(random_state=0),
        *(lgbm(objective=name) for name in ("l1", "mean_absolute_error", "MAE")),
        xgb(objective="reg:absoluteerror"),
    ],
    "quantile 0.8": [
        hist(loss="quantile", quantile=0.8),
        boosted(loss="quantile", alpha=0.8),
        linear_model.QuantileRegressor(quantile=0.8, alpha=0),
        lgbm(objective="quantile", alpha=0.8),
        xgb(objective="reg:quantileerror", quantile_alpha=[0.8]),
    ],
    "quantile 0.9": [boosted(loss="quantile"), lgbm(app="quantile")],
    "huber": [
        boosted(loss="huber"),
        sgd("huber"),
        lgbm(objective="huber"),
        lgbm(objective="fair"),
        xgb(objective="reg:pseudohubererror"),
    ],
    "huber 2": [linear_model.HuberRegressor(epsilon=2)],
    "poisson": [
        *trees("poisson"),
        *wrappers(POISSON),
        linear_model.RANSACRegressor(POISSON, min_samples=30, random_state=0),
        OwnPoisson(),
        ICAverage(ICSearchCV(POISSON, {"alpha": [1, 2]})),
        linear_model.TweedieRegressor(power=1, solver="newton-cholesky"),
        hist(loss="poisson"),
        *([MLPRegressor(loss="poisson", max_iter=5)] if VERSION >= (1, 7) else []),
        *(lgbm(**{name: "poisson"}) for name in ("objective", "application", "loss")),
        xgb(objective="count:poisson"),
        xgb(XGBRFRegressor, objective="count:poisson"),
    ],
    "bernoulli": [lgbm(objective="cross_entropy"), xgb(objective="reg:logistic")],
    "gamma": [
        linear_model.GammaRegressor(),
        hist(loss="gamma"),
        lgbm(objective_type="gamma"),
        xgb(objective="reg:gamma"),
    ],
    "inverse gaussian": [linear_model.TweedieRegressor(power=3)],
    "tweedie 1.2": [
        linear_model.TweedieRegressor(power=1.2),
        lgbm(objective="tweedie", tweedie_variance_power=1.2),
        xgb(objective="reg:tweedie", tweedie_variance_power=1.2),
    ],
    "tweedie 1.5": [lgbm(objective="tweedie"), xgb(objective="reg:tweedie")],
    "lognormal": wrappers(LOGGED),
    "log1p": [xgb(objective="reg:squaredlogerror")],
}


def named(value):
    return value if isinstance(value, str) else type(value).__name__


def fitted_row(model, X, y, **params):
    """The winner of a search of one candidate, and its row. df=1 spares the refits."""
    search = ICSearchCV(model, {}, scoring="aic", df=1, error_score="raise")
    results = search.fit(X, y, **params).cv_results_
    return search.best_estimator_, results["log_likelihood"][0]


@pytest.mark.parametrize(
    ("family", "model"),
    [(family, model) for family, models in BY_FAMILY.items() for model in models],
    ids=named,
)
def test_likelihood_is_scipys_in_the_family_of_the_loss(family, model):
    y, log_likelihood = FAMILIES[family]
    fitted, found = fitted_row(model, X, y)
    assert found == approx(log_likelihood(y, fitted.predict(X), np.ones(N)), rel=1e-5)
    if has_fit_parameter(model, "sample_weight") and family != "lognormal":
        fitted, found = fitted_row(model, X, y, sample_weight=REPEATS)
        assert found == approx(log_likelihood(y, fitted.predict(X), REPEATS), rel=1e-5)


@pytest.mark.parametrize("wrapper", [MultiOutputRegressor, RegressorChain])
@pytest.mark.parametrize(
    ("family", "model"), [("poisson", POISSON), ("lognormal", LOGGED)]
)
def test_each_output_keeps_the_inner_family(wrapper, family, model):
    y, log_likelihood = FAMILIES[family]
    Y = np.column_stack([y, y[::-1]])
    fitted, found = fitted_row(wrapper(model), X, Y)
    mu = fitted.predict(X)
    if family == "poisson":
        assert found == approx(log_likelihood(Y, mu, np.ones(N)).sum())
    else:
        errors = np.log(Y / mu)
        joint = stats.multivariate_normal(cov=errors.T @ errors / N)
        assert found == approx(joint.logpdf(errors).sum() - np.log(Y).sum())


def test_a_chain_gives_each_output_its_own_transform():
    Y = np.column_stack([AMOUNTS, np.sqrt(AMOUNTS[::-1])])
    model = TransformedTargetRegressor(transformer=PowerTransformer("box-cox"))
    fitted, found = fitted_row(RegressorChain(model, order=[1, 0]), X, Y)
    powers = np.array([stats.boxcox(y)[1] for y in Y.T])
    errors = special.boxcox(Y, powers) - special.boxcox(fitted.predict(X), powers)
    joint = stats.multivariate_normal(cov=errors.T @ errors / N)
    expected = joint.logpdf(errors).sum() + np.sum((powers - 1) * np.log(Y))
    assert found == approx(expected, rel=1e-5)


def test_out_of_bag_rows_are_judged_on_the_inner_scale():
    bag = ensemble.BaggingRegressor(LOGGED, 40, oob_score=True, random_state=0)
    search = ICSearchCV(bag, {}).fit(X, AMOUNTS)
    held_out = search.best_estimator_.oob_prediction_
    expected = FAMILIES["lognormal"][1](AMOUNTS, held_out, np.ones(N))
    assert search.cv_results_["loo"][0] == approx(-2 * expected)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (
            ensemble.VotingRegressor(
                [("a", POISSON), ("b", linear_model.GammaRegressor())]
            ),
            COUNTS + 1,
        ),
        (xgb(objective="reg:logistic"), special.expit(NOISY - 3)),
        (OwnWrapper(POISSON, linear_model.LogisticRegression()), COUNTS),
    ],
    ids=["unlike members", "shares", "two parts"],
)
def test_a_mean_with_no_one_family_is_scored_as_normal(model, y):
    fitted, found = fitted_row(model, X, y)
    assert found == approx(FAMILIES["normal"][1](y, fitted.predict(X), np.ones(N)))


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (lgbm(boost="dart", drop_rate=0.9, skip_drop=0), NOISY),
        (lgbm(num_iterations=6), NOISY),
        (lgbm(application="poisson"), COUNTS),
        (xgb(objective="reg:squaredlogerror"), AMOUNTS),
        (xgb(XGBClassifier, objective="binary:logitraw"), NOISY > 3),
    ],
    ids=["dart", "rounds", "poisson", "log", "raw"],
)
def test_shared_rounds_give_the_plain_table(model, y):
    grid = {"n_estimators": [2, 8]}
    assert_same_table(
        *(ICSearchCV(model, grid, share_work=s).fit(X, y) for s in (True, False))
    )


def test_unlike_regressors_keep_their_own_families_in_a_race():
    tree, median = DecisionTreeRegressor(max_depth=1), BY_FAMILY["laplace"][0]
    y, options = (
        np.exp(NOISY),
        {"scoring": "loo", "cv": [(np.arange(40), np.arange(40, 60))]},
    )
    alone = ICSearchCV(tree, {}, **options).fit(X, y).cv_results_["loo"][0]
    for rival, is_own in ((median, False), (hist(loss="absolute_error"), True)):
        search = ICSearchCV(Pipeline([("m", tree)]), {"m": [tree, rival]}, **options)
        assert (search.fit(X, y).cv_results_["loo"][0] == approx(alone)) == is_own


def test_a_frozen_model_keeps_its_family():
    fitted = clone(POISSON).fit(X, COUNTS)
    assert information_criteria(FrozenEstimator(fitted), X, COUNTS) == (
        information_criteria(fitted, X, COUNTS)
    )


def custom_logistic(y, scores, sample_weight=None):
    p, weights = special.expit(scores), 1 if sample_weight is None else sample_weight
    return weights * (p - y), weights * p * (1 - p)


def own_probabilities(model):
    return model.predict_proba(X) / model.predict_proba(X).sum(axis=1, keepdims=True)


def from_log_odds(scores):
    return special.expit(np.outer(scores, [-1, 1]))


@pytest.mark.parametrize(
    ("model", "n_classes", "probabilities"),
    [
        *(
            (model, 3, own_probabilities)
            for model in (
                linear_model.SGDClassifier("log_loss", alpha=0.1),
                linear_model.SGDClassifier("modified_huber", alpha=10),
                linear_model.LogisticRegression(solver="sag", class_weight="balanced"),
                ensemble.RandomForestClassifier(5, criterion="entropy", max_depth=2),
                lgbm(LGBMClassifier, objective="multiclassova"),
                xgb(XGBClassifier, objective="multi:softmax", num_class=3),
            )
        ),
        (
            ensemble.GradientBoostingClassifier(loss="exponential", n_estimators=4),
            2,
            own_probabilities,
        ),
        (lgbm(LGBMClassifier, sigmoid=2, is_unbalance=True), 2, own_probabilities),
        (xgb(XGBClassifier, objective=custom_logistic), 2, own_probabilities),
        (
            make_imblearn_pipeline(xgb(XGBClassifier, objective="binary:logitraw")),
            2,
            lambda model: from_log_odds(model.predict(X, output_margin=True)),
        ),
        (
            lgbm(LGBMClassifier, objective=custom_logistic),
            2,
            lambda model: from_log_odds(model.predict(X, raw_score=True)),
        ),
    ],
    ids=named,
)
def test_likelihood_of_labels(model, n_classes, probabilities):
    _, y = classification(N, 3, n_classes)
    for counts in (np.ones(N), REPEATS)[
        : 1 + has_fit_parameter(model, "sample_weight")
    ]:
        params = {"sample_weight": counts} if counts.max() > 1 else {}
        fitted, found = fitted_row(model, X, y, **params)
        observed = probabilities(fitted)[np.arange(N), y]
        assert found == approx(counts @ np.log(observed), rel=1e-5)


@pytest.mark.parametrize(
    ("model", "y", "cause"),
    [
        (xgb(objective="survival:cox"), AMOUNTS, "predicts scores, not y"),
        (linear_model.TweedieRegressor(power=-1), AMOUNTS, "power=-1"),
    ],
    ids=named,
)
def test_a_loss_with_no_likelihood_is_refused_but_for_a_metric(model, y, cause):
    with pytest.raises(UnsupportedEstimatorError, match=cause):
        ICSearchCV(model, {}).fit(X, y)
    assert np.isfinite(ICSearchCV(model, {}, scoring="r2").fit(X, y).best_score_)


def test_scores_are_never_read_as_probabilities():
    model = xgb(XGBClassifier, objective="binary:logitraw")
    with pytest.raises(ValueError, match="not probabilities"):
        ICSearchCV(ensemble.BaggingClassifier(model, 2), {}).fit(X, NOISY > 3)


FINE = {"tol": 1e-13, "max_iter": 100_000}
WITH_EXACT_DF = [
    *(
        linear_model.Ridge(20, solver=solver, random_state=0, **FINE)
        for solver in ("svd", "lsqr", "sparse_cg", "sag", "saga")
    ),
    linear_model.Ridge(20, positive=True, **FINE),
    linear_model.RidgeCV([10, 30]),
    linear_model.LinearRegression(fit_intercept=False),
    linear_model.Lasso(0.1, positive=True, **FINE),
    linear_model.ElasticNet(
        0.2, l1_ratio=0.1, selection="random", precompute=True, **FINE
    ),
    linear_model.ElasticNet(0.2, fit_intercept=False, **FINE),
    linear_model.ElasticNetCV(alphas=[0.2, 0.9], cv=2, **FINE),
    linear_model.LassoLars(0.2, fit_path=False),
    linear_model.OrthogonalMatchingPursuit(tol=40),
    linear_model.OrthogonalMatchingPursuitCV(max_iter=2, cv=2),
    linear_model.QuantileRegressor(quantile=0.3, alpha=0.02, solver="highs-ds"),
    linear_model.PoissonRegressor(alpha=1, fit_intercept=False, **TIGHT),
    linear_model.TweedieRegressor(power=0, alpha=1, **TIGHT),
    linear_model.Lars(n_nonzero_coefs=2, jitter=1e-3, random_state=0),
    svm.SVR(kernel="linear", C=0.8, tol=1e-10),
    svm.SVR(epsilon=0, tol=1e-10),
    svm.SVR(epsilon=20, tol=1e-10),
    svm.NuSVR(tol=1e-10),
    svm.NuSVR(nu=1, tol=1e-10),
    svm.NuSVR(nu=0.7, C=300, gamma=2, tol=1e-10),
    KernelRidge(2, kernel="poly", degree=2),
    KNeighborsRegressor(3, weights="distance"),
    KNeighborsRegressor(3, weights=lambda d: np.exp(-d), metric="manhattan"),
    RadiusNeighborsRegressor(1.5),
    IsotonicRegression(y_min=2.5, y_max=3.8),
    IsotonicRegression(increasing=False),
]


#: Their formulas take the expected information, or hold a fitted scale or penalty fixed.
WITH_CONDITIONAL_DF = [
    linear_model.TweedieRegressor(power=0, link="log", alpha=1, **TIGHT),
    linear_model.TweedieRegressor(power=1.5, alpha=1, **TIGHT),
    linear_model.TweedieRegressor(power=3, alpha=0.1, **TIGHT),
    linear_model.GammaRegressor(alpha=0.5, **TIGHT),
    linear_model.HuberRegressor(epsilon=1.1, alpha=10, tol=1e-12, max_iter=1000),
    linear_model.BayesianRidge(tol=1e-12),
    linear_model.ARDRegression(tol=1e-12),
    linear_model.LassoLarsIC("bic"),
    linear_model.LassoLarsCV(cv=2),
    linear_model.LarsCV(cv=2),
]


@pytest.mark.parametrize(
    ("model", "tolerance"),
    [(model, 0.03) for model in WITH_EXACT_DF]
    + [(model, 1) for model in WITH_CONDITIONAL_DF],
    ids=named,
)
def test_an_exact_df_is_the_divergence(model, tolerance):
    n = 25
    A, y = (
        X[:n, 0] if isinstance(model, IsotonicRegression) else X[:n],
        np.abs(NOISY[:n]),
    )
    weights = {"sample_weight": np.random.default_rng(0).uniform(0.3, 3, n)}
    for params in ({}, weights)[: 1 + has_fit_parameter(model, "sample_weight")]:
        found = information_criteria(clone(model).fit(A, y, **params), A, y, **params)
        assert found.df_method == "exact"
        expected = divergence(refitter(model, A, **params), y, 1e-4)
        assert found.df - 1 == approx(expected, abs=tolerance)


@pytest.mark.parametrize(
    "model",
    [
        linear_model.LassoLars(0.1, positive=True),
        linear_model.SGDRegressor(early_stopping=True, random_state=0),
        linear_model.SGDRegressor(max_iter=2, random_state=0),
    ],
    ids=named,
)
def test_a_fit_short_of_its_optimum_has_no_exact_df(model):
    found = information_criteria(model.fit(X, NOISY), X, NOISY)
    assert found.df_method == "estimated"


def test_the_size_of_a_pursuit_is_no_failure_to_converge():
    model = linear_model.OrthogonalMatchingPursuitCV(max_iter=2).fit(X, NOISY)
    assert information_criteria(model, X, NOISY).status == "ok"


@pytest.mark.parametrize(
    "model",
    [
        svm.LinearSVC(C=0.01, tol=1e-10),
        svm.LinearSVC(C=0.1, penalty="l1", tol=1e-10, random_state=0),
    ],
)
def test_one_vs_rest_weights_are_those_of_the_binary_fits(model):
    _, y = classification(N, 3, 3)
    weights = {0: 10, 1: 0.1, 2: 10}
    whole = clone(model).set_params(class_weight=weights).fit(X, y)
    parts = [
        information_criteria(
            clone(model).set_params(class_weight={0: 1, 1: w}).fit(X, y == k), X, y == k
        )
        for k, w in weights.items()
    ]
    assert information_criteria(whole, X, y).df - 1 == approx(
        sum(part.df - 1 for part in parts)
    )


@pytest.mark.parametrize("gamma", [0.03, 0.3, 3])
def test_nu_svc_is_the_svc_of_its_implied_c(gamma):
    nu = svm.NuSVC(gamma=gamma, tol=1e-8).fit(X, NOISY > 3)
    same = svm.SVC(C=abs(nu.dual_coef_).max(), gamma=gamma, tol=1e-8).fit(X, NOISY > 3)
    a, b = (information_criteria(model, X, NOISY > 3) for model in (nu, same))
    assert (a.df, a.log_likelihood) == approx((b.df, b.log_likelihood), rel=1e-4)


def test_a_bag_of_all_the_rows_is_refitted_as_its_share():
    bags = (
        ensemble.BaggingRegressor(
            linear_model.Ridge(), 2, bootstrap=False, max_samples=size
        ).fit(X, NOISY)
        for size in (1.0, N)
    )
    share, count = (information_criteria(bag, X, NOISY).df for bag in bags)
    assert count == approx(share)


def test_a_grid_of_split_criteria_is_scored_in_one_family():
    grid = {"criterion": ["squared_error", "poisson"], "random_state": [0]}
    search = ICSearchCV(DecisionTreeRegressor(max_depth=2), grid).fit(X, COUNTS)
    expected = FAMILIES["normal"][1](COUNTS, search.predict(X), np.ones(N))
    assert search.cv_results_["log_likelihood"][search.best_index_] == approx(expected)
    assert search.scorer_(search.best_estimator_, X, COUNTS) == approx(
        search.best_score_
    )


def test_heavy_tails_do_not_pick_a_loss_that_predicts_worse():
    """The absolute error is underfitted here: worse by both errors, but its family fits."""
    rng = np.random.default_rng(1)
    A = rng.normal(size=(1500, 2))
    y = 1.2 * A[:, 0] + rng.standard_t(2.2, 1500)
    grid = [
        {"loss": ["squared_error"], "max_iter": [25]},
        {"loss": ["absolute_error"], "max_iter": [9]},
    ]
    model = ensemble.HistGradientBoostingRegressor(max_depth=2, min_samples_leaf=60)
    search = ICSearchCV(model, grid).fit(A, y)
    assert np.diff(search.cv_results_["log_likelihood"])[0] > 50
    assert search.best_params_["loss"] == "squared_error"
    assert search.scorer_(search.best_estimator_, A, y) == approx(search.best_score_)
