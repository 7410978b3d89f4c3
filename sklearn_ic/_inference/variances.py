"""The sampling variances of the coefficients of scikit-learn's GLMs.

They are ``phi (I + P)^-1 I (I + P)^-1`` for the information I and the penalty P. About
the weighted means of the columns, the intercept is independent of the coefficients.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .._fit.data import Data
from .._fit.glm import GLM, Coefficients, as_glm
from .._fit.losses import default_family
from .._linalg import Array
from .._linalg.basis import Bases
from .._linalg.design import Design
from .._linalg.hat import generalised_inverse, inverse_gram_root
from .._linalg.spectrum import TINY_RIDGE, decompose
from ..families import Gaussian
from .uncertainty import Uncertainty, dispersion_of

#: Variances need a dense inverse with this many rows and columns.
MAX_COEFFICIENTS = 2000
#: The covariance, which intervals for predictions need, is kept up to this size.
MAX_COVARIANCE = 300


class _Sandwich(NamedTuple):
    """At phi = 1, with the intercept first."""

    variances: Array
    #: As in `Uncertainty`; None past the limit.
    root: Array | None
    df: float


def glm_uncertainty(
    model: Any, data: Data, c_hat: float | None, is_member: bool
) -> Uncertainty:
    """Empty where no formula holds. A lasso's is that of its non-zero coefficients."""
    fit, target = Coefficients.of(model), data.target(model)
    coefs, family, variances = np.atleast_2d(fit.coef), default_family(model), []
    for output, coef in enumerate(coefs):
        if (glm := as_glm(model, data, output)) is None:
            return Uncertainty()
        active = np.flatnonzero((coef != 0) | glm.is_complete)
        if len(active) > MAX_COEFFICIENTS:
            return Uncertainty()
        eta = data.matrix @ coef + np.take(fit.intercept, output, mode="clip")
        sandwich = _sandwich(glm, eta, data, active, model.fit_intercept, is_member)
        known = dispersion_of(family, target, glm.pearson(eta), sandwich.df, c_hat)
        # The likelihood of labels takes sampling weights relative to their mean.
        known["dispersion"] *= data.weights.sum() / target.weights.sum()
        variances.append(np.zeros(1 + len(coef)))
        variances[-1][[0, *(1 + active)]] = known["dispersion"] * sandwich.variances
    known["variances"] = np.array(variances)
    if len(coefs) == 1 and sandwich.root is not None:
        known["root"] = np.sqrt(known["dispersion"]) * sandwich.root
        known["columns"] = active
    return known


def _sandwich(
    glm: GLM, eta: Array, data: Data, active: Array, intercept: bool, is_member: bool
) -> _Sandwich:
    is_whole = len(active) == data.matrix.shape[1]
    if is_whole and (glm.link, glm.family) == ("identity", Gaussian()):
        # This information does not depend on the fit, so outputs and members share it.
        design, least = data.design(intercept), TINY_RIDGE if is_member else glm.ridge
        if not glm.ridge:
            return data.once(("unpenalised", intercept), lambda: _unpenalised(design))
        return data.once(("axes", intercept, least), lambda: _by_axes(design, least))(
            glm.ridge
        )
    X = data.matrix if is_whole else data.matrix[:, active]
    design = Design(X, glm.working_weights(eta), intercept)
    if not (glm.ridge and len(active)):
        return _unpenalised(design)
    if design.is_wide or len(active) <= MAX_COVARIANCE:
        return _by_axes(design, glm.ridge)(glm.ridge)
    return _by_inverse(design, glm.ridge)


def _from_root(design: Design, root: Array, df: float) -> _Sandwich:
    """`root` is that of the coefficients alone, and `df` counts any intercept."""
    whole = np.zeros((1 + len(root), 1 + root.shape[1]))
    whole[0] = np.append(np.sqrt(design.intercept / design.total), -design.mean @ root)
    whole[1:, 1:] = root
    variances = np.einsum("ij,ij->i", whole, whole)
    return _Sandwich(variances, whole if len(root) <= MAX_COVARIANCE else None, df)


def _unpenalised(design: Design) -> _Sandwich:
    root, p = inverse_gram_root(design), design.n_columns
    if root is not None:
        return _from_root(design, root, p + design.intercept)
    root, is_aliased = Bases(design).inverse_root(np.arange(p))
    sandwich = _from_root(design, root, root.shape[1] + design.intercept)
    sandwich.variances[_is_dependent(design, root, is_aliased)] = np.nan
    return sandwich


def _is_dependent(design: Design, root: Array, is_aliased: Array) -> Array:
    """Mark the intercept and each column if they take part in a linear dependence."""
    slopes = root @ (root.T @ design.gram[:, is_aliased])
    intercepts = design.mean[is_aliased] - design.mean @ slopes
    sizes = np.append(np.sqrt(design.total), design.sizes())
    parts = np.abs(np.vstack([intercepts, slopes])) * sizes[:, None]
    is_involved = np.any(parts > 1e-6 * sizes[1:][is_aliased], axis=1)
    return is_involved | np.append(False, is_aliased)


def _by_axes(design: Design, least: float) -> Callable[[float], _Sandwich]:
    """From at most n principal axes, which serve every ridge from `least` up."""
    spectrum = decompose(design, least)
    axes = spectrum.coefficients(np.eye(len(spectrum.values)))

    @cache
    def sandwich(ridge: float) -> _Sandwich:
        root = axes * (np.sqrt(spectrum.values.clip(0)) * spectrum.inverse(ridge))
        return _from_root(design, root, spectrum.df(ridge))

    return sandwich


def _by_inverse(design: Design, ridge: float) -> _Sandwich:
    """The variances alone, which for many columns is quicker."""
    gram, mean = design.gram, design.mean
    bread, _ = generalised_inverse(gram + ridge * np.eye(len(gram)))
    hat = bread @ gram
    of_intercept = design.intercept / design.total + mean @ hat @ (bread @ mean)
    variances = np.append(of_intercept, np.einsum("ij,ij->i", hat, bread))
    return _Sandwich(variances, None, hat.trace() + design.intercept)
