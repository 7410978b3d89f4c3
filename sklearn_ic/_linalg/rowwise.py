"""Functions of each row of an (n, K) array, several times as fast as NumPy's for small K."""

from functools import reduce

import numpy as np

from . import Array


def row_sums(values: Array) -> Array:
    """Shape (n, 1)."""
    return (values @ np.ones(values.shape[1]))[:, None]


def row_maxima(values: Array) -> Array:
    """Shape (n, 1)."""
    is_short = values.shape[1] < 16
    return (reduce(np.maximum, values.T) if is_short else values.max(axis=1))[:, None]


def softplus(x: Array) -> Array:
    """``ln(1 + exp(x))`` without overflow."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))
