"""From the parameters that the optimiser moves to the polynomials of an ARMA model."""

from typing import NamedTuple

import numpy as np

from .._linalg import Array
from .._linalg.blocks import consecutive_slices

#: An autoregressive parameter is the artanh of a partial autocorrelation. At this size
#: the correlation is within 2e-6 of 1, and beyond it the autocovariances lose their digits.
MAX_ARTANH = 7.0


class Layout(NamedTuple):
    """How many parameters of each kind a row holds, in this order; and the period.

    A moving-average parameter is the coefficient itself. The likelihood is smooth across
    a unit root of theta, where its maximum often lies.
    """

    ar: int
    ma: int
    seasonal_ar: int
    seasonal_ma: int
    period: int

    @property
    def blocks(self) -> list[slice]:
        return consecutive_slices(self[:4])

    def is_free(self, counts: Array) -> Array:
        """Which parameters each model has, given its row (p, q, P, Q) of `counts`."""
        places = np.concatenate([np.arange(size) for size in self[:4]])
        return places < np.repeat(counts, self[:4], axis=1)

    def coefficients(self, parameters: Array) -> Array:
        """The coefficients of the four factors, with R's signs, in the same layout."""
        coefficients = parameters.copy()
        for block in self.blocks[::2]:
            coefficients[:, block] = _stationary(parameters[:, block])
        return coefficients

    def parameters(self, coefficients: Array) -> Array:
        """The inverse of `coefficients`, for one row. It is NaN if phi is not stationary."""
        parameters = coefficients.copy()
        for block in self.blocks[::2]:
            partial = parameters[block]
            with np.errstate(all="ignore"):
                for k in range(len(partial) - 1, 0, -1):
                    partial[:k] += partial[k] * partial[k - 1 :: -1]
                    partial[:k] /= 1 - partial[k] ** 2
                partial[:] = np.arctanh(partial)
        return parameters

    def polynomials(self, parameters: Array) -> tuple[Array, Array]:
        """phi and theta, each up to the highest degree that any row has."""
        coefficients = self.coefficients(parameters)
        ar, ma, seasonal_ar, seasonal_ma = (coefficients[:, b] for b in self.blocks)
        return (
            _product(-ar, -seasonal_ar, self.period),
            _product(ma, seasonal_ma, self.period),
        )

    def invertible(self, parameters: Array, margin: float = 0.0) -> Array:
        """Replace each root of theta inside the unit circle by its reciprocal.

        That keeps the autocorrelations, and so the likelihood. Roots are then moved out
        to a modulus of at least ``1 / (1 - margin)``.
        """
        parameters = parameters.copy()
        for block in self.blocks[1::2]:
            coefficients = parameters[:, block]
            rows = (
                np.abs(coefficients).sum(axis=1) > (1 - margin) ** coefficients.shape[1]
            )
            if rows.any():
                coefficients[rows] = _reflected(coefficients[rows], 1 - margin)
        return parameters


def difference_polynomial(d: int, seasonal_d: int, period: int) -> Array:
    """``(1 - B)^d (1 - B^period)^seasonal_d``."""
    polynomial = np.ones(1)
    for lag in [1] * d + [period] * seasonal_d:
        padding = np.zeros(lag)
        polynomial = np.append(polynomial, padding) - np.append(padding, polynomial)
    return polynomial


def _stationary(parameters: Array) -> Array:
    """Autoregressive coefficients, by the Durbin-Levinson recursion."""
    coefficients = np.tanh(np.minimum(np.maximum(parameters, -MAX_ARTANH), MAX_ARTANH))
    for k in range(1, coefficients.shape[1]):
        coefficients[:, :k] -= coefficients[:, k, None] * coefficients[:, k - 1 :: -1]
    return coefficients


def _trimmed(coefficients: Array) -> Array:
    size = coefficients.shape[1]
    while size and not coefficients[:, size - 1].any():
        size -= 1
    return coefficients[:, :size]


def _product(plain: Array, seasonal: Array, period: int) -> Array:
    """``(1 + sum a_j B^j) (1 + sum b_k B^(k period))`` of each row's a and b."""
    plain, seasonal = _trimmed(plain), _trimmed(seasonal)
    size = plain.shape[1] + 1
    product = np.zeros((len(plain), size + period * seasonal.shape[1]))
    product[:, 0], product[:, 1:size] = 1, plain
    factor = product[:, :size].copy()
    for k in range(seasonal.shape[1]):
        start = (k + 1) * period
        product[:, start : start + size] += seasonal[:, k, None] * factor
    return product


def _reflected(coefficients: Array, most: float) -> Array:
    """Polynomials ``1 + sum c_j B^j`` whose inverse roots have a modulus up to `most`."""
    count, degree = coefficients.shape
    companions = np.tile(np.eye(degree, k=-1), (count, 1, 1))
    companions[:, 0] = -coefficients
    roots = np.linalg.eigvals(companions).astype(complex)
    roots /= np.maximum(np.abs(roots), 1) ** 2
    roots *= most / np.maximum(np.abs(roots), most)
    product = np.zeros((count, degree + 1), complex)
    product[:, 0] = 1
    for root in roots.T:
        product[:, 1:] -= root[:, None] * product[:, :-1]
    is_present = np.cumsum(coefficients[:, ::-1] != 0, axis=1)[:, ::-1] > 0
    return product[:, 1:].real * is_present
