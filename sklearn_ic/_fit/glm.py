"""A linear estimator read as a GLM."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._likelihood.links import LINKS
from .._likelihood.variance_functions import VarianceFunction
from .._linalg import Array, Column
from .._linalg.design import Design
from .._linalg.rowwise import softplus
from ..families import ExponentialFamily
from .data import Data
from .losses import default_family
from .registry import entry_of


class Coefficients(NamedTuple):
    """The fit of a linear model, shaped as its ``coef_`` and ``intercept_``."""

    coef: Array
    intercept: Any

    @classmethod
    def of(cls, model: Any) -> Coefficients:
        coef = model.coef_.toarray() if sparse.issparse(model.coef_) else model.coef_
        return cls(np.asarray(coef, dtype=float), model.intercept_)

    def linear_predictor(self, data: Data) -> Array:
        return data.matrix @ self.coef.T + self.intercept


class GLM(NamedTuple):
    """Minimise ``sum weight * deviance + ridge |coef|^2``, for y of shape (n,)."""

    y: Array
    weights: Array
    link: str
    #: None for logistic regression of a y that is 0 or 1, with no offset.
    family: VarianceFunction | None
    ridge: float = 0.0
    #: False if the estimator also has an L1 term or another constraint.
    is_complete: bool = True
    offset: Column = 0.0

    def moments(self, eta: Array) -> tuple[Array, Array, Array]:
        """The mean, its slope in the linear predictor eta, and the variance function."""
        if self.family is None:
            odds = np.exp(eta.clip(-300, 300))
            mean = odds / (1 + odds)
            variance = mean / (1 + odds)
            return mean, variance, variance
        link, eta = LINKS[self.link], eta + self.offset
        mean = link.mean(eta)
        return mean, link.slope(eta, mean), self.family.variance(mean)

    def deviance_and_score(self, eta: Array) -> tuple[float, Array]:
        """The deviance, and minus half its slope in each row's eta."""
        mean, slope, variance = self.moments(eta)
        if self.family is None:
            losses = 2 * softplus((1 - 2 * self.y) * eta)
        elif self.family.admits(mean):
            losses = self.family.loss(self.y, mean)
        else:
            return np.inf, np.zeros(len(eta))
        score = self.weights * slope / variance * (self.y - mean)
        return float(self.weights @ losses), score

    def pearson(self, eta: Array) -> float:
        mean, _, variance = self.moments(eta)
        return float(self.weights @ ((self.y - mean) ** 2 / variance))

    def working_weights(self, eta: Array) -> Array:
        _, slope, variance = self.moments(eta)
        return self.weights * slope * (slope / variance)

    def information(self, A: Array, eta: Array) -> Array:
        """Fisher's, of the coefficients of the columns A."""
        return Design(A, self.working_weights(eta), intercept=False).gram


def as_glm(model: Any, data: Data, output: int | None = None) -> GLM | None:
    """The objective of a linear estimator, if it is of this form.

    A regressor of several outputs has one for each `output`.
    """
    entry = entry_of(model)
    if not (entry.link and entry.penalty):
        return None
    target, family = data.target(model), default_family(model)
    if target.classes:
        is_binary = target.n_free == len(target.classes) == 1
        if not is_binary or model.class_weight is not None:
            return None
        y = target.y[:, 1]
    elif isinstance(family, ExponentialFamily) and (
        target.y.ndim == 1 or output is not None
    ):
        y = target.y.reshape(data.n_rows, -1)[:, output or 0]
    else:
        return None
    penalty = entry.penalty(model, data)
    return GLM(
        y,
        data.weights,
        entry.link(model),
        family if isinstance(family, ExponentialFamily) else None,
        float(np.take(penalty.ridge, output or 0, mode="clip")),
        not (penalty.is_sparse or penalty.is_irregular),
    )


def is_penalised(model: Any, data: Data) -> bool:
    """Whether a fitted linear model shrinks its coefficients by more than rounding."""
    if not (penalty_of := entry_of(model).penalty):
        return False
    penalty = penalty_of(model, data)
    has_l1 = penalty.is_sparse and any(
        np.any(getattr(model, name, 0)) for name in ("alpha", "alpha_", "C", "C_")
    )
    return bool(has_l1 or np.max(penalty.ridge) > 1e-6)
