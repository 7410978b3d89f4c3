"""A linear estimator read as a GLM: its objective, and its standard errors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._linalg import Array
from .._linalg.design import Design
from .._linalg.hat import generalised_inverse
from .._linalg.rowwise import softplus
from .._linalg.spectrum import TINY_RIDGE, decompose
from ..families import ExponentialFamily, Gaussian
from .data import Data
from .losses import default_family
from .registry import entry_of

#: Standard errors need a dense inverse with this many rows and columns.
_MAX_COEFFICIENTS = 2000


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
    #: None for the logit link, whose y is 0 or 1.
    family: ExponentialFamily | None
    ridge: float
    #: False if the estimator also has an L1 term or another constraint.
    is_complete: bool

    def moments(self, eta: Array) -> tuple[Array, Array, Array]:
        """The mean, its slope in the linear predictor eta, and the variance function."""
        if self.family is None:
            odds = np.exp(eta.clip(-300, 300))
            mean = odds / (1 + odds)
            variance = mean / (1 + odds)
            return mean, variance, variance
        if self.link == "identity":
            return eta, np.ones_like(eta), self.family.variance(eta)
        mean = np.exp(eta.clip(-300, 300))
        return mean, mean, self.family.variance(mean)

    def deviance_and_score(self, eta: Array) -> tuple[float, Array]:
        """The deviance, and minus half its slope in each row's eta."""
        mean, slope, variance = self.moments(eta)
        if self.family is None:
            losses = 2 * softplus((1 - 2 * self.y) * eta)
        else:
            losses = self.family.loss(self.y, mean)
        score = self.weights * slope / variance * (self.y - mean)
        return float(self.weights @ losses), score

    def working_weights(self, eta: Array) -> Array:
        _, slope, variance = self.moments(eta)
        return self.weights * slope * (slope / variance)

    def information(self, A: Array, eta: Array) -> Array:
        """Fisher's, of the coefficients of the columns A."""
        return Design(A, self.working_weights(eta), intercept=False).gram


def as_glm(model: Any, data: Data) -> GLM | None:
    """The objective of a linear estimator with one output, if it is of this form."""
    entry = entry_of(model)
    if not (entry.link and entry.penalty):
        return None
    target, family = data.target(model), default_family(model)
    is_binary = target.n_free == len(target.classes) == 1 and model.class_weight is None
    if target.y.ndim > 1 and not is_binary:
        return None
    penalty = entry.penalty(model, data)
    return GLM(
        target.y[:, 1] if is_binary else target.y,
        data.weights,
        entry.link(model),
        family if isinstance(family, ExponentialFamily) else None,
        float(np.ravel(penalty.ridge)[0]),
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


def coefficient_variances(model: Any, data: Data, c_hat: float | None) -> Coefficients:
    """The sampling variances of ``coef_`` and ``intercept_``; NaN where no formula holds.

    They are ``phi (I + P)^-1 I (I + P)^-1`` for information I and penalty P, with
    Pearson's statistic per residual degree of freedom as phi. Where the family fixes
    phi at 1, it is `c_hat`; if that is None, counts get their own phi, at least 1.
    """
    glm, fit = as_glm(model, data), Coefficients.of(model)
    active = (fit.coef.ravel() != 0) | bool(glm and glm.is_complete)
    p, shape = int(active.sum()), np.shape(fit.intercept)
    if glm is None or not 0 < p + model.fit_intercept <= _MAX_COEFFICIENTS:
        return Coefficients(np.full(fit.coef.shape, np.nan), np.full(shape, np.nan))
    eta, target = fit.linear_predictor(data).ravel(), data.target(model)

    def sandwich() -> _Sandwich:
        X = data.matrix if active.all() else data.matrix[:, active]
        design = Design(X, glm.working_weights(eta), model.fit_intercept)
        by_axes = glm.ridge and (is_shared or design.is_wide)
        return _spectral_sandwich(design) if by_axes else _inverted_sandwich(design)

    # A normal model's information does not depend on the fit, so members share it.
    is_shared = glm.link == "identity" and glm.family == Gaussian() and active.all()
    key = "sandwich", model.fit_intercept, bool(glm.ridge)
    of_ridge = data.once(key, sandwich) if is_shared else sandwich()
    of_active, of_intercept, df = of_ridge(glm.ridge)
    dispersion = c_hat or 1.0
    has_dispersion = glm.family and glm.family.n_dispersions(target)
    if has_dispersion or (glm.family and c_hat is None):
        mu, _, variance = glm.moments(eta)
        pearson = glm.weights @ ((glm.y - mu) ** 2 / variance)
        dispersion = (
            pearson / (target.n_obs - df) if target.n_obs - df > 1e-6 else np.nan
        )
        dispersion = dispersion if has_dispersion else np.fmax(dispersion, 1)
    of_coef = np.zeros(fit.coef.shape)
    of_coef[..., active] = dispersion * of_active
    return Coefficients(of_coef, np.full(shape, dispersion * of_intercept))


#: From the ridge to the coefficients' variances at phi = 1, the intercept's, and df.
#: About the weighted means, the intercept is independent of the coefficients.
_Sandwich = Callable[[float], tuple[Array, float, float]]


def _inverted_sandwich(design: Design) -> _Sandwich:
    def variances(ridge: float) -> tuple[Array, float, float]:
        gram, mean = design.gram, design.mean
        bread, _ = generalised_inverse(gram + ridge * np.eye(len(gram)))
        covariance = bread @ gram @ bread
        of_intercept = design.intercept / design.total + mean @ covariance @ mean
        return (
            covariance.diagonal(),
            of_intercept,
            np.sum(bread * gram) + design.intercept,
        )

    return variances


def _spectral_sandwich(design: Design) -> _Sandwich:
    """From at most n principal axes, which serve every ridge."""
    spectrum = decompose(design, TINY_RIDGE)
    axes = spectrum.coefficients(np.eye(len(spectrum.values)))
    of_mean, squares = (design.mean @ axes) ** 2, axes**2

    def variances(ridge: float) -> tuple[Array, float, float]:
        on_axes = spectrum.values * spectrum.inverse(ridge) ** 2
        of_intercept = spectrum.intercept_influence + of_mean @ on_axes
        return squares @ on_axes, of_intercept, spectrum.df(ridge)

    return variances
