"""Quantiles of Student's t, and of weighted mixtures of distributions."""

from collections.abc import Callable
from numbers import Real

import numpy as np
from scipy.special import stdtr, stdtrit
from sklearn.utils import check_scalar

from .._linalg import Array, Column

ArrayMap = Callable[[Array], Array]
#: At so many degrees of freedom, t is normal to ten digits.
NORMAL_DF = 1e11
_LOG_OF_LARGEST = np.floor(np.log(np.finfo(float).max))


def check_level(level: float) -> None:
    check_scalar(
        level, "level", Real, min_val=0, max_val=1, include_boundaries="neither"
    )


def t_quantile(df: Column, q: Column) -> Column:
    return stdtrit(np.minimum(df, NORMAL_DF), q)


def mixture_quantile(own: Array, cdf: ArrayMap, q: Column) -> Array:
    """By bisection between the models' `own` quantiles, on a scale that is log far out."""
    if len(own) == 1:
        return own[0]
    low, high = np.arcsinh([own.min(axis=0), own.max(axis=0)])
    for _ in range(40):
        middle = (low + high) / 2
        is_below = cdf(np.sinh(middle)) < q
        low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
    return np.sinh(high)


def t_mixture_limits(
    means: Array, scales: Array, df: Array, is_log: Array, weights: Array, level: float
) -> tuple[Array, Array]:
    """The central interval of a mix of t distributions, some of them of ``ln y``.

    `means` and `scales` are shaped (models, steps, series), and the others (models,).
    """
    q = np.array([1 - level, 1 + level])[:, None, None] / 2
    means, scales = means[:, None], scales[:, None]
    df, is_log = (a[:, None, None, None] for a in (np.minimum(df, NORMAL_DF), is_log))

    def cdf(y: Array) -> Array:
        z = (np.where(is_log, np.log(np.maximum(y, 0)), y) - means) / (scales + 1e-320)
        return np.tensordot(weights, stdtr(df, z), 1)

    with np.errstate(all="ignore"):
        own = means + scales * t_quantile(df, q)
        own = np.where(is_log, np.exp(np.minimum(own, _LOG_OF_LARGEST)), own)
        lower, upper = mixture_quantile(own, cdf, q)
    return lower, upper
