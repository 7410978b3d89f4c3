"""Linear classifiers: a hat trace, and one Newton step towards leaving a row out."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, log_expit
from sklearn.utils.class_weight import compute_class_weight

from .._compat import (
    balances_by_weight,
    logistic_is_one_vs_rest,
    logistic_is_two_column,
    logistic_l1_ratio,
)
from .._maths import Array
from .._maths.description import MOST_LEVERAGE, Description
from .._maths.design import Design
from .._maths.hat import Hat, linear_hat, with_constant
from .._maths.softmax import (
    doubting_deviance,
    fit_link,
    normalised,
    own_direction,
    own_margin,
    probabilities,
    softmax_hat,
)
from .._maths.status import OK, SEPARATED
from .._maths.target import Target
from ._data import Data
from ._linear_model import linear_predictor, selection_size, sgd_l1_ratio
from ._registry import rule_for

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


class Scores(NamedTuple):
    """One score for each class against the rest, or one for two classes."""

    fitted: Array
    hats: list[Hat]
    #: How far each row pulls its own score: as fitted, or measured from outside.
    shift: Callable[[bool], Array]
    #: The posterior variance of each score.
    variance: Callable[[], Array]

    def holdout(self) -> Array:
        return self.fitted - self.shift(True)


def class_weights(model: Any, data: Data, target: Target) -> Array:
    """What `class_weight` multiplies each row's loss by."""
    if getattr(model, "class_weight", None) is None:
        return np.ones(data.n_rows)
    if model.class_weight == "balanced":
        sizes = (
            data.weights if balances_by_weight(model) else np.ones(data.n_rows)
        ) @ target.y
        return target.y @ (sizes.mean() / np.maximum(sizes, 1e-300))
    labels = data.labels[:, 0]
    return target.y @ compute_class_weight(
        model.class_weight, classes=model.classes_, y=labels
    )


def one_vs_rest_scores(
    model: Any,
    data: Data,
    loss: Loss,
    ridges: Any,
    is_sparse: bool,
    penalised_intercept: bool,
) -> Scores:
    target = data.target(model)
    fitted = linear_predictor(model, data).reshape(data.n_rows, -1)
    positive = target.y if fitted.shape == target.y.shape else target.y[:, 1::2]
    signs, factor = 2 * positive - 1, class_weights(model, data, target)[:, None]
    slope, curvature = loss(signs * fitted)
    pull, curvature = signs * slope * factor, curvature * factor
    coefs = np.atleast_2d(model.coef_)
    hats: list[Hat] = []
    for coef, ridge, working in zip(
        coefs, np.broadcast_to(ridges, len(coefs)), curvature.T, strict=True
    ):
        X, free = (
            data.matrix[:, coef != 0] if is_sparse else data.matrix,
            model.fit_intercept,
        )
        if free and penalised_intercept:
            is_active = not is_sparse or np.ravel(model.intercept_)[len(hats)] != 0
            X, free = with_constant(X, model.intercept_scaling * is_active), False
        design = Design(X, data.weights * working, free)
        hats.append(linear_hat(design, float(ridge), data.settings.seed))

    @cache
    def variance() -> Array:
        return np.column_stack([hat.influence() for hat in hats])

    @cache
    def shift(from_outside: bool) -> Array:
        influence = variance() * target.precision[:, None]
        leverage = np.minimum(influence * curvature, MOST_LEVERAGE)
        return influence * pull / (1 - leverage * from_outside)

    return Scores(fitted, hats, shift, variance)


def _summed(scores: Scores, model: Any, is_sparse: bool, **fields: Any) -> Description:
    return Description(
        df=sum(hat.df for hat in scores.hats),
        df_method="exact" if all(hat.exact for hat in scores.hats) else "estimated",
        capacity=model.coef_.shape[-1] + 1,
        statistics=selection_size(model.coef_) if is_sparse else {},
        **fields,
    )


def _one_vs_rest_logistic(
    model: Any,
    data: Data,
    ridges: Any,
    is_sparse: bool,
    penalised_intercept: bool = False,
) -> Description:
    target = data.target(model)
    scores = one_vs_rest_scores(
        model, data, _logistic_loss, ridges, is_sparse, penalised_intercept
    )

    def link(values: Array) -> Array:
        return (
            probabilities(values)
            if values.shape[1] == 1
            else normalised(expit(values), target)
        )

    p = link(scores.fitted)
    described = _summed(
        scores, model, is_sparse, prediction=p, holdout=lambda: link(scores.holdout())
    )

    def cautious() -> float:
        if len(scores.hats) == 1:
            margin = scores.holdout()[:, 0] * (2 * target.y[:, 1] - 1)
            return doubting_deviance(margin, scores.variance()[:, 0], target)
        variance = np.sum(own_direction(p, target) ** 2 * scores.variance(), axis=1)
        return doubting_deviance(
            own_margin(log_expit(scores.holdout()), target), variance, target
        )

    def score_trace() -> float:
        return target.weights @ ((target.y - p)[:, 1] * scores.shift(False)[:, 0])

    described.statistics = {**described.statistics, "cautious_loo": cautious}
    if len(scores.hats) == 1:
        described.statistics = {**described.statistics, "score_trace": score_trace}
    return described


