"""Counts that vary more about given means than Poisson or binomial ones do."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import gammaln, xlogy

from .._linalg import Array, Column
from .target import Target


class Overdispersion(NamedTuple):
    #: The rise in the log-likelihood over that with no overdispersion.
    gain: float
    #: Infinite if there is none.
    theta: float


def _log_rising(y: Array, theta: Column) -> Array:
    """``ln(G(y + theta) / (G(theta) theta^y))``, which tends to 0 as theta grows."""
    return gammaln(y + theta) - gammaln(theta) - y * np.log(theta)


def log_count_probability(y: Array, mean: Array, theta: float = np.inf) -> Array:
    """Of a negative binomial count, which is Poisson at an infinite theta."""
    common = xlogy(y, mean) - gammaln(y + 1)
    if np.isinf(theta):
        return common - mean
    return common + _log_rising(y, theta) - (y + theta) * np.log1p(mean / theta)


def _maximised(
    gain: Callable[[float], float], sizes: Array, inflation: float, tolerance: float
) -> Overdispersion:
    """Search in ``u = ln(1 + s / theta)`` for the mean size s, where the gain is near quadratic.

    u is about the log of the factor on the variance, of which `inflation` is an estimate.
    """
    size = sizes.mean() + 1e-300
    # Below this, no variance is inflated by as much as a thousandth.
    least = np.log1p(size / (1000 * (sizes.max() + 1)))
    for most in (2 * np.log(max(inflation, 1)) + 0.5, 40.0):
        best = minimize_scalar(
            lambda u: -gain(size / np.expm1(u)),
            bounds=(least, most),
            options={"xatol": tolerance},
        )
        if best.x < 0.99 * most:
            break
    if best.fun >= 0:
        return Overdispersion(0.0, np.inf)
    return Overdispersion(-best.fun, size / np.expm1(best.x))


def fit_negative_binomial(y: Array, mean: Array, weights: Array) -> Overdispersion:
    """The theta of the variance ``m + m^2 / theta`` that suits counts y with means m.

    Over the Poisson, a row gains ``ln G(y + theta) - ln G(theta) - y ln theta
    - (y + theta) ln(1 + m / theta) + m``, where G is the gamma function.
    """
    values, which = np.unique(y, return_inverse=True)
    frequencies, total = np.bincount(which, weights), weights @ mean

    def gain(theta: float) -> float:
        of_means = weights @ ((y + theta) * np.log1p(mean / theta))
        return frequencies @ _log_rising(values, theta) - of_means + total

    pearson = np.average((y - mean) ** 2 / mean, weights=weights)
    return _maximised(gain, np.maximum(y, mean), pearson, 1e-6)


def gain_over_poisson(target: Target, mu: Array) -> float:
    """That of the negative binomial, with exposures, and a theta for each output."""
    if mu.ndim == 2:
        outputs = zip(target.y.T, mu.T, strict=True)
        return sum(gain_over_poisson(replace(target, y=y), m) for y, m in outputs)
    used = target.counts > 0
    exposure = target.precision[used]
    y, mean = np.round(exposure * target.y[used]), exposure * mu[used]
    return fit_negative_binomial(y, mean, target.counts[used]).gain


def gain_over_binomial(y: Array, trials: Array, p: Array, weights: Array) -> float:
    """That of the beta-binomial, whose probability is ``Beta(theta p, theta (1 - p))``."""
    counts, shares = np.concatenate([y, trials - y]), np.concatenate([p, 1 - p])
    is_used = counts > 1  # the others' terms are zero
    counts, shares = counts[is_used], np.maximum(shares[is_used], 1e-15)
    of_counts = np.tile(weights, 2)[is_used]
    # The slope of the gain in 1 / theta, at no overdispersion.
    if of_counts @ (counts * (counts - 1) / shares) <= weights @ (
        trials * (trials - 1)
    ):
        return 0.0
    sizes, which = np.unique(trials, return_inverse=True)
    of_sizes = np.bincount(which, weights)

    def gain(theta: float) -> float:
        inner = of_counts @ _log_rising(counts, theta * shares)
        return inner - of_sizes @ _log_rising(sizes, theta)

    pearson = (y - trials * p) ** 2 / np.maximum(trials * p * (1 - p), 1e-15)
    return _maximised(
        gain,
        trials,
        np.average(pearson, weights=weights),
        0.03 / np.sqrt(weights.sum()),
    ).gain
