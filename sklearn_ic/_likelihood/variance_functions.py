"""The variance V(mu) and the unit deviance d(y, mu) that a GLM is fitted by.

The normal, Poisson and gamma families are their own variance functions.
"""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import rel_entr

from .._linalg import Array


class VarianceFunction(Protocol):
    def variance(self, mu: Array) -> Array: ...

    def loss(self, y: Array, mu: Array) -> Array: ...

    def admits(self, mu: Array) -> bool: ...


class BinomialVariance:
    """``mu (1 - mu)``, for y as a share of trials that are among the weights."""

    def variance(self, mu: Array) -> Array:
        return mu * (1 - mu)

    def loss(self, y: Array, mu: Array) -> Array:
        return 2 * (rel_entr(y, mu) + rel_entr(1 - y, 1 - mu))

    def admits(self, mu: Array) -> bool:
        return bool(mu.min() > 0 and mu.max() < 1)


class NegativeBinomialVariance(NamedTuple):
    """``mu + mu^2 / theta``, for a given theta."""

    theta: float

    def variance(self, mu: Array) -> Array:
        return mu + mu * mu / self.theta

    def loss(self, y: Array, mu: Array) -> Array:
        ratio = (y - mu) / (mu + self.theta)
        return 2 * (rel_entr(y, mu) - (y + self.theta) * np.log1p(ratio))

    def admits(self, mu: Array) -> bool:
        return bool(mu.min() > 0)
