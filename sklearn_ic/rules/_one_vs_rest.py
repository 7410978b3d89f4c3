"""Linear class scores: a hat trace, and one Newton step towards leaving a row out.

Row i has the score ``eta_i``, the gradient ``g_i`` (minus the loss's slope), the
curvature ``c_i`` and the influence ``a_i = x_i' (X'CX + ridge I)^-1 x_i``. Without that
row its score would be about ``eta_i - a_i g_i / (1 - a_i c_i)``.
"""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from .._compat import (
    balances_by_weight,
    liblinear_constant,
)
from .._fit.cost import affordable_hat
from .._fit.data import Data
from .._fit.description import Description
from .._fit.glm import Coefficients
from .._fit.leverage import checked_leverage
from .._fit.registry import Penalty, class_name
from .._linalg import Array
from .._linalg.design import Design
from .._linalg.hat import Hat, with_constant

#: From a row's margin ``sign * score`` to minus the loss's slope, and its curvature.
Loss = Callable[[Array], tuple[Array, Array]]


def logistic_loss(margin: Array) -> tuple[Array, Array]:
    odds = np.exp(margin.clip(-300, 300))
    wrong = 1 / (1 + odds)
    # The floor keeps the rank of a separated fit, whose weights underflow.
    return wrong, np.maximum(odds * wrong * wrong, 1e-12)


def squared_loss(margin: Array) -> tuple[Array, Array]:
    return 1 - margin, np.ones_like(margin)


def squared_hinge(margin: Array) -> tuple[Array, Array]:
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


class OneVsRest:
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
            lambda: with_constant(data.matrix, liblinear_constant(model))
        )

        def hat(k: int) -> tuple[Hat, float]:
            X = data.matrix[:, coefs[k] != 0] if penalty.is_sparse else data.matrix
            is_free = model.fit_intercept and not penalty.is_irregular
            if model.fit_intercept and not is_free:  # liblinear penalises the intercept
                is_active = not penalty.is_sparse or intercepts[k] != 0
                value = liblinear_constant(model) * is_active
                X = with_constant(X, value) if penalty.is_sparse else with_intercept()
            design = Design(X, data.weights * workings[k], is_free)
            if X is data.matrix and np.all(workings[k] == 1):
                design = data.design(is_free)  # whose Gram matrix all candidates share
            ridge, is_squared = float(ridges[k]), loss is squared_loss
            found = affordable_hat(model, data, design, ridge, is_squared, n_hats)
            return found, design.intercept / design.total

        self.is_quadratic = loss is squared_loss and not penalty.is_sparse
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
        return with_size(described, self.fit, self.penalty)


def with_size(
    described: Description, fit: Coefficients, penalty: Penalty
) -> Description:
    described.capacity = fit.coef.shape[-1] + 1
    if penalty.is_sparse:
        described.n_offered = fit.coef.size
        described.n_chosen = int(np.count_nonzero(fit.coef))
    return described
