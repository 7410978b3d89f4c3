"""Linear classifiers: a hat trace, and one Newton step towards leaving a row out.

Row i has the score ``eta_i``, the gradient ``g_i`` (minus the loss's slope), the
curvature ``c_i`` and the influence ``a_i = x_i' (X'CX + ridge I)^-1 x_i``. Without that
row its score would be about ``eta_i - a_i g_i / (1 - a_i c_i)``.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from .._compat import (
    balances_by_weight,
    logistic_is_multinomial,
    logistic_is_one_vs_rest,
    logistic_l1_ratio,
)
from .._fit.cost import affordable_hat, prefers_refits
from .._fit.data import Data
from .._fit.description import Description
from .._fit.glm import Coefficients
from .._fit.leverage import MAX_EXACT_LEVERAGE, MAX_ONE_STEP_LEVERAGE, checked_leverage
from .._fit.registry import Penalty, always, class_name, declare, rule_for
from .._fit.separation import is_separated
from .._fit.status import SEPARATED
from .._likelihood.calibration import fit_slope, normalised, score_columns, softmax
from .._likelihood.target import Target
from .._linalg import Array, multinomial
from .._linalg.design import Design
from .._linalg.hat import Hat, pseudo_inverse, with_constant
from .._linalg.rowwise import row_maxima, row_sums, softplus
from ._linear_model import penalty_of, ridge_penalty, sgd_penalty, tuned

#: From a row's margin ``sign * score`` to minus the loss's slope, and its curvature.
Loss = Callable[[Array], tuple[Array, Array]]


def _logistic_loss(margin: Array) -> tuple[Array, Array]:
    odds = np.exp(margin.clip(-300, 300))
    wrong = 1 / (1 + odds)
    # The floor keeps the rank of a separated fit, whose weights underflow.
    return wrong, np.maximum(odds * wrong * wrong, 1e-12)


def _squared_loss(margin: Array) -> tuple[Array, Array]:
    return 1 - margin, np.ones_like(margin)


def _squared_hinge(margin: Array) -> tuple[Array, Array]:
    return np.maximum(1 - margin, 0), np.maximum(margin < 1, 1e-12)


def class_weights(model: Any, data: Data) -> Array:
    """What `class_weight` multiplies each row's loss by, shape (n,)."""
    target = data.target(model)
    if model.class_weight is None:
        return np.ones(data.n_rows)
    if model.class_weight == "balanced":
        weights = data.weights if balances_by_weight(model) else np.ones(data.n_rows)
        sizes = weights @ target.y
        return target.y @ (sizes.mean() / np.maximum(sizes, 1e-300))
    return target.y @ compute_class_weight(
        model.class_weight, classes=target.classes[0], y=data.labels[:, 0]
    )


