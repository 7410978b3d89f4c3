"""The normalising factor of the Tweedie densities.

Each has the form ``f(y; y, phi) exp(-d(y, mu) / (2 phi))`` with unit deviance d,
and ``f(y; y, phi) = f(1; 1, xi) / y`` with ``xi = phi y^(power - 2)``.
"""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import expit, gammaln, logsumexp, xlogy

from .._linalg import Array

# Below this xi the saddle-point limit is closer than the series' round-off.
_SADDLE_POINT = 1e-7


def unit_deviance(y: Array, mu: Array, power: float) -> Array:
    """Twice the log-likelihood lost by predicting mu in place of y, at phi = 1."""
    if power == 1:
        return 2 * (xlogy(y, y / mu) - y + mu)
    if power == 2:
        return 2 * (np.log(mu / y) + y / mu - 1)
    a, b = 1 - power, 2 - power
    return 2 * (y**b / (a * b) - y * mu**a / a + mu**b / b)


def log_saturated(y: Array, phi: Array | float, power: float) -> Array:
    """Log density of y at mean y. A zero has a probability, which is then 1."""
    positive = y > 0
    y = np.where(positive, y, 1.0)
    xi = phi * y ** (power - 2)
    at_one = -0.5 * np.log(2 * np.pi * xi)
    wide = xi > _SADDLE_POINT
    if power != 3 and wide.all() and np.ptp(xi) == 0:  # as for an unweighted gamma
        at_one[...] = _log_density_at_one(xi.ravel()[:1], power)[0]
    elif power != 3 and wide.any():
        distinct, position = np.unique(xi[wide], return_inverse=True)
        at_one[wide] = _log_density_at_one(distinct, power)[position]
    return np.where(positive, at_one - np.log(y), 0.0)


def log_share_at_zero(rate: Array) -> Array:
    """What a Poisson extended to real values keeps of its probability of zero.

    The density above zero has mass ``1 - exp(-rate) N``, with Ramanujan's integral
    ``N = int exp(-rate e^s) / (pi^2 + s^2) ds``. This is ln N.
    """
    return _ramanujan()(np.log(rate).clip(-40, 40))


@cache
def _ramanujan() -> Callable[[Array], Array]:
    s = np.pi * np.tan(np.pi * ((np.arange(4000) + 0.5) / 4000 - 0.5))
    log_rate = np.linspace(-40, 40, 161)
    terms = np.exp(-np.exp(np.minimum(log_rate[:, None] + s, 50)))
    return CubicSpline(log_rate, np.log(terms.mean(axis=1)))


def _log_density_at_one(xi: Array, power: float) -> Array:
    if power in (1, 2):
        # The gamma density; the Poisson extended to real values gives the same.
        shape = 1 / xi
        return shape * np.log(shape) - shape - gammaln(shape)
    if power < 2:
        return _poisson_sum_of_gammas(xi[:, None], power)
    return _tilted_stable(power)(np.log(xi))


def _poisson_sum_of_gammas(xi: Array, power: float) -> Array:
    rate, shape, scale = (
        1 / (xi * (2 - power)),
        (2 - power) / (power - 1),
        xi * (power - 1),
    )
    # The terms form one smooth bump, so 64 evenly spaced ones give its sum.
    stride = np.ceil(np.sqrt(rate * (power - 1)) / 3)
    j = np.maximum(1, np.round(rate) - 30 * stride) + stride * np.arange(64)
    poisson = j * np.log(rate) - rate - gammaln(j + 1)
    gamma = -1 / scale - j * shape * np.log(scale) - gammaln(j * shape)
    return logsumexp(poisson + gamma, axis=1) + np.log(stride[:, 0])


@lru_cache(maxsize=32)
def _tilted_stable(power: float) -> Callable[[Array], Array]:
    """Zolotarev's integral against log xi; the series cancels badly above power 2."""
    alpha = (power - 2) / (power - 1)
    s, step = np.linspace(-30, 30, 1500, retstep=True)
    angle, rest = np.pi * expit(s), np.pi * expit(-s)
    inner = np.sin(alpha * angle) / alpha
    log_b = np.log(inner / np.sin(np.minimum(angle, rest))) / (1 - alpha) + np.log(
        np.sin((1 - alpha) * angle) / (1 - alpha) / inner
    )
    log_xi = np.linspace(np.log(_SADDLE_POINT), 18, 700)
    tilt = np.exp(-log_xi)[:, None] / ((power - 1) * (power - 2))
    terms = np.log(tilt) + log_b - tilt * np.expm1(np.minimum(log_b, 600))
    measure = (power - 2) * step * expit(s) * expit(-s)
    return CubicSpline(log_xi, logsumexp(terms, b=measure, axis=1), bc_type="natural")
