"""Gaussian mixtures."""

from typing import Any

import numpy as np
from scipy.special import logsumexp
from sklearn.utils.validation import validate_data

from .._fit.data import Data
from .._fit.description import Density
from .._fit.registry import Nesting, declare, rule_for
from .._fit.status import COLLAPSED, OK
from .._likelihood.gaussians import (
    has_collapsed,
    log_normal,
    rounding_variance,
    whiten,
)
from .._linalg import Array


def mixture_density(joint: Array, df: float, covariances: Array, data: Data) -> Density:
    """Describe a mixture from ``ln p(x, component)``, one column a component."""
    X = data.dense
    rows = logsumexp(joint, axis=1)
    collapsed = has_collapsed(
        X, covariances, data.once("rounding", lambda: rounding_variance(X))
    )
    return Density(
        rows,
        df,
        flag=COLLAPSED if collapsed else OK,
        statistics={"entropy": lambda: data.rows.total(rows - joint.max(axis=1))},
    )


def _joint(model: Any, X: Array) -> tuple[Array, Array]:
    """``ln p(x, component)``, and the components' covariances without `reg_covar`."""
    shape = model.covariance_type
    size, p = model.means_.shape
    covariances = np.asarray(model.covariances_, dtype=float)
    if shape in ("full", "tied"):
        covariances = np.broadcast_to(covariances, (size, p, p))
        parts = [
            whiten(X, *pair)[:2] for pair in zip(model.means_, covariances, strict=True)
        ]
        unregularised = covariances - model.reg_covar * np.eye(p)
    else:
        covariances = np.broadcast_to(covariances.reshape(size, -1), (size, p))
        parts = [
            ((X - mean) ** 2 @ (1 / variances), np.log(variances).sum())
            for mean, variances in zip(model.means_, covariances, strict=True)
        ]
        unregularised = covariances - model.reg_covar
    densities = np.array([log_normal(*part, p) for part in parts]).T
    return densities + np.log(model.weights_ + 1e-300), unregularised


def _log_density(model: Any, X: Any) -> Array:
    """The Bayesian mixture's ``score_samples`` is a bound, which integrates to under 1."""
    rows = validate_data(model, X, reset=False, dtype=np.float64)
    return logsumexp(_joint(model, rows)[0], axis=1)


def _contains(model: Any, other: Any) -> bool:
    shapes = (other.covariance_type, model.covariance_type)
    has_shape = shapes[1] in (shapes[0], "full") or shapes == ("spherical", "diag")
    return has_shape and other.n_components <= model.n_components


declare(
    "GaussianMixture", nesting=Nesting(("n_components", "covariance_type"), _contains)
)
declare("BayesianGaussianMixture", log_density=_log_density)


@rule_for(
    "GaussianMixture",
    "BayesianGaussianMixture",
    df_source="the free parameters; for the Bayesian one, of the components in use",
)
def _mixture(model: Any, data: Data) -> Density:
    joint, unregularised = _joint(model, data.dense)
    shape, (size, p) = model.covariance_type, model.means_.shape
    used = np.ones(size, bool)
    if type(model).__name__ == "BayesianGaussianMixture":
        used = np.bincount(joint.argmax(axis=1), minlength=size) > 0
    k, triangle = used.sum(), p * (p + 1) // 2
    spreads = {"full": k * triangle, "tied": triangle, "diag": k * p, "spherical": k}[
        shape
    ]
    return mixture_density(joint, k * p + k - 1 + spreads, unregularised[used], data)
