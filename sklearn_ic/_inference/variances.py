"""The sampling variances of the coefficients of scikit-learn's GLMs.

They are ``phi (I + P)^-1 I (I + P)^-1`` for the information I and the penalty P. About
the weighted means of the columns, the intercept is independent of the coefficients.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from .._fit.data import Data
from .._fit.glm import Coefficients, as_glm
from .._fit.losses import default_family
from .._linalg import Array
from .._linalg.basis import Bases
from .._linalg.design import Design
from .._linalg.hat import generalised_inverse, inverse_root
from .._linalg.spectrum import TINY_RIDGE, decompose
from ..families import Gaussian
from .uncertainty import Uncertainty, dispersion_of

#: Variances need a dense inverse with this many rows and columns.
MAX_COEFFICIENTS = 2000
#: A covariance matrix, which intervals for predictions need, is kept up to this size.
MAX_COVARIANCE = 300


class _Sandwich(NamedTuple):
    """At phi = 1, with the intercept first."""

    variances: Array
    covariance: Array | None
    df: float


def glm_uncertainty(
    model: Any, data: Data, c_hat: float | None, is_member: bool
) -> Uncertainty:
    """Empty where no formula holds. A lasso's is that of its non-zero coefficients."""
    fit, family, target = (
        Coefficients.of(model),
        default_family(model),
        data.target(model),
    )
    coefs = np.atleast_2d(fit.coef)
    glms = [as_glm(model, data, output) for output in range(len(coefs))]
    if glms[0] is None:
        return Uncertainty()
    etas, variances = fit.linear_predictor(data).reshape(data.n_rows, -1).T, []
    for glm, coef, eta in zip(glms, coefs, etas, strict=True):
        assert glm is not None
        active = np.flatnonzero((coef != 0) | glm.is_complete)
        if len(active) > MAX_COEFFICIENTS:
            return Uncertainty()
        is_whole, intercept = len(active) == len(coef), model.fit_intercept
        # A normal model's information does not depend on the fit, so members share it.
        if is_whole and (glm.link, family) == ("identity", Gaussian()):
            by_axes = bool(glm.ridge) and is_member
            make = partial(_sandwich, data.design(intercept), by_axes)
            of_ridge = data.once(("sandwich", intercept, by_axes), make)
        else:
            X = data.matrix if is_whole else data.matrix[:, active]
            design = Design(X, glm.working_weights(eta), intercept)
            of_ridge = _sandwich(design, bool(glm.ridge) and design.is_wide)
        sandwich = of_ridge(glm.ridge)
        known = dispersion_of(family, target, glm.pearson(eta), sandwich.df, c_hat)
        # The likelihood of labels takes sampling weights relative to their mean.
        known["dispersion"] *= data.weights.sum() / target.weights.sum()
        variances.append(np.zeros(1 + len(coef)))
        variances[-1][[0, *(1 + active)]] = known["dispersion"] * sandwich.variances
    known["variances"] = np.array(variances)
    if len(coefs) == 1 and sandwich.covariance is not None:
        known["covariance"], known["columns"] = (
            known["dispersion"] * sandwich.covariance,
            active,
        )
    return known


def _sandwich(design: Design, by_axes: bool) -> Callable[[float], _Sandwich]:
    """A function of the ridge."""
    return cache(_spectral(design) if by_axes else partial(_inverted, design))


def _with_intercept(design: Design, of_coef: Array) -> Array:
    """The covariance of the intercept and the coefficients, from that of the latter."""
    between = -design.mean @ of_coef
    of_intercept = design.intercept / design.total - between @ design.mean
    return np.block([[of_intercept, between], [between[:, None], of_coef]])


def _inverted(design: Design, ridge: float) -> _Sandwich:
    gram, p = design.gram, design.n_columns
    is_estimable = np.ones(1 + p, bool)
    if ridge or not p:
        bread, _ = generalised_inverse(gram + ridge * np.eye(p))
        of_coef, df = bread @ gram @ bread, np.sum(bread * gram)
    elif (root := inverse_root(gram)) is not None and _all_vary(design):
        of_coef, df = root @ root.T, p
    else:
        root, is_aliased = Bases(design).inverse_root(np.arange(p))
        of_coef, df = root @ root.T, p - is_aliased.sum()
        is_estimable = _is_estimable(design, of_coef, is_aliased)
    covariance = _with_intercept(design, of_coef)
    return _Sandwich(
        np.where(is_estimable, covariance.diagonal(), np.nan),
        covariance if p <= MAX_COVARIANCE else None,
        df + design.intercept,
    )


def _all_vary(design: Design) -> bool:
    return bool(np.all(design.gram.diagonal() > 1e-14 * design.sizes() ** 2))


def _is_estimable(design: Design, inverse: Array, is_aliased: Array) -> Array:
    """Mark the intercept and the columns that take part in no linear dependence."""
    slopes = inverse @ design.gram[:, is_aliased]
    intercepts = design.mean[is_aliased] - design.mean @ slopes
    sizes = np.append(np.sqrt(design.total), design.sizes())
    parts = np.abs(np.vstack([intercepts, slopes])) * sizes[:, None]
    is_involved = np.any(parts > 1e-6 * sizes[1:][is_aliased], axis=1)
    return ~(is_involved | np.append(False, is_aliased))


def _spectral(design: Design) -> Callable[[float], _Sandwich]:
    """From at most n principal axes, which serve every ridge."""
    spectrum = decompose(design, TINY_RIDGE)
    axes = spectrum.coefficients(np.eye(len(spectrum.values)))
    of_mean, squares = (design.mean @ axes) ** 2, axes**2

    def sandwich(ridge: float) -> _Sandwich:
        on_axes = spectrum.values * spectrum.inverse(ridge) ** 2
        of_intercept = spectrum.intercept_influence + of_mean @ on_axes
        covariance = None
        if design.n_columns <= MAX_COVARIANCE:
            covariance = _with_intercept(design, axes * on_axes @ axes.T)
        variances = np.append(of_intercept, squares @ on_axes)
        return _Sandwich(variances, covariance, spectrum.df(ridge))

    return sandwich
