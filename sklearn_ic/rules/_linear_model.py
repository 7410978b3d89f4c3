"""Linear regressors: least squares, its penalised and robust forms, and GLMs."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from .._compat import glm_l1_ratio
from .._fit.cost import prefers_refits
from .._fit.data import Data
from .._fit.description import Description
from .._fit.glm import Coefficients
from .._fit.losses import NoFamily, default_family
from .._fit.registry import Penalty, always, declare, rule_for
from .._fit.status import Flag
from .._linalg.design import Design
from .._linalg.hat import EXACT_SPARSE_SIZE, Hat, is_too_large, linear_hat
from .._linalg.spectrum import decompose
from ..families import (
    AsymmetricLaplace,
    ExponentialFamily,
    Family,
    Huber,
    Tweedie,
    get_family,
)
from ._hat_trace import (
    describe_active,
    describe_linear,
    marginal_deviance,
    on_splits,
    penalty_of,
    smoother,
    tuned,
)

_ACTIVE = "the hat trace over the non-zero coefficients"
_IDENTITY = always("identity")
#: Those of Ridge that reach the optimum on dense data.
DIRECT_SOLVERS = ("auto", "cholesky", "svd")


def _df_only(described: Description) -> Description:
    """For a model whose leverages do not say how it responds to leaving a row out."""
    return replace(described, leverage=None)


def _log_determinant(model: Any, data: Data, ridge: float) -> float:
    design = data.design(model.fit_intercept)
    if not ridge or is_too_large(design.X):
        return np.inf if not ridge else np.nan
    return decompose(design, ridge).log_determinant(ridge)


@rule_for(
    "LinearRegression",
    df_source="the rank of the design",
    holdout_source="exact",
    penalty=lambda model, data: Penalty(0.0, model.positive),
    link=_IDENTITY,
)
def _least_squares(model: Any, data: Data) -> Description:
    described, n_outputs = describe_linear(model, data), data.target(model).n_outputs
    kept = getattr(model, "rank_", np.inf)
    dropped = round(described.df / n_outputs - model.fit_intercept) - kept
    if dropped > 0:
        axes = decompose(data.design(model.fit_intercept), 0.0, int(kept))
        hat = Hat(kept + model.fit_intercept, lambda: axes.influence(0.0))
        described = smoother([hat] * n_outputs, described.prediction)
        described.flag = Flag(
            "truncated",
            f"LinearRegression dropped {dropped} direction(s) of a badly scaled "
            "design, so this is not the least-squares fit. Scale the columns.",
        )
    elif not model.positive and not sparse.issparse(data.matrix):
        design = data.design(model.fit_intercept)
        rank = round(described.df / n_outputs - model.fit_intercept)
        spectrum = partial(decompose, design, 0.0, rank)
        described.on_splits = on_splits(spectrum, data.target(model), 0.0)
    return described


def ridge_penalty(model: Any, data: Data) -> Penalty:
    return Penalty(tuned(model, "alpha"), getattr(model, "positive", False))


@rule_for(
    "Ridge",
    "RidgeCV",
    df_source="the hat trace",
    holdout_source="exact",
    penalty=ridge_penalty,
    link=_IDENTITY,
)
def _ridge(model: Any, data: Data) -> Description:
    described, penalty = describe_linear(model, data), penalty_of(model, data)
    # A closure over `described` would be a cycle, and keep the design in memory.
    prediction = described.prediction

    def marginal() -> float:
        target = data.target(model)
        log_det = _log_determinant(model, data, float(np.ravel(penalty.ridge)[0]))
        centre = target.mean * model.fit_intercept
        return marginal_deviance(target, prediction, centre, log_det)

    if not penalty.is_sparse:
        described.statistics = {"marginal": marginal}
    is_direct = (
        getattr(model, "solver", None) in DIRECT_SOLVERS and not penalty.is_sparse
    )
    if is_direct and np.size(penalty.ridge) == 1 and not sparse.issparse(data.matrix):
        ridge = float(np.ravel(penalty.ridge)[0])
        spectrum = partial(decompose, data.design(model.fit_intercept), ridge)
        described.on_splits = on_splits(spectrum, data.target(model), ridge)
    return described


def _elastic_penalty(model: Any, data: Data) -> Penalty:
    share = 1 - tuned(model, "l1_ratio", 1.0)
    return Penalty(data.weights.sum() * tuned(model, "alpha") * share, is_sparse=True)


declare(
    "Lasso",
    "LassoCV",
    "ElasticNet",
    "ElasticNetCV",
    rule=describe_linear,
    df_source=_ACTIVE,
    holdout_source="one step",
    penalty=_elastic_penalty,
    link=_IDENTITY,
)


@rule_for(
    "Lars",
    "LarsCV",
    "LassoLars",
    "LassoLarsCV",
    "LassoLarsIC",
    df_source="the active set",
    holdout_source="one step",
    penalty=always(Penalty(is_sparse=True)),
    max_iter_is_size=True,
)
def _least_angle(model: Any, data: Data) -> Description:
    described = describe_linear(model, data)
    # Under that constraint, the path need not reach the lasso's optimum.
    if getattr(model, "positive", False):
        described.df_method = "estimated"
    return described


@rule_for(
    "OrthogonalMatchingPursuit",
    "OrthogonalMatchingPursuitCV",
    df_source="the active set",
    penalty=always(Penalty(is_sparse=True)),
    max_iter_is_size=True,
)
def _matching_pursuit(model: Any, data: Data) -> Description:
    return _df_only(describe_linear(model, data))


def sgd_penalty(model: Any, data: Data) -> Penalty:
    ratio = {"l1": 1.0, "elasticnet": model.l1_ratio}.get(model.penalty, 0.0)
    ridge = data.n_rows * model.alpha * (1 - ratio) * (model.penalty is not None)
    return Penalty(ridge, is_sparse=bool(ratio))


@rule_for(
    "SGDRegressor",
    df_source="the hat trace of the optimum that it approaches",
    penalty=sgd_penalty,
)
def _stochastic_gradient(model: Any, data: Data) -> Description:
    """The solver stops short of that optimum, so only refits show its held-out loss."""
    residuals = data.values - Coefficients.of(model).linear_predictor(data)
    inside = np.abs(residuals) <= model.epsilon
    is_huber = model.loss == "huber" and inside.any()
    if model.early_stopping or not (is_huber or model.loss == "squared_error"):
        return Description()
    described = describe_linear(model, data, working=1.0 * inside if is_huber else None)
    return replace(_df_only(described), df_method="estimated")


def _glm_link(model: Any) -> str:
    link = getattr(model, "link", "log")
    return link if link != "auto" else "log" if model.power > 0 else "identity"


def _glm_penalty(model: Any, data: Data) -> Penalty:
    ratio, alpha = glm_l1_ratio(model), data.weights.sum() * model.alpha
    return Penalty(alpha * (1 - ratio), is_sparse=bool(alpha * ratio))


@rule_for(
    "PoissonRegressor",
    "GammaRegressor",
    "TweedieRegressor",
    df_source="the hat trace under Fisher's working weights, over the non-zero coefficients",
    holdout_source="one step",
    penalty=_glm_penalty,
    link=_glm_link,
)
def describe_glm(
    model: Any, data: Data, fit: Coefficients | None = None
) -> Description:
    fit, family = fit or Coefficients.of(model), default_family(model)
    if not isinstance(family, ExponentialFamily):
        return Description()
    eta, link = fit.linear_predictor(data), _glm_link(model)
    mean = np.exp(eta) if link == "log" else eta
    described = describe_linear(model, data, fit, family.working_weights(mean, link))
    return replace(described, prediction=mean)


def _tweedie_family(model: Any) -> Family:
    if model.power == 0 or model.power >= 1:
        return get_family(model.power)
    return NoFamily(f"No Tweedie density is known here for power={model.power:g}.")


declare("PoissonRegressor", family=always(Tweedie(1)))
declare("GammaRegressor", family=always(Tweedie(2)))
declare("TweedieRegressor", family=_tweedie_family)


@rule_for(
    "HuberRegressor",
    df_source="the hat trace over the rows that are not outliers",
    family=lambda model: Huber(model.epsilon),
    penalty=lambda model, data: Penalty(model.alpha * model.scale_),
)
def _huber(model: Any, data: Data) -> Description:
    residuals = data.values - Coefficients.of(model).linear_predictor(data)
    inside = np.abs(residuals) <= model.epsilon * model.scale_
    return _df_only(describe_linear(model, data, working=1.0 * inside))


@rule_for(
    "QuantileRegressor",
    df_source="the rank of the non-zero coefficients",
    family=lambda model: AsymmetricLaplace(model.quantile),
    penalty=always(Penalty(is_sparse=True)),
)
def _quantile(model: Any, data: Data) -> Description:
    described = _df_only(describe_linear(model, data))
    described.capacity *= model.alpha > 0
    return described


@rule_for(
    "BayesianRidge",
    df_source="the hat trace",
    holdout_source="one step",
    penalty=lambda model, data: Penalty(model.lambda_ / model.alpha_),
)
def _bayesian_ridge(model: Any, data: Data) -> Description:
    described, ridge = describe_linear(model, data), penalty_of(model, data).ridge
    prediction = described.prediction  # no cycle, as in `_ridge`

    def marginal() -> float:
        target = data.target(model)
        residuals = target.y - prediction
        misfit = model.alpha_ * (
            target.weights @ residuals**2 + ridge * model.coef_ @ model.coef_
        )
        volume = target.n_obs * np.log(2 * np.pi / model.alpha_) - target.log_precision
        return misfit + volume + _log_determinant(model, data, ridge)

    described.statistics = {"marginal": marginal}
    return described


@rule_for("ARDRegression", df_source="the hat trace, with each column's own penalty")
def _relevance_determination(model: Any, data: Data) -> Description:
    kept = model.lambda_ < model.threshold_lambda
    scaled = data.matrix[:, kept] * np.sqrt(model.alpha_ / model.lambda_[kept])
    hat = linear_hat(Design(scaled, data.weights, model.fit_intercept), 1.0)
    prediction = Coefficients.of(model).linear_predictor(data)
    return _df_only(describe_active([hat], model.coef_, prediction))


@rule_for(
    "MultiTaskLasso",
    "MultiTaskLassoCV",
    "MultiTaskElasticNet",
    "MultiTaskElasticNetCV",
    df_source="the divergence of the group lasso",
    penalty=_elastic_penalty,
)
def _multi_task(model: Any, data: Data) -> Description:
    """Vaiter and others (2012), The degrees of freedom of the group lasso."""
    n_outputs, n_columns = model.coef_.shape
    norms = np.linalg.norm(model.coef_, axis=0)
    active = norms > 0
    size = float(active.sum() * n_outputs)
    if size > EXACT_SPARSE_SIZE or prefers_refits(model, data, 10 * size**3, n_outputs):
        return Description()
    alpha, ridge = tuned(model, "alpha"), penalty_of(model, data).ridge
    gram = Design(data.matrix[:, active], data.weights, model.fit_intercept).gram
    information = np.kron(gram, np.eye(n_outputs))
    curvature = information + ridge * np.eye(len(information))
    for j, (coef, norm) in enumerate(
        zip(model.coef_.T[active], norms[active], strict=True)
    ):
        span = slice(j * n_outputs, (j + 1) * n_outputs)
        across = np.eye(n_outputs) - np.outer(coef, coef) / norm**2
        curvature[span, span] += (data.weights.sum() * alpha - ridge) / norm * across
    df = (
        np.sum(np.linalg.pinv(curvature, hermitian=True) * information)
        if active.any()
        else 0
    )
    return Description(
        df=df + n_outputs * model.fit_intercept,
        prediction=Coefficients.of(model).linear_predictor(data),
        capacity=n_columns + 1,
        n_offered=n_columns,
        n_chosen=int(active.sum()),
    )
