"""Linear regressors: the trace of the hat matrix over the active columns."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from .._maths import Array
from .._maths.description import Description
from .._maths.design import Design
from .._maths.families import Gaussian
from .._maths.hat import EXACT_SPARSE_SIZE, Hat, is_too_large, linear_hat
from .._maths.spectrum import decompose
from .._maths.status import Flag
from .._maths.target import Target
from ._data import Data
from ._explain import Explained, counted
from ._family import default_family
from ._registry import rule_for

_ACTIVE = "the hat trace over the non-zero coefficients"


def linear_predictor(model: Any, data: Data) -> Array:
    coef = model.coef_.toarray() if sparse.issparse(model.coef_) else model.coef_
    return data.matrix @ np.asarray(coef, dtype=float).T + model.intercept_


def hat_on(
    model: Any,
    data: Data,
    ridge: float,
    active: Array | None = None,
    working: Any = None,
) -> Hat:
    """The hat matrix over the active columns, under a GLM's working weights."""
    if active is not None and active.all():
        active = None
    if active is None and working is None:
        design = data.design(model.fit_intercept)
    else:
        X = data.matrix if active is None else data.matrix[:, active]
        weights = data.weights if working is None else data.weights * working
        design = Design(X, weights, model.fit_intercept)
    hat = linear_hat(design, float(ridge), data.settings.seed)
    if working is None:
        return hat
    return hat._replace(influence=lambda: hat.influence() * working)


def smoother(
    hats: list[Hat], prediction: Array | None, capacity: float = 0.0
) -> Description:
    """Describe a model from the hat matrix of each of its outputs."""

    def leverage() -> Array:
        if all(hat is hats[0] for hat in hats):
            return hats[0].influence()
        return np.column_stack([hat.influence() for hat in hats])

    return Description(
        df=sum(hat.df for hat in hats),
        prediction=prediction,
        leverage=leverage,
        capacity=capacity,
        df_method="exact" if all(hat.exact for hat in hats) else "estimated",
    )


def selection_size(coef: Array) -> dict[str, Any]:
    """The statistics from which EBIC counts the subsets that were on offer."""
    return {"offered": lambda: coef.size, "chosen": lambda: np.count_nonzero(coef)}


def _n_outputs(data: Data) -> int:
    return data.values.size // data.n_rows


def dense_fit(model: Any, data: Data, ridge: Any, working: Any = None) -> Description:
    ridges = np.broadcast_to(np.ravel(ridge), _n_outputs(data))
    hats = {value: hat_on(model, data, value, None, working) for value in set(ridges)}
    capacity = (data.matrix.shape[1] + 1) * ridges.any()
    return smoother(
        [hats[value] for value in ridges], linear_predictor(model, data), capacity
    )


def sparse_fit(model: Any, data: Data, ridge: Any, working: Any = None) -> Description:
    coef = np.atleast_2d(model.coef_)
    ridges = np.broadcast_to(np.ravel(ridge), len(coef))
    hats = [
        hat_on(model, data, r, row != 0, working)
        for r, row in zip(ridges, coef, strict=True)
    ]
    return describe_active(hats, coef, linear_predictor(model, data))


def describe_active(hats: list[Hat], coef: Array, prediction: Array) -> Description:
    described = smoother(hats, prediction, coef.shape[-1] + 1)
    described.statistics = selection_size(coef)
    return described


def marginal_deviance(
    target: Target, prediction: Array, centre: Any, log_det: float
) -> float:
    """``-2 ln N(y; centre, s^2 (1/W + K/ridge))`` at the best s, from the ridge fit."""
    if target.n_outputs > 1:
        return np.nan
    penalised = target.weights @ ((target.y - prediction.ravel()) * (target.y - centre))
    return float(-2 * Gaussian.from_squares(target, penalised).log_likelihood + log_det)


def _log_determinant(model: Any, data: Data, ridge: float) -> float:
    design = data.design(model.fit_intercept)
    if not ridge or is_too_large(design.X):
        return np.inf if not ridge else np.nan
    return decompose(design, ridge).log_determinant(ridge)