class _OneVsRest:
    """One score for each class against the rest, or one for two; arrays are (n, scores)."""

    def __init__(
        self, model: Any, data: Data, fit: Coefficients, penalty: Penalty, loss: Loss
    ) -> None:
        self.target = target = data.target(model)
        self.fit, self.penalty = fit, penalty
        self.fitted = fit.linear_predictor(data).reshape(data.n_rows, -1)
        positive = (
            target.y if self.fitted.shape == target.y.shape else target.y[:, 1::2]
        )
        signs, factor = 2 * positive - 1, class_weights(model, data)[:, None]
        if positive.shape[1] > 2 and (
            penalty.is_irregular or class_name(model) == "SGDClassifier"
        ):
            # These weigh only the one class of each score, and not the rest.
            factor = np.where(positive > 0, factor, 1.0)
        slope, curvature = loss(signs * self.fitted)
        weight = target.precision[:, None] * factor
        self.gradient, self.curvature = signs * slope * weight, curvature * weight
        coefs = np.atleast_2d(fit.coef)
        intercepts, ridges = (
            np.broadcast_to(np.ravel(values), len(coefs))
            for values in (fit.intercept, penalty.ridge)
        )
        workings = (curvature * factor).T

        with_intercept = cache(
            lambda: with_constant(data.matrix, model.intercept_scaling)
        )

        def hat(k: int) -> tuple[Hat, float]:
            X = data.matrix[:, coefs[k] != 0] if penalty.is_sparse else data.matrix
            is_free = model.fit_intercept and not penalty.is_irregular
            if model.fit_intercept and not is_free:  # liblinear penalises the intercept
                is_active = not penalty.is_sparse or intercepts[k] != 0
                value = model.intercept_scaling * is_active
                X = with_constant(X, value) if penalty.is_sparse else with_intercept()
            design = Design(X, data.weights * workings[k], is_free)
            if X is data.matrix and np.all(workings[k] == 1):
                design = data.design(is_free)  # whose Gram matrix all candidates share
            ridge, is_squared = float(ridges[k]), loss is _squared_loss
            found = affordable_hat(model, data, design, ridge, is_squared, n_hats)
            return found, design.intercept / design.total

        self.is_quadratic = loss is _squared_loss and not penalty.is_sparse
        n_hats = 1 if self.is_quadratic and np.ptp(ridges) == 0 else len(coefs)
        #: One hat matrix for each score, or one for all; and the part of each one's
        #: influence that is a free intercept's.
        self.hats, self.of_intercept = zip(*map(hat, range(n_hats)), strict=True)
        self.df = sum(hat.df for hat in self.hats) * len(coefs) / n_hats
        self.is_exact = all(hat.influence for hat in self.hats)

    @cached_property
    def influence(self) -> Array:
        return np.column_stack([hat.influence() for hat in self.hats if hat.influence])

    @cached_property
    def leverage(self) -> Array:
        return self.influence * self.curvature * (self.target.counts > 0)[:, None]

    def stepped(self, leverage: Array, moves_intercept: bool = True) -> Array:
        influence = self.influence - (
            0 if moves_intercept else np.array(self.of_intercept)
        )
        return self.fitted - influence * self.gradient / (1 - leverage)

    @cached_property
    def step_leverage(self) -> Array | None:
        """None if the step fails its diagnostic."""
        if not self.is_exact:
            return None
        return checked_leverage(self.leverage, is_exact=self.is_quadratic)

    @cached_property
    def holdout(self) -> Array | None:
        return None if self.step_leverage is None else self.stepped(self.step_leverage)

    def holdout_for_ranking(self) -> Array:
        assert self.step_leverage is not None
        return self.stepped(self.step_leverage, moves_intercept=False)

    def describe(self, link: Callable[[Array], Array]) -> Description:
        described = Description(
            df=self.df,
            prediction=link(self.fitted),
            df_method="exact" if self.is_exact else "estimated",
            holdout_method="one_step",
        )
        if self.is_exact:
            described.holdout = lambda: (
                None if self.holdout is None else link(self.holdout)
            )
            described.holdout_for_ranking = lambda: link(self.holdout_for_ranking())
        return _with_size(described, self.fit, self.penalty)


def _with_size(
    described: Description, fit: Coefficients, penalty: Penalty
) -> Description:
    described.capacity = fit.coef.shape[-1] + 1
    if penalty.is_sparse:
        described.n_offered = fit.coef.size
        described.n_chosen = int(np.count_nonzero(fit.coef))
    return described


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
    scores = _OneVsRest(model, data, fit, penalty, _logistic_loss)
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
    described = _with_size(Description(prediction=p), fit, penalty)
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
    ratio, C = logistic_l1_ratio(model), np.ravel(tuned(model, "C"))
    ridge = np.zeros(len(C)) if ratio is None else (1 - ratio) / C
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
        logistic_l1_ratio(model) is None or np.min(tuned(model, "C")) >= 1e8
    )
    if is_unpenalised and _is_separated(model, data, described.prediction):
        # There is no optimum to take a step from.
        return replace(described, flag=SEPARATED, holdout=None)
    return described


declare("LogisticRegression", link=always("logit"))


def _is_separated(model: Any, data: Data, p: Array) -> bool:
    observed = np.einsum("ij,ij->i", data.target(model).y, p)
    return is_separated(data.matrix, data.weights, model.fit_intercept, observed, 2e-3)


def _through_link(model: Any, data: Data, loss: Loss) -> Description:
    """Give scores a likelihood through one slope, fitted to held-out scores if any."""
    scores = _OneVsRest(
        model, data, Coefficients.of(model), penalty_of(model, data), loss
    )
    target, seen = (
        scores.target,
        scores.fitted if scores.holdout is None else scores.holdout,
    )
    slope = fit_slope(score_columns(seen, target), target)
    described = scores.describe(
        lambda s: softmax(slope * score_columns(s, target), target)
    )
    return replace(described, extra_df=1)


@rule_for(
    "RidgeClassifier",
    "RidgeClassifierCV",
    df_source="the hat trace, and one for the link",
    holdout_source="exact",
    penalty=ridge_penalty,
)
def _ridge_classifier(model: Any, data: Data) -> Description:
    described = _through_link(model, data, _squared_loss)
    if not (hasattr(model, "alpha_") or described.n_offered):
        described.holdout_method = "exact"
    return described


@rule_for(
    "LinearSVC",
    df_source="the hat trace over the rows inside the margin, and one for the link",
    holdout_source="one step",
    penalty=lambda model, data: Penalty(
        (model.penalty != "l1") * 0.5 / model.C,
        model.penalty == "l1",
        is_irregular=True,
    ),
)
def _linear_svc(model: Any, data: Data) -> Description:
    if model.loss != "squared_hinge" or model.multi_class != "ovr":
        return Description()
    return _through_link(model, data, _squared_hinge)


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
