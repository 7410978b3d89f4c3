"""Normal densities of X, and the test of whether one has collapsed."""

import numpy as np

from .._linalg import Array
from .target import VARIANCE_FLOOR


def n_full_gaussian(n_columns: int) -> int:
    """The free parameters of a mean and a full covariance."""
    return n_columns * (n_columns + 3) // 2


def whiten(X: Array, mean: Array, covariance: Array) -> tuple[Array, float, bool]:
    """Squared Mahalanobis distances, the log determinant, and whether it was floored."""
    scale = np.sqrt(np.maximum(covariance.diagonal(), 1e-280))
    values, vectors = np.linalg.eigh(covariance / np.outer(scale, scale))
    floored = np.maximum(values, VARIANCE_FLOOR)
    distances = (((X - mean) / scale) @ vectors) ** 2 @ (1 / floored)
    log_det = np.log(floored).sum() + 2 * np.log(scale).sum()
    return distances, float(log_det), bool(values[0] <= VARIANCE_FLOOR)


def log_normal(distances: Array, log_det: float, n_columns: int) -> Array:
    return -0.5 * (distances + log_det + n_columns * np.log(2 * np.pi))


def rounding_variance(X: Array) -> Array:
    """The variance of half of each column's smallest step.

    A normal density that is narrower gains likelihood from the steps themselves.
    """
    steps = np.diff(np.sort(X, axis=0), axis=0)
    least = np.where(steps > 0, steps, np.inf).min(axis=0, initial=np.inf)
    return np.where(np.isfinite(least), least, 0) ** 2 / 4


def has_collapsed(X: Array, covariances: Array, rounding: Array) -> bool:
    """Whether a component is far thinner than the data, in a direction they span.

    `covariances` holds one matrix a component, or one row of variances.
    """
    spread = X.var(axis=0)
    variances = (
        covariances if covariances.ndim == 2 else covariances.diagonal(axis1=1, axis2=2)
    )
    floor = np.maximum(np.minimum(rounding, spread / 2), 1e-9 * spread)
    if np.any((variances < floor)[:, spread > 0]):
        return True
    if covariances.ndim == 2 or not spread.any():
        return False
    scale = np.sqrt(np.where(spread > 0, spread, 1))
    values, vectors = np.linalg.eigh(
        np.atleast_2d(np.cov(X / scale, rowvar=False, bias=True))
    )
    spanned = values > 1e-6
    axes = vectors[:, spanned] / np.sqrt(values[spanned]) / scale[:, None]
    return bool(np.linalg.eigvalsh(axes.T @ covariances @ axes).min() < 1e-9)
