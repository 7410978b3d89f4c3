"""Logistic regression: binary, one against the rest, and multinomial."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from .._compat import (
    logistic_alpha,
    logistic_is_multinomial,
    logistic_is_one_vs_rest,
    logistic_l1_ratio,
)
from .._fit.cost import prefers_refits
from .._fit.data import Data
from .._fit.description import Description
from .._fit.glm import Coefficients
from .._fit.leverage import MAX_EXACT_LEVERAGE, MAX_ONE_STEP_LEVERAGE, checked_leverage
from .._fit.registry import Penalty, always, declare, rule_for
from .._fit.separation import is_separated
from .._fit.status import SEPARATED
from .._likelihood.calibration import normalised, score_columns, softmax
from .._likelihood.target import Target
from .._linalg import Array, multinomial
from .._linalg.hat import pseudo_inverse
from .._linalg.rowwise import row_maxima, row_sums, softplus
from ._hat_trace import penalty_of
from ._linear_model import sgd_penalty
from ._one_vs_rest import (
    OneVsRest,
    class_weights,
    logistic_loss,
    with_size,
)


def _caution(
    log_shares: Array,
    variance_along: Callable[[Array], Array],
    p: Array,
    target: Target,
) -> float:
    """What `criteria.CautiousLOO` adds to the held-out deviance.

    A row's held-out log odds m of its own class have the posterior variance v. The mean
    loss over ``N(m, v / 2)`` is about ``s ln(1 + exp(-m / s))`` with
    ``s = sqrt(1 + pi v / 16)``, by the probit approximation to the logistic function.
    `log_shares` holds unnormalised held-out log probabilities, and `variance_along`
    gives each row's variance of a combination of its class scores.
    """
    rivals = (p + 1e-300) * (1 - target.y)
    variance = variance_along(target.y - rivals / row_sums(rivals))
    of_rivals = np.where(target.y > 0, -np.inf, log_shares)
    highest = row_maxima(of_rivals)
    rest = np.log(row_sums(np.exp(of_rivals - highest))) + highest
    margin = np.einsum("ij,ij->i", log_shares, target.y) - rest[:, 0]
    scale = np.sqrt(1 + np.pi / 16 * variance)
    return 2 * float(
        target.weights @ (scale * softplus(-margin / scale) - softplus(-margin))
    )


def _one_vs_rest_logistic(
    model: Any, data: Data, fit: Coefficients, penalty: Penalty
) -> Description:
    scores = OneVsRest(model, data, fit, penalty, logistic_loss)
    target, is_binary = scores.target, len(scores.hats) == 1

    def link(values: Array) -> Array:
        against = np.hstack([values, -values]) if is_binary else -values
        return normalised(1 / (1 + np.exp(np.minimum(against, 700))), target)

    described = scores.describe(link)
    p = described.prediction

    def caution() -> float:
        held_out = scores.stepped(np.minimum(scores.leverage, MAX_EXACT_LEVERAGE))
        return _caution(
            score_columns(held_out, target) if is_binary else -softplus(-held_out),
            lambda along: row_sums(along[:, is_binary:] ** 2 * scores.influence)[:, 0],
            p,
            target,
        )

    def score_trace() -> float:
        shift = scores.influence * scores.gradient
        return target.weights @ ((target.y - p)[:, 1] * shift[:, 0])

    statistics = {"caution": caution} | (
        {"score_trace": score_trace} if is_binary else {}
    )
    described.statistics = statistics if scores.is_exact else {}
    return described


def has_multinomial_hat(model: Any, data: Data, n_coefficients: int) -> bool:
    n_classes = data.target(model).y.shape[1]
    operations = multinomial.operations(data.n_rows, n_coefficients, n_classes)
    is_small = n_coefficients <= multinomial.MAX_COEFFICIENTS
    return is_small and not prefers_refits(model, data, operations, n_classes)


def _multinomial(
    model: Any, data: Data, fit: Coefficients, penalty: Penalty
) -> Description:
    target, scores = data.target(model), fit.linear_predictor(data)
    p, factor = softmax(scores, target), class_weights(model, data)
    described = with_size(Description(prediction=p), fit, penalty)
    active = fit.coef != 0 if penalty.is_sparse else np.ones(fit.coef.shape, bool)
    if not has_multinomial_hat(model, data, int(active.sum())):
        return described
    hat = multinomial.MultinomialHat(
        data.matrix,
        normalised(p + 1e-10, target),
        data.weights * factor,
        active,
        float(np.ravel(penalty.ridge)[0]),
        model.fit_intercept,
    )
    weight = target.precision * factor
    gradient = weight[:, None] * (target.y - p)
    steps = cache(lambda: hat.steps(gradient, weight, MAX_ONE_STEP_LEVERAGE))

    def step() -> Array:
        return steps()[0]

    def holdout() -> Array | None:
        leverage = steps()[1] * (target.counts > 0)
        holds = checked_leverage(leverage, is_exact=False) is not None
        return softmax(scores - step(), target) if holds else None

    def holdout_for_ranking() -> Array:
        """The step is ``A (g + w V step)``. An intercept alone has ``A = (sum w V)^+``."""
        if not (model.fit_intercept and active.any()):
            return softmax(scores - step() * active.any(), target)
        weighted = p * (data.weights * factor)[:, None]
        of_intercept = pseudo_inverse(np.diag(weighted.sum(axis=0)) - weighted.T @ p)[0]
        centred = step() - np.sum(p * step(), axis=1, keepdims=True)
        pull = gradient + weight[:, None] * p * centred
        return softmax(scores - step() + pull @ of_intercept, target)

    def variance_along(direction: Array) -> Array:
        return np.sum(direction * hat.times(direction), axis=1)

    def score_trace() -> float:
        return np.sum(target.weights @ ((target.y - p) * hat.times(gradient)))

    return replace(
        described,
        df=hat.df,
        holdout=holdout,
        holdout_for_ranking=holdout_for_ranking,
        holdout_method="one_step",
        statistics={
            "caution": lambda: _caution(scores - step(), variance_along, p, target),
            "score_trace": score_trace,
        },
    )


def _logistic_penalty(model: Any, data: Data) -> Penalty:
    ratio, alpha = logistic_l1_ratio(model), logistic_alpha(model)
    ridge = np.zeros(len(alpha)) if ratio is None else (1 - ratio) * alpha
    if logistic_is_multinomial(model) and data.target(model).n_free == 1:
        ridge /= 2  # on the difference of the two classes' scores
    return Penalty(ridge, bool(ratio), is_irregular=model.solver == "liblinear")


@rule_for(
    "LogisticRegression",
    "LogisticRegressionCV",
    df_source="the hat trace under the working weights, over the non-zero coefficients",
    holdout_source="one step",
    penalty=_logistic_penalty,
    fits_probabilities=always(True),
)
def describe_logistic(
    model: Any, data: Data, fit: Coefficients | None = None
) -> Description:
    penalty = penalty_of(model, data)
    if fit is None:
        fit = Coefficients.of(model)
        if logistic_is_multinomial(model) and len(fit.coef) == 1:
            fit = Coefficients(2 * fit.coef, 2 * fit.intercept)
    if data.target(model).n_free == 1 or logistic_is_one_vs_rest(model):
        described = _one_vs_rest_logistic(model, data, fit, penalty)
    else:
        described = _multinomial(model, data, fit, penalty)
    is_unpenalised = (
        logistic_l1_ratio(model) is None or logistic_alpha(model).max() <= 1e-8
    )
    if is_unpenalised and _is_separated(model, data, described.prediction):
        # There is no optimum to take a step from.
        return replace(described, flag=SEPARATED, holdout=None)
    return described


declare("LogisticRegression", link=always("logit"))


def _is_separated(model: Any, data: Data, p: Array) -> bool:
    observed = np.einsum("ij,ij->i", data.target(model).y, p)
    return is_separated(data.matrix, data.weights, model.fit_intercept, observed, 2e-3)


@rule_for(
    "SGDClassifier",
    df_source="the hat trace for the log loss, otherwise the held-out gap",
    penalty=sgd_penalty,
    fits_probabilities=lambda model: model.loss == "log_loss",
)
def _stochastic_gradient(model: Any, data: Data) -> Description:
    """The solver stops short of the optimum, so only refits show its held-out loss."""
    if model.loss != "log_loss" or model.early_stopping:
        return Description()
    fit, penalty = Coefficients.of(model), penalty_of(model, data)
    described = _one_vs_rest_logistic(model, data, fit, penalty)
    return replace(described, holdout=None, df_method="estimated")