def _multinomial(model: Any, data: Data, ridge: float, is_sparse: bool) -> Description:
    target = data.target(model)
    scores = linear_predictor(model, data)
    p, factor = probabilities(scores), class_weights(model, data, target)
    active = model.coef_ != 0 if is_sparse else np.ones(model.coef_.shape, bool)
    floored = normalised(p + 1e-10, target)
    hat = softmax_hat(
        data.matrix,
        floored,
        data.weights * factor,
        active,
        ridge,
        model.fit_intercept,
        data.settings.seed,
    )
    own = target.precision * factor
    pull = own[:, None] * (target.y - p)
    left_out = cache(lambda: scores - hat.shift(pull, own))

    def cautious() -> float:
        direction = own_direction(p, target)
        variance = np.sum(direction * hat.shift(direction, None), axis=1)
        return doubting_deviance(own_margin(left_out(), target), variance, target)

    return Description(
        df=hat.df,
        prediction=p,
        holdout=lambda: probabilities(left_out()),
        capacity=model.coef_.shape[1] + 1,
        df_method="exact" if hat.exact else "estimated",
        statistics={
            "cautious_loo": cautious,
            "score_trace": lambda: np.sum(
                target.weights @ ((target.y - p) * hat.shift(pull, None))
            ),
            **(selection_size(model.coef_) if is_sparse else {}),
        },
    )


@rule_for(
    "LogisticRegression",
    "LogisticRegressionCV",
    how="the hat trace under the working weights, over the non-zero coefficients",
)
def _logistic(model: Any, data: Data) -> Description:
    ratio = logistic_l1_ratio(model)
    C = np.ravel(model.C_ if hasattr(model, "C_") else model.C)
    ridges = 0 * (1 / C) if ratio is None else (1 - ratio) / C
    if logistic_is_two_column(model):
        model = copy(model)
        model.coef_, model.intercept_, ridges = (
            2 * model.coef_,
            2 * model.intercept_,
            ridges / 2,
        )
    if len(model.coef_) == 1 or logistic_is_one_vs_rest(model):
        is_liblinear = model.solver == "liblinear"
        described = _one_vs_rest_logistic(
            model, data, ridges, bool(ratio), is_liblinear
        )
    else:
        described = _multinomial(model, data, float(ridges[0]), bool(ratio))
    if ratio is None or C.min() >= 1e8:
        separated = _is_separated(model, data, described)
        described.flag = SEPARATED if separated else OK
    return described


def _is_separated(model: Any, data: Data, described: Description) -> bool:
    """Whether every row is on its own side, or some direction rests on sure rows only."""
    target, used = data.target(model), data.weights > 0
    own = np.einsum("ij,ij->i", target.y, described.prediction)[used]
    if np.all(own > 0.5):
        return True
    doubtful = np.ones(data.n_rows)
    doubtful[used] = own < 1 - 2e-3
    if doubtful.all():
        return False
    ranks = [
        linear_hat(
            Design(data.matrix, data.weights * rows, model.fit_intercept), 0.0
        ).df
        for rows in (doubtful, 1.0)
    ]
    return ranks[0] < ranks[1]


def calibrated(
    fitted: Array, holdout: Array, target: Target, described: Description
) -> Description:
    """Give scores a likelihood, through a link fitted where they have not seen y."""
    link = fit_link(holdout, target)
    described.prediction, described.holdout = link(fitted), lambda: link(holdout)
    described.extra_df = 1
    return described


def _through_link(
    model: Any, data: Data, scores: Scores, is_sparse: bool
) -> Description:
    described = _summed(scores, model, is_sparse)
    return calibrated(scores.fitted, scores.holdout(), data.target(model), described)


@rule_for(
    "RidgeClassifier", "RidgeClassifierCV", how="the hat trace, and one for the link"
)
def _ridge_classifier(model: Any, data: Data) -> Description:
    alpha = model.alpha_ if hasattr(model, "alpha_") else model.alpha
    is_sparse = getattr(model, "positive", False)
    scores = one_vs_rest_scores(model, data, _squared_loss, alpha, is_sparse, False)
    return _through_link(model, data, scores, is_sparse)


@rule_for(
    "LinearSVC",
    how="the hat trace over the rows inside the margin, and one for the link",
)
def _linear_svc(model: Any, data: Data) -> Description:
    if model.loss != "squared_hinge" or model.multi_class != "ovr":
        return Description()
    is_sparse = model.penalty == "l1"
    ridge = 0.0 if is_sparse else 0.5 / model.C
    scores = one_vs_rest_scores(model, data, _squared_hinge, ridge, is_sparse, True)
    return _through_link(model, data, scores, is_sparse)


@rule_for(
    "SGDClassifier",
    how="the hat trace for the log loss, otherwise perturbation",
    exactness="exact or estimated",
)
def _stochastic_gradient(model: Any, data: Data) -> Description:
    if model.loss != "log_loss":
        return Description()
    ratio = sgd_l1_ratio(model)
    ridge = data.n_rows * model.alpha * (1 - ratio) * (model.penalty is not None)
    return _one_vs_rest_logistic(model, data, ridge, bool(ratio))
