"""One way to difference a series, with the rows that it uses up and any missing ones."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
lazy from scipy.signal import lfilter

from .._linalg import Array
from .covariance import add_noise, ar_filtered, arma_band, factorise, solve_lower
from .polynomials import difference_polynomial

#: A missing value is interpolated, and given an error of this many times the innovations'
#: variance. The bias falls as 1 / this, and the round-off grows as 1e-16 times it.
_NOISE, _MAX_NOISE = 1e8, 1e10


class Whitened(NamedTuple):
    """Some columns under each of some ARMA models."""

    #: Shape (columns, models, n): each error of a one-step prediction, over its standard
    #: deviation in units of the innovations'.
    innovations: Array
    #: The banded Cholesky factors, whose diagonals are those standard deviations.
    factor: Array
    #: False for the models that have no factor.
    is_sound: Array


class Differencing:
    """Of a series that starts with an observed value. It has n differenced rows."""

    def __init__(
        self, d: int, seasonal_d: int, period: int, is_observed: Array
    ) -> None:
        self.delta = difference_polynomial(d, seasonal_d, period)
        self.n_lost, self.is_observed = len(self.delta) - 1, is_observed
        self.has_gaps = not is_observed.all()
        self._lags = [1] * d + [period] * seasonal_d
        self.n = len(is_observed) - self.n_lost

    @cached_property
    def is_scored(self) -> Array:
        """Which of the n rows have a term in the likelihood.

        Differencing leaves the first values free. For each of those that is missing, the
        first observed row that depends on it only serves to determine it.
        """
        is_scored = self.is_observed[self.n_lost :].copy()
        if not self.is_observed[: self.n_lost].all():
            effects = self._effects_of_first_gaps() * is_scored
            while (depends := np.abs(effects).max(axis=0) > 1e-6).any():
                row = depends.argmax()
                pivot = np.abs(effects[:, row]).argmax()
                effects -= np.outer(
                    effects[:, row] / effects[pivot, row], effects[pivot]
                )
                is_scored[row] = False
        return is_scored

    @cached_property
    def n_scored(self) -> int:
        return int(self.is_scored.sum())

    @cached_property
    def is_determined(self) -> bool:
        """False if a first value stays free, as when one month is missing every year."""
        return int(self.is_observed.sum()) == self.n_scored + self.n_lost

    @cached_property
    def is_scored_in_series(self) -> Array:
        return np.append(np.zeros(self.n_lost, bool), self.is_scored)

    def _effects_of_first_gaps(self) -> Array:
        """How each later value moves with each missing one of the first; (gaps, n)."""
        gaps = np.flatnonzero(~self.is_observed[: self.n_lost])
        units = gaps[:, None] == np.arange(len(self.is_observed))
        return -lfilter([1.0], self.delta, self.apply(units * 1.0))

    @cached_property
    def noise(self) -> Array:
        """The error variance of each row of y. It grows with a gap, as a forecast's does."""
        gap = np.cumsum(self.is_observed)
        lengths = np.bincount(gap)[gap] - 1.0
        growth = np.prod([np.ceil(lengths / lag) ** 2 for lag in self._lags], axis=0)
        variance = np.clip(1e4 * growth, _NOISE, _MAX_NOISE)
        return np.where(self.is_observed, 0, variance)

    def apply(self, columns: Array) -> Array:
        """``delta(B)`` of each row of `columns`, less the first values."""
        w = columns[:, self.n_lost :].copy()
        for lag in np.flatnonzero(self.delta)[1:].tolist():
            w += self.delta[lag] * columns[:, self.n_lost - lag : -lag]
        return w

    def n_bands(self, p: int, q: int) -> int:
        return max(p + self.n_lost if self.has_gaps else p - 1, q)

    def covariance(self, phi: Array, theta: Array, n_further: int = 0) -> Array:
        """That of z, and of `n_further` rows after it."""
        n_bands = self.n_bands(phi.shape[1] - 1, theta.shape[1] - 1)
        band = arma_band(phi, theta, self.n + n_further, n_bands)
        if self.has_gaps:
            add_noise(band, phi, self.delta, np.append(self.noise, np.zeros(n_further)))
        return band

    def whiten(self, phi: Array, theta: Array, w: Array) -> Whitened:
        """`w` holds differenced columns, in the shape (columns, models, n)."""
        band = self.covariance(phi, theta)
        is_sound = factorise(band)
        innovations = solve_lower(band, ar_filtered(phi, w))
        if self.has_gaps:
            innovations *= self.is_scored
        return Whitened(innovations, band, is_sound)