@rule_for("LinearRegression", how="the rank of the design")
def _least_squares(model: Any, data: Data) -> Description:
    if model.positive:
        return sparse_fit(model, data, 0.0)
    described = dense_fit(model, data, 0.0)
    kept = getattr(model, "rank_", np.inf)
    dropped = round(described.df / _n_outputs(data) - model.fit_intercept) - kept
    if dropped > 0:
        axes = decompose(data.design(model.fit_intercept), 0.0, int(kept))
        hat = Hat(kept + model.fit_intercept, lambda: axes.influence(0.0))
        described = smoother([hat] * _n_outputs(data), described.prediction)
        described.flag = Flag(
            "truncated",
            f"LinearRegression dropped {dropped} direction(s) of a badly scaled "
            "design, so this is not the least-squares fit. Scale the columns.",
        )
    return described


@rule_for("Ridge", "RidgeCV", how="the hat trace")
def _ridge(model: Any, data: Data) -> Description:
    alpha = getattr(model, "alpha_", None)
    alpha = model.alpha if alpha is None else alpha
    if getattr(model, "positive", False):
        return sparse_fit(model, data, alpha)
    described = dense_fit(model, data, alpha)

    def marginal() -> float:
        target = data.target(model)
        log_det = _log_determinant(model, data, float(np.ravel(alpha)[0]))
        centre = target.mean * model.fit_intercept
        return marginal_deviance(target, described.prediction, centre, log_det)

    described.statistics = {"marginal": marginal}
    return described


def elastic_ridge(model: Any, data: Data) -> float:
    """The ridge constant of an elastic net, against the summed squared error."""
    alpha = model.alpha_ if hasattr(model, "alpha_") else model.alpha
    ratio = getattr(model, "l1_ratio_", getattr(model, "l1_ratio", 1.0))
    return float(data.weights.sum() * alpha * (1 - ratio))


@rule_for("Lasso", "LassoCV", "ElasticNet", "ElasticNetCV", how=_ACTIVE)
def _elastic_net(model: Any, data: Data) -> Description:
    return sparse_fit(model, data, elastic_ridge(model, data))


@rule_for(
    "Lars", "LarsCV", "LassoLars", "LassoLarsCV", "LassoLarsIC", how="the active set"
)
def _least_angle(model: Any, data: Data) -> Description:
    return sparse_fit(model, data, 0.0)


@rule_for(
    "OrthogonalMatchingPursuit", "OrthogonalMatchingPursuitCV", how="the active set"
)
def _matching_pursuit(model: Any, data: Data) -> Explained:
    described = sparse_fit(model, data, 0.0)
    described.leverage = (
        None  # least-squares leverages know nothing of the greedy search
    )
    return counted(described, model, data)


@rule_for("SGDRegressor", how="the hat trace of the optimum that it approaches")
def _stochastic_gradient(model: Any, data: Data) -> Description:
    if model.loss not in ("squared_error", "huber"):
        return Description()
    working = None
    if model.loss == "huber":
        working = 1.0 * (
            np.abs(data.values - linear_predictor(model, data)) <= model.epsilon
        )
        if not working.any():
            return Description()
    ratio = sgd_l1_ratio(model)
    ridge = data.n_rows * model.alpha * (1 - ratio) * (model.penalty is not None)
    return (sparse_fit if ratio else dense_fit)(model, data, ridge, working)


def sgd_l1_ratio(model: Any) -> float:
    return {"l1": 1.0, "elasticnet": model.l1_ratio}.get(model.penalty, 0.0)


@rule_for(
    "PoissonRegressor",
    "GammaRegressor",
    "TweedieRegressor",
    how="the hat trace under Fisher's working weights",
)
def _generalised(model: Any, data: Data) -> Description:
    mean, working = mean_and_weights(model, linear_predictor(model, data))
    described = dense_fit(model, data, data.weights.sum() * model.alpha, working)
    described.prediction = mean
    return described


def has_log_link(model: Any) -> bool:
    link = getattr(model, "link", "log")
    return link == "log" or (link == "auto" and model.power > 0)


def mean_and_weights(model: Any, eta: Array) -> tuple[Array, Array]:
    """A GLM's means, and Fisher's working weights."""
    is_log, power = has_log_link(model), getattr(default_family(model), "power", 0)
    mean = np.exp(eta) if is_log else eta
    return mean, np.abs(mean) ** (2 * is_log - power)


@rule_for("HuberRegressor", how="the hat trace over the rows that are not outliers")
def _huber(model: Any, data: Data) -> Description:
    residuals = data.values - linear_predictor(model, data)
    inside = np.abs(residuals) <= model.epsilon * model.scale_
    described = dense_fit(model, data, model.alpha * model.scale_, 1.0 * inside)
    described.leverage = None  # an outlier has no leverage here, yet it pulls the fit
    return described


@rule_for("QuantileRegressor", how="the rank of the non-zero coefficients")
def _quantile(model: Any, data: Data) -> Description:
    described = sparse_fit(model, data, 0.0)
    described.leverage = None
    described.capacity *= model.alpha > 0
    return described


@rule_for("BayesianRidge", how="the hat trace")
def _bayesian_ridge(model: Any, data: Data) -> Description:
    ridge = model.lambda_ / model.alpha_
    described = dense_fit(model, data, ridge)

    def marginal() -> float:
        target = data.target(model)
        residuals = target.y - described.prediction
        misfit = model.alpha_ * (
            target.weights @ residuals**2 + ridge * model.coef_ @ model.coef_
        )
        volume = target.n_obs * np.log(2 * np.pi / model.alpha_) - target.log_precision
        return misfit + volume + _log_determinant(model, data, ridge)

    described.statistics = {"marginal": marginal}
    return described


@rule_for("ARDRegression", how="the hat trace, with each column's own penalty")
def _relevance_determination(model: Any, data: Data) -> Explained:
    kept = model.lambda_ < model.threshold_lambda
    scaled = data.matrix[:, kept] * np.sqrt(model.alpha_ / model.lambda_[kept])
    hat = linear_hat(Design(scaled, data.weights, model.fit_intercept), 1.0)
    described = describe_active([hat], model.coef_, linear_predictor(model, data))
    described.leverage = None  # the penalties were fitted too, which leverages miss
    return counted(described, model, data)


@rule_for(
    "MultiTaskLasso",
    "MultiTaskLassoCV",
    "MultiTaskElasticNet",
    "MultiTaskElasticNetCV",
    how="the divergence of the group lasso",
)
def _multi_task(model: Any, data: Data) -> Description:
    """Vaiter and others (2012), The degrees of freedom of the group lasso."""
    n_outputs, n_columns = model.coef_.shape
    norms = np.linalg.norm(model.coef_, axis=0)
    active = norms > 0
    if active.sum() * n_outputs > EXACT_SPARSE_SIZE:
        return Description()
    alpha = model.alpha_ if hasattr(model, "alpha_") else model.alpha
    ridge = elastic_ridge(model, data)
    gram = Design(data.matrix[:, active], data.weights, model.fit_intercept).gram
    information = np.kron(gram, np.eye(n_outputs))
    curvature = information + ridge * np.eye(len(information))
    for j, (coef, norm) in enumerate(
        zip(model.coef_.T[active], norms[active], strict=True)
    ):
        own = slice(j * n_outputs, (j + 1) * n_outputs)
        across = np.eye(n_outputs) - np.outer(coef, coef) / norm**2
        curvature[own, own] += (data.weights.sum() * alpha - ridge) / norm * across
    df = (
        np.sum(np.linalg.pinv(curvature, hermitian=True) * information)
        if active.any()
        else 0
    )
    return Description(
        df=df + n_outputs * model.fit_intercept,
        prediction=linear_predictor(model, data),
        capacity=n_columns + 1,
        statistics=selection_size(norms),
    )
